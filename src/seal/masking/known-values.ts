// Secrets that the recorder holds itself, and so can find whatever they look like.
import { SECRET_VARIABLES } from "../../store/keys.ts";
import { isSecretValue, kindOfName } from "./names.ts";
import { KNOWN, type Rule, type Secret } from "./rule.ts";
import { escaped, spellings } from "./spellings.ts";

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

function literalRule(literal: string): Rule {
  return {
    clues: [{ keywords: [escaped(literal)] }],
    needsWholeText: literal.includes("\n"),
    *find(text): Iterable<Secret> {
      for (let at = text.indexOf(literal); at >= 0; at = text.indexOf(literal, at + literal.length)) {
        yield { start: at, end: at + literal.length, kind: KNOWN };
      }
    },
  };
}

export function knownValueRules(env: NodeJS.ProcessEnv, alsoSecret: readonly string[]): Rule[] {
  const values = Object.entries(env).flatMap(([name, value = ""]) =>
    SECRET_VARIABLES.includes(name) || looksSecret(name, value.trim()) ? [value] : [],
  );
  const literals = [...values, ...alsoSecret]
    .map((value) => value.trim().toWellFormed())
    .filter((value) => value.length >= MIN_LENGTH)
    .flatMap(spellings);
  return [...new Set(literals)].map(literalRule);
}
