// What the name given to `show` or `view` stands for.
import { existsSync } from "node:fs";
import type { Clone } from "../git/clone.ts";
import { UsageError } from "../lib/errors.ts";
import { type FoundProof, idsMeantBy, NoSuchRunError } from "../store/find-proof.ts";
import { isFolder } from "../store/store.ts";
import { proofNamed } from "./folders.ts";

export const PROOF_OR_COMMIT =
  "a file or a folder of one, a stored run's id or its start, a commit, or -; by default the proof stored last";

export type FoundCommit = { clone: Clone; commit: string };

/** Git is asked only about a name that is not plainly a proof's. One that fits a run and a commit is refused. */
export async function findProofOrCommit(named: string | undefined): Promise<FoundProof | FoundCommit> {
  const isProof = named === undefined || /^-$|^run_[0-9a-f]+$/.test(named) || existsSync(named) || isFolder(named);
  if (isProof)
    return proofNamed(named).catch(async (error) => {
      if (!(error instanceof NoSuchRunError)) throw error;
      error.message = (await whoHas(named!).catch(() => undefined)) ?? error.message;
      throw error;
    });
  const [found, proof] = await Promise.all([findCommit(named), proofNamed(named).catch((error: Error) => error)]);
  if (!found) {
    if (proof instanceof NoSuchRunError) proof.message += ". Nor is it a commit here";
    if (proof instanceof Error) throw proof;
    return proof;
  }
  if (proof instanceof NoSuchRunError) return found;
  const fitsRun = proof instanceof Error ? "stored runs" : proof.runId;
  if (!fitsRun) return found;
  throw new UsageError(
    `${named} fits both ${fitsRun} and the commit ${found.commit.slice(0, 12)}. Give more of the id, or ${named}^0 for the commit`,
  );
}

/** The gate and `blame` name teammates' runs too, whose proofs stay on their machines. */
async function whoHas(named: string): Promise<string | undefined> {
  const [{ clone, commit } = {}, { TRUST_PATH }] = [await findCommit("HEAD"), await import("../team/team-files.ts")];
  if (!clone || (await clone.textAt(commit!, TRUST_PATH)) === undefined) return undefined;
  const { published } = await (await import("../team/evidence.ts")).openPublished(clone, {}, () => {});
  const [runId, other] = idsMeantBy(named, published.runIds());
  const { signer } = (runId && !other && (await published.check("run", runId)).findLast((one) => one.statement)) || {};
  const { nameOfSigner } = await import("../review/gate/commit-record.ts");
  return (
    signer &&
    `the proof of ${runId} is not on this machine. For the prompts and steps, ask ${nameOfSigner(signer)}, who signed its statement`
  );
}

async function findCommit(named: string): Promise<FoundCommit | undefined> {
  const { Clone } = await import("../git/clone.ts");
  const clone = await Clone.open().catch(() => undefined);
  const commit = await clone?.find(named);
  return clone && commit ? { clone, commit } : undefined;
}
