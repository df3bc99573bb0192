import { concat } from "./bytes.ts";
import { chunksOf, type Input } from "./input.ts";

/** The input's first bytes, however it is cut into chunks, and then all of its chunks, which the caller must read. */
export async function peek(input: Input, length: number): Promise<[head: Uint8Array, all: AsyncGenerator<Uint8Array>]> {
  const rest = chunksOf(input);
  const first: Uint8Array[] = [];
  for (let read = 0; read < length; read += first.at(-1)!.length) {
    const { done, value } = await rest.next();
    if (done) break;
    first.push(value);
  }
  async function* all(): AsyncGenerator<Uint8Array> {
    try {
      yield* first.splice(0);
      yield* rest;
    } finally {
      await rest.return(undefined);
    }
  }
  return [concat(first.map((chunk) => chunk.subarray(0, length))).subarray(0, length), all()];
}
