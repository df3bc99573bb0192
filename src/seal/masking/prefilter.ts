// Every recorded byte passes through here, so it looks at only every second position. A keyword of four bytes has
// three-byte pieces at both an even and an odd offset: wherever it lies, one of the two is seen.
import { encode } from "../../lib/json/bytes.ts";
import type { Rule } from "./rule.ts";

const SLOT_BITS = 15;
const BUCKETS = 255;
/** How many bytes a clue's `confirm` pattern sees on each side of the keyword's start. */
const BEFORE = 32;
const AFTER = 64;
/** Clues are not written for URL-encoded text, so there a keyword is enough. */
const URL_ESCAPE = /%[0-7][\dA-Fa-f]/;

/** Hashes the low three bytes of a word, ignoring case. The multiplier's zero byte shifts the fourth out. */
const slotOf = (word: number): number => Math.imul(word | 0x202020, 0x9e3779_00 | 0) >>> (32 - SLOT_BITS);

interface Piece {
  readonly keyword: Uint8Array;
  readonly offset: number;
  readonly confirm: RegExp | undefined;
  readonly rule: Rule;
}

interface Hit {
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
          for (const offset of rarestPieces(keyword)) {
            const slot = slotOf(pieceAt(keyword, offset));
            this.slots[slot] ||= (used++ % BUCKETS) + 1;
            this.buckets[this.slots[slot]!]!.push({ keyword, offset, confirm, rule });
          }
        }
      }
    }
  }

  /** The confirmed clues, in order. Each position lies within its keyword. Most texts have no keyword: undefined. */
  hits(bytes: Uint8Array): Iterable<Hit> | undefined {
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const first = this.next(bytes, words, 0);
    return first < 0 ? undefined : this.hitsFrom(first, bytes, words);
  }

  private *hitsFrom(first: number, bytes: Uint8Array, words: DataView): Iterable<Hit> {
    for (let at = first; at >= 0; at = this.next(bytes, words, at + 2)) {
      for (const piece of this.piecesAt(bytes, at)) {
        if (isConfirmed(bytes, at, piece)) yield { at, rule: piece.rule };
      }
    }
  }

  /** The next position at which a keyword has a piece, or -1. */
  private next(bytes: Uint8Array, words: DataView, from: number): number {
    const { slots } = this;
    const lastBlock = bytes.length - 10;
    for (let at = from; at + 3 <= bytes.length; ) {
      for (; at <= lastBlock; at += 8) {
        const found =
          slots[slotOf(words.getInt32(at, true))]! |
          slots[slotOf(words.getInt32(at + 2, true))]! |
          slots[slotOf(words.getInt32(at + 4, true))]! |
          slots[slotOf(words.getInt32(at + 6, true))]!;
        if (found !== 0) break;
      }
      for (const end = Math.min(at + 8, bytes.length - 2); at < end; at += 2) {
        const pieces = this.piecesAt(bytes, at);
        for (let i = 0; i < pieces.length; i++) if (isSpelled(bytes, at, pieces[i]!)) return at;
      }
    }
    return -1;
  }

  private piecesAt(bytes: Uint8Array, at: number): Piece[] {
    return this.buckets[this.slots[slotOf(pieceAt(bytes, at))]!]!;
  }
}

const pieceAt = (bytes: Uint8Array, at: number): number => bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16);

/** Roughly from the commonest in logs to the rarest. */
const COMMON = " etrnoisacldpumhfg";

/** The offsets, one even and one odd, of the pieces that will stop the search least often. */
function rarestPieces(keyword: Uint8Array): number[] {
  const rarity = [...keyword.subarray(0, 32)].map((byte) => {
    const rank = COMMON.indexOf(String.fromCharCode(byte | 0x20));
    return rank < 0 ? COMMON.length : rank;
  });
  const score = (at: number): number => rarity[at]! + rarity[at + 1]! + rarity[at + 2]!;
  return [0, 1].map((first) => {
    let best = first;
    for (let at = first + 2; at + 3 <= rarity.length; at += 2) if (score(at) > score(best)) best = at;
    return best;
  });
}

function isSpelled(bytes: Uint8Array, at: number, { keyword, offset }: Piece): boolean {
  const start = at - offset;
  if (start < 0 || start + keyword.length > bytes.length) return false;
  for (let i = 0; i < keyword.length; i++) if ((bytes[start + i]! | 0x20) !== (keyword[i]! | 0x20)) return false;
  return true;
}

function isConfirmed(bytes: Uint8Array, at: number, piece: Piece): boolean {
  if (!isSpelled(bytes, at, piece)) return false;
  if (!piece.confirm) return true;
  const start = at - piece.offset;
  const from = Math.max(0, start - BEFORE);
  const window = Buffer.from(bytes.buffer, bytes.byteOffset + from, Math.min(start + AFTER, bytes.length) - from);
  piece.confirm.lastIndex = start - from;
  const text = window.toString("latin1");
  return piece.confirm.test(text) || URL_ESCAPE.test(text);
}
