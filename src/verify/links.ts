// The checks that both dialects share: the chain of entry hashes, its Merkle root and the signature.

import type { Commitments } from "../format/document.ts";
import { digestIn, EventRoot, entryDigest, isHash } from "../format/hashes.ts";
import { verifySignature } from "../format/keys.ts";
import type { Json } from "../lib/json/json.ts";
import type { Checks } from "./result.ts";

/** An event's own account of its place in the chain. */
export interface ClaimedLink {
  seq: Json;
  type: string;
  timestamp: string;
  prevHash: Json;
  payloadHash: Json;
  entryHash: Json;
}

export interface Link extends Pick<ClaimedLink, "seq" | "prevHash" | "entryHash"> {
  /** The recomputed entry digest. */
  entry: string;
  /** What is wrong with the event by itself. */
  faults: { check: "schema" | "chain"; member: string; problem: string }[];
}

/** `payload` is the recomputed digest, and `problem` what to say if the event claims another. */
export function recomputeLink(claimed: ClaimedLink, payload: string | null, problem: string): Link {
  const { seq, type, timestamp, prevHash, payloadHash, entryHash } = claimed;
  const entry = entryDigest(seq.number() ?? 0, type, timestamp, digestIn(prevHash.string()), payload);
  const faults: Link["faults"] = [];
  if (payload === null ? payloadHash.present : !isHash(payloadHash, payload)) {
    faults.push({ check: "chain", member: "payload_hash", problem });
  } else if (!isHash(entryHash, entry)) {
    faults.push({
      check: "chain",
      member: "entry_hash",
      problem: "does not match the event's seq, type, timestamp and hashes",
    });
  }
  return { seq, prevHash, entryHash, entry, faults };
}

export class Links {
  readonly #checks: Checks;
  readonly #root = new EventRoot();
  #previous: string | null = null;
  #lastSeq = 0;

  constructor(checks: Checks) {
    this.#checks = checks;
  }

  /** Checks that the event at that place follows the one before, and reports its own faults. */
  add(place: number, { seq, prevHash, entryHash, entry, faults }: Link): void {
    if (seq.number() !== this.#lastSeq + 1) {
      this.#checks.fail(
        "chain",
        `is not ${this.#lastSeq + 1}: events are missing, repeated or out of order`,
        "seq",
        place,
      );
    } else if (this.#previous === null ? prevHash.present : !isHash(prevHash, this.#previous)) {
      this.#checks.fail("chain", "is not the entry_hash of the event before", "prev_hash", place);
    }
    for (const { check, problem, member } of faults) this.#checks.fail(check, problem, member, place);

    // The leaves are always recomputed. The chain goes on from what the event claims, so one edit is told once.
    this.#root.add(entry);
    this.#previous = faults.length === 0 ? entry : (digestIn(entryHash.string()) ?? entry);
    this.#lastSeq = seq.number() ?? place;
  }

  checkRoot({ event_root, event_count }: Commitments): void {
    const { root, count } = this.#root;
    if (event_count !== count) {
      this.#checks.fail("merkle", `is ${event_count}, but there are ${count} events`, "commitments.event_count");
    } else if (event_root !== root) {
      this.#checks.fail("merkle", "does not match the events", "commitments.event_root");
    }
  }
}

export async function checkSignature(
  checks: Checks,
  { proof_hash, signature }: Commitments,
  recomputed: string,
): Promise<void> {
  if (proof_hash !== recomputed) {
    checks.fail("signature", "does not match the header, identity, context and commitments", "commitments.proof_hash");
  } else if (!(await verifySignature(signature.public_key, proof_hash, signature.value))) {
    checks.fail("signature", "is not this key's signature of the proof_hash", "commitments.signature.value");
  }
}
