// Whether a command surely left the files as they were, by what `search` knows of each program. The page has no room
// for `readShell`, so only plain lists and pipes are followed, and any other form may have changed something.
import { checkerOf } from "./shell/checkers.ts";
import { isCosmetic, isReader } from "./shell/effects.ts";
import { HERE, literal, nameOf, type Program } from "./shell/program.ts";
import { testIn } from "./shell/test-command.ts";

/** A text that is given through `cat`, as a commit's message often is, and a redirection that writes no file. */
const HARMLESS = /\$\(cat <<'(\w+)'\n(?:(?!\1\n).*\n)*\1\n\s*\)|[\d&]?>(&\d|>? ?\/dev\/null)(?![^\s|;&])|\\\n/g;
const QUOTED = /'[^']*'|"(?:\\.|[^"\\])*"|\\./gs;
const PART = new RegExp(`(?:${QUOTED.source}|[^|;&\\n])+`, "gs");
const WORD = new RegExp(`(?:${QUOTED.source}|\\S)+`, "gs");
const LONGEST = 20_000;

/** With `afterTest`, only what follows its last test counts. */
export function onlyReads(command: string, { afterTest = false } = {}): boolean {
  if (command.length > LONGEST && !afterTest) return false;
  const parts: string[] = command.slice(-LONGEST).replace(HARMLESS, " ").match(PART) ?? [];
  return parts.slice(afterTest ? parts.findLastIndex((part) => testIn(part)) + 1 : 0).every(partOnlyReads);
}

function partOnlyReads(part: string): boolean {
  // Double quotes still let a command run inside them.
  const bare = part.replace(QUOTED, (text) => (text.startsWith('"') && /`|\$\(/.test(text) ? "`" : ""));
  if (/[<>(`'"#]/.test(bare)) return false;
  const all = (part.match(WORD) ?? []).map((word) => literal(word.replace(/["']/g, "")));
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
