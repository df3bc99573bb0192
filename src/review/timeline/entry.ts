// One event, as a timeline tells it.

import { type Action, actionOf, type FileChange } from "../../agents/actions.ts";
import type { Json } from "../../lib/json/json.ts";
import { hasFailed } from "../../model/calls.ts";
import { projectPath, readable } from "../../model/text.ts";
import type { ProofEvent } from "../../verify/result.ts";

export interface Outcome {
  seq: number;
  status: "ok" | "error" | "interrupted";
  exitCode?: number;
  output: string;
}

/** Every string is untrusted. */
export interface Entry {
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
  tool?: string;
  action?: Action["kind"];
  outcome?: Outcome;
  /** For a call with no outcome: `later` if a result may follow as an entry of its own, `never` if none came. */
  result?: "later" | "never";
  /** For such a result, its call. */
  answers?: number;
  masked: number;
  withheld: boolean;
}

type Telling = Pick<Entry, "label" | "text"> & Partial<Entry>;

export function entryOf(event: ProofEvent, root: string | undefined): Entry {
  const { seq, type, timestamp, json, withheld } = event;
  const [logTime, masked] = [json.get("log_time").string(), json.get("masked").number() ?? 0];
  return { seq, type, timestamp, logTime, depth: 0, ...tell(event, root), masked, withheld };
}

function outcomeOf(event: ProofEvent, failed = hasFailed(event)): Outcome {
  const { seq, json, content } = event;
  const status = failed ? "error" : json.get("status").is("interrupted") ? "interrupted" : "ok";
  return {
    seq,
    status,
    exitCode: json.get("exit_code").number(),
    output: readable(content.get("output").or(content.get("error"))),
  };
}

const joined = (separator: string, ...parts: (string | undefined)[]): string => parts.filter(Boolean).join(separator);

function tell(event: ProofEvent, root: string | undefined): Telling {
  const { type, json, content } = event;
  const clear = (name: string): string => readable(json.get(name));
  const inside = (name: string): string => readable(content.get(name));
  const tool = json.get("tool").string();
  switch (type) {
    case "tool_called": {
      const action = actionOf(tool, content.get("input"));
      return { label: tool ?? "call", tool, action: action.kind, ...tellAction(action, content.get("input"), root) };
    }
    case "tool_result":
      return { label: tool ?? "result", tool, text: "", outcome: outcomeOf(event) };
    case "message":
      return { label: ROLES.get(clear("role")) ?? "system", text: inside("text") };
    case "run_started":
      return { label: "started", text: joined(" ", root && `in ${root}`, treeOf(content)), detail: inside("input") };
    case "run_ended": {
      const outcome = json.get("status").is("failed") ? outcomeOf(event, true) : undefined;
      return { label: "ended", text: joined(" ", clear("status"), treeOf(content)), outcome };
    }
    case "check":
      return {
        label: "check",
        text: inside("command"),
        outcome: outcomeOf(event, json.get("exit_code").number() !== 0),
      };
    case "node_started":
      return { label: "node", text: `${clear("node")} starts`, detail: inside("input") };
    case "node_ended":
      return { label: "node", text: `${clear("node")} ends`, outcome: outcomeOf(event) };
    case "decision":
      return {
        label: "decision",
        text: joined(": ", joined(" → ", clear("node"), inside("choice")), inside("reason")),
      };
    case "memory_op":
      return { label: "memory", text: joined(" ", clear("op"), inside("key")), detail: inside("value") };
    case "delegation":
      return {
        label: "delegated",
        text: `to ${clear("agent_id")}, ${clear("child_run_id")}`,
        detail: clear("child_proof_hash"),
      };
    case "log_changed":
      return {
        label: "log changed",
        text: joined(": ", inside("path") || clear("path"), inside("change") || clear("change")),
      };
    case "unreadable":
      return { label: "unreadable", text: inside("text") };
    default: {
      const members = content.members().filter(([name]) => name !== "salt");
      return { label: type, text: members.map(([name, value]) => `${name}: ${readable(value)}`).join(", ") };
    }
  }
}

const ROLES = new Map([
  ["user", "user"],
  ["assistant", "agent"],
]);

function treeOf(content: Json): string | undefined {
  const tree = content.get("git").get("tree").string();
  return tree && `(git tree ${tree.slice(0, 12)})`;
}

function tellAction(action: Action, input: Json, root: string | undefined): Pick<Entry, "text" | "detail"> {
  const short = (path: string, from?: string): string => projectPath(path, root, from);
  switch (action.kind) {
    case "command": {
      const elsewhere = action.cwd && action.cwd !== root && `(in ${short(action.cwd)})`;
      return {
        text: joined("  ", `$ ${action.command}`, elsewhere || "", action.background ? "(in the background)" : ""),
      };
    }
    case "edit": {
      const name = ({ path, change, movedTo }: FileChange): string =>
        joined(" → ", short(path, action.cwd), movedTo && short(movedTo, action.cwd)) +
        (change === "delete" ? " (deleted)" : "");
      const several = action.changes.length > 1;
      const diffs = action.changes.map((change) => joined("\n", several ? `${name(change)}:` : "", diffOf(change)));
      return { text: action.changes.map(name).join(", "), detail: diffs.join("\n") };
    }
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
      return { text: action.about ?? "", detail: readable(input) };
    case "unknown":
      return { text: readable(input) };
  }
}

const signed = (sign: string, text: Json | undefined): string =>
  text?.string() ? sign + text.string()!.replace(/\n$/, "").replaceAll("\n", `\n${sign}`) : "";

const diffOf = ({ diff, content, replacements = [] }: FileChange): string =>
  diff?.trimEnd() ??
  joined(
    "\n",
    signed("+", content),
    ...replacements.map(({ before, after }) => joined("\n", signed("-", before), signed("+", after))),
  );
