// Credits the lines that a commit and an edit both change.
import type { Edit } from "../evidence.ts";
import { type Key, tally } from "../lines.ts";
import type { FileCredits } from "./file-credits.ts";
import type { DiffSide } from "./file-history.ts";
import { originOf } from "./masked.ts";
import { isTelling, type Match, matchesIn } from "./match.ts";

/** A line that more edits of a file have than this is a common one. */
const COMMON = 2;

/** The best matches come first: by rank, then the longest, then the latest. */
export async function matchWholeLines(file: FileCredits, side: DiffSide): Promise<void> {
  const hunks = file.hunks[side];
  const matches = file.histories.flatMap((one) => matchesIn(hunks, side, one, (edit) => file.isInTime(edit)));
  const ranked = matches.map((match) => ({ match, rank: rankOf(match.edit, file), length: match.end - match.start }));
  ranked.reverse().sort((a, b) => a.rank - b.rank || b.length - a.length || b.match.edit.at - a.match.edit.at);
  let copies: Map<Key, number> | undefined;
  for (const { match, length } of ranked) {
    const { edit, hunk, start, end, history } = match;
    if (file.open(side, hunk, start, end).length === 0) continue;
    const isCommon = (key: Key): boolean => {
      copies ??= tally(hunks.flatMap(({ keys }) => keys));
      return copies.get(key)! > 1 || history.placesOf(side, key).length > COMMON;
    };
    const isOwn = length === edit[side].keys.length && file.commit.owns(edit);
    if (isOwn || isTelling(match, side, hunks[hunk]!.keys, isCommon)) await credit(file, match, side);
  }
}

/** What is newer than the parent comes before what is older, and a proof before a statement. */
const rankOf = (edit: Edit, file: FileCredits): number =>
  (file.isOld(edit) ? 3 : 0) + (edit.kind !== "prints" ? 0 : file.commit.owns(edit) ? 1 : 2);

async function credit(file: FileCredits, match: Match, side: DiffSide): Promise<void> {
  const { edit, hunk, start, end, offset } = match;
  const { keys, changed } = edit[side];
  const used = file.used[side].get(edit) ?? new Set<number>();
  const open = file.open(side, hunk, start, end);
  const counts = side === "after" ? await testOfAdded(file, match) : testOfRemoved(file, match);
  const direct = open.filter((at) => changed[at + offset] && !used.has(at + offset) && counts(at + offset));
  if (direct.length === 0) return;
  const spelled = file.spelled[side][hunk]!;
  for (const at of direct) {
    used.add(at + offset);
    spelled[at] = originOf(edit, keys[at + offset]!);
  }
  file.used[side].set(edit, used);
  if (direct.length === open.length) return;

  // Git may take another of two equal lines for the changed one, or show a line that was only moved.
  const spare = tally(keys.filter((_, at) => changed[at] && !used.has(at)));
  const other = file.hunks[side === "after" ? "before" : "after"][hunk]!;
  const moved = new Set(other.keys.filter((_, at) => other.changed[at]));
  for (const at of open) {
    const key = keys[at + offset]!;
    if (spelled[at] || changed[at + offset] || !(spare.get(key) || moved.has(key))) continue;
    spare.set(key, Math.max(0, (spare.get(key) ?? 0) - 1));
    spelled[at] = originOf(edit, key);
  }
}

/** A line counts unless it was undone, or the file had it before the edit, or an earlier commit has taken it. */
async function testOfAdded(file: FileCredits, match: Match): Promise<(at: number) => boolean> {
  const { edit, history } = match;
  const { keys, changed } = edit.after;
  const [start, end] = [match.start + match.offset, match.end + match.offset];
  const isNew = edit.kind === "file" ? await file.commit.newInGit(edit) : undefined;
  const parent = file.isOld(edit) ? await file.commit.parentText(edit) : "";
  // Where all that an edit adds is here, beside its own context, only the whole of it elsewhere can have taken it.
  const hasContext = keys.slice(start, end).some((key, at) => !changed[start + at] && key !== "");
  const fitsHere = hasContext && hasAllChanged(changed, start, end);
  const isElsewhere = parent !== "" && (!fitsHere || parent.includes(keys.join("\n")));
  const isTaken = (at: number): boolean => isElsewhere && parent.includes(surroundingsOf(edit, at));
  const good = new Set<number>();
  for (let at = start; at < end; at++) {
    const stood = changed[at] && isNew?.[at] !== false && history.stoodAt({ edit, at }, file.commit.authoredAt);
    if (stood && !isTaken(at)) good.add(at);
  }
  // Between two lines that count, one that seems undone or taken is only another copy of such a line.
  return (at) => good.has(at) || (good.has(at - 1) && good.has(at + 1) && isNew?.[at] !== false);
}

/** An old edit may have taken out another copy of these lines, so more of it must be here. */
function testOfRemoved(file: FileCredits, { edit, history, start, end, offset }: Match): () => boolean {
  const isWhole = hasAllChanged(edit.before.changed, start + offset, end + offset);
  if (edit.kind !== "prints" || file.commit.owns(edit))
    return () => isWhole || !file.isOld(edit) || file.used.after.has(edit);
  // Someone else may replace the same lines in another way, and has then taken nothing from this call.
  const isOfCall = ({ origin }: Edit): boolean =>
    origin.event === edit.origin.event && origin.run.runId === edit.origin.run.runId;
  const counts = [...file.used.after.keys()].some(isOfCall) || (isWhole && !history.statedAdditions.some(isOfCall));
  return () => counts;
}

const hasAllChanged = (changed: boolean[], start: number, end: number): boolean =>
  changed.indexOf(true) >= start && changed.lastIndexOf(true) < end;

/** A line between its neighbours, as a file would have it. A replaced text may start and end inside a line. */
function surroundingsOf({ kind, after: { keys } }: Edit, at: number): string {
  const [isFirst, isLast] = [at <= 1, at >= keys.length - 2].map((isEnd) => isEnd && kind === "text");
  return `${isFirst ? "" : "\n"}${keys.slice(Math.max(0, at - 1), at + 2).join("\n")}${isLast ? "" : "\n"}`;
}
