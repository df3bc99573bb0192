// Spans are the only sign of an agent that is not followed. The SDK hands each one to its trace processors in turn, and
// the run waits for none of them, so ours may hear late or never. The run's own spans show which.
import { setTimeout as sleep } from "node:timers/promises";
import { getCurrentSpan, getGlobalTraceProvider, type Span, type SpanData } from "@openai/agents";
import { isTraced } from "./outcome.ts";

export type AnySpan = Span<SpanData>;
export type AgentData = Extract<SpanData, { type: "agent" }>;
export type Moment = "startedAt" | "endedAt";

/** As long as the SDK itself waits for its processors at exit. */
const PATIENCE_MS = 5000;

function agentSpan(span: AnySpan | null | undefined): AnySpan | undefined {
  while (span && span.spanData.type !== "agent") span = span.previousSpan;
  return span ?? undefined;
}

/** The agent at work. The SDK copies spans, but their copies share this object. */
export const agentOf = (span: AnySpan | null = getCurrentSpan()) => agentSpan(span)?.spanData as AgentData | undefined;

/** The spans that one run is known to have made, and whose starts and ends the processor therefore has to hear. */
export class DueSpans {
  readonly #began = Date.now();
  readonly #due = new Map<SpanData, AnySpan>();
  readonly #heard = { startedAt: new WeakSet<SpanData>(), endedAt: new WeakSet<SpanData>() };
  #lag = 0;
  #expectsSome = false;

  expectCurrent(): void {
    const current = getCurrentSpan();
    for (const span of [current, agentSpan(current)])
      if (isTraced(span) && !this.#due.has(span.spanData)) this.#due.set(span.spanData, span);
  }

  /** For a run that has made spans, if tracing is on, though no hook has seen one. A trace never started goes nowhere. */
  expectSome(): void {
    this.#expectsSome = isTraced(getGlobalTraceProvider().createTrace({ traceId: "trace_probe" }));
  }

  hear(span: AnySpan, moment: Moment): void {
    this.#heard[moment].add(span.spanData);
    if (span.spanData.type !== "agent" && !this.#due.has(span.spanData)) return;
    // A hook may have seen a copy, which never ends.
    this.#due.set(span.spanData, span);
    const at = Date.parse(span[moment] ?? "");
    if (at >= this.#began) this.#lag = Math.max(this.#lag, Date.now() - at);
  }

  /** False if some may be missing. */
  async arrive(wasRemoved: () => boolean): Promise<boolean> {
    const deadline = performance.now() + PATIENCE_MS;
    while (!wasRemoved() && this.#isBehind() && performance.now() < deadline) await sleep(2);
    // A stranger's span may be later than any of ours.
    if (this.#lag > 0) await sleep(Math.min(this.#lag, PATIENCE_MS));
    return !this.#isBehind() && !(wasRemoved() && this.#due.size > 0);
  }

  /** A resumed run may go on with a span that started before it. */
  #isBehind(): boolean {
    if (this.#due.size === 0) return this.#expectsSome;
    const lacks = (span: AnySpan, moment: Moment) =>
      Date.parse(span[moment] ?? "") >= this.#began && !this.#heard[moment].has(span.spanData);
    return [...this.#due.values()].some((span) => lacks(span, "startedAt") || lacks(span, "endedAt"));
  }
}
