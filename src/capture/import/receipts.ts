import { existsSync } from "node:fs";
import { FORMATS } from "../../agents/formats.ts";
import { isTimely } from "../../format/time.ts";
import { RunProofError, UsageError } from "../../lib/errors.ts";
import { readSmallFile } from "../../lib/files/read.ts";
import { BatchRecorder } from "../../seal/batch-recorder.ts";
import type { RecordingOptions } from "../../seal/recorder.ts";
import type { Sealed } from "../../seal/seal.ts";
import { closePathFor } from "../../store/receipt-paths.ts";
import { MAX_CLOSE_BYTES } from "../../store/verify-receipts.ts";
import { type ReceiptsResult, verifyReceipts } from "../../verify/receipts/verify.ts";
import { END_OF_LOG, IMPORTED } from "../sessions/feed.ts";
import { type RecordEvent, recordReceipt } from "./receipt-events.ts";

export interface ReceiptsOptions extends RecordingOptions {
  /** For receipts: the secret that signed them. */
  key?: string;
  /** For receipts: the close record's path, by default `receipts.close` beside them. */
  close?: string;
}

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
