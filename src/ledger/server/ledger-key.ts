// The key that signs checkpoints. It is never one that signs proofs.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { RunProofError } from "../../lib/errors.ts";
import { lock } from "../../lib/files/lock.ts";
import { writeAtomically } from "../../lib/files/write.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import { PrivateKey } from "../../store/keys.ts";
import { readKeyFile } from "../../store/own-key.ts";

export async function suppliedLedgerKey(file: string | undefined): Promise<PrivateKey | undefined> {
  if (file !== undefined) return readKeyFile(file);
  const text = process.env.RUNPROOF_LEDGER_KEY;
  return text === undefined ? undefined : PrivateKey.parse(text, "RUNPROOF_LEDGER_KEY");
}

/** Made on first use. */
export async function ownLedgerKey(): Promise<PrivateKey> {
  const path = join(makePrivateFolder(dirname(homePaths().key)), "ledger-key.pem");
  const held = await lock(path);
  if (!held) throw new RunProofError(`another process is making ${path}; try again`);
  try {
    if (!existsSync(path)) await writeAtomically(path, PrivateKey.generate().toPem());
  } finally {
    held.release();
  }
  return readKeyFile(path);
}
