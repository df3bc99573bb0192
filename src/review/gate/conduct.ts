// The rules on which tools and commands a run may use, and how many.
import { counted } from "../../lib/counted.ts";
import { isModels } from "../../model/calls.ts";
import type { CallObserver, ObservedCall, ShellCommand } from "./activity.ts";
import type { GitChanges } from "./code.ts";
import { CommandPattern, matchesWildcards, unlisted } from "./command-patterns.ts";
import { held, NOT_ON_LIST, quoted, Refusals, type RuleFinding, refused } from "./finding.ts";
import { kernelPrograms } from "./kernel-programs.ts";
import type { AllowAndDeny, Policy } from "./policy.ts";

export interface PolicyRule extends CallObserver {
  /** `isFile` says which of the changed paths the repository knows to be no submodule. */
  judge(changed: GitChanges, isFile?: (path: string) => boolean): RuleFinding[];
}

/** Adds to a rule on what calls did: it cannot be decided where the proof does not show what a call did. */
export function refusingUnseen(refusals: Refusals, rule: Pick<PolicyRule, "began" | "saw" | "judge">): PolicyRule {
  /** Sub-agents and scripts whose own calls have not all been seen yet, each with the reason to give. */
  const unseen = new Map<number, string>();
  return {
    began(call) {
      const { seq, action, hidden } = call;
      if (hidden) refusals.undecided(seq, hidden);
      else if (action.kind === "agent") unseen.set(seq, "a sub-agent's log is missing");
      else if (action.kind === "script") unseen.set(seq, "a script started a command that was never logged");
      rule.began(call);
    },
    saw: rule.saw,
    missed: (seq, reason) => refusals.undecided(seq, reason),
    seenInside: (seq) => unseen.delete(seq),
    judge(changed, isFile) {
      for (const [seq, reason] of unseen) refusals.undecided(seq, reason);
      return rule.judge(changed, isFile);
    },
  };
}

export function toolsRule({ allow, deny = [] }: AllowAndDeny): PolicyRule {
  const refusals = new Refusals("tools");
  return {
    began({ seq, tool = "", action, by, withheld, hidden, standsFor }) {
      const isMissing = withheld || standsFor !== undefined;
      const names = (pattern: string) => matchesWildcards(pattern, tool) || (!isMissing && pattern === action.kind);
      const deniesKinds = deny.some((name) => KINDS.test(name));
      if (standsFor === "record") refusals.undecided(seq, hidden!);
      else if (deny.some(names)) refusals.add(seq, `the tool ${quoted(tool)} is denied`);
      else if (tool === "" && deny.length > 0) refusals.undecided(seq, "a call has no name");
      else if (isMissing && deniesKinds)
        refusals.undecided(seq, `the input of ${quoted(tool)} is not in the proof, so its kind is not known`);
      else if (hidden && deniesKinds) refusals.undecided(seq, hidden);
      // What the person or a hook ran is no tool that the agent was given.
      else if (allow && !by && !allow.some(names)) refusals.add(seq, `the tool ${quoted(tool)} ${NOT_ON_LIST}`);
    },
    judge: () => refusals.or("every tool is allowed"),
  };
}

const KINDS = /^(command|edit|read|poll|type|script|agent|fileless|unknown)$/;

/** A policy that names an unknown tool as allowed takes it to run no command and to touch no file. `*` names none. */
export const vouchedBy =
  ({ tools }: Policy) =>
  (tool: string): boolean =>
    Boolean(tools?.allow?.some((pattern) => /[^*]/.test(pattern) && matchesWildcards(pattern, tool)));

export function commandsRule({ allow, deny = [] }: AllowAndDeny): PolicyRule {
  const refusals = new Refusals("commands");
  const denials = deny.map((pattern) => new CommandPattern(pattern));
  const allowances = allow?.map((pattern) => new CommandPattern(pattern));

  function began({ seq, action, command, masked }: ObservedCall): void {
    if (action.kind === "type" || (action.kind === "script" && action.opaque))
      refusals.undecided(seq, "text was typed into a running command");
    if (!command) return;
    const { text, reading, unknown } = command;
    const { programs } = reading;
    const denied = denials.find((one) => one.spans(text) || programs.some((program) => one.names(program)));
    const line = allowances && programs.map((program) => unlisted(program, allowances)).find(Boolean);
    if (denied) refusals.add(seq, `${quoted(text)} is denied by ${quoted(denied.text)}`);
    else if (unknown) refusals.undecided(seq, unknown);
    else if (line) refusals.add(seq, `${quoted(line)} is not allowed`);
    else if (masked && denials.some((one) => programs.some((program) => one.mayName(program))))
      refusals.undecided(seq, `part of ${quoted(text)} is masked`);
    else if (denials.length > 0) checkCode(seq, command);
  }

  function checkCode(seq: number, { text, inCode: { texts, programs, unknown } }: ShellCommand): void {
    const named = denials.find(
      (one) => texts.some((inner) => one.spans(inner)) || programs.some((program) => one.names(program)),
    );
    if (named) refusals.undecided(seq, `the code in ${quoted(text)} names a command that ${quoted(named.text)} denies`);
    else if (unknown) refusals.undecided(seq, unknown);
  }

  const saw = kernelPrograms(denials, allow, refusals);
  return refusingUnseen(refusals, { began, saw, judge: () => refusals.or("every command is allowed") });
}

export function limitsRule(limits: NonNullable<Policy["limits"]>): PolicyRule {
  const counts = { calls: 0, commands: 0 };
  const passedAt: Partial<typeof counts> = {};
  const count = (name: keyof typeof counts, seq: number): void => {
    if (++counts[name] > (limits[name] ?? Infinity)) passedAt[name] ??= seq;
  };
  return {
    began(call) {
      const { seq, command, withheld, standsFor, incomplete } = call;
      if (isModels(call)) count("calls", seq);
      // A call that cannot be seen may have been a command.
      if (command || withheld || standsFor || incomplete) count("commands", seq);
    },
    judge: () =>
      (Object.keys(limits) as (keyof typeof counts)[]).map((name) => {
        const message = `${counted(counts[name], name.slice(0, -1))}, of at most ${limits[name]}`;
        return counts[name] > limits[name]! ? refused("limits", message, passedAt[name] ?? 1) : held("limits", message);
      }),
  };
}
