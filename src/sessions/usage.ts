import type { Usage } from "../events/event.ts";
import { Fingerprints } from "../events/fingerprints.ts";

const COUNTS = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"] as const;
const RESPONSES_KEPT = 256;

/**
 * Adds up each model's tokens until a message carries them. Most responses hold only calls, and an event for each
 * would make a proof half as long again.
 */
export class UsageMeter {
  readonly #unspent = new Map<string | undefined, Required<Usage>>();
  /** Logs repeat a response's figures, sometimes grown, and replay them much later. */
  #latest = new Map<string, Usage>();
  #earlier = new Map<string, Usage>();
  readonly #responses = new Fingerprints();

  add(usage: Usage, model: string | undefined, responseId: string | undefined): void {
    let before: Usage | undefined;
    if (responseId !== undefined) {
      before = this.#latest.get(responseId) ?? this.#earlier.get(responseId);
      if (!before && this.#responses.repeats(responseId)) return;
      if (this.#latest.size >= RESPONSES_KEPT) [this.#earlier, this.#latest] = [this.#latest, new Map()];
    }
    const total = this.#unspent.get(model) ?? {
      input_tokens: 0,
      output_tokens: 0,
      cache_read_tokens: 0,
      cache_write_tokens: 0,
    };
    const highest = { ...usage };
    for (const count of COUNTS) {
      const known = before?.[count] ?? 0;
      highest[count] = Math.max(known, Math.min(usage[count] ?? 0, 2 ** 32));
      total[count] += highest[count] - known;
    }
    if (responseId !== undefined) this.#latest.set(responseId, highest);
    if (COUNTS.some((count) => total[count] > 0)) this.#unspent.set(model, total);
  }

  /** The model's tokens since they were last taken. */
  take(model: string | undefined): Usage | undefined {
    const total = this.#unspent.get(model);
    this.#unspent.delete(model);
    return (
      total && {
        ...total,
        cache_read_tokens: total.cache_read_tokens || undefined,
        cache_write_tokens: total.cache_write_tokens || undefined,
      }
    );
  }

  models(): (string | undefined)[] {
    return [...this.#unspent.keys()];
  }
}
