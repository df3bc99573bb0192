// Secrets that are known only by the name that they are given. The name says how much doubt the value gets.
import { type Clue, followedBy, type Rule, type Secret } from "./rule.ts";
import { looksRandom, standsForSecret } from "./values.ts";

/** People choose passwords, so any value may be one. "Token" and "key" have so many uses that theirs must look random. */
type NameKind = "password" | "secret" | "token";

const PASSWORD = /(?:pass(?:word|wd|phrase)|_(?:pass|pwd))$/;
const SECRET =
  /(?:secret|secret_key_base|(?:api|access|secret|private|signing|hmac|encryption|auth|account|master|license|subscription)_?key|(?:api|access|auth|refresh|bearer|bot)_?token)$/;
const TOKEN = /(?:token|credentials?|(?:^|_)(?:auth|authorization|cookie)|client_key_data)$/;
const HARMLESS =
  /(?:^|_)(?:public|publishable|page|next|continuation|pagination|sync|cancel|cancellation|idempotency|cache|gpg|partition|sort|primary|foreign)_(?:token|key)$|(?:^|_)(?:is|has|no|use|show|hide|forgot|ask|require)_[a-z]+$/;

export function kindOfName(name: string): NameKind | undefined {
  const words = name
    .slice(-64)
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z\d]+/g, "_")
    .toLowerCase();
  if (HARMLESS.test(words)) return undefined;
  if (PASSWORD.test(words) || name === "Pwd") return "password";
  if (SECRET.test(words)) return "secret";
  return TOKEN.test(words) || /_KEY$/.test(name) ? "token" : undefined;
}

const KEYWORD =
  /^(?:true|false|null|none|nil|undefined|yes|off|string|str|number|bool|boolean|bytes|text|any|unknown|never|void|object|required|optional|await|async|function|new|this|self|typeof)$/i;
const VERSION_OR_CONSTANT = /^(?:[~^]?\d+(?:\.\d+){2,16}|0x[\dA-Fa-f]{1,8}|(?:[A-Z]+_){1,16}[A-Z]+|[\w.]*[a-z]Key)$/;
/** A label or a message, as in `password: "Password is required"`. */
const PROSE = /^[A-Za-z_ .,:'!?()-]*$/;
const SECRET_WORD = /pass(?:word|wd|phrase)|secret|token|key|credential/i;
const FIELD_NAME =
  /^(?:(?:the|new|old|current|user|api|access|client|private|secret|auth)[_.-]?)?(?:pass(?:word|wd|phrase)?|secret|token|key|credentials?):?$/i;

/** Whether a value that is surely data, not code, is a secret under a name of that kind. */
export function isSecretValue(kind: NameKind, value: string): boolean {
  if (value.length < 4 || standsForSecret(value) || KEYWORD.test(value)) return false;
  if (VERSION_OR_CONSTANT.test(value)) return false;
  if (looksRandom(value)) return true;
  if (kind === "token") return false;
  if (kind === "secret" && (value.length < 6 || /\s/.test(value))) return false;
  if (/^\s|\s$|\n/.test(value)) return false;
  return !(/\s/.test(value) ? PROSE.test(value) && SECRET_WORD.test(value) : FIELD_NAME.test(value));
}

const ENDING = "pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base|-data)?|credentials?|auth";
const NAME_END = new RegExp(`(?:${ENDING})(?![\\w-])`, "gi");
const NAME = /(?<=([\w-]{1,64}))/y;
/** What joins a name to its value: an operator, perhaps after a type; the end of an XML tag; or, after a flag, a space. */
const JOINT = /(?:["']\]?)?[ \t]{0,32}(?:: ?(?:str|[sS]tring) ?=|:=|=>|=(?![=~])|:(?!:))[ \t]{0,32}|>| (?!-)/y;
const VALUE = /"((?:[^"\\\n]|\\.){0,4096})"|'([^'\n]{0,4096})'|["']?([^\s"'`\\]{1,128})/y;
/** A bare value is judged by its start, so that names within names cost little. This is the rest of it. */
const REST = /[^\s"'`\\&;,<]*/y;
/** Where a bare value ends in a query, a connection string, a list or markup. */
const DELIMITER = /[&;,](?:$|[\w.[\]-]+[=:])|&&|<\/|[)\]}]+[;,.]?$/;
const CODE =
  /^[A-Za-z_$@][\w$]*(?:(?:\??\.|::|->)[\w$#]+)*!?[([<]|^[A-Za-z_$][\w$]*(?:\??\.[A-Za-z_$#][\w$]*)+!?$|^[([{<]/;
const OPERATOR = /^[/!>|*&?+-]/;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Whether a value without quotes is data. In source code it would be an expression. */
function isData(name: string, joint: string, value: string, next: string): boolean {
  if (/^[\w+/=-]+$/.test(value) && looksRandom(value)) return true;
  if (CODE.test(value) && !(looksRandom(value) && !/[([]/.test(value))) return false;
  if (joint === ">") return next === "<";
  const isSetting = name.startsWith("--") || name === name.toUpperCase();
  if (isSetting && joint === "=") return true;
  if (OPERATOR.test(value)) return false;
  if (name.startsWith("--")) return joint === " " && !/^[A-Z_]+$/.test(value) && /[^a-z]|.{8}/.test(value);
  if (joint === "=" && /[&;]/.test(next)) return value.length >= 6;
  if (joint !== "=" && /^[\w$]+$/.test(value) && /[,;)]/.test(next)) return false;
  if (/[\d@#%^!]/.test(value)) return value.length >= 6;
  const word = isSetting && joint.includes(":") ? /^[A-Za-z_-]{6,}$/ : /^[a-z-]{6,}$/;
  return word.test(value) && /^[\r\n]?$/.test(next);
}

function* find(text: string): Iterable<Secret> {
  let done = 0;
  for (const ending of text.matchAll(NAME_END)) {
    const nameEnd = ending.index + ending[0].length;
    const joint = nameEnd > done && matchAt(JOINT, text, nameEnd)?.[0];
    if (!joint) continue;
    const name = matchAt(NAME, text, nameEnd)![1]!;
    if (joint === " " && !name.startsWith("--")) continue;
    const kind = kindOfName(name);
    const match = kind && matchAt(VALUE, text, nameEnd + joint.length);
    if (!match) continue;
    const quoted = match[1] ?? match[2];
    const value = quoted ?? match[3]!.split(DELIMITER, 1)[0]!;
    const start = match.index + (/^["']/.test(match[0]) ? 1 : 0);
    const end = start + value.length;
    if (quoted === undefined && !isData(name, joint, value, text.charAt(end))) continue;
    if (!isSecretValue(kind, value)) continue;
    done = quoted === undefined ? end + (value === match[3] ? matchAt(REST, text, end)![0].length : 0) : end;
    yield { start, end: done, kind };
  }
}

/** What may follow a name, as JSON writes it at any depth: an operator, perhaps after a closing quote. */
const OPERATOR_CLUE = String.raw`(?:\\*["']\]?)?(?: |\\+t)*(?::=|=>|[:=>](?![=:]))`;
/** Enough of a value to be a secret, or the end of what the clue can see. */
const valueClue = (length: number): string =>
  String.raw`(?: ?str(?:ing)? ?=)?(?: |\\+t)*(?:\\*["'](?:[^"]{${length}}|[^"]*\\")|[^ "(,;]{${length}}|.{0,16}$)`;

function clue(keywords: string[], name: string, length: number): Clue {
  const asFlag = String.raw`(?<=--[\w-]*)(?: |",")`;
  const asPair = String.raw`","value"|(?<="(?:key|name)":"[\w.-]*)","`;
  const follows = `${OPERATOR_CLUE}${valueClue(length)}|${asFlag}|${asPair}| {20}`;
  return { keywords, confirm: new RegExp(`${name}(?:${follows})`, "iy") };
}

const AFTER_NAME = "\"'\\ :=>%";

export const assignmentRule: Rule = {
  clues: [
    clue(["passw", "passph", ...followedBy("pwd", AFTER_NAME)], "(?:pass(?:word|wd|phrase)|pwd)", 4),
    clue(["_pass", "-pass", ".pass"], ".pass", 4),
    clue(["secret", "token", "credential", "cookie"], "(?:secret|token|credentials?|cookie)", 6),
    clue(followedBy("auth", AFTER_NAME), "auth", 12),
    clue(["authorization"], "authorization", 12),
    // "Key" alone names too many things.
    clue([...followedBy("key", AFTER_NAME), "key_base", "key-data"], String.raw`(?<=[\w.-])key(?:_base|-data)?`, 6),
  ],
  find,
};
