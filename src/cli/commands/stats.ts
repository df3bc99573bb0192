import { type Command, InvalidArgumentError, Option } from "commander";
import { counted } from "../../lib/counted.ts";
import { BYTE_ORDER_MARK, csvLine } from "../../lib/csv.ts";
import { type Figures, type Group, groupsOf, KEYS, type Key, totalOf } from "../../review/stats/groups.ts";
import { type Share, type Stats, statsOf } from "../../review/stats/stats.ts";
import { type AskingFlags, addRunFilters, doubtsIn, reportStanding, shelfOf } from "../asking.ts";
import { terminalWidth, wrap } from "../columns.ts";
import { statsTable } from "../stats-table.ts";
import { note, print, printJson, write, writeData } from "../terminal.ts";
import { addTrustFlags } from "../verifying.ts";

type StatsFlags = AskingFlags & { by?: Key[]; csv?: true };

const HELP = `
Examples:
  runproof stats --since 7d
  runproof stats --by month,signer --in s3://evidence/proofs --csv > usage.csv

Days are in UTC. Cost is an estimate at list prices, in US dollars.

Exit status:
  0  every run that was counted is verified
  3  one of them is unproven
  1  a proof fails, so it was not counted
  2  a usage error, or a proof that cannot be read`;

const NAMES_SHOWN = 5;

function keysIn(text: string, earlier: Key[] = []): Key[] {
  const keys = text.split(",").map((key) => key.trim()) as Key[];
  if (!keys.every((key) => KEYS.includes(key))) throw new InvalidArgumentError(`Choose from ${KEYS.join(", ")}.`);
  return [...new Set([...earlier, ...keys])];
}

export function define(command: Command): void {
  command
    .description("total the calls, failures, tokens and estimated cost of stored runs")
    .option("--by <keys>", `one or more of ${KEYS.join(", ")} (default: day)`, keysIn);
  addRunFilters(command)
    .option("--json", "print the answer as JSON")
    .addOption(new Option("--csv", "print the rows as CSV").conflicts("json"));
  addTrustFlags(command).addHelpText("after", HELP).action(stats);
}

async function stats(flags: StatsFlags): Promise<void> {
  const { by = ["day"] } = flags;
  const found = await statsOf(await shelfOf(flags), flags);
  const { shares, faults } = found;
  const [rows, total, runs] = [groupsOf(shares, by), totalOf(shares), shares.map(({ run }) => run)];
  const caveats = caveatsOf(found, total);
  if (flags.json) printJson({ by, rows, total, ...caveats, unproven: doubtsIn(runs), faults });
  else if (flags.csv) writeData(csvOf(by, rows, total));
  else if (rows.length === 0) print("No run has anything to count.");
  else write(`${statsTable(by, rows, total, terminalWidth).join("\n")}\n`);
  for (const line of flags.json ? [] : describe(caveats)) {
    if (flags.csv) note(line);
    else for (const part of wrap(line, terminalWidth ?? 1000)) print(part.trimEnd());
  }
  process.exitCode ||= reportStanding(runs, faults);
}

function caveatsOf({ shares, copies, undecided }: Stats, total: Figures) {
  const adding = shares.filter(({ sums }) => sums.length > 0);
  const runsThat = (test: (share: Share) => unknown): string[] => adding.filter(test).map(({ run }) => run.runId);
  const byModel = total.unpricedTokens > 0 ? groupsOf(shares, ["model"]) : [];
  return {
    unpriced: byModel.flatMap(({ model, unpricedTokens: tokens }) => (tokens > 0 ? { model: model!, tokens } : [])),
    /** Proofs that another stands for, and events of the remaining ones that count under another run. */
    copies,
    copiedEvents: shares.reduce((sum, { copiedEvents }) => sum + copiedEvents, 0),
    unseen: {
      noTokens: runsThat(({ hasTokens }) => !hasTokens),
      unread: runsThat(({ unread }) => unread),
      withheld: runsThat(({ run }) => run.unseen.withheld),
      labels: undecided.map(({ runId }) => runId),
    },
  };
}

function describe({ unpriced, copies, copiedEvents, unseen }: ReturnType<typeof caveatsOf>): string[] {
  const names = unpriced.slice(0, NAMES_SHOWN).map(({ model }) => model || "a model that is not named");
  if (unpriced.length > NAMES_SHOWN) names.push(`${unpriced.length - NAMES_SHOWN} more`);
  const repeated = [
    copiedEvents > 0 && counted(copiedEvents, "copied event"),
    copies > 0 && counted(copies, "copied proof"),
  ];
  const inRuns = (runs: string[], what: string): string | false =>
    runs.length > 0 && `${what} ${runs.length === 1 ? runs[0] : counted(runs.length, "run")}.`;
  return [
    names.length > 0 && `The cost is at least this: there is no price for ${names.join(", ")}.`,
    inRuns(unseen.noTokens, "No tokens were logged, so no cost is counted, for"),
    inRuns(unseen.unread, "Not counted: the parts of a log that could not be read, in"),
    inRuns(unseen.withheld, "Copied history may count twice where content is withheld, as in"),
    inRuns(unseen.labels, "Left out, since its tags and metadata are withheld or too many to keep:"),
    repeated.some(Boolean) && `Not counted again: ${repeated.filter(Boolean).join(" and ")}.`,
  ].filter((line) => line !== false);
}

/** There is no row for the total, which a spreadsheet would add in again. */
function csvOf(by: Key[], rows: Group[], total: Figures): string {
  const columns = [...by, ...Object.keys(total)] as (keyof Group)[];
  const titles = columns.map((name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
  return BYTE_ORDER_MARK + [titles, ...rows.map((row) => columns.map((name) => row[name]))].map(csvLine).join("");
}
