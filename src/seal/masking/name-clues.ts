// When a string is worth searching for names. Clues see text as JSON writes it, at any depth. "Token", "key" and "pass"
// are all over a log, so for them a clue asks for a value too: a false clue costs far more than a look at one.
import { FOREIGN } from "./names.ts";
import { type Clue, followedBy } from "./rule.ts";

const SPACES = String.raw`(?: |\\+t)*`;
/** Enough for a secret, or the start of a block or a list. */
const VALUE = String.raw`(?:\\*["'](?:[^"]{8}|[^" ]*\\")|(?<=[= ])(?:[^ ]{7}|[|>{[\\])|(?<!")[:>](?:[^ "]{7}|\\)|\[\\*")`;
const ASSIGNED = String.raw`(?:\\*["']\]?)?${SPACES}(?:[|?:]*=>?|[!=]==?(?= ?\\*["'])|:|(?=[:>]))(?: ?[\w&[\]?| ]{3,16}=)?${SPACES}${VALUE}`;
/** A `value`, a word with digits in it, or a colour code. */
const NEAR = String.raw`(?!\\*"[:,])\W[^"]{0,32}?(?:value|<string|[a-z]\d+[a-z]+\d|[a-z]\d\d[!#]|/ \w{8}|\\u001b|  {15})`;
const NEXT = String.raw`(?!",")[ "'\\,|()>]+(?:is |--?b\w* |\d:? |\w+ / )?["\\]*[\w+/-]{16}|\\*",?(?: |\\+n)+\\*"?value`;
/** A flag in a list, or the `name` beside a `value`. */
const IN_JSON = String.raw`(?<=--[\w-]*)(?: |",")|(?<="(?:key|name)":"[\w.-]*)","`;

/** Counts of tokens are everywhere, "key" alone names too many things, and Base64 often holds three given letters. */
const HARMLESS = [
  String.raw`token(?:s(?![\\"]*: ?\[\\*")|_?(?:usage|count|limit))`,
  String.raw`(?<![\w.-]|(?:api|ss|et|te|se|al|new|ur) )key(?!=\w{12})`,
  String.raw`psk\d?[a-z+/]`,
].join("|");

/** What may follow a name, but for a space. */
const AFTER = "\"'\\:=>%_";
const ended = (word: string): string[] => [...followedBy(word, AFTER), `${word} =`];

/** Their ends, since "contraseña" starts as many English words do. */
const FOREIGN_ENDS = FOREIGN.map((word) => word.slice(-6));

export const NAME_CLUES: readonly Clue[] = [
  {
    keywords: [
      "passw",
      "passph",
      "passord",
      "passcode",
      "de_passe",
      "de passe",
      "depasse",
      ...FOREIGN_ENDS,
      "CONTRASEÑA",
    ],
  },
  { keywords: ["requirepass", "storepass", "keypass", "masterauth", "rootpw", "ndpw ", " pw is"] },
  { keywords: ["_pass", "-pass", ".pass"], confirm: /.pass(?![a-z]{2})/iy },
  { keywords: ended("pass"), confirm: /pass(?:[\\"' \]]*(?:[=>]|:(?!\\[^"]|"| Test[A-Z_]))|_)/iy },
  { keywords: ended("pwd"), confirm: /(?<=[_-])pwd|pwd[\\"' \]]*[:=_>]/iy },
  { keywords: ["pw=", "pw =", "pw: ", '"pw"', "'pw'", "_pw"] },
  { keywords: ["session=", "hmac="], confirm: /(?:SESSION|HMAC)=[^ ]{12}/y },
  {
    keywords: [
      ...["token", "secret", "credential", "creds", "cookie", "pepper", "clave", "bearer", "jwt=", "jwt:", "psk"],
      ...[...ended("auth"), "authorization", ...ended("_pat"), "_sk=", "otp_seed"],
      ...[...followedBy("key", `${AFTER} -<`), "apikey", "_keys"],
      // Every event has a bare `salt`, which is no secret.
      ...["_salt", "-salt", ".salt"],
    ],
    confirm: new RegExp(String.raw`(?!${HARMLESS})\.?(?=([\w-]*))\1(?:${ASSIGNED}|${NEAR}|${NEXT}|${IN_JSON})`, "iy"),
  },
];
