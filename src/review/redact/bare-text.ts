// A text as it is compared: the same however JSON spells, quotes or indents it.

/** One plain word, such as a status or a kind, or the path of a shell. Any log is full of them. */
export const isVocabulary = (text: string): boolean => /^((\/usr)?\/bin\/)?[a-z_-]{0,23}$/i.test(text);

const [SPACE, BACKSLASH] = [0x20, 0x5c];
/** Bits 0 and 1: whether it is written after a blank, and after a word. Bits 2 and 3: whether a word is then open. */
const [KEPT, BLANK, DROPPED] = [0b1111, 0b0010, 0b1000];
const CLASSES = Uint8Array.from({ length: 256 }, (_, byte) =>
  byte <= SPACE ? BLANK : byte === BACKSLASH || byte === 0x22 || byte === 0x27 ? DROPPED : KEPT,
);
const SPACED = CLASSES.map((kind, byte) => (kind === BLANK ? SPACE : byte));
const BLANK_ESCAPES = CLASSES.map((_, byte) => Number("nrtbf".includes(String.fromCharCode(byte))));
const [LOW_BASE, HIGH_BASE] = [0x01000193, 0x2c1b3c6d];
const STRIDE = 8;
/** So few bytes are hashed sooner than all that comes before them is summed. */
const UNSUMMED = 128;

/** JSON text without its quotes and backslashes, with escapes decoded and each run of blanks as one space. */
export class BareText {
  bytes: Uint8Array = new Uint8Array(0);
  /** The same bytes, four at a time. */
  quads = new Int32Array(0);
  length = 0;
  /** Two running hashes at every `STRIDE` bytes, made as far as they are asked for. */
  #sums = new Int32Array(2);
  #strides = 0;

  read(json: Uint8Array): this {
    if (this.bytes.length < json.length) {
      this.quads = new Int32Array(Math.ceil(json.length / 3));
      this.bytes = new Uint8Array(this.quads.buffer);
    }
    const { bytes } = this;
    let length = 0;
    let inWord = 0;
    for (let at = 0, end = json.length; at < end; at++) {
      let byte = json[at]!;
      if (byte === BACKSLASH && at + 1 < end) {
        // JSON inside a string has its escapes escaped again, so only the last of several backslashes counts.
        const next = json[at + 1]!;
        const code = next === 0x75 ? codeAt(json, at + 2) : -1;
        if (BLANK_ESCAPES[next]) {
          byte = SPACE;
          at++;
        } else if (code >= 0x80) {
          const [character, after] = characterAt(json, at, code);
          length += UTF8.encodeInto(character, bytes.subarray(length)).written;
          inWord = 1;
          at = after - 1;
          continue;
        } else if (code >= 0) {
          byte = code;
          at += 5;
        }
      }
      // Blanks come at no regular distance, so a branch on them would cost more than all the rest.
      const step = CLASSES[byte]! >> inWord;
      bytes[length] = SPACED[byte]!;
      length += step & 1;
      inWord = (step >> 2) & 1;
    }
    this.length = length > 0 && bytes[length - 1] === SPACE ? length - 1 : length;
    this.#strides = 0;
    return this;
  }

  /** 32 bits of `hash`, for half its cost. */
  shortHash(end: number, size: number): number {
    return this.#hashIn(end, size, 0, LOW_BASE) + size;
  }

  /** A hash of the `size` bytes before `end`, in constant time once the text has been summed that far. */
  hash(end: number, size = end): number {
    return (this.#hashIn(end, size, 1, HIGH_BASE) >>> 11) * 2 ** 32 + (this.shortHash(end, size) >>> 0);
  }

  #hashIn(end: number, size: number, which: number, base: number): number {
    if (size <= UNSUMMED) return this.#extended(0, end - size, end, base);
    this.#sumTo(end);
    return this.#sum(end, which, base) - Math.imul(this.#sum(end - size, which, base), power(base, size));
  }

  #sumTo(end: number): void {
    const strides = Math.floor(end / STRIDE);
    if (strides <= this.#strides) return;
    if (this.#sums.length < 2 * strides + 2) {
      this.#sums = new Int32Array(2 * Math.ceil(this.length / STRIDE) + 2);
      this.#strides = 0;
    }
    const { bytes } = this;
    const sums = this.#sums;
    let low = sums[2 * this.#strides]!;
    let high = sums[2 * this.#strides + 1]!;
    for (let stride = this.#strides; stride < strides; stride++) {
      for (let at = stride * STRIDE; at < (stride + 1) * STRIDE; at++) {
        low = (Math.imul(low, LOW_BASE) + bytes[at]!) | 0;
        high = (Math.imul(high, HIGH_BASE) + bytes[at]!) | 0;
      }
      sums[2 * stride + 2] = low;
      sums[2 * stride + 3] = high;
    }
    this.#strides = strides;
  }

  #sum(end: number, which: number, base: number): number {
    const from = end - (end % STRIDE);
    return this.#extended(this.#sums[(2 * from) / STRIDE + which]!, from, end, base);
  }

  #extended(sum: number, from: number, end: number, base: number): number {
    const { bytes } = this;
    for (let at = from; at < end; at++) sum = (Math.imul(sum, base) + bytes[at]!) | 0;
    return sum;
  }
}

const UTF8 = new TextEncoder();

/** The four hex digits there, or -1. */
function codeAt(json: Uint8Array, at: number): number {
  const digits = String.fromCharCode(...json.subarray(at, at + 4));
  return /^[\da-f]{4}$/i.test(digits) ? Number.parseInt(digits, 16) : -1;
}

/** The character of the escape at `at`, and its end. An emoji takes two escapes. */
function characterAt(json: Uint8Array, at: number, code: number): [string, number] {
  let next = at + 6;
  while (json[next] === BACKSLASH) next++;
  const second = code >> 10 === 0x36 && next > at + 6 && json[next] === 0x75 ? codeAt(json, next + 1) : -1;
  return second >> 10 === 0x37 ? [String.fromCharCode(code, second), next + 5] : [String.fromCharCode(code), at + 6];
}

function power(base: number, exponent: number): number {
  let result = 1;
  for (let rest = exponent, square = base; rest > 0; rest >>>= 1, square = Math.imul(square, square)) {
    if (rest & 1) result = Math.imul(result, square);
  }
  return result;
}
