import { readFileSync } from "node:fs";
import { join } from "node:path";
import { emitReceipts } from "runproof";
import { jsonl, KEY, readJsonl, scratch } from "./cli.js";

/** Records a log (records, text, bytes or chunks) through the library. */
export async function record(log, options) {
  const folder = scratch();
  const out = join(folder, "receipts.jsonl");
  const warnings = [];
  const input = Array.isArray(log) && !(log[0] instanceof Uint8Array) ? jsonl(log) : log;
  const emitted = await emitReceipts(input, { key: KEY, out, onWarning: (text) => warnings.push(text), ...options });
  const closePath = join(folder, "receipts.close");
  return {
    ...emitted,
    out,
    closePath,
    warnings,
    receipts: readJsonl(out),
    text: readFileSync(out, "utf8"),
    close: emitted.closed ? readFileSync(closePath, "utf8") : undefined,
  };
}

/** What a receipt says of the call, without what differs from one recording to the next. */
export const substance = ({ sig, prev_sig, run_id, called_at, returned_at, ...rest }) => rest;

export function* inPieces(bytes, sizeOf) {
  for (let start = 0, size; start < bytes.length; start += size) {
    size = sizeOf();
    yield bytes.subarray(start, start + size);
  }
}

/** A log of our own format with that many finished calls. */
export const callsLog = (count, output = "done") =>
  Array.from({ length: count }, (_, n) => [
    { type: "tool_called", call_id: `c${n}`, tool: "work", input: { n } },
    { type: "tool_result", call_id: `c${n}`, output, status: "ok" },
  ]).flat();
