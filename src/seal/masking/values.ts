// Tells a secret from the other things that stand where one could.

const WORD = /[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])/g;

const isSpeakable = (word: string): boolean => word.length >= 3 && !/^[^aeiouy]+$|[^aeiouy]{5}/i.test(word);

/** Names, paths and sentences consist mostly of words that can be spoken. */
export function isWordy(value: string, share = 0.7): boolean {
  const sample = value.slice(0, 128);
  const words = sample.match(WORD)?.filter(isSpeakable) ?? [];
  const rest = sample.replace(/[._/()[\]"' -]/g, "");
  return words.join("").length >= rest.length * share;
}

const ONE_WORD = /^(?:[A-Z]?[a-z]{1,14}(?:[A-Z][a-z]{2,14})*|[A-Z]{1,14}|\d{1,8})$/;
const UNSPEAKABLE = /[b-df-hj-np-tv-xz]{5}[a-z]|[a-z][b-df-hj-np-tv-xz]{5}|q[^uls]|(?:[jqxzwk][^jqxzwk]{0,4}){3}/i;

/** Whether it could be a word, a few joined by their capitals, or a small number. */
export const isWord = (text: string): boolean =>
  ONE_WORD.test(text) && !text.split(/(?<=[a-z])(?=[A-Z])/).some((word) => UNSPEAKABLE.test(word));

/** Two or more sorts of character that make no words. */
export function isJumble(value: string): boolean {
  if (value.length < 7 || /\s/.test(value)) return false;
  return [/[a-z]/, /[A-Z]/, /\d/, /[!@#%^&]/].filter((sort) => sort.test(value)).length >= 2 && !isWordy(value);
}

const TIMESTAMP = /^\d{4}-?\d\d-?\d\dT\d\d(?::?\d\d){1,2}(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?$/;

/** Made by a generator: names in code have few changes between letters and digits, or between cases. */
export function looksRandom(value: string): boolean {
  if (value.length < 12 || /\s/.test(value) || TIMESTAMP.test(value)) return false;
  const sample = value.slice(0, 128);
  const changes = sample.match(/[A-Za-z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0;
  const humps = sample.match(/[a-z][A-Z]/g)?.length ?? 0;
  if (changes >= 3 || /\d{6}/.test(sample)) return true;
  return sample.length >= 16 && (humps + changes) * 5 >= sample.length && !isSpelledOut(sample);
}

const isSpelledOut = (name: string): boolean =>
  /^(?:[A-Za-z][a-z]{1,12}(?![a-z])[._]?){1,16}$/.test(name) && isWordy(name);

const STANDARD =
  /(?:sha|md|aes|rsa|utf|base|float|pkcs|pbkdf|argon|oauth|rfc|iso|tlsv?|crc|zip|ipv)[_-]?\d{1,5}(?!\d)/i;
/** Many a word ends as these do, so they must be words of their own: `hs256`, but not `james256`. */
const SHORT_STANDARD =
  /(?:(?<![A-Za-z])(?:des|u?int|x|ed|[hre]s|win)|DES|Uint|Int|INT|X|E[Dd]|[HRE][Ss]|Win|WIN)[_-]?\d{1,5}(?!\d)/;

/** An algorithm, an encoding, a standard or a time: letters with digits that are no password. */
const isTechnical = (value: string): boolean =>
  STANDARD.test(value) || SHORT_STANDARD.test(value) || TIMESTAMP.test(value) || /^\d{4}-\d\d-\d\d/.test(value);

/** Generated, or chosen to satisfy a rule that asks for digits or symbols. No plain word or name is. */
export function looksLikePassword(value: string): boolean {
  if (value.length < 7 || /\s/.test(value) || !/[A-Za-z]/.test(value)) return false;
  if (looksRandom(value)) return true;
  if (isTechnical(value)) return false;
  if (/\d/.test(value)) return /\d\d|[!@#$%^&*]|[a-z]\d[a-z]|^[A-Za-z]+\d$/.test(value) || isJumble(value);
  return isJumble(value) && (/[!@#$%^&*]/.test(value) || value.length >= 12);
}

/** Random, and not hexadecimal as hashes are, nor after a prefix as ids are. */
export const isUnmistakable = (word: string): boolean =>
  [/[a-z]/, /[A-Z]/, /\d|[A-Z]{2}[a-z]{1,2}[A-Z]{2}/].every((sort) => sort.test(word)) &&
  !/^[a-z\d]{2,8}[_-]|[./][a-z]{2,5}(?:$|\/)|^\d{4}-/.test(word) &&
  looksRandom(word) &&
  !isWordy(word, 0.6);

/** A word with digits and a symbol or a capital, such as `Winter2024!`. */
export const looksChosen = (word: string): boolean =>
  /^[A-Za-z][\w!@#$%^&*]{7,31}$/.test(word) &&
  /[a-z]{2}/.test(word) &&
  /\d.*[!@#$%^&*]|[!@#$%^&*].*\d|[A-Z].*\d\d$/.test(word) &&
  !word.includes("&#") &&
  !isTechnical(word);

/** A mail address, a host, a file or a password's hash. These stand beside a user's name, and have digits too. */
export const isOtherThing = (value: string): boolean =>
  /^[\w.+-]+@[\w.-]+\.[a-z]+$|^[\w./-]+\.[a-z]{1,8}(?::\d+)*$|^\$\w{1,8}\$/.test(value);

/** As `user-123`, `org_7Hq2` and `ERROR_401` are. */
export const looksLikeId = (value: string): boolean =>
  /^(?:[a-z]+[-_:/])+[a-z]?[\d.]+$|^[a-z]{2,8}_[A-Za-z\d]+$|^[A-Z\d]+(?:_[A-Z\d]+)+$/.test(value) &&
  !/pass|secret|pw/i.test(value);

const VARIABLE = /^\$(?:[A-Z_][A-Z\d_]*|\d|\{[\w.]+\})$|^(?:\{[a-z\d_.]*(?:![rs])?\}:?){1,4}$/;
const REFERENCE =
  /^(?:\$[A-Za-z_]\w*|%\w+%|(?:%\(?\w*\)?[sv]:?){1,4}|\{[\w.]*\}|<.{0,256}>|\[.{0,256}\]|__\w+__)$|\$[{(]|\{\{|#\{|^\$env:/;
const FILLER =
  /^(.)\1{0,256}$|x{4}|\*{3}|\.{3}|…|•|\[masked:|^(?:your|insert|replace)[\W_]|[_-]here$|redacted|placeholder/i;
const PATTERN = /\[.{0,32}(?:a-z|A-Z|0-9)|^(?:qr)?\/\^?(?:\(\?|\[\\)|^\/\^.*\$\/|abcdefgh|\(\?[:iP]/;
const PATH = /^(?:[~.]{0,2}(?:\/(?:[a-z.][\w.-]*|:[a-z]\w*|\{[a-z]\w*\})){2,32}\/?$|[~.]{1,2}\/|[A-Z]:\\)/;
const ADDRESS = /^(?:[a-z]+:\/\/|arn:aws)|^[~.]{0,2}\/[\w./-]+\.[a-z]{1,5}$|^\/(?:tmp|var|run|etc|home|Users)\//;

/** A variable, a template, a pattern, a path or a blank to fill in. A generated password may start as any of them does. */
export function standsForSecret(value: string): boolean {
  if (VARIABLE.test(value) || FILLER.test(value) || ADDRESS.test(value) || PATTERN.test(value)) return true;
  return (REFERENCE.test(value) || PATH.test(value)) && !isJumble(value);
}

/** Neither a stand-in nor one of the examples in AWS's manuals. */
export const isReal = (value: string): boolean => !standsForSecret(value) && !value.endsWith("EXAMPLE");
export const isRealAndRandom = (value: string): boolean => isReal(value) && looksRandom(value);

/** A name with its members, as far as a bracket or an operator. */
const CHAIN = /^[!&*\\]{0,2}[A-Za-z_$@][\w$]*((?:(?:\??\.|::|->)[A-Za-z_$#][\w$]*){0,16})(!?[([<]|->\{)?/;
const INDEXED = /^[a-z_.\d]+(?:\[[\w:+-]*\])+[,;]?$/;

/** A call, a member or a bracket, among names that a programmer might write. */
export function isCode(value: string): boolean {
  if (/^[([{<]/.test(value)) return !isJumble(value);
  const [head, members, bracket] = CHAIN.exec(value) ?? [];
  if (!head || !(members || bracket)) return false;
  if (!isJumble(value) || INDEXED.test(value)) return true;
  // Arguments may be anything, and names may hold abbreviations.
  return /[a-z]{4}/.test(head) && !/[#@^~!%?]/.test(value) && (isWordy(head, 0.5) || /^[\w.]+[,;]?$/.test(value));
}
