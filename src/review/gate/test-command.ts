// Whether a shell text's exit code 0 means that the tests passed.
import { foldersOf } from "./folders.ts";
import { isHarmless, isScratch, plainWords } from "./harmless.ts";
import { parseShell, type ShellStep } from "./shell.ts";

/** A shell text, where it began, and its steps if it could be read. */
export interface ShellCommand {
  text: string;
  steps: ShellStep[] | undefined;
  folder: string | undefined;
}

/**
 * `counts`: it ran the tests in the project's folder, and succeeds only if they do. `spoils`: it does, and then goes
 * on to something that could change a file. `elsewhere`: it ran them in another folder, or in one that is not known.
 */
type Bearing = "counts" | "spoils" | "elsewhere" | undefined;

/** These can skip what follows them, or change what it means. */
const STEERS =
  /^(\w+\+?=.*|exit|exec|return|eval|source|\.|export|declare|typeset|local|readonly|read|unset|set|shopt|trap|alias|hash|enable|builtin|command|function|if|then|elif|else|for|while|until|do|!|\{|.*\$.*)$/s;
const PREPARES = /^((source|\.) [\w./-]*bin\/activate|set (-[eux]+|-[eux]*o pipefail))$/;

const steers = ({ words }: ShellStep): boolean =>
  STEERS.test(plainWords(words)[0] ?? "") && !PREPARES.test(words.join(" "));

export class TestCommand {
  readonly text: string;
  readonly #steps: ShellStep[] | undefined;

  constructor(text: string) {
    this.text = text.trim();
    this.#steps = parseShell(text);
  }

  bearingOf({ text, steps, folder }: ShellCommand, root: string): Bearing {
    if (text.trim() === this.text) return folder === root ? "counts" : "elsewhere";
    const wanted = this.#steps;
    if (!steps || !wanted?.length) return undefined;
    const isWanted = (one: ShellStep, step: ShellStep | undefined, last: boolean): boolean =>
      step !== undefined && (last || step.next === one.next) && isSame(one, step, root);
    const first = steps.findLastIndex((_, from) =>
      wanted.every((one, at) => isWanted(one, steps[from + at], at === wanted.length - 1)),
    );
    if (first < 0) return undefined;
    const [before, after] = [steps.slice(0, first), steps.slice(first + wanted.length)];
    const reached = !before.some((step) => steers(step) || step.next === "&") && !/^\|/.test(before.at(-1)?.next ?? "");
    // A pipe binds more tightly than `&&`, so a pipe after a later `&&` cannot hide the tests' failure.
    const links = steps.slice(first + wanted.length - 1).map(({ next }) => next);
    const decides = links.pop() === ";" && links.every((link, at) => link === "&&" || (link === "|" && at > 0));
    if (!reached || !decides) return undefined;
    if (foldersOf(steps, folder)[first] !== root) return "elsewhere";
    return after.every((step) => isHarmless(step, root)) ? "counts" : "spoils";
  }
}

function isSame(wanted: ShellStep, step: ShellStep, root: string): boolean {
  const words = step.words.length === wanted.words.length ? step.words : plainWords(step.words);
  return (
    words.length === wanted.words.length &&
    words.every((word, at) => word === wanted.words[at]) &&
    step.expands === wanted.expands &&
    step.nested.length + wanted.nested.length === 0 &&
    step.outputs.every((path) => wanted.outputs.includes(path) || isScratch(path, root))
  );
}
