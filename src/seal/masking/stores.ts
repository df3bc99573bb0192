// Secrets in the data that programs store and print. Their names say too little, and what stands beside them says the rest.
import { followedBy, matches, type Rule } from "./rule.ts";
import { isReal, isRealAndRandom, isWordy } from "./values.ts";

const IS = `["']? ?[:=] ?["']?`;
const TOKEN = String.raw`([\w+/=.~|#-]{20,8192})`;
const TOKEN_CLUE = /\w+[\\"']* ?[:=] ?[\\"']*[\w+/=.~|#-]{20}/y;
const named = (name: string): string[] => followedBy(name, `"'\\:=`);

const isToken = (value: string): boolean => isRealAndRandom(value) && !isWordy(value);

const OAUTH = new RegExp(String.raw`(?<![\w.-])(?:access|refresh)${IS}${TOKEN}`, "gi");
const KEY = new RegExp(String.raw`(?<![\w.-])key${IS}${TOKEN}`, "gi");
/** A `key` is a secret in a block that is named for one, or that has a login's `type`. */
const USE = "api|jwt|auth|signing|encryption|license";
const BLOCK_OF_KEY = new RegExp(String.raw`\b(?:${USE})(?:["']?:\s{0,64}\{[^{}]*|(?::|\])\s+)["']?key\W+$`, "i");
const TYPE_OF_KEY = /\btype["']?: ?["']?(?:api|api_?key|oauth|token)["'\r\n]/i;
const REACH = 160;

const tokenStore: Rule = {
  clues: [{ keywords: [...named("access"), ...named("refresh"), ...named("key")], confirm: TOKEN_CLUE }],
  spansStrings: true,
  *find(text) {
    yield* matches(text, OAUTH, "token", isToken);
    for (const key of matches(text, KEY, "secret", isToken)) {
      const [before, after] = [
        text.slice(Math.max(0, key.start - REACH), key.start),
        text.slice(key.end, key.end + REACH),
      ];
      const block = `${before.split(/[{}]|\n *- /).at(-1)} ${after.split(/[{}]|\n *- /, 1)[0]}`;
      if (BLOCK_OF_KEY.test(before) || TYPE_OF_KEY.test(block)) yield key;
    }
  },
};

/** AWS's secret key has no prefix, but the key's id has, and comes shortly before it. */
const AWS_SECRET = /\b(?:AKIA|ASIA)[A-Z\d]{16}\b[\s\S]{0,80}?[^\w/+]([A-Za-z\d/+]{40})(?![\w/+=])/g;

const awsPair: Rule = {
  clues: [{ keywords: ["AKIA", "ASIA"], tokenLength: 20 }],
  spansStrings: true,
  find: (text) =>
    matches(text, AWS_SECRET, "secret", (key) => isRealAndRandom(key) && /[A-Z]/.test(key) && !key.includes("EXAMPLE")),
};

/** Terraform's state and its outputs say which values are secrets, and print them all the same. */
const SENSITIVE =
  /"sensitive": ?true,\s{0,64}(?:"type": ?"string",\s{0,64})?"value": ?"((?:[^"\\\s]|\\.){6,4096})(?=")/g;

const markedSensitive: Rule = {
  clues: [{ keywords: ['sensitive"', "sensitive\\"], confirm: /sensitive\\*": ?true/y }],
  spansStrings: true,
  find: (text) => matches(text, SENSITIVE, "secret", isReal),
};

/** A wallet's key, as twelve short words or more. */
const PHRASE =
  /(?:mnemonic|(?:seed|recovery)[_ ]?phrase)["']? ?[:=(]\s{0,16}["'`]?((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b/gi;

const seedPhrase: Rule = {
  clues: [{ keywords: ["mnemonic", "phrase"], confirm: /\w+[\\"']* ?[:=(](?:[\\"'` ]|\\n)*(?:[a-z]{3,8} ){4}/iy }],
  spansStrings: true,
  find: (text) => matches(text, PHRASE, "secret", (words) => !/\b(?:the|and|for|with|are)\b/.test(words)),
};

export const storeRules: readonly Rule[] = [tokenStore, awsPair, markedSensitive, seedPhrase];
