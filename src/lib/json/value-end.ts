import { CLOSE_LIST, CLOSE_OBJECT, OPEN_LIST, OPEN_OBJECT, QUOTE } from "./scan.ts";

const BACKSLASH = 0x5c;

/** Follows a string, list or object as it arrives, only to tell when it is whole. It checks and keeps nothing. */
export class ValueEnd {
  #depth = 0;
  #inString = false;
  /** 1 if the last chunk ended in the middle of an escape. */
  #skip = 0;
  #reached = false;

  /** Whether the value has ended by the end of these bytes. Of any other kind of value it says so at once. */
  reachedIn(chunk: Uint8Array): boolean {
    let i = this.#skip;
    while (i < chunk.length && !this.#reached) {
      if (this.#inString) i = closingQuote(chunk, i);
      if (i >= chunk.length) break;
      const byte = chunk[i++];
      if (byte === QUOTE) this.#inString = !this.#inString;
      else if (byte === OPEN_LIST || byte === OPEN_OBJECT) this.#depth++;
      else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) this.#depth--;
      this.#reached = this.#depth === 0 && !this.#inString;
    }
    this.#skip = i - chunk.length;
    return this.#reached;
  }
}

/** The first quote that is not escaped. With none, the bytes' length, plus one if they end in the middle of an escape. */
function closingQuote(bytes: Uint8Array, start: number): number {
  for (let from = start; ; ) {
    const quote = bytes.indexOf(QUOTE, from);
    const end = quote < 0 ? bytes.length : quote;
    let backslashes = 0;
    while (end - backslashes > from && bytes[end - backslashes - 1] === BACKSLASH) backslashes++;
    if (quote < 0 || backslashes % 2 === 0) return end + (backslashes % 2);
    from = quote + 1;
  }
}
