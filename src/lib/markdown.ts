/** Untrusted text in GitHub's Markdown. Both forms are one line, and read the same in a table's cell as out of it. */
import { printable } from "./printable.ts";

/** What GitHub makes a link, a mention, a reference or an emoji of, even when it is escaped. Only code is spared. */
const LINKED = /@|:\/\/|www\.|#\d|gh-\d|\b[0-9a-f]{7,40}\b|:[\w+-]+:/i;
const INLINE_MARKUP = /[\\`*_[\]<>&|~$#]/g;
/** The start of a list, a rule or a heading's underline. */
const BLOCK_MARKUP = /^(\d+(?=[.)]\s|[.)]$)|(?=[-+=]))/;

function codeSpan(text: string): string {
  if (text === "") return "";
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = "`".repeat(longest + 1);
  // One space on each side is dropped by the reader, unless there is nothing else.
  const pad = /^[` ]|[` ]$/.test(text) && /[^ ]/.test(text) ? " " : "";
  return fence + pad + text + pad + fence;
}

/** As code. Pipes stand between the spans: inside one, readers disagree on whether an escaped pipe ends the cell. */
export const markdownCode = (text: string): string => printable(text).split("|").map(codeSpan).join("\\|");

/** As prose, in which a word that GitHub would link is set as code. */
export const markdownText = (text: string): string =>
  printable(text)
    .trim()
    .replace(/[^ ]+/g, (word) => (LINKED.test(word) ? markdownCode(word) : word.replace(INLINE_MARKUP, "\\$&")))
    .replace(BLOCK_MARKUP, "$1\\");
