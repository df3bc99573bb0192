// How two values differ, as lines for a person.
import { structuredPatch } from "diff";
import { counted } from "../../lib/counted.ts";
import type { Plain } from "../../lib/json/canonical.ts";

/** Finding the fewest edits takes time in proportion to their number times the length. */
const MAX_EDITS = 200;
const CONTEXT = 2;
const MAX_LINES = 40;
const MAX_WIDTH = 160;

/** One member a line, with texts unescaped. Two values that differ never have the same lines. */
function linesOf(value: Plain, path = ""): string[] {
  const named = (text: string): string => (path ? `${path}: ${text}` : text);
  if (typeof value === "string" && value.includes("\n"))
    return [named("|"), ...value.split("\n").map((line) => `  ${line}`)];
  const members = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (members.length === 0) return [named(JSON.stringify(value))];
  return members.flatMap(([name, member]) => {
    if (Array.isArray(value)) return linesOf(member, `${path}[${name}]`);
    return linesOf(member, `${path}${path && "."}${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}`);
  });
}

/** Lines that start with `-`, `+`, a space or `…`. They are untrusted. */
export function diffValues(before: Plain | undefined, after: Plain | undefined, full = false): string[] {
  const [a = [], b = []] = [before, after].map((value) => (value === undefined ? [] : linesOf(value)));
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const [restA = [], restB = []] = [a, b].map((lines) => lines.slice(Math.max(0, same - CONTEXT)));
  const text = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");
  const patch = structuredPatch("", "", text(restA), text(restB), "", "", {
    context: CONTEXT,
    maxEditLength: MAX_EDITS,
  });
  const shown = (lines: string[]): string[] => (full ? lines : shortened(lines));
  const lines = patch
    ? shown(patch.hunks.flatMap(({ lines }, index) => (index > 0 ? ["…", ...lines] : lines)))
    : [...shown(a.slice(same).map((line) => `-${line}`)), ...shown(b.slice(same).map((line) => `+${line}`))];
  return full ? lines : lines.map((line) => narrowed(line, lines));
}

const shortened = (lines: string[]): string[] =>
  lines.length <= MAX_LINES
    ? lines
    : [...lines.slice(0, MAX_LINES), `… ${counted(lines.length - MAX_LINES, "more line")}`];

/** Of a long line, the part around where it departs from the line most like it on the other side. */
function narrowed(line: string, lines: string[]): string {
  if (line.length <= MAX_WIDTH) return line;
  let departs = 1;
  for (const other of lines.filter(([sign]) => sign === { "-": "+", "+": "-" }[line[0]!])) {
    let at = 1;
    while (at < line.length && line[at] === other[at]) at++;
    departs = Math.max(departs, at);
  }
  const from = departs < MAX_WIDTH - 20 ? 1 : departs - MAX_WIDTH / 2;
  const to = from + MAX_WIDTH;
  return `${line[0]}${from > 1 ? "…" : ""}${line.slice(from, to)}${to < line.length ? "…" : ""}`.toWellFormed();
}
