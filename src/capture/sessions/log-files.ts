// The `SessionSource` of an agent that appends to log files.
import { type Stats, statSync } from "node:fs";
import type { SessionEvents } from "../logs/session-events.ts";
import { isPacked } from "./growing-file.ts";
import { type FileOptions, LogFilesReader, type Positions } from "./log-files-reader.ts";
import { logKey, subAgentLogs } from "./places.ts";
import { lastChangeOf, type ReadingOptions, type SessionChange, type SessionSource } from "./source.ts";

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

  lastChange(): SessionChange | undefined {
    return lastChangeOf(this.#files().values());
  }

  hasNews(cursor: Positions | undefined, readAt: number): boolean {
    return [...this.#files()].some(([path, file]) => {
      const read = cursor?.[path]?.bytes ?? 0;
      return file && ((isPacked(path) ? read === 0 : file.size !== read) || file.ctimeMs >= readAt);
    });
  }

  reaches(cursor: Positions | undefined, other: Positions): boolean {
    return Object.entries(other).every(([path, { bytes }]) => bytes <= (cursor?.[path]?.bytes ?? 0));
  }

  open(events: SessionEvents, options: ReadingOptions<Positions>): LogFilesReader {
    return new LogFilesReader(this.name, events, { ...options, ...this.#options });
  }

  #files(): Map<string, Stats | undefined> {
    const paths = [this.name, ...subAgentLogs(this.name)];
    return new Map(paths.map((path) => [path, statSync(path, { throwIfNoEntry: false })]));
  }
}
