// Follows a run's calls from start to end: what each one was, where it ran, and when it was over.

import { type Action, actionOf, endedInBackground, goesOn } from "../../agents/actions.ts";
import type { CallId } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { callIdOf, hasFailed, OpenCalls, remember } from "../../model/calls.ts";
import { readable } from "../../model/text.ts";
import type { EventListener, ProofEvent } from "../../verify/result.ts";
import { foldersOf, resolveFrom, UNNAMED_ROOT } from "./folders.ts";
import { allSteps, parseShell } from "./shell.ts";
import type { Command } from "./test-command.ts";

export interface Call {
  seq: number;
  tool: string | undefined;
  action: Action;
  /** Not the model's own call, but one inside its script. */
  inner: boolean;
  /** The call that started the sub-agent which made this one. */
  agent: CallId;
  withheld: boolean;
  masked: boolean;
  /** Only its result is in the proof. */
  orphan?: boolean;
  /** Where its relative paths start. */
  folder: string | undefined;
  command?: Command;
  /** An inner call is logged when it ends. It began after this event, and at this time if the log says so. */
  began: { seq: number; time?: string };
}

export interface Ending {
  seq: number;
  time: string | undefined;
  exitCode: number | undefined;
}

/** A call that is never said to have ended may have gone on to the end of the run. */
export interface Observer {
  began(call: Call): void;
  ended(call: Call, ending: Ending): void;
  /** The user spoke to the main agent. */
  prompted?(seq: number): void;
}

interface Followed extends Call {
  id: CallId;
  /** Of a script: how many of its commands have yet to be logged, and its result. */
  owed: number;
  answered?: Ending;
  /** The call whose slow command this is the end of. */
  ends?: Followed;
}

export class Activity {
  root = UNNAMED_ROOT;
  readonly #observers: Observer[];
  readonly #open = new OpenCalls<Followed>();
  /** Commands that went on after their result. */
  readonly #running = new Map<CallId, Followed>();
  readonly #owing = new Map<CallId, Followed>();
  /** Sub-agents of which nothing has been seen. Once something is, their own calls speak for them. */
  readonly #unseen = new Map<CallId, Followed>();
  /** Where each agent's shell stands, if it remembers a `cd`. */
  readonly #shells = new Map<CallId, string | undefined>();

  constructor(observers: Observer[]) {
    this.#observers = observers;
  }

  readonly listen: EventListener = (event) => {
    const { seq, type, json, content } = event;
    const unseen = this.#unseen.size > 0 && settle(this.#unseen, callIdOf(json.get("parent_call_id")));
    if (unseen) this.#end(unseen, { seq: 0, time: undefined, exitCode: undefined });
    if (type === "message" && json.get("role").is("user") && callIdOf(json.get("parent_call_id")) === null)
      for (const observer of this.#observers) observer.prompted?.(seq);
    if (type === "tool_called") this.#called(event);
    else if (type === "tool_result") this.#answered(event);
    else if (type === "run_started") this.root = resolveFrom(undefined, content.get("cwd").string() ?? "") ?? this.root;
    else if (type === "message" && this.#running.size > 0 && !json.get("role").is("assistant")) {
      const call = settle(this.#running, endedInBackground(content.get("text")) ?? null);
      if (call) this.#end(call, { seq, time: timeOf(json), exitCode: undefined });
    }
  };

  #called({ seq, json, content, withheld }: ProofEvent): void {
    const [id, parent] = [callIdOf(json.get("call_id")), callIdOf(json.get("parent_call_id"))];
    const tool = json.get("tool").string();
    const action = actionOf(tool, content.get("input"));
    const inner = json.get("inner").is(true);
    const call: Followed = {
      seq,
      id,
      agent: parent,
      tool,
      action,
      inner,
      withheld,
      masked: json.has("masked"),
      folder: this.#folderOf(action, parent),
      began: { seq },
      owed: action.kind === "script" ? action.commands : 0,
    };
    this.#open.add(id, call);
    if (inner && parent === id) call.ends = settle(this.#running, id);
    if (call.ends) return;
    if (action.kind === "command") {
      call.command = { text: action.command, steps: parseShell(action.command), folder: call.folder };
      if (action.keepsFolder) this.#move(call, false);
    }
    if (inner) call.began = { seq: this.#scriptOf(call, parent)?.seq ?? 0, time: timeOf(json) };
    if (call.owed > 0) remember(this.#owing, id, call);
    if (action.kind === "agent" && id !== null) remember(this.#unseen, id, call);
    for (const observer of this.#observers) observer.began(call);
  }

  #folderOf(action: Action, agent: CallId): string | undefined {
    if ("cwd" in action && action.cwd) return resolveFrom(this.root, action.cwd);
    if (action.kind !== "command" || !action.keepsFolder) return this.root;
    const known = [agent, null].find((one) => this.#shells.has(one));
    return known === undefined ? this.root : this.#shells.get(known);
  }

  /** Until a command has succeeded, it may have stopped in any folder on its way. A sub-agent's shell may be reset. */
  #move({ command, agent }: Followed, succeeded: boolean): void {
    const { text, steps, folder } = command!;
    if (!/\b(cd|pushd|popd)\b/.test(text)) return;
    const folders = steps ? foldersOf(steps, folder) : [undefined];
    if (folders.every((one) => one === folder)) return;
    remember(this.#shells, agent, succeeded && agent === null ? folders.at(-1) : undefined);
  }

  /** A command that names no script is taken for the oldest one's that is still owed. */
  #scriptOf({ action }: Followed, parent: CallId): Followed | undefined {
    if (action.kind !== "command") return this.#open.get(parent);
    const script = parent === null ? this.#owing.values().next().value : this.#owing.get(parent);
    if (!script) return this.#open.get(parent);
    if (--script.owed > 0) return script;
    this.#owing.delete(script.id);
    if (script.answered) this.#end(script, script.answered);
    return script;
  }

  #answered(event: ProofEvent): void {
    const { seq, json } = event;
    const answered = this.#open.answer(event) ?? this.#orphan(event);
    const call = answered.ends ?? answered;
    const ending = { seq, time: timeOf(json), exitCode: json.get("exit_code").number() };
    const failed = hasFailed(event);
    if (failed && ending.exitCode === 0) ending.exitCode = undefined;
    // Without a time of its own, an inner call bears that of its end.
    if (call.began.time === ending.time) call.began.time = undefined;
    call.answered = ending;
    const { action } = call;
    if (action.kind === "agent") {
      if (failed && settle(this.#unseen, call.id)) this.#end(call, ending);
    } else if (action.kind === "script") {
      if (failed) this.#owing.delete(call.id);
      if (failed || call.owed === 0) this.#end(call, ending);
    } else if (action.kind === "command" || call.withheld) {
      if (action.kind === "command" && action.keepsFolder && !action.background && ending.exitCode === 0)
        this.#move(call, true);
      if (!answered.ends && isLeftRunning(call, event)) remember(this.#running, call.id, call);
      else if (!call.withheld && !detaches(call.command!)) this.#end(call, ending);
    } else this.#end(call, ending);
  }

  #orphan({ seq, json }: ProofEvent): Followed {
    const unknown = { id: null, agent: null, action: { kind: "unknown" }, folder: undefined, owed: 0 } as const;
    const flags = { inner: false, withheld: false, masked: false, orphan: true };
    const call = { ...unknown, ...flags, seq, tool: json.get("tool").string(), began: { seq } };
    for (const observer of this.#observers) observer.began(call);
    return call;
  }

  #end(call: Call, ending: Ending): void {
    for (const observer of this.#observers) observer.ended(call, ending);
  }
}

const timeOf = (json: Json): string | undefined => json.get("log_time").string();

function settle(calls: Map<CallId, Followed>, id: CallId): Followed | undefined {
  const call = id === null ? undefined : calls.get(id);
  calls.delete(id);
  return call;
}

function isLeftRunning({ action }: Call, { json, content, withheld }: ProofEvent): boolean {
  if (action.kind === "command" && action.background) return !json.get("status").is("error");
  return !json.has("exit_code") && (withheld || goesOn(readable(content.get("output"))));
}

/** Whether a command starts something that outlives it. */
function detaches({ text, steps }: Command): boolean {
  if (!steps) return /(?<![&>|])&(?![&>])/.test(text);
  if (steps.at(-1)?.words.join(" ") === "wait" && steps.every(({ nested }) => nested.length === 0)) return false;
  return allSteps(steps).some(({ next, words }) => next === "&" || words[0] === "setsid" || words[0] === "coproc");
}
