// Every hash in a proof, for the writer and the verifier alike.
import { sha256 } from "#platform";
import { canonicalView, canonicalViewWithout, type Value } from "../lib/json/canonical.ts";
import type { Json } from "../lib/json/json.ts";
import { SCHEMA_VERSION } from "./schema.ts";

/** A hash is this and a digest in hex. The busy paths pass bare digests, since joining strings costs as much as hashing. */
export const HASH_PREFIX = "sha256:";

export const hashOf = (data: Uint8Array | string): string => HASH_PREFIX + sha256(data);

const hashOfValue = (value: Value): string => hashOf(canonicalView(value));

/** Whether the claimed hash is of that digest. Where there is no digest, none may be claimed. */
export const isHash = (claimed: Json, digest: string | null): boolean =>
  digest === null ? !claimed.present : claimed.isJoined(HASH_PREFIX, digest);

export const digestIn = (hash: string | undefined): string | null => hash?.slice(HASH_PREFIX.length) ?? null;

/** The members that are no part of the payload: `entry_hash` or `content_hash` binds them, or they are its hashes. */
type Frame = Record<"seq" | "type" | "timestamp" | "prev_hash" | "payload_hash" | "entry_hash" | "content", Json>;

/** Of an event's other members, which are in the clear. */
export function payloadDigest(event: Json, frame: Frame): string {
  const { seq, type, timestamp, prev_hash, payload_hash, entry_hash, content } = frame;
  return sha256(canonicalViewWithout(event, [seq, type, timestamp, prev_hash, payload_hash, entry_hash, content]));
}

export const contentDigest = (content: Json): string => sha256(canonicalView(content));

/** `previous` is the `prev_hash`, and `payload` a digest. Only Substr8's events may lack the second. */
export function entryDigest(seq: number, type: string, time: string, previous: string, payload: string | null): string {
  return sha256(`${seq}|${type}|${time}|${previous}|${payload === null ? "" : HASH_PREFIX + payload}`);
}

export const outputsHash = (outputs: Value, salt: string): string => hashOfValue({ outputs, salt });

export const proofHash = (
  { header, identity, context }: { header: Value; identity: Value; context: Value },
  { event_root, event_count, outputs_hash }: { event_root: string; event_count: number; outputs_hash?: string },
): string =>
  hashOfValue({ schema_version: SCHEMA_VERSION, header, identity, context, event_root, event_count, outputs_hash });

const parentOf = (left: string, right: string): string => sha256(`sha256:${left}sha256:${right}`);

/** `peaks` has, at each height, the whole subtree that still awaits its right sibling. */
export type RootState = { count: number; peaks: (string | undefined)[] };

/** The Merkle root of the entry digests, in memory that grows with the tree's height alone. */
export class EventRoot {
  count: number;
  readonly #peaks: RootState["peaks"];

  constructor({ count, peaks }: RootState = { count: 0, peaks: [] }) {
    this.count = count;
    this.#peaks = peaks;
  }

  get state(): RootState {
    return { count: this.count, peaks: [...this.#peaks] };
  }

  add(entry: string): void {
    let node = entry;
    let height = 0;
    for (; this.#peaks[height] !== undefined; height++) {
      node = parentOf(this.#peaks[height]!, node);
      this.#peaks[height] = undefined;
    }
    this.#peaks[height] = node;
    this.count++;
  }

  /** An odd last node is paired with itself. The signed count keeps that from passing for a repeated event. */
  get root(): string {
    let carried: string | undefined;
    for (const [height, peak] of this.#peaks.entries()) {
      if (height === this.#peaks.length - 1 && carried === undefined) return HASH_PREFIX + peak;
      const left = peak ?? carried;
      if (left !== undefined) carried = parentOf(left, carried ?? left);
    }
    return HASH_PREFIX + (carried ?? sha256(""));
  }
}
