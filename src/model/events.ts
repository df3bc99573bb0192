// A proof's events, typed. No view reads an event's JSON by name: this file alone knows where each member is.
// Any member may be missing, and all of the content is when it is withheld, so a missing member reads as undefined.
// Values that may be long stay `Json`, so that only a view which shows them pays to decode them.
import { actionOf, isCutOff, isRefusal } from "../agents/actions.ts";
import type { CallId, CiJob } from "../format/events.ts";
import { digestIn } from "../format/hashes.ts";
import type { Json } from "../lib/json/json.ts";
import type { ProofEvent } from "../verify/event.ts";
import type { Call } from "./calls.ts";
import { clip, readable } from "./text.ts";

/** The working files at one event. */
export interface GitSnapshot {
  head: string | undefined;
  tree: string;
  /** The run's folder within the repository: empty, or ending in a slash. */
  folder: string;
  /** Each path that differs from `head`, with its blob unless it was deleted. */
  changed: Map<string, string | undefined>;
  /** By kind, the paths that the agent wrote and that the tree does not show. */
  unseen: Record<string, string[]>;
}

/** What each type of event holds, from its members in the clear and its content. */
const MEMBERS = {
  run_started: (_, content) => ({
    input: content.get("input"),
    metadata: content.get("metadata"),
    tags: content.get("tags"),
    cwd: content.get("cwd").string(),
    git: snapshotOf(content.get("git")),
    ci: ciJobOf(content.get("ci")),
  }),
  run_ended: (clear, content) => ({
    status: clear.get("status").string(),
    error: content.get("output").or(content.get("error")),
    git: snapshotOf(content.get("git")),
    fromLog: content.has("sources"),
  }),
  message: (clear, content) => ({
    role: clear.get("role").string(),
    model: clear.get("model").string(),
    usage: usageOf(clear.get("usage")),
    text: content.get("text"),
  }),
  tool_called: (clear, content) => {
    const tool = clear.get("tool").string();
    const input = content.get("input");
    return {
      tool,
      input,
      action: actionOf(tool, input),
      /** The log did not say what was called, or with what. Content that is withheld is not missing. */
      lacks: { name: !tool, arguments: content.present && !input.present },
      inner: clear.get("inner").is(true),
      by: clear.get("by").string(),
      resultLogged: !clear.get("result_logged").is(false),
    };
  },
  tool_result: (clear, content) => ({ tool: clear.get("tool").string(), outcome: outcomeOf(clear, content) }),
  node_started: (clear, content) => ({ node: nameIn(clear, "node"), input: content.get("input") }),
  node_ended: (clear, content) => ({ node: nameIn(clear, "node"), outcome: outcomeOf(clear, content) }),
  decision: (clear, content) => ({
    node: clear.get("node").string(),
    choice: content.get("choice"),
    reason: content.get("reason"),
  }),
  memory_op: (clear, content) => ({ op: nameIn(clear, "op"), key: content.get("key"), value: content.get("value") }),
  check: (clear, content) => ({
    command: content.get("command").string(),
    strict: content.get("strict").is(true),
    git: snapshotOf(content.get("git")),
    outcome: { ...outcomeOf(clear, content), failed: clear.get("exit_code").number() !== 0 },
  }),
  delegation: (clear, content) => ({
    agentId: nameIn(clear, "agent_id"),
    runId: nameIn(clear, "child_run_id"),
    proofHash: nameIn(clear, "child_proof_hash"),
    file: content.get("file").string(),
  }),
  log_changed: (_, content) => ({ path: content.get("path"), change: content.get("change") }),
  /** `observedIn` decodes its lists, for the views that need them. */
  kernel_saw: (clear, content) => ({
    by: clear.get("by").string(),
    callSeq: clear.get("call_seq").number(),
    exitCode: clear.get("exit_code").number(),
    lists: content,
  }),
  kernel_mismatch: (clear, content) => ({
    cause: clear.get("cause").string(),
    callSeq: clear.get("call_seq").number(),
    exitCode: clear.get("exit_code").number(),
    loggedExitCode: content.get("logged_exit_code").number(),
    command: content.get("command").string(),
  }),
  kernel_gap: (clear) => ({ cause: clear.get("cause").string() }),
  unreadable: (clear, content) => ({ cause: clear.get("cause").string(), text: content.get("text") }),
  /** A type that this version does not know. Its own name is in `raw.type`. */
  unknown: (clear, content) => ({ node: clear.get("node").string(), outcome: outcomeOf(clear, content) }),
} satisfies Record<string, (clear: Json, content: Json) => object>;

type EventType = keyof typeof MEMBERS;

const TYPES = Object.keys(MEMBERS) as EventType[];

interface EventBase {
  seq: number;
  /** The recorder's time, and the time that the log claims. */
  timestamp: string;
  logTime: string | undefined;
  /** How many secrets were masked in it. */
  masked: number;
  withheld: boolean;
  /** The run's folder, if the proof names it. */
  root: string | undefined;
  /** How deep it lies in sub-agents and scripts, and the call that started the nearest, if the proof has that call. */
  depth: number;
  parent?: Call;
  /** For views that copy, hash or measure an event whole. */
  raw: ProofEvent;
}

/** What `readRun` adds to these types of event, from the earlier events that they name. */
interface EventLinks {
  tool_called: { call: Call };
  /** An orphan has no `call`. `repeatsFailure`: an earlier result has reported this same failure. */
  tool_result: { call?: Call; repeatsFailure?: boolean };
  /** The `seq` of the node's start. */
  node_ended: { start?: number };
}

/** An event by itself, as when it is read again later. */
export type LoneEvent = {
  [Type in EventType]: EventBase & { type: Type } & ReturnType<(typeof MEMBERS)[Type]>;
}[EventType];

/** An event of a run that is read in order. */
export type TypedEvent<Type extends EventType = EventType> = Extract<LoneEvent, { type: Type }> &
  { [One in Type]: { type: One } & (One extends keyof EventLinks ? EventLinks[One] : unknown) }[Type];

export function typeEvent(raw: ProofEvent, root?: string): LoneEvent {
  const { seq, timestamp, withheld, json, content } = raw;
  const type = TYPES.find((known) => known === raw.type) ?? "unknown";
  const logTime = json.get("log_time").string();
  const masked = json.get("masked").number() ?? 0;
  const base = { type, seq, timestamp, logTime, masked, withheld, root, depth: 0, parent: undefined, raw };
  return Object.assign(base, MEMBERS[type](json, content)) as LoneEvent;
}

/** When it happened, in Unix milliseconds: by the log's own word, if it has one. */
export const timeOf = ({ logTime, timestamp }: LoneEvent): number =>
  Date.parse(logTime ?? "") || Date.parse(timestamp) || 0;

const nameIn = (json: Json, member: string): string => json.get(member).string() ?? "";

export const idOf = (id: Json): CallId => id.string() ?? id.number() ?? null;

/**
 * How a call, a node or a check ended. `status` is the log's own word, and some logs call a non-zero exit `ok`.
 * A call that was `refused` or `cutOff` has `failed` too. Both are read from its output, so they word a view and decide
 * no rule.
 */
function outcomeOf(clear: Json, content: Json) {
  const status = clear.get("status").string();
  const exitCode = clear.get("exit_code").number();
  const failed = status === "error" || clear.get("failed").is(true) || Boolean(exitCode);
  const output = content.get("output");
  // A command that exited has run, whatever it printed. Codex gives -1 to one that it never started.
  const mayBeAgentsWord = failed && (exitCode ?? -1) === -1 && clear.get("type").is("tool_result");
  const word = mayBeAgentsWord && readable(output);
  const refused = word !== false && isRefusal(word);
  const cutOff = word !== false && isCutOff(word);
  return { status, exitCode, failed, refused, cutOff, output, error: content.get("error") };
}

function usageOf(usage: Json) {
  if (!usage.present) return undefined;
  return {
    input_tokens: usage.get("input_tokens").number(),
    output_tokens: usage.get("output_tokens").number(),
    cache_read_tokens: usage.get("cache_read_tokens").number(),
    cache_write_tokens: usage.get("cache_write_tokens").number(),
    cache_write_1h_tokens: usage.get("cache_write_1h_tokens").number(),
  };
}

function snapshotOf(git: Json): GitSnapshot | undefined {
  const tree = git.get("tree").string();
  if (tree === undefined) return undefined;
  const members = git.get("changed").members();
  const changed = new Map(members.map(([path, blob]) => [path, blob.string()]));
  const pathsIn = (list: Json): string[] => list.items().flatMap((path) => path.string() ?? []);
  const kinds = git.get("unseen").members();
  const unseen = Object.fromEntries(kinds.map(([kind, list]) => [kind, pathsIn(list)]));
  return { tree, changed, unseen, head: git.get("head").string(), folder: nameIn(git, "folder") };
}

const FRAME = ["seq", "type", "content", "content_hash", "prev_hash", "payload_hash", "entry_hash"];

/** Every member in the clear, or in the content, without those that are only there for the hashes. */
export const clearMembersOf = ({ raw }: LoneEvent): Record<string, Json> => raw.json.without(...FRAME);
export const contentOf = ({ raw }: LoneEvent): Record<string, Json> => raw.content.without("salt");

/** The hex of `entry_hash`. Substr8's events come without it. */
export const entryDigestOf = ({ json }: ProofEvent): string | null => digestIn(json.get("entry_hash").string());

/** An event that has not been checked: good for searching, but not for showing. */
export function eventIn(json: Json, seq: number): ProofEvent {
  return { seq, type: nameIn(json, "type"), timestamp: "", json, content: json.get("content"), withheld: false };
}

function ciJobOf(ci: Json): CiJob | undefined {
  const [service, workflow, job, actor, url] = ["service", "workflow", "job", "actor", "url"].map((name) => {
    const text = ci.get(name).string();
    return text && clip(text, 500);
  });
  return service ? { service, workflow, job, actor, url } : undefined;
}
