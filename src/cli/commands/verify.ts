import type { Command } from "commander";
import { UsageError } from "../../errors.ts";
import type { ProofResult } from "../../proof/result.ts";
import { Summarizer, type Summary } from "../../review/summary.ts";
import { print, printJson, report, write } from "../terminal.ts";
import { printChecks, printFacts, printSigner, printSummary, printVerdict } from "../verdict.ts";
import {
  addVerifyFlags,
  expandFolders,
  VERDICT_STATUS,
  type VerifyFlags,
  verifyFile,
  worstStatus,
} from "../verifying.ts";

const HELP = `
Exit status:
  0  verified  unchanged, complete, and signed by a key that you trust
  3  unproven  unchanged, but the signer is unknown, the run had not ended, or content is withheld
  1  failed    changed, not a proof, or signed by a revoked or the wrong key
  2  a usage error, or a file that cannot be read`;

export function define(command: Command): void {
  command
    .description("check that proofs are unchanged, and who sealed them")
    .argument("<proof...>", "files or folders; - is standard input");
  addVerifyFlags(command)
    .option("--json", "print the result as JSON; a list, for several proofs or a folder")
    .addHelpText("after", HELP)
    .action(verify);
}

async function verify(named: string[], flags: VerifyFlags & { json?: true }): Promise<void> {
  const paths = expandFolders(named);
  const alone = named.length === 1 && paths[0] === named[0];
  const results: object[] = [];
  const statuses: number[] = [];
  for (const file of paths) {
    try {
      const summarizer = new Summarizer({ brief: true });
      const result = await verifyFile(file, flags, summarizer.listen);
      const summary = result.verdict === "failed" ? undefined : summarizer.summary(result.proof!);
      statuses.push(VERDICT_STATUS[result.verdict]);
      if (flags.json) results.push({ file, ...result, summary });
      else printResult(result, summary, alone ? undefined : file);
    } catch (error) {
      if (alone || !(error instanceof UsageError)) throw error;
      statuses.push(report(error));
    }
  }
  if (flags.json) printJson(alone ? results[0] : results);
  process.exitCode = worstStatus(statuses);
}

function printResult(result: ProofResult, summary: Summary | undefined, file: string | undefined): void {
  if (file !== undefined) print(`${file}:`);
  printChecks(result);
  write("\n");
  if (result.signer && result.proof) {
    printSigner(result.signer);
    if (summary) {
      printFacts(result.proof);
      printSummary(summary);
    }
    write("\n");
  }
  printVerdict(result);
  if (file !== undefined) write("\n");
}
