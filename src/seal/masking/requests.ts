// Credentials that are known by their place in a URL or a request.
import { ALPHANUMERIC, followedBy, matches, type Rule } from "./rule.ts";
import { isJumble, isReal, isRealAndRandom } from "./values.ts";

const URL_PASSWORD =
  /:\/\/[^\s/:"'<>]{0,256}:(?!\d{2,5}[/?#,"'](?:[a-z@_.~-]{2}|.?@|\s))(\S{1,128}|[^\s/]{1,2048})(?=@[\w[${])/g;
/** Go's database drivers and Oracle's take an address with no scheme. Others are known by a database's usual port. */
const DRIVER_PASSWORD =
  /(?:(?<![\w:/])\w{1,64}:(?!\/\/)(?=\S{1,128}@(?:tcp\(|[\w.-]{1,128}:(?:5432|3306|27017)\/))|(?:jdbc:oracle:\w+:|sqlplus )\w{1,64}\/)(\S{1,128})(?=@)/g;

/** A line of PostgreSQL's password file, known by the server's usual ports. */
const PGPASS_LINE = /[\w*]:[56]43\d:[\w*-]{1,64}:[\w*@.-]{1,64}:(\S{4,256})$/gm;

/** The longest match ends at the last "@", which may belong to a later address or to the query. */
const BEYOND_HOST = /@[\w.-]+(?::\d+)?(?:\/[\w./-]*)?(?:["'],|[,;]\w+:\/\/|\?[a-z_]{3,}=|\\n)|@[\w-]+\.[a-z.]{2,}[/"']/;

const isPassword = (value: string): boolean =>
  isReal(value) && !/^(?:pass(?:word|wd)?|pwd?|token|secret)$/i.test(value);

const urlPassword: Rule = {
  clues: [
    // A long user name may fill the window.
    {
      keywords: followedBy("://", `${ALPHANUMERIC}:_%`),
      confirm: /:\/\/(?:[^/:" ]*(?::(?!\d+(?:[" ]|\\[n"]|\/[^@]*[ "]))|$)|[\w-]{16,}@)/y,
    },
    { keywords: ["%3A%2F%2F", ":\\\\/\\\\/", "@tcp(", "jdbc:oracle", "sqlplus", ":5432:", ":5433:", ":6432:"] },
    { keywords: [":5432/", ":3306/", ":27017/"], confirm: /(?<=@[\w.-]+|[\w.-]{31}):/y },
  ],
  *find(text) {
    const kind = "url-password";
    for (const { start, end } of matches(text, URL_PASSWORD, kind, () => true)) {
      const password = text.slice(start, end).split(BEYOND_HOST, 1)[0]!;
      // With a slash or a quote, it may be a path or the code after an address.
      const isPlausible = !/[/"<>`\\]/.test(password) || isJumble(password) || /^[^/"<>`\\]+\/[\w!]+$/.test(password);
      const isExample = password.length < 4 && text.startsWith("@example.", end);
      if (isPlausible && !isExample && isPassword(password)) yield { start, end: start + password.length, kind };
    }
    yield* matches(text, DRIVER_PASSWORD, kind, isPassword);
    yield* matches(text, PGPASS_LINE, "password", isPassword);
    yield* matches(text, /:\/\/([\w-]{16,256})(?=(?::|:x-oauth-basic)?@\w)/g, kind, isRealAndRandom);
  },
};

/** Names that say "secret" only in a query: a key, or the signature that makes a link work. */
const signedQuery: Rule = {
  clues: [
    {
      keywords: ["?key=", "&key=", "sig=", "signature=", "appid=", "?code=", "&code="],
      confirm: /.?\w+=[\w%+/-]{16}/y,
    },
  ],
  find: (text) =>
    matches(text, /[?&](?:key|sig|(?:x-\w+-)?signature|appid|code)=([\w%+/=.~-]{16,2048})/gi, "token", isRealAndRandom),
};

/** A webhook's address, or that of a blockchain's node, ends in its key. */
const KEY_IN_PATH =
  /(?:(?:webhook|rpc)(?:_?url)?["']? ?[:=] ?["']?(?:http|ws)s:\/\/[\w.-]{1,128}|\.infura\.io|\.alchemy\.com)(?:\/[\w.-]{1,19}){0,4}\/([\w-]{20,256})(?![\w./-])/gi;

const keyInPath: Rule = {
  clues: [
    { keywords: ["webhook", "rpc_url", "rpcUrl"], confirm: /\w+[\\"']* ?[:=] ?[\\"']*(?:http|ws)s:/y },
    { keywords: [".infura.io/", ".alchemy.com/v"] },
  ],
  spansStrings: true,
  find: (text) => matches(text, KEY_IN_PATH, "token", isRealAndRandom),
};

const authorization: Rule = {
  clues: [
    { keywords: ["bearer"], confirm: /bearer[ +]+[\w.~+/%-]{8}/iy },
    { keywords: ["basic"], confirm: /Basic (?![A-Z]?[a-z]+\b)[\w+/%=]{8}/y },
    { keywords: ["authorization"], confirm: /authorization[\\"':=, ]+[\w.~+/-]+ ?[\w.~+/-]{8}/iy },
  ],
  *find(text) {
    const header =
      /authorization["']?[:=,] {0,8}["']?(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|oauth|ssws) {1,8}([\w.~+/|:-]{8,}=*)/gi;
    yield* matches(
      text,
      header,
      "authorization",
      (value) => isReal(value) && !/^[A-Z_]+$|^[A-Za-z][a-z]+\.?$/.test(value),
    );
    yield* matches(
      text,
      /(?:\bbearer[ +]{1,8}|authorization["']?: {0,8}["']?)([\w.~+/|-]{12,}=*)/gi,
      "authorization",
      isRealAndRandom,
    );
    yield* matches(text, /\bBasic ([A-Za-z0-9+/]{8,}=*)/g, "authorization", (value) =>
      /^[ -~]*:[ -~]*$/.test(Buffer.from(value.slice(0, 256), "base64").toString("latin1")),
    );
  },
};

const hasRandomCookie = (header: string): boolean => header.split(/[;=] ?/).some(isRealAndRandom);

const cookies: Rule = {
  clues: [
    { keywords: ["cookie"], confirm: /cookie[\\"']*[: ] ?[\\"']*[\w.-]+(?:=|$)/iy },
    { keywords: [" -b "], confirm: / -b [\\"']*[\w.-]+=/y },
  ],
  *find(text) {
    yield* matches(text, /\bcookie["']?: ?["']?([\w.-]{1,128}=[^\r\n"'\\]+)/gi, "cookie", hasRandomCookie);
    yield* matches(text, / (?:-b|--cookie) ["']?([\w.-]{1,128}=(?:[^\s"'\\]|(?<=;) )+)/g, "cookie", hasRandomCookie);
  },
};

/** Some services take a key as the user's name, with no password. */
const keyAsUser: Rule = {
  clues: [{ keywords: [" -u ", "-su ", "--user"], confirm: /\S* ?\S+ [\\"']*[\w-]{16}/y }],
  find: (text) => matches(text, / (?:-s?u|--user) ["']?([\w-]{16,256})(?=:["']?(?:\s|$))/g, "token", isRealAndRandom),
};

/** Between single quotes, a password may hold anything else. */
const quotedLogin: Rule = {
  clues: [{ keywords: ["u '", "--user"], confirm: /(?:(?<= -[a-zA-Z]*)u|--user)[ =]'[^ :']+:/y }],
  find: (text) =>
    matches(
      text,
      /\bcurl\b(?:[^\n]|\\\n){0,300}? (?:-[a-zA-Z]{0,6}u|--user)[ =]'[^\s:']{1,128}:((?:'\\''|[^'\n]){4,256})(?=')/g,
      "password",
      isPassword,
    ),
};

export const requestRules: readonly Rule[] = [
  urlPassword,
  signedQuery,
  keyInPath,
  keyAsUser,
  quotedLogin,
  authorization,
  cookies,
];
