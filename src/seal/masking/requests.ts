// Credentials that are known by their place in a URL or a request.
import { ALPHANUMERIC, followedBy, type Rule, type Secret } from "./rule.ts";
import { looksRandom, standsForSecret } from "./values.ts";

const isReal = (value: string): boolean => !standsForSecret(value) && !value.endsWith("EXAMPLE");
const isRandom = (value: string): boolean => isReal(value) && looksRandom(value);

/** The secrets that a global pattern matches. If it has a group, that must end the match and is the secret. */
function* matches(text: string, pattern: RegExp, kind: string, accept = isReal): Iterable<Secret> {
  for (const match of text.matchAll(pattern)) {
    const secret = match[1] ?? match[0];
    const end = match.index + match[0].length;
    if (accept(secret)) yield { start: end - secret.length, end, kind };
  }
}

const urlPassword: Rule = {
  clues: [
    // A long user name may fill the window.
    { keywords: followedBy("://", `${ALPHANUMERIC}:_%`), confirm: /:\/\/[^/:" ]*(?::(?!\d+[/"\\ ])|$)/y },
    { keywords: ["%3A%2F%2F", ":\\\\/\\\\/"] },
  ],
  find: (text) =>
    matches(
      text,
      /:\/\/[^\s/:"'<>]{0,256}:(?!\d+[?#,])([^\s/"<>`\\]{1,2048})(?=@[\w[${])/g,
      "url-password",
      (password) => isReal(password) && !/^(?:pass(?:word|wd)?|pwd?|token|secret)$/i.test(password),
    ),
};

const authorization: Rule = {
  clues: [
    { keywords: ["bearer"], confirm: /bearer[ +]+[\w.~+/%-]{8}/iy },
    { keywords: ["basic"], confirm: /Basic [\w+/%=]{8}/y },
    { keywords: ["authorization"], confirm: /authorization[\\"':=, ]+[\w.~+/-]+ ?[\w.~+/-]{8}/iy },
  ],
  *find(text) {
    const header = /authorization["']?[:=,] {0,8}["']?(?:bearer|basic|token|bot|apikey) {1,8}([\w.~+/|:-]{8,}=*)/gi;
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
      isRandom,
    );
    yield* matches(text, /\bBasic ([A-Za-z0-9+/]{8,}=*)/g, "authorization", (value) =>
      /^[ -~]*:[ -~]*$/.test(Buffer.from(value.slice(0, 256), "base64").toString("latin1")),
    );
  },
};

const cookies: Rule = {
  clues: [{ keywords: ["cookie"], confirm: /cookie[\\"']*: ?[\\"']*[\w.-]+(?:=|$)/iy }],
  find: (text) =>
    matches(text, /\bcookie["']?: ?["']?([\w.-]{1,128}=[^\r\n"'\\]+)/gi, "cookie", (header) =>
      header.split(/[;=] ?/).some(isRandom),
    ),
};

const curlUser: Rule = {
  clues: [{ keywords: [" -u ", "-u%20", "--user"], confirm: /(?: -u |--user[ =])[^ :]+:/y }],
  find: (text) =>
    matches(
      text,
      / (?:-u |--user[ =])(?<=\bcurl\b[^|;&]{0,500})["']?[^\s:"']{1,128}:([^\s"'`\\]{1,2048})/g,
      "password",
    ),
};

export const requestRules: readonly Rule[] = [urlPassword, authorization, cookies, curlUser];
