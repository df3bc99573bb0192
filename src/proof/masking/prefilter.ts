// Every recorded byte passes through here, so it looks at only every second position. A keyword of four bytes has
// three-byte pieces at both an even and an odd offset: wherever it lies, one of the two is seen.
import { encode } from "../../json/bytes.ts";
import type { Rule } from "./rule.ts";

const SLOT_BITS = 15;
const BUCKETS = 255;
/** How many bytes a clue's `confirm` pattern sees. */
const WINDOW = 64;

/** Hashes the low three bytes of a word, ignoring case. The multiplier's zero byte shifts the fourth out. */
const slotOf = (word: number): number => Math.imul(word | 0x202020, 0x9e3779_00 | 0) >>> (32 - SLOT_BITS);

interface Piece {
  readonly keyword: Uint8Array;
  readonly offset: number;
  readonly confirm: RegExp | undefined;
  readonly rule: Rule;
}

export interface Hit {
  readonly at: number;
  readonly rule: Rule;
}

export class Prefilter {
  /** For each slot, the number of the bucket that holds its pieces, or 0. */
  private readonly slots = new Uint8Array(1 << SLOT_BITS);
  private readonly buckets: Piece[][] = Array.from({ length: BUCKETS + 1 }, () => []);

  constructor(rules: readonly Rule[]) {
    let used = 0;
    for (const rule of rules) {
      for (const { keywords, confirm } of rule.clues) {
        for (const keyword of keywords.map(encode)) {
          for (const offset of [0, 1]) {
            const slot = slotOf(pieceAt(keyword, offset));
            this.slots[slot] ||= (used++ % BUCKETS) + 1;
            this.buckets[this.slots[slot]!]!.push({ keyword, offset, confirm, rule });
          }
        }
      }
    }
  }

  /** The confirmed clues, in order. Each position lies within its keyword. */
  hits(bytes: Uint8Array): Hit[] {
    const hits: Hit[] = [];
    const { slots } = this;
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = skip(slots, words, 0); at + 3 <= bytes.length; at = skip(slots, words, at)) {
      for (const end = Math.min(at + 8, bytes.length - 2); at < end; at += 2) {
        const bucket = slots[slotOf(pieceAt(bytes, at))]!;
        if (bucket === 0) continue;
        for (const piece of this.buckets[bucket]!) {
          if (isAt(bytes, at - piece.offset, piece)) hits.push({ at, rule: piece.rule });
        }
      }
    }
    return hits;
  }
}

/** Passes over blocks of eight bytes in which no piece starts. */
function skip(slots: Uint8Array, words: DataView, from: number): number {
  let at = from;
  for (const last = words.byteLength - 10; at <= last; at += 8) {
    const found =
      slots[slotOf(words.getInt32(at, true))]! |
      slots[slotOf(words.getInt32(at + 2, true))]! |
      slots[slotOf(words.getInt32(at + 4, true))]! |
      slots[slotOf(words.getInt32(at + 6, true))]!;
    if (found !== 0) break;
  }
  return at;
}

const pieceAt = (bytes: Uint8Array, at: number): number => bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16);

function isAt(bytes: Uint8Array, start: number, { keyword, confirm }: Piece): boolean {
  if (start < 0 || start + keyword.length > bytes.length) return false;
  for (let i = keyword.length - 1; i >= 0; i--) {
    if ((bytes[start + i]! | 0x20) !== (keyword[i]! | 0x20)) return false;
  }
  if (!confirm) return true;
  const length = Math.min(WINDOW, bytes.length - start);
  return confirm.test(Buffer.from(bytes.buffer, bytes.byteOffset + start, length).toString("latin1"));
}
