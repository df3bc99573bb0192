// The rules on which tools and commands a run may use, and how many.
import { posix } from "node:path";
import { counted } from "../../lib/counted.ts";
import { isModels } from "../../model/calls.ts";
import type { GitChanges } from "./accounting.ts";
import type { CallObserver, ObservedCall } from "./activity.ts";
import { held, quoted, Refusals, type RuleFinding, refused } from "./finding.ts";
import { isKeyword, plainWords, splitGit, withoutLeading } from "./harmless.ts";
import { commandMatcher, couldMatch, matchesWildcards } from "./patterns.ts";
import type { AllowAndDeny, Policy } from "./policy.ts";
import { allSteps, parseShell, type ShellStep } from "./shell.ts";

export interface PolicyRule extends CallObserver {
  judge(changed: GitChanges): RuleFinding[];
}

/** Adds to a rule on what calls did: it cannot be decided where the proof does not show what a call did. */
export function refusingUnseen(refusals: Refusals, rule: Pick<PolicyRule, "began" | "judge">): PolicyRule {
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
    ended: ({ seq }) => unseen.delete(seq),
    judge(changed) {
      for (const [seq, reason] of unseen) refusals.undecided(seq, reason);
      return rule.judge(changed);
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
      else if (isMissing && deniesKinds)
        refusals.undecided(seq, `the input of ${quoted(tool)} is not in the proof, so its kind is not known`);
      else if (hidden && deniesKinds) refusals.undecided(seq, hidden);
      // What the person or a hook ran is no tool that the agent was given.
      else if (allow && !by && !allow.some(names)) refusals.add(seq, `the tool ${quoted(tool)} is not allowed`);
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
  const deniedBy = commandMatcher(deny);
  const allowedBy = allow && commandMatcher(allow);

  function began({ seq, action, command, masked }: ObservedCall): void {
    if (action.kind === "type" || (action.kind === "script" && action.opaque))
      refusals.undecided(seq, "text was typed into a running command");
    if (!command) return;
    const steps = command.steps && allSteps(command.steps);
    const spellings = [command.text.trim(), ...(steps ?? []).flatMap((step) => spellingsOf(step, 0))];
    const denied = spellings.map(deniedBy).find(Boolean);
    const unlisted = allowedBy && steps?.map(programOf).find((text) => text && !allowedBy(text));
    if (denied) refusals.add(seq, `${quoted(command.text)} is denied by ${quoted(denied)}`);
    else if (unlisted) refusals.add(seq, `${quoted(unlisted)} is not allowed`);
    else if (!steps) refusals.undecided(seq, `${quoted(command.text)} is more shell than the gate can read`);
    else if (masked && spellings.some((text) => couldMatch(deny, text)))
      refusals.undecided(seq, `part of ${quoted(command.text)} is masked`);
  }

  return refusingUnseen(refusals, { began, judge: () => refusals.or("every command is allowed") });
}

const isGrammar = (word: string): boolean => isKeyword(word) || /^(fi|done|\})$/.test(word);

const programOf = ({ words }: ShellStep): string =>
  words[0] === "for" ? "" : plainWords(withoutLeading(words, isGrammar)).join(" ");

const WRAPPERS = /^(sudo|doas|env|nohup|setsid|nice|time|timeout|xargs|command|exec|npx)$/;
const WRAPPED_WITHIN = 8;

/** Each way that a `deny` pattern may spell a command: without variables, folder or wrapper, and inside `sh -c`. */
function spellingsOf(step: ShellStep, depth: number): string[] {
  const words = withoutLeading(step.words, (word) => isKeyword(word) || /^\w+=/.test(word));
  const starts = WRAPPERS.test(posix.basename(words[0] ?? "")) ? words.slice(0, WRAPPED_WITHIN) : words.slice(0, 1);
  return starts.flatMap((start, at) => {
    const [program, args] = [posix.basename(start), words.slice(at + 1)];
    const script = depth < 3 ? scriptOf(program, args) : undefined;
    const inner = allSteps(parseShell(script ?? "") ?? []).flatMap((one) => spellingsOf(one, depth + 1));
    const own = program === "git" ? [args, splitGit(args).rest] : [args];
    return [[start, ...args].join(" "), ...own.map((rest) => [program, ...rest].join(" ")), ...inner];
  });
}

function scriptOf(program: string, args: string[]): string | undefined {
  if (program === "eval") return args.join(" ");
  return /^(ba|z|da)?sh$/.test(program) ? args.find((_, at) => /^-\w*c\w*$/.test(args[at - 1] ?? "")) : undefined;
}

export function limitsRule(limits: NonNullable<Policy["limits"]>): PolicyRule {
  const counts = { calls: 0, commands: 0 };
  const passedAt: Partial<typeof counts> = {};
  const count = (name: keyof typeof counts, seq: number): void => {
    if (++counts[name] > (limits[name] ?? Infinity)) passedAt[name] ??= seq;
  };
  return {
    began(call) {
      const { seq, command, withheld, standsFor } = call;
      if (isModels(call)) count("calls", seq);
      // A call that cannot be seen may have been a command.
      if (command || withheld || standsFor) count("commands", seq);
    },
    judge: () =>
      (Object.keys(limits) as (keyof typeof counts)[]).map((name) => {
        const message = `${counted(counts[name], name.slice(0, -1))}, of at most ${limits[name]}`;
        return counts[name] > limits[name]! ? refused("limits", message, passedAt[name] ?? 1) : held("limits", message);
      }),
  };
}
