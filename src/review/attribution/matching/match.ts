// Finds the stretches in which a commit's diff of a file and a recorded edit have the same lines.
import { NO_PRINT } from "../../../format/statement.ts";
import type { Edit } from "../evidence.ts";
import { DISTINCT, hasWord, type Key, type Passage, printOf } from "../lines.ts";
import type { DiffSide, FileHistory } from "./file-history.ts";

/** Lines `start` to `end` of a hunk are those of the edit, `offset` further on. */
export interface Match {
  history: FileHistory;
  edit: Edit;
  hunk: number;
  start: number;
  end: number;
  offset: number;
}

/** A line such as `}` is in very many edits. Only the latest are tried: the others are found by their neighbours. */
const TRIED = 12;

export function matchesIn(
  hunks: Passage[],
  side: DiffSide,
  history: FileHistory,
  isInTime: (edit: Edit) => boolean,
): Match[] {
  const matches: Match[] = [];
  for (const [hunk, { keys, changed }] of hunks.entries()) {
    if (!changed.includes(true)) continue;
    const spellings = [
      keys.map((key) => history.maskedAs(key) ?? key),
      ...(history.hasPrints ? [keys.map(printOf)] : []),
    ];
    // A line with no word is looked for only if no changed line beside it can lead to it.
    const isLead = (at: number): boolean => changed[at] === true && hasWord(keys[at]!);
    const isStart = (at: number): boolean => isLead(at) || (changed[at]! && !isLead(at - 1) && !changed[at + 1]);
    /** How far the last match reached, for each edit and offset. */
    const reached = new Map<Edit, Map<number, number>>();
    for (const lines of spellings) {
      for (let at = 0; at < lines.length; at++) {
        const places = isStart(at) ? history.placesOf(side, lines[at]!) : [];
        for (let next = places.length - 1, tried = 0; next >= 0 && tried < TRIED; next--) {
          const { edit, at: there } = places[next]!;
          if (!isInTime(edit)) continue;
          tried++;
          const offset = there - at;
          if (at < (reached.get(edit)?.get(offset) ?? 0)) continue;
          const { start, end } = extent(lines, edit[side].keys, at, offset);
          reached.set(edit, (reached.get(edit) ?? new Map()).set(offset, end));
          matches.push({ history, edit, hunk, start, end, offset });
        }
      }
    }
  }
  return matches;
}

function extent(lines: Key[], others: Key[], at: number, offset: number): { start: number; end: number } {
  const agree = (line: number): boolean =>
    line >= 0 && line < lines.length && (lines[line] === others[line + offset] || others[line + offset] === NO_PRINT);
  let [start, end] = [at, at + 1];
  while (agree(start - 1)) start--;
  while (agree(end)) end++;
  return { start, end };
}

/**
 * Whether a match is more than chance: it has two lines with a word in them, or one long line that is not common, or
 * all of a file. A statement's lines met that test when it was made, and so need only be there whole.
 */
export function isTelling(
  { edit, start, end }: Match,
  side: DiffSide,
  keys: Key[],
  isCommon: (key: Key) => boolean,
): boolean {
  const words = keys.slice(start, end).filter(hasWord);
  const isWhole = end - start === edit[side].keys.length && (edit.kind === "file" || edit.kind === "prints");
  const [word] = words;
  if (word === undefined) return isWhole && edit.kind === "file";
  return isWhole || words.length > 1 || (word.length >= DISTINCT && (end - start > 1 || !isCommon(word)));
}
