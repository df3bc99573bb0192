// Code that a command hands to an interpreter. It cannot be run here, but its strings can be read.
import { readingsOf, STRING, textOfString } from "./code-strings.ts";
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
  /** All that may be code, without the sentences that it only prints. */
  texts: string[];
  /** The input of a script, which is no code. */
  data?: string;
}

const isScript = (word?: ShellWord): boolean => /^([^-].*\.\w+|-m)$/.test(word?.text ?? "");

export function inlineCodeOf(program: Program): InlineCode | undefined {
  const { name = "", args, input } = program;
  // An awk program that only reads has no way to start a command or to open a file.
  if (/^[gm]?awk$/.test(name) && !isReader({ ...program, name: "awk" }))
    return { args: [], texts: textsOf(args), data: input?.text };
  const option = INTERPRETERS.find(([one]) => one.test(name))?.[1];
  if (!option) return undefined;
  const code: InlineCode = { args: [], texts: [] };
  if (isScript(args[0])) code.data = input?.text;
  else if (input) code.texts.push(input.text);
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
  return { ...code, texts: code.texts.map((text) => text.replace(PRINTED, (all) => (all.includes(" ") ? "_" : all))) };
}

/** To print one plain string is to `echo` it. Code inside a string needs braces, and a second argument may be a pipe. */
const PRINTED =
  /(?<![\w.>])(?:print|console\.(?:log|warn|error))\(f?(["'])(?:(?!\1)[^\n\\`({]|\\n|\{[\w.]+\}){1,500}\1\)/g;

/** What parts the strings of one list or sum, as in `["git", "push", remote, "-f"]` and `"git push " + remote + " -f"`. */
const JOINS = /^[\s\w.[\]\\]*[,+][\s\w.[\]\\,+*$]*$/;
/** The arguments of a call between two strings, as in `"push", remote_of(branch), "-f"`, and Deno's `{args:`. */
const ARGUMENTS = /(?<=\w)\([^()]*\)|\{ ?args:/g;
const NEXT_ROW = /\]\s*,\s*\[/;
const LONGEST_JOIN = 100;
const MOST_JOINED = 32;

/**
 * Each text that the code could hand to a shell: every string, the strings inside those, and each list of strings as one
 * line. What the code fills in, as with `${name}`, becomes a plain word.
 */
export function commandsSpelledIn(code: string): string[] {
  const strings = readingsOf(code).flatMap(stringsIn);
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
    const between = end === undefined ? "" : code.slice(end, found.index).replace(/\s+/g, " ");
    const gap = between.length > LONGEST_JOIN ? "" : between.replace(ARGUMENTS, "");
    end = found.index + found[0].length;
    return {
      text: textOfString(found),
      isJoined: JOINS.test(gap) && !NEXT_ROW.test(gap),
      opensList: gap.includes("["),
    };
  });
}
