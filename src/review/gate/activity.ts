// Follows a run's calls from start to end: what each one was, where it ran, and when it was over.

import type { Action } from "../../agents/actions.ts";
import { type Call, remember } from "../../model/calls.ts";
import type { TypedEvent } from "../../model/events.ts";
import type { RunView } from "../../model/reader.ts";
import { isLeftRunning } from "../../model/scripts.ts";
import { quoted } from "./finding.ts";
import { foldersOf, resolveFrom } from "./folders.ts";
import { allSteps, parseShell, type ShellStep } from "./shell.ts";

/** A shell text, where it began, and its steps if it could be read. */
interface ShellCommand {
  text: string;
  steps: ShellStep[] | undefined;
  folder: string | undefined;
}

/** A call as the rules see it. */
export interface ObservedCall
  extends Pick<
    TypedEvent<"tool_called">,
    "seq" | "tool" | "action" | "inner" | "by" | "depth" | "withheld" | "masked"
  > {
  /** Why the proof does not show what it did, if it does not. */
  hidden?: string;
  /** It stands for a result with no call, or for a record that was not understood and may hold a call. */
  standsFor?: "result" | "record";
  /** The log names this hook's command, but not how it ended. */
  silentHook?: boolean;
  /** Where its relative paths start. */
  folder: string | undefined;
  command?: ShellCommand;
  /** An inner call is logged when it ends. It began after this event, and at this time if the log says so. */
  began: { seq: number; time?: string };
  /** Its result, which a command or a script may outlast. */
  answered?: CallEnd;
}

export interface CallEnd {
  seq: number;
  time?: string;
  exitCode?: number;
}

/** A call that is never said to have ended may have gone on to the end of the run. */
export interface CallObserver {
  began(call: ObservedCall): void;
  ended?(call: ObservedCall, ending: CallEnd): void;
  /** The user spoke to the main agent. */
  prompted?(seq: number): void;
}

const MAIN_AGENT = 0;
const UNKNOWN_AGENT = -1;

export class Activity {
  readonly #run: { root: string };
  readonly #observers: CallObserver[];
  readonly #isVouched: (tool: string) => boolean;
  /** The calls that may still be seen to end. */
  readonly #unended = new WeakMap<Call, ObservedCall>();
  /** Where each agent's shell stands, if it remembers a `cd`. A sub-agent goes by the call that started it. */
  readonly #shells = new Map<number, string | undefined>();

  constructor(run: { root: string }, observers: CallObserver[], isVouched: (tool: string) => boolean) {
    this.#isVouched = isVouched;
    this.#run = run;
    this.#observers = observers;
  }

  readonly view: RunView = (event) => {
    const { seq, parent } = event;
    // Once anything of a sub-agent is seen, its log is in the proof, and its own calls say what it did.
    if (parent?.kind === "agent") this.#end(parent, { seq: 0 });
    if (event.type === "tool_called") this.#called(event);
    else if (event.type === "tool_result") this.#answered(event);
    else if (event.type === "unreadable" && event.cause === "not_understood") {
      this.#standIn(
        { seq, tool: undefined, standsFor: "record", hidden: "a record of the log is not understood" },
        { seq },
      );
    } else if (event.type === "message") {
      if (event.role === "user" && event.depth === 0) for (const observer of this.#observers) observer.prompted?.(seq);
      if (event.finishes) this.#end(event.finishes, { seq, time: event.logTime });
    }
  };

  #called(event: TypedEvent<"tool_called">): void {
    const { seq, call, tool, action, inner, by, depth, withheld, masked, parent, logTime } = event;
    if (call.finishes && this.#unended.has(call.finishes)) return;
    const { script } = call;
    const agent = depth === 0 ? MAIN_AGENT : (parent?.seq ?? UNKNOWN_AGENT);
    const folder = this.#folderOf(action, agent);
    const began = inner ? { seq: script?.seq ?? 0, time: logTime } : { seq };
    const observed: ObservedCall = { seq, tool, action, inner, by, depth, withheld, masked, folder, began };
    if (by === "hook" && !event.resultLogged) observed.silentHook = true;
    if (withheld) observed.hidden = "a call's input is withheld";
    else if (action.kind === "unknown" && !this.#isVouched(tool ?? "")) {
      observed.hidden = `what ${quoted(tool ?? "")} does is not known. To vouch for it, name it in tools.allow`;
    }
    if (action.kind === "command") {
      observed.command = { text: action.command, steps: parseShell(action.command), folder };
      if (action.keepsFolder) this.#move(observed.command, agent, false);
    }
    const scriptEnd = script?.commandsToCome === 0 && this.#unended.get(script)?.answered;
    if (scriptEnd) this.#end(script, scriptEnd);
    this.#unended.set(call, observed);
    for (const observer of this.#observers) observer.began(observed);
  }

  #folderOf(action: Action, agent: number): string | undefined {
    if ("cwd" in action && action.cwd) return resolveFrom(this.#run.root, action.cwd);
    if (action.kind !== "command" || !action.keepsFolder) return this.#run.root;
    const known = [agent, MAIN_AGENT].find((one) => this.#shells.has(one));
    return known === undefined ? this.#run.root : this.#shells.get(known);
  }

  /** A command that has not succeeded may have stopped in any folder on its way, so the shell's is then unknown. */
  #move({ text, steps, folder }: ShellCommand, agent: number, succeeded: boolean): void {
    if (!/\b(cd|pushd|popd)\b/.test(text)) return;
    const folders = steps ? foldersOf(steps, folder) : [undefined];
    if (folders.every((one) => one === folder)) return;
    remember(this.#shells, agent, succeeded ? folders.at(-1) : undefined);
  }

  #answered(event: TypedEvent<"tool_result">): void {
    const { failed, exitCode } = event.outcome;
    const ending = { seq: event.seq, time: event.logTime, exitCode: failed && exitCode === 0 ? undefined : exitCode };
    if (!event.call) {
      const { seq, tool } = event;
      return void this.#standIn({ seq, tool, standsFor: "result", hidden: "a result has no call" }, ending);
    }
    const call = this.#unended.has(event.call) ? event.call : event.call.finishes;
    const observed = call && this.#unended.get(call);
    if (!observed) return;
    // An inner call with no start time in the log is dated by its end, which says nothing of when it began.
    if (observed.began.time === ending.time) observed.began.time = undefined;
    observed.answered = ending;
    const { action, command } = observed;
    if (action.kind === "agent") {
      if (failed) this.#end(call, ending);
    } else if (action.kind === "script") {
      if (failed || call.commandsToCome === 0) this.#end(call, ending);
    } else if (call.mayBeCommand) {
      // A sub-agent's shell may be reset between commands, so only the main agent's is followed.
      const mayMove = action.kind === "command" && action.keepsFolder && !action.background && call.depth === 0;
      if (mayMove && ending.exitCode === 0) this.#move(command!, MAIN_AGENT, true);
      if (call === event.call && isLeftRunning(action, event)) return;
      if (command && !detaches(command)) this.#end(call, ending);
      else this.#unended.delete(call);
    } else this.#end(call, ending);
  }

  #standIn(known: Pick<ObservedCall, "seq" | "tool" | "standsFor" | "hidden">, ending: CallEnd): void {
    const unknown = { action: { kind: "unknown" }, inner: false, depth: 0, withheld: false, masked: 0 } as const;
    const call = { ...unknown, ...known, by: undefined, folder: undefined, began: { seq: known.seq } };
    for (const observer of this.#observers) observer.began(call);
    for (const observer of this.#observers) observer.ended?.(call, ending);
  }

  #end(call: Call, ending: CallEnd): void {
    const observed = this.#unended.get(call);
    this.#unended.delete(call);
    if (observed) for (const observer of this.#observers) observer.ended?.(observed, ending);
  }
}

/** Whether a command starts something that outlives it. */
function detaches({ text, steps }: ShellCommand): boolean {
  if (!steps) return /(?<![&>|])&(?![&>])/.test(text);
  if (steps.at(-1)?.words.join(" ") === "wait" && steps.every(({ nested }) => nested.length === 0)) return false;
  return allSteps(steps).some(({ next, words }) => next === "&" || words[0] === "setsid" || words[0] === "coproc");
}
