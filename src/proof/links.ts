// The checks that both dialects share: the chain of entry hashes, its Merkle root and the signature.
import type { Json } from "../json/json.ts";
import type { Commitments } from "./document.ts";
import { digestIn, EventRoot, entryDigest, isHash } from "./hashes.ts";
import type { Checks } from "./result.ts";
import { verifySignature } from "./signature.ts";

export interface Link {
  seq: Json;
  type: string;
  timestamp: string;
  prevHash: Json;
  payloadHash: Json;
  entryHash: Json;
}

export class Links {
  readonly #checks: Checks;
  readonly #root = new EventRoot();
  #previous: string | null = null;
  #lastSeq = 0;

  constructor(checks: Checks) {
    this.#checks = checks;
  }

  /** Checks the event at that place, given its recomputed payload digest. True if all of it holds. */
  add(place: number, link: Link, payload: string | null, payloadProblem: string): boolean {
    const seq = link.seq.number() ?? place;
    const linked = this.#previous === null ? !link.prevHash.present : isHash(link.prevHash, this.#previous);
    const previous = linked ? this.#previous : digestIn(link.prevHash.string());
    const entry = entryDigest(seq, link.type, link.timestamp, previous, payload);
    const whole = isHash(link.entryHash, entry);

    let fault: [member: string, problem: string] | undefined;
    if (link.seq.number() !== this.#lastSeq + 1) {
      fault = ["seq", `is not ${this.#lastSeq + 1}: events are missing, repeated or out of order`];
    } else if (!linked) {
      fault = ["prev_hash", "is not the entry_hash of the event before"];
    } else if (payload === null ? link.payloadHash.present : !isHash(link.payloadHash, payload)) {
      fault = ["payload_hash", payloadProblem];
    } else if (!whole) {
      fault = ["entry_hash", "does not match the event's seq, type, timestamp and hashes"];
    }
    if (fault) this.#checks.fail("chain", fault[1], fault[0], place);

    // The leaves are always recomputed. The chain goes on from what the event claims, so one edit is told once.
    this.#root.add(entry);
    this.#previous = whole ? entry : (digestIn(link.entryHash.string()) ?? entry);
    this.#lastSeq = seq;
    return !fault;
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

export function checkSignature(checks: Checks, { proof_hash, signature }: Commitments, recomputed: string): void {
  if (proof_hash !== recomputed) {
    checks.fail("signature", "does not match the header, identity, context and commitments", "commitments.proof_hash");
  } else if (!verifySignature(signature.public_key, proof_hash, signature.value)) {
    checks.fail("signature", "is not this key's signature of the proof_hash", "commitments.signature.value");
  }
}
