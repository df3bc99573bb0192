// A summary for a pull request or a ticket.
import { encode } from "../../lib/json/bytes.ts";
import { inspect } from "../../lib/json/canonical.ts";
import { markdownCode, markdownText } from "../../lib/markdown.ts";
import { describeAnswers } from "../../model/answers.ts";
import { FullSummarizer, type FullSummary } from "../../model/full-summary.ts";
import { describeLabels } from "../../model/labels.ts";
import { type SummaryRow, setbacksOf } from "../../model/summary.ts";
import { clip, readable } from "../../model/text.ts";
import {
  CHANGE_WORDS,
  describeCiJob,
  describeCost,
  describeGaps,
  describeKernel,
  describeWork,
} from "../../model/wording.ts";
import type { Accepted } from "../../verify/accepted.ts";
import { type Exporter, factsOf } from "./exporter.ts";

/** A comment on GitHub holds 65,536 characters. Five lists and the facts fit, however much escaping they need. */
const LIST_LENGTH = 8000;
const LIST_ROWS = 50;
const FACT_LENGTH = 300;

const rowOf = (cells: string[]): string => `| ${cells.join(" | ")} |`;
const codeOf = (text: string): string => markdownCode(clip(text, 200));
const tableOf = (head: string[], rows: string[]): string =>
  [rowOf(head), rowOf(head.map(() => "---")), ...rows].join("\n");

/** The latest rows that fit, since a run's end matters most. */
function listOf(title: string, total: number, head: string[], rows: string[][], open = false): string {
  let length = 0;
  const fits = (row: string): boolean => {
    length += row.length;
    return length < LIST_LENGTH;
  };
  const shown = rows.slice(-LIST_ROWS).map(rowOf).reverse().filter(fits).reverse();
  if (shown.length === 0) return "";
  const count = shown.length < total ? `the last ${shown.length} of ${total}` : total;
  return `<details${open ? " open" : ""}><summary>${title} (${count})</summary>\n\n${tableOf(head, shown)}\n\n</details>`;
}

function outcomeOf({ status, exitCode, refused, cutOff, notLogged }: SummaryRow): string {
  if (refused) return "refused";
  if (cutOff) return "cut off";
  if (notLogged) return "not logged";
  if (exitCode !== undefined) return `${status === "ok" ? "✓" : "✗"} exit ${exitCode}`;
  return status === "ok" ? "no exit code" : status ? "✗ failed" : "no result";
}

const STEP_HEAD = ["Event", "What", "Outcome"];
const cellsOf = (step: SummaryRow): string[] => [String(step.seq), codeOf(step.text) || "(withheld)", outcomeOf(step)];

function markdownOf(result: Accepted, summary: FullSummary): string {
  const { files, commands, checks } = summary.lists!;
  const { failed, refused } = setbacksOf(summary);
  const { counts, kernel } = summary;
  const findings = kernel?.findings.map(({ seq, text }) => [String(seq), codeOf(text)]) ?? [];
  const outputs = inspect(result.proof.outputs);
  const { Asked = "", Checked = "" } = Object.fromEntries(describeAnswers(summary, result.proof));
  const told: [string, string][] = [
    ["Asked", Asked],
    ["Agent's own word", readable(outputs.get("summary").or(outputs))],
    // Commands and changed files are read from content, so with any withheld there may be more.
    [result.proof.withheld.events > 0 ? "Did, as far as shown" : "Did", describeWork(summary)],
    ["Checked", Checked],
    ["Took", describeCost(summary)],
    ["CI", describeCiJob(summary)],
    ...describeLabels(summary.labels),
    ["Gaps", describeGaps(summary)],
    ["Traced", describeKernel(summary)],
  ];
  const facts = [...told, ...factsOf(result)]
    .filter(([, text]) => text !== "")
    .map(([label, text]) => rowOf([`**${label}**`, markdownText(clip(text.replace(/\s+/g, " "), FACT_LENGTH))]));
  const changes = files.slice(-LIST_ROWS).map(({ path, change }) => [codeOf(path), CHANGE_WORDS[change]]);
  return [
    `### RunProof: ${result.valid ? "verified" : "UNPROVEN"}, run ${result.proof.header.status}`,
    tableOf(["", ""], facts),
    listOf("The kernel contradicts the log", kernel?.mismatches ?? 0, ["Event", "What"], findings, true),
    listOf("Checks that the recorder ran", counts.checks, STEP_HEAD, checks.map(cellsOf), true),
    listOf("Files changed", files.length, ["File", "Change"], changes, files.length <= 10),
    listOf("Commands", counts.commands, STEP_HEAD, commands.map(cellsOf)),
    listOf("Failures", failed.count, STEP_HEAD, failed.rows.map(cellsOf)),
    listOf("Refused", refused.count, STEP_HEAD, refused.rows.map(cellsOf)),
    "<sub>This summary is not signed. The evidence is the proof with the hash above: check it with `runproof verify`.</sub>\n",
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function markdownExporter(): Exporter {
  const summarizer = new FullSummarizer();
  return {
    view: summarizer.view,
    async *publish(result) {
      yield encode(markdownOf(result, summarizer.summary(result.proof)));
    },
  };
}
