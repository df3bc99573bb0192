// The SDK's spans are the only sign of an agent that is not followed. A trace processor hears none with tracing off,
// but the storage of the tracing context is given each one even then.
import {
  getCurrentSpan,
  type Span,
  type SpanData,
  setTracingContextStorage,
  type TracingContextStorage,
} from "@openai/agents";

export type AnySpan = Span<SpanData>;
export type AgentData = Extract<SpanData, { type: "agent" }>;

/** Where all copies of the SDK keep the storage. It has a setter, and no getter. */
const STORAGE = Symbol.for("openai.agents.core.asyncLocalStorage");

/** A span is current again whenever one inside it ends, which may be within another run. */
const seen = new WeakSet<SpanData>();

let ours: TracingContextStorage | undefined;

/** `hear` is told of each span as it first becomes the current one. The storage that was in use still does all the work. */
export function overhearSpans(hear: (span: AnySpan) => void): void {
  // Asking for the current span also makes the SDK set up its storage.
  for (let span = getCurrentSpan() ?? undefined; span; span = span.previousSpan) seen.add(span.spanData);
  const real: TracingContextStorage | undefined = Reflect.get(globalThis, STORAGE);
  if (!real) throw new Error("the SDK's tracing context was not found, so agents inside the run cannot be noticed");
  if (real === ours) return;
  ours = {
    run: (store, callback) => real.run(store, callback),
    getStore: () => real.getStore(),
    enterWith(store) {
      real.enterWith(store);
      const span = getCurrentSpan();
      if (!span || seen.has(span.spanData)) return;
      seen.add(span.spanData);
      hear(span);
    },
  };
  setTracingContextStorage(ours);
}

/** The agent at work. The SDK copies spans, but their copies share this object. */
export function agentOf(span: AnySpan | null | undefined = getCurrentSpan()): AgentData | undefined {
  while (span && span.spanData.type !== "agent") span = span.previousSpan;
  return span?.spanData as AgentData | undefined;
}
