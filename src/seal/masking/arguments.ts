// Passwords that code passes to a function, whose name says that it takes one.
import { matchAt } from "./extent.ts";
import { isAboutSecret, isSecretValue } from "./names.ts";
import type { Rule, Secret } from "./rule.ts";
import { isOtherThing, looksLikeId, looksLikePassword } from "./values.ts";

/** By the end of a function's name, how many arguments come before its password at the least. */
const PLACES: readonly (readonly [name: RegExp, first: number])[] = [
  [/passw(?:or)?d(?:_?(?:hash|verify|encoder\.\w{1,16}))?|pwd_context\.\w{1,16}/, 0],
  [/bcrypt(?:js)?(?:\.\w{1,32})?|argon2\.(?:hash|verify)|Hash::make/, 0],
  [/auth|authenticationToken|credentials?(?:::new)?|pw_set|simple_bind_s|WiFi\.begin/, 1],
  [/(?:authenticate|login|sign_?(?:in|up))(?:_?(?:as|user))?|register(?=\(["'][\w.+-]{1,64}@)/, 1],
  [/(?:create|add|register)_?(?:(?:super|admin|test)?_?user|account|admin)|userManager\.CreateAsync/, 1],
  [/(?<!dis)connect|getConnection|mysqli?|PDO|Sequelize|FTP(?:_TLS)?/, 2],
];
const CALL = new RegExp(String.raw`(?:${PLACES.map(([name]) => `(${name.source})`).join("|")})\(`, "gi");

/** These take nothing else in that place, so there even a plain word is a password. */
const TAKES_ONLY_PASSWORD = /(?<=\b(?:set|hash|make)_?)password\((?=b?(["'])[^"'\n]*\1\))|create_superuser\(/iy;
/** These take no id in the password's place. */
const TAKES_LOGIN = /^(?:auth|credentials?|login|bcrypt.*|connect|getConnection|mysqli?|PDO)\($/i;

const STRING = String.raw`"(?:[^"\\\n]|\\.){0,256}"|'(?:[^'\\\n]|\\.){0,256}'`;
/** A string that may have a name or be made bytes, or else an expression. Room is left for a line's number. */
const ARGUMENT = new RegExp(
  String.raw`\s{0,64}(?:(?<=\n *)(?:\d{1,6}[→\t]|\+)[ \t]{0,64})?` +
    String.raw`(?:(?:(\w{1,32})(?: ?= ?|: ))?(?:[bru]|\[\]byte\(|Some\()?(${STRING})(?:\)(?=,)|\.\w{1,16}\(\))?|(?:[^,()"'\n]|\([^()\n]{0,128}\)){1,128})` +
    String.raw`(?=(,)| ?[)\r\n]|\.encode\()`,
  "dy",
);
const MAX_ARGUMENTS = 6;

const UUID = /^[\da-f]{8}-[\da-f-]{27}$/;

type StringArgument = { place: number; name: string | undefined; start: number; value: string };

/** Those of a call's arguments that are strings. */
function stringsFrom(text: string, opening: number): StringArgument[] {
  const strings: StringArgument[] = [];
  for (let place = 0, at = opening; place < MAX_ARGUMENTS; place++) {
    const argument = matchAt(ARGUMENT, text, at);
    if (!argument) break;
    const [whole, name, quoted, comma] = argument;
    if (quoted) strings.push({ place, name, start: argument.indices![2]![0] + 1, value: quoted.slice(1, -1) });
    if (!comma) break;
    at += whole.length + 1;
  }
  return strings;
}

function* find(text: string): Iterable<Secret> {
  for (const call of text.matchAll(CALL)) {
    const first = PLACES[call.slice(1).findIndex(Boolean)]![1];
    const strings = stringsFrom(text, call.index + call[0].length);
    const surePlace = matchAt(TAKES_ONLY_PASSWORD, text, call.index) && (first === 0 ? 0 : 2);
    const passwords = strings.filter(({ place, name, value }) => {
      if (place < first || !isSecretValue("password", value)) return false;
      // Where a function takes more than passwords, an argument's own name says what it is.
      if (name && (first > 0 || isAboutSecret(name))) return false;
      const mayBeId = !(TAKES_LOGIN.test(call[0]) && place === first) && (looksLikeId(value) || UUID.test(value));
      return place === surePlace || (looksLikePassword(value) && !isOtherThing(value) && !mayBeId);
    });
    // As in `login(page, "ann2024", …)`.
    if (first > 0 && passwords.length > 1 && passwords[0] === strings[0]) passwords.shift();
    for (const { start, value } of passwords) yield { start, end: start + value.length, kind: "password" };
  }
}

const NOUNS = ["user", "super", "admin", "test", "account"];

export const argumentRule: Rule = {
  clues: [
    {
      keywords: [
        ...["passw", "pwd_context", "bcrypt", "argon2.", "Hash::make", "auth(", "authenticat", "credential", "pw_set"],
        ...["bind_s(", "WiFi.begin", "login", "signin", "sign_in", "signup", "sign_up", "register", "CreateAsync("],
        ...["create", "add"].flatMap((verb) => NOUNS.flatMap((noun) => [verb + noun, `${verb}_${noun}`])),
        ...["connect(", "getConnection(", "mysql(", "mysqli(", "PDO(", "Sequelize(", "FTP(", "FTP_TLS("],
      ],
      confirm: /[\w.:]*\((?:[^()]|\([^()]*\)|\[\]byte\()*(?:["']|$)/y,
    },
  ],
  find,
};
