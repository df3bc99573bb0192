// An edit may replace only part of a line, such as `a - b` with `a + b`. What that makes of the line is known only
// beside the line that it was made in.
import type { Edit } from "../evidence.ts";
import type { Key } from "../lines.ts";

/** The lines that stand in this one's place if the edit starts or ends in it. None if it cannot have. */
export function rewritesOf({ before, after }: Edit, line: Key): Key[] {
  const [first, last] = [before.keys[0], before.keys.at(-1)];
  if (before.keys.length === 1) {
    if (!first || !line.includes(first)) return [];
    const lines = line.replaceAll(first, () => after.keys.join("\n")).split("\n");
    return lines.length === 1 ? lines : [lines[0]!, lines.at(-1)!];
  }
  const lines: Key[] = [];
  if (first && before.changed[0] && line.endsWith(first)) lines.push(line.slice(0, -first.length) + after.keys[0]);
  if (last && before.changed.at(-1) && line.startsWith(last)) lines.push(after.keys.at(-1) + line.slice(last.length));
  return lines;
}

export const mayRewrite = ({ kind, before }: Edit): boolean =>
  kind === "text" && Boolean(before.keys.length === 1 || before.changed[0] || before.changed.at(-1));
