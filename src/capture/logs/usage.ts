import type { Usage } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";

const RESPONSES_KEPT = 256;

/** Input, output, cache reads and cache writes. */
type Counts = [number, number, number, number];

/**
 * Adds up each model's tokens until a message carries them. Most responses hold only calls, and an event for each
 * would make a proof half as long again.
 */
export class UsageMeter {
  readonly #unspent = new Map<string | undefined, Counts>();
  /** Logs repeat a response's figures, sometimes grown, and replay them much later. */
  #latest = new Map<string, Counts>();
  #earlier = new Map<string, Counts>();
  readonly #responses = new Fingerprints();

  add(usage: Usage, model: string | undefined, responseId: string | undefined): void {
    const known = responseId === undefined ? [0, 0, 0, 0] : this.#knownOf(responseId);
    if (!known) return;
    const told = [usage.input_tokens, usage.output_tokens, usage.cache_read_tokens ?? 0, usage.cache_write_tokens ?? 0];
    const total = this.#unspent.get(model) ?? [0, 0, 0, 0];
    for (let i = 0; i < told.length; i++) {
      const more = Math.min(told[i]!, 2 ** 32) - known[i]!;
      if (more <= 0) continue;
      known[i]! += more;
      total[i]! += more;
    }
    if (total.some(Boolean)) this.#unspent.set(model, total);
  }

  /** The model's tokens since they were last taken. */
  take(model: string | undefined): Usage | undefined {
    const total = this.#unspent.get(model);
    if (!total) return undefined;
    this.#unspent.delete(model);
    const [input_tokens, output_tokens, read, written] = total;
    return {
      input_tokens,
      output_tokens,
      cache_read_tokens: read || undefined,
      cache_write_tokens: written || undefined,
    };
  }

  models(): (string | undefined)[] {
    return [...this.#unspent.keys()];
  }

  /** What has been counted of a response. Undefined for one that was counted long ago. */
  #knownOf(responseId: string): Counts | undefined {
    const recent = this.#latest.get(responseId) ?? this.#earlier.get(responseId);
    if (recent || this.#responses.repeats(responseId)) return recent;
    if (this.#latest.size >= RESPONSES_KEPT) [this.#earlier, this.#latest] = [this.#latest, new Map()];
    const counts: Counts = [0, 0, 0, 0];
    this.#latest.set(responseId, counts);
    return counts;
  }
}
