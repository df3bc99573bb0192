// Where a value ends. A generated password may hold any punctuation, so only the syntax around the value can end it.
import type { NameKind } from "./names.ts";
import { isJumble } from "./values.ts";

/** A secret's name, as it was found in a text. */
export interface SecretName {
  readonly text: string;
  readonly kind: NameKind;
  readonly end: number;
  /** What stands before it on its line. */
  readonly line: string;
}

/** The line before a value, for finding an open quote: the name's own quote is closed. */
export const lineOf = ({ line }: SecretName, joint: string): string => line + (/^["'`]/.exec(joint)?.[0] ?? "");

export const GAP = String.raw`[ \t]{0,64}`;
/** The end of a quoted or emphasised name. */
export const CLOSE = String.raw`(?:["'\x60]?\]?|\*\*)`;

/** A value that may prove to be a secret. */
export interface Candidate {
  readonly start: number;
  readonly end: number;
  readonly text: string;
  readonly isQuoted: boolean;
  /** It goes on beyond `end`. */
  readonly isCut?: boolean;
}

export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** The part of a line that lies before a position, as far as it is worth looking. */
export function lineBefore(text: string, at: number): string {
  const before = text.slice(Math.max(0, at - 200), at);
  return before.slice(before.lastIndexOf("\n") + 1);
}

/** A value is judged by its start, so that names within names cost little. */
const JUDGED = 128;
const RUN = new RegExp(String.raw`\S{1,${JUDGED}}`, "y");
/** With a prefix such as Python's `b` or SQL's `N`. */
const QUOTED = /[bfruNEL@]?(?:"((?:[^"\\\n]|\\.){0,4096})"|'([^'\n]{0,4096})'|`([^`\n]{0,256})`)/y;

const FIELD = `(?:[A-Z]?[a-z]{2,24}|[A-Z]{2,24})(?:[_.]?[A-Z][a-z]{1,24}|[_.-][a-z]{1,24}|_[A-Z]{1,24}){0,6}`;
/** The next field of a query, a connection string or a list; the next command; or a closing tag. */
const NEXT_FIELD = new RegExp(String.raw`[&;,](?=[\w.-]{3})${FIELD}=|&&[a-z]{2,16}$|</[\w:.-]+>`);
/** What closes the syntax around a value, or the sentence. */
const CLOSERS = /[)\]}]{0,2}[;,]?$/;
/** What follows a string in data or code, and seldom a quote in the middle of a password. */
const AFTER_STRING = new RegExp(
  String.raw`^(?:[)\]}]*[,;.]?$|[)\]}]*,["'\x60{[]|[)\]}]*[,;]${FIELD}[:=]|/?>(?:<|$)|\\n)`,
);

/** The quote that is still open at the end of a line's start. An apostrophe opens none. */
function openQuote(line: string): string | undefined {
  return /["'`]/.exec(line.replace(/\\.|(?<=[a-z])'(?=[a-z]+ )|"(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`/g, ""))?.[0];
}

function quotedAt(text: string, at: number, run: string): Candidate | undefined {
  const match = matchAt(QUOTED, text, at);
  if (!match) return undefined;
  const content = match[1] ?? match[2] ?? match[3]!;
  const end = at + match[0].length - 1;
  const after = run.slice(match[0].length);
  const goesOn = !AFTER_STRING.test(after) && run.length < JUDGED && isJumble(run.replace(/^.?["'`]/, ""));
  if (goesOn || (!/["'`]/.test(run[0]!) && content.length < 4)) return undefined;
  return { start: end - content.length, end, text: content, isQuoted: true };
}

/** A variable's default, as in `${NAME:-…}`, or ODBC's braces. */
const WRAPPED = /^(["']?\$\{\w+:?[-=]|\{(?=.+\};))(.*?)\}(?:["',]*$|;)/;

/** The value that starts at a position. `line` is what stands before its name. */
export function valueAt(text: string, at: number, line: string): Candidate | undefined {
  const run = matchAt(RUN, text, at)?.[0];
  if (!run) return undefined;
  const [, opening, wrapped = ""] = WRAPPED.exec(run) ?? [];
  if (opening && (opening !== "{" || line.endsWith(";"))) {
    const start = at + opening.length;
    return { start, end: start + wrapped.length, text: wrapped, isQuoted: true };
  }
  const open = openQuote(line);
  // As in `"password=" + input`.
  if (open && run[0] === open && /^.(?:$|[+,;.)\]}])/.test(run)) return undefined;
  const quoted = quotedAt(text, at, run);
  if (quoted) return quoted;

  // A string with its own quote inside, or one that was cut off.
  const [, quote = "", inner = run] = /^(["'`])(.+?)(?:\1[)\]}]*[;,]?)?$/.exec(run) ?? [];
  let value = inner;
  if (!quote) value = value.split(NEXT_FIELD, 1)[0]!;
  // Within a string, escapes are left to the next layer.
  if (open || /\\[nrt]/.test(line))
    value = value.split(new RegExp(String.raw`\\[nrt"]|${open ?? '"'}(?=$|[,;.)\]}>])`), 1)[0]!;
  const start = at + quote.length;
  if (value.length + quote.length === JUDGED)
    return { start, end: at + JUDGED, text: value, isQuoted: false, isCut: true };
  if (!quote && value === run) value = withoutClosers(value, line);
  if (!quote && matchAt(/\. [A-Z]/y, text, start + value.length - 1)) value = value.slice(0, -1);
  return { start, end: start + value.length, text: value, isQuoted: quote !== "" && isJumble(value) };
}

/** On a line of its own, a setting keeps its last bracket. */
const withoutClosers = (value: string, line: string): string =>
  /[([{;]/.test(line) || !isJumble(value.slice(0, -1))
    ? value.replace(CLOSERS, "")
    : value.replace(/(?<=^\w+)[;,]$/, "");

/** Where a value that proved to be a secret really ends. */
export const endOf = (text: string, { end, isCut }: Candidate): number =>
  isCut ? end + matchAt(/[^\s"'`\\&;,<]*/y, text, end)![0].length : end;
