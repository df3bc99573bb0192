import type { Command } from "commander";
import { counted } from "../../lib/counted.ts";
import { Spool } from "../../lib/files/spool.ts";
import { defused, printableJson } from "../../lib/printable.ts";
import { readRun } from "../../model/reader.ts";
import { Summarizer, type Summary } from "../../model/summary.ts";
import type { TimelineEntry } from "../../review/timeline/entry.ts";
import { Timeline } from "../../review/timeline/timeline.ts";
import { findProof } from "../../store/find-proof.ts";
import type { ProofResult } from "../../verify/result.ts";
import { printJson, publish, write, writeData } from "../terminal.ts";
import { describeLists, TimelinePrinter } from "../timeline.ts";
import { colours, printChecks, printFacts, printSigner, printSummary, printVerdict } from "../verdict.ts";
import {
  addVerifyFlags,
  collect,
  PROOF_ARGUMENT,
  rangeOf,
  VERDICT_STATUS,
  type VerifyFlags,
  verifyFile,
} from "../verifying.ts";

interface ShowFlags extends VerifyFlags {
  full?: true;
  json?: true;
  failures?: true;
  tool?: string[];
  grep?: string;
  events?: [first: number, last: number];
}

export function define(command: Command): void {
  command
    .description("verify a proof, and tell its run as a timeline")
    .argument("[proof]", PROOF_ARGUMENT)
    .option("--full", "whole messages, diffs and outputs")
    .option("--failures", "only what failed")
    .option("--tool <name>", "only this tool, or this kind of call: command, edit, read, agent (repeatable)", collect)
    .option("--grep <text>", "only what holds this text, in any case")
    .option("--events <range>", "only these events, as 12, 12-40 or 12-", rangeOf)
    .option("--json", "print the result, the summary and the timeline as JSON");
  addVerifyFlags(command).addHelpText("after", "\nThe exit status is that of `verify`.").action(show);
}

function isWanted(entry: TimelineEntry, { failures, tool, grep, events }: ShowFlags): boolean {
  const { seq, label, text, detail, outcome } = entry;
  return (
    (!failures || outcome?.status === "error") &&
    (!tool || tool.some((name) => name === entry.tool || name === entry.action)) &&
    (!events || [seq, outcome?.seq ?? seq].some((at) => at >= events[0] && at <= events[1])) &&
    (!grep || [label, text, detail, outcome?.output].some((part) => part?.toLowerCase().includes(grep.toLowerCase())))
  );
}

async function show(named: string | undefined, flags: ShowFlags): Promise<void> {
  const { file, runId } = await findProof(named);
  const spool = new Spool();
  const summarizer = new Summarizer();
  const printer = new TimelinePrinter(Boolean(flags.full), (text) => spool.write(defused(text)));
  let [shown, hidden] = [0, 0];
  const timeline = new Timeline((entry) => {
    if (!isWanted(entry, flags)) hidden++;
    else if (flags.json) spool.write(`${shown++ > 0 ? "," : ""}\n    ${printableJson(entry)}`);
    else printer.print(entry);
  });
  try {
    const result = await verifyFile(file, { runId, ...flags }, readRun(summarizer.view, timeline.view));
    timeline.end();
    const summary = result.verdict === "failed" ? undefined : summarizer.summary(result.proof!);
    if (!summary) printFailure(file, result, flags);
    else if (flags.json) await printAsJson({ file, ...result, summary, hidden }, spool);
    else await printRun(result, summary, spool, hidden, flags);
    process.exitCode ||= VERDICT_STATUS[result.verdict];
  } finally {
    spool.close();
  }
}

function printFailure(file: string, result: ProofResult, { json }: ShowFlags): void {
  if (json) return void printJson({ file, ...result, proof: undefined });
  printChecks(result);
  write("\n");
  printVerdict(result);
}

async function printAsJson(head: object, entries: Spool): Promise<void> {
  writeData(`${printableJson(head, 2).slice(0, -"\n}".length)},\n  "timeline": [`);
  await publish(entries.read());
  writeData("\n  ]\n}\n");
}

async function printRun(
  result: ProofResult,
  summary: Summary,
  entries: Spool,
  hidden: number,
  flags: ShowFlags,
): Promise<void> {
  write(result.valid ? "\n" : colours.yellow("This proof is UNPROVEN: the reason is at the end.\n\n"));
  await publish(entries.read());
  write(hidden > 0 ? colours.dim(`       (${counted(hidden, "entry", "entries")} filtered out)\n\n`) : "\n");
  if (hidden === 0) write(describeLists(summary, Boolean(flags.full)));
  printSigner(result.signer!);
  printFacts(result.proof!, result.anchors);
  printSummary(summary);
  write("\n");
  printVerdict(result);
}
