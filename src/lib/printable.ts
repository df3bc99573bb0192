/** Control codes, line and paragraph separators, and the invisible characters that reorder or hide text. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;

const SHORT: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

const spell = (character: string): string => SHORT[character] ?? `\\u{${character.codePointAt(0)!.toString(16)}}`;

/** Untrusted text as one line that cannot move the cursor, change colours, or fake a line of ours. */
export const printable = (text: string): string => text.replace(UNPRINTABLE, spell);

/** The same for text of several lines, which keeps its tabs and line ends. */
export const printableLines = (text: string): string =>
  text.replace(/[^\t\n -~]+/g, (run, at) =>
    run.endsWith("\r") && text[at + run.length] === "\n" ? `${printable(run.slice(0, -1))}\r` : printable(run),
  );

/** JSON that is as safe to print, and still parses to the same value. */
export const printableJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(UNPRINTABLE, (character) =>
    character === "\n"
      ? character
      : character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );

/**
 * Lines that GitHub's runner will not obey. It takes `##[command]` anywhere, and `::command` after any indentation.
 * The escapes read the same in JSON.
 */
export function defused(lines: string): string {
  if (!/::|##\[/.test(lines)) return lines;
  return lines.replaceAll("##[", "##\\u005b").replace(/^([^\S\n]*)::/gm, "$1:\\u003a");
}
