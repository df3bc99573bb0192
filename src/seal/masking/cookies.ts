// Cookies as programs store and print them. A session's cookie may have any name, so every random value is masked.
import { matches, type Rule, type Secret } from "./rule.ts";
import { isRealAndRandom } from "./values.ts";

/** As curl keeps them. */
const JAR_LINE = /\t(?:TRUE|FALSE)\t\d{1,16}\t\S{1,128}\t(\S{1,4096})/g;

/** A member of JSON, of YAML, or of an object as JavaScript and Python print it. */
const VALUE =
  /\bvalue["']?(?: ?: ?|=(?=["']))(?:"((?:[^"\\\n]|\\.){1,8192})"|'([^'\n]{1,8192})'|(?<= )([\w%+/=.:~|-]{1,8192})$)/dgim;
const ATTRIBUTE = /\b(?:http_?only|same_?site|host_?only|domain)["']? ?[:=]|\bname["']?: ?["']?(?:set-)?cookie\b/i;
/** A DNS record has a domain and a value too. */
const DNS_RECORD = /\b(?:TXT|CNAME)\b/;
const OBJECT_EDGE = /[{}]|\n *- /;
const REACH = 480;

/** A list or a table that is named for cookies, or is passed to a function that is. */
const NAMED = /cookies?["']?(?: ?[:=] ?|\(\s{0,64})(?:\[([^[\]]{1,65536})|\{([^{}]{1,16384}))/dgi;
/** In a table, the cookie's name is the member's. */
const MEMBER = /(?<![\w.-])([\w.-]{1,128})["']?: ?["']([^"'\\\s]{1,4096})(?=["'])/g;
/** A cookie's attributes, and what a lock file says of the package `cookie`. */
const NO_COOKIE = /^(?:name|domain|path|version|integrity)$/i;

function* find(text: string): Iterable<Secret> {
  yield* matches(text, JAR_LINE, "cookie", isRealAndRandom);
  for (const { index, 0: member, indices } of text.matchAll(VALUE)) {
    const [start, end] = indices![1] ?? indices![2] ?? indices![3]!;
    // A header, as a HAR file lists it, holds several cookies.
    if (!text.slice(start, end).split("; ").some(isRealAndRandom)) continue;
    const before = text.slice(Math.max(0, index - REACH), index).split(OBJECT_EDGE);
    const after = text.slice(index + member.length, index + member.length + REACH).split(OBJECT_EDGE, 1);
    const object = `${before.at(-1)} ${after[0]}`;
    if (ATTRIBUTE.test(object) && !DNS_RECORD.test(object)) yield { start, end, kind: "cookie" };
  }
  for (const { indices } of text.matchAll(NAMED)) {
    const [from, to] = indices![1] ?? indices![2]!;
    for (const { 0: member, 1: name, 2: value, index } of text.slice(from, to).matchAll(MEMBER)) {
      const end = from + index + member.length;
      if (!NO_COOKIE.test(name!) && isRealAndRandom(value!)) yield { start: end - value!.length, end, kind: "cookie" };
    }
  }
}

export const cookieRule: Rule = {
  clues: [
    { keywords: ["TRUE\\", "FALSE\\"], confirm: /[A-Z]+\\+t\d+\\+t/y },
    {
      keywords: ["httpOnly", "http_only", "sameSite", "same_site", "hostOnly", "host_only"],
      confirm: /\w+[\\"']* ?[:=]/y,
    },
    { keywords: ["domain"], confirm: /domain[\\"']*(?:: ?|=)[\\"']*(?:localhost|[\w-]*\.\w)/iy },
    {
      keywords: ["cookie"],
      confirm: /cookies?[\\"']* ?[:=(](?: |\\+n)*[[{]|(?<=name[\\"']*: ?[\\"']*(?:set-)?)cookie\b/iy,
    },
  ],
  // A list's name may be far above its last cookie.
  needsWholeText: true,
  spansStrings: true,
  find,
};
