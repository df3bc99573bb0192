// Check 2: each event has the hashes that it claims, and follows the one before it.
import { contentDigest, digestIn, entryDigest, isHash, payloadDigest } from "../format/hashes.ts";
import { ABSENT } from "../lib/json/json.ts";
import type { Checks } from "./checks.ts";
import type { UncheckedEvent } from "./event.ts";

/** Recomputes an event's three hashes, and gives its entry digest. */
export function checkHashes(checks: Checks, event: UncheckedEvent): string {
  const entry = checkEntryHash(checks, event, payloadDigest(event.json, event.claims));
  // Withheld content is not there to hash. Its content_hash is still bound, as a part of the payload.
  if (event.content !== ABSENT && !isHash(event.claims.content_hash, contentDigest(event.content))) {
    fail(checks, event, "content", "its content is not what was sealed");
  }
  return entry;
}

/** The part that every dialect shares. They differ in what the recomputed `payload` digest covers. */
export function checkEntryHash(checks: Checks, event: UncheckedEvent, payload: string | null): string {
  const { type, timestamp, claims } = event;
  const entry = entryDigest(claims.seq.number() ?? 0, type, timestamp, claims.prev_hash.string() ?? "", payload);
  if (!isHash(claims.payload_hash, payload)) {
    fail(checks, event, "payload_hash", "its tool, its outcome or another of its details is not what was sealed");
  } else if (!isHash(claims.entry_hash, entry)) {
    fail(checks, event, "entry_hash", "its time, its kind, its place or its details are not what was sealed");
  }
  return entry;
}

export class ChainCheck {
  readonly #checks: Checks;
  #lastSeq = 0;
  #lastEntry: string | null = null;

  constructor(checks: Checks) {
    this.#checks = checks;
  }

  /** `entry` is the event's recomputed digest. */
  add(event: UncheckedEvent, entry: string | undefined): void {
    const { seq, prev_hash, entry_hash } = event.claims;
    const expected = this.#lastSeq + 1;
    if (seq.number() !== expected) {
      fail(this.#checks, event, "seq", `it is not numbered ${expected}: events are missing, repeated or out of order`);
    } else if (!isHash(prev_hash, this.#lastEntry)) {
      fail(this.#checks, event, "prev_hash", "it was sealed after another event than the one that is before it");
    }
    // Once the proof has failed, the chain goes on from what each event claims, so that one edit is reported once.
    this.#lastSeq = seq.number() ?? event.seq;
    this.#lastEntry = entry && !this.#checks.failed ? entry : digestIn(entry_hash.string());
  }
}

const fail = (checks: Checks, { seq }: UncheckedEvent, member: string, problem: string): void =>
  checks.fail("chain", { member, problem, event: seq });
