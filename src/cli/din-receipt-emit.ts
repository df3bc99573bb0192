#!/usr/bin/env node
import "./uncaught.ts";
import { constants } from "node:os";
import { FORMAT_NAMES } from "../agents/formats.ts";
import { type EmitOptions, emitReceipts } from "../capture/emit.ts";
import { logReadAhead } from "../capture/logs/log-reader.ts";
import { counted } from "../lib/counted.ts";
import { RECEIPTS_FILE } from "../store/receipt-paths.ts";
import { parseArguments } from "./simple-arguments.ts";
import { withStandardInput } from "./stdin.ts";
import { note, runMain, warn } from "./terminal.ts";

const HELP = `Usage: din-receipt-emit [--format NAME] < LOG

Read an agent's log on standard input, and sign a receipt for each tool call.

Options:
  --format NAME     the log's format, instead of recognising it. One of:
${FORMAT_NAMES.join(", ").replace(/(.{1,58})(?: |$)/g, `${" ".repeat(20)}$1\n`)}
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

async function emit(): Promise<void> {
  const args = parseArguments(HELP, { options: { format: { type: "string" } } });
  if (!args) return;
  const key = process.env.RECEIPT_HMAC_KEY ?? "";
  const out = process.env.RECEIPTS_OUT || RECEIPTS_FILE;

  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => stop.abort(signal));
  const options: EmitOptions = {
    key,
    out,
    close: process.env.RECEIPTS_CLOSE || undefined,
    format: args.values.format,
    signal: stop.signal,
    onStart: (runId) => note(`recording ${runId} to ${out}`),
    onWarning: warn,
  };
  const ahead = logReadAhead({ digest: true });
  const emitted = await withStandardInput((input) => emitReceipts(input, options, ahead), ahead);

  const receipts = counted(emitted.count, "receipt");
  if (emitted.closed) return note(`closed with ${receipts} (${emitted.format})`);
  const signal: NodeJS.Signals = stop.signal.reason;
  note(`stopped by ${signal} after ${receipts}; the run stays unclosed`);
  process.exitCode = 128 + constants.signals[signal];
}

runMain(emit);
