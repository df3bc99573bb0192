// Whether a command surely left the files as they were, by what `search` knows of each program. Only plain lists and
// pipes are followed, and any other form may have changed something.
import { joinWords } from "../format/kernel.ts";
import { checkerOf } from "./shell/checkers.ts";
import { isCosmetic, isReader } from "./shell/effects.ts";
import { type Part, partsOf } from "./shell/parts.ts";
import { HERE, literal, nameOf, type Program } from "./shell/program.ts";
import { testIn } from "./shell/test-command.ts";

/** A text that is given through `cat`, as a commit's message often is, and a redirection that writes no file. */
const HARMLESS = /\$\(cat <<'(\w+)'\n(?:(?!\1\n).*\n)*\1\n\s*\)|[\d&]?>(&\d|>? ?\/dev\/null)(?![^\s|;&])|\\\n/g;
const LONGEST = 100_000;

/** With `afterTest`, only what follows its last test counts. */
export function onlyReads(command: string, { afterTest = false } = {}): boolean {
  if (command.length > LONGEST) return false;
  const parts = partsOf(command.replace(HARMLESS, " "));
  const test = afterTest ? parts.findLastIndex(({ words }) => testIn(joinWords(words))) : -1;
  return parts.slice(test + 1).every(partOnlyReads);
}

function partOnlyReads({ words: written, redirects, next }: Part): boolean {
  if (redirects || [...written, next].some((text) => /`|\$\(/.test(text))) return false;
  const all = written.map((word) => literal(word.replace(/["']/g, "")));
  const words = all.slice(all[0] && (all[0].text === "npx" || isCosmetic(all[0])) ? 1 : 0);
  if (!words[0]) return true;
  const program: Program = {
    name: nameOf(words[0]),
    words,
    args: words.slice(1),
    assignments: [],
    folder: HERE,
    redirections: [],
    starts: false,
  };
  const startsOthers = words.some(({ text }) => /^(command|-(exec|ok)(dir)?)$/.test(text));
  return !startsOthers && (isReader(program) || checkerOf(program) === "checks");
}
