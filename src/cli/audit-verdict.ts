// How an audit, or a bundle's, reads in a terminal.
import { type AuditedRun, describeSigner } from "../audit/audit.ts";
import type { BundleResult } from "../audit/bundle/verify.ts";
import { describeCoverage, describePeriod } from "../audit/wording.ts";
import { counted } from "../lib/counted.ts";
import { print, printJson } from "./terminal.ts";
import { VERDICT_STATUS } from "./verifying.ts";

const LISTED = 20;

/** With `path`, it is of a bundle that was just written there. */
type ShownAudit = BundleResult & { path?: string };

export function reportAudit(audit: ShownAudit, json: boolean | undefined): void {
  if (json) printJson(audit);
  else printAudit(audit);
  process.exitCode = VERDICT_STATUS[audit.verdict];
}

export function printAudit(audit: ShownAudit): void {
  const { verdict, findings, complete, log, statements, bundle, signer, runs, proofs = [] } = audit;
  print(verdict.toUpperCase());
  if (bundle) print(`  bundle  signed at ${bundle.signed_at} by ${describeSigner(signer!.publicKey, signer!.name)}`);
  if (bundle || audit.since || audit.until) print(`  period  ${describePeriod(bundle ?? audit)}`);
  if (log) {
    const since = log.lastSize === null ? "a first audit" : `grown from the ${log.lastSize} of the last audit`;
    print(
      `  ledger  ${log.origin}: ${counted(log.size, "entry", "entries")}${bundle || audit.path ? "" : `, ${since}`}`,
    );
  }
  if (statements !== undefined) print(`  source  ${counted(statements, "statement")}`);
  if (runs) {
    const sealed = runs.filter(({ state }) => state === "sealed").length;
    print(
      `  runs    ${runs.length}${complete ? `: ${describeCoverage(runs)}` : `, of which ${sealed} ended and sealed`}`,
    );
    for (const { path, heads } of complete ? [] : proofs.filter((proof) => proof.verdict === "verified"))
      print(`  proof   ${path}: its seal and ${counted(heads, "reported head")} match`);
    if (bundle?.limit) print(`  limits  ${bundle.limit}`);
    const signers = new Set(complete ? [] : proofs.map(({ signer }) => signer));
    printRuns("Probably still running", runs, ({ state }) => state === "running");
    printRuns("Sealed only as running", runs, ({ state }) => state === "stopped");
    printRuns(
      "Sealed by the same keys, but not among these proofs",
      runs,
      ({ state, shown, signer }) => state === "sealed" && !shown && signers.has(signer),
    );
    printExplained(runs);
  }
  if (findings.length > 0) print();
  for (const { verdict, path, message } of findings) print(`${verdict}: ${path ? `${path}: ` : ""}${message}`);
  if (bundle || !findings.some(({ code }) => code === "MISSING" || code === "UNSEALED")) return;
  print("  If a run is lost for good, a trusted key can say why: runproof explain RUN --reason TEXT");
  if (runs?.some(({ revokedProofs, explanation }) => revokedProofs && !explanation))
    print("  The same goes for a run whose key is revoked. Keep its proof, which is then passed over");
}

function printRuns(heading: string, all: AuditedRun[], fits: (run: AuditedRun) => boolean): void {
  const runs = all.filter(fits);
  if (runs.length === 0) return;
  print();
  print(`${heading}${runs.length > LISTED ? ` (the last ${LISTED} of ${runs.length}; --json has all)` : ""}:`);
  for (const { runId, signer, signerName, lastHeard } of runs.slice(-LISTED))
    print(`  ${runId}  ${describeSigner(signer, signerName)}  last heard of at ${lastHeard}`);
}

/** All of them, since each is an exception that the verdict rests on. */
function printExplained(runs: AuditedRun[]): void {
  const explained = runs.filter(({ explanation }) => explanation);
  if (explained.length === 0) return;
  print();
  print("Lost, and explained:");
  for (const { runId, signer, signerName, at, explanation, revokedProofs = [] } of explained) {
    const { signer: by, signed_at, reason } = explanation!;
    print(`  ${runId} of ${describeSigner(signer, signerName)}, ${at}`);
    print(`    ${describeSigner(by.publicKey, by.name)} signed at ${signed_at}: ${reason}`);
    for (const path of revokedProofs) print(`    passed over, since its key is revoked: ${path}`);
  }
}
