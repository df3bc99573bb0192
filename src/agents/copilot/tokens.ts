// Copilot's token counts. Today it records each response's. Earlier versions give only the output with each reply, and
// the rest in the totals at each exit, so those add whatever has not been counted yet.
import type { Json } from "../../lib/json/json.ts";
import type { Conversation } from "../format.ts";

/** Uncached input, output, cache reads and cache writes. */
type TokenCounts = number[];
type ByModel = Map<string | undefined, TokenCounts>;

const NONE: TokenCounts = [0, 0, 0, 0];
const OUTPUT = 1;

function countsOf(usage: Json): TokenCounts {
  const count = (name: string): number => usage.get(name).number() ?? 0;
  const [read, written] = [count("cacheReadTokens"), count("cacheWriteTokens")];
  return [Math.max(0, count("inputTokens") - read - written), count("outputTokens"), read, written];
}

const plus = (a: TokenCounts, b = NONE): TokenCounts => a.map((count, at) => count + b[at]!);
const minus = (a: TokenCounts, b = NONE): TokenCounts => a.map((count, at) => Math.max(0, count - b[at]!));
const outputOf = (totals: ByModel): number => [...totals.values()].reduce((sum, counts) => sum + counts[OUTPUT]!, 0);

/** Each method takes part of an event, and the event's id, by which a replay of it is known. */
export class CopilotTokens {
  /** The event was copied from the session that this one is a fork of, and that session spent its tokens. */
  inherited = false;
  readonly #conversation: Conversation;
  #lastTotals: ByModel = new Map();
  /** What has been counted since the last totals. */
  readonly #counted: ByModel = new Map();
  #outputOfProcess = 0;
  #hasRecords = false;

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  started(): void {
    this.#lastTotals.clear();
    this.#counted.clear();
    this.resumed();
  }

  resumed(): void {
    this.#outputOfProcess = 0;
    this.#hasRecords = false;
  }

  recorded(usage: Json, id: string | undefined): void {
    this.#hasRecords = true;
    this.#count(usage, id);
  }

  replied(message: Json, id: string | undefined): void {
    if (!this.#hasRecords) this.#count(message, id);
  }

  /** Neither the records nor the totals have these. */
  compacted(usage: Json, id: string | undefined): void {
    this.#report(countsOf(usage), usage.get("model").string(), id);
  }

  shutDown(data: Json, id: string | undefined): void {
    const metrics = data.get("modelMetrics").members();
    const totals: ByModel = new Map(metrics.map(([model, metric]) => [model, countsOf(metric.get("usage"))]));
    const earlier = this.#goOn(totals) ? this.#lastTotals : undefined;
    // The replies of the oldest versions name no model.
    let unnamed = this.#counted.get(undefined) ?? NONE;
    for (const [model, total] of totals) {
      const uncounted = minus(minus(total, earlier?.get(model)), this.#counted.get(model));
      this.#report(minus(uncounted, unnamed), model, id && `${id} ${model}`);
      unnamed = minus(unnamed, uncounted);
    }
    this.#lastTotals = totals;
    this.#counted.clear();
    this.#outputOfProcess = 0;
  }

  /**
   * Whether these totals include the last ones. Some versions start again from zero on a resume, and the log does not
   * say which. Totals that go on never fall, and their output is nearer to the sum than to this process's alone.
   */
  #goOn(totals: ByModel): boolean {
    const fell = [...this.#lastTotals].some(([model, last]) => minus(last, totals.get(model)).some(Boolean));
    return !fell && outputOf(totals) >= this.#outputOfProcess + outputOf(this.#lastTotals) / 2;
  }

  #count(usage: Json, id: string | undefined): void {
    const [counts, model] = [countsOf(usage), usage.get("model").string()];
    this.#counted.set(model, plus(counts, this.#counted.get(model)));
    this.#outputOfProcess += counts[OUTPUT]!;
    this.#report(counts, model, id);
  }

  #report(counts: TokenCounts, model: string | undefined, id: string | undefined): void {
    if (this.inherited) return;
    const [input_tokens = 0, output_tokens = 0, cache_read_tokens, cache_write_tokens] = counts;
    this.#conversation.usage({ input_tokens, output_tokens, cache_read_tokens, cache_write_tokens }, model, id);
  }
}
