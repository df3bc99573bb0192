// Secrets that are known only by the name that they are given. An operator makes almost any value the name's own.
import { type Candidate, CLOSE, endOf, GAP, lineBefore, lineOf, matchAt, type SecretName, valueAt } from "./extent.ts";
import { NAME_CLUES } from "./name-clues.ts";
import { isSecretValue, kindOfName, NAME_STEM } from "./names.ts";
import { adjoining, withinReach } from "./nearby.ts";
import type { Rule, Secret } from "./rule.ts";
import { isCode, isJumble, isWordy, looksLikePassword, looksRandom } from "./values.ts";

const STEM = new RegExp(NAME_STEM, "gi");
/** "API key" and its like are written as two words. */
const NAME_START = /(?<=((?:\b(?:api|access|secret|private|license|unseal|new|your|mot de) )?[\w-]{0,48}))/iy;
const NAME_END = /[\w-]{0,48}(?: (?:key\b|\d(?=:))){0,2}/iy;

const TYPE = String.raw`(?:: ?(?:&'static |&|Optional\[|Secret)?(?:str|[sS]tring|Str)(?:[?\]]| \| None)?| string|\[\d*\]) ?`;
const OPERATOR = String.raw`(?:${TYPE}=|(?:\|\||\?\??|:)=|=>|=(?!=[ =]|~ )|:(?!:[A-Za-z_]{3})(?:\*\*(?= ))?|：)`;
/** YAML's block text or list, or the old value in a plan, may come between. */
const BETWEEN = String.raw`(?:[|>][+-]?\r?\n[ \t]+|\\?\r?\n[ \t]*(?:- |(?=["'][^\n]*["'][,;]?\r?\n)(?![^\n]*["']:))|(?:!!\w+|&[a-z_]+) |"[^"\n]{0,128}" -> )?`;
const ASSIGNS = new RegExp(`${CLOSE}${GAP}${OPERATOR}${GAP}${BETWEEN}`, "y");
const ENDS_TAG = /"?>(?:<!\[CDATA\[)?([^<\n]{1,512}?)(?:\]\]>)?<\//dy;
/** A variable's default, as in `${PASSWORD:-…}`. */
const DEFAULTS = /:?[-=]([^\s}]{1,256})\}/dy;

/** Room for a line's number, its file's name or a diff's sign. */
const NEXT_LINE = String.raw`\r?\n(?:[^\s"']{0,64}[:-]\d+[:-]| *\d+[→\t]|[+-])?`;
/** The name is itself a value, as in `name: DB_PASSWORD`, or opens a block; and a `value` follows. */
const PAIRS = new RegExp(
  String.raw`(?:["']?,?(?:(?:${NEXT_LINE})?${GAP}"?(?:type|sync|sensitive|secret)"?[:=] ?[\w"]{1,16},?)?|</\w+>|"?:? ?\{(?:${NEXT_LINE}(?! *\})[^\n]{0,80}){0,4}?)(?:${NEXT_LINE})?${GAP}` +
    String.raw`(?:["']?(?:\w{0,16}value|default)["']?${GAP}[:=]${GAP}|<(?:value|string)>)`,
  "iy",
);
/** `PAIRS` is slow to compile, so it waits until one of its words is in sight. */
const PAIR_WORD = /(?:value|default)["']?[ \t]*[:=>]|<string>/i;
const PAIR_REACH = 640;
const DECLARATION = /(?:\b(?:const|let|var|my|our|using) \$?|\b(?:self|this)\.)$/;

/** Minified code is a jumble too. It shows in the punctuation before a name, unless that is another field's. */
function isMinified(line: string): boolean {
  const before = line.slice(-64).split(/ |":"/).at(-1)!;
  return /[{};,(]|\?\w+\.$/.test(before) && !(/[;,&]$/.test(line) && /[\w ]\w\w=[^;,&{(>]*.$/.test(line.slice(-100)));
}

/** Whether a value without quotes is data. In source code it would be an expression. */
function isData(name: string, joint: string, value: string, line: string, next: string): boolean {
  if (/^[\w+/=-]+$/.test(value) && looksRandom(value)) return true;
  if (isCode(value) || DECLARATION.test(line)) return false;
  const isFlag = name.startsWith("--");
  const isSetting = isFlag || name === name.toUpperCase();
  if (joint === "=" && isSetting) return true;
  if (isMinified(line) || /^[a-zA-Z]{1,2}\((?:[a-z],?){1,4}\)/.test(value))
    return /^\w[\w!@#%^*-]+$/.test(value) && looksLikePassword(value);
  if (isJumble(value) && !/^[\w$.]+$/.test(value)) return true;
  if (/^[/!>|*&?+-]/.test(value)) return false;
  if (isFlag) return joint === " " && !/^[A-Z_]+$/.test(value) && /[^a-z]|.{8}/.test(value);
  if (joint === "=" && /[&;]/.test(next)) return value.length >= 6;
  if (joint !== "=" && /^[\w$]+$/.test(value) && /[,;)]/.test(next)) return false;
  if (/[\d@#%^!]/.test(value) || isJumble(value)) return value.length >= 6;
  const word = isSetting && joint.includes(":") ? /^[A-Za-z_-]{6,}$/ : /^[a-z-]{6,}$/;
  return word.test(value) && /^[\r\n]?$/.test(next);
}

function enclosed(pattern: RegExp, text: string, name: SecretName): Candidate | undefined {
  const match = matchAt(pattern, text, name.end);
  if (!match) return undefined;
  const [start, end] = match.indices![1]!;
  return { start, end, text: match[1]!, isQuoted: true };
}

/** The rest of a phrase that was given to a variable without quotes. */
const MORE_WORDS = /(?: [a-z]{2,16}){2,24}(?=\r?\n|$)/y;

function assigned(text: string, name: SecretName): Candidate | undefined {
  if (name.line.endsWith("${")) return enclosed(DEFAULTS, text, name);
  const joint =
    matchAt(ASSIGNS, text, name.end)?.[0] ?? (name.text.startsWith("--") && matchAt(/ /y, text, name.end)?.[0]);
  if (!joint) return /<[^<>]*$/.test(name.line) ? enclosed(ENDS_TAG, text, name) : undefined;
  const value = valueAt(text, name.end + joint.length, lineOf(name, joint));
  if (!value || value.isQuoted) return value;
  // The padding of Base64, or a variable that is emptied for one command.
  if (joint === "= " && !/password/i.test(name.text)) return undefined;
  // An id, such as that of the agent's own session.
  if (name.text.endsWith("SESSION") && /^[\da-f]{8}-/.test(value.text)) return undefined;
  // A comparison.
  if (/^=["'`]/.test(value.text)) return undefined;
  if (joint === " " && /^--?[A-Za-z][a-z-]*(?:=|$)/.test(value.text)) return undefined;
  if (!isData(name.text, joint, value.text, name.line, text.charAt(value.end))) return undefined;
  const more = joint === "=" && /PHRASE/.test(name.text) && matchAt(MORE_WORDS, text, value.end);
  return more ? { ...value, end: value.end + more[0].length } : value;
}

function paired(text: string, name: SecretName): Candidate | undefined {
  if (!PAIR_WORD.test(text.slice(name.end, name.end + PAIR_REACH))) return undefined;
  const joint = matchAt(PAIRS, text, name.end)?.[0];
  const value = joint && valueAt(text, name.end + joint.length, "");
  if (!value) return undefined;
  const isPlain = /name|key/i.test(name.line) && !joint.includes("{") && (value.isQuoted || text[value.end] === "\n");
  return !isCode(value.text) && (isPlain || looksLikePassword(value.text)) ? value : undefined;
}

/** A secret that is a JSON object keeps its names and its plain values. */
function* membersOf({ text, start }: Candidate, kind: string): Iterable<Secret> {
  for (const { 0: member, index } of text.matchAll(/(?<=": ?\\{0,3}")[^"]+?(?=\\{0,3}")/g)) {
    if (looksLikePassword(member)) yield { start: start + index, end: start + index + member.length, kind };
  }
}

/** A piece of Base64 may hold a name by chance. */
const isNoise = (name: string): boolean =>
  /[a-z]/.test(name) && !/[_-]|^[a-z\d]+$/.test(name) && /[A-Z\d].*[A-Z\d]/.test(name) && !isWordy(name, 0.5);

function* find(text: string): Iterable<Secret> {
  for (let at = 0, stem = matchAt(STEM, text, 0); stem; stem = matchAt(STEM, text, at)) {
    const start = stem.index - matchAt(NAME_START, text, stem.index)![1]!.length;
    at = stem.index + stem[0].length;
    at += matchAt(NAME_END, text, at)![0].length;
    const spelling = text.slice(start, at);
    const kind = !/[\w-]/.test(text.charAt(at)) && !isNoise(spelling) && kindOfName(spelling);
    if (!kind) continue;
    const name = { text: spelling, kind, end: at, line: lineBefore(text, start) };
    for (const reading of [assigned, paired, adjoining, withinReach]) {
      const value = reading(text, name);
      if (!value || !isSecretValue(kind, value.text)) continue;
      at = endOf(text, value);
      if (/^\{\\*"\w+\\*":/.test(value.text)) yield* membersOf(value, kind);
      else yield { start: value.start, end: at, kind };
      break;
    }
  }
}

export const assignmentRule: Rule = { clues: NAME_CLUES, find };
