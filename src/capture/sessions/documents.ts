// The `SessionSource` of an agent that keeps a session as one JSON document, and writes all of it again as it goes.
import { readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import type { SessionFacts } from "../../agents/format.ts";
import { tryParse } from "../../lib/json/json.ts";
import type { SessionEvents } from "../logs/session-events.ts";
import { ifThere } from "../process/processes.ts";
import { describe, readDocument } from "./document-file.ts";
import { type DocumentMarks, DocumentReader } from "./document-reader.ts";
import { LOCAL_AGENTS, type LocalAgent } from "./places.ts";
import {
  lastChangeOf,
  type ReadingOptions,
  type SessionChange,
  type SessionStore,
  type StoredSession,
} from "./source.ts";

const fits = (pattern: RegExp | undefined, path: string): boolean => Boolean(pattern?.test(path.replaceAll(sep, "/")));

export const documents: SessionStore = {
  sessionsIn: (file, agent) => (fits(agent.folders.subAgents?.logs, file) ? [] : [new DocumentSession(file, agent)]),

  // Under any other name, a document is read as one record of a log, without what lies beside it.
  named(file, _opening, { format }) {
    const agent = LOCAL_AGENTS.find(({ folders }) => folders.store === "document" && fits(folders.logs, resolve(file)));
    const document = agent && format === undefined ? readDocument(file) : undefined;
    const found = document && describe(document).format;
    return found && agent?.formats?.includes(found) ? new DocumentSession(file, agent) : undefined;
  },
};

class DocumentSession implements StoredSession<DocumentMarks> {
  readonly name: string;
  readonly key: string;
  readonly agent: LocalAgent;

  constructor(file: string, agent: LocalAgent) {
    this.name = file;
    this.key = resolve(file);
    this.agent = agent;
  }

  /** The main document, and those beside it that may be its sub-agents'. */
  files(): Map<string, Stats> {
    const folder = dirname(this.key);
    const beside = (ifThere(() => readdirSync(folder)) ?? []).sort().map((name) => join(folder, name));
    const paths = [this.key, ...beside.filter((path) => fits(this.agent.folders.subAgents?.logs, path))];
    return new Map(
      paths.flatMap((path) => {
        const stats = statSync(path, { throwIfNoEntry: false });
        return stats?.isFile() ? [[path, stats]] : [];
      }),
    );
  }

  stat(): ReturnType<StoredSession["stat"]> {
    const files = this.files();
    const main = files.get(this.key);
    return main && { size: main.size, writtenAt: Math.max(...[...files.values()].map((file) => file.mtimeMs)) };
  }

  lastChange(): SessionChange | undefined {
    return lastChangeOf(this.files().values());
  }

  hasNews(cursor: DocumentMarks | undefined, readAt: number): boolean {
    return [...this.files()].some(([path, { ctimeMs }]) => ctimeMs !== cursor?.[path]?.changed || ctimeMs >= readAt);
  }

  reaches(cursor: DocumentMarks | undefined, other: DocumentMarks): boolean {
    return Object.entries(other).every(([path, { changed }]) => changed <= (cursor?.[path]?.changed ?? 0));
  }

  /** It goes by the messages' times, since counting them would mean reading every session. */
  cursorNow(): DocumentMarks {
    const until = Date.now();
    return Object.fromEntries([...this.files()].map(([path, { ctimeMs }]) => [path, { changed: ctimeMs, until }]));
  }

  facts(): SessionFacts {
    const document = readDocument(this.key);
    const facts = document ? describe(document).facts : {};
    return { ...facts, cwd: facts.cwd ?? this.cwd() };
  }

  /** The working folder, if the agent notes it in a manifest. */
  cwd(): string | undefined {
    const manifest = this.agent.folders.manifest?.(this.key);
    const read = (path: string) => (statSync(path).isFile() ? tryParse(readFileSync(path)) : undefined);
    return manifest && ifThere(() => read(manifest)?.get("cwd").string());
  }

  open(events: SessionEvents, options: ReadingOptions<DocumentMarks>): DocumentReader {
    const spawningTools = this.agent.folders.subAgents?.tools ?? [];
    return new DocumentReader(
      { main: this.key, files: () => this.files(), cwd: () => this.cwd(), spawningTools },
      events,
      options,
    );
  }
}
