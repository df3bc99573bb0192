// Finds any of a growing set of texts, in a time that does not depend on how many there are. The `Prefilter` is built
// once and compares keywords one by one, so it cannot hold what a run learns.

/** Every literal has at least this many bytes. They are its stem. */
export const STEM_BYTES = 8;
/** A stem has a four-byte piece at each of five offsets: wherever it lies, a look at every fifth position sees one. */
const STRIDE = STEM_BYTES - 3;

/** What a slot says may have its hash: the start of a literal, in whole stems, or all of one. */
const [START, WHOLE] = [1, 2];
const [FIRST_SLOT_BITS, LAST_SLOT_BITS] = [15, 24];
const SLOTS_PER_LITERAL = 128;

const step = (hash: number, byte: number): number => Math.imul(hash ^ byte, 0x01000193);
const slotOf = (hash: number, shift: number): number => Math.imul(hash, 0x9e3779b1) >>> shift;
/** Has its lowest bit set if a piece may be these four bytes. A shift counts only the low five bits of the hash. */
function probe(pieces: Int32Array, shift: number, word: number): number {
  const bit = slotOf(word, shift - 3);
  return pieces[bit >>> 5]! >> bit;
}

export class Literals {
  /** Each one's bytes, read as Latin-1. */
  readonly #all = new Set<string>();
  #slots = new Uint8Array(1 << FIRST_SLOT_BITS);
  /** A bit for each hash of a piece, eight times as many as there are slots. */
  #pieces = new Int32Array(this.#slots.length / 4);
  #shift = 32 - FIRST_SLOT_BITS;

  add(literal: string): void {
    const bytes = Buffer.from(literal);
    if (bytes.length < STEM_BYTES) return;
    this.#all.add(bytes.toString("latin1"));
    this.#mark(bytes);
    if (this.#all.size * SLOTS_PER_LITERAL < this.#slots.length || this.#shift === 32 - LAST_SLOT_BITS) return;
    this.#shift -= 3;
    this.#slots = new Uint8Array(1 << (32 - this.#shift));
    this.#pieces = new Int32Array(this.#slots.length / 4);
    for (const earlier of this.#all) this.#mark(Buffer.from(earlier, "latin1"));
  }

  has(literal: string): boolean {
    return this.#all.has(Buffer.from(literal).toString("latin1"));
  }

  /** The first literal that starts at or after `from`; of several that start together, the longest. */
  next(bytes: Uint8Array, from: number): { start: number; end: number } | undefined {
    const pieces = this.#pieces;
    const shift = this.#shift;
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = from + STRIDE - 1, last = bytes.length - 4; at <= last; at += STRIDE) {
      for (; at + 4 * STRIDE <= last; at += 4 * STRIDE) {
        const found =
          probe(pieces, shift, words.getInt32(at, true)) |
          probe(pieces, shift, words.getInt32(at + STRIDE, true)) |
          probe(pieces, shift, words.getInt32(at + 2 * STRIDE, true)) |
          probe(pieces, shift, words.getInt32(at + 3 * STRIDE, true));
        if (found & 1) break;
      }
      if ((probe(pieces, shift, words.getInt32(at, true)) & 1) === 0) continue;
      for (let start = at - STRIDE + 1; start <= at; start++) {
        const end = this.#endOfLiteral(bytes, start);
        if (end > start) return { start, end };
      }
    }
    return undefined;
  }

  #endOfLiteral(bytes: Uint8Array, start: number): number {
    let end = start;
    for (let length = 1, hash = 0; start + length <= bytes.length; length++) {
      hash = step(hash, bytes[start + length - 1]!);
      if (length < STEM_BYTES) continue;
      const marks = this.#slots[slotOf(hash, this.#shift)]!;
      if (length % STEM_BYTES === 0 && (marks & START) === 0) break;
      if ((marks & WHOLE) === 0) continue;
      if (this.#all.has(Buffer.from(bytes.buffer, bytes.byteOffset + start, length).toString("latin1")))
        end = start + length;
    }
    return end;
  }

  #mark(literal: Buffer): void {
    const [slots, shift] = [this.#slots, this.#shift];
    for (let at = 0; at < STRIDE; at++) {
      const bit = slotOf(literal.readInt32LE(at), shift - 3);
      this.#pieces[bit >>> 5]! |= 1 << bit;
    }
    let hash = 0;
    for (let length = 1; length <= literal.length; length++) {
      hash = step(hash, literal[length - 1]!);
      if (length % STEM_BYTES === 0) slots[slotOf(hash, shift)]! |= START;
    }
    slots[slotOf(hash, shift)]! |= WHOLE;
  }
}
