import type { CallId } from "../format/events.ts";

/**
 * A result answers the oldest open call with its id. So when a log gives up a call and uses its id for another, the
 * other needs an id of its own, such as `item_0#2`, or its result would go to the first.
 */
export class ReusedIds {
  readonly #uses = new Map<CallId, number>();

  /** The open call with this id will get no result. */
  abandon(id: CallId): void {
    this.#uses.set(id, (this.#uses.get(id) ?? 1) + 1);
  }

  /** What to report for an id that the log gives now. */
  current(id: CallId): CallId {
    const use = this.#uses.get(id);
    return use === undefined ? id : `${id}#${use}`;
  }
}
