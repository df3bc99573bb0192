// The page shows receipts by this too, so it imports nothing of Node.
import { idOf, nameOf, timeOf } from "../../agents/fields.ts";
import type { RunEvent } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { PAIR } from "../../seal/call-seqs.ts";
import { unreadableEvent } from "../logs/unreadable.ts";

type ReceiptEvent = Extract<RunEvent, { type: "tool_called" | "tool_result" | "unreadable" }>;

export type RecordEvent = (event: ReceiptEvent, seenAt: string | undefined) => void;

/** Turns a receipt back into its call and its result, timed by the sidecar's clock. */
export function recordReceipt(receipt: Json, record: RecordEvent): void {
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
