import type { Command } from "commander";
import { fingerprintOf } from "../../format/keys.ts";
import { recoverJournals } from "../../seal/recover.ts";
import { PrivateKey } from "../../store/keys.ts";
import { readKeyFile, replaceKey, signingKey } from "../../store/own-key.ts";
import { note, print, printJson, warn } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("print this machine's public key, making one on first use")
    .option("--json", "print the key and its fingerprint as JSON")
    .action(async (flags) => show(await signingKey(), flags));
  command
    .command("import")
    .description("sign with this key from now on")
    .argument("<file>", "an Ed25519 private key in PKCS#8")
    .option("--json", "print the key and its fingerprint as JSON")
    .action(async (file: string, flags) => replace(await readKeyFile(file), flags));
  command
    .command("rotate")
    .description("sign with a new key from now on; proofs of the old one still verify")
    .option("--json", "print the key and its fingerprint as JSON")
    .action((flags) => replace(PrivateKey.generate(), flags));
}

function show({ publicKey }: PrivateKey, { json }: { json?: true }): void {
  if (json) printJson({ publicKey, fingerprint: fingerprintOf(publicKey) });
  else print(publicKey);
}

async function replace(key: PrivateKey, flags: { json?: true }): Promise<void> {
  // Only the old key can seal the journals that it signed.
  await recoverJournals(note);
  const retired = await replaceKey(key);
  if (retired) note(`the old key stays trusted here. If it has leaked: runproof trust revoke ${retired.publicKey}`);
  if (process.env.RUNPROOF_SIGNING_KEY) warn("RUNPROOF_SIGNING_KEY is set, and signs in place of this key");
  show(key, flags);
}
