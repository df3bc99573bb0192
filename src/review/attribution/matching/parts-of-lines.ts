// Credits the lines of which an edit changed only a part.
import { fitsParts } from "../../../model/text.ts";
import type { Edit } from "../evidence.ts";
import { DISTINCT, type Key, type Passage } from "../lines.ts";
import type { FileCredits } from "./file-credits.ts";
import { SECOND } from "./file-history.ts";
import { originOf, partsOfMasked } from "./masked.ts";
import { rewritesOf } from "./rewrites.ts";

/** Makes the edits, in order, in the lines that the commit removes, and looks for the results among those it adds. */
export async function matchPartsOfLines(file: FileCredits): Promise<void> {
  const { hunks, spelled, commit } = file;
  const edits = file.histories.flatMap(({ partial }) => partial).filter((edit) => file.isInTime(edit));
  for (const [hunk, { keys }] of edits.length > 0 ? hunks.after.entries() : []) {
    const added = file.open("after", hunk);
    const { keys: former, changed } = hunks.before[hunk]!;
    if (added.length === 0 || !changed.includes(true)) continue;
    const made = replay(edits, new Set(former.filter((_, at) => changed[at])), commit.authoredAt);
    const masked = [...made.keys()].map((key) => ({ key, parts: partsOfMasked(key) })).filter(({ parts }) => parts);
    const asMade = (key: Key): Key =>
      made.has(key) ? key : (masked.find(({ parts }) => fitsParts(parts!, key, 1))?.key ?? key);
    for (const at of added) {
      const key = asMade(keys[at]!);
      const { edit, from } = made.get(key) ?? {};
      if (!edit || (file.isOld(edit) && (await commit.parentText(edit)).includes(`\n${keys[at]}\n`))) continue;
      if (!standsAt(edit, keys, at) && isRepeated(hunks.after, keys[at]!)) continue;
      spelled.after[hunk]![at] = originOf(edit, key);
      file.inParts.add(edit);
      for (const used of Object.values(file.used)) if (!used.has(edit)) used.set(edit, new Set());
      const source = file.open("before", hunk).find((line) => former[line] === from);
      if (source !== undefined) spelled.before[hunk]![source] = edit.origin;
    }
  }
}

const isRepeated = (hunks: Passage[], key: Key): boolean =>
  hunks.flatMap(({ keys }) => keys.filter((other) => other === key)).length > 1;

/** Whether a replaced text of several lines, which starts or ends in this line, goes on in the line beside it. */
function standsAt({ after: { keys: text } }: Edit, keys: Key[], at: number): boolean {
  const pair = (from: number): string => `${keys[from]}\n${keys[from + 1]}`;
  const [start, end] = [text.slice(0, 2).join("\n"), text.slice(-2).join("\n")];
  return text.length === 1 || pair(at).includes(start) || pair(at - 1).includes(end);
}

/** Each line that the edits may have made of these, with the last edit of it. One that was changed again by `time` is gone. */
function replay(edits: Edit[], lines: Set<Key>, time: number): Map<Key, { edit: Edit; from: Key }> {
  const made = new Map<Key, { edit: Edit; from: Key }>();
  for (const edit of edits) {
    for (const line of [...made.keys(), ...lines]) {
      const results = rewritesOf(edit, line);
      const from = lines.has(line) ? line : made.get(line)!.from;
      if (results.length > 0 && edit.at < time + SECOND && edit.before.keys.length === 1) made.delete(line);
      for (const result of results) made.set(result, { edit, from });
    }
  }
  return made;
}

/** An edit of a line that no commit has had yet shows nothing of that line but its own words, if they are distinct. */
export function matchPartsOfNewLines(file: FileCredits): void {
  const { hunks, spelled, commit } = file;
  const open = file.allOpen("after");
  for (const history of open.length > 0 ? file.histories : []) {
    for (const edit of history.partial) {
      const [[was = ""], [words = "", more]] = [edit.before.keys, edit.after.keys];
      if (more !== undefined || words.length < DISTINCT || file.used.after.has(edit)) continue;
      if (!file.isInTime(edit) || file.isOld(edit) || !history.stoodAt({ edit, at: 0 }, commit.authoredAt)) continue;
      const [line, other] = open.filter(({ hunk, at }) => hunks.after[hunk]!.keys[at]!.includes(words));
      const isOfKnownLine = (): boolean => hunks.before.some(({ keys }) => keys.some((key) => key.includes(was)));
      if (line && !other && !isOfKnownLine()) spelled.after[line.hunk]![line.at] ??= edit.origin;
    }
  }
}
