// Credentials that are known by their shape.
import { TOKEN_SHAPES, type TokenShape } from "./providers.ts";
import { type Clue, matches, type Rule } from "./rule.ts";
import { isReal, isRealAndRandom } from "./values.ts";

const WORD = /^(?:[A-Z]?[a-z]{0,15}|[A-Z]{1,15})\d{0,4}$/;
/** A name that only starts as a token does, such as a package's or a branch's. */
const isOrdinaryName = (text: string): boolean => text.split(/[\W_]/, 32).every((part) => WORD.test(part));

const TOKEN_START = "(?<![A-Za-z0-9])";

/** Its pattern is made on first use, since most runs meet few of the prefixes and every run has to start. */
function providerRule([kind, list, alphabet, length]: TokenShape): Rule {
  const prefixes = list.split(" ");
  let whole: RegExp | undefined;
  return {
    clues: [{ keywords: prefixes, tokenLength: length }],
    *find(text) {
      const prefix = `(?:${prefixes.join("|").replaceAll(".", "\\.")})`;
      // A full stop at the end belongs to the sentence.
      whole ??= new RegExp(
        `${TOKEN_START}${prefix}(?=[${alphabet}]{${length}})([${alphabet}]*(?!\\.)[${alphabet}])`,
        "g",
      );
      for (const { 0: token, 1: rest, index } of text.matchAll(whole)) {
        if (isReal(token) && !isOrdinaryName(rest!)) yield { start: index, end: index + token.length, kind };
      }
    },
  };
}

/** A token that is more than a prefix and a run of one alphabet. */
function patternRule(kind: string, clue: Clue, pattern: RegExp, accept = isReal): Rule {
  let whole: RegExp | undefined;
  return {
    clues: [clue],
    find(text) {
      whole ??= new RegExp(TOKEN_START + pattern.source, "g");
      return matches(text, whole, kind, accept);
    },
  };
}

/** A webhook's address is its secret, and only its end can be a blank to fill in. */
const isRealUrl = (url: string): boolean => isReal(url.slice(-24));

const startsToken = (...keywords: string[]): Clue => ({ keywords, tokenLength: 20 });

const patternRules: readonly Rule[] = [
  patternRule(
    "aws-key-id",
    startsToken("AKIA", "ASIA", "ABIA", "ACCA", "A3T"),
    /(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}\b/,
  ),
  patternRule("openai-token", { keywords: ["T3BlbkFJ"] }, /sk-[A-Za-z\d]{20}T3BlbkFJ[A-Za-z\d]{20,}/),
  patternRule("api-key", startsToken("sk-"), /(?<!-)sk-(?:[a-z\d]{1,8}-){0,2}\w{16}[\w-]*/, isRealAndRandom),
  patternRule("jwt", startsToken("eyJ"), /(?<![_-])eyJ[\w-]{12,8192}\.[\w-]*(?:\.[\w-]+){1,3}/),
  // The same in Base64, as Kubernetes shows it.
  patternRule("jwt", startsToken("ZXlK"), /ZXlK[A-Za-z\d+/]{8}[\w+/-]{36,}=*/),
  patternRule(
    "1password-token",
    { keywords: ["A3-"], confirm: /A3-[A-Z\d]{6}-/y },
    /A3-[A-Z\d]{6}-[A-Z\d]{6}-?[A-Z\d]{5}(?:-[A-Z\d]{5}){3}\b/,
  ),
  patternRule(
    "airtable-token",
    { keywords: ["pat"], tokenLength: 82, confirm: /pat\w{14}\.[a-f\d]{32}/y },
    /pat[A-Za-z\d]{14}\.[a-f\d]{64}/,
  ),
  patternRule(
    "authress-token",
    { keywords: [".acc_", ".acc-"] },
    /(?:sc|ext|scauth|authress)_\w{5,30}\.\w{4,6}\.acc[_-][\w-]{10,32}\.[\w+/=-]{30,}/,
  ),
  patternRule(
    "azure-token",
    { keywords: [..."0123456789"].map((digit) => `${digit}Q~`) },
    /[\w~.]{3}\dQ~[\w~.-]{31,34}[\w~-]*/,
  ),
  // Azure's newer keys have a signature in the middle.
  patternRule("azure-token", { keywords: ["JQQJ9"] }, /[A-Za-z\d]{52}JQQJ9[A-Za-z\d]{27,31}=*/),
  patternRule(
    "clickhouse-token",
    { keywords: ["4b1d"], tokenLength: 42, confirm: /4b1d(?![a-f\d]{30})\w{38}/y },
    /4b1d(?![a-f\d]{38})[A-Za-z\d]{38}\b/,
  ),
  patternRule("harness-token", startsToken("pat.", "sat."), /[ps]at\.[\w-]{22}\.[A-Za-z\d]{24}\.[A-Za-z\d]{20}/),
  patternRule("maxmind-token", { keywords: ["_mmk"] }, /[A-Za-z\d]{6}_[A-Za-z\d]{29}_mmk/),
  // Binary data in Base64 is full of the same four letters, and of runs of A.
  patternRule(
    "square-token",
    { keywords: ["EAAA"], tokenLength: 26, confirm: /EAAA(?![\w-]*AAA)[\w-]{22}/y },
    /(?<![+/])EAAA(?![\w-]{0,60}AAA)[\w-]{22,60}(?![\w+/=-])/,
    isRealAndRandom,
  ),
  patternRule(
    "telegram-token",
    { keywords: [":AA"], confirm: /:AA[\w-]{32}/y },
    /(?:bot)?(\d{5,16}:AA[\w-]{32,33})(?![\w-])/,
  ),
  patternRule("terraform-token", { keywords: [".atlasv1."] }, /[A-Za-z\d]{14}\.atlasv1\.[\w=-]{60,}/),
  patternRule(
    "slack-token",
    { keywords: ["hooks.slack.com"] },
    /(?:https?:\/\/)?hooks\.slack\.com\/(?:services|workflows|triggers)\/[A-Za-z\d+/]{24,}/,
    isRealUrl,
  ),
  patternRule(
    "discord-token",
    { keywords: ["/api/webhooks/"] },
    /discord(?:app)?\.com\/api\/webhooks\/\d+\/([\w-]{60,})/,
  ),
  patternRule(
    "teams-token",
    { keywords: ["/webhookb2/"] },
    /https:\/\/[\w.-]{1,80}\.office\.com\/webhookb2\/[\w@/-]{100,}/,
    isRealUrl,
  ),
  // Many providers, listed or not, put the token's use between their name and its random part.
  patternRule(
    "api-key",
    {
      keywords: ["_live_", "_prod_", "_api_", "_apikey_", "_pat_", "_sk_", "_secret_", "_token_"],
      confirm: /_[a-z]+_[A-Za-z\d]{24}/y,
    },
    /(?<!_)(?!pk_|pub)[a-z][a-z\d]{0,15}_(?:live|prod|api|apikey|pat|sk|secret|token)_[A-Za-z\d]{24}[\w-]*/,
    (token) => isRealAndRandom(token.replace(/^[^_]+_[^_]+_/, "")),
  ),
];

export const tokenRules: readonly Rule[] = [...TOKEN_SHAPES.map(providerRule), ...patternRules];
