// Judges one value from a place that is kept for secrets. There, a value is a secret unless it is plainly harmless.
import { kindOfName, type NameKind } from "./names.ts";
import type { Secret } from "./rule.ts";
import { fromBase64 } from "./spellings.ts";
import { isWord, looksRandom, standsForSecret } from "./values.ts";

/** Says something about a secret, or is a setting's whole value. */
const STATE =
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|empty|(?:un|not)?set|ok|done|found|missing|present|exists|valid|invalid|success|error|failed|enabled|disabled|\d{1,3}|\W*)$/i;
/** Random as these values may look, they are public. Ids in lower case are those of an agent's own records. */
const PUBLIC_NAME = /(?:^|_)(?:sha|commit|digest|revision|version|arn|uid|public_key)$/i;
const RECORD_ID = /(?:^|_)id$|[a-z](?:Id|ID)$/;
const SETTING_NAME =
  /(?:name|user|login|host|server|region|zone|bucket|model|env|mode|level|type|kind|driver|charset|database|schema|prefix|title|path|file|dir|branch|image|tag|project|queue|topic|status|description|connection|adapter|dialect|provider|engine|backend)s?$/i;

const QUANTITY =
  /^[-+~^v]?\d{1,6}(?:[.:]\d{1,6}){0,4}[a-zA-Z%]{0,3}$|^\d{1,11}$|^\d{4}-\d\d-\d\d[\d:.TZ+-]*$|^#[\da-f]{3,8}$/i;
const ADDRESS = /^(?:[\w.+-]{1,64}@)?(?:[a-z\d*][a-z\d-]{0,62}\.){1,8}[a-z]{2,12}(?::\d+)?$/;
const PATH =
  /^(?:~|\.{1,2}|[A-Za-z]:)[\\/][\w ./\\@*-]*$|^\/(?:[a-z.]{2,16}|Users|Volumes|Library)(?:\/|$)|^[\w./@*-]+\.[a-z]{1,5}$/;
const URL_PARTS = /^[a-z][\w+.:-]{0,32}:\/\/(?:([^\s:/@]*)(?::(\S*))?@)?[^\s/?#@]*/i;
const REFERENCE = /^\$\{\w+(?::?[-?][^}]*)?\}$|^\$\([\w ./-]+\)$|\{\{[\w .|-]+\}\}|^\$[A-Z_]+$|\[masked:/;

/** As `us-east-1`, `en_US` and `gpt-4o-mini` are. Four words and nothing else are a passphrase. */
function isMadeOfWords(value: string): boolean {
  const pieces = value.split(/[-_.:/]/);
  const others = pieces.filter((piece) => !isWord(piece));
  if (/^[a-z]{3,}(?:[-_.][a-z]{3,}){3,}$/i.test(value)) return value === value.toUpperCase();
  return others.length <= 2 && others.every((piece) => /^(?:[a-z\d]{0,5}|[A-Z\d]{1,5})$/.test(piece));
}

const isPlaceholder = (value: string): boolean => standsForSecret(value) && !looksRandom(value);

function isHarmless(name: string, word: string): boolean {
  if (QUANTITY.test(word) || ADDRESS.test(word) || PATH.test(word)) return true;
  if (SETTING_NAME.test(name) && !word.split(/[-_.:/]/).some(looksRandom)) return true;
  return isMadeOfWords(word) || word.startsWith("arn:") || isPlaceholder(word);
}

/** A URL keeps its host, and all else that does not look random. */
function* secretsInUrl(url: string, [head, user = "", password]: RegExpExecArray): Iterable<Secret> {
  const credential = password || (looksRandom(user) ? user : "");
  if (credential && !standsForSecret(credential)) {
    const end = head.lastIndexOf("@") - (password === "" ? 1 : 0);
    yield { start: end - credential.length, end, kind: "url-password" };
  }
  for (const { 0: piece, index } of url.slice(head.length).matchAll(/[^/?&=#;]+/g)) {
    const start = head.length + index;
    if (looksRandom(piece) && !isHarmless("", piece)) yield { start, end: start + piece.length, kind: "secret" };
  }
}

/** The kind of a name whose value is a secret even if it is a plain word. `MAX_TOKENS` and `TOKEN_STYLE` have none. */
export function surelySecret(name: string): NameKind | undefined {
  const kind = kindOfName(name);
  const isVague = kind === "token" || kind === "credential";
  return !isVague || /(?:token|key|pass|pwd?|pat|credentials?)[_\d]*$/i.test(name) ? kind : undefined;
}

/** `isAskedFor` makes even a plain word a secret, as a secret's name does. */
export function* secretsInValue(name: string, value: string, isAskedFor = false): Iterable<Secret> {
  if (STATE.test(value) || REFERENCE.test(value)) return;
  const url = URL_PARTS.exec(value);
  if (url && !/\s/.test(value)) return yield* secretsInUrl(value, url);
  const kind = surelySecret(name);
  if (kind || isAskedFor) {
    const isElsewhere = isPlaceholder(value) || (PATH.test(value) && /[\\/]/.test(value));
    if (!isElsewhere) yield { start: 0, end: value.length, kind: kind ?? "secret" };
    return;
  }
  if (PUBLIC_NAME.test(name) || RECORD_ID.test(name)) return;
  // Several values, or a phrase. A generated password may hold a comma too, and then its parts are not all harmless.
  for (const { 0: word, index } of value.matchAll(/\S+/g)) {
    const items = word.replace(/^[<(["']{1,2}|[>)\]"',.:;!?]{1,2}$/g, "").split(",");
    const isPlain = word.length < 6 || items.every((item) => URL_PARTS.test(item) || isHarmless(name, item));
    if (!isPlain || isEncoded(word)) yield { start: index, end: index + word.length, kind: "secret" };
  }
}

/** As each value of a Kubernetes secret is. */
const isEncoded = (word: string): boolean =>
  word.length % 4 === 0 && !isWord(word) && /^[ -~\s]{2,}$/.test(fromBase64(word) ?? "");
