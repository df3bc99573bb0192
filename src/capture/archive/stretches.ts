// What each store holds of each session, so that `import --all`, `watch` and `run` put nothing there twice.
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { sha256 } from "#platform";
import { RunProofError, reasonOf } from "../../lib/errors.ts";
import { type Lock, tryLock } from "../../lib/files/lock.ts";
import { writeAtomically } from "../../lib/files/write.ts";
import type { Sealed } from "../../seal/seal.ts";
import { proofClaiming } from "../../store/find-proof.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import type { ProofStore } from "../../store/proof-store.ts";
import { isNamedFor, storeOf } from "../../store/store.ts";
import type { SessionSource } from "../sessions/source.ts";
import { lastAccounted } from "../strays/marks.ts";

/** What one store holds of a session. */
export interface SessionState {
  /** The source's cursor: how much of the session is in proofs. */
  history?: unknown;
  /** The paths of those proofs, and the latest one's `proof_hash`. */
  proofs?: string[];
  proofHash?: string;
  /** The secrets that the session had shown by `history`, encrypted. */
  secrets?: string;
  /** When it was last read to its end, in Unix milliseconds. */
  readAt?: number;
  /** In place of that, when `run` last read it. */
  recordedAt?: number;
  /** Runs that began after `history`. If their recorder was killed, a proof of each may or may not exist. */
  begun?: Begun[];
  /** The session's size when it was last refused as no log that can be read. */
  refusedBytes?: number;
}

export type Begun = { runId: string; at: number; folder: string };

/** A session's file. Version 0.1.0 kept one state, for whichever store, in the members beside these. */
interface StateFile extends SessionState {
  stores?: Record<string, SessionState>;
  /** The `proof_hash` of the latest proof in any store. */
  latest?: string;
}

export const nameOf = (source: SessionSource): string => sha256(source.key).slice(0, 32);
const pathOf = (source: SessionSource): string => join(homePaths().state, `${nameOf(source)}.json`);

function fileOf(source: SessionSource): StateFile {
  const path = pathOf(source);
  try {
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  } catch (error) {
    throw new RunProofError(
      `cannot read ${path} (${reasonOf(error)}). Remove it to seal ${source.name} from its start again`,
    );
  }
}

export function latestProofHash(source: SessionSource): string | undefined {
  const { latest, proofHash } = fileOf(source);
  return latest ?? proofHash;
}

/** What every store's state holds of the session's secrets. */
export const storedSecretsOf = (source: SessionSource): string[] =>
  Object.values(fileOf(source).stores ?? {}).flatMap(({ secrets }) => secrets || []);

/** Whether some store has the session up to this cursor. */
export function isSealedUpTo(source: SessionSource, cursor: unknown): boolean {
  const file = cursor === undefined ? undefined : fileOf(source);
  return !file || [file, ...Object.values(file.stores ?? {})].some(({ history }) => source.reaches(history, cursor));
}

/** What each store, but for one, was given of the session. Its proofs may have gone since. */
export const statesOf = (source: SessionSource, except?: ProofStore): SessionState[] =>
  Object.entries(fileOf(source).stores ?? {}).flatMap(([location, state]) =>
    location === except?.location ? [] : state,
  );

/**
 * A store is known by the proofs in it, since a folder can be moved, linked to, or mounted elsewhere. One that has
 * lost any of a session's proofs is due the whole session again.
 */
export async function stateOf(source: SessionSource, store: ProofStore): Promise<SessionState> {
  const { stores = {}, latest, ...unplaced } = fileOf(source);
  const own = stores[store.location] ?? (await placed(unplaced, store));
  const others = Object.values(stores).filter((state) => state !== own && state.proofs?.length);
  const fullestFirst = [own, ...others].sort((a, b) => (b.proofs?.length ?? 0) - (a.proofs?.length ?? 0));
  for (const state of fullestFirst) {
    const found = await Promise.all((state.proofs ?? []).map((path) => store.stat(store.pathOf(basename(path)))));
    if (found.every((proof) => proof?.size)) return state;
  }
  return { begun: own.begun };
}

/** A state that names no store is this store's if its latest proof is here. */
async function placed(state: SessionState, store: ProofStore): Promise<SessionState> {
  const begunHere = state.begun?.filter(({ folder }) => folder === store.location);
  const begun = begunHere?.length ? begunHere : undefined;
  if (state.proofHash === undefined) return { ...state, begun };
  const path = await proofClaiming(state.proofHash, store);
  return path ? { ...state, proofs: [path] } : { begun };
}

/** Only for the holder of the session's lock. */
export function saveState(source: SessionSource, store: ProofStore, state: SessionState): Promise<void> {
  const file = fileOf(source);
  const isNewProof = state.proofHash !== undefined && state.proofHash !== file.stores?.[store.location]?.proofHash;
  const latest = isNewProof ? state.proofHash : file.latest;
  return writeAtomically(
    pathOf(source),
    JSON.stringify({ ...file, latest, stores: { ...file.stores, [store.location]: state } }),
  );
}

/** Undefined while another recorder has the session. */
export const lockSession = (source: SessionSource): Promise<Lock | undefined> =>
  tryLock(join(makePrivateFolder(join(homePaths().state, "locks")), nameOf(source)));

/** Notes that a file was refused, and says whether that is news. */
export async function noteRefusal(source: SessionSource, store: ProofStore): Promise<boolean> {
  const held = await lockSession(source);
  if (!held) return true;
  try {
    const [state, refusedBytes] = [await stateOf(source, store), source.stat()?.size];
    if (state.refusedBytes === refusedBytes) return false;
    await saveState(source, store, { ...state, refusedBytes });
    return true;
  } finally {
    held.release();
  }
}

/**
 * Notes a stretch between two cursors that was sealed by other means than `Stretch`. If earlier parts of the session
 * are in no proof, it stays due for archiving, whole.
 */
export async function noteStretch(
  source: SessionSource,
  from: unknown,
  to: unknown,
  { path, runId, proofHash }: Sealed,
  secrets: string | undefined,
): Promise<void> {
  const held = await lockSession(source);
  if (!held) return;
  try {
    const store = storeOf({ file: path });
    const state = await stateOf(source, store);
    // A name that the user chose may later be another proof's.
    const follows =
      isNamedFor(runId, path) && !state.begun && (from === undefined || source.reaches(state.history, from));
    const proofs = [...(state.proofs ?? []), path];
    const recordedAt = lastAccounted(source)?.at;
    await saveState(
      source,
      store,
      follows ? { history: to, proofs, proofHash, secrets, recordedAt } : { ...state, proofHash },
    );
  } finally {
    held.release();
  }
}

export async function hasNews(source: SessionSource, store: ProofStore): Promise<boolean> {
  if (!fileOf(source).stores?.[store.location]) return true;
  const { history, readAt = 0, begun } = await stateOf(source, store);
  return begun !== undefined || source.hasNews(history, readAt);
}
