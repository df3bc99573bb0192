// What this machine has sealed of each session, so that `import --all`, `watch` and `run` seal nothing twice.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "#platform";
import { RunProofError, reasonOf } from "../../lib/errors.ts";
import { type Lock, tryLock } from "../../lib/files/lock.ts";
import { writeAtomically } from "../../lib/files/write.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import type { SessionSource } from "../sessions/source.ts";

export interface SessionState {
  /** The source's cursor: how much of the session is in proofs. */
  history?: unknown;
  /** The latest proof's `proof_hash`. */
  proofHash?: string;
  /** When it was last read to its end, in Unix milliseconds. */
  readAt?: number;
  /** Runs that began after `history`. If their recorder was killed, a proof of each may or may not exist. */
  begun?: Begun[];
  /** The session's size when it was last refused as no log that can be read. */
  refusedBytes?: number;
}

export type Begun = { runId: string; at: number; folder: string };

const nameOf = (source: SessionSource): string => sha256(source.key).slice(0, 32);
const pathOf = (source: SessionSource): string => join(homePaths().state, `${nameOf(source)}.json`);

export function stateOf(source: SessionSource): SessionState {
  const path = pathOf(source);
  try {
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  } catch (error) {
    throw new RunProofError(
      `cannot read ${path} (${reasonOf(error)}). Remove it to seal ${source.name} from its start again`,
    );
  }
}

/** Only for the holder of the session's lock. */
export const saveState = (source: SessionSource, state: SessionState): Promise<void> =>
  writeAtomically(pathOf(source), JSON.stringify(state));

/** Undefined while another recorder has the session. */
export const lockSession = (source: SessionSource): Promise<Lock | undefined> =>
  tryLock(join(makePrivateFolder(join(homePaths().state, "locks")), nameOf(source)));

/** Notes that a file was refused, and says whether that is news. */
export async function noteRefusal(source: SessionSource): Promise<boolean> {
  const held = await lockSession(source);
  if (!held) return true;
  try {
    const [state, refusedBytes] = [stateOf(source), source.stat()?.size];
    if (state.refusedBytes === refusedBytes) return false;
    await saveState(source, { ...state, refusedBytes });
    return true;
  } finally {
    held.release();
  }
}

/**
 * Notes a stretch between two cursors that was sealed by other means than `Stretch`. If earlier parts of the session
 * are in no proof, it stays due for archiving, whole.
 */
export async function noteStretch(source: SessionSource, from: unknown, to: unknown, proofHash: string): Promise<void> {
  const held = await lockSession(source);
  if (!held) return;
  try {
    const state = stateOf(source);
    const follows = !state.begun && (from === undefined || source.reaches(state.history, from));
    await saveState(source, follows ? { history: to, proofHash } : { ...state, proofHash });
  } finally {
    held.release();
  }
}

export function hasNews(source: SessionSource): boolean {
  const { history, readAt = 0, begun } = stateOf(source);
  return begun !== undefined || source.hasNews(history, readAt);
}
