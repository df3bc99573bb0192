import type { CallId } from "../../format/events.ts";
import type { Micros, OtlpSpan } from "./span.ts";

/** Also ends a walk among spans that name each other as parents. */
const MAX_ANCESTORS = 256;

/** Of what happens at one time, the lower `rank` comes first. */
type Moment = { at: Micros; rank: number; end: Micros; report(): void };

/** Spans are sent as they end, children before parents. This reports what they hold in the order of the run. */
export class SpanOrder {
  readonly #spans = new Map<string | undefined, OtlpSpan>();
  readonly #calls = new Map<CallId, OtlpSpan[]>();
  /** Some SDKs round a span's start, so that a child can seem to outlast its parent. */
  readonly #lastEnd = new Map<OtlpSpan, Micros>();
  readonly #moments: Moment[] = [];

  constructor(spans: OtlpSpan[]) {
    for (const span of spans) {
      if (span.id) this.#spans.set(span.id, span);
      if (span.operation !== "execute_tool") continue;
      if (!this.#calls.get(span.callId)?.push(span)) this.#calls.set(span.callId, [span]);
    }
    for (const span of spans) {
      for (const one of [span, ...this.ancestorsOf(span)]) {
        this.#lastEnd.set(one, Math.max(this.#lastEnd.get(one) ?? one.start, span.end));
      }
    }
  }

  /** The nearest first. */
  ancestorsOf(span: OtlpSpan): OtlpSpan[] {
    const ancestors: OtlpSpan[] = [];
    let parent = this.#spans.get(span.parentId);
    for (; parent && parent !== span && ancestors.length < MAX_ANCESTORS; parent = this.#spans.get(parent.parentId)) {
      ancestors.push(parent);
    }
    return ancestors;
  }

  /** The tool call inside which the span ran. */
  parentCallOf(span: OtlpSpan | undefined): CallId | undefined {
    return span && this.ancestorsOf(span).find(({ operation }) => operation === "execute_tool")?.callId;
  }

  /** The span of that call, unless there is none or the id is used again. */
  spanOfCall(id: CallId): OtlpSpan | undefined {
    const spans = this.#calls.get(id);
    return spans?.length === 1 ? spans[0] : undefined;
  }

  atStart(span: OtlpSpan, report: () => void): void {
    this.#moments.push({ at: span.start, rank: this.ancestorsOf(span).length - MAX_ANCESTORS, end: span.end, report });
  }

  at(at: Micros, report: () => void): void {
    this.#moments.push({ at, rank: 0, end: at, report });
  }

  atEnd(span: OtlpSpan, report: () => void): void {
    const rank = MAX_ANCESTORS - this.ancestorsOf(span).length;
    this.#moments.push({ at: this.#lastEnd.get(span) ?? span.end, rank, end: span.end, report });
  }

  report(): void {
    for (const { report } of this.#moments.sort((a, b) => a.at - b.at || a.rank - b.rank || a.end - b.end)) report();
  }
}
