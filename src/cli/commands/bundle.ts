import { constants } from "node:os";
import type { Command } from "commander";
import { writeBundle } from "../../audit/bundle/write.ts";
import { refuseInStandIn } from "../../store/inside.ts";
import { signingKey } from "../../store/own-key.ts";
import { reportAudit } from "../audit-verdict.ts";
import { type AuditFlags, addAuditFlags, addEvidenceFlags, wholeAuditOf } from "../auditing.ts";
import { note, warn } from "../terminal.ts";

const HELP = `
The auditor checks it offline, with \`runproof verify FOLDER\`.

Exit status:
  0  it is written, and every run of the period is accounted for
  3  it is written, but not proven, and says why; or there is no evidence to write it from
  1  the audit fails, so nothing is written
  2  a usage error, or something that cannot be read`;

export function define(command: Command): void {
  command
    .description("write a period's proofs, with the evidence that none is missing, as a signed folder for an auditor")
    .argument("[proofs...]", "folders or proofs; by default this machine's store")
    .requiredOption("--out <folder>", "a new folder")
    .option("--withhold", "withhold all the proofs' content, as `redact --all` does");
  addAuditFlags(addEvidenceFlags(command)).addHelpText("after", HELP).action(bundle);
}

async function bundle(
  paths: string[],
  { out, withhold, ...flags }: AuditFlags & { out: string; withhold?: true },
): Promise<void> {
  refuseInStandIn("signing a bundle");
  // An exit, unlike a signal, removes the draft.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
  const signer = await signingKey();
  const result = await writeBundle(await wholeAuditOf(paths, flags), { out, withhold, signer, warn });
  reportAudit(result, flags.json);
  note(result.path ? `wrote ${result.path}` : "no bundle was written");
}
