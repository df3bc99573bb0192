// Credits the lines that cannot be matched by themselves, by what stands around them.
import { NO_PRINT } from "../../../format/statement.ts";
import type { Edit } from "../evidence.ts";
import { DISTINCT, hasWord, type Key, tally } from "../lines.ts";
import type { FileCredits } from "./file-credits.ts";
import type { Side } from "./file-history.ts";

/** A write of the whole file does not say what it replaced. It removed a hunk's lines if it has the hunk's result. */
export function matchWhatWritesDropped(file: FileCredits): void {
  const isPartOfCommit = (edit: Edit): boolean =>
    file.used.after.has(edit) || (file.isInTime(edit) && !file.isOld(edit));
  for (const edit of file.histories.flatMap(({ whole }) => whole.filter(isPartOfCommit)).reverse()) {
    const text = `\n${edit.after.keys.join("\n")}\n`;
    for (const [hunk, { keys }] of file.hunks.after.entries()) {
      const open = file.open("before", hunk);
      const agrees = open.length > 0 && (keys.length > 0 ? text.includes(`\n${keys.join("\n")}\n`) : text === "\n\n");
      const addedByOthers = file.open("after", hunk).some((at) => keys[at] !== "");
      if (agrees && !addedByOthers) for (const at of open) file.spelled.before[hunk]![at] = edit.origin;
    }
  }
}

/** A statement of this very change may credit lines that it gives no print of, beside none that it does. */
export function matchUnprinted(file: FileCredits, side: Side): void {
  for (const edit of new Set(file.histories.flatMap((one) => one.placesOf(side, NO_PRINT).map(({ edit }) => edit)))) {
    if (!file.commit.owns(edit) || file.used[side].has(edit)) continue;
    for (const { hunk, at } of file.allOpen(side).slice(0, edit[side].keys.length))
      file.spelled[side][hunk]![at] = edit.origin;
  }
}

/**
 * A short line says nothing by itself, so it goes with a credited line beside it if a call of this commit has one like
 * it left over. White space is ignored, so a blank line always does.
 */
export async function joinShortLines(file: FileCredits, side: Side): Promise<void> {
  const left = tally(await shortLinesLeft(file, side));
  for (const [hunk, { keys }] of file.hunks[side].entries()) {
    const spelled = file.spelled[side][hunk]!;
    for (const step of [-1, 1]) {
      const open = file.open(side, hunk);
      for (const at of step < 0 ? open : open.reverse()) {
        const key = keys[at]!;
        if (!spelled[at + step] || !(key === "" || left.get(key))) continue;
        left.set(key, left.get(key)! - 1);
        spelled[at] = { ...spelled[at + step]!, masked: undefined };
      }
    }
  }
}

async function shortLinesLeft(file: FileCredits, side: Side): Promise<Key[]> {
  const left: Key[] = [];
  for (const [edit, used] of file.used[side]) {
    const isNew = side === "after" && edit.kind === "file" ? await file.commit.newInGit(edit) : undefined;
    const isShort = (key: Key): boolean => !hasWord(key) || (file.inParts.has(edit) && key.length < DISTINCT);
    const { keys, changed } = edit[side];
    for (const [at, key] of keys.entries())
      if (changed[at] && !used.has(at) && isNew?.[at] !== false && isShort(key)) left.push(key);
  }
  return left;
}
