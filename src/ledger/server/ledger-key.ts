// The key that signs checkpoints. It is never one that signs proofs.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { homePaths } from "../../store/folders.ts";
import { PrivateKey } from "../../store/keys.ts";
import { createOnce, readKeyFile } from "../../store/own-key.ts";

export async function suppliedLedgerKey(file: string | undefined): Promise<PrivateKey | undefined> {
  if (file !== undefined) return readKeyFile(file);
  const text = process.env.RUNPROOF_LEDGER_KEY;
  return text === undefined ? undefined : PrivateKey.parse(text, "RUNPROOF_LEDGER_KEY");
}

/** Made on first use. */
export async function ownLedgerKey(): Promise<PrivateKey> {
  const path = join(dirname(homePaths().key), "ledger-key.pem");
  if (!existsSync(path)) await createOnce(path, PrivateKey.generate().toPem());
  return readKeyFile(path);
}
