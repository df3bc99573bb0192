// Every hash in a proof, for the writer and the verifier alike.
import { sha256 } from "#platform";
import { canonicalView, type Value } from "../json/canonical.ts";
import { SCHEMA_VERSION } from "./schema.ts";

export const hashOf = (data: Uint8Array | string): string => `sha256:${sha256(data)}`;

export const hashOfValue = (value: Value): string => hashOf(canonicalView(value));

export const entryHash = (
  seq: number,
  type: string,
  time: string,
  prevHash: string | null,
  payloadHash: string,
): string => hashOf(`${seq}|${type}|${time}|${prevHash ?? ""}|${payloadHash}`);

export const outputsHash = (outputs: Value, salt: string): string => hashOfValue({ outputs, salt });

export const proofHash = (
  { header, identity, context }: { header: Value; identity: Value; context: Value },
  { event_root, event_count, outputs_hash }: { event_root: string; event_count: number; outputs_hash?: string },
): string =>
  hashOfValue({ schema_version: SCHEMA_VERSION, header, identity, context, event_root, event_count, outputs_hash });

/** The Merkle root of the entry hashes, in memory that grows with the tree's height alone. */
export class EventRoot {
  count = 0;
  /** At each height, the whole subtree that still awaits its right sibling. */
  readonly #peaks: (string | undefined)[] = [];

  add(entry: string): void {
    let node = entry;
    let height = 0;
    for (; this.#peaks[height] !== undefined; height++) {
      node = hashOf(this.#peaks[height] + node);
      this.#peaks[height] = undefined;
    }
    this.#peaks[height] = node;
    this.count++;
  }

  /** An odd last node is paired with itself. The signed count keeps that from passing for a repeated event. */
  get root(): string {
    let carried: string | undefined;
    for (const [height, peak] of this.#peaks.entries()) {
      if (height === this.#peaks.length - 1 && carried === undefined) return peak!;
      const left = peak ?? carried;
      if (left !== undefined) carried = hashOf(left + (carried ?? left));
    }
    return carried ?? hashOf("");
  }
}
