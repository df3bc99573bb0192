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
  /** Its bytes as one word, and the bits of a word that are compared with them. */
  readonly word: number;
  readonly mask: number;
  /** The clue's own members are copied, so that all pieces have one shape and the search stays optimised. */
  readonly confirm: RegExp | undefined;
  readonly tokenLength: number;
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
          this.add(keyword, rarestOffset(keyword, 0), clue, rule);
          this.add(keyword, keyword.length === 3 ? -1 : rarestOffset(keyword, 1), clue, rule);
        }
      }
    }
  }

  private add(keyword: string, offset: number, { confirm, tokenLength = 0 }: Clue, rule: Rule): void {
    let word = 0;
    let mask = 0;
    for (let i = offset < 0 ? 1 : 0; i < 4 && offset + i < keyword.length; i++) {
      word |= (keyword.charCodeAt(offset + i) & FOLD) << (8 * i);
      mask |= FOLD << (8 * i);
    }
    const fourth = offset + 3 < keyword.length ? 1 << (word >> 24) : ~0;
    if (offset >= 0) this.slots[slotOf(word)]! |= fourth;
    else for (const first of FOLDED_BYTES) this.slots[slotOf(first | word)]! |= fourth;
    const piece = { keyword, offset, word, mask, confirm, tokenLength, rule };
    const pieces = this.piecesByMiddle.get(middleOf(word));
    if (pieces) pieces.push(piece);
    else this.piecesByMiddle.set(middleOf(word), [piece]);
  }

  /** The confirmed clues, in order. Each position lies within its keyword. Most texts have none: undefined. */
  hits(bytes: Uint8Array): Iterable<Hit> | undefined {
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const first = this.next(bytes, words, 0);
    return first < 0 ? undefined : this.hitsFrom(first, bytes, words);
  }

  private *hitsFrom(first: number, bytes: Uint8Array, words: DataView): Iterable<Hit> {
    for (let at = first; at >= 0; at = this.next(bytes, words, at + 2)) {
      for (const piece of this.piecesByMiddle.get(middleOf(wordAt(words, bytes.length, at)))!) {
        if (isConfirmed(bytes, at, piece)) yield { at: at + 1, rule: piece.rule };
      }
    }
  }

  /** The next position at which a confirmed clue has a piece, or -1. */
  private next(bytes: Uint8Array, words: DataView, from: number): number {
    const [slots, length] = [this.slots, bytes.length];
    for (let at = nextStop(slots, words, length, from); at >= 0; at = nextStop(slots, words, length, at + 2)) {
      const word = wordAt(words, length, at);
      const pieces = this.piecesByMiddle.get(middleOf(word));
      for (let i = 0; pieces && i < pieces.length; i++) {
        const piece = pieces[i]!;
        if ((word & piece.mask) === piece.word && isConfirmed(bytes, at, piece)) return at;
      }
    }
    return -1;
  }
}

/**
 * The next position whose four bytes may be a piece, or -1. The fourth byte picks a bit of the first three's slot. This
 * is small and calls little, so that it is optimised early in a short run.
 */
function nextStop(slots: Int32Array, words: DataView, length: number, from: number): number {
  let at = from;
  for (; at + 10 <= length; at += 8) {
    const a = words.getInt32(at, true);
    const b = words.getInt32(at + 2, true);
    const c = words.getInt32(at + 4, true);
    const d = words.getInt32(at + 6, true);
    const inA = slots[imul(a & THREE_BYTES, MULTIPLIER) >>> SLOT_SHIFT]! >> (a >> 24);
    const inB = slots[imul(b & THREE_BYTES, MULTIPLIER) >>> SLOT_SHIFT]! >> (b >> 24);
    const inC = slots[imul(c & THREE_BYTES, MULTIPLIER) >>> SLOT_SHIFT]! >> (c >> 24);
    const inD = slots[imul(d & THREE_BYTES, MULTIPLIER) >>> SLOT_SHIFT]! >> (d >> 24);
    if ((inA | inB | inC | inD) & 1) break;
  }
  for (; at + 3 <= length; at += 2) {
    const word = wordAt(words, length, at);
    if ((slots[slotOf(word)]! >> (word >> 24)) & 1) return at;
  }
  return -1;
}

/** The last word of a text may have only three bytes. */
const wordAt = (words: DataView, length: number, at: number): number =>
  at + 4 <= length ? words.getInt32(at, true) : words.getUint16(at, true) | (words.getUint8(at + 2) << 16);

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

/** Base64 holds every short prefix by chance. A letter or a digit before a token can only be the end of an escape. */
const WITHIN_WORD = /^[^\\%[;]*[A-Za-z\d]$/;

/** Spaces and quotes are the commonest ends of a word. */
function startsToken(bytes: Uint8Array, start: number, keyword: string, length: number): boolean {
  for (let i = 0; i < keyword.length; i++) if (bytes[start + i] !== keyword.charCodeAt(i)) return false;
  for (let i = keyword.length; i < length; i++) if (!(bytes[start + i]! > QUOTE)) return false;
  return !WITHIN_WORD.test(latin1(bytes, Math.max(0, start - 6), start));
}

const latin1 = (bytes: Uint8Array, start: number, end: number): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset + start, Math.min(end, bytes.length) - start).toString("latin1");

function isConfirmed(bytes: Uint8Array, at: number, piece: Piece): boolean {
  if (!isSpelled(bytes, at, piece)) return false;
  const { confirm, tokenLength } = piece;
  const start = at - piece.offset;
  if (tokenLength && !startsToken(bytes, start, piece.keyword, tokenLength)) return false;
  if (!confirm) return true;
  const from = Math.max(0, start - BEFORE);
  const text = latin1(bytes, from, start + AFTER);
  confirm.lastIndex = start - from;
  return confirm.test(text) || URL_ESCAPE.test(text);
}
