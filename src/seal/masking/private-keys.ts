// A key in a log is seldom a clean PEM file: its lines are numbered, quoted or part of a diff, and either end may be
// cut off. So a key is taken to be long runs of Base64 that lie close together, next to a BEGIN or an END line.
import type { Rule, Secret } from "./rule.ts";

const PART =
  /(BEGIN|END)[ +][A-Z\d +]{0,24}PRIVATE[ +]KEY(?: BLOCK)?|(?<![A-Za-z\d+/])[A-Za-z\d+/]{40}[A-Za-z\d+/]*=*/g;
/** Room for a line's prefix, and for an encrypted key's headers. */
const MAX_GAP = 200;
/** The next line, if it is the short one with which a cut key ends. */
const CUT_LINE = /-*\r?\n[^A-Za-z\n]{0,16}[A-Za-z\d+/]{8,}=*(?![A-Za-z\d+/=]| [a-z])/y;

const kind = "private-key";

function* find(text: string): Iterable<Secret> {
  let begun = false;
  /** Where the present series of runs starts, if there is one, and where its last part ends. */
  let start: number | undefined;
  let end = 0;

  function* cutShort(): Iterable<Secret> {
    if (!begun) return;
    CUT_LINE.lastIndex = end;
    const line = CUT_LINE.exec(text)?.[0];
    if (line) yield { start: start ?? end + line.indexOf("\n") + 1, end: end + line.length, kind };
    else if (start !== undefined) yield { start, end, kind };
  }

  for (const { 0: part, 1: edge, index } of text.matchAll(PART)) {
    if (!edge && !(/[a-z]/.test(part) && /[A-Z]/.test(part))) continue;
    if (edge === "BEGIN" || index - end > MAX_GAP) {
      yield* cutShort();
      begun = edge === "BEGIN";
      start = undefined;
    }
    if (edge === "END") {
      if (start === undefined) yield* cutShort();
      else yield { start, end: end + text.slice(end, index).replace(/\s?-*$/, "").length, kind };
      begun = false;
      start = undefined;
    }
    if (!edge) start ??= index;
    end = index + part.length;
  }
  yield* cutShort();
}

/** Which of these lines hold part of a key. Patches and notebooks keep each line as a string of its own. */
export function* keyLines(lines: readonly string[]): Iterable<number> {
  let line = 0;
  let lineStart = 0;
  for (const { start, end } of find(lines.join("\n"))) {
    for (; lineStart < end; lineStart += lines[line++]!.length + 1) {
      if (lineStart + lines[line]!.length > start) yield line;
    }
  }
}

export const privateKeyRule: Rule = {
  clues: [{ keywords: ["VATE KEY", "VATE%20KEY", "VATE+KEY"], confirm: /VATE/y }],
  needsWholeText: true,
  find,
};
