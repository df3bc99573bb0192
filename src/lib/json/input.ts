import { encode } from "./bytes.ts";
import type { Scanned } from "./scan.ts";

/** What the library reads: text, bytes, or a Node or web stream of either. Chunks must not be reused once given. */
export type Input = string | Uint8Array | AsyncIterable<string | Uint8Array> | Iterable<Uint8Array>;

/** The work that another thread has done on an input's lines, ahead of their reader. */
export interface Ahead {
  /** If these bytes of the input start such a line, which is then UTF-8: the scan of its first value, and what the thread noted of it. */
  scanOf(bytes: Uint8Array): { text: Scanned; note?: string } | undefined;
}

const SLICE_BYTES = 512 * 1024;

/** The input as chunks of a size that keeps the work and the memory for each one small. */
export async function* chunksOf(input: Input): AsyncGenerator<Uint8Array> {
  for await (const chunk of typeof input === "string" || input instanceof Uint8Array ? [input] : input) {
    const bytes = typeof chunk === "string" ? encode(chunk) : chunk;
    for (let start = 0; start < bytes.length; start += SLICE_BYTES) yield bytes.subarray(start, start + SLICE_BYTES);
  }
}
