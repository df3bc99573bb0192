// One event, as a timeline tells it.

import type { Action, FileChange } from "../../agents/actions.ts";
import { canonicalText } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { contentOf, type LoneEvent } from "../../model/events.ts";
import { type Image, imagesIn } from "../../model/images.ts";
import {
  describeGap,
  describeMismatch,
  describeObserved,
  describeOwner,
  listObserved,
  observedIn,
} from "../../model/kernel.ts";
import { describeLabels, labelsOf } from "../../model/labels.ts";
import { joined, jsonWithoutColours, projectPath, readable, withoutColours } from "../../model/text.ts";
import { otherArguments } from "./arguments.ts";
import { type DiffLine, diffOf, note, spellLine } from "./edit-diff.ts";

interface EntryOutcome {
  seq: number;
  status: "ok" | "error" | "interrupted";
  exitCode?: number;
  /** Its `error` is that it was not let run. */
  refused?: true;
  /** Its `error` is that its agent does not know how it ended. */
  cutOff?: true;
  output: string;
}

/** Every string is untrusted. */
export interface TimelineEntry {
  seq: number;
  type: string;
  /** The event's own time, and the time that the log claims. */
  timestamp: string;
  logTime?: string;
  /** How deep in sub-agents and scripts, and the call that started the nearest. */
  depth: number;
  parent?: number;
  /** Who spoke, which tool, or what kind of event. */
  label: string;
  text: string;
  /** What there is beyond `text`: a diff, a script, a node's input. */
  detail?: string;
  /** A call's arguments that neither of those shows, each on a line as `name: value`. */
  arguments?: string;
  /** Those of its result too. */
  images?: Image[];
  tool?: string;
  action?: Action["kind"];
  outcome?: EntryOutcome;
  /** For a call with no outcome: `later` if a result may follow as an entry of its own, `never` if none came. */
  result?: "later" | "never" | "not logged";
  /** For such a result, its call. */
  answers?: number;
  masked: number;
  withheld: boolean;
}

type EntryText = Pick<TimelineEntry, "text" | "detail">;

/** An entry without a call's diff and other arguments, which take time to work out. */
export function entryOf(event: LoneEvent, outcome = outcomeOf(event)): TimelineEntry {
  const { seq, timestamp, logTime, depth, masked, withheld, raw } = event;
  const { text, detail } = textOf(event);
  const images = imagesIn(raw.content);
  return {
    seq,
    type: raw.type,
    timestamp,
    logTime,
    depth,
    parent: event.parent?.seq,
    label: labelOf(event),
    tool: "tool" in event ? event.tool : undefined,
    action: "action" in event ? event.action.kind : undefined,
    text,
    detail,
    images: images.length > 0 ? images : undefined,
    outcome,
    result: event.type === "tool_called" && !event.resultLogged ? "not logged" : undefined,
    masked,
    withheld,
  };
}

/** With an output only where it tells of a failure. */
export const briefEntryOf = (event: LoneEvent): TimelineEntry => entryOf(event, outcomeOf(event, hasFailed(event)));

/** `diff` is the event's own, for a caller that has it already. */
export function entryWithDiffOf(event: LoneEvent, diff = diffIn(event)): TimelineEntry {
  const entry = entryOf(event);
  if (diff) entry.detail = diff.map(spellLine).join("\n");
  return entry;
}

export function wholeEntryOf(event: LoneEvent, diff?: DiffLine[]): TimelineEntry {
  const entry = entryWithDiffOf(event, diff);
  if (event.type === "tool_called") entry.arguments = otherArguments(event.action, event.input);
  return entry;
}

/** All that a whole entry gives a person to read, and so to search. */
export const textsOf = ({ label, text, detail, arguments: others, outcome }: TimelineEntry): string[] => [
  ...[label, text, detail ?? "", others ?? ""],
  withoutColours(outcome?.output ?? ""),
];

/** The words that an entry may add to a call's own. A search cannot rule a call out for lacking one of these. */
export const CALL_WORDING = "in the background deleted waits for types into image (no name) (no arguments recorded)";

export function diffIn(event: LoneEvent): DiffLine[] | undefined {
  if (event.type !== "tool_called" || event.action.kind !== "edit") return undefined;
  const { changes, cwd } = event.action;
  if (changes.length === 1) return diffOf(changes[0]!);
  return changes.flatMap((change) => [note(`@@ ${nameOf(change, event.root, cwd)}`), ...diffOf(change)]);
}

const nameOf = ({ path, change, movedTo }: FileChange, root: string | undefined, cwd: string | undefined): string =>
  joined(" → ", projectPath(path, root, cwd), movedTo && projectPath(movedTo, root, cwd)) +
  (change === "delete" ? " (deleted)" : "");

/** A message with no text only carries a count of tokens, and gets no entry. */
export const isSilent = (event: LoneEvent): boolean =>
  event.type === "message" &&
  !event.withheld &&
  (event.text.kind === "string" ? event.text.is("") : !readable(event.text));

const LABELS: Partial<Record<LoneEvent["type"], string>> = {
  tool_called: "call",
  tool_result: "result",
  run_started: "started",
  run_ended: "ended",
  node_started: "node",
  node_ended: "node",
  memory_op: "memory",
  delegation: "delegated",
  log_changed: "log changed",
  kernel_saw: "kernel",
  kernel_mismatch: "kernel",
  kernel_gap: "kernel",
};

const SPEAKERS = new Map([
  ["user", "user"],
  ["parent", "parent"],
  ["assistant", "agent"],
]);

export function labelOf(event: LoneEvent): string {
  // Logs give a sub-agent's instructions the role `user`, though no person typed them.
  if (event.type === "message" && event.role === "user" && event.depth > 0) return "parent";
  if (event.type === "message") return SPEAKERS.get(event.role ?? "") ?? "system";
  if (event.type === "tool_called" && event.by) return `${event.by} ran`;
  if (event.type === "tool_called" && event.lacks.name) return "(no name)";
  if (event.type === "unreadable" && event.cause) return event.cause.replaceAll("_", " ");
  return ("tool" in event ? event.tool : undefined) ?? LABELS[event.type] ?? event.raw.type;
}

export function hasFailed(event: LoneEvent): boolean {
  if (event.type === "kernel_mismatch") return true;
  if (event.type === "run_ended") return event.status === "failed";
  return event.type !== "unknown" && "outcome" in event && event.outcome.failed;
}

function outcomeOf(event: LoneEvent, withOutput = true): EntryOutcome | undefined {
  const { seq } = event;
  if (event.type === "run_ended" && hasFailed(event)) return { seq, status: "error", output: readable(event.error) };
  if (event.type === "kernel_mismatch") return { seq, status: "error", output: "" };
  if (!("outcome" in event) || event.type === "unknown") return undefined;
  const { failed, refused, cutOff, exitCode, output, error } = event.outcome;
  const status = failed ? "error" : event.outcome.status === "interrupted" ? "interrupted" : "ok";
  const text = withOutput ? readable(output.or(error), jsonWithoutColours) : "";
  return { seq, status, exitCode, refused: refused || undefined, cutOff: cutOff || undefined, output: text };
}

/** Puts a result into its call's entry. */
export function addResult(call: TimelineEntry, result: TimelineEntry): void {
  call.outcome = result.outcome;
  if (result.images) call.images = [...(call.images ?? []), ...result.images];
  call.masked += result.masked;
  call.withheld ||= result.withheld;
}

function textOf(event: LoneEvent): EntryText {
  const tree = "git" in event && event.git ? `(git tree ${event.git.tree.slice(0, 12)})` : undefined;
  switch (event.type) {
    case "tool_called":
      if (event.lacks.arguments) return { text: "(no arguments recorded)" };
      return tellAction(event.action, event.input, event.root);
    case "tool_result":
      return { text: "" };
    case "message":
    case "unreadable":
      return { text: readable(event.text) };
    case "run_started": {
      const labels = describeLabels(labelsOf(event)).map(([kind, text]) => `${kind.toLowerCase()}: ${text}`);
      const place = joined(" ", event.cwd && `in ${event.cwd}`, tree);
      return { text: joined("; ", ...labels, place), detail: readable(event.input) };
    }
    case "run_ended":
      return { text: joined(" ", event.status, tree) };
    case "check":
      return { text: event.command ?? "" };
    case "node_started":
      return { text: `${event.node} starts`, detail: readable(event.input) };
    case "node_ended":
      return { text: `${event.node} ends` };
    case "decision":
      return { text: joined(": ", joined(" → ", event.node, readable(event.choice)), readable(event.reason)) };
    case "memory_op":
      return { text: joined(" ", event.op, readable(event.key)), detail: readable(event.value) };
    case "delegation":
      return { text: `to ${event.agentId}, ${event.runId}`, detail: event.proofHash };
    case "log_changed":
      return { text: joined(": ", readable(event.path), readable(event.change)) };
    case "kernel_saw": {
      const observed = observedIn(event.lists);
      const did = describeObserved(observed) || (event.withheld ? "" : "ran in its shell alone");
      // A log need not give an exit code, and then this is the only word of a failure.
      const ending = event.exitCode ? `[exit ${event.exitCode}]` : "";
      return { text: joined(" ", describeOwner(event), did, ending), detail: listObserved(observed) };
    }
    case "kernel_mismatch":
      return { text: describeMismatch(event), detail: event.command && `$ ${event.command}` };
    case "kernel_gap":
      return { text: `the trace is not whole: ${describeGap(event.cause)}` };
    case "unknown": {
      const members = Object.entries(contentOf(event));
      return { text: members.map(([name, value]) => `${name}: ${readable(value)}`).join(", ") };
    }
  }
}

function tellAction(action: Action, input: Json, root: string | undefined): EntryText {
  const short = (path: string): string => projectPath(path, root);
  switch (action.kind) {
    case "command": {
      const elsewhere = action.cwd && action.cwd !== root && `(in ${short(action.cwd)})`;
      return {
        text: joined("  ", `$ ${action.command}`, elsewhere || "", action.background ? "(in the background)" : ""),
      };
    }
    case "edit":
      return { text: action.changes.map((change) => nameOf(change, root, action.cwd)).join(", ") };
    case "read":
      return { text: joined(" in ", action.pattern, action.paths.map((path) => short(path)).join(", ")) };
    case "poll":
      return { text: joined(" ", "waits for", action.process) };
    case "type":
      return { text: `types ${JSON.stringify(action.text)} into ${action.process}` };
    case "script":
      return { text: action.source.trim() };
    case "agent":
      return { text: action.task };
    case "fileless":
      return { text: action.about ?? "", detail: spelt(input) };
    case "unknown":
      return { text: spelt(input) };
  }
}

/** Every member, even of an input that looks like a list of content blocks. */
const spelt = (input: Json): string => (input.present ? (input.string() ?? canonicalText(input)) : "");
