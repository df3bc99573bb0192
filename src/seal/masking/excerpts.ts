// A long string is mostly a file or a command's output, with a clue here and there. Only the lines around the clues
// are decoded and searched.
import type { Rule } from "./rule.ts";
import { type MaskedText, maskText, type OnSecret } from "./text.ts";

type Excerpt = { start: number; end: number };

/** How many bytes are searched, at the least, on each side of a clue. */
const MARGIN = 512;
const LINE_BREAK = Buffer.from("\\n");
const BACKSLASH = LINE_BREAK[0];

/** A break after another backslash may be none. */
function lineStart(written: Buffer, at: number): number {
  let found = at > 0 ? written.lastIndexOf(LINE_BREAK, at) : -1;
  while (found > 0 && written[found - 1] === BACKSLASH) found = written.lastIndexOf(LINE_BREAK, found - 1);
  return found < 0 ? 0 : found + LINE_BREAK.length;
}

function lineEnd(written: Buffer, at: number): number {
  let found = written.indexOf(LINE_BREAK, at);
  while (found > 0 && written[found - 1] === BACKSLASH) found = written.indexOf(LINE_BREAK, found + 1);
  return found < 0 ? written.length : found + LINE_BREAK.length;
}

/** Whole lines around each place, in order and apart. */
function excerptsAround(written: Buffer, places: readonly number[]): Excerpt[] {
  const excerpts: Excerpt[] = [];
  for (const at of places) {
    const last = excerpts.at(-1);
    if (last && at + MARGIN < last.end) continue;
    if (last?.end === written.length) break;
    const [start, end] = [lineStart(written, at - MARGIN), lineEnd(written, at + MARGIN)];
    if (last && start <= last.end) last.end = end;
    else excerpts.push({ start, end });
  }
  return excerpts;
}

/** `written` is a JSON string without its quotes, and `places` are its clues, in order. Undefined if nothing is masked. */
export function maskAround(
  written: Buffer,
  places: readonly number[],
  rules: readonly Rule[],
  found?: OnSecret,
): MaskedText | undefined {
  const decoded = (start: number, end?: number): string => JSON.parse(`"${written.toString("utf8", start, end)}"`);
  let [text, count, done] = ["", 0, 0];
  for (const { start, end } of excerptsAround(written, places)) {
    const masked = maskText(decoded(start, end), rules, { found });
    if (masked.count === 0) continue;
    text += decoded(done, start) + masked.text;
    count += masked.count;
    done = end;
  }
  return count === 0 ? undefined : { text: text + decoded(done), count };
}
