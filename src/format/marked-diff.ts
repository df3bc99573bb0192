// The diff of a range of commits, with each line marked by who wrote it. Whoever makes a report of the range signs it.
import type { LineCounts, StatedFinding, StatedRun } from "./statement.ts";

export type EventPlace = { run_id: string; event: number };

export type Mark = {
  /** A `kept` line is in the diff although no commit wrote it, as when a file is renamed and then much changed. */
  class: keyof LineCounts | "kept";
  commit?: string;
  /** The call, for an `agent` or a `possible` line, and the prompt before it. Only a proof says where that is. */
  step?: EventPlace;
  prompt?: EventPlace;
  model?: string;
};

export type MarkedHunk = {
  /** The numbers of its first line, before and after. */
  before: number;
  after: number;
  /** Each starts with `+`, `-`, a space, or the `\` of git's note that the last line has no line feed. */
  lines: string[];
  /** For each `+` and `-` line in turn, its place in the diff's `marks`. */
  marks: number[];
};

export type MarkedFile = {
  path: string;
  /** What its lines do not show, such as "new file" or "renamed from tax.js". */
  notes: string[];
  /** For a change that lines do not show. */
  mark?: number;
  added: LineCounts;
  removed: LineCounts;
  /** Absent if there was no room for them. */
  hunks?: MarkedHunk[];
};

export type MarkedCommit = {
  id: string;
  subject: string;
  author: string;
  /** Who signed its latest statement. */
  stated_by?: string;
  waivers: { by: string; reason: string }[];
};

export type MarkedRun = {
  facts: StatedRun;
  /** What its session broke of the policy. Absent if no statement tells. */
  findings?: StatedFinding[];
};

export type MarkedDiff = {
  signed_at: string;
  /** As it was asked for, such as `main..tax`. */
  range: string;
  /** The commit at which the two sides part, and the last of the change. */
  base: string;
  head: string;
  /** Oldest first. */
  commits: MarkedCommit[];
  runs: MarkedRun[];
  marks: Mark[];
  files: MarkedFile[];
  /** Why lines may seem unrecorded that are not. */
  gaps: string[];
};

/** A file that becomes a link is in a diff twice, as deleted and as new. */
export const countFiles = (files: MarkedFile[]): number => new Set(files.map(({ path }) => path)).size;

export function totalOf(files: MarkedFile[], side: "added" | "removed"): LineCounts {
  const sumOf = (kind: keyof LineCounts): number => files.reduce((sum, file) => sum + file[side][kind], 0);
  return { agent: sumOf("agent"), possible: sumOf("possible"), unrecorded: sumOf("unrecorded") };
}
