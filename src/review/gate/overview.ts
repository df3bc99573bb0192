// Who wrote a change, as tables that each kind of report lays out in its own way. Every cell is untrusted text.
import type { LineCounts } from "../../format/statement.ts";
import { counted } from "../../lib/counted.ts";
import { shortId } from "./finding.ts";
import type { GatedCommit, StatementsResult } from "./statements.ts";

export type Table = { head: string[]; rows: string[][]; more: number };

const ROWS_SHOWN = 30;

const table = (head: string[], rows: string[][]): Table => ({
  head,
  rows: rows.slice(0, ROWS_SHOWN),
  more: Math.max(0, rows.length - ROWS_SHOWN),
});

const sumOf = (commits: GatedCommit[], side: "added" | "removed", kind: keyof LineCounts): number =>
  commits.reduce((sum, commit) => sum + commit[side][kind], 0);

export function headlineOf({ commits }: StatementsResult): string {
  const kinds = ["agent", "possible", "unrecorded"] as const;
  const [agent, possible, unrecorded] = kinds.map((kind) => sumOf(commits, "added", kind)) as [number, number, number];
  const gaps = commits.filter(({ record }) => record === "none").length;
  return [
    `${counted(agent + possible + unrecorded, "line")} added in ${counted(commits.length, "commit")}:`,
    `${agent} by agents, ${possible} possibly by their commands, ${unrecorded} unrecorded.`,
    ...(gaps > 0 ? [`${counted(gaps, "commit has", "commits have")} no trusted statement.`] : []),
  ].join(" ");
}

function standingOf({ record, signer }: GatedCommit): string {
  if (record === "stated" || record === "waived") return `${record === "stated" ? "statement" : "waiver"} by ${signer}`;
  return { none: "NO TRUSTED STATEMENT", empty: "changes nothing itself", exempt: "exempt" }[record];
}

const changed = (added: number, removed: number): string => (added + removed > 0 ? `+${added} -${removed}` : "0");

/** Where there are too many commits to show, those with no record come first. */
export function tablesOf({ writers, runs, commits }: StatementsResult): Table[] {
  const isGap = ({ record }: GatedCommit): number => Number(record === "none");
  const shown = commits.length > ROWS_SHOWN ? commits.toSorted((a, b) => isGap(b) - isGap(a)) : commits;
  return [
    table(
      ["Agent", "Model", "Lines", "Possible"],
      writers.map(({ agent, model = "not known", added, removed, possible }) => [
        agent,
        model,
        changed(added, removed),
        String(possible),
      ]),
    ),
    table(
      ["Run", "Agent", "Grade", "Started (UTC)", "Calls", "Commands"],
      runs.map(({ run_id, agent, grade, inner, started_at, counts }) => [
        run_id,
        agent,
        inner ? `${grade}, maybe inside a run` : grade,
        started_at.slice(0, 16).replace("T", " "),
        String(counts.calls),
        String(counts.commands),
      ]),
    ),
    table(
      ["Commit", "Agent", "Possible", "Unrecorded", "Evidence", "Subject"],
      shown.map((commit) => [
        shortId(commit.commit),
        changed(commit.added.agent, commit.removed.agent),
        changed(commit.added.possible, commit.removed.possible),
        changed(commit.added.unrecorded, commit.removed.unrecorded),
        standingOf(commit),
        commit.subject,
      ]),
    ),
  ].filter(({ rows }) => rows.length > 0);
}
