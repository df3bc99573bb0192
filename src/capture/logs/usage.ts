import type { Usage } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";

const RESPONSES_KEPT = 256;

/** Input, output, cache reads, cache writes, and the writes for an hour, which no running total has. */
type Counts = [number, number, number, number, number];

type ByModel = Map<string | undefined, Counts>;

const countsOf = (usage: Usage): Counts => [
  usage.input_tokens,
  usage.output_tokens,
  usage.cache_read_tokens ?? 0,
  usage.cache_write_tokens ?? 0,
  usage.cache_write_1h_tokens ?? 0,
];

function countsIn(byModel: ByModel, model: string | undefined): Counts {
  if (!byModel.has(model)) byModel.set(model, [0, 0, 0, 0, 0]);
  return byModel.get(model)!;
}

/**
 * Adds up each model's tokens until a message carries them. Most responses hold only calls, and an event for each
 * would make a proof half as long again.
 */
export class UsageMeter {
  readonly #unspent: ByModel = new Map();
  /** All that the main log's responses have used. */
  readonly #main: ByModel = new Map();
  /** What the main log's latest total has beyond those, and how much of that has been counted in another way. */
  #beyond: ByModel = new Map();
  readonly #explained: ByModel = new Map();
  /** Logs repeat a response's figures, sometimes grown, and replay them much later. */
  #latest = new Map<string, Counts>();
  #earlier = new Map<string, Counts>();
  readonly #responses = new Fingerprints();

  add(usage: Usage, model: string | undefined, responseId: string | undefined, inSubAgentLog: boolean): void {
    const known = responseId === undefined ? [0, 0, 0, 0, 0] : this.#knownOf(responseId);
    if (!known) return;
    const told = countsOf(usage);
    const counted = countsIn(inSubAgentLog ? this.#explained : this.#main, model);
    for (let i = 0; i < told.length; i++) {
      const more = Math.min(told[i]!, 2 ** 32) - known[i]!;
      if (more <= 0) continue;
      known[i]! += more;
      counted[i]! += more;
      countsIn(this.#unspent, model)[i]! += more;
    }
  }

  /** The main log's own running total. */
  total(byModel: ReadonlyMap<string | undefined, Usage>): void {
    this.#beyond = new Map([...byModel].map(([model, usage]) => [model, countsOf(usage)]));
    for (const [model, counts] of this.#main) {
      const beyond = countsIn(this.#beyond, model);
      for (const [i, count] of counts.entries()) beyond[i]! -= count;
    }
  }

  /** Adds what the total has and no response does. Call it only when the sub-agents' logs have been read too. */
  settle(): void {
    for (let i = 0; i < 4; i++) {
      // A total may have another name for a model than its responses have, so the sum over all models is the limit.
      const sum = (byModel: ByModel): number => [...byModel.values()].reduce((all, counts) => all + counts[i]!, 0);
      let left = sum(this.#beyond) - sum(this.#explained);
      for (const [model, beyond] of this.#beyond) {
        const explained = countsIn(this.#explained, model);
        const more = Math.min(beyond[i]! - explained[i]!, left, 2 ** 48);
        if (more <= 0) continue;
        left -= more;
        explained[i]! += more;
        countsIn(this.#unspent, model)[i]! += more;
      }
    }
  }

  /** The model's tokens since they were last taken. */
  take(model: string | undefined): Usage | undefined {
    const total = this.#unspent.get(model);
    if (!total) return undefined;
    this.#unspent.delete(model);
    const [input_tokens, output_tokens, read, written, forAnHour] = total;
    return {
      input_tokens,
      output_tokens,
      cache_read_tokens: read || undefined,
      cache_write_tokens: written || undefined,
      cache_write_1h_tokens: forAnHour || undefined,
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
    const counts: Counts = [0, 0, 0, 0, 0];
    this.#latest.set(responseId, counts);
    return counts;
  }
}
