// How the text that a shell was given may differ from the command in the log.
import { wordsOf } from "../../agents/shell-words.ts";
import { scriptIn } from "./branches.ts";

const LEADING_CD = /^\s*cd\s+("[^"$`]*"|'[^']*'|[^\s"'$`;&|<>()]+)\s*(&&|;)/;

/** The likeliest first. Some agents take the text out of a `bash -c '…'`, do a leading `cd` themselves, or add an `&`. */
export function spellingsOf(text: string): string[] {
  const inner = scriptIn(wordsOf(text.trim()) ?? []) ?? /^\s*\w*sh\s+-c\s+(["']?)(.*)\1\s*$/s.exec(text)?.[2];
  const spellings = new Set([text, inner || text, text.replace(LEADING_CD, "") || text]);
  return [...spellings].map((one) => one.trim().replace(/\s*[&;]$/, ""));
}

/** Without what quoting adds, however often it was quoted. */
const bare = (text: string): string => text.replace(/[\s'"\\]|[&;]\s*$/g, "");

export const isSame = (script: string, text: string): boolean => bare(script) === bare(text);

/** Whether `start` occurs with something after it that passes the test. */
function follows(whole: string, start: string, end: { test(rest: string): boolean }): boolean {
  for (let at = whole.indexOf(start); at >= 0; at = whole.indexOf(start, at + start.length || at + 1))
    if (end.test(whole.slice(at + start.length))) return true;
  return false;
}

const REDIRECTION = String.raw`[\d&]?(>[>|&]?|<&?) *[^\s;&|<>()]+`;
const ONLY_REDIRECTED = new RegExp(String.raw`^( *\))?( +${REDIRECTION})*[\s;]*$`);
const ONLY_CLOSED = new RegExp(String.raw`^([\s;)}]|&(?![&>])|${REDIRECTION}(?![^\s;&|)]))*($|&&)`);

/**
 * Whether the script runs the text and ends with its exit code. Agents put the text after an `eval` or a `cd`, before a
 * redirection, on lines of its own or in braces, or add their name to a commit's message.
 */
export function isWrapped(script: string, text: string): boolean {
  const proper = script.replace(LEADING_CD, "").replace(/^\s*(\(\s*|exec\s+)?/, "");
  if (proper.startsWith(text) && ONLY_REDIRECTED.test(proper.slice(text.length))) return true;
  if (follows(bare(script), `eval${bare(text)}`, /^[&;]?($|<\/dev\/null|&&)/)) return true;
  const keepsCode = (rest: string): boolean => ONLY_CLOSED.test(rest) || /\bexit\s+"?\$/.test(rest);
  const endsLine = { test: (rest: string) => /^[ &;]*(\n|}|$)/.test(rest) && keepsCode(rest) };
  if (["\n", "{ "].some((before) => follows(`\n${script}`, before + text, endsLine))) return true;
  const unsigned = (one: string): string => bare(one.replace(/(Co-authored-by:|🤖 Generated with)[^"'\n]*/gi, ""));
  return /\b(git|gh)\b/.test(text) && unsigned(script) === unsigned(text);
}

/** Whether the text stands in the script as a command might, in a wrapping that shows neither that it ran nor how it ended. */
export const mayRun = (script: string, text: string): boolean =>
  [...` \t\n;&|({"'`].some((before) => follows(` ${script}`, before + text, /^[ \t]*($|[\n;&|)}"']|\d?[<>])/));

/** Codex applies such a patch itself, and starts no process. With anything beside it, the text goes to a shell. */
export function isBarePatch(text: string): boolean {
  const command = text.replace(LEADING_CD, "").trim();
  const [, , end, body] = /^apply_?patch *<<-? *(['"]?)(\w+)\1 *\n(.*)$/s.exec(command) ?? [];
  if (body !== undefined) {
    const lines = body.split("\n");
    return lines.findIndex((line) => line.replace(/^\t+/, "") === end) === lines.length - 1;
  }
  const [program = "", patch = "", ...more] = wordsOf(command) ?? [];
  return /^apply_?patch$/.test(program) && patch.trimStart().startsWith("*** Begin Patch") && more.length === 0;
}
