import { type Command, InvalidArgumentError } from "commander";
import { fingerprintOf } from "../../format/keys.ts";
import { type Audit, auditLedger, type RunSummary } from "../../ledger/audit/audit.ts";
import { LedgerError } from "../../ledger/client.ts";
import { trustedLedgerKeys } from "../../ledger/trusted-keys.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import type { EventListener } from "../../verify/event.ts";
import { print, printJson } from "../terminal.ts";
import { proofsNamed, VERDICT_STATUS, verifyFile } from "../verifying.ts";

/** `watch` keeps a session with a long command open for an hour. */
const RECENT_MINUTES = 90;

interface Flags {
  ledger: string;
  trust?: string;
  recent: number;
  full?: true;
  allowRunning?: true;
  allowWithheld?: true;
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

function minutes(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a number of minutes.");
}

async function audit(paths: string[], flags: Flags): Promise<void> {
  const { trust, allowRunning, allowWithheld } = flags;
  const proofs = (await proofsNamed(paths)).map((path) => ({
    path,
    verify: (onEvent: EventListener) => verifyFile(path, { trust, allowRunning, allowWithheld }, onEvent),
  }));
  const keys = await trustedLedgerKeys(trust);
  const result = await auditLedger(flags.ledger, {
    keys,
    proofs,
    recentMs: flags.recent * 60_000,
    full: flags.full,
  }).catch((error) => {
    // Like a file that cannot be read, this is no verdict.
    throw error instanceof LedgerError ? new UsageError(`${error.message}, so the audit is not complete`) : error;
  });
  if (flags.json) printJson(result);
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

function printRuns(heading: string, all: RunSummary[], fits: (run: RunSummary) => boolean): void {
  const runs = all.filter(fits);
  if (runs.length === 0) return;
  print();
  print(`${heading}${runs.length > LISTED ? ` (the last ${LISTED} of ${runs.length}; --json has all)` : ""}:`);
  for (const { runId, signer, lastHeard } of runs.slice(-LISTED)) {
    print(`  ${runId}  key ${fingerprintOf(signer)}  last heard of at ${lastHeard}`);
  }
}
