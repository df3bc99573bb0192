// Whether a command runs tests, told from its plain forms. A form that is not followed here is never taken for a pass.
import { runsTests } from "./checkers.ts";
import { partsOf } from "./parts.ts";
import { literal, nameOf } from "./program.ts";

const HERE_DOCUMENT = /(?<!<)<<-?[ \t]*['"]?(\w+)['"]?(.*)[\s\S]*?(?:\n\t*\1(?=\n)|$)/g;
/** What may stand before the program that does the work. */
const BEFORE =
  /^(\w+=.*|-.*|[\d.]+[smh]?|[{!]|if|then|else|do|env|time|timeout|sudo|nice|npx|bunx|uvx?|poetry|pipenv|pdm|hatch|bundle|run|exec|coverage|xvfb-run)$/s;
const LONGEST = 100_000;

/** Undefined if it is no test. `mayHide`: it could exit 0 although a test failed, or none ran. */
export function testIn(command: string, depth = 0): { mayHide: boolean } | undefined {
  const text = command.replace(HERE_DOCUMENT, "$2").replaceAll("\\\n", " ").trim();
  const parts = partsOf(text.slice(0, LONGEST));
  for (const [at, { words }] of parts.entries()) {
    const start = words.findIndex((word, i) => !BEFORE.test(word) && words[i + 1] !== "exec");
    const [program = "", ...args] = start < 0 ? [] : words.slice(start);
    const name = nameOf(literal(program));
    const script = /^(ba|z)?sh$/.test(name ?? "") && /^-\w*c$/.test(args[0] ?? "") && depth < 3 && args[1];
    const test = script
      ? testIn(script, depth + 1)
      : runsTests({ name, args: args.map(literal) }) && { mayHide: false };
    if (!test) continue;
    const isHeeded = parts.slice(at).every(({ next }) => ["&&", "(", ")", ""].includes(next));
    const isSure = parts
      .slice(0, at + 1)
      .every(
        (part) => !["||", "$(", "`"].includes(part.next) && !part.words.some((word) => /^(!|exit|trap)$/.test(word)),
      );
    return { mayHide: test.mayHide || !isHeeded || !isSure || text.length > LONGEST };
  }
  return undefined;
}
