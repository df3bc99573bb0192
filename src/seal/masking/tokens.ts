// Credentials that are known by their shape, and that the preset lacks.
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

function prefixed(kind: string, keywords: string[], pattern: RegExp, accept = isReal): Rule {
  const whole = new RegExp(`(?<![A-Za-z0-9])${pattern.source}`, "g");
  return { clues: [{ keywords, confirm: /[\w.+/-]{20}/y }], find: (text) => matches(text, whole, kind, accept) };
}

export const tokenRules: readonly Rule[] = [
  prefixed("aws-key-id", ["AKIA", "ASIA"], /A[KS]IA[A-Z0-9]{16}\b/),
  prefixed("anthropic-token", ["sk-ant-"], /sk-ant-[\w-]{20,}/, isRandom),
  prefixed("api-key", followedBy("sk-", ALPHANUMERIC), /(?<!-)sk-(?:[a-z\d]{1,8}-){0,2}\w{16}[\w-]*/, isRandom),
  prefixed("api-key", ["xai-", "pplx-", "pypi-AgE"], /(?:(?:xai|pplx)-[A-Za-z\d]{40,}|pypi-AgE[\w-]{50,})/),
  prefixed("google-token", ["AIza", "ya29.", "GOCSPX-"], /(?:AIza[\w-]{35}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{28})/),
  prefixed("stripe-token", ["sk_live", "sk_test", "rk_live", "rk_test"], /[sr]k_(?:live|test)_[A-Za-z\d]{16,}/),
  prefixed("stripe-token", ["whsec_"], /whsec_[A-Za-z\d+/]{24,}=*/),
  prefixed("jwt", followedBy("eyJ", ALPHANUMERIC), /(?<![_-])eyJ[\w-]{12,8192}\.[\w-]*(?:\.[\w-]+){1,3}/),
  prefixed("private-key", ["AGE-SECRET-KEY-1"], /AGE-SECRET-KEY-1[A-Z\d]{58}/),
  // Every Ed25519 key in PKCS#8 starts so, with or without its armour.
  prefixed("private-key", ["MC4CAQAw"], /MC4CAQAwBQYDK2VwBCIEI[A-Za-z\d+/]{16,}/),
];
