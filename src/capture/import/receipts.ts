import { existsSync } from "node:fs";
import { idOf, nameOf, timeOf } from "../../agents/fields.ts";
import { FORMATS } from "../../agents/formats.ts";
import { isTimely } from "../../format/time.ts";
import { RunProofError, UsageError } from "../../lib/errors.ts";
import { readSmallFile } from "../../lib/files/read.ts";
import type { Json } from "../../lib/json/json.ts";
import { BatchRecorder } from "../../seal/batch-recorder.ts";
import { PAIR } from "../../seal/call-seqs.ts";
import type { RecordingOptions } from "../../seal/recorder.ts";
import type { Sealed } from "../../seal/seal.ts";
import { closePathFor } from "../../store/receipt-paths.ts";
import { MAX_CLOSE_BYTES } from "../../store/verify-receipts.ts";
import { type ReceiptsResult, verifyReceipts } from "../../verify/receipts/verify.ts";
import type { LogEvent } from "../logs/session-events.ts";
import { unreadableEvent } from "../logs/unreadable.ts";
import { END_OF_LOG, IMPORTED } from "../sessions/feed.ts";

export interface ReceiptsOptions extends RecordingOptions {
  /** For receipts: the secret that signed them. */
  key?: string;
  /** For receipts: the close record's path, by default `receipts.close` beside them. */
  close?: string;
}

type RecordEvent = (event: LogEvent, seenAt: string | undefined) => void;

/** Verifies receipts and seals them in one pass, so that what is sealed is what was verified. */
export async function importReceipts(
  receipts: AsyncIterable<Uint8Array>,
  path: string | undefined,
  options: ReceiptsOptions,
): Promise<Sealed> {
  const { key } = options;
  const name = path ?? "the input";
  if (!key) throw new UsageError(`${name} holds receipts. Set RECEIPT_HMAC_KEY, so that they can be verified first`);
  const closePath = options.close ?? (path === undefined ? undefined : [closePathFor(path)].find(existsSync));
  const close = closePath === undefined ? undefined : await readSmallFile(closePath, MAX_CLOSE_BYTES);

  const recorder = await BatchRecorder.start(options, { ...IMPORTED, receiptKey: key });
  // Whether each dated record was read as it was written. Undefined if none is dated: nothing then shows it.
  let live: boolean | undefined;
  const record: RecordEvent = (event, seenAt) => {
    const logged = event.type === "unreadable" || ("inner" in event && event.inner) ? undefined : event.log_time;
    if (live !== false && logged) live = seenAt !== undefined && isTimely(logged, seenAt);
    recorder.record(event, seenAt);
  };
  let result: ReceiptsResult;
  try {
    result = await verifyReceipts(receipts, { key, close }, (receipt) => recordReceipt(receipt, record));
    const [fault] = result.errors;
    if (fault) {
      const where = fault.line === undefined ? "" : `line ${fault.line}: `;
      throw new RunProofError(`${name} fails verification, and is not sealed (${where}${fault.message})`);
    }
  } catch (error) {
    await recorder.abandon({ keep: false });
    throw error;
  }

  const source = result.close?.source;
  const runtime = FORMATS.find((format) => format.name === source?.format)?.runtime;
  recorder.describe({
    runtime,
    agentId: options.agentId ?? runtime,
    context: {
      capture: live && result.close?.live !== false ? "receipted" : "logged",
      ended_by: result.close ? END_OF_LOG : "the receipts were not closed",
      // The proof gets an id of its own, since a ledger takes a second chain under one id for a rewritten run.
      receipts_run_id: result.runId,
    },
  });
  return recorder.seal(result.close && { status: "completed", sources: source && [source], at: result.close.closedAt });
}

/** Turns a receipt back into its call and its result, timed by the sidecar's clock. */
function recordReceipt(receipt: Json, record: RecordEvent): void {
  const status = receipt.get("status").string();
  const output = receipt.get("output");
  const call = { call_id: idOf(receipt.get("call_id")), tool: nameOf(receipt.get("tool")), [PAIR]: Symbol() };
  const [calledAt, returnedAt] = [timeOf(receipt.get("called_at")), timeOf(receipt.get("returned_at"))];
  if (status === "unreadable") {
    record(unreadableEvent(output), returnedAt);
  } else if (status !== "orphan") {
    const log_time = timeOf(receipt.get("log_called_at"));
    const parent_call_id = idOf(receipt.get("parent_call_id")) ?? undefined;
    const by = (["user", "hook"] as const).find((one) => receipt.get("by").is(one));
    const inner = (!by && receipt.get("inner").is(true)) || undefined;
    const result_logged = receipt.get("result_logged").is(false) ? false : undefined;
    const input = receipt.get("input");
    record({ type: "tool_called", ...call, input, parent_call_id, inner, by, result_logged, log_time }, calledAt);
  }
  if (status === "ok" || status === "error" || status === "orphan") {
    const log_time = timeOf(receipt.get("log_returned_at"));
    const exit_code = receipt.get("exit_code").number();
    record({ type: "tool_result", ...call, output, status, exit_code, log_time }, returnedAt);
  }
}
