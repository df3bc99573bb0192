import type { Command } from "commander";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { joined, withoutColours } from "../../model/text.ts";
import { type Found, Search } from "../../review/search/search.ts";
import { StepFilter, type StepQuery } from "../../review/search/step-filter.ts";
import type { Step } from "../../review/search/steps.ts";
import type { Shelf } from "../../review/search/stored-runs.ts";
import {
  type AskingFlags,
  addRunFilters,
  addStepFilters,
  describeUnseen,
  doubtsIn,
  reportStanding,
  shelfOf,
  signerName,
} from "../asking.ts";
import { fit, terminalWidth } from "../columns.ts";
import { limitOption } from "../option-values.ts";
import { print, printJson, write } from "../terminal.ts";
import { labelOf, markOf } from "../timeline.ts";
import { colours, VERDICT_COLOURS } from "../verdict.ts";
import { addTrustFlags } from "../verifying.ts";

type SearchFlags = AskingFlags & StepQuery & { limit: number; all?: true };

const HELP = `
Examples:
  runproof search --read .env --command curl --since 2026-03 --until 2026-03
  runproof search "connection refused" --failed --in s3://evidence/proofs
  runproof search --meta user.id=u_42 --tag production

Exit status:
  0  every run that was searched is verified, whether or not a step matched
  3  one of them is unproven
  1  a proof fails, so it was not searched
  2  a usage error, or a proof that cannot be read`;

const WIDTH = terminalWidth ?? 160;
const STEPS_SHOWN = 10;
const LONGEST_PATH = 1024;

export function define(command: Command): void {
  command
    .description("find the steps of stored runs that hold a text, ran a command, or touched a file")
    .argument("[text]", "in any case, in a prompt, a reply, an argument or an output");
  addRunFilters(addStepFilters(command))
    .addOption(limitOption("how many runs to show").default(20))
    .option("--all", "show every run and every step that matches")
    .option("--json", "print the answer as JSON");
  addTrustFlags(command).addHelpText("after", HELP).action(search);
}

async function search(text: string | undefined, flags: SearchFlags): Promise<void> {
  const query = { ...flags, text, start: new StepFilter({ ...flags, text }).isEmpty };
  if (query.start && !flags.tag && !flags.meta)
    throw new UsageError(
      "give a text, or --command, --read, --changed, --tool, --failed, --tag or --meta. `runproof list` lists runs",
    );
  const shelf = await shelfOf(flags);
  const search = await Search.of(shelf, query);
  const matches: ReturnType<typeof asData>[] = [];
  let [runs, steps] = [0, 0];
  while (flags.all || runs < flags.limit) {
    const found = await search.next();
    if (!found) break;
    [runs, steps] = [runs + 1, steps + found.steps.length];
    if (flags.json) matches.push(asData(found));
    else printRun(found, flags);
  }
  const { chosen, unread, unseen, faults, copies } = search;
  if (flags.json) {
    const searched = chosen.length - unread;
    printJson({
      runs: matches,
      searched,
      unread,
      copies,
      unseen,
      unproven: doubtsIn(chosen),
      faults,
      skipped: shelf.skipped,
    });
  } else printTotals(search, shelf, runs, steps);
  if (!flags.json && runs === 0 && flags.in === undefined)
    print("Not searched: any session that is not sealed yet. `runproof import --all` seals them all.");
  process.exitCode ||= reportStanding(chosen, faults);
}

function asData({ run, result, steps }: Found) {
  const { file, runId, agent, project, models, status } = run;
  const { verdict, errors, signer, proof } = result;
  return {
    file,
    runId,
    verdict,
    errors,
    signer,
    startedAt: proof.header.started_at,
    agent,
    project,
    models,
    status,
    steps,
  };
}

const minuteOf = (time: string): string => time.slice(0, 16).replace("T", " ");

function printRun({ run, result, steps }: Found, { all, in: store }: SearchFlags): void {
  const most = all ? Infinity : STEPS_SHOWN;
  const { verdict, signer, proof } = result;
  const facts = [minuteOf(proof.header.started_at), run.agent, run.project, `by ${signerName(signer)}`];
  const mark = verdict === "verified" ? "" : `  ${VERDICT_COLOURS[verdict]("UNPROVEN")}`;
  const id = fit(run.runId, 28);
  write(`${colours.bold(id)}${mark}  ${fit(joined("  ", ...facts), WIDTH - id.length - 12)}\n`);
  // `show` finds a run by its id only in this machine's store.
  if (store !== undefined) write(`${colours.dim(`       in ${fit(run.file, LONGEST_PATH)}`)}\n`);
  let day = proof.header.started_at.slice(0, 10);
  for (const step of steps.slice(0, most)) {
    if (!step.time.startsWith(day)) write(`${colours.dim(`       on ${minuteOf(step.time)}`)}\n`);
    day = step.time.slice(0, 10);
    printStep(step);
  }
  if (steps.length > most)
    write(colours.dim(`       and ${counted(steps.length - most, "more step")}; --all shows them\n`));
  write("\n");
}

function printStep(step: Step): void {
  const { seq, type, status, exitCode, refused, cutOff, text, found } = step;
  const oneLine = (words: string): string => withoutColours(words).trim().replace(/\s+/g, " ");
  const label = fit(labelOf(step), 24).padEnd(9);
  const exit = refused ? "  [refused]" : cutOff ? "  [cut off]" : exitCode ? `  [exit ${exitCode}]` : "";
  const line = fit(oneLine(text), WIDTH - 11 - label.length - exit.length);
  const mark = status || type === "tool_called" ? markOf(step, step.action) : " ";
  write(`${colours.dim(String(seq).padStart(5))}  ${mark} ${colours.cyan(label)} ${line}${colours.yellow(exit)}\n`);
  const extra = oneLine(found ?? "");
  if (!line.replace(/["']/g, "").includes(extra.replace(/^…|["']/g, "")))
    write(`${" ".repeat(19)}${colours.dim("│")} ${fit(extra, WIDTH - 22)}\n`);
}

function printTotals({ chosen, unread, unseen, copies }: Search, { files }: Shelf, runs: number, steps: number): void {
  const among = `${counted(chosen.length - unread, "run")}${copies > 0 ? ` (and ${counted(copies, "copy", "copies")})` : ""}`;
  print(runs === 0 ? `No step matches in ${among}.` : `${counted(steps, "step")} in ${runs} of ${among}.`);
  if (chosen.length === 0 && files.length > 0)
    print("No run fits the filters. `runproof stats --by agent,project,model` shows the names.");
  if (unread > 0) print(`${counted(unread, "older run")} may match too; --all reads them.`);
  for (const one of unseen) print(`Not searched: ${describeUnseen(one)}.`);
}
