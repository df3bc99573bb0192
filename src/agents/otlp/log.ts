// OTLP/JSON batches of spans in any of the dialects.
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { autogenPlanner, isBareCall } from "./autogen.ts";
import { translate } from "./dialects/index.ts";
import type { ReadSpan } from "./meaning.ts";
import { SpanOrder } from "./order.ts";
import { planCall, planConversation } from "./plan.ts";
import { isBatch, type OtlpSpan, readSpans } from "./span.ts";
import { Twins } from "./twins.ts";

export const otlp: LogFormat = {
  name: "otlp",
  runtime: "opentelemetry",
  owns: (record) => record.has("resourceSpans"),
  reader,
};

/** How much is held back to be put in order. A longer run is ordered piece by piece. */
const WINDOW_BYTES = 32 * 2 ** 20;

/** The same in either encoding. An id is not enough: workers with one random seed make the same ids. */
const identityOf = (span: OtlpSpan): Value =>
  span.id ? [span.id, span.start, span.end, span.name, span.failed, span.under("")] : span.json;

function reader(log: LogSink): FormatReader {
  const planAutogen = autogenPlanner(log);
  /** An exporter sends a batch again if it missed the answer. */
  const seen = new Fingerprints();
  const twins = new Twins();
  let held: ReadSpan[] = [];
  let waiting: ReadSpan[] = [];
  let heldBytes = 0;

  function read(batch: Json): boolean {
    let understood = isBatch(batch);
    for (const span of readSpans(batch)) {
      if (seen.repeats(identityOf(span))) continue;
      const { read, whole } = translate(span);
      if (read.runtime) log.conversation?.session({ runtime: read.runtime });
      understood &&= whole;
      held.push(read);
    }
    heldBytes += batch.source.length;
    // If only receipts are wanted, nothing is held back: they need no order, and should be written at once.
    if (!log.conversation || heldBytes > WINDOW_BYTES) report(false);
    return understood;
  }

  function report(last: boolean): void {
    twins.mark(held);
    const spans = [...waiting, ...held].sort((a, b) => a.span.end - b.span.end);
    const order = new SpanOrder(spans);
    for (const read of spans) if (read.call && !read.twinOf && !isBareCall(read)) planCall(read, order, log);
    if (log.conversation) planConversation(spans, order, log.conversation);
    waiting = planAutogen(spans, order, last);
    held = [];
    heldBytes = 0;
    order.report();
  }

  return { read, end: () => report(true) };
}
