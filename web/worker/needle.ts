// Finds a text in UTF-8 in any case, without decoding it, by Horspool's method.
import { encode } from "../../src/lib/json/bytes.ts";

const CASES = [
  (letter: string): string => letter,
  (letter: string): string => letter.toUpperCase(),
  (letter: string): string => letter.toUpperCase().toLowerCase(),
  (letter: string): string => letter.replace(/σ/i, "ς"),
];

export class Needle {
  /** In bytes. */
  readonly length: number;
  /** For each place in the text, and each byte, whether that byte can stand there. */
  readonly #fits: Uint8Array;
  /** For the byte under the last place, how far on the next match is at least. */
  readonly #skips: Int32Array;

  constructor(text: string) {
    const length = encode(text).length;
    this.length = length;
    this.#fits = new Uint8Array(256 * length);
    this.#skips = new Int32Array(256).fill(length);
    let start = 0;
    for (const letter of text) {
      const size = encode(letter).length;
      const spellings = CASES.map((spell) => encode(spell(letter))).filter((bytes) => bytes.length === size);
      for (let at = 0; at < size; at++, start++)
        for (const bytes of spellings) {
          this.#fits[256 * start + bytes[at]!] = 1;
          if (start < length - 1) this.#skips[bytes[at]!] = length - 1 - start;
        }
    }
  }

  /** Where it first may be, or -1. Beyond ASCII, the bytes of a letter's cases can mix to spell another letter. */
  findIn(bytes: Uint8Array, from: number, to: number): number {
    const [fits, skips, last] = [this.#fits, this.#skips, this.length - 1];
    for (let start = from; start + last < to; start += skips[bytes[start + last]!]!) {
      let at = last;
      while (fits[(at << 8) | bytes[start + at]!]) if (at-- === 0) return start;
    }
    return -1;
  }
}
