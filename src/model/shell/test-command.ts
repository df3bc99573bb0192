// Whether a command runs tests, told from its plain forms. The page needs this, and `readShell` would add a third to
// its size. A form that is not followed here is never taken for a pass, and no rule of the gate rests on it.
import { runsTests } from "./checkers.ts";
import { literal, nameOf } from "./program.ts";

const HERE_DOCUMENT = /(?<!<)<<-?[ \t]*['"]?(\w+)['"]?(.*)[\s\S]*?(?:\n\t*\1(?=\n)|$)/g;
/** A comment, a redirection, an operator or a word. */
const TOKEN =
  /#[^\n]*|\d*[<>]+&?|&>+|(&&|\|\||\$\(|[|;&\n()`])|((?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.|[^\s|;&()<>`"'$]|\$(?!\())+)/gs;
/** What may stand before the program that does the work. */
const BEFORE =
  /^(\w+=.*|-.*|[\d.]+[smh]?|[{!]|if|then|else|do|env|time|timeout|sudo|nice|npx|bunx|uvx?|poetry|pipenv|pdm|hatch|bundle|run|exec|coverage|xvfb-run)$/s;
const LONGEST = 100_000;

/** A simple command, and the operator after it. */
type Part = { words: string[]; next: string };

function partsOf(text: string): Part[] {
  const parts: Part[] = [{ words: [], next: "" }];
  for (const [, operator, word] of text.matchAll(TOKEN)) {
    const part = parts.at(-1)!;
    if (word) part.words.push(word.replace(/^(["'])(.*)\1$/s, "$2"));
    else if (operator && (operator !== "\n" || part.words.length > 0)) {
      part.next = operator;
      parts.push({ words: [], next: "" });
    }
  }
  return parts;
}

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
