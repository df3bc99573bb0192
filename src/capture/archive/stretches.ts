// What this machine has sealed of each session, so that `import --all`, `watch` and `run` seal nothing twice.
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "#platform";
import { RunProofError, reasonOf } from "../../lib/errors.ts";
import { type Lock, tryLock } from "../../lib/files/lock.ts";
import { writeAtomically } from "../../lib/files/write.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import { logKey } from "../sessions/places.ts";
import type { History } from "../sessions/session-logs.ts";

export interface SessionState {
  /** How much of each log is in proofs. */
  history: History;
  /** The latest proof's `proof_hash`. */
  proofHash?: string;
  /** When the logs were last read to their end, in Unix milliseconds. */
  readAt?: number;
  /** Runs that began after `history`. If their recorder was killed, a proof of each may or may not exist. */
  begun?: Begun[];
  /** The main log's size when it was last refused as no log that can be read. */
  refusedBytes?: number;
}

export type Begun = { runId: string; at: number; folder: string };

const nameOf = (log: string): string => sha256(logKey(log)).slice(0, 32);
const pathOf = (log: string): string => join(homePaths().state, `${nameOf(log)}.json`);

export function stateOf(log: string): SessionState {
  const path = pathOf(log);
  try {
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : { history: {} };
  } catch (error) {
    throw new RunProofError(`cannot read ${path} (${reasonOf(error)}). Remove it to seal ${log} from its start again`);
  }
}

/** Only for the holder of the session's lock. */
export const saveState = (log: string, state: SessionState): Promise<void> =>
  writeAtomically(pathOf(log), JSON.stringify(state));

/** Undefined while another recorder has the session. */
export const lockSession = (log: string): Promise<Lock | undefined> =>
  tryLock(join(makePrivateFolder(join(homePaths().state, "locks")), nameOf(log)));

/** Notes that a file was refused, and says whether that is news. */
export async function noteRefusal(log: string): Promise<boolean> {
  const held = await lockSession(log);
  if (!held) return true;
  try {
    const [state, refusedBytes] = [stateOf(log), statSync(log).size];
    if (state.refusedBytes === refusedBytes) return false;
    await saveState(log, { ...state, refusedBytes });
    return true;
  } finally {
    held.release();
  }
}

/** The `proof_hash` of a session's latest proof, for `context.continues`. */
export const earlierProof = (log: string): string | undefined => stateOf(log).proofHash;

/**
 * Notes a stretch that was sealed by other means than `Stretch`: `from` was its history, and `to` is what `finish`
 * gave. If earlier parts of the session are in no proof, it stays due for archiving, whole.
 */
export async function noteStretch(
  log: string,
  sealed: { from?: History; to: History; proofHash: string },
): Promise<void> {
  const { from = {}, to, proofHash } = sealed;
  const held = await lockSession(log);
  if (!held) return;
  try {
    const state = stateOf(log);
    const follows = Object.keys(to).every((path) => (from[path]?.bytes ?? 0) <= (state.history[path]?.bytes ?? 0));
    await saveState(log, follows && !state.begun ? { history: to, proofHash } : { ...state, proofHash });
  } finally {
    held.release();
  }
}

/** Whether these logs are, by their sizes and dates, as they were when the session was last read. */
export const isUpToDate = ({ history, readAt = 0, begun }: SessionState, logs: string[]): boolean =>
  !begun &&
  logs.every((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return !stats || (stats.size === (history[path]?.bytes ?? 0) && stats.ctimeMs < readAt);
  });
