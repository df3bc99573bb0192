// A user's name and password that are written together, as in `USERS=ann:…,bob:…` and `-u ann:…`.
import { matchAt } from "./extent.ts";
import { followedBy, type Rule, type Secret } from "./rule.ts";
import { isCode, isOtherThing, isReal, looksLikeId, looksLikePassword } from "./values.ts";

const NAME = "(?:user(?:s|pass|info)?|logins?|accounts?|admins|auth|cred(?:ential)?s|(?<=[_-])proxy|chpasswd)";
/** A name's bare colon is left out, because it also joins the parts of a key such as `user:ann:cart`. */
const LEAD = new RegExp(
  [
    String.raw`${NAME}(?:["']? ?= ?|["']: ?|: | <<< |:(?=\r?\n))(?:\[\s{0,64}|\s{0,64}- )?["']?`,
    String.raw`(?:--[\w-]{0,32}${NAME}|stats auth|\s-u) ["']?|\s-u(?=[a-z])`,
    // What is encoded for a `Basic` header.
    String.raw`(?:btoa|base64_encode|b64encode)\(b?["']`,
    String.raw`(?:Buffer\.from\(|echo (?:-n )?|printf )["']?(?=\S{1,256}(?:\)\.toString\(.| ?\| ?)base64)`,
  ].join("|"),
  "gi",
);

/** A password ends at the next login, at a host, or at the numbers of an account. */
const LOGIN =
  /([A-Za-z][\w.@+-]{0,64})(?::| \/ )([^\s"'`\\]{1,128}?)(?:@[\w.-]{1,128}:\d+\/?|(?::\d{3,5}){1,2}[\w:/,]{0,64}?)?(?=[,;|][A-Za-z][\w.@+-]{0,64}:|[,;)\]]?(?:[\s"'`\\]|$))/dy;
const NEXT = /[,;|] ?|["'],\s{0,64}["']|["']?\r?\n[ \t]{0,64}- ["']?| (?=[\w.@-]{1,64}:\S)/y;

const isPassword = (word: string, user: string): boolean =>
  word !== user &&
  looksLikePassword(word) &&
  !/^\/\/|^[a-z\d-]*:/.test(word) &&
  !isOtherThing(word) &&
  !looksLikeId(word) &&
  !isCode(word);

function* find(text: string): Iterable<Secret> {
  for (let at = 0, lead = matchAt(LEAD, text, 0); lead; lead = matchAt(LEAD, text, at)) {
    at = lead.index + lead[0].length;
    const logins: RegExpExecArray[] = [];
    for (let login = matchAt(LOGIN, text, at); login; ) {
      logins.push(login);
      at = login.index + login[0].length;
      const next = matchAt(NEXT, text, at);
      login = next && matchAt(LOGIN, text, at + next[0].length);
    }
    // Plain words may be roles or groups, unless another in the list shows what they are.
    const real = logins.filter(([, , word]) => isReal(word!));
    if (!real.some(([, user, word]) => isPassword(word!, user!))) continue;
    for (const { indices } of real) yield { start: indices![2]![0], end: indices![2]![1], kind: "password" };
  }
}

const ENDINGS = [
  "users",
  "logins",
  "login",
  "account",
  "accounts",
  "admins",
  "auth",
  "creds",
  "ntials",
  "proxy",
  "_user",
];

export const loginRule: Rule = {
  clues: [
    {
      keywords: [
        ...ENDINGS.flatMap((name) => [...followedBy(name, '=:"\\'), `${name} =`]),
        ...[
          "user=",
          "userpass",
          "userinfo",
          "-user ",
          "-users ",
          "-login ",
          "-auth ",
          "-creds ",
          "-proxy ",
          "ts auth ",
        ],
        ...[" -u", "chpasswd", "btoa(", "4_encode(", "64encode(", "Buffer.from("],
      ],
      confirm:
        /(?: -u|[\w .-]{4,16}?)(?:(?:[\\"'=:([< -]|\\n|b(?=\\*["'])){1,32}|(?<=-u))[a-z][\w.@+-]*(?::[^ \\"]| \/ )/iy,
    },
    { keywords: ["| base64", "|base64"], confirm: /(?<=:\S+ ?)\||(?<=\S{31} ?)\|/y },
  ],
  spansStrings: true,
  find,
};
