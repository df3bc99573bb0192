import type { Command } from "commander";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { Spool } from "../../lib/files/spool.ts";
import { defused, printableJson } from "../../lib/printable.ts";
import { describeAnswers } from "../../model/answers.ts";
import { FullSummarizer, type FullSummary } from "../../model/full-summary.ts";
import { describeLabels } from "../../model/labels.ts";
import { readRun } from "../../model/reader.ts";
import { clip } from "../../model/text.ts";
import { briefEntryOf, type TimelineEntry, textsOf, wholeEntryOf } from "../../review/timeline/entry.ts";
import { Timeline } from "../../review/timeline/timeline.ts";
import type { ProofResult } from "../../verify/result.ts";
import { collect, rangeOf } from "../option-values.ts";
import { findProofOrCommit, PROOF_OR_COMMIT } from "../proof-or-commit.ts";
import { SavedImages } from "../saved-images.ts";
import { note, printJson, publish, write, writeData } from "../terminal.ts";
import { describeLists, entryLines } from "../timeline.ts";
import { colours, printChecks, printFact, printFacts, printVerdict } from "../verdict.ts";
import { addVerifyFlags, VERDICT_STATUS, type VerifyFlags, verifyFile } from "../verifying.ts";

interface ShowFlags extends VerifyFlags {
  full?: true;
  json?: true;
  failures?: true;
  tool?: string[];
  grep?: string;
  saveImages?: string;
  events?: [first: number, last: number];
}

/** The first step has them all. */
const LABELS_LENGTH = 500;
const WRITTEN_AT_ONCE = 2 ** 14;

export function define(command: Command): void {
  command
    .description("verify a proof, and tell its run as a timeline; or tell the runs behind a commit")
    .argument("[proof]", PROOF_OR_COMMIT)
    .option("--full", "whole messages, arguments, diffs and outputs")
    .option("--failures", "only what failed")
    .option(
      "--tool <name>",
      "only this tool, or this kind of call: command, edit, read, agent; or kernel (repeatable)",
      collect,
    )
    .option("--grep <text>", "only what holds this text, in any case")
    .option("--events <range>", "only these events, as 12, 12-40 or 12-", rangeOf)
    .option("--save-images <folder>", "write the images of what is shown to this folder")
    .option("--json", "print the result, the summary and the timeline as JSON");
  addVerifyFlags(command).addHelpText("after", "\nThe exit status is that of `verify`.").action(show);
}

function isWanted(entry: TimelineEntry, { failures, tool, grep, events }: ShowFlags): boolean {
  const { seq, label, outcome } = entry;
  return (
    (!failures || outcome?.status === "error") &&
    (!tool ||
      tool.some((name) => name === entry.tool || name === entry.action || (name === "kernel" && label === name))) &&
    (!events || [seq, outcome?.seq ?? seq].some((at) => at >= events[0] && at <= events[1])) &&
    (!grep || textsOf(entry).some((part) => part.toLowerCase().includes(grep.toLowerCase())))
  );
}

/** All that `show` tells of a run but for its timeline. `hidden` counts the steps that were filtered out. */
type ShownRun = ProofResult & { file: string; summary: FullSummary; hidden: number };

async function show(named: string | undefined, flags: ShowFlags): Promise<void> {
  const found = await findProofOrCommit(named);
  if ("commit" in found) {
    if (flags.saveImages !== undefined)
      throw new UsageError("--save-images takes one proof. Name its file or its run.");
    return (await import("../commit-runs.ts")).showCommit(found, flags, (entry) => isWanted(entry, flags));
  }
  const { file, runId } = found;
  const full = Boolean(flags.full);
  const spool = new Spool();
  const summarizer = new FullSummarizer();
  let previous: TimelineEntry | undefined;
  const saved = flags.saveImages === undefined ? undefined : new SavedImages(flags.saveImages);
  let [hidden, images] = [0, 0];
  const options = { entryOf: full || flags.json || flags.grep ? wholeEntryOf : briefEntryOf, threaded: !flags.json };
  const timeline = new Timeline((entry) => {
    if (!isWanted(entry, flags)) return void hidden++;
    images += entry.images?.length ?? 0;
    saved?.add(entry);
    if (flags.json) spool.write(`${previous ? "," : ""}\n    ${printableJson(entry)}`);
    else spoolLines(spool, entryLines(entry, full, previous));
    previous = entry;
  }, options);
  try {
    const result = await verifyFile(file, { runId, ...flags }, readRun(summarizer.view, timeline.view));
    timeline.end();
    if (result.verdict === "failed") printFailure(file, result, flags);
    else {
      const run = { file, ...result, summary: summarizer.summary(result.proof!), hidden };
      await (flags.json ? printAsJson(run, spool) : printRun(run, spool, full));
      await saved?.save();
      if (saved) note(`saved ${counted(images, "image")} in ${flags.saveImages}`);
      else if (images > 0 && !flags.json)
        note(`${counted(images, "image")} cannot be shown here. To look: --save-images FOLDER, or \`runproof view\``);
    }
    process.exitCode ||= VERDICT_STATUS[result.verdict];
  } finally {
    spool.close();
    saved?.close();
  }
}

/** Many at a time, since a write costs more than a line does. */
function spoolLines(spool: Spool, lines: Iterable<string>): void {
  let text = "";
  for (const line of lines) {
    text += `${line}\n`;
    if (text.length < WRITTEN_AT_ONCE) continue;
    spool.write(defused(text));
    text = "";
  }
  spool.write(defused(text));
}

function printFailure(file: string, result: ProofResult, { json }: ShowFlags): void {
  if (json) return void printJson({ file, ...result, proof: undefined });
  printChecks(result);
  printVerdict(result);
}

async function printAsJson(run: ShownRun, entries: Spool): Promise<void> {
  writeData(`${printableJson(run, 2).slice(0, -"\n}".length)},\n  "timeline": [`);
  await publish(entries.read());
  writeData("\n  ]\n}\n");
}

async function printRun(run: ShownRun, entries: Spool, full: boolean): Promise<void> {
  const { summary, hidden } = run;
  write(run.valid ? "\n" : colours.yellow("This proof is UNPROVEN: the reason is at the end.\n\n"));
  await publish(entries.read());
  write(hidden > 0 ? colours.dim(`       (${counted(hidden, "step")} filtered out)\n\n`) : "\n");
  if (hidden === 0) {
    write(describeLists(summary, full));
    for (const [kind, text] of describeLabels(summary.labels)) printFact(kind, clip(text, LABELS_LENGTH));
    for (const [question, text] of describeAnswers(summary, run.proof!)) printFact(question, text);
    write("\n");
  }
  printFacts(run, summary);
  write("\n");
  printVerdict(run);
}
