import type { Command } from "commander";
import { checkDestination } from "../../seal/proof-file.ts";
import { proofNamed } from "../folders.ts";
import { addRangeFlags, OR_RANGE, rangeNamed } from "../range.ts";
import type { ReportFlags } from "../report-contents.ts";
import { writeReport } from "../reporting.ts";
import { addVerifyFlags, PROOF_ARGUMENT } from "../verifying.ts";

export function define(command: Command): void {
  command
    .description("write one HTML file that verifies and shows a run, or a change beside the steps that wrote it")
    .argument("[proof]", `${PROOF_ARGUMENT}. ${OR_RANGE}`)
    .option("--out <file>", "the report", "report.html")
    .option("--json", "print the report's path and the verdict as JSON");
  addVerifyFlags(addRangeFlags(command)).action(
    async (named: string | undefined, flags: ReportFlags & { out: string }) => {
      checkDestination({ file: flags.out }, "Name another file with --out.");
      return writeReport(rangeNamed(named) ?? (await proofNamed(named)), flags, flags.out);
    },
  );
}
