// The sessions in an agent's SQLite database.
import { statSync } from "node:fs";
import { resolve, sep } from "node:path";
import type { SessionFacts } from "../../agents/format.ts";
import { toTime } from "../../format/time.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { decode } from "../../lib/json/bytes.ts";
import { UnknownFormatError } from "../logs/log-reader.ts";
import type { SessionEvents } from "../logs/session-events.ts";
import { ifThere } from "../process/processes.ts";
import { lastWriteTo, readDatabase, tablesIn, WRITE_AHEAD_LOG } from "./database-file.ts";
import { covers, type DatabaseCursor, DatabaseReader } from "./database-reader.ts";
import { AgentDatabase, type Progress, progressOf, type SessionRow } from "./database-rows.ts";
import { LOCAL_AGENTS, type LocalAgent } from "./places.ts";
import {
  FILE_CLOCK_MS,
  type ReadingOptions,
  type SessionChange,
  type SessionStore,
  type StoredSession,
} from "./source.ts";

/** A listing says how far each session has come. For this long, that need not be asked again. */
const FRESH_MS = 200;
const CHOICES_SHOWN = 10;

export const databases: SessionStore = {
  journal: WRITE_AHEAD_LOG,

  sessionsIn(file, agent) {
    try {
      const [database, listedAt] = [new AgentDatabase(file, agent), Date.now()];
      return database.families().map((family) => new DatabaseSession(database, family, listedAt));
    } catch (fault) {
      return [unreadableFile(file, fault)];
    }
  },

  named(file, opening, { session, format }) {
    if (decode(opening.subarray(0, 16)) !== "SQLite format 3\0") return undefined;
    const database = new AgentDatabase(resolve(file), agentOf(file));
    const { name } = database.agent.folders.format;
    if (format !== undefined && format !== name)
      throw new UsageError(`the log is in the format ${name}, not ${format}`);
    const families = session === undefined ? database.families() : [database.family(session)];
    if (families.length === 1 && families[0]!.length > 0) return new DatabaseSession(database, families[0]!);
    throw new UsageError(`${file} ${choicesIn(database.families(), session)}`);
  },
};

/** A fork has the same tables as its original, so the file's name decides between them. */
function agentOf(file: string): LocalAgent {
  const tables = readDatabase(file, tablesIn);
  const fitting = LOCAL_AGENTS.filter(({ folders: { queries } }) => {
    return (
      queries?.tables.every((table) => tables.has(table)) || queries?.unread.some(({ table }) => tables.has(table))
    );
  });
  const agent = fitting.find(({ folders }) => folders.logs.test(resolve(file).replaceAll(sep, "/"))) ?? fitting.at(-1);
  if (!agent) throw new UnknownFormatError(file, "is a SQLite database, but not that of an agent which RunProof reads");
  return agent;
}

function choicesIn(families: SessionRow[][], missing: string | undefined): string {
  const lacks = missing === undefined ? "" : `has no session "${missing}". It `;
  if (families.length === 0) return `${lacks}holds no sessions`;
  const latest = families
    .map((family) => ({ ...family[0]!, ...progressOf(family) }))
    .sort((a, b) => b.writtenAt - a.writtenAt)
    .slice(0, CHOICES_SHOWN)
    .map(({ id, writtenAt, cwd }) => `${id} (${[toTime(writtenAt), cwd].filter(Boolean).join(", ")})`);
  return `${lacks}holds ${counted(families.length, "session")}. Choose one with --session. The latest: ${latest.join("; ")}`;
}

class DatabaseSession implements StoredSession<DatabaseCursor> {
  readonly name: string;
  readonly key: string;
  readonly #database: AgentDatabase;
  readonly #id: string;
  readonly #cwd: string | undefined;
  #known: { progress: Progress | undefined; at: number };
  /** When the query behind that began, in Unix milliseconds. */
  #askedAt: number;

  constructor(database: AgentDatabase, family: SessionRow[], askedAt = 0) {
    this.#askedAt = askedAt;
    this.#database = database;
    this.#id = family[0]!.id;
    this.#cwd = family[0]!.cwd ?? undefined;
    this.name = this.key = `${database.file}#${this.#id}`;
    this.#known = { progress: progressOf(family), at: performance.now() };
  }

  facts(): SessionFacts {
    return { id: this.#id, cwd: this.#cwd };
  }

  stat(): Progress | undefined {
    if (performance.now() - this.#known.at > FRESH_MS) this.#ask();
    return this.#known.progress;
  }

  lastChange(): SessionChange | undefined {
    const { file } = this.#database;
    if (lastWriteTo(file) >= this.#askedAt - FILE_CLOCK_MS) this.#ask();
    const { progress } = this.#known;
    const stamp = `${this.#id} ${progress?.size} ${progress?.writtenAt}`;
    return progress && { stamp, at: lastWriteTo(file), claimedAt: progress.writtenAt };
  }

  #ask(): void {
    const askedAt = Date.now();
    // If the file cannot be read just now, whoever opens the session is told why.
    const family = ifThere(() => this.#database.family(this.#id));
    if (!family) return;
    this.#known = { progress: family[0] && progressOf(family), at: performance.now() };
    this.#askedAt = askedAt;
  }

  cursorNow(): DatabaseCursor {
    return { before: Date.now(), keys: [] };
  }

  hasNews(cursor: DatabaseCursor | undefined): boolean {
    const now = this.stat();
    return now !== undefined && (now.size !== cursor?.progress?.size || now.writtenAt !== cursor.progress.writtenAt);
  }

  reaches(cursor: DatabaseCursor | undefined, other: DatabaseCursor): boolean {
    return this.#database.list(this.#id, 0).records.filter(covers(other)).every(covers(cursor));
  }

  open(events: SessionEvents, options: ReadingOptions<DatabaseCursor>): DatabaseReader {
    return new DatabaseReader(this.#database, { id: this.#id, name: this.name }, events, options);
  }
}

/** Stands for the sessions of a file that cannot be listed, so that its fault is reported like any session's. */
function unreadableFile(file: string, fault: unknown): StoredSession {
  const stats = ifThere(() => statSync(file));
  return {
    name: file,
    key: file,
    fault,
    facts: () => ({}),
    stat: () => stats && { size: stats.size, writtenAt: stats.mtimeMs },
    lastChange: () => undefined,
    cursorNow: () => undefined,
    hasNews: () => true,
    reaches: () => false,
    open() {
      throw fault;
    },
  };
}
