import { existsSync } from "node:fs";
import type { Signer } from "../format/signer.ts";
import { UsageError } from "../lib/errors.ts";
import { MAX_LINE_BYTES } from "../lib/json/json.ts";
import type { EventListener } from "../verify/event.ts";
import type { IntactProof } from "../verify/result.ts";
import { type VerifyOptions, verifyProof } from "../verify/verify.ts";
import type { ProofStore } from "./proof-store.ts";
import { isFolder, proofsIn, readProof, storeAt, textBefore } from "./store.ts";

/** The name fits no file and no stored run. */
export class NoSuchRunError extends UsageError {}

export type FoundProof = { file: string; runId?: string };

/**
 * The proof that a user means: a file, a store's latest, or a stored run by the start of its id. `runId` is what the
 * file claims before it is verified: have the verifier hold it to that.
 */
export async function findProof(named: string | undefined): Promise<FoundProof> {
  if (named === "-") return { file: named };
  if (named === undefined || isFolder(named)) {
    const store = storeAt(named);
    const [latest] = await latestFirst(store);
    if (latest) return { file: latest.file };
    throw new UsageError(`there are no proofs in ${store.location}; name a proof, or make one with \`runproof run\``);
  }
  if (existsSync(named) || !/^[\w-]{1,100}$/.test(named)) return { file: named };

  const [store, runs] = [storeAt(), new Map<string, string>()];
  for (const { file, size } of await latestFirst(store)) {
    const runId = await claimedRunId(store, file, size).catch(() => undefined);
    if (runId && !runs.has(runId) && (runId.startsWith(named) || runId.startsWith(`run_${named}`)))
      runs.set(runId, file);
  }
  const [runId, other] = runs.has(named) ? [named] : runs.keys();
  if (other)
    throw new UsageError(`${named} fits ${runs.size} stored runs, such as ${runId} and ${other}; give more of the id`);
  if (!runId) throw new NoSuchRunError(`${named} is neither a file nor a stored run; \`runproof list\` shows those`);
  return { file: runs.get(runId)!, runId };
}

/** By when they were sealed: a log that was just imported may be of an old run. */
async function latestFirst(store: ProofStore): Promise<{ file: string; size: number }[]> {
  const proofs = [];
  for (const file of await proofsIn(store)) {
    const { size = 0, mtimeMs = 0 } = (await store.stat(file)) ?? {};
    proofs.push({ file, size, mtimeMs });
  }
  return proofs.sort((a, b) => a.mtimeMs - b.mtimeMs).reverse();
}

const TAILS = [2 ** 16, 2 ** 22, MAX_LINE_BYTES + 2 ** 16];
const RUN_ID = /^ *"header": ?\{(?:.*?|[^}]*?)"run_id": ?"([\w-]+)"/m;

/** Our writer puts the header after the trace, so only the end of a file is read, unless its outputs are long. */
async function claimedRunId(store: ProofStore, path: string, size: number): Promise<string | undefined> {
  for (const length of TAILS) {
    const runId = RUN_ID.exec(await textBefore(store, path, size, length))?.[1];
    if (runId || length >= size) return runId;
  }
  return undefined;
}

const PROOF_HASH = /"commitments": ?\{[^}]*?"proof_hash": ?"([\w:]+)"/;
const claims = new Map<string, Map<string | undefined, string>>();

/** The stored proof that claims this `proof_hash`. A store is looked through once, when it is first asked. */
export async function proofClaiming(proofHash: string, store: ProofStore): Promise<string | undefined> {
  if (!claims.has(store.location)) {
    const paths = new Map<string | undefined, string>();
    for (const { file, size } of await latestFirst(store)) {
      paths.set(PROOF_HASH.exec(await textBefore(store, file, size, TAILS[0]!).catch(() => ""))?.[1], file);
    }
    claims.set(store.location, paths);
  }
  return claims.get(store.location)!.get(proofHash);
}

/** The stored proof, if it is there, is of this run and was signed by this signer. */
export async function ownProof(
  path: string,
  { publicKey }: Signer,
  options: VerifyOptions & { runId: string },
  onEvent?: EventListener,
): Promise<IntactProof | undefined> {
  // In a team's folder, the others' proofs may be closed to us.
  const result = await verifyProof(readProof(path), { ...options, signers: [publicKey] }, onEvent).catch(() => {});
  return result?.valid ? result.proof : undefined;
}
