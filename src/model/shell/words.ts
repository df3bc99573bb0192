// From a word as it was written to the words that a program gets.
import { type BraceExpansionPart, parse, type SyntaxNode, type Word, type WordPart } from "unbash";
import { MARKER } from "../../format/marker.ts";
import { nameFoundBy } from "./found.ts";
import { atRunTime, concat, isKnown, literal, type Program, type ShellWord, spaced } from "./program.ts";

/** Each variable that the text has set, as a list: an array has several items. `@` has the arguments. */
export type ShellVariables = ReadonlyMap<string, ShellWord[]>;

export interface Expander {
  variables: ShellVariables;
  /** Is given each part that is known only at run time, and gives the programs in it. */
  visit(part: SyntaxNode): Program[];
  /** Is told of the work done, and throws if it is too much. */
  spend(characters: number): void;
}

const EMPTY = literal("");
const LONGEST_SEQUENCE = 8;

export function wordsOf(word: Word, expander: Expander): ShellWord[] {
  const { parts } = word;
  expander.spend(word.text.length);
  if (!parts) return [unmasked(literal(word.value))];
  for (const part of parts) {
    const choices = part.type === "BraceExpansion" && choicesIn(part);
    if (!choices) continue;
    const [before, after] = [word.text.slice(0, part.pos - word.pos), word.text.slice(part.end - word.pos)];
    return choices.flatMap((choice) => reread(before + choice + after, expander));
  }
  return fieldsOf(parts, expander, false);
}

/** An assignment's value or a here-document, which the shell neither splits nor matches with files. */
export const unsplit = (parts: readonly WordPart[] | undefined, plain: string, expander: Expander): ShellWord =>
  parts ? spaced(fieldsOf(parts, expander, true)) : unmasked(literal(plain));

function fieldsOf(parts: readonly WordPart[], expander: Expander, inQuotes: boolean): ShellWord[] {
  const fields: ShellWord[] = [];
  let open = false;
  const append = (piece: ShellWord): void => {
    expander.spend(piece.text.length);
    fields.push(open ? concat(fields.pop()!, piece) : piece);
    open = true;
  };
  const appendSplit = (value: ShellWord): void => {
    for (const [at, text] of value.text.split(/[ \t\n]+/).entries()) {
      if (at > 0) open = false;
      if (text) append({ ...literal(text), glob: /[*?[]/.test(text) });
    }
  };
  const add = (part: WordPart, quoted: boolean): void => {
    if (part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted") {
      append(literal(part.value));
    } else if (part.type === "DoubleQuoted" || part.type === "LocaleString") {
      if (part.parts.length === 0) append(EMPTY);
      for (const inner of part.parts) add(inner, true);
    } else if (part.type === "Glob" || part.type === "ExtendedGlob") {
      expander.visit(part);
      append({ ...literal(part.text), glob: !quoted && part.text.search(MARKER) < 0 });
    } else {
      for (const [at, value] of (lookUp(part, expander.variables) ?? [unknownOf(part, expander)]).entries()) {
        if (at > 0) open = false;
        if (quoted || !isKnown(value)) append(value);
        else appendSplit(value);
      }
    }
  };
  for (const part of parts) add(part, inQuotes);
  return fields.map(unmasked);
}

/** `$(which node)` is a path in an unknown folder, but its last part is known. */
function unknownOf(part: WordPart, expander: Expander): ShellWord {
  const programs = expander.visit(part);
  const [only, ...more] = part.type === "CommandExpansion" ? (part.script?.commands ?? []) : [];
  const name = only && more.length === 0 && only.command.type !== "AndOr" && nameFoundBy(programs);
  return name ? concat(atRunTime(part.text), literal(`/${name}`)) : atRunTime(part.text);
}

/** What a masked secret stood for is not known either. */
function unmasked(word: ShellWord): ShellWord {
  const last = word.text.includes("[masked:") && [...word.text.matchAll(MARKER)].at(-1);
  return last ? { ...word, knownFrom: Math.max(word.knownFrom, last.index + last[0].length) } : word;
}

function lookUp(part: WordPart, variables: ShellVariables): ShellWord[] | undefined {
  if (part.type === "SimpleExpansion") return itemsOf(part.text.slice(1), "0", variables);
  if (part.type !== "ParameterExpansion" || part.prefix) return undefined;
  const values = itemsOf(part.parameter, part.index?.text ?? "0", variables);
  const { operation } = part;
  if (!operation) return values;
  const keepsValue = operation.type === "Default" && !operation.operator.endsWith("+");
  return keepsValue && values?.[0]?.text && isKnown(values[0]) ? values : undefined;
}

function itemsOf(name: string, index: string, variables: ShellVariables): ShellWord[] | undefined {
  if (name === "@" || name === "*") return variables.get("@");
  if (/^[1-9]\d*$/.test(name)) return itemsOf("@", "@", variables)?.slice(Number(name) - 1, Number(name));
  if (index === "@" || index === "*") return variables.get(name);
  return /^\d+$/.test(index) ? variables.get(name)?.slice(Number(index), Number(index) + 1) : undefined;
}

/** The texts that `{a,b}` or a short `{1..3}` stands for. */
function choicesIn({ text }: BraceExpansionPart): string[] | undefined {
  const [, from, to] = /^\{([1-9]\d*|0)\.\.([1-9]\d*)\}$/.exec(text) ?? [];
  const length = Number(to) - Number(from) + 1;
  if (length > 0 && length <= LONGEST_SEQUENCE) return Array.from({ length }, (_, at) => `${Number(from) + at}`);
  const choices = [""];
  let depth = 0;
  for (const [token] of text.slice(1, -1).matchAll(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"|./gs)) {
    if (token === "{" || token === "(") depth++;
    else if (token === "}" || token === ")") depth--;
    if (token === "," && depth === 0) choices.push("");
    else choices[choices.length - 1] += token;
  }
  return choices.length > 1 ? choices : undefined;
}

function reread(text: string, expander: Expander): ShellWord[] {
  if (text === "") return [];
  // The empty quotes keep a leading `#` from starting a comment.
  const command = parse(`: ''${text}`).commands[0]?.command;
  const word = command?.type === "Command" ? command.args[0] : undefined;
  return word?.type === "Word" ? wordsOf(word, expander) : [atRunTime(text)];
}
