import { clip } from "../../model/text.ts";

/** What one rule found. Its message and files quote the proof, so they are untrusted text. */
export interface RuleFinding {
  /** The policy's key; or `proof`, `log`, `kernel`, `tree`, `checks` or `policy`. */
  rule: string;
  /** A note neither holds nor refuses. */
  outcome: "held" | "refused" | "noted";
  message: string;
  /** The end of the message, where that says what to do. */
  remedy?: string;
  /** The events that it rests on, by their numbers. */
  events: number[];
  /** Paths in the repository. */
  files?: string[];
  /** The proof's file, unless it is about all of them. */
  proof?: string;
  /** The ids of the commits that it is about, and in the gate on statements the run that has its events. */
  commits?: string[];
  run?: string;
}

const finding =
  (outcome: RuleFinding["outcome"]) =>
  (rule: string, message: string, ...events: number[]): RuleFinding => ({ rule, outcome, message, events });

export const [held, refused, noted] = [finding("held"), finding("refused"), finding("noted")];

export const withRemedy = (finding: RuleFinding, remedy: string): RuleFinding => ({
  ...finding,
  message: `${finding.message}. ${remedy}`,
  remedy,
});

export const withoutRemedy = ({ message, remedy }: RuleFinding): string =>
  remedy === undefined ? message : message.slice(0, -`. ${remedy}`.length);

export const quoted = (text: string): string => `"${clip(text, 200)}"`;

export const shortId = (commit: string): string => commit.slice(0, 12);

const CITED = 10;
const UNDECIDED = "cannot be decided: ";

/** That the kernel does not contradict the log. It binds every traced run, whatever the policy. */
export const KERNEL_RULE = "kernel";

export const NOT_ON_LIST = "is not allowed";

/** A refusal for what an event shows: not for what it leaves open, nor for a tool whose name is on no list. */
export const isBreach = ({ rule, outcome, message, events }: RuleFinding): boolean =>
  outcome === "refused" &&
  events.length > 0 &&
  !message.startsWith(UNDECIDED) &&
  !(rule === "tools" && message.endsWith(NOT_ON_LIST));

/** The refusals of one rule. The first few are kept and the rest counted. */
export class Refusals {
  readonly #rule: string;
  readonly #kept: RuleFinding[] = [];
  #count = 0;

  constructor(rule: string) {
    this.#rule = rule;
  }

  add(seq: number, message: string): void {
    if (this.#count++ < CITED) this.#kept.push(refused(this.#rule, message, seq));
  }

  undecided(seq: number, reason: string): void {
    this.add(seq, UNDECIDED + reason);
  }

  /** The refusals or, if there are none, a finding that the rule held. */
  or(otherwise: string): RuleFinding[] {
    if (this.#count === 0) return [held(this.#rule, otherwise)];
    return this.#count > CITED ? [...this.#kept, refused(this.#rule, `and ${this.#count - CITED} more`)] : this.#kept;
  }
}
