import type { Command } from "commander";
import { checkDestination } from "../../seal/proof-file.ts";
import { proofNamed } from "../folders.ts";
import { writeReport } from "../reporting.ts";
import { addVerifyFlags, PROOF_ARGUMENT, type VerifyFlags } from "../verifying.ts";

export function define(command: Command): void {
  command
    .description("write one HTML file that holds a proof, and verifies and shows it in any browser")
    .argument("[proof]", PROOF_ARGUMENT)
    .option("--out <file>", "the report", "report.html")
    .option("--json", "print the report's path and the verdict as JSON");
  addVerifyFlags(command).action(async (named: string | undefined, flags: VerifyFlags & { out: string }) => {
    checkDestination({ file: flags.out }, "Name another file with --out.");
    return writeReport(await proofNamed(named), flags, flags.out);
  });
}
