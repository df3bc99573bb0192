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
  if (typeof value === "string") absorbText(value);
  else if (Array.isArray(value)) for (const item of value) absorb(item);
  else absorbBytes(canonicalView(value));
}

function absorbText(text: string): void {
  const { length } = text;
  let low = mixLow(state[0]!, length);
  let high = mixHigh(state[1]!, length);
  for (let i = 0; i < length; i += 2) {
    const word = text.charCodeAt(i) | (i + 1 < length ? text.charCodeAt(i + 1) << 16 : 0);
    low = mixLow(low, word);
    high = mixHigh(high, word);
  }
  state[0] = low;
  state[1] = high;
}

function absorbBytes(bytes: Uint8Array): void {
  const { length } = bytes;
  let low = mixLow(state[0]!, ~length);
  let high = mixHigh(state[1]!, ~length);
  for (let i = 0; i < length; ) {
    let word = bytes[i++]!;
    if (i + 3 <= length) word |= (bytes[i++]! << 8) | (bytes[i++]! << 16) | (bytes[i++]! << 24);
    low = mixLow(low, word);
    high = mixHigh(high, word);
  }
  state[0] = low;
  state[1] = high;
}

function mixLow(half: number, word: number): number {
  const product = Math.imul(half ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

function mixHigh(half: number, word: number): number {
  const product = Math.imul(half ^ word, 0x85ebca77);
  return product ^ (product >>> 13);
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
