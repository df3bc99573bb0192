// What a name says about its value. Any of its words may say "secret", unless a later one says that the value is only
// about the secret, as in `DB_PASSWORD_FILE`.
import { isFormText } from "./form-text.ts";
import { isWordy, looksLikePassword, looksRandom, standsForSecret } from "./values.ts";

/**
 * How much doubt the value gets. People choose passwords, so any value may be one. A "credential" has a name with other
 * meanings, such as `pass`, so it must look like a password. "Token" and "key" have so many that theirs must look random.
 */
export type NameKind = "password" | "secret" | "credential" | "token";

/** "Password" in other languages. */
export const FOREIGN: readonly string[] = [
  ...["kennwort", "wachtwoord", "senha", "contraseña", "contrasena", "lösenord", "losenord", "salasana"],
  ...["hasło", "haslo", "şifre", "parola", "heslo", "пароль", "Пароль", "ПАРОЛЬ"],
  ...["密码", "密碼", "密钥", "口令", "パスワード", "비밀번호"],
];

/** Where a text may hold a secret's name. */
export const NAME_STEM = new RegExp(
  `pass|pw|secret|token|key|cred|auth|cookie|salt|pepper|psk|clave|bearer|jwt|otp|[_-]pat|[_-]sk|(?:session|hmac)(?==|$)|${FOREIGN.join("|")}`,
  "i",
);

const KEY_USES = "api|access|secret|private|signing|hmac|encryption|auth|account|master|license|subscription|preshared";

/** Each is tried on a name up to the end of one of its words. The first that fits decides. */
const MEANINGS: readonly (readonly [NameKind | undefined, RegExp])[] = [
  [
    undefined,
    /_(?:public|pub|publishable|site|page|next|continuation|pagination|sync|cancel|cancellation|idempotency|cache|gpg|host|partition|sort|foreign|object|storage|row|item|record|ssh_rsa|dedup|lock)_?(?:token|key)s?$|(?:by|com|sur|tres|over|under|multi|_(?:first|second|render|one|single))_?pass$/,
  ],
  [
    "password",
    new RegExp(`(?:pass_?(?:word|wd|wort|ord|phrase|code)|[a-z]_(?:pass|pwd|pw)|de_?passe|${FOREIGN.join("|")})$`),
  ],
  [
    "secret",
    new RegExp(`(?:secret|secret_key_base|(?:${KEY_USES})_?key|(?:api|access|auth|refresh|bearer|bot)_?token)$`),
  ],
  ["credential", /(?:pass|pwd?|passwords|secrets|credentials?|_creds?|_psk|_clave|_(?:basic_?|master)?auth)$/],
  [
    "token",
    /(?:tokens?|_(?:authorization|cookie|bearer|jwt)|[a-z]_(?:pat|salt|pepper)|[a-z]_(?:key|sk)|otp_seed|(?:api|access|unseal|recovery)_?keys|appkey)$/,
  ],
];

const ABOUT = new RegExp(
  `_(?:${[
    "file|filename|path|dir|folder|url|uri|endpoint|host|port|server|domain|region|arn|ref|store|location|source",
    "id|name|user|username|email|label|title|text|message|msg|hint|prompt|placeholder|description|help|error",
    "len|length|size|min|max|count|limit|age|ttl|timeout|time|date|at|expiry|expires|expiration|duration|lifetime",
    "type|kind|mode|method|format|version|algorithm|alg|policy|pattern|regex|regexp|err|range|re|chars|prefix|suffix|header|field",
    "env|var|param|input|selector|class|provider|enabled|required|hash|digest|sha|checksum|fingerprint|address|public|commit|request|job|run",
  ].join("|")})s?(?:_|$)`,
);
/** `hasPassword` and the like hold an answer. */
const QUESTION = /_(?:is|has|no|use|show|hide|forgot|ask|require)_[a-z]+$/;
/** Words that only tell one secret from another, or say how it is written. */
const VARIANT =
  /^(?:_(?:\d+|v|prod|production|live|dev|development|stage|staging|test|qa|local|old|new|backup|admin|root|db|value|string|plain|b|base|hex))*$/;

/** All but the letters of most scripts, and digits. `\p{L}` takes a millisecond to compile. */
const BETWEEN_WORDS = /[^a-z\d\u00c0-\u1fff\u3040-\ud7ff]+/;

/** In small letters, each after an underscore. */
function wordsOf(name: string): string {
  const words = name
    .slice(-64)
    .replace(/([a-z\d])([A-Z])|([A-Za-z])(\d)/g, "$1$3_$2$4")
    .toLowerCase()
    .split(BETWEEN_WORDS);
  return `_${words.filter(Boolean).join("_")}`;
}

/** Whether a name is one for an id, a file, a digest or the like. */
export const isAboutSecret = (name: string): boolean => ABOUT.test(wordsOf(name));

/** A log uses few names, and uses them often. */
const kinds = new Map<string, NameKind | undefined>();

export function kindOfName(name: string): NameKind | undefined {
  // In a whole text, `Pat` and `Sk` are too common to be stems.
  if (!NAME_STEM.test(name) && !/Pat|Sk|PAT|SK/.test(name)) return undefined;
  if (name.length > 64) return readName(name);
  if (kinds.size >= 4096) kinds.clear();
  // A copy, since a slice keeps alive the whole text that it was cut from.
  if (!kinds.has(name)) kinds.set(Buffer.from(name).toString(), readName(name));
  return kinds.get(name);
}

function readName(name: string): NameKind | undefined {
  // Only in these spellings: `PWD` is a folder, and `key` and `session` are everywhere in code.
  if (name === "Pwd") return "password";
  if (/^KEY$|(?:^|_)(?:SESSION|HMAC)$/.test(name)) return "token";
  // Vault's and Consul's are the secrets themselves.
  if (/^(?:secret_id|SecretID|\w*(?:VAULT|APPROLE)_SECRET_ID)$/.test(name)) return "token";
  const whole = wordsOf(name);
  if (QUESTION.test(whole)) return undefined;
  for (let end = whole.length; end > 0; end = whole.lastIndexOf("_", end - 1)) {
    const [head, tail] = [whole.slice(0, end), whole.slice(end)];
    if (ABOUT.test(tail)) return undefined;
    const meaning = MEANINGS.find(([, ending]) => ending.test(head));
    if (meaning) return VARIANT.test(tail) ? meaning[0] : weakened(meaning[0]);
  }
  return undefined;
}

/** An unknown word follows, which may well be about the secret. */
const weakened = (kind: NameKind | undefined): NameKind | undefined =>
  kind && (kind === "password" ? "credential" : "token");

const KEYWORD =
  /^(?:true|false|null|none|nil|undefined|yes|off|string|str|number|bool|boolean|bytes|text|any|unknown|never|void|object|required|optional|await|async|function|new|this|self|typeof)$/i;
const VERSION_OR_CONSTANT =
  /^(?:[~^]?\d+(?:\.\d+){2,16}|0[xX][\dA-Fa-f]{1,8}[uUlL]{0,3}|(?:[A-Z]+_){1,16}[A-Z]+|(?:[A-Z]+\d*_){3,16}[A-Z]+\d*|[\w.]*[a-z]Key)$/;
/** A label or a message, as in `password: "Password is required"`. */
const PROSE = /^[A-Za-z_ .,:'!?()-]*$/;
const SECRET_WORD = /pass(?:word|wd|phrase)|secret|token|key|credential/i;
const FIELD_NAME =
  /^(?:(?:the|my|new|old|current|valid|reset|change|user|api|access|refresh|client|private|secret|auth)[_.-]?){0,2}(?:pass(?:word|wd|phrase)?|secret|token|key|credentials?)(?:value)?:?$/i;

/** What a manual or a test calls its secret, as `my-idp-secret`; or the bare prefix of a provider's tokens. */
const DESCRIPTION =
  /^(?:my|invalid|existing|example|sample|dummy|fake|mock)-[a-z]{2,8}-(?:secret|token|key)$|^[a-z]{2,8}_$/;

const isGenerated = (value: string): boolean =>
  /[!@#$^&*]/.test(value) && /\d/.test(value) && /[a-z]/.test(value) && !isWordy(value, 0.5);

/** Whether a value that is surely data, not code, is a secret under a name of that kind. */
export function isSecretValue(kind: NameKind, value: string): boolean {
  if (value.length < 4 || standsForSecret(value) || KEYWORD.test(value)) return false;
  if (VERSION_OR_CONSTANT.test(value) || isFormText(value)) return false;
  if (kind === "token" && !/^[\w+/=.~:-]+$/.test(value)) return value.length >= 12 && isGenerated(value);
  if (looksRandom(value)) return true;
  if (kind === "token") return false;
  if (kind === "credential") return looksLikePassword(value);
  if (kind === "secret" && (value.length < 6 || /\s/.test(value) || DESCRIPTION.test(value))) return false;
  if (/^\s|\s$|\n/.test(value)) return false;
  return !(/\s/.test(value) ? PROSE.test(value) && SECRET_WORD.test(value) : FIELD_NAME.test(value));
}
