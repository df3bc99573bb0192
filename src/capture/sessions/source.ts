// The seam between where an agent keeps a session and all that records one: `import`, `watch` and `run`.
import type { SessionFacts } from "../../agents/format.ts";
import type { LogDigest } from "../../format/events.ts";
import type { OpenLog, SessionEvents } from "../logs/session-events.ts";
import type { LocalAgent } from "./places.ts";

/**
 * One session, with its sub-agents: growing files, a document that is rewritten, or rows of a database.
 * A `Cursor` says how far it has been read. It is stored as JSON, and only the source that gave it looks inside.
 */
export interface SessionSource<Cursor = unknown> {
  /** What messages call it, such as its main log's path. */
  readonly name: string;
  /** No other session has it, and it stays the same if the agent moves the session. */
  readonly key: string;
  /** Its size, in any unit, and when it was last written, in Unix milliseconds. Undefined if it is not there. */
  stat(): { size: number; writtenAt: number } | undefined;
  /** Undefined if it is not there. */
  lastChange(): SessionChange | undefined;
  /** Whether it may have changed since it was read up to the cursor, at that time. This must be cheap. */
  hasNews(cursor: Cursor | undefined, readAt: number): boolean;
  /** Whether the first cursor is at or past the second. */
  reaches(cursor: Cursor | undefined, other: Cursor): boolean;
  open(events: SessionEvents, options: ReadingOptions<Cursor>): SessionReader<Cursor>;
}

/** A file's time comes from a clock that may be this far behind. */
export const FILE_CLOCK_MS = 20;

/** A session's last change, as far as its writer cannot choose what is known of that. */
export interface SessionChange {
  /** Each change gives another. */
  stamp: string;
  /** The latest `ctime` of its files, in Unix milliseconds. */
  at: number;
  /** For a session in a file that others share: the time that it claims, since `at` may be another's. */
  claimedAt?: number;
}

export function lastChangeOf(
  files: Iterable<{ size: number; ctimeMs: number } | undefined>,
): SessionChange | undefined {
  let [size, at] = [0, 0];
  for (const file of files) [size, at] = [size + (file?.size ?? 0), Math.max(at, file?.ctimeMs ?? 0)];
  return at > 0 ? { stamp: `${size} ${at}`, at } : undefined;
}

/** A kind of file, other than a log that grows, in which agents keep sessions. */
export interface SessionStore {
  /** The suffix of a file beside it, to which changes may go first. */
  journal?: string;
  /** The sessions in one of an agent's files, without sub-agents. A file's faults are left for `open` to throw. */
  sessionsIn(file: string, agent: LocalAgent): StoredSession[];
  /** The session that a user means by a file with these first bytes. Undefined if the file is of another kind. */
  named(file: string, opening: Uint8Array, choice: { session?: string; format?: string }): SessionSource | undefined;
}

export interface StoredSession<Cursor = unknown> extends SessionSource<Cursor> {
  /** Why its file cannot be read, if it stands for all the sessions in such a file. */
  readonly fault?: unknown;
  /** Its `id` and `cwd`, by which `run` knows it for its agent's. */
  facts(): SessionFacts;
  /** A cursor past all that it holds now. `run` asks every session for one before the agent starts. */
  cursorNow(): Cursor;
}

export interface ReadingOptions<Cursor = unknown> {
  /** What lies before it is in earlier proofs. It is read with `catchingUp` set, if at all. */
  cursor?: Cursor;
  /** The session is read as it grows, not once. */
  live?: boolean;
  /** Passes on the main log's chunks, to show progress or to look through them. */
  through?(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array>;
  /** Given if other sessions go into the same run. */
  turn?: Turn;
  /** Something that had been read is no longer there as it was. */
  onChange(name: string, change: string): void;
}

/** A session's place among the others of its run. */
export interface Turn {
  /** To be awaited before each new record is pushed, with the time that it claims, if any. */
  wait(time: string | undefined): Promise<void>;
  /** Other sessions' records wait for this reading, so it must not be put off. */
  readonly awaited: boolean;
}

/** Pushes a session's records, as JSON lines, into logs that it opens in `events`. */
export interface SessionReader<Cursor = unknown> {
  readonly main: OpenLog;
  /** The first time that the session claims. */
  readonly firstTime?: string;
  /** Reads what is new, up to the last whole record or to the very end, and says whether there was any. */
  read(until: "whole" | "end", options?: { last: boolean }): Promise<boolean>;
  /** `source` is the main log's digest, and is undefined if that was no log. `sources` has every log's. */
  end(): { source: LogDigest | undefined; sources: LogDigest[]; cursor: Cursor };
}
