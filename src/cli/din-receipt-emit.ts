#!/usr/bin/env node
import { constants } from "node:os";
import { isatty } from "node:tty";
import { Option } from "commander";
import { UsageError } from "../errors.ts";
import { emitReceipts } from "../receipts/emit.ts";
import { RECEIPTS_FILE } from "../receipts/paths.ts";
import { FORMAT_NAMES } from "../sessions/formats.ts";
import { createProgram, note, runProgram, warn } from "./program.ts";
import { standardInput } from "./stdin.ts";

const HELP = `
Environment:
  RECEIPT_HMAC_KEY  the secret that signs the receipts (required; keep it from the agent)
  RECEIPTS_OUT      where the receipts go (default: ${RECEIPTS_FILE})
  RECEIPTS_CLOSE    where the close record goes (default: receipts.close beside them)

The close record is written at the end of input, and not after SIGINT or SIGTERM.
Existing receipts are never overwritten or continued.

Exit status: 0 recorded and closed; 1 a write failed; 2 a usage error, files in the
way, or no log; 128 + the signal's number when stopped.

Example:
  tail -F -n +1 --pid=$AGENT_PID run/session.jsonl |
    RECEIPT_HMAC_KEY=$KEY RECEIPTS_OUT=run/receipts.jsonl din-receipt-emit`;

async function emit({ format }: { format?: string }): Promise<void> {
  const key = process.env.RECEIPT_HMAC_KEY ?? "";
  const out = process.env.RECEIPTS_OUT || RECEIPTS_FILE;
  if (key && isatty(0)) throw new UsageError("it reads a log on standard input: pipe one in, or see --help");

  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => stop.abort(signal));
  const input = standardInput();
  const {
    count,
    closed,
    format: found,
  } = await emitReceipts(input, {
    key,
    out,
    close: process.env.RECEIPTS_CLOSE || undefined,
    format,
    signal: stop.signal,
    onStart: (runId) => note(`recording ${runId} to ${out}`),
    onWarning: warn,
  }).finally(() => input.destroy());

  const receipts = `${count} ${count === 1 ? "receipt" : "receipts"}`;
  if (closed) return note(`closed with ${receipts} (${found})`);
  const signal: NodeJS.Signals = stop.signal.reason;
  note(`stopped by ${signal} after ${receipts}; the run stays unclosed`);
  process.exitCode = 128 + constants.signals[signal];
}

await runProgram(
  createProgram("din-receipt-emit")
    .description("Read an agent's log on standard input, and sign a receipt for each tool call.")
    .addOption(new Option("--format <name>", "the log's format, instead of recognising it").choices(FORMAT_NAMES))
    .addHelpText("after", HELP)
    .action(emit),
);
