// Enough of the shell's grammar to tell which programs a text runs. What it does not know, it refuses to read.

/** A simple command, or a subshell, which has no words. */
export interface ShellStep {
  /** Without their quotes. An expansion stays as it was written. */
  words: string[];
  /** Some word is known only when it runs. */
  expands: boolean;
  /** The files that its output is sent to. */
  outputs: string[];
  /** The subshell's steps, and those of each command substitution. */
  nested: ShellStep[][];
  /** What follows it. A line's end is `;`. */
  next: ";" | "&&" | "||" | "|" | "&";
}

const BLANK = /(?:[ \t]|\\\n)+|#[^\n]*/y;
const OPERATOR = /&&|\|\||\|&?|&(?!>)|;|\n/y;
const DUPLICATION = /\d*[<>]&(?:\d+|-)(?![^\s;&|)])/y;
const HEREDOC = /<<(-?)[ \t]*(?:'([^'\n]+)'|"(\w+)"|(\w+))(?![^\s;&|)])/y;
const REDIRECTION = /(?:&>>?|\d*(?:>[>|&]?|<<<|<>|<(?!<)))[ \t]*/y;
const BARE = /([^ \t\n;&|<>()'"\\$`]+)|'([^']*)'|\\\n|\\(.)/sy;
const QUOTED = /([^"\\$`]+)|\\\n|\\(["\\$`])|(\\)/y;
const VARIABLE = /\$(?:\w+|\{\w+\}|[?$!#@*-])/y;
const PLAIN_DOLLAR = /\$(?![{['(]|\\\n)/y;
const MAX_DEPTH = 20;

class NotUnderstood extends Error {}

/** Undefined for a text with a syntax error, backticks, a function, `case`, arithmetic or a rare form of expansion. */
export function parseShell(text: string): ShellStep[] | undefined {
  try {
    return new ShellParser(text).list(0);
  } catch (error) {
    if (error instanceof NotUnderstood) return undefined;
    throw error;
  }
}

export const allSteps = (steps: ShellStep[]): ShellStep[] =>
  steps.flatMap((step) => [step, ...step.nested.flatMap(allSteps)]);

const newStep = (): ShellStep => ({ words: [], expands: false, outputs: [], nested: [], next: ";" });

class ShellParser {
  readonly #text: string;
  #at = 0;
  #heredocs: { mark: string; indented: boolean; literal: boolean }[] = [];

  constructor(text: string) {
    this.#text = text;
  }

  /** Reads to the end of the text or, when nested, past the closing parenthesis. */
  list(depth: number): ShellStep[] {
    if (depth > MAX_DEPTH) throw new NotUnderstood();
    const steps: ShellStep[] = [];
    for (let step = newStep(); ; ) {
      if (this.#take(BLANK)) continue;
      const closed = this.#skip(")");
      const ended = closed || this.#at >= this.#text.length;
      const operator = ended ? "\n" : this.#take(OPERATOR)?.[0];
      if (operator === undefined) {
        this.#part(step, depth);
        continue;
      }
      if (step.words.length + step.nested.length + step.outputs.length > 0) {
        step.next = operator === "\n" ? ";" : operator === "|&" ? "|" : (operator as ShellStep["next"]);
        steps.push(step);
        step = newStep();
      } else if (operator !== "\n") throw new NotUnderstood();
      if (ended && closed !== depth > 0) throw new NotUnderstood();
      if (ended) return steps;
      if (operator === "\n") this.#skipHeredocs();
    }
  }

  #part(step: ShellStep, depth: number): void {
    if (this.#skip("(")) {
      if (step.words.length > 0) throw new NotUnderstood();
      step.nested.push(this.list(depth + 1));
      return;
    }
    if (this.#take(DUPLICATION)) return;
    const heredoc = this.#take(HEREDOC);
    if (heredoc) {
      const [, dash, single, double, bare] = heredoc;
      this.#heredocs.push({ mark: (single ?? double ?? bare)!, indented: dash === "-", literal: !bare });
      return;
    }
    const redirection = this.#take(REDIRECTION)?.[0];
    const word = this.#word(step, depth);
    if (!redirection) step.words.push(word);
    else if (redirection.includes(">")) step.outputs.push(word);
  }

  #word(step: ShellStep, depth: number): string {
    const start = this.#at;
    let word = "";
    for (let inQuotes = false; ; ) {
      const from = this.#at;
      const literal = this.#take(inQuotes ? QUOTED : BARE);
      if (literal) word += literal[1] ?? literal[2] ?? literal[3] ?? "";
      else if (this.#skip('"')) inQuotes = !inQuotes;
      else if (this.#expansion(step, depth)) word += this.#text.slice(from, this.#at);
      else if (!inQuotes && this.#skip('$"')) throw new NotUnderstood();
      else if (this.#take(PLAIN_DOLLAR)) word += "$";
      else if (inQuotes || from === start || /[$`\\']/.test(this.#text.charAt(from))) throw new NotUnderstood();
      else return word;
    }
  }

  #expansion(step: ShellStep, depth: number): boolean {
    if (this.#skip("$((")) throw new NotUnderstood();
    if (this.#skip("$(")) step.nested.push(this.list(depth + 1));
    else if (!this.#take(VARIABLE)) return false;
    step.expands = true;
    return true;
  }

  #skipHeredocs(): void {
    for (const { mark, indented, literal } of this.#heredocs.splice(0)) {
      while (this.#at < this.#text.length) {
        const line = this.#take(/([^\n]*)\n?/y)![1]!;
        if ((indented ? line.replace(/^\t+/, "") : line) === mark) break;
        if (!literal && /\$\(|`|\\$/.test(line)) throw new NotUnderstood();
      }
    }
  }

  #skip(text: string): boolean {
    const there = this.#text.startsWith(text, this.#at);
    if (there) this.#at += text.length;
    return there;
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.#text);
    if (found) this.#at = pattern.lastIndex;
    return found;
  }
}
