// Credits the lines that cannot be matched by themselves, by what stands around them.
import { NO_PRINT } from "../../../format/statement.ts";
import type { Edit, Origin } from "../evidence.ts";
import { DISTINCT, hasWord, type Key, printOf } from "../lines.ts";
import type { FileCredits } from "./file-credits.ts";
import type { DiffSide } from "./file-history.ts";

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
export function matchUnprinted(file: FileCredits, side: DiffSide): void {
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
export async function joinShortLines(file: FileCredits, side: DiffSide): Promise<void> {
  const left = await shortLinesLeft(file, side);
  const takeLeft = (key: Key): Origin | undefined => left.get(key)?.pop() ?? takeStated(file, side, key);
  for (const [hunk, { keys }] of file.hunks[side].entries()) {
    const spelled = file.spelled[side][hunk]!;
    for (const step of [-1, 1]) {
      const open = file.open(side, hunk);
      for (const at of step < 0 ? open : open.reverse()) {
        const beside = spelled[at + step];
        if (beside) spelled[at] = keys[at] === "" ? { ...beside, masked: undefined } : takeLeft(keys[at]!);
      }
    }
  }
}

/** For each short line, the calls that have one left. */
async function shortLinesLeft(file: FileCredits, side: DiffSide): Promise<Map<Key, Origin[]>> {
  const left = new Map<Key, Origin[]>();
  for (const [edit, used] of file.used[side]) {
    if (edit.kind === "prints") continue;
    const isNew = side === "after" && edit.kind === "file" ? await file.commit.newInGit(edit) : undefined;
    const isShort = (key: Key): boolean => !hasWord(key) || (file.inParts.has(edit) && key.length < DISTINCT);
    const { keys, changed } = edit[side];
    for (const [at, key] of keys.entries()) {
      if (!changed[at] || used.has(at) || isNew?.[at] === false || !isShort(key)) continue;
      if (!left.get(key)?.push(edit.origin)) left.set(key, [edit.origin]);
    }
  }
  return left;
}

/** A statement may have one call's lines in several blocks, and a print does not show how long its line is. */
function takeStated(file: FileCredits, side: DiffSide, key: Key): Origin | undefined {
  const used = file.used[side];
  const isOfCommit = ({ run, event }: Origin): boolean =>
    [...used.keys()].some(({ origin }) => origin.event === event && origin.run.runId === run.runId);
  const places = file.histories.flatMap((one) =>
    one.hasPrints && !hasWord(key) ? one.placesOf(side, printOf(key)) : [],
  );
  const place = places.find(
    ({ edit, at }) => !used.get(edit)?.has(at) && (file.commit.owns(edit) || isOfCommit(edit.origin)),
  );
  if (place) used.set(place.edit, (used.get(place.edit) ?? new Set<number>()).add(place.at));
  return place?.edit.origin;
}
