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

  /** Takes each event with the `seq` that it will have, and returns it as it is to be signed. */
  pair(event: RunEvent & Paired, seq: number): RunEvent {
    if (event.type !== "tool_called" && event.type !== "tool_result") return event;
    const key = event[PAIR] ?? event.call_id;
    const callSeq = this.#seqs.get(key);
    if (event.type === "tool_called") {
      this.#seqs.set(key, callSeq === undefined ? seq : null);
      return event;
    }
    if (!callSeq || event.status === "orphan") return event;
    this.#seqs.delete(key);
    return { ...event, call_seq: callSeq };
  }
}
