// The `SessionSource` of an agent that appends to log files.
import { type Stats, statSync } from "node:fs";
import { compressedError } from "../logs/log-reader.ts";
import type { SessionEvents } from "../logs/session-events.ts";
import { ifThere } from "../process/processes.ts";
import { type FileOptions, LogFilesReader, type Positions } from "./log-files-reader.ts";
import { isMainLog, LOCAL_AGENTS, logFiles, logKey, mainLogs, ownerOf, subAgentLogs } from "./places.ts";
import type { ReadingOptions, SessionSource } from "./source.ts";

export class LogFiles implements SessionSource<Positions> {
  readonly name: string;
  readonly key: string;
  readonly #options: FileOptions;

  /** The main log need not exist yet. */
  constructor(log: string, options: FileOptions = {}) {
    this.name = log;
    this.key = logKey(log);
    this.#options = options;
  }

  stat(): ReturnType<SessionSource["stat"]> {
    const files = this.#files();
    const main = files.get(this.name);
    return main && { size: main.size, writtenAt: Math.max(...[...files.values()].map((file) => file?.mtimeMs ?? 0)) };
  }

  hasNews(cursor: Positions | undefined, readAt: number): boolean {
    return [...this.#files()].some(
      ([path, file]) => file && (file.size !== (cursor?.[path]?.bytes ?? 0) || file.ctimeMs >= readAt),
    );
  }

  reaches(cursor: Positions | undefined, other: Positions): boolean {
    return Object.entries(other).every(([path, { bytes }]) => bytes <= (cursor?.[path]?.bytes ?? 0));
  }

  open(events: SessionEvents, options: ReadingOptions<Positions>): LogFilesReader {
    if (this.name.endsWith(".zst")) throw compressedError(this.name);
    return new LogFilesReader(this.name, events, { ...options, ...this.#options });
  }

  #files(): Map<string, Stats | undefined> {
    const paths = [this.name, ...subAgentLogs(this.name)];
    return new Map(paths.map((path) => [path, statSync(path, { throwIfNoEntry: false })]));
  }
}

/** Every session that the local agents have. */
export const localSessions = (): SessionSource[] =>
  LOCAL_AGENTS.flatMap((agent) => mainLogs(agent, process.env)).map((log) => new LogFiles(log));

/** Each call of the result gives the local sessions that have changed since the last call, or at first all. */
export function changedSessions(): () => SessionSource[] {
  let stamps = new Map<string, number>();
  return () => {
    const before = stamps;
    stamps = new Map();
    const logs = LOCAL_AGENTS.flatMap((agent) => {
      const files = logFiles(agent, process.env);
      for (const path of files) stamps.set(path, stampOf(path));
      const changed = files.filter((path) => stamps.get(path) !== before.get(path));
      const mains = new Set(changed.length > 0 ? mainLogs(agent, process.env, files) : []);
      const isMain = (path: string): boolean => mains.has(path) && isMainLog(agent, path) !== undefined;
      return changed.flatMap((path) => ownerOf(path) ?? (isMain(path) ? path : []));
    });
    return logs.map((log) => new LogFiles(log));
  };
}

function stampOf(path: string): number {
  const stats = ifThere(() => statSync(path));
  return stats ? stats.size + stats.ctimeMs : 0;
}
