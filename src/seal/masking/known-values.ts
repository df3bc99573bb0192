// Secrets that the recorder holds itself, and so can find whatever they look like.
import { isSecretValue, kindOfName } from "./assignments.ts";
import type { Rule, Secret } from "./rule.ts";

const OUR_KEYS = ["RUNPROOF_SIGNING_KEY", "RECEIPT_HMAC_KEY"];
/** Anything shorter occurs by chance, and the places where it was masked would give it away. */
const MIN_LENGTH = 4;
const MIN_GUESSED_LENGTH = 8;

function looksSecret(name: string, value: string): boolean {
  const kind = kindOfName(
    name
      .toUpperCase()
      .replace(/_?\d+$/, "")
      .replace(/_PAT$/, "_TOKEN"),
  );
  if (!kind || value.length < MIN_GUESSED_LENGTH) return false;
  // A variable holds no code, so a token there need not look random.
  return isSecretValue(kind === "token" && /TOKEN$/i.test(name) ? "secret" : kind, value);
}

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** The ways in which a value may be written. Each long line counts alone, since lines get numbered and cut. */
function spellings(value: string): string[] {
  const lines = value.split(/\r?\n/).filter((line) => line.length >= 16 && !line.startsWith("-----"));
  return [value, ...lines].flatMap((text) => [
    text,
    escaped(text),
    escaped(escaped(text)),
    encodeURI(text),
    encodeURIComponent(text),
    new URLSearchParams({ "": text }).toString().slice(1),
    ...(text.length >= MIN_GUESSED_LENGTH ? [Buffer.from(text).toString("base64").replace(/=+$/, "")] : []),
  ]);
}

function literalRule(literal: string): Rule {
  return {
    clues: [{ keywords: [escaped(literal)] }],
    *find(text): Iterable<Secret> {
      for (let at = text.indexOf(literal); at >= 0; at = text.indexOf(literal, at + literal.length)) {
        yield { start: at, end: at + literal.length, kind: "known-secret" };
      }
    },
  };
}

export function knownValueRules(env: NodeJS.ProcessEnv, alsoSecret: readonly string[]): Rule[] {
  const values = Object.entries(env).flatMap(([name, value = ""]) =>
    OUR_KEYS.includes(name) || looksSecret(name, value.trim()) ? [value] : [],
  );
  const literals = [...values, ...alsoSecret]
    .map((value) => value.trim().toWellFormed())
    .filter((value) => value.length >= MIN_LENGTH)
    .flatMap(spellings);
  return [...new Set(literals)].map(literalRule);
}
