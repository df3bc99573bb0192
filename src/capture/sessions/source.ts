// The seam between where an agent keeps a session and all that records one: `import`, `watch` and `run`.
import type { LogDigest } from "../../format/events.ts";
import type { OpenLog, SessionEvents } from "../logs/session-events.ts";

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
  /** Whether it may have changed since it was read up to the cursor, at that time. This must be cheap. */
  hasNews(cursor: Cursor | undefined, readAt: number): boolean;
  /** Whether the first cursor is at or past the second. */
  reaches(cursor: Cursor | undefined, other: Cursor): boolean;
  open(events: SessionEvents, options: ReadingOptions<Cursor>): SessionReader<Cursor>;
}

export interface ReadingOptions<Cursor = unknown> {
  /** What lies before it is in earlier proofs. It is read with `catchingUp` set, if at all. */
  cursor?: Cursor;
  /** The session is read as it grows, not once. */
  live?: boolean;
  /** Passes on the main log's chunks, to show progress or to look through them. */
  through?(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array>;
  /** Something that had been read is no longer there as it was. */
  onChange(name: string, change: string): void;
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
