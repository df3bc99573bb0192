import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { Signer } from "../format/signer.ts";
import { UsageError } from "../lib/errors.ts";
import { MAX_LINE_BYTES } from "../lib/json/json.ts";
import type { EventListener } from "../verify/event.ts";
import type { IntactProof } from "../verify/result.ts";
import { type VerifyOptions, verifyProof } from "../verify/verify.ts";
import { whyNoProofs } from "./inside.ts";
import { type Listing, listingOf, onlyProofIn } from "./listing.ts";
import type { ProofStore } from "./proof-store.ts";
import { isFolder, readProof, recordedIn, storeAt, textBefore, timeInName } from "./store.ts";

/** The name fits no file and no stored run. */
export class NoSuchRunError extends UsageError {}

export type FoundProof = { file: string; runId?: string };

/**
 * The proof that a user means: a file, a folder's only one, a stored run by the start of its id, or else the one that
 * was stored last. `runId` is what the file claims before it is verified: have the verifier hold it to that.
 */
export async function findProof(named: string | undefined, onListed?: (listing: Listing) => void): Promise<FoundProof> {
  if (named === "-") return { file: named };
  if (named === undefined) {
    const store = storeAt();
    const [latest] = await latestFirst(store, (await listingOf(store)).proofs);
    if (latest) return { file: latest.file };
    throw new UsageError(whyNoProofs(store.location, "name a proof, or make one with `runproof run`"));
  }
  if (isFolder(named)) return { file: await onlyProofIn(named, onListed) };
  if (existsSync(named) || !/^[\w-]{1,100}$/.test(named)) return { file: named };

  const [store, runs] = [storeAt(), new Map<string, string>()];
  for (const { file, size } of await latestFirst(store, (await listingOf(store)).proofs)) {
    const runId = await claimed(store, file, size, [RUN_ID]).catch(() => undefined);
    if (runId && !runs.has(runId)) runs.set(runId, file);
  }
  const meant = idsMeantBy(named, [...runs.keys()]);
  const [runId, other] = meant;
  if (other)
    throw new UsageError(
      `${named} fits ${meant.length} stored runs, such as ${runId} and ${other}; give more of the id`,
    );
  if (!runId) throw new NoSuchRunError(`${named} is neither a file nor a stored run; \`runproof list\` shows those`);
  return { file: runs.get(runId)!, runId };
}

/** A run's whole id means that run. Anything else means each run whose id it starts, with or without `run_`. */
export const idsMeantBy = (named: string, ids: string[]): string[] =>
  ids.includes(named) ? [named] : ids.filter((id) => named && (id.startsWith(named) || id.startsWith(`run_${named}`)));

/** By when they were sealed: a log that was just imported may be of an old run. */
async function latestFirst(store: ProofStore, files: string[]): Promise<{ file: string; size: number }[]> {
  const proofs = [];
  for (const file of files) {
    const { size = 0, mtimeMs = 0 } = (await store.stat(file)) ?? {};
    proofs.push({ file, size, mtimeMs });
  }
  return proofs.sort((a, b) => a.mtimeMs - b.mtimeMs).reverse();
}

const TAILS = [2 ** 16, 2 ** 22, MAX_LINE_BYTES + 2 ** 16];
const RUN_ID = /^ *"header": ?\{(?:.*?|[^}]*?)"run_id": ?"([\w-]+)"/m;

const START = /^ *"header": ?\{[^}]*?"started_at": ?"([^"]+)"/m;
const START_IN_ANY_LAYOUT = /"header"\s*:\s*\{[^}]{0,4096}?"started_at"\s*:\s*"([^"]+)"/;

/** Our writer puts the header after the trace, so only the end of a file is read, unless its outputs are long. */
async function claimed(store: ProofStore, path: string, size: number, patterns: RegExp[]): Promise<string | undefined> {
  for (const length of TAILS) {
    const text = await textBefore(store, path, size, length);
    const [found] = patterns.flatMap((pattern) => pattern.exec(text)?.[1] ?? []);
    if (found || length >= size) return found;
  }
  return undefined;
}

/** By when their runs began, which a name of ours says. A file that does not say comes first, so that it is looked at. */
export async function newestFirst(store: ProofStore, files: string[]): Promise<string[]> {
  async function claimedStart(file: string): Promise<string> {
    const time = await claimed(store, file, (await store.stat(file))!.size, [START, START_IN_ANY_LAYOUT]);
    return timeInName(new Date(time!).toISOString());
  }
  const keyed: [key: string, file: string][] = [];
  for (const file of files) {
    const name = basename(file);
    keyed.push([/^\d{8}-\d{6}-/.test(name) ? name : `${await claimedStart(file).catch(() => "~")}-${name}`, file]);
  }
  return keyed.sort(([a], [b]) => (a < b ? 1 : -1)).map(([, file]) => file);
}

const PROOF_HASH = /"commitments": ?\{[^}]*?"proof_hash": ?"([\w:]+)"/;
const claims = new Map<string, Map<string | undefined, string>>();

/** The stored proof that claims this `proof_hash`. A store is looked through once, when it is first asked. */
export async function proofClaiming(proofHash: string, store: ProofStore): Promise<string | undefined> {
  if (!claims.has(store.location)) {
    const paths = new Map<string | undefined, string>();
    for (const { file, size } of await latestFirst(store, await recordedIn(store))) {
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
