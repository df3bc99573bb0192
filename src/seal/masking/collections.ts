// Several secrets under one name in the plural: a list of them, or a table with one for each user or service.
import { matchAt } from "./extent.ts";
import { isAboutSecret, isSecretValue, kindOfName } from "./names.ts";
import { followedBy, type Rule, type Secret } from "./rule.ts";
import { isCode, isOtherThing, isWordy, looksLikeId } from "./values.ts";

const PLURAL = /(?:passwords|secrets|tokens|keys(?:_b64|_hex)?)(?=["']? ?[:=])/gi;
const NAME_START = /(?<=([\w-]{0,48}))/y;
/** What follows the name: brackets, the lines that are indented below it, or a variable's value. */
const BODY =
  /["']? ?[:=] ?(?:[[{(]([^[\]{}()]{1,2048})|\r?\n(([ \t]{1,64})\S.{0,512}(?:\r?\n\3\S.{0,512}){0,32})|(?<==)["']?([^\s"']{1,2048}))/dy;
const ITEM = /(?:["']?([\w.@-]{1,64})["']?(?:: ?| ?=> ?))?(["']?)([^\s"',]+)\2/g;

/** Such a list often holds only the secrets' names, as `db_password_v2`. */
const isName = (value: string): boolean => /^[A-Za-z\d]+(?:[_/-][A-Za-z\d]+)+$/.test(value) && isWordy(value, 0.6);

function* find(text: string): Iterable<Secret> {
  for (let at = 0, plural = matchAt(PLURAL, text, 0); plural; plural = matchAt(PLURAL, text, at)) {
    at = plural.index + plural[0].length;
    const kind = kindOfName(matchAt(NAME_START, text, plural.index)![1] + plural[0]);
    const body = kind && matchAt(BODY, text, at);
    if (!body) continue;
    const [start, end] = body.indices![1] ?? body.indices![2] ?? body.indices![4]!;
    for (const { 0: item, 1: name = "", 2: quote = "", 3: value = "", index } of text
      .slice(start, end)
      .matchAll(ITEM)) {
      const isExpression = !quote && (body[1] !== undefined || isCode(value));
      if (isExpression || isAboutSecret(name) || isOtherThing(value) || looksLikeId(value) || isName(value)) continue;
      if (!isSecretValue(kind, value) || (kind === "token" && (value.length < 16 || isWordy(value)))) continue;
      const valueEnd = start + index + item.length - quote.length;
      yield { start: valueEnd - value.length, end: valueEnd, kind };
    }
    at = end;
  }
}

export const collectionRule: Rule = {
  clues: [
    {
      keywords: ["passwords", "secrets", "_keys", "iKeys", "sKeys", ...followedBy("tokens", `"'\\:= `)],
      // Counts of tokens are everywhere.
      confirm: /\w+[\\"']* ?(?:=[\\"']*[\w+/-]{7}|[:=] ?(?:[[{(]|\\+n)(?![^,]*": ?\d))/y,
    },
  ],
  spansStrings: true,
  find,
};
