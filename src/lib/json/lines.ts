import { createSha256, type Hasher } from "#platform";
import { concat } from "./bytes.ts";
import { MAX_LINE_BYTES } from "./json.ts";

const LINE_FEED = 0x0a;

/** What is noted of a line past the limit. */
export type Oversized = { bytes: number; sha256: string };

export interface LineHandler {
  line(bytes: Uint8Array): void;
  oversized(line: Oversized): void;
}

/** Cuts bytes into lines at LF alone, however they arrive. The chunks must not be changed afterwards. */
export class Lines {
  /** The number of the line being handled, or of the last one. */
  count = 0;
  readonly #handler: LineHandler;
  #parts: Uint8Array[] = [];
  #length = 0;
  #overflow: Hasher | undefined;

  constructor(handler: LineHandler) {
    this.#handler = handler;
  }

  /** Whether the line still arriving is already past the limit. */
  get overflowing(): boolean {
    return this.#overflow !== undefined;
  }

  push(chunk: Uint8Array): void {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      const line = chunk.subarray(start, end);
      start = end + 1;
      if (this.#length === 0 && line.length <= MAX_LINE_BYTES) {
        this.count++;
        this.#handler.line(line);
      } else {
        this.#hold(line);
        this.#release();
      }
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  /** Hands over a last line that has no line feed. */
  end(): void {
    if (this.#length > 0) this.#release();
  }

  #hold(part: Uint8Array): void {
    this.#parts.push(part);
    this.#length += part.length;
    if (this.#length <= MAX_LINE_BYTES) return;
    this.#overflow ??= createSha256();
    for (const held of this.#parts.splice(0)) this.#overflow.update(held);
  }

  #release(): void {
    const overflow = this.#overflow;
    const bytes = this.#length;
    this.#overflow = undefined;
    this.#length = 0;
    this.count++;
    if (overflow) this.#handler.oversized({ bytes, sha256: overflow.hex() });
    else this.#handler.line(concat(this.#parts.splice(0)));
  }
}

/** Drops white space and byte order marks around a line, and any other byte that `alsoPadding` names. */
export function trim(line: Uint8Array, alsoPadding = 0x20): Uint8Array {
  let start = 0;
  let end = line.length;
  while (start < end) {
    if (isSpace(line[start]!) || line[start] === alsoPadding) start++;
    else if (isByteOrderMark(line, start)) start += 3;
    else break;
  }
  while (start < end) {
    if (isSpace(line[end - 1]!) || line[end - 1] === alsoPadding) end--;
    else if (end - start >= 3 && isByteOrderMark(line, end - 3)) end -= 3;
    else break;
  }
  return end - start === line.length ? line : line.subarray(start, end);
}

export const isSpace = (byte: number): boolean => byte === 0x20 || byte === 0x0d || byte === 0x09 || byte === LINE_FEED;

const isByteOrderMark = (bytes: Uint8Array, at: number): boolean =>
  bytes[at] === 0xef && bytes[at + 1] === 0xbb && bytes[at + 2] === 0xbf;
