// What every source produces and every sink consumes. Members are named as they are in the evidence.
import type { Value } from "../lib/json/canonical.ts";
import type { KernelGap, KernelMismatch, KernelSaw } from "./kernel.ts";

/** As the log names it. JSON-RPC ids may be numbers, and `1` is not `"1"`. */
export type CallId = string | number | null;

/** Tokens. `input_tokens` leaves out what was read from, or written to, the provider's cache. */
export type Usage = {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens?: number;
  cache_write_tokens?: number;
  /** The part of those that is kept for an hour, which costs more. */
  cache_write_1h_tokens?: number;
};

type Logged = {
  /** The time that the log claims, in UTC with milliseconds. */
  log_time?: string;
};

export type ToolCalled = Logged & {
  type: "tool_called";
  call_id: CallId;
  tool: string | null;
  input: Value;
  /** The call that started the sub-agent, or the script, which made this one. */
  parent_call_id?: CallId;
  /** A command or file change that the agent logs apart from the model's own call. */
  inner?: true;
  /** Who ran it, if not the model: the person, or a hook. */
  by?: "user" | "hook";
  /** The agent logs no result for it, so none is missing and nothing says that it succeeded. */
  result_logged?: false;
};

export type ToolResult = Logged & {
  type: "tool_result";
  call_id: CallId;
  /** The `seq` of the call that this answers. Ids can be reused, so only the writer can tell. */
  call_seq?: number;
  tool: string | null;
  output: Value;
  status: "ok" | "error" | "orphan";
  /** On an orphan whose `status` would have been `error`, had the proof its call. */
  failed?: true;
  exit_code?: number;
};

/** A call and its result, with the recorder's own times. Either side, but not both, may be missing. */
export interface Exchange {
  call?: ToolCalled;
  calledAt?: string;
  result?: ToolResult;
  returnedAt?: string;
}

export type Message = Logged & {
  type: "message";
  /** `user` is what a person typed, `parent` what an agent told its sub-agent, and `system` any other notice. */
  role: "user" | "parent" | "assistant" | "system";
  text: Value;
  model?: string;
  /** Tokens used since the last message that has this member, so that a run's use is the sum. */
  usage?: Usage;
  parent_call_id?: CallId;
};

/**
 * Part of a log that gave no events. `text` is a line that should have been a record, a record that was not
 * understood, or the length and SHA-256 of one that was too long. For a `side_file`, it says which large output is
 * there only as the log's excerpt, and why. For `missing`, it says which spans or calls the recorder may have missed.
 */
export type Unreadable = {
  type: "unreadable";
  text: Value;
  cause?: "not_understood" | "too_long" | "side_file" | "missing";
};

/** How many `unreadable` events there are, and how many of those have each cause. */
export type UnreadCounts = Record<"unreadable" | "notUnderstood" | "tooLong" | "sideFiles" | "missing", number>;

export const noneUnread = (): UnreadCounts => ({
  unreadable: 0,
  notUnderstood: 0,
  tooLong: 0,
  sideFiles: 0,
  missing: 0,
});

export function countUnread(counts: UnreadCounts, cause: string | undefined): void {
  counts.unreadable++;
  if (cause === "not_understood") counts.notUnderstood++;
  else if (cause === "too_long") counts.tooLong++;
  else if (cause === "side_file") counts.sideFiles++;
  else if (cause === "missing") counts.missing++;
}

/** The working files: their git tree, and each path that differs from `head` with its blob, or null if deleted. */
export type GitState = {
  head: string | null;
  tree: string;
  changed: Record<string, string | null>;
  /** Where the run was, if below the top of the repository. */
  folder?: string;
  /** Only at the end of a run. */
  unseen?: UnseenFiles;
};

/** Paths that were written while the agent ran, and whose bytes the tree does not show. A folder ends in a slash. */
export type UnseenFiles = { ignored?: string[]; links?: string[]; filtered?: string[] };

type RunStatus = "completed" | "failed";

/** What the recorder's environment said. `workflow` is a pipeline in GitLab. */
export type CiJob = { service: string; workflow?: string; job?: string; actor?: string; url?: string };

/** What a program says of a run so that it can be found again, such as the request or the end user that it served. */
export type RunLabels = { metadata?: { [name: string]: Value }; tags?: string[] };

export type RunStarted = RunLabels & { type: "run_started"; input?: Value; cwd?: string; git?: GitState; ci?: CiJob };

export type RunEnded = { type: "run_ended"; status: RunStatus; error?: Value; git?: GitState; sources?: LogDigest[] };

/** `step` tells apart the runs of one node, as in parallel branches and retries. */
export type NodeStarted = Logged & { type: "node_started"; node: string; step?: string; input?: Value };

export type NodeEnded = Logged & {
  type: "node_ended";
  node: string;
  step?: string;
  status: "ok" | "error" | "interrupted";
  output?: Value;
};

type Decision = Logged & { type: "decision"; node?: string; choice: Value; reason?: Value };

type MemoryOp = Logged & { type: "memory_op"; op: string; key: Value; value?: Value };

/** A command that the recorder itself ran, and the tree that it ran on. A `strict` shell has `-e` and `pipefail`. */
type CheckEvent = { type: "check"; exit_code: number; command: string; output: Value; git?: GitState; strict?: true };

type Delegation = {
  type: "delegation";
  agent_id: string;
  child_run_id: string;
  child_proof_hash: string;
  call_id?: CallId;
  /** The name of the child's file, by which a proof that was put in its place is told from one that is missing. */
  file?: string;
};

/** A log was cut, replaced or rewritten under the recorder. */
type LogChanged = { type: "log_changed"; path: string; change: string };

export type RunEvent =
  | RunStarted
  | RunEnded
  | ToolCalled
  | ToolResult
  | Message
  | NodeStarted
  | NodeEnded
  | Decision
  | MemoryOp
  | CheckEvent
  | Delegation
  | LogChanged
  | KernelSaw
  | KernelMismatch
  | KernelGap
  | Unreadable;

/** A log's digest: everything that was read from it. */
export type LogDigest = { format: string; bytes: number; sha256: string };
