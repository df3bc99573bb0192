import type { TextExcerpt } from "../protocol.ts";

type ExcerptSize = { lines: number; characters: number };

export const BRIEF: ExcerptSize = { lines: 10, characters: 900 };
/** More than this would stall the page. */
export const WHOLE: ExcerptSize = { lines: 20_000, characters: 1_000_000 };

const LEAD = 120;

/** The start of a text, or its end; or the part around what the reader is looking for. */
export function excerptOf(
  whole: string,
  { lines, characters }: ExcerptSize,
  sought?: RegExp,
  fromEnd = false,
): TextExcerpt {
  const text = whole.trimEnd();
  const startingAt = (start: number): string =>
    text
      .slice(start, start + characters)
      .split("\n", lines)
      .join("\n");
  const found = sought ? text.search(sought) : -1;
  let start = 0;
  if (found >= startingAt(0).length) start = Math.max(text.lastIndexOf("\n", found) + 1, found - LEAD);
  else if (found < 0 && fromEnd)
    start = text.length - text.slice(-characters).split("\n").slice(-lines).join("\n").length;
  const part = startingAt(start);
  return { text: part.toWellFormed(), before: start > 0, after: start + part.length < text.length };
}
