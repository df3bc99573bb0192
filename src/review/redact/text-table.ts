// Finding any number of whole texts inside another, in one pass.
import type { BareText } from "./bare-text.ts";

/** A shorter text is found only as a whole value. */
export const SHORTEST = 8;

const SIEVE_BITS = 17;
const MARK_BITS = 20;
const STEP_BITS = 20;
/** How many bytes of its end mark a text. It takes the most that fit at any alignment. */
const MARKED = [32, 8, 4];
const SPREAD = 0x9e3779b1;

const mixed = (quad: number): number => Math.imul(quad ^ (quad >>> 15), 0x2c1b3c6d);
/** Each quad shifts the earlier ones out, so that the hash is of the last `size` bytes. */
const rolled = (hash: number, mix: number, size: number): number => (hash << (128 / size)) + (mix ^ (mix >>> 16));
const slotOf = (hash: number, bits: number): number => Math.imul(hash, SPREAD) >>> (32 - bits);
const sieveBits = (hash: number): number => (1 << hash) | (1 << (hash >>> 9)) | (1 << (hash >>> 18));
const highestBit = (bits: number): number => 1 << (31 - Math.clz32(bits));

/** Texts by their hashes. Each is found from its end, by ever longer endings. */
export class TextTable<Entry> {
  readonly #entries = new Map<number, Entry>();
  /** By the hash of the bytes before a multiple of four, a bit for each of the next four places where a text may end. */
  readonly #marks = new Uint8Array(2 ** MARK_BITS);
  /** A Bloom filter of those hashes, which fits the processor's cache and rules out almost every place. */
  readonly #sieve = new Int32Array(2 ** SIEVE_BITS);
  /**
   * By the hash of an ending, a bit for each power of two by which a longer ending may exceed it, and the sign bit if it
   * may be a whole text. Endings double, and then gain the other bits of a text's length. A collision only costs a try.
   */
  readonly #steps = new Int32Array(2 ** STEP_BITS);
  /** The sizes in `MARKED` that some text has, as bits. */
  #marked = 0;

  get size(): number {
    return this.#entries.size;
  }

  get(text: BareText): Entry | undefined {
    return this.#entries.get(text.hash(text.length));
  }

  add(text: BareText, entry: Entry): void {
    const { bytes, length } = text;
    this.#entries.set(text.hash(length), entry);
    if (length < SHORTEST) return;
    const view = new DataView(bytes.buffer);
    const marked = MARKED.find((size) => size + 3 <= length)!;
    this.#marked |= marked;
    for (let rest = 0; rest < 4; rest++) {
      let hash = 0;
      for (let at = length - rest - marked; at < length - rest; at += 4) {
        const mix = mixed(view.getInt32(at, true));
        hash = marked === 4 ? mix : rolled(hash, mix, marked);
      }
      this.#sieve[slotOf(hash, SIEVE_BITS)]! |= sieveBits(hash);
      this.#marks[slotOf(hash, MARK_BITS)]! |= (marked === 32 ? 16 : 1) << rest;
    }
    for (let size = marked === 32 ? 32 : SHORTEST; ; ) {
      const step = size < length ? Math.min(size, highestBit(length - size)) : 1 << 31;
      this.#steps[slotOf(text.shortHash(length, size), STEP_BITS)]! |= step;
      if (step < 0) return;
      size += step;
    }
  }

  /** The entries of the texts that lie in this one. */
  within(text: BareText): Set<Entry> {
    const { quads, length } = text;
    const marked = this.#marked;
    const found = new Set<Entry>();
    let last32 = 0;
    let last8 = 0;
    for (let at = 0, count = length >> 2; at < count; at++) {
      const mix = mixed(quads[at]!);
      last32 = rolled(last32, mix, 32) | 0;
      last8 = rolled(last8, mix, 8) | 0;
      let ends = marked & 32 ? this.#marksAt(last32) & 0xf0 : 0;
      if (marked & 8) ends |= this.#marksAt(last8) & 0x0f;
      if (marked & 4) ends |= this.#marksAt(mix) & 0x0f;
      for (; ends !== 0; ends &= ends - 1) {
        const bit = 31 - Math.clz32(ends & -ends);
        const end = 4 * at + 4 + (bit & 3);
        if (end <= length) this.#follow(text, end, bit < 4 ? SHORTEST : 32, found);
      }
    }
    return found;
  }

  #marksAt(hash: number): number {
    const bits = sieveBits(hash);
    return (this.#sieve[slotOf(hash, SIEVE_BITS)]! & bits) === bits ? this.#marks[slotOf(hash, MARK_BITS)]! : 0;
  }

  #follow(text: BareText, end: number, size: number, found: Set<Entry>): void {
    if (size > end) return;
    const steps = this.#steps[slotOf(text.shortHash(end, size), STEP_BITS)]!;
    const entry = steps < 0 && this.#entries.get(text.hash(end, size));
    if (entry) found.add(entry);
    // A length gains its bits from the highest down.
    const lowest = size & -size;
    for (let rest = steps & (lowest === size ? 2 * size - 1 : lowest - 1); rest !== 0; rest &= rest - 1)
      this.#follow(text, end, size + (rest & -rest), found);
  }
}
