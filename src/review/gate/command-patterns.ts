// Whether a pattern of the policy names a command.
import { MARKER } from "../../format/marker.ts";
import { isCosmetic, splitGit } from "../../model/shell/effects.ts";
import { literal, nameSet, type Program, textsOf } from "../../model/shell/program.ts";
import { runsElsewhere, SHELLS } from "../../model/shell/starters.ts";
import { fitsParts } from "../../model/text.ts";

/** `*` stands for anything. */
export const matchesWildcards = (pattern: string, text: string): boolean => fitsParts(pattern.split("*"), text, 0);

/** An argument, with each option of a cluster by itself and the value of `--name=value` apart from its name. */
interface Argument {
  text: string;
  role: "option" | "operand" | "value";
}

/** Other spellings of the options that policies most often deny. */
const SYNONYMS = new Map<string, Record<string, string>>([
  ["rm", { "-R": "-r", "--recursive": "-r", "--force": "-f" }],
  ["git", { "-f": "--force" }],
  ["npm", { "-g": "--global", "-f": "--force" }],
]);

function argumentsOf(name: string, words: string[]): Argument[] {
  const synonyms = SYNONYMS.get(name);
  const option = (text: string): Argument => ({ text: synonyms?.[text] ?? text, role: "option" });
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  return words.flatMap((text, at): Argument[] => {
    // A refspec that starts with `+` is pushed by force.
    if (name === "git" && /^\+\w/.test(text)) return [{ text: text.slice(1), role: "operand" }, option("--force")];
    if (at > end || !/^-./.test(text)) return [{ text, role: "operand" }];
    if (/^-[a-zA-Z]{2,5}$/.test(text) && name !== "find") return [...text.slice(1)].map((one) => option(`-${one}`));
    const equals = text.indexOf("=");
    return equals < 0
      ? [option(text)]
      : [option(text.slice(0, equals)), { text: text.slice(equals + 1), role: "value" }];
  });
}

export class CommandPattern {
  readonly text: string;
  readonly #whole: string[];
  readonly #start: string[];
  readonly #name: string[];
  readonly #wanted: Argument[];
  /** It speaks of pipes, quotes or any place in a text, which no one program shows. */
  readonly #spans: boolean;

  constructor(pattern: string) {
    this.text = pattern.trim().replace(/\s+/g, " ");
    this.#whole = this.text.split("*");
    this.#start = `${this.text} *`.split("*");
    this.#spans = /^\*|[|;&<>'"`$(\\#]|^(for|while|until|if|time|function)\b/.test(this.text);
    const [name = "", ...words] = this.text.replaceAll(/(?<=[^\s*])\*-/g, "* -").split(" ");
    this.#name = name.toLowerCase().split("*");
    this.#wanted = argumentsOf(name, words);
  }

  /** Whether this is how a line starts. */
  starts(line: string): boolean {
    return fitsParts(this.#whole, line, 0) || fitsParts(this.#start, line, 0);
  }

  spans(text: string): boolean {
    return this.#spans && this.starts(text.trim());
  }

  /** Whether a program is this one, however it is spelt. */
  names(program: Program): boolean {
    const { name = "", words, assignments } = program;
    const hasName = fitsParts(this.#name, name.toLowerCase(), 0);
    const first = (assignments[0] ?? words[0])?.text ?? "";
    const [start = ""] = this.#whole;
    const mayStart = (word: string): boolean => start.startsWith(word) || word.startsWith(start);
    if (!hasName && !mayStart(first) && !mayStart(name) && !mayStart(words[0]?.text ?? "")) return false;
    if (spellingsOf(program).some((line) => this.starts(line))) return true;
    if (!hasName) return false;
    const [before, rest] = name === "git" ? splitGit(words.slice(1)) : [[], words.slice(1)];
    const moved = argumentsOf(name, textsOf(before)).map((one) => (one.role === "option" ? one : asValue(one)));
    return this.#fits([...moved, ...argumentsOf(name, textsOf(rest))], name === "git" ? moved.length : undefined);
  }

  /** Whether a command could match, for all that is known, with its secrets put back. */
  mayName(program: Program): boolean {
    const [start = ""] = this.#whole;
    return spellingsOf(program).some((line) => {
      const known = line.slice(0, Math.max(0, line.search(MARKER)));
      return known !== "" && (start.startsWith(known) || known.startsWith(start));
    });
  }

  /** Whether a program could match, for all that is known, with further arguments. It may lack even its name. */
  mayNameWithMore(program: Program): boolean {
    const { name, args } = program;
    const [start = ""] = this.#whole;
    if (name === undefined || start === "" || (this.#spans && SHELLS.has(name))) return true;
    if (!fitsParts(this.#name, name.toLowerCase(), 0))
      return spellingsOf(program).some((line) => start.startsWith(`${line} `));
    const [wanted] = this.#wanted;
    const [first] = argumentsOf(name, textsOf(name === "git" ? splitGit(args)[1] : args));
    if (wanted?.role !== "operand" || first?.role !== "operand") return true;
    return wanted.text.startsWith("*") || matchesWildcards(wanted.text, first.text);
  }

  /**
   * The options may come in any order. The operands come first and in order, but one that follows an option may be
   * that option's value, and so be passed over. `subcommand` is the place of one that cannot be.
   */
  #fits(given: Argument[], subcommand: number | undefined): boolean {
    const fits = (wanted: Argument, one?: Argument) => one !== undefined && matchesWildcards(wanted.text, one.text);
    let next = 0;
    let skipsAny = false;
    return this.#wanted.every((wanted, index) => {
      if (wanted.role === "option") return given.some((one) => one.role === "option" && fits(wanted, one));
      const option = this.#wanted[index - 1];
      if (option?.role === "option" && given.some((one, at) => fits(option, one) && fits(wanted, given[at + 1])))
        return true;
      skipsAny ||= wanted.text.startsWith("*");
      if (wanted.text === "*") return true;
      for (; next < given.length; next++) {
        if (given[next]!.role !== "operand") continue;
        if (fits(wanted, given[next])) break;
        if (!skipsAny && (next === subcommand || given[next - 1]?.role !== "option")) return false;
      }
      skipsAny = wanted.text.endsWith("*");
      return next++ < given.length;
    });
  }
}

const asValue = ({ text }: Argument): Argument => ({ text, role: "value" });

/** A program as one line: as written, and by its bare name. What is redirected or fed to it comes last. */
function spellingsOf({ name = "", words, assignments, redirections, input, starts }: Program): string[] {
  const ends = [...redirections.map(({ path }) => path), ...(input && !starts ? [input] : [])];
  const lines = [[...assignments, ...words], words, [literal(name), ...words.slice(1)]];
  const all = ends.length > 0 ? [...lines, ...lines.map((line) => [...line, ...ends])] : lines;
  return name === "" ? [textsOf(assignments).join(" ")] : all.map((line) => textsOf(line).join(" "));
}

/** These add nothing to what they start, so `allow` need not list them. */
export const PASSES_ON: Set<string> = new Set([
  ...SHELLS,
  ...nameSet("env time timeout nice nohup command builtin exec eval xargs"),
]);

/** The line that `allow` would have to list for this program, unless it does. */
export function unlisted(program: Program, allow: CommandPattern[]): string | undefined {
  // The `docker` or `ssh` that starts it must be allowed, and answers for it.
  if (runsElsewhere(program)) return undefined;
  const line = lineOf(program, program.words);
  if (line === "" || allow.some((pattern) => pattern.starts(line))) return undefined;
  if (program.starts && PASSES_ON.has(line.split(" ", 1)[0]!.replace(/^(\/usr)?\/bin\//, ""))) return undefined;
  // `npx vitest` allows the `vitest` that it starts. A bare `find` does not allow whatever `-exec` starts.
  for (let starter = program.startedBy; starter; starter = starter.startedBy) {
    const [whole, own] = [lineOf(starter, starter.words), lineOf(starter, [starter.words[0]!, ...starter.args])];
    const isOneCommand = starter.words.at(-1) === program.words.at(-1);
    if (isOneCommand && allow.some((pattern) => pattern.starts(whole) && !pattern.starts(own))) return undefined;
  }
  return line;
}

const lineOf = ({ assignments }: Program, words: Program["words"]): string =>
  textsOf([...assignments.filter((one) => !isCosmetic(one)), ...words]).join(" ");
