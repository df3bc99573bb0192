// An edit as lines that were added, removed or left alone. Texts are compared whole, and only then folded.
import { diffArrays } from "diff";
import type { FileChange } from "../../agents/actions.ts";

export interface DiffLine {
  /** A `note` is no line of the file: it names a file or a hunk, or says what a fold leaves out. */
  kind: "added" | "removed" | "same" | "note";
  text: string;
}

const SIGNS = { added: "+", removed: "-", same: " ", note: "" };

export const spellLine = ({ kind, text }: DiffLine): string => SIGNS[kind] + text;

export const isChange = ({ kind }: DiffLine): boolean => kind === "added" || kind === "removed";

export const note = (text: string): DiffLine => ({ kind: "note", text });

/** Comparing takes time by the square of this. Only lines that both texts have count towards it. */
const MAX_MOVED_LINES = 2000;

export function diffOf({ diff, content, replacements = [] }: FileChange): DiffLine[] {
  if (diff !== undefined) return patchLines(diff);
  if (content) return compareTexts("", content.string() ?? "");
  return replacements.flatMap(({ before, after }, index) => {
    const lines = compareTexts(before.string() ?? "", after.string() ?? "");
    return index > 0 ? [note("@@"), ...lines] : lines;
  });
}

/** What both texts do alike with line ends is not shown, and what they do differently is a change. */
function compareTexts(...texts: [before: string, after: string]): DiffLine[] {
  const lineEnd = texts.some((text) => /(?<!\r)\n/.test(text)) ? "\n" : "\r\n";
  const ended = texts.every((text) => text === "" || text.endsWith("\n"));
  const [before, after] = texts.map((text) => (text ? text.split(lineEnd).slice(0, ended ? -1 : undefined) : []));
  return compare(before!, after!);
}

function compare(before: string[], after: string[]): DiffLine[] {
  const sharedWith = (own: string[], other: Set<string>): string[] => own.filter((line) => other.has(line));
  const parts = diffArrays(sharedWith(before, new Set(after)), sharedWith(after, new Set(before)), {
    maxEditLength: MAX_MOVED_LINES,
  });
  const kept = parts?.flatMap(({ added, removed, value }) => (added || removed ? [] : value)) ?? [];
  const lines = parts ? [] : [note("@@ Too many lines have moved to compare: this is the old text, and then the new")];
  let [old, now] = [0, 0];
  for (const text of [...kept, undefined]) {
    for (; before[old] !== text; old++) lines.push({ kind: "removed", text: before[old]! });
    for (; after[now] !== text; now++) lines.push({ kind: "added", text: after[now]! });
    if (text !== undefined) lines.push({ kind: "same", text });
    [old, now] = [old + 1, now + 1];
  }
  return lines;
}

/** A model's patch often removes lines only to add them again, so each run of changes is compared too. */
function patchLines(patch: string): DiffLine[] {
  const parts: DiffLine[][] = [];
  let [before, after]: [string[], string[]] = [[], []];
  const [header = ""] = /^--- .*\r?\n\+\+\+ .*(?=\r?\n@@)/.exec(patch) ?? [];
  for (const line of patch.slice(header.length).split(/\r?\n/)) {
    if (line.startsWith("-")) before.push(line.slice(1));
    else if (line.startsWith("+")) after.push(line.slice(1));
    else {
      if (before.length + after.length > 0) parts.push(compare(before, after));
      [before, after] = [[], []];
      if (line) parts.push([line.startsWith(" ") ? { kind: "same", text: line.slice(1) } : note(line)]);
    }
  }
  return [...parts, compare(before, after)].flat();
}
