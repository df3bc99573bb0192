// OpenCode moves large outputs to one folder for all sessions, so a row can name a file that is another session's.
// A file counts as a call's only if the row's excerpt shows that it was cut from it.
import { encode } from "../../lib/json/bytes.ts";

/** Most tools keep the first lines, and say how much is left out. */
const HEAD = /\n\n\.\.\.(\d+) (bytes|lines) truncated\.\.\.\n\n.* saved to: .*\n.*$/;
/** The shell keeps the last lines, and adds a note if the command was killed. */
const TAIL = /^\.\.\.output truncated\.\.\.\n\nFull output saved to: .*\n\n/;
const SHELL_NOTE = /\n\n<(shell|bash)_metadata>\n[^<]*<\/\1_metadata>$/;
/** The shell gives no size, and a shorter ending could be that of any output. */
const LEAST_TAIL = 100;

export function isExcerptOf(excerpt: string, whole: string): boolean {
  const opening = TAIL.exec(excerpt)?.[0];
  if (opening) {
    const tail = excerpt.slice(opening.length).replace(SHELL_NOTE, "");
    return tail.trim().length >= LEAST_TAIL && whole.endsWith(tail);
  }
  const cut = HEAD.exec(excerpt);
  if (!cut) return false;
  const head = excerpt.slice(0, cut.index);
  const sizeOf = cut[2] === "bytes" ? (text: string) => encode(text).length : countLines;
  return whole.startsWith(head) && sizeOf(whole) - sizeOf(head) === Number(cut[1]);
}

function countLines(text: string): number {
  let count = 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
