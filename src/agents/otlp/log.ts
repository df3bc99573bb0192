// OTLP/JSON batches of spans that follow OpenTelemetry's GenAI conventions.
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import type { Log, LogFormat, Reader } from "../format.ts";
import { AutogenJoin, isAutogen, isBareCall } from "./autogen.ts";
import { planCall, planTalk } from "./genai.ts";
import { Span, spansOf } from "./span.ts";
import { Timeline } from "./timeline.ts";

export const otlp: LogFormat = {
  name: "otlp",
  runtime: "opentelemetry",
  marks: (record) => record.has("resourceSpans"),
  reader: (log) => new SpanReader(log),
};

/** How much is held back to be put in order. A longer run is ordered piece by piece. */
const WINDOW_BYTES = 32 * 2 ** 20;

class SpanReader implements Reader {
  readonly #log: Log;
  readonly #autogen: AutogenJoin;
  /** An exporter sends a batch again if it missed the answer. */
  readonly #seen = new Fingerprints();
  #held: Span[] = [];
  #heldBytes = 0;

  constructor(log: Log) {
    this.#log = log;
    this.#autogen = new AutogenJoin(log);
  }

  read(batch: Json): void {
    for (const json of spansOf(batch)) {
      const span = new Span(json);
      if (this.#seen.repeats(span.id ? [span.id, span.start, span.end, span.callId] : json)) continue;
      if (isAutogen(span)) this.#log.talk?.session({ runtime: "autogen" });
      this.#held.push(span);
    }
    this.#heldBytes += batch.source.length;
    // Receipts show no nesting, and are wanted at once.
    if (!this.#log.talk || this.#heldBytes > WINDOW_BYTES) this.#tell(false);
  }

  end(): void {
    this.#tell(true);
  }

  #tell(last: boolean): void {
    const spans = this.#held.sort((a, b) => a.end - b.end);
    const timeline = new Timeline(spans);
    for (const span of spans) {
      if (span.operation === "execute_tool" && !isBareCall(span)) planCall(span, timeline, this.#log);
    }
    if (this.#log.talk) planTalk(spans, timeline, this.#log.talk);
    this.#held = this.#autogen.plan(spans, timeline, last);
    this.#heldBytes = 0;
    timeline.tell();
  }
}
