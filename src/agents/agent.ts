// All that RunProof knows of one agent. The page bundles it too, so nothing in an agent's folder may use Node.
import type { Json } from "../lib/json/json.ts";
import type { Tools } from "./action.ts";
import type { SessionQueries } from "./database.ts";
import type { LogFormat } from "./format.ts";
import type { Incidental } from "./incidental-patterns.ts";
import type { Launcher, Variables } from "./launcher.ts";

export interface Agent {
  /** What people call it. */
  name: string;
  /** How its logs are read. If a record fits two of them, the first wins. */
  formats?: LogFormat[];
  /** Agents embed these formats in their own, so they are tried only after every other agent's. */
  fallback?: true;
  /** Whether this record is of a log of its that RunProof cannot read. Such a log is refused by the agent's name. */
  unread?(record: Json): boolean;
  /** What its tools mean. */
  tools?: Tools;
  /** Matches what it answers in a tool's place, when the person, a rule or a hook does not let a call run. */
  refusal?: RegExp;
  /** Matches what it answers in a tool's place, when it has lost a call's result and does not know how the call ended. */
  cutOff?: RegExp;
  /** What `diff` ignores in its tools' inputs and outputs. */
  incidentals?: Incidental[];
  /** Where it logs, for `watch`, `import --all` and `run`. */
  folders?: LogFolders;
  /** How `run` starts it. An agent that has this must also say where it logs. */
  launcher?: Launcher;
}

/** Plain data: `src/capture/sessions` does the looking. Paths are joined and matched with `/` on every system. */
export interface LogFolders {
  /** Which of the agent's formats it keeps there. */
  format: LogFormat;
  /** The folders under which every log is. */
  roots(home: string, env: Variables): string[];
  /** How many folders down to look, where those hold much else. By default, all the way. */
  depth?: number;
  /** Matches the end of a log's path, a sub-agent's too. */
  logs: RegExp;
  /** What those files are, if not logs that grow. One that ends in `.jsonl` is such a log all the same. */
  store?: StoreKind;
  /** How a `database` is read. */
  queries?: SessionQueries;
  /** For a document that does not name its working folder, the JSON file whose `cwd` does. */
  manifest?(log: string): string | undefined;
  /** The agent moves logs between folders, so a log is known by its name alone. */
  moves?: true;
  /** The session's own folders for outputs that are too large for its log. */
  sideFiles?(session: MainLog): string[];
  /** Where only a log's path names the project: its first group is that name. */
  project?: RegExp;
  subAgents?: {
    /** Matches the path of a log that may be a sub-agent's. */
    logs: RegExp;
    /** The tools that start one. */
    tools: string[];
    /** Folders that hold, at any depth, only this session's sub-agents. */
    own?(session: MainLog): string[];
    /** Folders that hold many sessions' sub-agents. A log there is this session's if it names it as its parent. */
    shared?(session: MainLog): string[];
    /**
     * A JSON file beside a sub-agent's log, and its member that names the call which started it. With `early`, that log
     * may reach the disk before the call does.
     */
    link?: { suffix: string; member: string; early?: true };
  };
}

/** A SQLite database of many sessions, or one session's JSON document that the agent rewrites. */
export type StoreKind = "database" | "document";

/** A session's id, and its main log's folder, name without extension, and last change in Unix milliseconds. */
export type MainLog = { id: string; folder: string; stem: string; modified: number };
