// Cutting text into the pieces by which a repeat of it is known, and remembering them in fixed memory.
import { decode } from "../../lib/json/bytes.ts";
import { COLON, QUOTE } from "../../lib/json/scan.ts";

/** A word such as a key, an address or a number; or a run of words. */
export type PieceKind = "word" | "phrase";

/** A piece's hash has two halves. `start` and `end` are its place in the bytes. */
type PieceListener = (kind: PieceKind, low: number, high: number, start: number, end: number) => void;

const PHRASE_WORDS = 6;
const PHRASE_BYTES = 30;
const VALUE_BYTES = 8;
const LONG_WORD_BYTES = 24;

const LETTER = 1;
const DIGIT = 2;
const AT = 4;
const JOINER = 8;
const EQUALS = 0x3d;
const BACKSLASH = 0x5c;
const CLASSES = Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  if (byte >= 0x80 || /[a-z]/i.test(character)) return LETTER;
  return /\d/.test(character) ? DIGIT : character === "@" ? AT | JOINER : /[-_.]/.test(character) ? JOINER : 0;
});
/** What makes a plain word worth pointing out: it is the value of a secret, or someone's name. */
const SECRET_BEFORE = /(pass|pwd|secret|token|key|user|login)\w*(=|\\*":)[\\"' ]*$/i;
const NAME_BEFORE = /name\\*":[\\" ]*$/i;

/** The latest words: where each starts, and running hashes up to it, so that any stretch of them is one subtraction. */
const RING = 7;
const starts = new Int32Array(RING + 1);
const lows = new Int32Array(RING + 1);
const highs = new Int32Array(RING + 1);
const BASE = 0x01000193;
const powerOf = (exponent: number): number => (exponent === 0 ? 1 : Math.imul(BASE, powerOf(exponent - 1)));
const PHRASE_POWER = powerOf(PHRASE_WORDS);

/**
 * Cuts canonical JSON without decoding it. Spacing and punctuation do not count, so text is known however it is quoted.
 * Without `sought` it yields only the distinctive pieces. With it, every piece that those tables may have.
 */
export function cut(bytes: Uint8Array, sought: Record<PieceKind, PieceTable> | undefined, piece: PieceListener): void {
  const { length } = bytes;
  let words = 0;
  let low = 0;
  let high = 0;
  for (let at = 0; at < length; ) {
    let byte = bytes[at]!;
    if ((CLASSES[byte]! & (LETTER | DIGIT)) === 0) {
      at++;
      if (byte === QUOTE) words = 0;
      else if (byte === BACKSLASH) at = afterEscape(bytes, at);
      continue;
    }
    const start = at;
    let wordLow = 0x811c9dc5 | 0;
    let wordHigh = 0;
    let seen = 0;
    for (; at < length; at++) {
      byte = bytes[at]!;
      const kind = CLASSES[byte]!;
      if (kind === 0 || (kind >= JOINER && (at + 1 === length || CLASSES[bytes[at + 1]!] === 0))) break;
      seen |= kind;
      wordLow = Math.imul(wordLow ^ byte, 0x2c1b3c6d);
      wordHigh = (Math.imul(wordHigh, 131) + byte) | 0;
    }
    const size = at - start;
    // Line numbers come and go as a file is read, quoted and patched.
    if (seen === DIGIT && size < 6) continue;
    wordLow ^= wordLow >>> 15;
    starts[words & RING] = start;
    lows[words & RING] = low;
    highs[words & RING] = high;
    low = (Math.imul(low, BASE) + wordLow) | 0;
    high = (Math.imul(high, BASE) + wordHigh) | 0;
    words++;

    if (size >= 6) {
      const telling = seen === DIGIT || (seen & (DIGIT | AT) && size > 6) || size >= LONG_WORD_BYTES;
      const isPiece = sought
        ? sought.word.mayHave(wordLow, wordHigh) && (telling || byte !== QUOTE || bytes[at + 1] !== COLON)
        : telling || (size >= VALUE_BYTES && isPrivate(bytes, start));
      if (isPiece) piece("word", wordLow, wordHigh, start, at);
    }
    if (words >= PHRASE_WORDS) {
      const first = (words - PHRASE_WORDS) & RING;
      const phraseLow = (low - Math.imul(lows[first]!, PHRASE_POWER)) | 0;
      const phraseHigh = (high - Math.imul(highs[first]!, PHRASE_POWER)) | 0;
      if (at - starts[first]! >= PHRASE_BYTES && (!sought || sought.phrase.mayHave(phraseLow, phraseHigh)))
        piece("phrase", phraseLow, phraseHigh, starts[first]!, at);
    }
  }
}

/** `at` follows a backslash. JSON inside a string has its escapes escaped again. */
function afterEscape(bytes: Uint8Array, at: number): number {
  if (bytes[at] !== BACKSLASH) return at + (bytes[at] === 0x75 ? 5 : 1);
  const next = bytes[at + 1];
  return at + (next === 0x6e || next === 0x72 || next === 0x74 ? 2 : 1);
}

function isPrivate(bytes: Uint8Array, start: number): boolean {
  if (bytes[start - 1] !== EQUALS && bytes[start - 1] !== QUOTE) return false;
  const before = decode(bytes, Math.max(0, start - 32), start);
  const isLowerCase = bytes[start]! >= 0x61 && bytes[start]! <= 0x7a;
  return SECRET_BEFORE.test(before) || (!isLowerCase && NAME_BEFORE.test(before));
}

const SLOT = 3;
const MARK_MASK = 2 ** 18 - 1;

/** Where each piece was first seen. Past its capacity it keeps an even sample, in which a long repeat still shows. */
export class PieceTable {
  readonly #capacity: number;
  #slots = new Int32Array(SLOT * 4096);
  /** Small enough for the processor's cache, and enough to tell that most pieces are not in the table. */
  readonly #marks = new Uint8Array(MARK_MASK + 1);
  #count = 0;
  /** Only a piece with none of these bits in its hash is kept. */
  #skipped = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  get sampled(): boolean {
    return this.#skipped !== 0;
  }

  /** `source` is never 0. */
  add(low: number, high: number, source: number): void {
    if (low & this.#skipped) return;
    const slots = this.#slots;
    const at = this.#find(low, high);
    if (slots[at + 2] !== 0) return;
    this.#marks[high & MARK_MASK] = 1;
    slots[at] = low;
    slots[at + 1] = high;
    slots[at + 2] = source;
    if (++this.#count * 4 * SLOT > slots.length) this.#rebuild();
  }

  mayHave(low: number, high: number): boolean {
    return !(low & this.#skipped) && this.#marks[high & MARK_MASK] === 1;
  }

  /** 0 if the piece is not known. */
  sourceOf(low: number, high: number): number {
    return this.#slots[this.#find(low, high) + 2]!;
  }

  #find(low: number, high: number): number {
    const slots = this.#slots;
    const mask = slots.length / SLOT - 1;
    for (let i = (Math.imul(low ^ high, 0x9e3779b1) >>> 8) & mask; ; i = (i + 1) & mask) {
      const at = i * SLOT;
      if (slots[at + 2] === 0 || (slots[at] === low && slots[at + 1] === high)) return at;
    }
  }

  #rebuild(): void {
    const old = this.#slots;
    const full = this.#count >= this.#capacity;
    if (full) this.#skipped = (this.#skipped >> 1) | (1 << 31);
    this.#slots = new Int32Array(full ? old.length : old.length * 2);
    this.#marks.fill(0);
    this.#count = 0;
    for (let at = 0; at < old.length; at += SLOT) if (old[at + 2] !== 0) this.add(old[at]!, old[at + 1]!, old[at + 2]!);
  }
}
