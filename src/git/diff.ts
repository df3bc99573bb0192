// Takes one commit's diff apart. Lines stay bytes, held as Latin-1, so that a fingerprint covers them exactly.
import { textOf } from "./process.ts";

interface Hunk {
  /** The number of its first line in the file as the commit has it. */
  start: number;
  startBefore: number;
  /** Each starts with `+`, `-`, a space, or the `\` of git's note that the last line has no line feed. */
  lines: string[];
}

export interface FileDiff {
  path: string;
  /** Its path in the parent, which a new file lacks. */
  from: string | undefined;
  /** Its blob in the commit. A deleted file has none, and git names none where the content is the same. */
  blob: string | undefined;
  deleted: boolean;
  isSubmodule: boolean;
  isBinary: boolean;
  /** It is binary or a submodule, or it has a new mode or name, or no line of it changed. */
  beyondLines: boolean;
  /** What the diff says of the file besides its lines, without what differs from one place in history to another. */
  heading: string[];
  hunks: Hunk[];
}

const CONFLICT_MARK = /^-(<{7} |={7}\r?$|>{7} )/;

export function parseDiff(diff: string): FileDiff[] {
  return diff
    .split(/\n(?=diff --git )/)
    .slice(1)
    .map((section) => fileIn(section.split("\n")));
}

function fileIn(lines: string[]): FileDiff {
  const firstHunk = lines.findIndex((line) => line.startsWith("@@ "));
  const head = firstHunk < 0 ? lines : lines.slice(0, firstHunk);
  const said = (start: string): string | undefined => head.find((line) => line.startsWith(start))?.slice(start.length);
  const [ids = "", mode = ""] = said("index ")?.split(" ") ?? [];
  const blob = ids.split("..")[1];
  const [renamed, deleted] = [said("rename from "), said("deleted file mode ") !== undefined];
  // Unless the file is renamed, the first line has the same path twice.
  const pair = said("diff --git ")!;
  const path = unquoted(said("rename to ") ?? pair.slice((pair.length + 1) / 2).replace("b/", ""));
  const isBinary = said("Binary files ") !== undefined;
  const isSubmodule = [mode, said("new file mode "), said("deleted file mode ")].includes("160000");
  const hunks = firstHunk < 0 ? [] : hunksIn(lines.slice(firstHunk), said("remerge CONFLICT") !== undefined);
  return {
    path,
    from: said("new file mode ") ? undefined : renamed === undefined ? path : unquoted(renamed),
    blob: deleted ? undefined : blob,
    deleted,
    isSubmodule,
    isBinary,
    beyondLines: hunks.length === 0 || isSubmodule || renamed !== undefined || said("new mode ") !== undefined,
    heading: [...head.filter((line) => /^(diff|old|new|deleted|rename) /.test(line)), isBinary ? ids : mode],
    hunks,
  };
}

/** In a merge that had a conflict, git's own marks are no part of anyone's change. */
function hunksIn(lines: string[], conflicted: boolean): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of lines) {
    const [, before, after] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
    if (after) hunks.push({ start: Number(after), startBefore: Number(before), lines: [] });
    else if (line !== "" && !(conflicted && CONFLICT_MARK.test(line))) hunks.at(-1)!.lines.push(line);
  }
  return hunks;
}

/** A line that a diff adds or removes, with its number and its neighbours on its own side. */
export type PlacedLine = { sign: "+" | "-"; text: string; number: number; above?: string; below?: string };

export function placedLines({ hunks }: FileDiff): PlacedLine[] {
  return hunks.flatMap(({ start, startBefore, lines }) => {
    const sideOf = (sign: string): string[] =>
      lines.flatMap((line) => (line[0] === sign || line[0] === " " ? line.slice(1) : []));
    const sides = {
      "+": { first: start, texts: sideOf("+"), at: 0 },
      "-": { first: startBefore, texts: sideOf("-"), at: 0 },
    };
    return lines.flatMap(([sign]): PlacedLine[] => {
      if (sign === " ") for (const side of Object.values(sides)) side.at++;
      if (sign !== "+" && sign !== "-") return [];
      const { first, texts } = sides[sign];
      const at = sides[sign].at++;
      return [{ sign, text: texts[at]!, number: first + at, above: texts[at - 1], below: texts[at + 1] }];
    });
  });
}

/** What its lines do not show. */
export function notesOn({ path, from, deleted, isSubmodule, isBinary, heading }: FileDiff): string[] {
  const mode = heading.map((line) => /^new (?:file )?mode (\d+)/.exec(line)).find(Boolean);
  return [
    from === undefined && "new",
    deleted && "deleted",
    from !== undefined && from !== path && `renamed from ${from}`,
    isSubmodule && "submodule",
    isBinary && "binary",
    mode && (MODES[mode[1]!] ?? (from !== undefined && !isSubmodule && "no longer executable")),
  ].filter((note) => typeof note === "string");
}

const MODES: Record<string, string> = { 100755: "executable", 120000: "symbolic link" };

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** Git writes a path that has a control character, a quote or a backslash as C would. */
export function unquoted(path: string): string {
  if (!path.startsWith('"')) return textOf(path);
  const byteOf = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code);
  return textOf(path.slice(1, -1).replace(/\\([0-7]{3}|.)/g, byteOf));
}
