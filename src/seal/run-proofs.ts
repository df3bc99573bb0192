// Finding what a recorder had written before it was killed.
import { readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { readChunks } from "../lib/files/read.ts";
import type { PrivateKey } from "../store/keys.ts";
import { PROOF_SUFFIX } from "../store/store.ts";
import type { EventListener, IntactProof } from "../verify/result.ts";
import { type VerifyOptions, verifyProof } from "../verify/verify.ts";

/** Whether `proofName` could have given this name to a proof of the run. */
export const isNamedFor = (runId: string, path: string): boolean => basename(path).includes(`-${runId.slice(-8)}-`);

export const proofsNamedFor = (runId: string, folder: string): string[] =>
  filesIn(folder, (name) => name.endsWith(PROOF_SUFFIX) && isNamedFor(runId, name));

/** Removes the half-written proofs of a run. Only for the holder of its journal's lock. */
export function removeLeftovers(folder: string, runId: string): void {
  const isLeftover = (name: string): boolean =>
    /^\..*\.tmp$/.test(name) && (name.startsWith(`.runproof.${runId}.`) || isNamedFor(runId, name));
  try {
    for (const path of filesIn(folder, isLeftover)) rmSync(path, { force: true });
  } catch {
    // They are only clutter.
  }
}

/** A folder that has gone, or is closed to us, must not keep a journal from being sealed. */
function filesIn(folder: string, isWanted: (name: string) => boolean): string[] {
  try {
    return readdirSync(folder)
      .filter(isWanted)
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** The proof in a file, if it is of this run and signed with this key. */
export async function ownProof(
  path: string,
  key: PrivateKey,
  options: VerifyOptions & { runId: string },
  onEvent: EventListener,
): Promise<IntactProof | undefined> {
  // In a team's folder, the others' proofs may be closed to us.
  const result = await verifyProof(readChunks(path), { ...options, signers: [key.publicKey] }, onEvent).catch(() => {});
  return result?.valid ? result.proof : undefined;
}
