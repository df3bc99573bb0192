// OTLP/JSON batches of spans that follow OpenTelemetry's GenAI conventions.
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { autogenPlanner, isAutogen, isBareCall } from "./autogen.ts";
import { planCall, planConversation } from "./genai.ts";
import { SpanOrder } from "./order.ts";
import { isBatch, OtlpSpan, spansOf } from "./span.ts";

export const otlp: LogFormat = {
  name: "otlp",
  runtime: "opentelemetry",
  owns: (record) => record.has("resourceSpans"),
  reader,
};

/** How much is held back to be put in order. A longer run is ordered piece by piece. */
const WINDOW_BYTES = 32 * 2 ** 20;

function reader(log: LogSink): FormatReader {
  const planAutogen = autogenPlanner(log);
  /** An exporter sends a batch again if it missed the answer. */
  const seen = new Fingerprints();
  let held: OtlpSpan[] = [];
  let heldBytes = 0;

  function read(batch: Json): boolean {
    let understood = isBatch(batch);
    for (const json of spansOf(batch)) {
      const span = new OtlpSpan(json);
      if (seen.repeats(span.id ? [span.id, span.start, span.end, span.callId] : json)) continue;
      if (isAutogen(span)) log.conversation?.session({ runtime: "autogen" });
      if (span.isForeignCall) understood = false;
      held.push(span);
    }
    heldBytes += batch.source.length;
    // If only receipts are wanted, nothing is held back: they need no order, and should be written at once.
    if (!log.conversation || heldBytes > WINDOW_BYTES) report(false);
    return understood;
  }

  function report(last: boolean): void {
    const spans = held.sort((a, b) => a.end - b.end);
    const order = new SpanOrder(spans);
    for (const span of spans) {
      if (span.operation === "execute_tool" && !isBareCall(span)) planCall(span, order, log);
    }
    if (log.conversation) planConversation(spans, order, log.conversation);
    held = planAutogen(spans, order, last);
    heldBytes = 0;
    order.report();
  }

  return { read, end: () => report(true) };
}
