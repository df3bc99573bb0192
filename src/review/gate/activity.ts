// Follows a run's calls: what each one was, where it ran, and whether the proof shows all that it did.

import { type Action, isKnownTool } from "../../agents/actions.ts";
import { type Call, remember } from "../../model/calls.ts";
import type { TypedEvent } from "../../model/events.ts";
import { describeGap, type Observed, observedIn } from "../../model/kernel.ts";
import type { RunView } from "../../model/reader.ts";
import { commandsSpelledIn, inlineCodeOf } from "../../model/shell/inline-code.ts";
import type { Program, ShellReading } from "../../model/shell/program.ts";
import { programsIn, readShell } from "../../model/shell/read.ts";
import { quoted } from "./finding.ts";
import { isOnWindows, resolveFrom, resolveWord } from "./folders.ts";

/** A call as the rules see it. */
export interface ObservedCall
  extends Pick<TypedEvent<"tool_called">, "seq" | "tool" | "action" | "inner" | "by" | "withheld" | "masked"> {
  /** Why the proof does not show what it did, if it does not. */
  hidden?: string;
  /** The log has no name for it, or no arguments. */
  incomplete?: boolean;
  /** It stands for a result with no call, or for a record that was not understood and may hold a call. */
  standsFor?: "result" | "record";
  /** Where its relative paths start. There are several after a `cd` that may not have happened. */
  folders: string[];
  command?: ShellCommand;
}

/** The strings of a command's inline code, and the programs that they spell. The code may never run them. */
type NamedInCode = { texts: string[]; programs: Program[]; unknown: string | undefined };

export class ShellCommand {
  readonly text: string;
  /** It is for PowerShell or cmd. */
  readonly windows: boolean;
  #reading: ShellReading | undefined;
  #inCode: NamedInCode | undefined;

  constructor(text: string, windows: boolean) {
    this.text = text;
    this.windows = windows;
  }

  get reading(): ShellReading {
    this.#reading ??= readShell(this.text, { windows: this.windows });
    return this.#reading;
  }

  get inCode(): NamedInCode {
    this.#inCode ??= this.#readCode();
    return this.#inCode;
  }

  #readCode(): NamedInCode {
    // A loop lists the same code for each turn.
    const codes = new Map(
      this.reading.programs.flatMap((program) =>
        (inlineCodeOf(program)?.texts ?? []).map((code) => [`${program.folder.text}\0${code}`, { ...program, code }]),
      ),
    );
    const texts = [...codes.values()].flatMap(({ code, folder }) =>
      commandsSpelledIn(code).map((text) => ({ text, folder })),
    );
    const programs = programsIn(texts);
    const unknown = programs ? undefined : `${quoted(this.text)} has more inline code than can be read`;
    return { texts: texts.map(({ text }) => text), programs: programs ?? [], unknown };
  }

  /** Why the programs that it runs are not known, if they are not. */
  get unknown(): string | undefined {
    const { problem, programs } = this.reading;
    if (problem) return `${quoted(this.text)} ${problem}`;
    const named = programs.every(({ name }) => name !== undefined);
    return named ? undefined : `${quoted(this.text)} runs a program whose name is known only at run time`;
  }
}

export type KernelObserver = (event: TypedEvent<"kernel_saw">, observed: Observed) => void;

export interface CallObserver {
  began(call: ObservedCall): void;
  /** The calls that a sub-agent or a script made are in the proof, or it never started. */
  seenInside?(seq: number): void;
  /** For a rule that holds against the kernel record too: what that shows, and why part of it is missing. */
  saw?: KernelObserver;
  missed?(seq: number, reason: string): void;
}

const MAIN_AGENT = 0;
const UNKNOWN_AGENT = -1;
const MOST_FOLDERS = 8;

export class Activity {
  readonly #run: { root: string };
  readonly #observers: CallObserver[];
  readonly #isVouched: (tool: string) => boolean;
  /** The slow commands that were seen to start, and whose end is logged as a call of its own. */
  readonly #seen = new WeakSet<Call>();
  /** Where each agent's shell may stand, if it remembers a `cd`. A sub-agent goes by the call that started it. */
  readonly #shells = new Map<number, string[]>();
  /** Where the main agent's shell stands once a command has succeeded. */
  readonly #destinations = new WeakMap<Call, string[]>();

  constructor(run: { root: string }, observers: CallObserver[], isVouched: (tool: string) => boolean) {
    this.#isVouched = isVouched;
    this.#run = run;
    this.#observers = observers;
  }

  readonly view: RunView = (event) => {
    if (this.#observers.length === 0) return;
    const { seq, parent } = event;
    if (parent?.kind === "agent") this.#seenInside(parent);
    if (event.type === "tool_called") this.#called(event);
    else if (event.type === "tool_result") this.#answered(event);
    else if (event.type === "kernel_saw") this.#kernelSaw(event);
    else if (event.type === "kernel_gap") this.#missed(seq, `the trace is not whole: ${describeGap(event.cause)}`);
    else if (event.type === "unreadable" && event.cause === "not_understood")
      this.#standIn({ seq, tool: undefined, standsFor: "record", hidden: "a record of the log is not understood" });
  };

  #called(event: TypedEvent<"tool_called">): void {
    const { seq, call, tool = "", action, inner, by, depth, withheld, masked, parent } = event;
    if (call.finishes && this.#seen.has(call.finishes)) return;
    const agent = depth === 0 ? MAIN_AGENT : (parent?.seq ?? UNKNOWN_AGENT);
    const folders = this.#foldersOf(action, agent);
    const observed: ObservedCall = { seq, tool, action, inner, by, withheld, masked, folders };
    observed.incomplete = event.lacks.name || event.lacks.arguments;
    if (withheld) observed.hidden = "a call's input is withheld";
    else if (event.lacks.name) observed.hidden = "a call has no name";
    else if (event.lacks.arguments && !(this.#isVouched(tool) && (action.kind === "fileless" || !isKnownTool(tool))))
      observed.hidden = `the arguments of ${quoted(tool)} were not recorded`;
    // To allow a shell by name is not to vouch for a command that cannot be read.
    else if (action.kind === "unknown" && isKnownTool(tool) && event.input.kind !== "object")
      observed.hidden = `the arguments of ${quoted(tool)} cannot be read`;
    else if (action.kind === "unknown" && !this.#isVouched(tool))
      observed.hidden = `what ${quoted(tool)} does is not known. To vouch for it, name it in the policy's tools.allow, or start that list with \`tools: {allow: ["*", ${quoted(tool)}]}\``;
    if (action.kind === "command") {
      const windows = action.windows ?? (/powershell/i.test(tool) || (isOnWindows(folders[0]!) && !/bash/i.test(tool)));
      observed.command = new ShellCommand(action.command, windows);
      if (action.keepsFolder && !action.background) this.#move(call, observed.command, folders, agent);
    }
    if (call.mayBeCommand) this.#seen.add(call);
    if (call.script?.commandsToCome === 0 && call.script.result) this.#seenInside(call.script);
    for (const observer of this.#observers) observer.began(observed);
  }

  #foldersOf(action: Action, agent: number): string[] {
    if ("cwd" in action && action.cwd) return [resolveFrom(this.#run.root, action.cwd)];
    const kept = action.kind === "command" && action.keepsFolder;
    return (kept && (this.#shells.get(agent) ?? this.#shells.get(MAIN_AGENT))) || [this.#run.root];
  }

  #move(call: Call, command: ShellCommand, from: string[], agent: number): void {
    if (!/\b(cd|pushd|popd|\w+-location)\b/i.test(command.text)) return;
    const to = [...new Set(from.map((folder) => resolveWord(folder, command.reading.folder)))];
    remember(this.#shells, agent, [...new Set([...to, this.#run.root, ...from])].slice(0, MOST_FOLDERS));
    // A sub-agent's shell may be reset between commands, so only the main agent's is ever certain.
    if (agent === MAIN_AGENT) this.#destinations.set(call, to);
  }

  #answered({ seq, tool, call, outcome }: TypedEvent<"tool_result">): void {
    if (!call) this.#standIn({ seq, tool, standsFor: "result", hidden: "a result has no call" });
    else if (call.kind === "agent" || call.kind === "script") {
      if (outcome.failed || (call.kind === "script" && call.commandsToCome === 0)) this.#seenInside(call);
    } else if (outcome.exitCode === 0 && !outcome.failed && this.#destinations.has(call))
      this.#shells.set(MAIN_AGENT, this.#destinations.get(call)!);
  }

  #kernelSaw(event: TypedEvent<"kernel_saw">): void {
    if (event.withheld) this.#missed(event.seq, "what the kernel saw is withheld");
    const observed = observedIn(event.lists);
    for (const observer of this.#observers) observer.saw?.(event, observed);
  }

  #missed(seq: number, reason: string): void {
    for (const observer of this.#observers) observer.missed?.(seq, reason);
  }

  #standIn(known: Pick<ObservedCall, "seq" | "tool" | "standsFor" | "hidden">): void {
    const unknown = { action: { kind: "unknown" }, inner: false, by: undefined, withheld: false, masked: 0 } as const;
    for (const observer of this.#observers) observer.began({ ...unknown, ...known, folders: [] });
  }

  #seenInside({ seq }: Call): void {
    for (const observer of this.#observers) observer.seenInside?.(seq);
  }
}
