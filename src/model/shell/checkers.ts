// Test runners and linters, which change none of the files that they are given unless an option asks them to.
import { nameSet, type Program, textsOf } from "./program.ts";

const CHECKERS = nameSet(`
  pytest py.test unittest nose2 jest vitest mocha ava tap jasmine bats rspec phpunit ctest
  eslint oxlint stylelint markdownlint prettier pylint flake8 mypy pyright bandit shellcheck rubocop yamllint actionlint`);

/** Programs that check only when their line starts so. */
const CHECKS = new RegExp(
  `^(${[
    "(npm|pnpm|yarn|bun)( run)? (t|test|lint|typecheck)(:(?!\\S*(fix|update))\\S+)?",
    "(yarn|pnpm) (jest|vitest|mocha|eslint)",
    "(go|cargo|deno|dotnet|mix|swift|playwright|rails) (test|vet|lint|check|clippy|nextest)",
    "(ruff|biome) (check|lint|ci)",
    "(golangci-lint|cypress) run",
    "(node|tsx)( -\\S+| tsx)* --test",
    "tsc( .*)? --noEmit",
    "(black|isort|ruff format|deno fmt|rustfmt)( .*)? --(check|check-only|diff)",
  ].join("|")})( |$)`,
);

/** Options that rewrite the code or its snapshots. */
const FIXES = /^(-[uwaA]$|--?(?!no-)[\w-]*(fix(?!ture)|write|update|correct|apply|bless|regen|add-noqa))/i;

/** Whether a program is a test runner or a linter, and if so whether it is told to fix what it is given. */
export function checkerOf({ name = "", args }: Program): "checks" | "fixes" | undefined {
  const texts = textsOf(args);
  const words = /^python[\d.]*$/.test(name) && texts[0] === "-m" ? texts.slice(1) : [name, ...texts];
  if (!CHECKERS.has(words[0] ?? "") && !CHECKS.test(words.slice(0, 50).join(" "))) return undefined;
  return texts.some((text) => FIXES.test(text)) ? "fixes" : "checks";
}
