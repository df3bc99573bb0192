// Reads one receipt or close record, checking its signature first. Each throws `JsonError` with the reason.
import type { LogDigest } from "../../format/events.ts";
import { logDigestOf } from "../../format/log-digest.ts";
import { type ReceiptKey, SIG_BYTES } from "../../format/signed-line.ts";
import { decode } from "../../lib/json/bytes.ts";
import type { Json } from "../../lib/json/json.ts";
import { JsonError } from "../../lib/json/scan.ts";

/** What places a receipt in its run. */
export interface ReceiptLink {
  runId: string;
  seq: number;
  /** Undefined where the receipt has no such member. */
  prevSig: string | null | undefined;
  sig: string;
}

export interface CloseRecord {
  runId: string;
  count: number;
  lastSig: string | null;
  closedAt: string | undefined;
  source: LogDigest | undefined;
  live: boolean | undefined;
}

/** How a canonical receipt ends. It holds no brace outside a string, so it can only match the outermost members. */
const LAST_MEMBERS =
  /,"prev_sig":(?:null|"(\w+)"),"returned_at":(?:null|"[^"\\]*"),"run_id":"(\w+)","schema":"receipt\/1","seq":([1-9]\d{0,14}),"status":"\w+","tool":(?:null|"[^"\\]*")$/;
const LAST_MEMBERS_BYTES = 320;

/** The fast path: a line that is still as it was written needs no parsing, only its last members. */
export function readUntouchedReceipt(key: ReceiptKey, line: Uint8Array): ReceiptLink | undefined {
  const end = line.length - SIG_BYTES;
  const last = LAST_MEMBERS.exec(decode(line, Math.max(0, end - LAST_MEMBERS_BYTES), Math.max(0, end)));
  const sig = last && key.signatureOfUntouched(line);
  return sig ? { prevSig: last[1] ?? null, runId: last[2]!, seq: Number(last[3]), sig } : undefined;
}

export function readReceipt(key: ReceiptKey, line: Uint8Array): ReceiptLink & { receipt: Json } {
  const receipt = key.open(line);
  const runId = receipt.get("run_id").string();
  const seq = receipt.get("seq").number();
  if (!receipt.get("schema").is("receipt/1") || runId === undefined || !isCount(seq) || seq === 0) {
    throw new JsonError("it is signed, but is not a receipt/1");
  }
  const prevSig = receipt.has("prev_sig") ? (receipt.get("prev_sig").string() ?? null) : undefined;
  return { runId, seq, prevSig, sig: receipt.get("sig").string()!, receipt };
}

export function readClose(key: ReceiptKey, bytes: Uint8Array): CloseRecord {
  if (bytes.length === 0) throw new JsonError("it is empty");
  const close = key.open(bytes);
  const runId = close.get("run_id").string();
  const count = close.get("count").number();
  if (!close.get("schema").is("close/1") || runId === undefined || !isCount(count)) {
    throw new JsonError("it is signed, but is not a close/1");
  }
  const live = close.get("live");
  return {
    runId,
    count,
    lastSig: close.get("last_sig").string() ?? null,
    closedAt: close.get("closed_at").string(),
    source: logDigestOf(close.get("source")),
    live: live.present ? live.is(true) : undefined,
  };
}

const isCount = (value: number | undefined): value is number => Number.isSafeInteger(value) && value! >= 0;
