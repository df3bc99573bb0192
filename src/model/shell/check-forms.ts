// The parts of a check whose status means something other than that a test passed or failed.
import type * as Bash from "unbash";
import { forEachChild } from "unbash";
import { HERE, nameOf, nameSet, type Program, type ShellWord, textsOf } from "./program.ts";
import { readShell } from "./read.ts";
import { streamsOf } from "./redirections.ts";
import { type Expander, wordsOf } from "./words.ts";

/** These decide what the shell runs next, or how it ends. */
export const STEERS: Set<string> = nameSet("exit return break continue trap eval alias shopt");

const QUESTION = /^(test|\[|e?grep|rg|which|type|command -v|read|true|:)( |$)/;
/** These only supply a name, a number or a list of files. */
const LOOKUP =
  /^(find|ls|pwd|cd|echo|cat|sort|head|tr|seq|date|nproc|uname|id|mktemp|dirname|basename|realpath|which|command -v|grep -v|go list|git (ls-files|rev-parse))( |$)/;

const AS_WRITTEN: Expander = { variables: new Map(), visit: () => [], spend: () => undefined };

export function programOf(node: Bash.Command): Program {
  const words = [node.name, ...node.args].flatMap((word) => (word?.type === "Word" ? wordsOf(word, AS_WRITTEN) : []));
  return { ...programFrom(words), ...streamsOf(node.redirects, AS_WRITTEN) };
}

export function programFrom(command: ShellWord[]): Program {
  const first = command.findIndex(({ text }) => !/^\w+=/.test(text));
  const words = first < 0 ? [] : command.slice(first);
  const name = words[0] ? nameOf(words[0]) : "";
  return { name, words, args: words.slice(1), assignments: [], folder: HERE, redirections: [], starts: false };
}

/** The words of a simple command. Any other node has none. */
export const argumentsOf = (node: Bash.SyntaxNode): string[] =>
  node.type === "Command" ? textsOf(programOf(node).words) : [];

type Substitution = Bash.CommandExpansionPart | Bash.ProcessSubstitutionPart | Bash.ArithmeticCommandExpansion;

/** The outermost `$(…)` and `<(…)` in a node. */
function substitutionsIn(node: Bash.SyntaxNode): Substitution[] {
  if ("script" in node) return [node];
  const found: Substitution[] = [];
  forEachChild(node, (child) => void found.push(...substitutionsIn(child)));
  return found;
}

/** Whether a node has a substitution that could be a test, unlike `$(nproc)` or `$(git ls-files)`. */
export const substitutesWork = (node: Bash.SyntaxNode): boolean =>
  substitutionsIn(node).some(({ text }) => {
    const { programs, problem } = readShell(`: ${text}`);
    return problem || !programs.slice(0, -1).every(({ words }) => LOOKUP.test(textsOf(words).join(" ")));
  });

/** The substitution whose status a command has, as `out=$(npm test)` does. */
export function assignedBy(node: Bash.Command): Bash.ParsedScript | undefined {
  const [only, ...more] = substitutionsIn(node);
  const last = node.prefix.at(-1);
  if (node.name || more.length > 0 || only?.type !== "CommandExpansion" || last?.type !== "Assignment")
    return undefined;
  return [only.text, `"${only.text}"`].includes(last.text.slice(last.name.length + 1)) ? only.script : undefined;
}

/** Whether a node only asks how things stand, as `test -d deps` does. */
export function isQuestion(node: Bash.SyntaxNode): boolean {
  switch (node.type) {
    case "CompoundList":
    case "AndOr":
    case "Pipeline":
      return node.commands.every(isQuestion);
    case "Statement":
      return !node.background && isQuestion(node.command);
    case "TestCommand":
    case "ArithmeticCommand":
      return !substitutesWork(node);
    default:
      return QUESTION.test(argumentsOf(node).join(" ")) && !substitutesWork(node);
  }
}

export const isNegated = ({ prefixes }: Bash.Pipeline): boolean => prefixes.some(({ type }) => type === "Negation");

/** Of a condition that is `! X` and no more, `X`. */
export function negatedIn({ commands }: Bash.CompoundList): Bash.Pipeline | undefined {
  const [{ command, background } = {}, ...more] = commands;
  const isPlain = command?.type === "Pipeline" && command.prefixes.length === 1 && !background && more.length === 0;
  return isPlain && isNegated(command) ? { ...command, prefixes: [] } : undefined;
}

/**
 * Whether a node never succeeds, and if so whether it ends the shell too. `afterFailure` says that the last status is
 * a failure, which a bare `exit` then repeats.
 */
export function alwaysFails(node: Bash.SyntaxNode, afterFailure = false): "exits" | "fails" | undefined {
  switch (node.type) {
    case "BraceGroup":
      return alwaysFails(node.body, afterFailure);
    case "Subshell":
      return alwaysFails(node.body, afterFailure) && "fails";
    case "CompoundList": {
      const before = node.commands.slice(0, -1);
      const last = node.commands.at(-1);
      if (!last || last.background || !before.every(({ command }) => carriesOn(command))) return undefined;
      return alwaysFails(last.command, afterFailure && before.length === 0);
    }
    default: {
      const line = argumentsOf(node).join(" ");
      const status = Number(/^exit (\d+)$/.exec(line)?.[1] ?? 0);
      if (status % 256 !== 0 || (afterFailure && /^exit( \$\?)?$/.test(line))) return "exits";
      return line === "false" ? "fails" : undefined;
    }
  }
}

/** Whether the shell is sure to go on to the next command, or else to fail. */
function carriesOn(node: Bash.SyntaxNode): boolean {
  if (node.type === "Pipeline") return node.commands.every(carriesOn);
  const name = node.type === "Command" ? programOf(node).name : undefined;
  return name !== undefined && !STEERS.has(name) && !/^(exec|command|builtin|set)$/.test(name);
}
