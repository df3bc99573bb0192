import type { CallId } from "../../format/events.ts";
import type { ReadSpan } from "./meaning.ts";
import type { Micros } from "./span.ts";

/** A call that has no id goes by its span's. */
export function callIdOf({ call, span, twinOf }: ReadSpan): CallId {
  return (twinOf ? twinOf.call?.id : call?.id) ?? span.id ?? null;
}

/** Also ends a walk among spans that name each other as parents. */
const MAX_ANCESTORS = 256;

/** Of what happens at one time, the lower `rank` comes first. */
type Moment = { at: Micros; rank: number; end: Micros; report(): void };

/** Spans are sent as they end, children before parents. This reports what they hold in the order of the run. */
export class SpanOrder {
  readonly #spans = new Map<string | undefined, ReadSpan>();
  readonly #calls = new Map<CallId, ReadSpan[]>();
  /** Some SDKs round a span's start, so that a child can seem to outlast its parent. */
  readonly #lastEnd = new Map<ReadSpan, Micros>();
  readonly #moments: Moment[] = [];

  constructor(spans: ReadSpan[]) {
    for (const read of spans) {
      if (read.span.id) this.#spans.set(read.span.id, read);
      if (!read.call || read.twinOf || read.call.paused) continue;
      if (!this.#calls.get(callIdOf(read))?.push(read)) this.#calls.set(callIdOf(read), [read]);
    }
    for (const read of spans) {
      for (const one of [read, ...this.ancestorsOf(read)]) {
        this.#lastEnd.set(one, Math.max(this.#lastEnd.get(one) ?? one.span.start, read.span.end));
      }
    }
  }

  /** The nearest first. */
  ancestorsOf(read: ReadSpan): ReadSpan[] {
    const ancestors: ReadSpan[] = [];
    let parent = this.#spans.get(read.span.parentId);
    for (
      ;
      parent && parent !== read && ancestors.length < MAX_ANCESTORS;
      parent = this.#spans.get(parent.span.parentId)
    ) {
      ancestors.push(parent);
    }
    return ancestors;
  }

  /** The tool call inside which the span ran. */
  parentCallOf(read: ReadSpan | undefined): CallId | undefined {
    const parent = read && this.ancestorsOf(read).find(({ call }) => call);
    return parent && callIdOf(parent);
  }

  /** The span of that call, unless there is none or the id is used again. */
  spanOfCall(id: CallId): ReadSpan | undefined {
    const spans = this.#calls.get(id);
    return spans?.length === 1 ? spans[0] : undefined;
  }

  atStart(read: ReadSpan, report: () => void): void {
    this.#moments.push({
      at: read.span.start,
      rank: this.ancestorsOf(read).length - MAX_ANCESTORS,
      end: read.span.end,
      report,
    });
  }

  at(at: Micros, report: () => void): void {
    this.#moments.push({ at, rank: 0, end: at, report });
  }

  atEnd(read: ReadSpan, report: () => void): void {
    const rank = MAX_ANCESTORS - this.ancestorsOf(read).length;
    this.#moments.push({ at: this.#lastEnd.get(read) ?? read.span.end, rank, end: read.span.end, report });
  }

  report(): void {
    for (const { report } of this.#moments.sort((a, b) => a.at - b.at || a.rank - b.rank || a.end - b.end)) report();
  }
}
