import { basename } from "node:path";
import type { Command } from "commander";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { printable } from "../../lib/printable.ts";
import { Summarizer } from "../../model/summary.ts";
import { describeWork } from "../../model/wording.ts";
import { recoverJournals } from "../../seal/recover.ts";
import { isFolder, proofsIn, storeAt } from "../../store/store.ts";
import type { ProofResult } from "../../verify/result.ts";
import { keptAs } from "../../verify/wording.ts";
import { fit, terminalWidth } from "../columns.ts";
import { numberLike } from "../option-values.ts";
import { note, printJson, reportError, write } from "../terminal.ts";
import { colours, VERDICT_COLOURS } from "../verdict.ts";
import {
  addVerifyFlags,
  VERDICT_STATUS,
  type VerifyFlags,
  verifyFile,
  verifyOptionsOf,
  worstStatus,
} from "../verifying.ts";

type ListFlags = VerifyFlags & { limit: number; all?: true; json?: true };

export function define(command: Command): void {
  command
    .description("list stored proofs, newest first, verifying each")
    .argument("[folder]", "a folder of proofs, in place of this machine's store")
    .option("-n, --limit <count>", "how many to list", numberLike(/^[1-9]\d*$/, "Give a whole number from 1."), 20)
    .option("--all", "list them all")
    .option("--json", "print the list as JSON");
  addVerifyFlags(command).addHelpText("after", "\nThe exit status is 1 if a listed proof fails.").action(list);
}

async function list(named: string | undefined, flags: ListFlags): Promise<void> {
  if (named !== undefined && !isFolder(named.replace(/(?<=.)[/\\]+$/, "")))
    throw new UsageError(`${named} is not a folder`);
  await verifyOptionsOf(flags); // a bad option is reported once, and not for each proof
  await recoverJournals(note);
  const store = storeAt(named);
  const files = (await proofsIn(store)).reverse();
  const chosen = flags.all ? files : files.slice(0, flags.limit);
  const rows: ListedProof[] = [];
  const statuses: number[] = [];
  for (const file of chosen) {
    const summarizer = new Summarizer({ brief: true });
    try {
      const row = rowOf(file, await verifyFile(file, flags, summarizer.listen), summarizer);
      rows.push(row);
      if (row.verdict === "failed") statuses.push(VERDICT_STATUS.failed);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      statuses.push(reportError(error));
    }
  }
  if (flags.json) printJson(rows);
  else if (rows.length > 0) printTable(rows);
  if (files.length === 0)
    note(`there are no proofs in ${store.location}; \`runproof run\` and \`runproof import\` make them`);
  if (chosen.length < files.length)
    note(`${counted(files.length - chosen.length, "older proof")} not listed; --all lists them`);
  process.exitCode = worstStatus(statuses);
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
    grade,
    isolated,
    shielded,
    inside,
    maybeInside,
    summary: summarizer.summary(proof),
  };
}

const HEADINGS = ["VERDICT", "RUN", "STARTED (UTC)", "AGENT", "PROJECT", "STATUS", "GRADE", "DID"];

function cellsOf({
  file,
  verdict,
  header,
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
    fit(String(header.project ?? ""), 16),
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
