// Code that a command hands to an interpreter. It cannot be run here, but its strings can be read.
import { isReader } from "./effects.ts";
import { type Program, type ShellWord, textsOf } from "./program.ts";

const JAVASCRIPT = /^(-pe|-[ep]|--(eval|print)=?|eval$)/;

/** Each interpreter's name, and its option for code, which may end a cluster and may have the code attached. */
const INTERPRETERS: [name: RegExp, option: RegExp][] = [
  [/^(i?python|pypy|py)[\d.]*$/, /^-[bBdEiIOPqsSuvx]*c/],
  [/^(node(js)?|deno|bun|tsx|ts-node|zx)$/, JAVASCRIPT],
  [/^(perl|ruby)[\d.]*$/, /^-[aclnpsStTwW\d]*(i?[eE]$|[eE])/],
  [/^php[\d.]*$/, /^-[rBRE]/],
  [/^(lua(jit)?[\d.]*|Rscript|julia|osascript|elixir|groovy|swift)$/, /^-e/],
];

export interface InlineCode {
  /** The arguments that are surely code, and so no paths. */
  args: ShellWord[];
  /** All that may be code. */
  texts: string[];
}

const isScript = (word?: ShellWord): boolean => /^([^-].*\.\w+|-m)$/.test(word?.text ?? "");

export function inlineCodeOf(program: Program): InlineCode | undefined {
  const { name = "", args, input } = program;
  // An awk program that only reads has no way to start a command or to open a file.
  if (/^[gm]?awk$/.test(name) && !isReader({ ...program, name: "awk" })) return { args: [], texts: textsOf(args) };
  const option = INTERPRETERS.find(([one]) => one.test(name))?.[1];
  if (!option) return undefined;
  // To a script, the input is data.
  const code: InlineCode = { args: [], texts: input && !isScript(args[0]) ? [input.text] : [] };
  let isAfterScript = false;
  for (const [at, word] of args.entries()) {
    if (word !== code.args.at(-1)) isAfterScript ||= isScript(word);
    const { length } = option.exec(word.text)?.[0] ?? "";
    const isAttached = length < word.text.length;
    const holder = isAttached ? word : args[at + 1];
    if (length === 0 || !holder) continue;
    code.texts.push(holder.text.slice(isAttached ? length : 0));
    // The options after a script are its own, as in `python a.py -c a.ini`.
    if (!isAfterScript) code.args.push(holder);
  }
  return code;
}

/** An escaped quote opens no string, or each one would start a search to the end of the code. */
const between = (open: string, character: string, close = open): string =>
  `(?<!\\\\)${open}((?:\\\\.|${character})*?)${close}`;

/** A plain string ends with its line, so that an apostrophe in a comment spoils no more than that. */
const STRING = new RegExp(
  [
    between('"""', "[^\\\\]"),
    between("'''", "[^\\\\]"),
    between('"', '[^\\\\"\\n]'),
    between("'", "[^\\\\'\\n]"),
    between("`", "[^\\\\`]"),
    // Perl's and Ruby's `qx(…)`, `qw{…}` and `%x[…]`.
    ...["()", "{}", "[]", "//"].map(([open, close]) =>
      between(`(?:(?<![\\w$.])q[qwx]|%[qQwWx])\\${open}`, `[^\\\\\\${open}\\${close}]`, `\\${close}`),
    ),
  ].join("|"),
  "gs",
);
/** What parts the strings of one list or sum, as in `["git", "push", remote, "-f"]` and `"git push " + remote + " -f"`. */
const JOINS = /^[\s\w.[\]]*[,+][\s\w.[\],+]*$/;
const NEXT_ROW = /\]\s*,\s*\[/;
const LONGEST_JOIN = 100;
const MOST_JOINED = 32;

/**
 * Each text that the code could hand to a shell: every string, the strings inside those, and each list of strings as one
 * line. What the code fills in, as with `${name}`, becomes a plain word.
 */
export function commandsSpelledIn(code: string): string[] {
  const strings = stringsIn(code);
  const all = [...strings, ...strings.flatMap(({ text }) => stringsIn(text))];
  const lists = all.flatMap(({ isJoined, opensList }, start) => {
    if (isJoined && !opensList) return [];
    let end = start + 1;
    while (all[end]?.isJoined && end - start < MOST_JOINED) end++;
    const list = all.slice(start, end).map(({ text }) => text);
    return list.join(" ");
  });
  const texts = [...new Set([...all.map(({ text }) => text), ...lists])].filter((text) => /[a-z]/i.test(text));
  return texts.map((text) => text.replace(/[$#]?\{[^{}\n]*\}/g, "_").replace(/[{}]/g, " "));
}

function stringsIn(code: string): { text: string; isJoined: boolean; opensList: boolean }[] {
  let end: number | undefined;
  return [...code.matchAll(STRING)].map((found) => {
    const gap = end === undefined || found.index - end > LONGEST_JOIN ? "" : code.slice(end, found.index);
    end = found.index + found[0].length;
    const written = found.findLast((group) => group !== undefined)!;
    const text = written.replace(/\\([n"'`\\])/g, (_, escaped) => (escaped === "n" ? "\n" : escaped));
    return { text, isJoined: JOINS.test(gap) && !NEXT_ROW.test(gap), opensList: gap.includes("[") };
  });
}

/** A string that is one word counts as a path if it looks like one, or if a function for files is given it. */
export const pathsQuotedIn = (code: string): string[] => [
  ...[...code.matchAll(/(?<=['"])[^\s'"]+(?=['"])/g)].map(([text]) => text).filter((text) => /[./]/.test(text)),
  ...[...code.matchAll(OPENED)].map(([, name]) => name!),
];

const OPENED =
  /(?:open|path|file|dirs?|rmtree|\brm|unlink|rename|os\.remove|File\.\w{1,20}|_contents)(?:Sync)?\(\s?['"]([\w-]+)['"]/gi;
