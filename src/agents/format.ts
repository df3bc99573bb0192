// What a log format's file provides, and what it may tell. A format knows nothing of signing.
import type { CallId, Message, NodeEnded, NodeStarted, ToolCalled, Usage } from "../format/events.ts";
import { toTime } from "../format/time.ts";
import type { Value } from "../lib/json/canonical.ts";
import type { Json } from "../lib/json/json.ts";

export interface LogFormat {
  /** What `--format` and a close record call it. */
  name: string;
  /** The program that writes it, as a proof's `runtime`. */
  runtime: string;
  /** Whether this record can only be of this format. The first such record decides. */
  marks(record: Json): boolean;
  /** Whether a log of this format may open with this record, as others may too. It holds until one is marked. */
  opens?(record: Json): boolean;
  /** Formats that share a shape share this function, and then one reader serves while the name is undecided. */
  reader: (log: Log) => Reader;
  /** Where the agent keeps logs of this format. */
  place?: Place;
}

export type Environment = Record<string, string | undefined>;

/** An agent's folders, as plain data: `places.ts` does the looking. Paths may be joined with `/`. */
export interface Place {
  /** The folders under which every log is, at any depth. */
  roots(home: string, env: Environment): string[];
  /** Matches the end of a log's path, a sub-agent's too. */
  logs: RegExp;
  /** The agent moves logs between folders, so a log is known by its name alone. */
  moves?: true;
  /** The project's name, where only the log's path has it: the first group. */
  project?: RegExp;
  subAgents?: {
    /** Matches the path of a log that may be a sub-agent's. */
    logs: RegExp;
    /** The tools that start one. */
    tools: string[];
    /** Folders in which, at any depth, every such log is of this session. */
    own?(session: Whereabouts): string[];
    /** Folders in which those logs are of this session that name it as their parent. */
    shared?(session: Whereabouts): string[];
    /** A JSON file beside a sub-agent's log, and its member that names the call which started it. */
    link?: { suffix: string; member: string };
  };
}

/** A session's id, and its main log's folder, name without extension, and last change in Unix milliseconds. */
export type Whereabouts = { id: string; folder: string; stem: string; modified: number };

export interface Reader {
  /** Takes each JSON object of the log in turn. It must not throw, whatever the object holds. */
  read(record: Json): void;
  /** Tells what was held back, when the log ends. */
  end?(): void;
}

export type LoggedCall = Omit<ToolCalled, "type">;

export interface LoggedResult {
  call_id: CallId;
  output: Value;
  /** The log flags it as an error. */
  failed: boolean;
  /** A function, where the code depends on what was called: a result can be logged before its call. */
  exit_code?: number | ((call: LoggedCall) => number | undefined);
  /** Used only if the call never turns up. */
  tool?: string;
  log_time?: string;
}

/** What a reader tells. Dated records that a log replays are dropped here; other repeats are the reader's to merge. */
export interface Log {
  /** A `result` given here answers this call and no other, for formats that log both as one. */
  call(call: LoggedCall, result?: LoggedResult): void;
  result(result: LoggedResult): void;
  /** Ids start again, as in a new process or connection: nothing that follows answers an open call. */
  restart(): void;
  /** Absent when only calls are wanted, so `log.talk?.…(…)` then skips the work in its arguments too. */
  readonly talk?: Talk;
  /** It is read beside its parent's log, so history that it copied from there is left out. */
  readonly subAgent?: boolean;
}

/** The rest of a session, which proofs hold and receipts do not. */
export interface Talk {
  /** A prompt, a reply, or as `system` a notice. The model's reasoning and injected context are left out. */
  message(message: Omit<Message, "type" | "usage">): void;
  /** An agent's turn begins or ends, in a run of several agents. */
  node(event: NodeStarted | NodeEnded): void;
  /** One response's tokens. Told again under the same `responseId`, the later figures replace the earlier. */
  usage(usage: Usage, model: string | undefined, responseId?: string): void;
  /** Whatever the log says of itself. The first value told of each member stands. */
  session(facts: SessionFacts): void;
  /** That call started the sub-agent whose own log has this `SessionFacts.id`. */
  spawned(id: string, call_id: CallId): void;
}

export interface SessionFacts {
  /** The session's id; in a sub-agent's own log, the sub-agent's. */
  id?: string;
  /** In a sub-agent's own log, the id of the session that started it. */
  parentId?: string;
  cwd?: string;
  /** A more exact runtime than the format's, where the log names one. */
  runtime?: string;
}

export const idOf = (id: Json): CallId => id.string() ?? id.number() ?? null;

export const nameOf = (name: Json): string | null => name.string() ?? null;

/** An ISO 8601 time, or Unix milliseconds. */
export const timeOf = (time: Json): string | undefined => toTime(time.string() ?? time.number());

/** The text of a string, or of the parts of a list that have any. */
export function textOf(content: Json): string {
  let joined = content.string();
  for (const part of content.items()) {
    const text = part.get("text").string();
    if (text !== undefined && !part.get("thought").is(true))
      joined = joined === undefined ? text : `${joined}\n${text}`;
  }
  return joined ?? "";
}

export const exitCodeIn = (text: string, pattern: RegExp): number | undefined => {
  const code = pattern.exec(text)?.[1];
  return code === undefined ? undefined : Number(code);
};

const tokens = (count: Json | undefined): number => count?.number() ?? 0;

/** For providers that count cached tokens apart from the input. */
export const usageOf = (input: Json, output: Json, cacheRead?: Json, cacheWrite?: Json): Usage => ({
  input_tokens: tokens(input),
  output_tokens: tokens(output),
  cache_read_tokens: tokens(cacheRead),
  cache_write_tokens: tokens(cacheWrite),
});

/** For providers whose input count includes the cached tokens. */
export const inclusiveUsageOf = (input: Json, output: Json, cacheRead?: Json, cacheWrite?: Json): Usage => ({
  ...usageOf(input, output, cacheRead, cacheWrite),
  input_tokens: Math.max(0, tokens(input) - tokens(cacheRead) - tokens(cacheWrite)),
});
