// Secrets that are known only by the name that they are given. An operator makes almost any value the name's own.
// Where the two only stand near each other, as in a sentence or a call, the value must look like a password.
import { endOf, lineBefore, matchAt, type Value, valueAt } from "./extent.ts";
import { FOREIGN, isSecretValue, kindOfName, type NameKind } from "./names.ts";
import { type Clue, followedBy, type Rule, type Secret } from "./rule.ts";
import { isCode, isJumble, isWordy, looksLikePassword, looksRandom } from "./values.ts";

const STEM = new RegExp(
  `pass|pw|secret|token|key|cred|auth|cookie|salt|pepper|psk|clave|pat(?![a-z])|${FOREIGN.join("|")}`,
  "gi",
);
/** "API key" and its like are written as two words. */
const NAME_START = /(?<=((?:\b(?:api|access|secret|private|license|unseal|mot de) )?[\w-]{0,48}))/iy;
const NAME_END = /[\w-]{0,48}(?: (?:key\b|\d(?=:))){0,2}/iy;

const GAP = String.raw`[ \t]{0,64}`;
/** The end of a quoted or emphasised name. */
const CLOSE = String.raw`(?:["'\x60]?\]?|\*\*)`;
const TYPE = String.raw`(?:: ?&?(?:'static )?(?:str|[sS]tring)| string|\[\d*\]) ?`;
const OPERATOR = String.raw`(?:${TYPE}=|(?:\|\||\?\??|:)=|=>|=(?!=[ =]|~ )|:(?!:[A-Za-z_]{3})(?:\*\*(?= ))?|：)`;
/** YAML's block text or list, or the old value in a plan, may come between. */
const BETWEEN = String.raw`(?:[|>][+-]?\r?\n[ \t]+|\r?\n[ \t]*- |"[^"\n]{0,128}" -> )?`;
const ASSIGNS = new RegExp(`${CLOSE}${GAP}${OPERATOR}${GAP}${BETWEEN}`, "y");
const ENDS_TAG = /"?>(?:<!\[CDATA\[)?([^<\n]{1,512}?)(?:\]\]>)?<\//dy;
/** A variable's default, as in `${PASSWORD:-…}`. */
const DEFAULTS = /:?[-=]([^\s}]{1,256})\}/dy;

/** Room for a line's number, its file's name or a diff's sign. */
const NEXT_LINE = String.raw`\r?\n(?:[^\s"']{0,64}[:-]\d+[:-]| *\d+[→\t]|[+-])?`;
/** The name is itself a value, as in `name: DB_PASSWORD`, or opens a block; and a `value` follows. */
const PAIRS = new RegExp(
  String.raw`(?:["']?,?|</\w+>|"?:? ?\{(?:${NEXT_LINE}(?! *\})[^\n]{0,80}){0,4}?)(?:${NEXT_LINE})?${GAP}` +
    String.raw`(?:["']?(?:\w{0,16}value|default)["']?${GAP}[:=]${GAP}|<(?:value|string)>)`,
  "iy",
);
/** The next argument or cell; a default in code; or the words by which a sentence or a statement leads to a value. */
const ADJOINS = new RegExp(
  [
    String.raw`${CLOSE}\)?${GAP}(?:,|\(|\|\|?|│|\?\?|or |[:=] ?\[\s{0,64})${GAP}`,
    String.raw`(?: (?:is|was|generated)){0,2} (?:for|of|to) [^\n:=]{1,64}?(?::\s{1,4}| (?:is|to|=) )`,
    `:?(?: (?:is|was|to|as|by|now|set|been|has|reset|changed|generated|will|be|--body|--value|-b)){1,5}:? `,
    String.raw`${CLOSE}[ \t]{1,64}`,
  ].join("|"),
  "iy",
);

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
  if (isMinified(line)) return /^\w[\w!@#%^*-]+$/.test(value) && looksLikePassword(value);
  if (isJumble(value) && !/^[\w$.]+$/.test(value)) return true;
  if (/^[/!>|*&?+-]/.test(value)) return false;
  if (isFlag) return joint === " " && !/^[A-Z_]+$/.test(value) && /[^a-z]|.{8}/.test(value);
  if (joint === "=" && /[&;]/.test(next)) return value.length >= 6;
  if (joint !== "=" && /^[\w$]+$/.test(value) && /[,;)]/.test(next)) return false;
  if (/[\d@#%^!]/.test(value) || isJumble(value)) return value.length >= 6;
  const word = isSetting && joint.includes(":") ? /^[A-Za-z_-]{6,}$/ : /^[a-z-]{6,}$/;
  return word.test(value) && /^[\r\n]?$/.test(next);
}

interface Name {
  readonly text: string;
  readonly kind: NameKind;
  readonly end: number;
  /** What stands before it on its line. */
  readonly line: string;
}

/** The line so far, without the name's own opening quote. */
const lineOf = ({ line }: Name, joint: string): string => line + (/^["'`]/.exec(joint)?.[0] ?? "");

function enclosed(pattern: RegExp, text: string, name: Name): Value | undefined {
  const match = matchAt(pattern, text, name.end);
  if (!match) return undefined;
  const [start, end] = match.indices![1]!;
  return { start, end, text: match[1]!, isQuoted: true };
}

/** The rest of a phrase that was given to a variable without quotes. */
const MORE_WORDS = /(?: [a-z]{2,16}){2,24}(?=\r?\n|$)/y;

function assigned(text: string, name: Name): Value | undefined {
  if (name.line.endsWith("${")) return enclosed(DEFAULTS, text, name);
  const joint =
    matchAt(ASSIGNS, text, name.end)?.[0] ?? (name.text.startsWith("--") && matchAt(/ /y, text, name.end)?.[0]);
  if (!joint) return /<[^<>]*$/.test(name.line) ? enclosed(ENDS_TAG, text, name) : undefined;
  const value = valueAt(text, name.end + joint.length, lineOf(name, joint));
  if (!value || value.isQuoted) return value;
  // The padding of Base64, or a variable that is emptied for one command.
  if (joint === "= " && !/password/i.test(name.text)) return undefined;
  // A comparison.
  if (/^=["'`]/.test(value.text)) return undefined;
  if (joint === " " && /^--?[A-Za-z][a-z-]*(?:=|$)/.test(value.text)) return undefined;
  if (!isData(name.text, joint, value.text, name.line, text.charAt(value.end))) return undefined;
  const more = joint === "=" && /PHRASE/.test(name.text) && matchAt(MORE_WORDS, text, value.end);
  return more ? { ...value, end: value.end + more[0].length } : value;
}

function paired(text: string, name: Name): Value | undefined {
  const joint = matchAt(PAIRS, text, name.end)?.[0];
  const value = joint && valueAt(text, name.end + joint.length, "");
  if (!value) return undefined;
  const isPlain = /name|key/i.test(name.line) && !joint.includes("{") && (value.isQuoted || text[value.end] === "\n");
  return !isCode(value.text) && (isPlain || looksLikePassword(value.text)) ? value : undefined;
}

/** A file, an address, an option or another setting. */
const OTHER_THING =
  /^--?[a-z]|^[\w./-]+\.[a-z]{1,5}(?::\d+)*$|^[\w.+-]+@[\w.-]+\.[a-z]+$|^[A-Za-z_][\w.-]*[a-z]{3}[=:]/;

const NAME_IN_CODE = /^[*{]|^[A-Za-z]+_[A-Za-z]+_|^[A-Z]{3,}[_|[]|^\w<|^\}|\|\w+\|/;

function adjoining(text: string, name: Name): Value | undefined {
  const joint = matchAt(ADJOINS, text, name.end)?.[0];
  const value =
    joint &&
    !isJumble(name.text.replace(/\d+$/, "")) &&
    valueAt(text, name.end + joint.length, `(${lineOf(name, joint)}`);
  if (!value) return undefined;
  if (value.isQuoted && /^PASSWORD$/.test(name.text) && joint === " ") return value;
  if (!value.isQuoted && (/[,(?]|\|\||^\|$|or $/.test(joint) || isCode(value.text))) return undefined;
  if (!value.isQuoted && (/^[Pp]ass$|[a-z]Pass$|^[A-Z]\w*pw$/.test(name.text) || NAME_IN_CODE.test(value.text)))
    return undefined;
  const word = value.isQuoted ? value.text : value.text.replace(/\.$/, "");
  if (!/\d/.test(word) && isWordy(word, value.isQuoted ? 0.7 : 0.5)) return undefined;
  const isLikely = name.kind === "password" || /pass$|pw$|auth$/.test(name.text) ? looksLikePassword : isToken;
  return isLikely(word) && !OTHER_THING.test(word) ? { ...value, end: value.start + word.length } : undefined;
}

const isToken = (word: string): boolean => /^[\w+/=.~-]{16,}$/.test(word) && isJumble(word) && looksRandom(word);

/** A secret that is a JSON object keeps its names and its plain values. */
function* membersOf({ text, start }: Value, kind: string): Iterable<Secret> {
  for (const { 0: member, index } of text.matchAll(/(?<=": ?\\{0,3}")[^"]+?(?=\\{0,3}")/g)) {
    if (looksLikePassword(member)) yield { start: start + index, end: start + index + member.length, kind };
  }
}

function* find(text: string): Iterable<Secret> {
  for (let at = 0, stem = matchAt(STEM, text, 0); stem; stem = matchAt(STEM, text, at)) {
    const start = stem.index - matchAt(NAME_START, text, stem.index)![1]!.length;
    at = stem.index + stem[0].length;
    at += matchAt(NAME_END, text, at)![0].length;
    const spelling = text.slice(start, at);
    const kind = !/[\w-]/.test(text.charAt(at)) && kindOfName(spelling);
    if (!kind) continue;
    const name = { text: spelling, kind, end: at, line: lineBefore(text, start) };
    for (const reading of [assigned, paired, adjoining]) {
      const value = reading(text, name);
      if (!value || !isSecretValue(kind, value.text)) continue;
      at = endOf(text, value);
      if (/^\{\\*"\w+\\*":/.test(value.text)) yield* membersOf(value, kind);
      else yield { start: value.start, end: at, kind };
      break;
    }
  }
}

/** A name's end and an operator, as JSON writes them at any depth, then enough for a secret or all that a clue can see. */
const ASSIGNS_CLUE = String.raw`(?:\\*["']\]?)?(?: |\\+t)*(?:[|?:]*=>?|[:>])(?: ?&?str(?:ing)? ?=)?(?: |\\+t)*(?:\\*["'](?:[^"]{6}|[^"]*\\")|[^ "(,;]{6}|(?<=[= ])[^ ]{7}|[|>{[]|\\|.{0,16}$)`;
/** A `value`, something with a digit or many capitals, or a colour code. */
const NEAR_CLUE = String.raw`(?!":)\W.{0,32}?(?:value|<string|[a-z]\d+[a-z]|\\u001b|  {15})|[ "'\\,|]+(?:is |--?b\w* )?["\\]*[\w+/-]{16}|(?<=--[\w-]*)(?: |",")|(?<="(?:key|name)":"[\w.-]*)","`;

const clue = (keywords: string[], stem: string): Clue => ({
  keywords,
  confirm: new RegExp(String.raw`${stem}(?=([\w-]*))\1(?:${ASSIGNS_CLUE}|${NEAR_CLUE}|$)`, "iy"),
});

const AFTER_NAME = "\"'\\ :=>%_";

export const assignmentRule: Rule = {
  clues: [
    // These words are rare enough to be worth a look wherever they stand.
    {
      keywords: [
        "passw",
        "passph",
        "passord",
        "passcode",
        "masterauth",
        "de_passe",
        "de passe",
        "depasse",
        ...FOREIGN,
        "CONTRASEÑA",
      ],
    },
    { keywords: ["_pass", "-pass", ".pass"], confirm: /.pass(?![a-z]{2})/iy },
    { keywords: followedBy("pass", AFTER_NAME), confirm: /(?<=\w)pass(?<!bypass)|pass[\\"' \]]*[:=]|pass_/iy },
    { keywords: followedBy("pwd", AFTER_NAME), confirm: /(?<=\w)pwd|pwd[\\"' \]]*[:=_>]/iy },
    { keywords: followedBy("pw", AFTER_NAME).flatMap((end) => [...'_-.btn "'].map((start) => start + end)) },
    clue(["secret", "token", "cred", "cookie", "pepper", "clave"], "(?:secret|token|cred|cookie|salt|pepper|clave)"),
    clue([...followedBy("auth", AFTER_NAME), "authorization"], "auth"),
    clue([...followedBy("psk", AFTER_NAME), ...followedBy("_pat", AFTER_NAME)], "(?:psk|_pat)"),
    // Every event has a bare `salt`, which is no secret.
    clue(["_salt", "-salt", ".salt"], ".salt"),
    // "Key" alone names too many things.
    clue(
      [...followedBy("key", `${AFTER_NAME}-<`), "apikey", "_keys"],
      String.raw`(?:apikey|_keys|(?<=[\w.-]|(?:api|ss|et|te|se|al) )key)`,
    ),
  ],
  find,
};
