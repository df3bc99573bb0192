// Test runners and linters, which change none of the files that they are given unless an option asks them to.
import { nameSet, type Program, textsOf } from "./program.ts";

const TEST_RUNNERS = nameSet(
  "pytest py.test unittest nose2 jest vitest mocha ava tap jasmine bats rspec phpunit ctest",
);
const LINTERS = nameSet(`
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

/** Lines that start tests, whatever else they may do: a build tool's target, or a script that is named for them. */
const TESTS = new RegExp(
  `^(${[
    "(npm|pnpm|yarn|bun)( (--prefix|--filter|--workspace|--cwd|-[CFw]) \\S+| -(?![CFw] |-(prefix|filter|workspace|cwd) )\\S+| run| workspace \\S+)* (t|tests?([:-]\\S+)?|jest|vitest|mocha)",
    "(go|cargo|deno|dotnet|mix|swift|playwright|rails|flutter|dart|composer|bazel|zig build)( [-+]\\S+)* (test|nextest)",
    "(make|just|task|rake|sbt|mvnw?|gradlew?|xcodebuild|manage\\.py)( \\S+)* (\\S*:)?tests?([:_-]\\S+)?",
    "((mise|pixi|turbo|nx|lerna|poe|composer)( run| r)?|deno task) tests?([:_-]\\S+)?",
    "(node|tsx)( -\\S+| tsx)* --test",
    "cypress run|tox|nox|python[\\d.]* manage\\.py test",
    "((node|tsx|bun|python[\\d.]*|ruby|sh|bash) )?(\\S*[/_.-])?tests?([_.-][^/ ]*)?\\.([cm]?[jt]s|py|rb|sh)",
  ].join("|")})( |$)`,
);
/** With these a runner runs no test. */
const ONLY_TELLS = nameSet("--version --help -h --collect-only --co --list --listTests --no-run --dry-run");

type Started = Pick<Program, "name" | "args">;

function wordsOf({ name = "", args }: Started): string[] {
  const texts = textsOf(args);
  return /^python[\d.]*$/.test(name) && texts[0] === "-m" ? texts.slice(1) : [name, ...texts];
}

export function runsTests(program: Started): boolean {
  const words = wordsOf(program);
  const isRunner = TEST_RUNNERS.has(words[0] ?? "") || TESTS.test(words.slice(0, 16).join(" ").slice(0, 500));
  return isRunner && !words.some((word) => ONLY_TELLS.has(word));
}

/** Whether a program is a test runner or a linter, and if so whether it is told to fix what it is given. */
export function checkerOf(program: Program): "checks" | "fixes" | undefined {
  const words = wordsOf(program);
  const [name = ""] = words;
  if (!TEST_RUNNERS.has(name) && !LINTERS.has(name) && !CHECKS.test(words.slice(0, 50).join(" "))) return undefined;
  return textsOf(program.args).some((text) => FIXES.test(text)) ? "fixes" : "checks";
}
