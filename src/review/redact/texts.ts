// Finding whole texts inside JSON, however it spells, quotes or indents them.
import { ByteWriter } from "../../lib/json/bytes.ts";

/** A shorter text is found only as a whole value. */
export const SHORTEST = 8;

/** One plain word, such as a status or a kind, or the path of a shell. Any log is full of them. */
export const isVocabulary = (text: string): boolean => /^((\/usr)?\/bin\/)?[a-z_-]{0,23}$/i.test(text);

const [SPACE, BACKSLASH] = [0x20, 0x5c];
const [KEPT, BLANK, DROPPED] = [0, 1, 2];
const CLASSES = Uint8Array.from({ length: 256 }, (_, byte) =>
  byte <= SPACE ? BLANK : byte === BACKSLASH || byte === 0x22 || byte === 0x27 ? DROPPED : KEPT,
);
const BLANK_ESCAPES = [..."nrtbf"].map((letter) => letter.charCodeAt(0));
const [LOW_BASE, HIGH_BASE] = [0x01000193, 0x2c1b3c6d];
const STRIDE = 8;
const MARK_BITS = 19;

/** JSON text without its quotes and backslashes, with escapes decoded and each run of blanks as one space. */
export class BareText {
  bytes: Uint8Array = new Uint8Array(0);
  length = 0;
  readonly #out = new ByteWriter();
  /** Two running hashes at every `STRIDE` bytes, made as far as they are asked for. */
  #sums = new Int32Array(2);
  #strides = 0;

  read(json: Uint8Array): this {
    this.#out.length = 0;
    const bytes = this.#out.reserve(json.length);
    let length = 0;
    for (let at = 0; at < json.length; at++) {
      const byte = json[at]!;
      const kind = CLASSES[byte];
      if (kind === KEPT) {
        bytes[length++] = byte;
        continue;
      }
      let blank = kind === BLANK;
      if (byte === BACKSLASH) {
        // JSON inside a string has its escapes escaped again, so only the last of several backslashes counts.
        const code = json[at + 1] === 0x75 ? codeAt(json, at + 2) : -1;
        if (code >= 0) {
          const [character, end] = characterAt(json, at, code);
          at = end - 1;
          blank = CLASSES[code] === BLANK;
          if ((CLASSES[code] ?? KEPT) === KEPT) length += UTF8.encodeInto(character, bytes.subarray(length)).written;
        } else if (BLANK_ESCAPES.includes(json[at + 1]!)) [blank, at] = [true, at + 1];
      }
      if (blank && length > 0 && bytes[length - 1] !== SPACE) bytes[length++] = SPACE;
    }
    this.bytes = bytes;
    this.length = length > 0 && bytes[length - 1] === SPACE ? length - 1 : length;
    this.#strides = 0;
    return this;
  }

  /** A hash of the `size` bytes before `end`, in constant time once the text has been summed that far. */
  hash(end: number, size = end): number {
    this.#sumTo(end);
    const low = this.#sum(end, 0, LOW_BASE) - Math.imul(this.#sum(end - size, 0, LOW_BASE), power(LOW_BASE, size));
    const high = this.#sum(end, 1, HIGH_BASE) - Math.imul(this.#sum(end - size, 1, HIGH_BASE), power(HIGH_BASE, size));
    return (high >>> 11) * 2 ** 32 + ((low + size) >>> 0);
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
    let sum = this.#sums[(2 * from) / STRIDE + which]!;
    for (let at = from; at < end; at++) sum = (Math.imul(sum, base) + this.bytes[at]!) | 0;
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

const markOf = (earlier: number, later: number): number =>
  Math.imul(Math.imul(earlier, HIGH_BASE) ^ later, 0x9e3779b1) >>> (32 - MARK_BITS);

const NO_SIZES: number[] = [];

/** Texts by their hashes. It finds all that lie in another text in one pass, knowing each by how it ends. */
export class TextTable<Entry> {
  readonly #entries = new Map<number, Entry>();
  /** For the last 8, 32, 128… bytes of each text, the sizes of the texts that end so and are too short for the next. */
  readonly #endings = new Map<number, number[]>();
  /** Tells at almost every byte that no text ends there. */
  readonly #marks = new Uint8Array(2 ** MARK_BITS);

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
    const view = new DataView(bytes.buffer, bytes.byteOffset);
    this.#marks[markOf(view.getInt32(length - 8), view.getInt32(length - 4))] = 1;
    for (let size = SHORTEST; size <= length; size *= 4) {
      const ending = text.hash(length, size);
      const sizes = this.#endings.get(ending) ?? NO_SIZES;
      this.#endings.set(ending, size * 4 > length && !sizes.includes(length) ? sizes.concat(length) : sizes);
    }
  }

  /** The entries of the texts that lie in this one. */
  within(text: BareText): Set<Entry> {
    const { bytes, length } = text;
    const marks = this.#marks;
    const found = new Set<Entry>();
    let earlier = 0;
    let later = 0;
    for (let at = 0; at < length; at++) {
      earlier = (earlier << 8) | (later >>> 24);
      later = (later << 8) | bytes[at]!;
      if (marks[markOf(earlier, later)]) this.#endingAt(text, at + 1, found);
    }
    return found;
  }

  #endingAt(text: BareText, end: number, found: Set<Entry>): void {
    for (let size = SHORTEST; size <= end; size *= 4) {
      const sizes = this.#endings.get(text.hash(end, size));
      if (!sizes) return;
      for (const whole of sizes) {
        const entry = whole <= end && this.#entries.get(text.hash(end, whole));
        if (entry) found.add(entry);
      }
    }
  }
}
