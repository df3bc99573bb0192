// Lines as attribution compares them.
import { sha256 } from "#platform";
import { PRINT_LENGTH, START_LINES } from "../../format/statement.ts";

/** A line without its white space. */
export type Key = string;

export const keyOf = (line: string): Key => line.replace(/\s+/g, "");

/** What stands for a line in a statement. */
export const printOf = (key: Key): string =>
  Buffer.from(sha256(key).slice(0, 2 * PRINT_LENGTH), "hex")
    .toString("base64url")
    .slice(0, PRINT_LENGTH);

export const startOf = (keys: Key[]): string => keys.slice(0, START_LINES).map(printOf).join("");

/** From this many characters on, a line is unlikely to be the same by chance. */
export const DISTINCT = 12;

export const hasWord = (key: Key): boolean => /[a-zA-Z0-9\u00c0-\uffff]/.test(key);

export const linesIn = (text: string): string[] => (text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/));

/** Neighbouring lines, before or after a change, and which of them it changed. */
export interface Passage {
  keys: Key[];
  changed: boolean[];
}

export function tally<T>(items: readonly T[]): Map<T, number> {
  const counts = new Map<T, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

/**
 * Which lines are new beside the other text: those of which there are more copies now. Of several copies, the old ones
 * are those that kept both neighbours, or else one.
 */
export function newIn(lines: readonly string[], other: readonly string[]): boolean[] {
  const [now, old] = [tally(lines), tally(other)];
  const isNew = lines.map((line) => now.get(line)! > (old.get(line) ?? 0));
  const inDoubt = new Set(lines.filter((line, at) => isNew[at] && old.has(line)));
  for (const neighbours of inDoubt.size > 0 ? [[-1, 1], [-1], [1]] : []) {
    const placeIn = (all: readonly string[], at: number): string =>
      [0, ...neighbours].map((step) => all[at + step]).join("\n");
    const places = new Set(other.flatMap((line, at) => (inDoubt.has(line) ? placeIn(other, at) : [])));
    for (const [at, line] of lines.entries()) {
      if (!isNew[at] || !old.get(line) || !places.has(placeIn(lines, at))) continue;
      isNew[at] = false;
      old.set(line, old.get(line)! - 1);
    }
  }
  return isNew;
}

/** The two sides of a replacement. What they start and end with is context, and so is what both have in between. */
export function passagesOf(before: string[], after: string[]): { before: Passage; after: Passage } {
  let [start, end] = [0, 0];
  const shorter = Math.min(before.length, after.length);
  while (start < shorter && before[start] === after[start]) start++;
  while (start + end < shorter && before.at(-1 - end) === after.at(-1 - end)) end++;
  const middleOf = (lines: string[]): string[] => lines.slice(start, lines.length - end);
  const [removed, added] = [newIn(middleOf(before), middleOf(after)), newIn(middleOf(after), middleOf(before))];
  const onlyMoves = ![...removed, ...added].includes(true);
  const passage = (lines: string[], middle: boolean[]): Passage => ({
    keys: lines.map(keyOf),
    changed: lines.map((_, at) => at - start in middle && (onlyMoves || middle[at - start]!)),
  });
  return { before: passage(before, removed), after: passage(after, added) };
}

/** The two sides of a hunk, whose lines start with `+`, `-` or a space. */
export function sidesOf(lines: readonly string[]): { before: Passage; after: Passage } {
  const [before, after]: Passage[] = [0, 1].map(() => ({ keys: [], changed: [] }));
  for (const line of lines) {
    const [sign, key] = [line[0], keyOf(line.slice(1))];
    if (sign === "-" || sign === " ") add(before!, key, sign === "-");
    if (sign === "+" || sign === " ") add(after!, key, sign === "+");
  }
  return { before: before!, after: after! };
}

function add({ keys, changed }: Passage, key: Key, isChanged: boolean): void {
  keys.push(key);
  changed.push(isChanged);
}
