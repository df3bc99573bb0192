import type { Command } from "commander";
import { fingerprintOf } from "../../format/keys.ts";
import { type Audit, type AuditedRun, auditLedger } from "../../ledger/audit/audit.ts";
import { LedgerError } from "../../ledger/client.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { trustedLedgerKeys } from "../../store/verify.ts";
import { proofsNamed } from "../folders.ts";
import { numberLike } from "../option-values.ts";
import { print, printJson } from "../terminal.ts";
import { VERDICT_STATUS, type VerifyFlags, verifyFile } from "../verifying.ts";

/** `watch` keeps a session with a long command open for an hour. */
const RECENT_MINUTES = 90;
const minutes = numberLike(/^\d+(\.\d+)?$/, "It must be a number of minutes.");

interface AuditFlags extends VerifyFlags {
  ledger: string;
  recent: number;
  full?: true;
  json?: true;
}

export function define(command: Command): void {
  command
    .description("check that a ledger has only grown, find hidden and retold runs, and hold proofs to what it heard")
    .argument("[proofs...]", "proofs, or folders of them")
    .requiredOption("--ledger <url>", "the ledger's address")
    .option("--trust <file>", "a trust file to use in place of this machine's store")
    .option("--recent <minutes>", "take a run heard of within this time to be still running", minutes, RECENT_MINUTES)
    .option("--full", "read every entry again, and not only the new ones")
    .option("--allow-running", "accept a proof of a run that had not ended")
    .option("--allow-withheld", "accept a proof with content withheld")
    .option("--json", "print the result as JSON")
    .action(audit);
}

async function audit(paths: string[], flags: AuditFlags): Promise<void> {
  const { proofs, skipped } = await proofsNamed(paths);
  const result = await auditLedger(flags.ledger, {
    proofs,
    verify: (path, onEvent) => verifyFile(path, flags, onEvent),
    keys: await trustedLedgerKeys(flags.trust),
    recentMs: flags.recent * 60_000,
    full: flags.full,
  }).catch((error) => {
    // A ledger that cannot be read gets no verdict, just as a file that cannot be read gets none.
    throw error instanceof LedgerError ? new UsageError(`${error.message}, so the audit is not complete`) : error;
  });
  if (flags.json) printJson({ ...result, ...(skipped.length > 0 && { skipped }) });
  else printAudit(result);
  process.exitCode = VERDICT_STATUS[result.verdict];
}

function printAudit({ verdict, findings, log, runs = [], proofs = [] }: Audit): void {
  print(verdict.toUpperCase());
  if (log) {
    const since = log.lastSize === null ? "a first audit" : `grown from the ${log.lastSize} of the last audit`;
    print(`  ledger  ${log.origin}: ${counted(log.size, "entry", "entries")}, ${since}`);
    print(
      `  runs    ${runs.length}, of which ${runs.filter(({ state }) => state === "sealed").length} ended and sealed`,
    );
  }
  for (const { path, heads } of proofs.filter((proof) => proof.verdict === "verified")) {
    print(`  proof   ${path}: its seal and ${counted(heads, "reported head")} match`);
  }
  const signers = new Set(proofs.map(({ signer }) => signer));
  printRuns("Probably still running", runs, ({ state }) => state === "running");
  printRuns("Sealed only as running", runs, ({ state }) => state === "stopped");
  printRuns(
    "Sealed by the same keys, but not among these proofs",
    runs,
    ({ state, shown, signer }) => state === "sealed" && !shown && signers.has(signer),
  );
  if (findings.length > 0) print();
  for (const { verdict, path, message } of findings) print(`${verdict}: ${path ? `${path}: ` : ""}${message}`);
}

const LISTED = 20;

function printRuns(heading: string, all: AuditedRun[], fits: (run: AuditedRun) => boolean): void {
  const runs = all.filter(fits);
  if (runs.length === 0) return;
  print();
  print(`${heading}${runs.length > LISTED ? ` (the last ${LISTED} of ${runs.length}; --json has all)` : ""}:`);
  for (const { runId, signer, lastHeard } of runs.slice(-LISTED)) {
    print(`  ${runId}  key ${fingerprintOf(signer)}  last heard of at ${lastHeard}`);
  }
}
