// Every recorded byte passes through here, so it looks at only every second position, and at the four bytes that start
// there. A keyword has such a piece at both an even and an odd offset: wherever it lies, one of the two is seen.
import { QUOTE } from "../../lib/json/scan.ts";
import type { Clue, Rule } from "./rule.ts";

const SLOT_BITS = 15;
/** How many bytes a clue's `confirm` pattern sees on each side of the keyword's start. */
const BEFORE = 32;
const AFTER = 64;
/** Clues are not written for URL-encoded text, so there a keyword is enough. */
const URL_ESCAPE = /%[0-7][\dA-Fa-f]/;

/** The bits of a byte that are compared. Case is not among them. */
const FOLD = 0x5f;
const FOLDED_BYTES = Array.from({ length: 64 }, (_, i) => (i < 32 ? i : i + 32));

const { imul } = Math;
const THREE_BYTES = 0x5f5f5f;
const MULTIPLIER = 0x9e3779_00 | 0;
const SLOT_SHIFT = 32 - SLOT_BITS;
/** Hashes the low three bytes of a word. */
const slotOf = (word: number): number => imul(word & THREE_BYTES, MULTIPLIER) >>> SLOT_SHIFT;
/** The second and third bytes, which lie within even the shortest keyword. */
const middleOf = (word: number): number => word & 0x5f5f00;

interface Piece {
  /** One character for each byte. */
  readonly keyword: string;
  /** Where in the keyword the piece starts. A short keyword's pieces reach a byte past its ends. */
  readonly offset: number;
  readonly clue: Clue;
  readonly rule: Rule;
}

interface Hit {
  readonly at: number;
  readonly rule: Rule;
}

export class Prefilter {
  /** For each hash of three bytes, a bit for each byte that follows them in some piece. */
  private readonly slots = new Int32Array(1 << SLOT_BITS);
  private readonly piecesByMiddle = new Map<number, Piece[]>();

  constructor(rules: readonly Rule[]) {
    for (const rule of rules) {
      for (const clue of rule.clues) {
        for (const text of clue.keywords) {
          const keyword = /[^ -~]/.test(text) ? Buffer.from(text).toString("latin1") : text;
          this.add({ keyword, offset: rarestOffset(keyword, 0), clue, rule });
          this.add({ keyword, offset: keyword.length === 3 ? -1 : rarestOffset(keyword, 1), clue, rule });
        }
      }
    }
  }

  private add(piece: Piece): void {
    const { keyword, offset } = piece;
    const rest = (keyword.charCodeAt(offset + 1) << 8) | (keyword.charCodeAt(offset + 2) << 16);
    const fourth = offset + 3 < keyword.length ? 1 << keyword.charCodeAt(offset + 3) : ~0;
    if (offset >= 0) this.slots[slotOf(keyword.charCodeAt(offset) | rest)]! |= fourth;
    else for (const first of FOLDED_BYTES) this.slots[slotOf(first | rest)]! |= fourth;
    const pieces = this.piecesByMiddle.get(middleOf(rest));
    if (pieces) pieces.push(piece);
    else this.piecesByMiddle.set(middleOf(rest), [piece]);
  }

  /** The confirmed clues, in order. Each position lies within its keyword. Most texts have none: undefined. */
  hits(bytes: Uint8Array): Iterable<Hit> | undefined {
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const first = this.next(bytes, words, 0);
    return first < 0 ? undefined : this.hitsFrom(first, bytes, words);
  }

  private *hitsFrom(first: number, bytes: Uint8Array, words: DataView): Iterable<Hit> {
    for (let at = first; at >= 0; at = this.next(bytes, words, at + 2)) {
      for (const piece of this.piecesByMiddle.get(middleOf(wordAt(words, at)))!) {
        if (isConfirmed(bytes, at, piece)) yield { at: at + 1, rule: piece.rule };
      }
    }
  }

  /** The next position at which a confirmed clue has a piece, or -1. */
  private next(bytes: Uint8Array, words: DataView, from: number): number {
    const { slots } = this;
    const lastBlock = bytes.length - 10;
    for (let at = from; at + 3 <= bytes.length; ) {
      for (; at <= lastBlock; at += 8) {
        // Written out, since a short run is over before calls would be inlined. The fourth byte picks a bit of the slot.
        const a = words.getInt32(at, true);
        const b = words.getInt32(at + 2, true);
        const c = words.getInt32(at + 4, true);
        const d = words.getInt32(at + 6, true);
        const found =
          (slots[imul(a & THREE_BYTES, MULTIPLIER) >>> SLOT_SHIFT]! >> (a >> 24)) |
          (slots[imul(b & THREE_BYTES, MULTIPLIER) >>> SLOT_SHIFT]! >> (b >> 24)) |
          (slots[imul(c & THREE_BYTES, MULTIPLIER) >>> SLOT_SHIFT]! >> (c >> 24)) |
          (slots[imul(d & THREE_BYTES, MULTIPLIER) >>> SLOT_SHIFT]! >> (d >> 24));
        if (found & 1) break;
      }
      for (const end = Math.min(at + 8, bytes.length - 2); at < end; at += 2) {
        const word = wordAt(words, at);
        const pieces = (slots[slotOf(word)]! >> (word >> 24)) & 1 && this.piecesByMiddle.get(middleOf(word));
        if (pieces) for (let i = 0; i < pieces.length; i++) if (isConfirmed(bytes, at, pieces[i]!)) return at;
      }
    }
    return -1;
  }
}

/** The last word of a text may have only three bytes. */
const wordAt = (words: DataView, at: number): number =>
  at + 4 <= words.byteLength ? words.getInt32(at, true) : words.getUint16(at, true) | (words.getUint8(at + 2) << 16);

/** Roughly from the commonest in logs to the rarest. */
const COMMON = " etrnoisacldpumhfg";
const COMMONNESS = new Uint8Array(FOLD + 1);
for (let rank = 0; rank < COMMON.length; rank++) COMMONNESS[COMMON.charCodeAt(rank) & FOLD] = COMMON.length - rank;

/** Of the offsets `first`, `first + 2` and so on, that of the piece which will stop the search least often. */
function rarestOffset(keyword: string, first: number): number {
  if (keyword.length < first + 6) return first;
  let best = first;
  let least = Infinity;
  for (let at = first; at + 4 <= keyword.length && at < 32; at += 2) {
    let score = 0;
    for (let i = at; i < at + 4; i++) score += COMMONNESS[keyword.charCodeAt(i) & FOLD]!;
    if (score >= least) continue;
    best = at;
    least = score;
  }
  return best;
}

function isSpelled(bytes: Uint8Array, at: number, { keyword, offset }: Piece): boolean {
  const start = at - offset;
  if (start < 0 || start + keyword.length > bytes.length) return false;
  for (let i = 0; i < keyword.length; i++)
    if ((bytes[start + i]! | 0x20) !== (keyword.charCodeAt(i) | 0x20)) return false;
  return true;
}

/** Spaces and quotes are the commonest ends of a word. */
function startsToken(bytes: Uint8Array, start: number, keyword: string, length: number): boolean {
  for (let i = 0; i < keyword.length; i++) if (bytes[start + i] !== keyword.charCodeAt(i)) return false;
  for (let i = keyword.length; i < length; i++) if (!(bytes[start + i]! > QUOTE)) return false;
  // Base64 holds every short prefix by chance. A letter or digit before a token can only be the end of an escape.
  return !/^[^\\%[;]*[A-Za-z\d]$/.test(String.fromCharCode(...bytes.subarray(Math.max(0, start - 6), start)));
}

function isConfirmed(bytes: Uint8Array, at: number, piece: Piece): boolean {
  if (!isSpelled(bytes, at, piece)) return false;
  const { confirm, tokenLength } = piece.clue;
  const start = at - piece.offset;
  if (tokenLength && !startsToken(bytes, start, piece.keyword, tokenLength)) return false;
  if (!confirm) return true;
  const from = Math.max(0, start - BEFORE);
  const window = Buffer.from(bytes.buffer, bytes.byteOffset + from, Math.min(start + AFTER, bytes.length) - from);
  confirm.lastIndex = start - from;
  const text = window.toString("latin1");
  return confirm.test(text) || URL_ESCAPE.test(text);
}
