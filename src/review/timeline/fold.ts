// A diff, made short. A fold only leaves lines out, and says how many of which kind.
import { counted } from "../../lib/counted.ts";
import { joined } from "../../model/text.ts";
import { type DiffLine, isChange, note } from "./edit-diff.ts";

export interface FoldSize {
  lines: number;
  /** Of all the lines together. The line that passes it is the last to be kept. */
  characters: number;
  /** How many unchanged lines to keep on each side of a change. */
  context: number;
}

/** As room allows, it keeps the first line with what is sought, the changes, and then the lines nearest to them. */
export function foldDiff(diff: DiffLine[], size: FoldSize, sought?: RegExp): DiffLine[] {
  const found = sought ? diff.findIndex(({ text }) => sought.test(text)) : -1;
  const distances = diff.map((line, at) => (at === found ? -1 : line.kind === "same" ? Infinity : 0));
  for (let at = 1; at < diff.length; at++)
    distances[at] = Math.min(distances[at]!, Math.max(distances[at - 1]!, 0) + 1);
  for (let at = diff.length - 2; at >= 0; at--)
    distances[at] = Math.min(distances[at]!, Math.max(distances[at + 1]!, 0) + 1);

  const kept = new Set<number>();
  let characters = 0;
  const wanted = [...diff.keys()].filter((at) => distances[at]! <= size.context);
  for (const at of wanted.sort((a, b) => distances[a]! - distances[b]! || a - b)) {
    if (kept.size >= size.lines || characters >= size.characters) break;
    kept.add(at);
    characters += diff[at]!.text.length;
  }

  const folded: DiffLine[] = [];
  let from = 0;
  for (const at of [...[...kept].sort((a, b) => a - b), diff.length]) {
    // One unchanged line takes no more room than a note of it would.
    if (at > from) folded.push(at === from + 1 && !isChange(diff[from]!) ? diff[from]! : gapOf(diff.slice(from, at)));
    if (at < diff.length) folded.push(diff[at]!);
    from = at + 1;
  }
  return folded;
}

function gapOf(lines: DiffLine[]): DiffLine {
  const count = (kind: DiffLine["kind"], word: string): string | false => {
    const { length } = lines.filter((line) => line.kind === kind);
    return length > 0 && counted(length, word);
  };
  const counts = [count("removed", "removed line"), count("added", "added line"), count("same", "unchanged line")];
  return note(`… ${joined(", ", ...counts, count("note", "heading"))}`);
}
