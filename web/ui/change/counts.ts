// How many lines of a marked diff are whose.
import type { MarkedDiff, MarkedFile, MarkedRun } from "../../../src/format/marked-diff.ts";
import type { LineCounts } from "../../../src/format/statement.ts";

export const CLASSES = ["agent", "possible", "unrecorded"] as const;

export const sumOf = (counts: LineCounts): number => counts.agent + counts.possible + counts.unrecorded;

export const linesOf = ({ added, removed }: MarkedFile, kind: keyof LineCounts): number => added[kind] + removed[kind];

/** As a forge counts them, so with the lines that no commit changed. */
export function sizeOf(files: MarkedFile[]): { added: number; removed: number } {
  const size = { added: 0, removed: 0 };
  for (const file of files)
    for (const [side, sign] of [
      ["added", "+"],
      ["removed", "-"],
    ] as const)
      size[side] +=
        file.hunks?.flatMap(({ lines }) => lines).filter(([first]) => first === sign).length ?? sumOf(file[side]);
  return size;
}

export type CreditedRun = MarkedRun & { lines: Omit<LineCounts, "unrecorded"> };

/** Those with the most lines come first. */
export function creditedRuns({ runs, marks, files }: MarkedDiff): CreditedRun[] {
  const credited = new Map(runs.map((run) => [run.facts.run_id, { ...run, lines: { agent: 0, possible: 0 } }]));
  for (const place of files.flatMap(({ hunks = [] }) => hunks.flatMap((hunk) => hunk.marks))) {
    const { class: kind, step } = marks[place]!;
    if (kind === "agent" || kind === "possible") credited.get(step!.run_id)!.lines[kind]++;
  }
  return [...credited.values()].sort(({ lines: a }, { lines: b }) => b.agent - a.agent || b.possible - a.possible);
}
