import { canonicalView, type Value } from "../json/canonical.ts";

/**
 * Remembers what has been seen in 8 bytes a thing, so that a long run's memory stays small. The hash is no
 * cryptographic one and signs nothing; its seeds are random, so a log cannot be written to collide.
 */
export class Fingerprints {
  #slots = new Int32Array(1024);
  #count = 0;
  readonly #seeds = Int32Array.of(Math.random() * 2 ** 32, Math.random() * 2 ** 32);

  /** Notes the value, and says whether it had been noted before. */
  repeats(value: Value): boolean {
    const bytes = canonicalView(value);
    let low = this.#seeds[0]!;
    let high = this.#seeds[1]!;
    for (let i = 0; i < bytes.length; i += 2) {
      const pair = i + 1 < bytes.length ? bytes[i]! | (bytes[i + 1]! << 8) : bytes[i]! | 0x10000;
      low = Math.imul(low ^ pair, 0x9e3779b1);
      low ^= low >>> 15;
      high = Math.imul(high ^ pair, 0x85ebca77);
      high ^= high >>> 13;
    }
    if (!insert(this.#slots, low, high || 1)) return true;
    if (++this.#count > this.#slots.length * 0.35) this.#grow();
    return false;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 2);
    for (let i = 0; i < old.length; i += 2) if (old[i + 1] !== 0) insert(this.#slots, old[i]!, old[i + 1]!);
  }
}

/** Open addressing over pairs of integers; a zero second half marks a free slot. False if it was there. */
function insert(slots: Int32Array, low: number, high: number): boolean {
  const mask = slots.length - 1;
  for (let i = (low << 1) & mask; ; i = (i + 2) & mask) {
    if (slots[i + 1] === 0) {
      slots[i] = low;
      slots[i + 1] = high;
      return true;
    }
    if (slots[i] === low && slots[i + 1] === high) return false;
  }
}
