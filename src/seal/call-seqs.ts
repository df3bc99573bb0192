import type { RunEvent } from "../format/events.ts";

/**
 * Call ids can be reused, so a source that knows which call a result answers gives both events the same value under
 * this member, such as a new symbol. It is never written. Events without it are matched by `call_id`.
 */
export const PAIR = Symbol("pair");

export type Paired = { [PAIR]?: symbol | object };

/** The calls of a proof that have no result yet. Only this gives a result its `call_seq`. */
export class CallSeqs {
  /** The `seq` of each, or null for an id that two open calls have shared: a result could answer either. */
  readonly #seqs = new Map<unknown, number | null>();

  /** Takes each event with the `seq` that it will have, and sets a result's `call_seq`. */
  pair(event: RunEvent & Paired, seq: number): void {
    if (event.type !== "tool_called" && event.type !== "tool_result") return;
    const key = event[PAIR] ?? event.call_id;
    const callSeq = this.#seqs.get(key);
    if (event.type === "tool_called") {
      this.#seqs.set(key, callSeq === undefined ? seq : null);
    } else {
      event.call_seq = callSeq && event.status !== "orphan" ? callSeq : undefined;
      if (event.call_seq) this.#seqs.delete(key);
    }
  }
}
