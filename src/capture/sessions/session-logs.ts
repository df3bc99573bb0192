import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { LogDigest } from "../../format/events.ts";
import { UsageError } from "../../lib/errors.ts";
import { readChunks } from "../../lib/files/read.ts";
import { type OpenLog, RunLogs } from "../logs/run-logs.ts";
import { interleave, timesIn } from "./interleave.ts";
import { type Change, LogFile, type Position } from "./log-file.ts";
import { headOf, linkedCall, logKey, subAgentLogs } from "./places.ts";

/** For each log's path, how much of it belongs to earlier stretches of the session. */
export type History = Record<string, Position>;

export interface SessionLogsOptions {
  /** The main log's path. It need not exist yet. */
  log: string;
  format?: string;
  history?: History;
  /** The logs are read as they grow, not once. */
  live?: boolean;
  /** Passes on the main log's chunks, to show progress. */
  through?(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array>;
}

const positionOf = ({ bytes, sha256 }: LogDigest): Position => ({ bytes, sha256 });

type Followed = { file: LogFile; log: OpenLog };

/** A session's files on the disk: finds them as they appear, and reads what is new in them into one `RunLogs`. */
export class SessionLogs {
  /** The first time that the main log claims. */
  firstTime: string | undefined;
  readonly #logs: RunLogs;
  readonly #options: SessionLogsOptions;
  readonly #changed: (path: string, change: Change) => void;
  readonly #path: string;
  readonly #followed = new Map<string, Followed>();
  /** The digests of logs as they were before they changed. */
  readonly #superseded: LogDigest[] = [];
  /** How far removed logs were read: an agent may have only moved them. */
  readonly #removed: History = {};
  #begun = false;

  constructor(logs: RunLogs, options: SessionLogsOptions, changed: (path: string, change: Change) => void) {
    this.#logs = logs;
    this.#options = options;
    this.#changed = changed;
    this.#path = resolve(options.log);
    this.#follow(this.#path);
  }

  get main(): OpenLog {
    return this.#followed.get(this.#path)!.log;
  }

  /** Reads what is new, and says whether there was any. The `last` reading checks every byte read before. */
  async read(until: "end" | "whole", { last = false } = {}): Promise<boolean> {
    // Opening a pipe would wait for ever, and the agent can put one in its log's place.
    for (const path of this.#followed.keys()) {
      if (statSync(path, { throwIfNoEntry: false })?.isFile() === false)
        throw new UsageError(`${path} is not a regular file`);
    }
    for (const path of subAgentLogs(this.#path)) if (!this.#followed.has(path)) this.#follow(path);
    if (!this.#begun) await this.#begin();
    const due: Followed[] = [];
    for (const [path, { file }] of this.#followed) {
      if (!file.touched() && !last) continue;
      const change = await file.change({ thorough: last });
      if (change) this.#startOver(path, change);
      if (existsSync(path)) due.push(this.#followed.get(path)!);
    }
    const bytes = (): number => due.reduce((sum, { file }) => sum + file.bytes, 0);
    const before = bytes();
    await interleave(due.map((followed) => this.#feed(followed, until)));
    return bytes() > before;
  }

  /** Reads a stream in place of the main log's file. */
  async readStream(chunks: AsyncIterable<Uint8Array>): Promise<void> {
    for await (const chunk of chunks) this.#push(this.main, chunk);
  }

  /** `source` is the main log's digest, and is undefined if that was no log. */
  end(): { source: LogDigest | undefined; sources: LogDigest[]; history: History } {
    const sources = new Map([...this.#followed].map(([path, { log }]) => [path, log.reader.end()]));
    const read = [...sources].flatMap(([path, source]) => (source ? [{ path, source }] : []));
    return {
      source: sources.get(this.#path) ?? this.#superseded[0],
      sources: [...read.map(({ source }) => source), ...this.#superseded],
      history: { ...this.#removed, ...Object.fromEntries(read.map(({ path, source }) => [path, positionOf(source)])) },
    };
  }

  #follow(path: string, replaces?: OpenLog): void {
    const { format, live = false } = this.#options;
    const spawningTools = path === this.#path ? undefined : (headOf(this.#path).agent?.place.subAgents?.tools ?? []);
    const log = this.#logs.open(spawningTools ? { subAgent: true, spawningTools, replaces } : { format, replaces });
    this.#followed.set(path, { file: new LogFile(path, { followed: live }), log });
  }

  /** Dated records that the new file repeats are known, and are not told again. */
  #startOver(path: string, change: Change): void {
    const { log } = this.#followed.get(path)!;
    const source = log.reader.end();
    if (source) this.#superseded.push(source);
    if (source && change === "removed") this.#removed[path] = positionOf(source);
    this.#changed(path, change);
    this.#follow(path, log);
  }

  #feed({ file, log }: Followed, until: number | "end" | "whole") {
    const isMain = file.path === this.#path;
    const agent = isMain ? undefined : headOf(this.#path).agent;
    if (agent) log.parentCall ??= linkedCall(agent, file.path);
    const read = file.read(until, log.reader.ahead);
    const chunks = (isMain && this.#options.through?.(read)) || read;
    return { chunks, push: (bytes: Uint8Array) => this.#push(log, bytes) };
  }

  #push(log: OpenLog, bytes: Uint8Array): void {
    if (log.reader.bytes === 0) this.firstTime ??= timesIn(bytes)[0];
    log.reader.push(bytes);
  }

  async #begin(): Promise<void> {
    this.#begun = true;
    if (this.#followed.size > 1) await this.#learnLinks();
    const history = new Map(Object.entries(this.#options.history ?? {}).map(([path, at]) => [logKey(path), at]));
    const known: [Followed, number][] = [];
    for (const [path, followed] of this.#followed) {
      const position = history.get(logKey(path));
      if (!position || !existsSync(path)) continue;
      if (await followed.file.startsWith(position)) known.push([followed, position.bytes]);
      else this.#changed(path, "rewritten");
    }
    this.#logs.catchingUp = true;
    await interleave(known.map(([followed, bytes]) => this.#feed(followed, bytes)));
    for (const [{ log }] of known) log.reader.settle();
    this.#logs.catchingUp = false;
  }

  /** A log often names a sub-agent only in the call's result, after all that the sub-agent did. */
  async #learnLinks(): Promise<void> {
    const scout = new RunLogs({ event() {} });
    scout.catchingUp = true;
    for (const path of this.#followed.keys()) {
      const { reader } = scout.open({ subAgent: path !== this.#path });
      for await (const chunk of readChunks(path)) reader.push(chunk);
    }
    for (const [id, call] of scout.spawned) this.#logs.spawned.set(id, call);
  }
}
