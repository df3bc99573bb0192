// Fitting untrusted text to a terminal. A line that the terminal wrapped could start with words that look like ours.
import { defused, printable } from "../lib/printable.ts";

const MAYBE_WIDE = /[\u1100-\uffff]/;

/** A character's width in cells. When in doubt it says 2, since a line that is too short does no harm. */
const cellsOf = (character: string): number =>
  !MAYBE_WIDE.test(character) || /[\u2010-\u2027\u2190-\u21ff\u2500-\u257f✓✗≥]/.test(character) ? 1 : 2;

export const widthOf = (text: string): number => [...text].reduce((cells, one) => cells + cellsOf(one), 0);

/** How much of the text fits in that many cells. */
function fitting(text: string, width: number): number {
  // Wrapping can bring `::` to the start of a line, where it takes more room once defused.
  const start = text.slice(0, width);
  let [length, cells] = [0, defused(start).length - start.length];
  if (cells === 0 && !MAYBE_WIDE.test(start)) return start.length;
  for (const character of text) {
    cells += cellsOf(character);
    if (cells > width) break;
    length += character.length;
  }
  return length;
}

/** One printable line of at most that width. */
export function fit(text: string, width: number): string {
  const line = defused(printable(text.slice(0, 2 * width + 1)));
  return fitting(line, width) === line.length ? line : `${line.slice(0, fitting(line, width - 1))}…`;
}

/** Printable lines of at most that width, broken after a space where there is one. */
export const wrap = (text: string, width: number): Iterable<string> =>
  // Most lines need nothing, and this is much cheaper to find out.
  text.length <= width && !/[^ -~]/.test(text) && defused(text) === text ? [text] : broken(text, width);

function* broken(text: string, width: number): Generator<string> {
  let rest = defused(printable(text));
  for (let end = fitting(rest, width); end < rest.length; end = fitting(rest, width)) {
    const space = rest.slice(0, end).lastIndexOf(" ");
    if (space > end / 2) end = space + 1;
    yield rest.slice(0, end);
    rest = rest.slice(end);
  }
  yield rest;
}

/** Undefined when the output is not a terminal. */
export const terminalWidth: number | undefined = process.stdout.columns
  ? Math.max(process.stdout.columns, 50)
  : undefined;
