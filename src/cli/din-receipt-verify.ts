#!/usr/bin/env node
import type { Finding } from "../receipts/findings.ts";
import type { ReceiptsResult } from "../receipts/verify.ts";
import { type VerifyReceiptsFileOptions, verifyReceiptsFile } from "../receipts/verify-file.ts";
import { createProgram, EXIT, note, print, printJson, runProgram, warn } from "./program.ts";

const HELP = `
Environment:
  RECEIPT_HMAC_KEY  the secret that signed the receipts (required)
  RECEIPTS_CLOSE    stands in for --close

Verdicts and exit status:
  0  OK n           n receipts, unchanged, in order and complete
  3  OK-UNCLOSED n  unchanged and in order, but with no close record a cut end cannot show
  1  TAMPERED, FAILED
  2  a usage error, no key, or a file that cannot be read

Example:
  RECEIPT_HMAC_KEY=$KEY din-receipt-verify --require-close run/receipts.jsonl`;

const STATUS = { OK: EXIT.ok, "OK-UNCLOSED": EXIT.unproven, FAILED: EXIT.failed, TAMPERED: EXIT.failed };

async function verify(path: string, options: Omit<VerifyReceiptsFileOptions, "key"> & { json?: true }): Promise<void> {
  const key = process.env.RECEIPT_HMAC_KEY ?? "";
  const close = options.close ?? (process.env.RECEIPTS_CLOSE || undefined);
  const result = await verifyReceiptsFile(path, { ...options, key, close });
  process.exitCode = STATUS[result.verdict];
  for (const warning of result.warnings) warn(describe(warning));
  if (options.json) printJson(result);
  else printVerdict(result);
}

function printVerdict({ verdict, count, errors, omitted }: ReceiptsResult): void {
  if (errors.length === 0) {
    print(`${verdict} ${count}`);
    if (verdict === "OK-UNCLOSED") note("there is no close record, so receipts may be missing from the end");
    return;
  }
  const tampered = errors.filter(({ severity }) => severity === "tampered");
  for (const finding of tampered) print(`TAMPERED ${describe(finding)}`);
  const reasons = errors.slice(tampered.length).map(describe);
  if (tampered.length > 0) reasons.unshift("the receipts cannot be trusted");
  if (omitted > 0) reasons.push(`${omitted} more findings are not shown`);
  print(`FAILED ${reasons.join("; ")}`);
}

const describe = ({ line, message }: Finding): string => (line === undefined ? message : `line ${line}: ${message}`);

await runProgram(
  createProgram("din-receipt-verify")
    .description("Check that receipts are unchanged, in order and complete.")
    .argument("<receipts.jsonl>", "the receipts that din-receipt-emit wrote")
    .option("--close <file>", "the close record (default: receipts.close beside the receipts)")
    .option("--require-close", "fail if there is no close record")
    .option("--strict", "fail if a receipt has no prev_sig")
    .option("--allow-gaps", "only warn of receipts missing from the start or the middle")
    .option("--allow-empty", "accept a run that made no calls")
    .option("--run-id <id>", "fail unless the receipts are of this run")
    .option("--log <file>", "fail unless this is exactly the log that was read")
    .option("--json", "print the result as JSON")
    .addHelpText("after", HELP)
    .action(verify),
);
