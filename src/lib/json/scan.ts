// Checks JSON syntax and notes where each value lies, without building any. Evidence is mostly long strings that
// are only ever hashed and copied, so they are never decoded; and `JSON.parse` hides duplicate names and long numbers.

/** A tape has one entry for each name and value, in the order of the text. An entry is these four integers. */
export const START = 0;
export const END = 1;
/** How far along the tape the next sibling is. */
export const SPAN = 2;
export const FLAGS = 3;
export const ENTRY = 4;

/** A string that holds an escape. */
export const ESCAPED = 1;
/** A string or number whose canonical form may differ from its text. */
export const IRREGULAR = 2;

/**
 * A name's flags also hold this hash of its length and its two ends, and an object's flags have the `bitOf` each of its
 * names' marks. A search for a member so passes over most objects that lack it, and most other names, unread.
 * Both leave the two flags above clear.
 */
export const markOf = (length: number, first: number, last: number): number =>
  (Math.imul(Math.imul(length, 0x9e3779b1 | 0), first + 7 * last) >>> 12) << 2;
export const bitOf = (mark: number): number => 4 << (mark % 29);

export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const COLON = 0x3a;
export const OPEN_LIST = 0x5b;
export const CLOSE_LIST = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
const BACKSLASH = 0x5c;
const MINUS = 0x2d;
const ZERO = 0x30;

export interface Scanned {
  readonly bytes: Uint8Array;
  readonly tape: Int32Array;
  /** Where the outermost value's entry is. */
  readonly root: number;
  readonly depth: number;
  /** Whether what two readers could read differently is refused (by a verifier) or repaired (by a recorder). */
  readonly strict: boolean;
}

export class JsonError extends Error {
  /** More bytes could have made it valid. */
  readonly truncated: boolean;

  constructor(message: string, truncated = false) {
    super(message);
    this.truncated = truncated;
  }
}

export const syntaxError = (bytes: Uint8Array, at: number): JsonError =>
  at >= bytes.length ? new JsonError("the JSON is cut short", true) : new JsonError("not valid JSON");

// Tapes are cut from a shared slab: allocating one for each line would cost more than scanning it.
const SLAB = 16_384;
let slab = new Int32Array(SLAB);
let slabUsed = 0;

/** The flags of the string or number that was scanned last. */
let flags = 0;

/** Scans the one value that the bytes start with, after any white space. A `maxDepth` makes the reading strict. */
export function scan(bytes: Uint8Array, maxDepth?: number): Scanned {
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let tape = slab;
  let root = slabUsed;
  let entry = root;
  let i = 0;
  // The innermost open container, counted from the root. Until it closes, its SPAN holds its own parent.
  let parent = -1;
  let inObject = false;
  let depth = 0;
  let deepest = 0;

  for (;;) {
    if (entry + 2 * ENTRY > tape.length) {
      const moved = new Int32Array(Math.max(SLAB, 2 * (entry - root)));
      moved.set(tape.subarray(root, entry));
      tape = moved;
      entry -= root;
      root = 0;
    }
    i = skipSpace(bytes, i);
    if (inObject) {
      if (byteAt(bytes, i) !== QUOTE) throw syntaxError(bytes, i);
      const end = endOfString(bytes, words, i + 1);
      const mark = markOf(end - i - 2, bytes[i + 1]!, bytes[end - 2]!);
      // With an escape in it, it may spell any name.
      tape[root + parent + FLAGS]! |= flags === 0 ? bitOf(mark) : ~(ESCAPED | IRREGULAR);
      put(tape, entry, i, end, ENTRY, flags | mark);
      entry += ENTRY;
      i = skipSpace(bytes, end);
      if (byteAt(bytes, i) !== COLON) throw syntaxError(bytes, i);
      i = skipSpace(bytes, i + 1);
    }

    const first = byteAt(bytes, i);
    if (first === OPEN_OBJECT || first === OPEN_LIST) {
      if (++depth > deepest) {
        deepest = depth;
        if (maxDepth !== undefined && depth > maxDepth) throw new JsonError("nested too deeply");
      }
      put(tape, entry, i, 0, parent, 0);
      parent = entry - root;
      entry += ENTRY;
      inObject = first === OPEN_OBJECT;
      i = skipSpace(bytes, i + 1);
      if (byteAt(bytes, i) !== (inObject ? CLOSE_OBJECT : CLOSE_LIST)) continue;
    } else {
      const end = first === QUOTE ? endOfString(bytes, words, i + 1) : endOfLiteral(bytes, i);
      put(tape, entry, i, end, ENTRY, flags);
      entry += ENTRY;
      i = end;
    }

    while (parent >= 0) {
      i = skipSpace(bytes, i);
      const next = byteAt(bytes, i++);
      if (next === COMMA) break;
      if (next !== (inObject ? CLOSE_OBJECT : CLOSE_LIST)) throw syntaxError(bytes, i - 1);
      const closed = root + parent;
      parent = tape[closed + SPAN]!;
      tape[closed + END] = i;
      tape[closed + SPAN] = entry - closed;
      depth--;
      inObject = parent >= 0 && bytes[tape[root + parent + START]!] === OPEN_OBJECT;
    }
    if (parent < 0) break;
  }

  if (tape.length === SLAB) {
    slab = tape;
    slabUsed = entry;
  }
  return { bytes, tape, root, depth: deepest, strict: maxDepth !== undefined };
}

function put(tape: Int32Array, entry: number, start: number, end: number, span: number, flags: number): void {
  tape[entry + START] = start;
  tape[entry + END] = end;
  tape[entry + SPAN] = span;
  tape[entry + FLAGS] = flags;
}

const byteAt = (bytes: Uint8Array, at: number): number => (at < bytes.length ? bytes[at]! : -1);

export function skipSpace(bytes: Uint8Array, from: number): number {
  let i = from;
  for (; i < bytes.length; i++) {
    const byte = bytes[i]!;
    if (byte > 0x20 || (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) break;
  }
  return i;
}

/** For the letter after a backslash: the flags that it gives a string, or 0 where it is no escape. */
const ESCAPE_FLAGS = new Uint8Array(256);
for (const letter of '"\\bfnrt') ESCAPE_FLAGS[letter.charCodeAt(0)] = ESCAPED;
for (const letter of "/u") ESCAPE_FLAGS[letter.charCodeAt(0)] = ESCAPED | IRREGULAR;

/** Of four bytes, the top bit is set in the first that is a quote, a backslash or a control character. */
const stopsIn = (word: number): number =>
  (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080;

function endOfString(bytes: Uint8Array, words: DataView, from: number): number {
  const lastPair = bytes.length - 8;
  let found = 0;
  for (let i = from; ; ) {
    for (; i <= lastPair; i += 8) {
      let stops = stopsIn(words.getInt32(i, true));
      if (stops === 0) {
        stops = stopsIn(words.getInt32(i + 4, true));
        if (stops === 0) continue;
        i += 4;
      }
      i += (31 - Math.clz32(stops & -stops)) >> 3;
      break;
    }
    const byte = byteAt(bytes, i++);
    if (byte === QUOTE) {
      flags = found;
      return i;
    }
    if (byte === BACKSLASH) {
      const letter = byteAt(bytes, i++);
      const kind = ESCAPE_FLAGS[letter & 0xff]!;
      if (kind === 0) throw syntaxError(bytes, i - 1);
      found |= kind;
      if (letter === 0x75) i = endOfHex(bytes, i);
    } else if (byte < 0x20) {
      throw syntaxError(bytes, i - 1);
    }
  }
}

function endOfHex(bytes: Uint8Array, from: number): number {
  for (let i = from; i < from + 4; i++) {
    const byte = byteAt(bytes, i);
    if (!isDigit(byte) && ((byte | 0x20) < 0x61 || (byte | 0x20) > 0x66)) throw syntaxError(bytes, i);
  }
  return from + 4;
}

const isDigit = (byte: number): boolean => byte >= ZERO && byte <= 0x39;

function endOfLiteral(bytes: Uint8Array, from: number): number {
  flags = 0;
  const first = byteAt(bytes, from);
  if (first === MINUS || isDigit(first)) return endOfNumber(bytes, from);
  const word = first === 0x74 ? "true" : first === 0x66 ? "false" : "null";
  for (let i = 0; i < word.length; i++) {
    if (byteAt(bytes, from + i) !== word.charCodeAt(i)) throw syntaxError(bytes, from + i);
  }
  return from + word.length;
}

function endOfNumber(bytes: Uint8Array, from: number): number {
  const digits = bytes[from] === MINUS ? from + 1 : from;
  const wholeEnd = byteAt(bytes, digits) === ZERO ? digits + 1 : endOfDigits(bytes, digits);
  let i = wholeEnd;
  if (byteAt(bytes, i) === 0x2e) i = endOfDigits(bytes, i + 1);
  if ((byteAt(bytes, i) | 0x20) === 0x65) {
    const sign = byteAt(bytes, i + 1);
    i = endOfDigits(bytes, sign === MINUS || sign === 0x2b ? i + 2 : i + 1);
  }
  const negativeZero = digits > from && bytes[digits] === ZERO;
  if (i > wholeEnd || i - digits > 15 || negativeZero) flags = IRREGULAR;
  return i;
}

function endOfDigits(bytes: Uint8Array, from: number): number {
  let i = from;
  while (isDigit(byteAt(bytes, i))) i++;
  if (i === from) throw syntaxError(bytes, i);
  return i;
}
