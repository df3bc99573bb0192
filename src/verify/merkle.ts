// Check 3: the count and the root that were signed are those of these events.
import type { Commitments } from "../format/document.ts";
import { EventRoot } from "../format/hashes.ts";
import type { Checks } from "./checks.ts";

export class MerkleCheck {
  readonly #checks: Checks;
  readonly #events = new EventRoot();

  constructor(checks: Checks) {
    this.#checks = checks;
  }

  /** A leaf is the recomputed digest, never the claimed one. An event that has none is missing from the count. */
  add(entry: string | undefined): void {
    if (entry) this.#events.add(entry);
  }

  end({ event_root, event_count }: Commitments): void {
    const { root, count } = this.#events;
    if (event_count !== count)
      this.#fail("commitments.event_count", `the count of events was sealed as ${event_count}, but is ${count}`);
    else if (event_root !== root)
      this.#fail("commitments.event_root", "the events, taken together, are not those that were sealed");
  }

  #fail(member: string, problem: string): void {
    this.#checks.fail("merkle", { member, problem });
  }
}
