import { setImmediate as nextTurn } from "node:timers/promises";
import { toTime } from "../../format/time.ts";
import { encode } from "../../lib/json/bytes.ts";
import type { OpenLog, SessionEvents } from "../logs/session-events.ts";
import { lastWriteTo } from "./database-file.ts";
import { type AgentDatabase, bytesOf, type ListedRecord, type Progress, progressOf } from "./database-rows.ts";
import { readSideFile } from "./side-files.ts";
import type { ReadingOptions, SessionReader } from "./source.ts";

/**
 * Rows are not written in the exact order of their times, so a time alone cannot say which have been read. The recent
 * ones are named, and the older ones are counted, which shows if one was slipped in later still.
 */
export interface DatabaseCursor {
  before: number;
  /** How many records were older than `before`. */
  count?: number;
  keys: string[];
  progress?: Progress;
}

const RECENT_MS = 10 * 60_000;
/** File systems keep coarse times, so a file's time shows every change only once it is this old. */
const SETTLED_MS = 2000;
/** The gap between listings, as a multiple of the time that the last one took. */
const LISTING_SHARE = 10;
const CALL_WAIT_MS = 10_000;
const LINE_FEED = encode("\n");

const keyOf = ({ session, key }: ListedRecord): string => `${session} ${key}`;

export function covers(cursor: DatabaseCursor | undefined): (record: ListedRecord) => boolean {
  const keys = new Set(cursor?.keys);
  return (record) => cursor !== undefined && (record.at < cursor.before || keys.has(keyOf(record)));
}

/** Reads what is new in a session and its sub-agents, as one log for each. */
export class DatabaseReader implements SessionReader<DatabaseCursor> {
  readonly main: OpenLog;
  firstTime: string | undefined;
  readonly #database: AgentDatabase;
  readonly #session: { id: string; name: string };
  readonly #events: SessionEvents;
  readonly #options: ReadingOptions<DatabaseCursor>;
  readonly #logs = new Map<string, OpenLog>();
  /** The time of each record that has been read. */
  readonly #read = new Map<string, number>();
  #progress: Progress | undefined;
  #listedAt = 0;
  #nextListing = 0;
  #holding = false;

  constructor(
    database: AgentDatabase,
    session: { id: string; name: string },
    events: SessionEvents,
    options: ReadingOptions<DatabaseCursor>,
  ) {
    this.#database = database;
    this.#session = session;
    this.#events = events;
    this.#options = options;
    this.main = this.#logOf(session.id);
  }

  /** Every record in a database is whole. The `last` reading lists them all again, to see whether any has gone. */
  async read(_until: "whole" | "end", { last = false } = {}): Promise<boolean> {
    const [first, started] = [this.#listedAt === 0, Date.now()];
    const isQuiet = !this.#holding && lastWriteTo(this.#database.file) + SETTLED_MS < this.#listedAt;
    const isEarly = started < this.#nextListing && !this.#options.turn?.awaited;
    if ((isQuiet || isEarly) && !last) return false;
    const since = first || last ? 0 : this.#listedAt - RECENT_MS;
    const { family, records } = this.#database.list(this.#session.id, since);
    this.#listedAt = started;
    this.#nextListing = Date.now() + LISTING_SHARE * (Date.now() - started);
    this.#progress = progressOf(family);
    this.firstTime ??= toTime(records[0]?.at);

    for (const { id, opening } of family) {
      const { reader } = this.#logOf(id);
      if (reader.bytes === 0) reader.push(encode(`${opening}\n`));
    }
    if (first) await this.#catchUp(records);
    else if (last) this.#forgetRemoved(records);
    let fresh = records.filter((record) => !this.#read.has(keyOf(record)));
    const before = this.#read.size;
    this.#holding = false;
    // A sub-agent's first rows can be written just before the call that started it, and then they wait for that.
    while (fresh.length > 0) {
      const early = last ? -1 : fresh.findIndex((record) => this.#awaitsCall(record));
      await this.#push(fresh.splice(0, early < 0 ? fresh.length : early));
      const [next] = fresh;
      if (!next || !this.#awaitsCall(next)) continue;
      fresh = fresh.filter(({ session }) => session !== next.session);
      this.#holding = true;
    }
    return this.#holding || this.#read.size > before;
  }

  end(): ReturnType<SessionReader<DatabaseCursor>["end"]> {
    const digests = [...this.#logs.values()].map(({ reader }) => reader.end());
    const newest = [...this.#read.values()].reduce((latest, at) => Math.max(latest, at), 0);
    const before = Math.min(newest, this.#listedAt) - RECENT_MS;
    const keys = [...this.#read].filter(([, at]) => at >= before).map(([key]) => key);
    return {
      source: digests[0],
      sources: digests.filter((digest) => digest !== undefined),
      cursor: { before, count: this.#read.size - keys.length, keys, progress: this.#progress },
    };
  }

  #logOf(id: string): OpenLog {
    const { file, agent } = this.#database;
    const log =
      this.#logs.get(id) ??
      this.#events.open({
        format: agent.folders.format.name,
        subAgent: id !== this.#session.id,
        spawningTools: agent.folders.queries?.spawningTools,
        sideFile: (name) => readSideFile(file, name, { agent }),
      });
    this.#logs.set(id, log);
    return log;
  }

  #awaitsCall({ session, at }: ListedRecord): boolean {
    const tools = this.#database.agent.folders.queries?.spawningTools;
    if (!tools || session === this.#session.id || Math.abs(this.#listedAt - at) > CALL_WAIT_MS) return false;
    const { running, spawned } = this.#events;
    return !spawned.has(session) && ![...running].some(({ tool }) => tools.includes(tool ?? ""));
  }

  async #catchUp(records: ListedRecord[]): Promise<void> {
    const { cursor, onChange } = this.#options;
    if (!cursor) return;
    const earlier = records.filter(covers(cursor));
    const expected = cursor.count === undefined ? earlier.length : cursor.count + cursor.keys.length;
    // Nothing shows which are the new ones, so all are read as new.
    if (earlier.length > expected) return onChange(this.#session.name, "rewritten");
    if (earlier.length < expected) onChange(this.#session.name, "cut");
    this.#events.catchingUp = true;
    await this.#push(earlier);
    for (const { reader } of this.#logs.values()) reader.settle();
    this.#events.catchingUp = false;
  }

  #forgetRemoved(records: ListedRecord[]): void {
    const listed = new Set(records.map(keyOf));
    const gone = [...this.#read.keys()].filter((key) => !listed.has(key));
    for (const key of gone) this.#read.delete(key);
    if (gone.length > 0) this.#options.onChange(this.#session.name, records.length > 0 ? "cut" : "removed");
  }

  async #push(records: ListedRecord[]): Promise<void> {
    const at = { log: this.main };
    const chunks = this.#chunksOf(records, at);
    for await (const chunk of this.#options.through?.(chunks) ?? chunks) at.log.reader.push(chunk);
  }

  /** Sets `at.log` to the log to which each chunk belongs. */
  async *#chunksOf(records: ListedRecord[], at: { log: OpenLog }): AsyncGenerator<Uint8Array> {
    const turn = this.#events.catchingUp ? undefined : this.#options.turn;
    for (let index = 0; index < records.length; await nextTurn()) {
      for (const stored of this.#database.fetch(records, index)) {
        const record = records[index++]!;
        this.#read.set(keyOf(record), record.at);
        if (!stored) continue;
        if (turn) await turn.wait(toTime(record.at));
        at.log = this.#logOf(record.session);
        yield* bytesOf(stored, `a record of ${this.#session.name}`);
        yield LINE_FEED;
      }
    }
  }
}
