import { createPublicKey } from "node:crypto";
import type { Command } from "commander";
import { bytesOfKey, fingerprintOf } from "../../format/keys.ts";
import { recoverJournals } from "../../seal/recover.ts";
import { refuseInStandIn } from "../../store/inside.ts";
import { PrivateKey } from "../../store/keys.ts";
import { readKeyFile, replaceKey, signingKey } from "../../store/own-key.ts";
import { checkPublicKey } from "../../verify/trust.ts";
import { note, print, printJson, warn, writeData } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("print this machine's public key, making one on first use")
    .option("--json", "print the key and its fingerprint as JSON")
    .option("--pem [key]", "print it as PEM, which cosign takes; or print this other key so")
    .action(async ({ pem, ...flags }: { pem?: string | true; json?: true }) => {
      if (pem === undefined) show(await ownKey(), flags);
      else writeData(pemOf(pem === true ? (await ownKey()).publicKey : checkPublicKey(pem)));
    });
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

function ownKey(): Promise<PrivateKey> {
  refuseInStandIn("this machine's key");
  return signingKey();
}

function pemOf(publicKey: string): string {
  const key = { kty: "OKP", crv: "Ed25519", x: Buffer.from(bytesOfKey(publicKey)).toString("base64url") };
  return createPublicKey({ key, format: "jwk" }).export({ type: "spki", format: "pem" }).toString();
}

function show({ publicKey }: PrivateKey, { json }: { json?: true }): void {
  if (json) printJson({ publicKey, fingerprint: fingerprintOf(publicKey) });
  else print(publicKey);
}

async function replace(key: PrivateKey, flags: { json?: true }): Promise<void> {
  refuseInStandIn("this machine's key");
  // Only the old key can seal the journals that it signed.
  await recoverJournals(note);
  const retired = await replaceKey(key);
  if (retired) note(`the old key stays trusted here. If it has leaked: runproof trust revoke ${retired.publicKey}`);
  if (process.env.RUNPROOF_SIGNING_KEY) warn("RUNPROOF_SIGNING_KEY is set, and signs in place of this key");
  show(key, flags);
}
