// The rules on which tools and commands a run may use, and how many.
import { posix } from "node:path";
import { counted } from "../../lib/counted.ts";
import type { CallObserver, ObservedCall } from "./activity.ts";
import { held, quoted, Refusals, type RuleFinding, refused } from "./finding.ts";
import { isKeyword, plainWords, splitGit, withoutLeading } from "./harmless.ts";
import { commandMatcher, couldMatch, type Matcher, matchesWildcards } from "./patterns.ts";
import type { AllowAndDeny, Policy } from "./policy.ts";
import { allSteps, parseShell, type ShellStep } from "./shell.ts";

export interface PolicyRule extends CallObserver {
  judge(): RuleFinding[];
}

/** The base of a rule on what calls did. It cannot be decided where the proof does not show what a call did. */
export class RuleOnContent {
  protected readonly refusals: Refusals;
  /** Sub-agents and scripts whose own calls have not all been seen yet, each with the reason to give. */
  readonly #unseen = new Map<number, string>();

  constructor(rule: string) {
    this.refusals = new Refusals(rule);
  }

  began({ seq, action, withheld, orphan }: ObservedCall): void {
    if (withheld) this.refusals.undecided(seq, "a call's input is withheld");
    else if (orphan) this.refusals.undecided(seq, "a result has no call");
    else if (action.kind === "agent") this.#unseen.set(seq, "a sub-agent's log is missing");
    else if (action.kind === "script") this.#unseen.set(seq, "a script started a command that was never logged");
  }

  ended({ seq }: ObservedCall): void {
    this.#unseen.delete(seq);
  }

  protected refuseUnseen(): void {
    for (const [seq, reason] of this.#unseen) this.refusals.undecided(seq, reason);
  }
}

export function toolsRule({ allow, deny = [] }: AllowAndDeny): PolicyRule {
  const refusals = new Refusals("tools");
  return {
    began({ seq, tool = "", action, withheld, orphan }) {
      const hidden = withheld || orphan;
      const names = (pattern: string) => matchesWildcards(pattern, tool) || (!hidden && pattern === action.kind);
      if (deny.some(names)) refusals.add(seq, `the tool ${quoted(tool)} is denied`);
      else if (hidden && deny.some((name) => KINDS.test(name)))
        refusals.undecided(seq, `the input of ${quoted(tool)} is not in the proof, so its kind is not known`);
      else if (allow && !allow.some(names)) refusals.add(seq, `the tool ${quoted(tool)} is not allowed`);
    },
    judge: () => refusals.or("every tool is allowed"),
  };
}

const KINDS = /^(command|edit|read|poll|type|script|agent|fileless|unknown)$/;

export class CommandsRule extends RuleOnContent {
  readonly #deny: string[];
  readonly #denied: Matcher;
  readonly #allowed: Matcher | undefined;

  constructor({ allow, deny = [] }: AllowAndDeny) {
    super("commands");
    this.#deny = deny;
    this.#denied = commandMatcher(deny);
    this.#allowed = allow && commandMatcher(allow);
  }

  override began(call: ObservedCall): void {
    const { seq, action, command, masked } = call;
    super.began(call);
    if (action.kind === "type" || (action.kind === "script" && action.opaque))
      this.refusals.undecided(seq, "text was typed into a running command");
    if (!command) return;
    const steps = command.steps && allSteps(command.steps);
    const spellings = [command.text.trim(), ...(steps ?? []).flatMap((step) => spellingsOf(step, 0))];
    const denied = spellings.map(this.#denied).find(Boolean);
    const stranger = this.#allowed && steps?.map(programOf).find((text) => text && !this.#allowed!(text));
    if (denied) this.refusals.add(seq, `${quoted(command.text)} is denied by ${quoted(denied)}`);
    else if (stranger) this.refusals.add(seq, `${quoted(stranger)} is not allowed`);
    else if (!steps) this.refusals.undecided(seq, `${quoted(command.text)} is more shell than the gate can read`);
    else if (masked && spellings.some((text) => couldMatch(this.#deny, text)))
      this.refusals.undecided(seq, `part of ${quoted(command.text)} is masked`);
  }

  judge(): RuleFinding[] {
    this.refuseUnseen();
    return this.refusals.or("every command is allowed");
  }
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
    began({ seq, inner, command, withheld, orphan }) {
      if (!inner) count("calls", seq);
      // A call that cannot be seen may have been a command.
      if (command || withheld || orphan) count("commands", seq);
    },
    judge: () =>
      (Object.keys(limits) as (keyof typeof counts)[]).map((name) => {
        const message = `${counted(counts[name], name.slice(0, -1))}, of at most ${limits[name]}`;
        return counts[name] > limits[name]! ? refused("limits", message, passedAt[name] ?? 1) : held("limits", message);
      }),
  };
}
