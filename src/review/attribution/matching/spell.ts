// Which of the lines that a commit changes in one file a recorded call spells.
import type { FileCredits, Spelled } from "./file-credits.ts";
import { joinShortLines, matchUnprinted, matchWhatWritesDropped } from "./leftovers.ts";
import { matchPartsOfLines, matchPartsOfNewLines } from "./parts-of-lines.ts";
import { matchWholeLines } from "./whole-lines.ts";

/** The surest evidence goes first, and each step looks only at the lines that are still open. */
export async function spell(file: FileCredits): Promise<Spelled> {
  await matchWholeLines(file, "after");
  await matchWholeLines(file, "before");
  await matchPartsOfLines(file);
  matchPartsOfNewLines(file);
  matchWhatWritesDropped(file);
  for (const side of ["before", "after"] as const) {
    matchUnprinted(file, side);
    await joinShortLines(file, side);
  }
  return file.spelled;
}
