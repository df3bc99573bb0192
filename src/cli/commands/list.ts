import { basename } from "node:path";
import type { Command } from "commander";
import { projectOfRun } from "../../format/project.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { printable } from "../../lib/printable.ts";
import type { RunView } from "../../model/reader.ts";
import { Summarizer } from "../../model/summary.ts";
import { describeWork } from "../../model/wording.ts";
import type { StepQuery } from "../../review/search/step-filter.ts";
import type { Shelf } from "../../review/search/stored-runs.ts";
import { newestFirst } from "../../store/find-proof.ts";
import { cannotRead, unreadableIn } from "../../store/listing.ts";
import { storeAt } from "../../store/store.ts";
import { verifyProofFile } from "../../store/verify.ts";
import type { ProofResult } from "../../verify/result.ts";
import { keptAs } from "../../verify/wording.ts";
import {
  type AskingFlags,
  addRunFilters,
  addStepFilters,
  describeUnseen,
  reportFaults,
  shelfOf,
  signerName,
} from "../asking.ts";
import { fit, terminalWidth } from "../columns.ts";
import { limitOption } from "../option-values.ts";
import { withProgress } from "../progress.ts";
import { note, printJson, reportError, write } from "../terminal.ts";
import { colours, VERDICT_COLOURS } from "../verdict.ts";
import { addTrustFlags, VERDICT_STATUS, worstStatus } from "../verifying.ts";

type ListFlags = AskingFlags & StepQuery & { limit: number; all?: true };

const FILTERS = "agent model project signer tag meta since until command read changed tool failed".split(" ");

export function define(command: Command): void {
  command
    .description("list stored proofs, newest first, verifying each")
    .argument("[store]", "the same as --in")
    .addOption(limitOption("how many to list").default(20))
    .option("--all", "list them all")
    .option("--json", "print the list as JSON");
  addTrustFlags(addStepFilters(addRunFilters(command)))
    .addHelpText("after", "\nThe exit status is 1 if a listed proof fails or, with a filter, if any does.")
    .action(list);
}

/** `notes` say what the rows leave out. */
type Listing = { rows: ListedProof[]; notes: string[]; statuses: number[] };

async function list(named: string | undefined, flags: ListFlags): Promise<void> {
  if (named !== undefined && flags.in !== undefined) throw new UsageError("name one store, with or without --in");
  const shelf = await shelfOf({ in: named, ...flags }, { mayBeEmpty: true });
  const limit = flags.all ? Infinity : flags.limit;
  const isFiltered = FILTERS.some((name) => name in flags);
  const { rows, notes, statuses } = await (isFiltered ? matching(shelf, flags, limit) : latest(shelf, limit));
  if (flags.json) printJson(rows);
  else if (rows.length > 0) printTable(rows);
  notes.forEach(note);
  process.exitCode ||= worstStatus(statuses);
}

/** It needs no index, since only the newest are read. */
async function latest({ location, files, skipped = [], options }: Shelf, limit: number): Promise<Listing> {
  const { rows, notes, statuses }: Listing = { rows: [], notes: [], statuses: [] };
  for (const unreadable of unreadableIn(skipped)) statuses.push(reportError(cannotRead(unreadable)));
  for (const file of (await newestFirst(storeAt(location), files)).slice(0, limit)) {
    const summarizer = new Summarizer({ brief: true });
    try {
      const through = (chunks: AsyncIterable<Uint8Array>) => withProgress("verifying", file, chunks);
      const row = rowOf(file, await verifyProofFile(file, options, summarizer.listen, through), summarizer);
      rows.push(row);
      if (row.verdict === "failed") statuses.push(VERDICT_STATUS.failed);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      statuses.push(reportError(error));
    }
  }
  if (files.length > limit) notes.push(`${counted(files.length - limit, "older proof")} not listed; --all lists them`);
  return { rows, notes, statuses };
}

async function matching(shelf: Shelf, flags: ListFlags, limit: number): Promise<Listing> {
  const { Search } = await import("../../review/search/search.ts");
  const search = await Search.of(shelf, flags);
  const rows: ListedProof[] = [];
  let summarizer: Summarizer;
  const viewOf = (): RunView => {
    summarizer = new Summarizer({ brief: true });
    return summarizer.view;
  };
  while (rows.length < limit) {
    const found = await search.next(viewOf);
    if (!found) break;
    rows.push(rowOf(found.run.file, found.result, summarizer!));
  }
  const notes = [
    ...(rows.length === 0 && shelf.files.length > 0 ? ["no run matches"] : []),
    ...(search.unread > 0 ? [`${counted(search.unread, "older run")} may match too; --all lists them`] : []),
    ...search.unseen.map((one) => `not searched: ${describeUnseen(one)}`),
  ];
  return { rows, notes, statuses: [reportFaults(search.faults)] };
}

type ListedProof = ReturnType<typeof rowOf>;

/** Of a proof that fails, only the file's name. */
function rowOf(file: string, { verdict, errors, signer, proof }: ProofResult, summarizer: Summarizer) {
  if (verdict === "failed" || !proof) return { file, verdict: "failed" as const };
  const { header, grade, isolated, shielded, inside, maybeInside } = proof;
  return {
    file,
    verdict,
    errors,
    signer,
    header,
    project: projectOfRun(header, summarizer.cwd),
    grade,
    isolated,
    shielded,
    inside,
    maybeInside,
    summary: summarizer.summary(proof),
  };
}

const HEADINGS = ["VERDICT", "RUN", "STARTED (UTC)", "AGENT", "PROJECT", "SIGNER", "STATUS", "GRADE", "DID"];

function cellsOf({
  file,
  verdict,
  signer,
  header,
  project,
  grade,
  isolated,
  shielded,
  inside,
  maybeInside,
  summary,
}: ListedProof): string[] {
  if (!header) return [verdict, printable(basename(file))];
  return [
    verdict,
    printable(header.run_id.slice(0, 12)),
    printable(header.started_at.slice(0, 16).replace("T", " ")),
    fit(header.agent_id, 16),
    fit(project!, 16),
    fit(signerName(signer!), 16),
    header.status,
    `${grade}, ${keptAs({ isolated, shielded, inside, maybeInside })}`,
    describeWork(summary),
  ];
}

function printTable(rows: ListedProof[]): void {
  const table = [HEADINGS, ...rows.map(cellsOf)];
  // A row's last cell takes the room that it needs.
  const widths = HEADINGS.map((_, at) =>
    table.reduce((most, cells) => (at < cells.length - 1 ? Math.max(most, cells[at]!.length) : most), 0),
  );
  for (const [at, cells] of table.entries()) {
    const [first, ...rest] = cells.map((cell, column) => cell.padEnd(widths[column]!));
    const last = rest.pop()!.trimEnd();
    const middle = ["", ...rest, ""].join("  ");
    const room = terminalWidth ? terminalWidth - first!.length - middle.length : undefined;
    // In a narrow terminal, the last cell goes below the others.
    const end =
      room === undefined ? last : room >= 30 ? fit(last, room) : `\n${" ".repeat(10)}${fit(last, terminalWidth! - 10)}`;
    const row = rows[at - 1];
    write(row ? `${VERDICT_COLOURS[row.verdict](first)}${middle}${end}\n` : `${colours.dim(first + middle + end)}\n`);
  }
}
