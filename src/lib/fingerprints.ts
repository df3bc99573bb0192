import { canonicalView, type Value } from "./json/canonical.ts";

/**
 * Remembers what has been seen in 8 bytes a thing, so that a long run's memory stays small. The hash is no
 * cryptographic one and signs nothing; its seeds are random, so a log cannot be written to collide.
 */
export class Fingerprints {
  #slots = new Int32Array(1024);
  #count = 0;
  readonly #seeds = Int32Array.of(Math.random() * 2 ** 32, Math.random() * 2 ** 32);

  /** Notes the value, and says whether it had been noted before. A string and its `Json` count as different. */
  repeats(value: Value): boolean {
    state[0] = this.#seeds[0]!;
    state[1] = this.#seeds[1]!;
    absorb(value);
    if (!insert(this.#slots, state[0], state[1] || 1)) return true;
    if (++this.#count > this.#slots.length * 0.35) this.#grow();
    return false;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 2);
    for (let i = 0; i < old.length; i += 2) if (old[i + 1] !== 0) insert(this.#slots, old[i]!, old[i + 1]!);
  }
}

const state = new Int32Array(2);

function absorb(value: Value): void {
  if (Array.isArray(value)) {
    for (const item of value) absorb(item);
  } else if (typeof value === "string") {
    mix(value.length);
    for (let i = 1; i < value.length; i += 2) mix(value.charCodeAt(i - 1) | (value.charCodeAt(i) << 16));
    if (value.length % 2 === 1) mix(value.charCodeAt(value.length - 1));
  } else {
    const bytes = canonicalView(value);
    let i = 0;
    mix(~bytes.length);
    for (; i + 4 <= bytes.length; i += 4)
      mix(bytes[i]! | (bytes[i + 1]! << 8) | (bytes[i + 2]! << 16) | (bytes[i + 3]! << 24));
    for (; i < bytes.length; i++) mix(bytes[i]!);
  }
}

function mix(word: number): void {
  const low = Math.imul(state[0]! ^ word, 0x9e3779b1);
  const high = Math.imul(state[1]! ^ word, 0x85ebca77);
  state[0] = low ^ (low >>> 15);
  state[1] = high ^ (high >>> 13);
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
