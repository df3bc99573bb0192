// An entry's texts, cut to be shown.
import { joined, withoutColours } from "../../src/model/text.ts";
import type { DiffLine } from "../../src/review/timeline/edit-diff.ts";
import type { TimelineEntry } from "../../src/review/timeline/entry.ts";
import { type FoldSize, foldDiff } from "../../src/review/timeline/fold.ts";
import type { PageStep, TextExcerpt } from "../protocol.ts";

type ExcerptSize = { lines: number; characters: number; diff: FoldSize };

export const BRIEF: ExcerptSize = { lines: 10, characters: 900, diff: { lines: 30, characters: 3000, context: 2 } };
/** More than this would stall the page. */
export const WHOLE: ExcerptSize = {
  lines: 20_000,
  characters: 1_000_000,
  diff: { lines: 20_000, characters: 1_000_000, context: Infinity },
};

const LEAD = 120;

/** Each is there, if only as undefined, to take the place of the entry's own. */
type StepTexts = { [Name in "text" | "detail" | "arguments" | "diff" | "outcome" | "cut"]: PageStep[Name] };

export function textsToShow(
  { text, detail, arguments: others, outcome, action, type }: TimelineEntry,
  diff: DiffLine[] | undefined,
  size: ExcerptSize,
  sought: RegExp | undefined,
): StepTexts {
  const folded = diff && foldDiff(diff, size.diff, sought);
  let cut = folded?.some((line, at) => line !== diff![at]) ?? false;
  const excerpt = (whole: string, fromEnd = false): TextExcerpt => {
    const part = excerptOf(whole, size, sought, fromEnd);
    cut ||= part.before + part.after > 0;
    return part;
  };
  const shortened = ({ kind, text }: DiffLine): DiffLine => {
    if (text.length <= size.characters) return { kind, text };
    const { before, after, text: part } = excerpt(text);
    const gap = (count: number): string | false => count > 0 && `[… ${count} characters]`;
    return { kind, text: joined(" ", gap(before), part, gap(after)) };
  };
  const texts = {
    text: excerpt(text),
    detail: detail && !diff ? excerpt(detail) : undefined,
    arguments: others ? excerpt(others) : undefined,
    diff: folded?.map(shortened),
    outcome: outcome && {
      ...outcome,
      output: excerpt(withoutColours(outcome.output), action === "command" || type === "check"),
    },
  };
  return { ...texts, cut };
}

/** The start of a text, or its end; or the part around what the reader is looking for. */
function excerptOf(
  whole: string,
  { lines, characters }: ExcerptSize,
  sought: RegExp | undefined,
  fromEnd: boolean,
): TextExcerpt {
  const text = whole.trimEnd();
  const startingAt = (start: number): string =>
    text
      .slice(start, start + characters)
      .split("\n", lines)
      .join("\n");
  const match = sought?.exec(text);
  let start = 0;
  if (match && match.index + match[0].length > startingAt(0).length)
    start = Math.max(text.lastIndexOf("\n", match.index) + 1, match.index - LEAD);
  else if (!match && fromEnd) start = text.length - text.slice(-characters).split("\n").slice(-lines).join("\n").length;
  const part = startingAt(start);
  return { text: part.toWellFormed(), before: start, after: text.length - start - part.length };
}
