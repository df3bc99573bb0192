// Values that only stand near a secret's name, as in a sentence, a call or a table's row. The farther a value is from
// the name, the more it must look like a secret.
import { type Candidate, CLOSE, GAP, lineOf, matchAt, type SecretName, valueAt } from "./extent.ts";
import { isAboutSecret } from "./names.ts";
import { isCode, isJumble, isUnmistakable, isWordy, looksChosen, looksLikePassword, looksRandom } from "./values.ts";

/** The next argument, cell or numbered item; a default or a comparison in code; or the words by which a sentence or a statement leads to a value. */
const ADJOINS = new RegExp(
  [
    String.raw`${CLOSE}\)?${GAP}(?:,|\(|[!=]==?|\|\|?|│|\?\?|or |[:=] ?\[\s{0,64})${GAP}`,
    String.raw`(?: (?:is|was|generated)){0,2} (?:for|of|to) [^\n:=]{1,64}?(?::\s{1,4}| (?:is|to|=) )`,
    `:?(?: (?:is|was|to|as|by|now|set|been|has|reset|changed|generated|will|be|--body|--value|-b)){1,5}:? `,
    String.raw`"\r?\n *\d+\) `,
    String.raw`${CLOSE}[ \t]{1,64}`,
  ].join("|"),
  "iy",
);

/** A file, an address, an option or another setting. */
const OTHER_THING =
  /^--?[a-z]|^[\w./-]+\.[a-z]{1,5}(?::\d+)*$|^[\w.+-]+@[\w.-]+\.[a-z]+$|^[A-Za-z_][\w.-]*[a-z]{3}[=:]/;
const NAME_IN_CODE = /^[*{}]|^[A-Za-z]+_[A-Za-z]+_|^[A-Z]{3,}[_|[]|^\w<|\|\w+\|/;
/** After these, a value without quotes is an expression. */
const JOINT_IN_CODE = /[,(?]|[!=]=|\|\||^\|$|or $/;
/** A verb, a compiler's pass, or a piece of Base64. */
const SELDOM_PASSWORD = /^[Pp]ass$|[a-z]Pass$|^[A-Z]\w*pw$/;

/** Such a function's first argument is no name but the password itself, and its second is a salt. */
const HASHES_PASSWORD = /(?:argon2|scrypt|pbkdf2|hkdf)\w*\(["']$/i;

const namesPassword = ({ kind, text }: SecretName): boolean =>
  kind === "password" || /passw|pass$|pw$|auth$|credentials$/.test(text);
const isToken = (word: string): boolean => /^[\w+/=.~-]{16,}$/.test(word) && isJumble(word) && looksRandom(word);

/** The value that comes next. */
export function adjoining(text: string, name: SecretName): Candidate | undefined {
  const joint = matchAt(ADJOINS, text, name.end)?.[0];
  const value = joint && valueAt(text, name.end + joint.length, `(${lineOf(name, joint)}`);
  if (!value || HASHES_PASSWORD.test(name.line)) return undefined;
  // SQL.
  if (value.isQuoted && name.text === "PASSWORD" && joint === " ") return value;
  // Mostly the next word of a sentence.
  if (/^(?:.{0,6}|[A-Z]?[a-z]+[.,:]?)$/.test(value.text)) return undefined;
  const isExpression = () =>
    JOINT_IN_CODE.test(joint) ||
    isCode(value.text) ||
    matchAt(/ {0,32}\((?:const|void)/y, text, value.end) ||
    NAME_IN_CODE.test(value.text);
  if (!value.isQuoted && (SELDOM_PASSWORD.test(name.text) || isExpression())) return undefined;
  const word = value.isQuoted ? value.text : value.text.replace(/\.$/, "");
  if (OTHER_THING.test(word) || (!/\d/.test(word) && !looksRandom(word) && isWordy(word, value.isQuoted ? 0.7 : 0.5)))
    return undefined;
  const isLikely = namesPassword(name) ? looksLikePassword(word) : isToken(word);
  const ownName = /^[A-Z_]{4,}=(?=[^=]{7})/.exec(word)?.[0] ?? "";
  return isLikely ? { ...value, start: value.start + ownName.length, end: value.start + word.length } : undefined;
}

/** The rest of the line; and the next, if this one ends with the name or leads on to it. */
const REACH = /(?:[^\n]{0,80}(?:[:=(]|=>)[ \r]*\n\s{0,32}|\r?\n *- )?[^\n]{0,120}/y;
const WORD = /(?<=[\s"'`=:,(>*])[A-Za-z\d][\w!@#$%^&*+/.~-]{6,}?=*(?=\.?\*{0,2}(?:[\s"'`,;)<]|$))/g;
/** The short names are too easily met by chance. */
const PLAIN_NAME = /pass|secret|token|[_ a-z]key|cred|auth|^pw$|kennwort|senha|[^ -~]/i;
/** The name that a value has of its own. */
const LABEL = /(?:([\w-]+)["']?[:=] ?|([\w-]+) )["'`]?$/;

/** The first word within reach that can hardly be anything but a secret. */
export function withinReach(text: string, name: SecretName): Candidate | undefined {
  if (SELDOM_PASSWORD.test(name.text) || !PLAIN_NAME.test(name.text)) return undefined;
  const reach = matchAt(REACH, text, name.end)![0];
  for (const { 0: word, index } of reach.matchAll(WORD)) {
    if (!isUnmistakable(word) && !(namesPassword(name) && looksChosen(word))) continue;
    const [label = "", assignedTo, saidOf] = LABEL.exec(reach.slice(Math.max(0, index - 32), index)) ?? [];
    const isAnothers = /\w=|":|[a-z]:"/.test(label) && !/value|default/i.test(label);
    if (isAnothers || isAboutSecret(assignedTo ?? saidOf ?? "")) continue;
    const start = name.end + index;
    const isCut = index + word.length === reach.length;
    return { start, end: start + word.length, text: word, isQuoted: false, isCut };
  }
  return undefined;
}
