// A log format, and what its reader reports. A format knows nothing of files or of signing.
import type { CallId, Message, NodeEnded, NodeStarted, ToolCalled, Usage } from "../format/events.ts";
import type { Value } from "../lib/json/canonical.ts";
import type { Json } from "../lib/json/json.ts";

export interface LogFormat {
  /** What `--format` and a close record call it. */
  name: string;
  /** The program that writes it, as a proof's `runtime`. */
  runtime: string;
  /** Whether this record can only be of this format. The first such record decides a log's format. */
  owns(record: Json): boolean;
  /** Whether a log of this format may start with this record. That is a guess, which holds until a record decides. */
  mayOwn?(record: Json): boolean;
  /** A log of this format may have only the records of that one. Naming this format then settles it. */
  resembles?: LogFormat;
  /** Formats that share this function keep one reader, and its state, when a guess changes from one to the other. */
  reader: (log: LogSink) => FormatReader;
}

export interface FormatReader {
  /**
   * Takes each JSON object of the log in turn, and says whether it is understood: all of it has been reported, or is
   * of a kind known to carry no action. Any other record is kept whole and counted. It must not throw.
   */
  read(record: Json): boolean;
  /** Reports what was held back, when the log ends or pauses. More records may follow. */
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

/** What a reader reports to. It drops dated records that a log repeats; the reader must merge undated repeats. */
export interface LogSink {
  /** A `result` given here answers this call and no other, for formats that log both as one. */
  call(call: LoggedCall, result?: LoggedResult): void;
  result(result: LoggedResult): void;
  /** Ids start again, as in a new process or connection: nothing that follows answers an open call. */
  restart(): void;
  /** Absent when only calls are wanted. Call it through `?.`, which then skips the work in the arguments too. */
  readonly conversation?: Conversation;
  /**
   * The text of the file with this base name in the session's own folders for large outputs. If it cannot be had, the
   * sink records that, and the reader reports the log's excerpt.
   */
  sideFile?(name: string): string | undefined;
  /** This is a sub-agent's log, read with its parent's. The reader leaves out history copied from the parent. */
  readonly subAgent?: boolean;
}

/** Everything in a session but its calls. Proofs hold it, and receipts do not. */
export interface Conversation {
  /** A prompt, a reply, or as `system` a notice. The model's reasoning and injected context are left out. */
  message(message: Omit<Message, "type" | "usage">): void;
  /** An agent's turn begins or ends, in a run of several agents. */
  node(event: NodeStarted | NodeEnded): void;
  /** One response's tokens. If reported again under the same `responseId`, the later figures replace the earlier. */
  usage(usage: Usage, model: string | undefined, responseId?: string): void;
  /** Each model's tokens since the log began, its sub-agents' included. What no response accounts for is added. */
  total(byModel: ReadonlyMap<string | undefined, Usage>): void;
  /** What the log says about itself. For each member, the first value reported is kept. */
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
  /** The name of the repository, where the log has its remote. */
  repository?: string;
  /** A more exact runtime than the format's, where the log names one. */
  runtime?: string;
}
