import type { Command } from "commander";
import { runAudit } from "../../audit/audit.ts";
import { reportAudit } from "../audit-verdict.ts";
import { type AuditFlags, addAuditFlags, auditOf, recentOption } from "../auditing.ts";

export function define(command: Command): void {
  command
    .description("check that a ledger has only grown, find hidden and retold runs, and hold proofs to what it heard")
    .argument("[proofs...]", "proofs; or folders, which must have the proof of every sealed run of the period")
    .requiredOption("--ledger <url>", "the ledger's address")
    .addOption(recentOption());
  addAuditFlags(command).action(async (paths: string[], flags: AuditFlags) =>
    reportAudit((await runAudit(await auditOf(paths, flags))).audit, flags.json),
  );
}
