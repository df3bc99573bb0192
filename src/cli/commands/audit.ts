import type { Command } from "commander";
import { runAudit } from "../../audit/audit.ts";
import { reportAudit } from "../audit-verdict.ts";
import { type AuditFlags, addAuditFlags, addEvidenceFlags, recentOption, wholeAuditOf } from "../auditing.ts";

const HELP = `
Exit status:
  0  every run of the period has its proof, or a trusted explanation
  3  a run has neither, or something else is not proven
  1  a proof, a statement or the ledger fails, or a run has two histories
  2  a usage error, or something that cannot be read`;

export function define(command: Command): void {
  command
    .description("check that every run has its proof, by this clone's statements or by a ledger")
    .argument("[proofs...]", "folders or proofs; by default this machine's store");
  addAuditFlags(addEvidenceFlags(command).addOption(recentOption()))
    .addHelpText("after", HELP)
    .action(async (paths: string[], flags: AuditFlags) =>
      reportAudit((await runAudit(await wholeAuditOf(paths, flags))).audit, flags.json),
    );
}
