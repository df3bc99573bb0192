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
    let depth = this.#depth;
    let inString = this.#inString;
    let reached = this.#reached;
    let i = this.#skip;
    for (; i < chunk.length && !reached; i++) {
      const byte = chunk[i];
      if (byte === QUOTE) inString = !inString;
      else if (inString) {
        if (byte === BACKSLASH) i++;
        continue;
      } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) depth++;
      else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
      reached = depth === 0 && !inString;
    }
    this.#depth = depth;
    this.#inString = inString;
    this.#skip = i - chunk.length;
    this.#reached = reached;
    return reached;
  }
}
