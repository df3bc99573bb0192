import { type Command, InvalidArgumentError } from "commander";
import { counted } from "../../lib/counted.ts";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { defused, printable, printableJson } from "../../lib/printable.ts";
import { type Comparison, compareRuns, type Difference, type DifferenceKind } from "../../review/diff/diff.ts";
import { RunSteps, TextTable } from "../../review/diff/steps.ts";
import { numberLike } from "../option-values.ts";
import { print, reportError, write, writeData } from "../terminal.ts";
import { colours, paintDiff } from "../verdict.ts";
import { acceptNamed, addVerifyFlags, type VerifyFlags } from "../verifying.ts";

interface DiffFlags extends VerifyFlags {
  json?: true;
  full?: true;
  limit: number;
  ignore?: RegExp[];
}

/** The exit statuses of diff(1). */
const STATUS = { same: 0, different: 1, trouble: 2 };

const WORDS: Record<DifferenceKind, string> = {
  removed: "only in A",
  added: "only in B",
  changed: "changed",
  result: "with another result",
  withheld: "withheld, so not compared",
};

const wholeNumber = numberLike(/^\d+$/, "Give a whole number.");

export function define(command: Command): void {
  command
    .description("verify two proofs, and show where their runs differ")
    .argument("<a>", "a file or folder, a stored run's id or its start, or -")
    .argument("<b>", "the same, for the other run")
    .option("--ignore <pattern>", "leave out the text that this regular expression matches (repeatable)", patternsOf)
    .option("--limit <count>", "how many differences to show; all are counted", wholeNumber, 20)
    .option("--full", "do not shorten long texts")
    .option("--json", "print the comparison as JSON");
  addVerifyFlags(command)
    .addHelpText("after", "\nThe exit status is 0 if the runs are the same, 1 if they differ, and 2 for trouble.")
    .action(diff);
}

function patternsOf(pattern: string, earlier: RegExp[] = []): RegExp[] {
  try {
    return [...earlier, new RegExp(pattern, "gm")];
  } catch (error) {
    throw new InvalidArgumentError(`${reasonOf(error)}.`);
  }
}

async function diff(first: string, second: string, flags: DiffFlags): Promise<void> {
  const texts = new TextTable();
  try {
    if (first === "-" && second === "-") throw new UsageError("only one proof can come from standard input");
    const [a, b] = [await read(first, texts, flags), await read(second, texts, flags)];
    const comparison = await compareRuns(a.steps, b.steps, texts, flags);
    if (flags.json) writeData(`${defused(printableJson({ a: a.facts, b: b.facts, ...comparison }, 2))}\n`);
    else printComparison(a.facts, b.facts, comparison);
    process.exitCode = comparison.same ? STATUS.same : STATUS.different;
  } catch (error) {
    reportError(error);
    process.exitCode = STATUS.trouble;
  } finally {
    texts.close();
  }
}

type RunFacts = { file: string; runId: string; verdict: string; calls: number; masked: number };

async function read(named: string, texts: TextTable, flags: DiffFlags): Promise<{ steps: RunSteps; facts: RunFacts }> {
  const steps = new RunSteps(texts, flags.ignore);
  const { file, proof, verdict } = await acceptNamed(named, flags, steps.listen);
  if (proof.dialect === "substr8")
    throw new UsageError(
      `${file} is a Substr8 proof, whose events have no fixed shape to compare; use \`runproof show\``,
    );
  steps.end(proof);
  return { steps, facts: { file, runId: proof.header.run_id, verdict, calls: steps.calls, masked: proof.masked } };
}

function printComparison(a: RunFacts, b: RunFacts, { same, counts, differences }: Comparison): void {
  print(`--- A  ${a.file}  (${a.verdict}, ${counted(a.calls, "call")})`);
  print(`+++ B  ${b.file}  (${b.verdict}, ${counted(b.calls, "call")})`);
  for (const [index, difference] of differences.entries()) printDifference(difference, index === 0);
  const changes = (Object.keys(WORDS) as DifferenceKind[]).filter((change) => counts[change] > 0);
  const hidden = changes.reduce((sum, change) => sum + counts[change], 0) - differences.length;
  print();
  if (hidden > 0) print(`${counted(hidden, "more difference")}; --limit shows more.`);
  const tally = [`${counted(counts.equal, "step")} equal`, ...changes.map((kind) => `${counts[kind]} ${WORDS[kind]}`)];
  const unknown = changes.every((change) => change === "withheld");
  const verdict = same ? "The runs are the same" : unknown ? "The runs may differ" : "The runs differ";
  print(`${verdict}: ${tally.join(", ")}.`);
  if (a.masked + b.masked > 0) print("Masked secrets were not compared.");
}

function printDifference({ change, label, a, b, lines }: Difference, isFirst: boolean): void {
  const events = [a && `A ${a}`, b && `B ${b}`].filter(Boolean).join(", ");
  const lead = isFirst && change !== "withheld" ? "First difference: " : "";
  write(`\n${colours.bold(`@@ ${events} @@ ${lead}${printable(label)} ${WORDS[change]}`)}\n`);
  for (const line of lines) write(`  ${paintDiff(printable(line))}\n`);
}
