import { allocate } from "#platform";

export { decode } from "#platform";

const encoder = new TextEncoder();

export const encode = (text: string): Uint8Array => encoder.encode(text);

export function concat(parts: readonly Uint8Array[]): Uint8Array {
  const whole = allocate(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** Below this length a loop beats a call into the runtime. */
const SHORT = 64;
const KEPT_BYTES = 4 * 2 ** 20;

/** A buffer that grows as it is written. Lower `length` to take back what was written last. */
export class ByteWriter {
  declare bytes: Uint8Array;
  length = 0;

  constructor(capacity = 4096) {
    this.bytes = allocate(capacity);
  }

  /** Starts again. A buffer that a large value has grown is let go. */
  clear(): this {
    if (this.bytes.length > KEPT_BYTES) this.bytes = allocate(4096);
    this.length = 0;
    return this;
  }

  /** Makes room for `count` more bytes, and returns the buffer to put them in. */
  reserve(count: number): Uint8Array {
    if (this.length + count > this.bytes.length) {
      const grown = allocate(Math.max(this.bytes.length * 2, this.length + count + 4096));
      grown.set(this.view());
      this.bytes = grown;
    }
    return this.bytes;
  }

  byte(byte: number): void {
    this.reserve(1)[this.length++] = byte;
  }

  ascii(text: string): void {
    const bytes = this.reserve(text.length);
    let at = this.length;
    for (let i = 0; i < text.length; i++) bytes[at++] = text.charCodeAt(i);
    this.length = at;
  }

  text(text: string): void {
    this.length += encoder.encodeInto(text, this.reserve(text.length * 3).subarray(this.length)).written;
  }

  copy(source: Uint8Array, start = 0, end = source.length): void {
    const bytes = this.reserve(end - start);
    if (end - start > SHORT) bytes.set(source.subarray(start, end), this.length);
    else for (let from = start, to = this.length; from < end; ) bytes[to++] = source[from++]!;
    this.length += end - start;
  }

  /** The bytes from `start` on. Valid until they are written over. */
  view(start = 0): Uint8Array {
    return this.bytes.subarray(start, this.length);
  }
}
