import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { LogDigest } from "../../format/events.ts";
import { UsageError } from "../../lib/errors.ts";
import { readChunks } from "../../lib/files/read.ts";
import { unpacked } from "../../lib/files/zstd.ts";
import { type OpenLog, SessionEvents, type SideFile } from "../logs/session-events.ts";
import { isEarly } from "./early-log.ts";
import { type FileChangeKind, GrowingFile, type Position } from "./growing-file.ts";
import { firstTimeIn, interleave } from "./interleave.ts";
import { headOf, linkedCall, logKey, subAgentLogs } from "./places.ts";
import { readSideFile } from "./side-files.ts";
import type { ReadingOptions, SessionReader } from "./source.ts";

/** For each log's path, how much of it has been read. */
export type Positions = Record<string, Position>;

export interface FileOptions {
  /** The main log's format, if it should not be recognised from the content. */
  format?: string;
  /** The main log's bytes, in place of its file. A pipe can be read only once, and has no sub-agents' logs. */
  stream?: AsyncIterable<Uint8Array>;
}

const positionOf = ({ bytes, sha256 }: LogDigest): Position => ({ bytes, sha256 });

type Followed = { file: GrowingFile; log: OpenLog };

/** A session's files on the disk: finds them as they appear, and reads what is new in them into one `SessionEvents`. */
export class LogFilesReader implements SessionReader<Positions> {
  firstTime: string | undefined;
  readonly #logs: SessionEvents;
  readonly #options: ReadingOptions<Positions> & FileOptions;
  readonly #path: string;
  readonly #followed = new Map<string, Followed>();
  /** The digests of logs as they were before they changed. */
  readonly #superseded: LogDigest[] = [];
  /** How far each log was read before. One that is gone keeps its position: an agent may have only moved it. */
  readonly #earlier: Positions;
  #begun = false;

  constructor(log: string, logs: SessionEvents, options: ReadingOptions<Positions> & FileOptions) {
    this.#logs = logs;
    this.#options = options;
    this.#earlier = { ...options.cursor };
    this.#path = resolve(log);
    this.#follow(this.#path);
  }

  get main(): OpenLog {
    return this.#followed.get(this.#path)!.log;
  }

  /** The `last` reading checks every byte read before. */
  async read(until: "end" | "whole", { last = false } = {}): Promise<boolean> {
    if (this.#options.stream) {
      for await (const chunk of this.#options.stream) this.#push(this.main, chunk);
      return true;
    }
    // Opening a pipe would wait for ever, and the agent can put one in its log's place.
    for (const path of this.#followed.keys()) {
      if (statSync(path, { throwIfNoEntry: false })?.isFile() === false)
        throw new UsageError(`${path} is not a regular file`);
    }
    // The main log is measured first, so that no line of it is read without all that sub-agents wrote before it.
    const main = this.#followed.get(this.#path)!.file;
    const mainTouched = main.touched();
    for (const path of subAgentLogs(this.#path).filter((path) => !this.#followed.has(path))) {
      if (last || this.#earlier[path] || !isEarly(path, this.#path)) this.#follow(path);
    }
    if (!this.#begun) await this.#begin();
    const due: Followed[] = [];
    for (const [path, { file }] of this.#followed) {
      const touched = file === main ? mainTouched : file.touched();
      if (!touched && !last) continue;
      const change = await file.change({ thorough: last });
      if (change) this.#startOver(path, change);
      if (existsSync(path)) due.push(this.#followed.get(path)!);
    }
    const bytes = (): number => due.reduce((sum, { file }) => sum + file.bytes, 0);
    const before = bytes();
    await interleave(
      due.map((followed) => this.#feed(followed, until)),
      this.#options.turn,
    );
    return bytes() > before;
  }

  end(): ReturnType<SessionReader<Positions>["end"]> {
    const sources = new Map([...this.#followed].map(([path, { log }]) => [path, log.reader.end()]));
    const read = [...sources].flatMap(([path, source]) => (source ? [{ path, source }] : []));
    // A log that has moved is known by its new path alone.
    const keys = new Set(read.map(({ path }) => logKey(path)));
    const unread = Object.entries(this.#earlier).filter(([path]) => !keys.has(logKey(path)));
    return {
      source: sources.get(this.#path) ?? this.#superseded[0],
      sources: [...read.map(({ source }) => source), ...this.#superseded],
      cursor: Object.fromEntries([...unread, ...read.map(({ path, source }) => [path, positionOf(source)])]),
    };
  }

  #follow(path: string, replaces?: OpenLog): void {
    const { format, stream, live = false } = this.#options;
    const spawningTools = path === this.#path ? undefined : (headOf(this.#path).agent?.folders.subAgents?.tools ?? []);
    const sideFile = (name: string): SideFile =>
      stream ? { lacking: "the log came through a pipe" } : readSideFile(this.#path, name);
    const log = this.#logs.open({
      replaces,
      sideFile,
      ...(spawningTools ? { subAgent: true, spawningTools } : { format }),
    });
    this.#followed.set(path, { file: new GrowingFile(path, { followed: live }), log });
  }

  /** Dated records that the new file repeats are known, and are not told again. */
  #startOver(path: string, change: FileChangeKind): void {
    const { log } = this.#followed.get(path)!;
    const source = log.reader.end();
    if (source) this.#superseded.push(source);
    if (source && change === "removed") this.#earlier[path] = positionOf(source);
    this.#options.onChange(path, change);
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
    if (log.reader.bytes === 0) this.firstTime ??= firstTimeIn(bytes);
    log.reader.push(bytes);
  }

  async #begin(): Promise<void> {
    this.#begun = true;
    if (this.#followed.size > 1) await this.#learnLinks();
    const earlier = new Map(Object.entries(this.#earlier).map(([path, at]) => [logKey(path), at]));
    const known: [Followed, Position][] = [];
    for (const [path, followed] of this.#followed) {
      const position = earlier.get(logKey(path));
      if (!position || !existsSync(path)) continue;
      if (await followed.file.startsWith(position)) known.push([followed, position]);
      else this.#options.onChange(path, "rewritten");
    }
    this.#logs.catchingUp = true;
    await interleave(known.map(([followed, { bytes }]) => this.#feed(followed, bytes)));
    for (const [{ log }] of known) log.reader.settle();
    this.#logs.caughtUp();
    // The agent may have begun its log afresh since that look, and new lines would have been taken for old ones.
    for (const [{ file }, position] of known) if (file.differsFrom(position)) this.#startOver(file.path, "rewritten");
  }

  /** A log often names a sub-agent only in the call's result, after all that the sub-agent did. */
  async #learnLinks(): Promise<void> {
    const scout = new SessionEvents({ event() {} });
    scout.catchingUp = true;
    for (const path of this.#followed.keys()) {
      const { reader } = scout.open({ subAgent: path !== this.#path });
      for await (const chunk of unpacked(readChunks(path), path)) reader.push(chunk);
    }
    for (const [id, call] of scout.spawned) this.#logs.spawned.set(id, call);
  }
}
