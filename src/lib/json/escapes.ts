// The canonical form of a scanned string that has `\u` or `\/` escapes, as Python writes all that is not ASCII.
import type { ByteWriter } from "./bytes.ts";
import { END, JsonError, type Scanned, START } from "./scan.ts";

const BACKSLASH = 0x5c;
const LETTER_U = 0x75;
const SLASH = 0x2f;

/** How the canonical form spells each ASCII character. */
const ASCII = Array.from({ length: 0x80 }, (_, unit) => JSON.stringify(String.fromCharCode(unit)).slice(1, -1));

/** A lone surrogate is refused in a strict reading, and otherwise becomes U+FFFD. */
export function respellString(out: ByteWriter, { bytes, tape, strict }: Scanned, entry: number): void {
  const [start, end] = [tape[entry + START]!, tape[entry + END]!];
  const target = out.reserve(end - start);
  let to = out.length;
  for (let from = start; from < end; ) {
    const byte = bytes[from++]!;
    if (byte !== BACKSLASH) {
      target[to++] = byte;
    } else if (bytes[from] !== LETTER_U) {
      if (bytes[from] !== SLASH) target[to++] = BACKSLASH;
      target[to++] = bytes[from++]!;
    } else {
      let code = unitAt(bytes, from + 1);
      from += 5;
      if (code >= 0xd800 && code < 0xe000) {
        const low = bytes[from] === BACKSLASH && bytes[from + 1] === LETTER_U ? unitAt(bytes, from + 2) : 0;
        if (code < 0xdc00 && low >= 0xdc00 && low < 0xe000) {
          code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
          from += 6;
        } else if (strict) throw new JsonError("a string holds a lone surrogate");
        else code = 0xfffd;
      }
      to = putCode(target, to, code);
    }
  }
  out.length = to;
}

function unitAt(bytes: Uint8Array, at: number): number {
  let unit = 0;
  for (let i = at; i < at + 4; i++) unit = (unit << 4) | ((bytes[i]! & 15) + 9 * (bytes[i]! >> 6));
  return unit;
}

function putCode(target: Uint8Array, at: number, code: number): number {
  let to = at;
  if (code < 0x80) {
    for (const character of ASCII[code]!) target[to++] = character.charCodeAt(0);
    return to;
  }
  let following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  target[to++] = (0xff80 >> following) | (code >> (6 * following));
  while (following-- > 0) target[to++] = 0x80 | ((code >> (6 * following)) & 0x3f);
  return to;
}
