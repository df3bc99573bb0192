#!/usr/bin/env node
import "./uncaught.ts";
import { UsageError } from "../lib/errors.ts";
import { verifyReceiptsFile } from "../store/verify-receipts.ts";
import { type Finding, isWrongKey, WRONG_KEY_WORDS } from "../verify/receipts/findings.ts";
import type { ReceiptsResult } from "../verify/receipts/verify.ts";
import { parseArguments } from "./simple-arguments.ts";
import { EXIT, note, print, printJson, runMain, warn } from "./terminal.ts";

const HELP = `Usage: din-receipt-verify [options] RECEIPTS

Check that the receipts which din-receipt-emit wrote are unchanged, in order and complete.

Options:
  --close FILE      the close record (default: receipts.close beside the receipts)
  --require-close   fail if there is no close record
  --strict          fail if a receipt has no prev_sig
  --allow-gaps      only warn of receipts missing from the start or the middle
  --allow-empty     accept a run that made no calls
  --run-id ID       fail unless the receipts are of this run
  --log FILE        fail unless this is exactly the log that was read
  --json            print the result as JSON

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

const FLAG = { type: "boolean" } as const;
const TEXT = { type: "string" } as const;
const OPTIONS = {
  close: TEXT,
  "require-close": FLAG,
  strict: FLAG,
  "allow-gaps": FLAG,
  "allow-empty": FLAG,
  "run-id": TEXT,
  log: TEXT,
  json: FLAG,
};

async function verify(): Promise<void> {
  const args = parseArguments(HELP, { options: OPTIONS, allowPositionals: true });
  if (!args) return;
  const { values: options, positionals: paths } = args;
  if (paths.length !== 1) throw new UsageError("name one receipts file; --help shows how");
  const result = await verifyReceiptsFile(paths[0]!, {
    key: process.env.RECEIPT_HMAC_KEY ?? "",
    close: options.close ?? (process.env.RECEIPTS_CLOSE || undefined),
    requireClose: options["require-close"],
    strict: options.strict,
    allowGaps: options["allow-gaps"],
    allowEmpty: options["allow-empty"],
    runId: options["run-id"],
    log: options.log,
  });
  process.exitCode = STATUS[result.verdict];
  for (const warning of result.warnings) warn(describe(warning));
  if (options.json) printJson(result);
  else if (isWrongKey(result.errors)) printWrongKey();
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

/** Programs are promised a `TAMPERED` line and then a `FAILED` one, so the headline goes to standard error. */
function printWrongKey(): void {
  note(`${WRONG_KEY_WORDS.title}. ${WRONG_KEY_WORDS.advice}`);
  print("TAMPERED line 1: only if RECEIPT_HMAC_KEY is right, but it is probably the wrong key");
  print("FAILED the key does not match");
}

const describe = ({ line, message }: Finding): string => (line === undefined ? message : `line ${line}: ${message}`);

runMain(verify);
