import { Decompress } from "fzstd";
import { reasonOf, UsageError } from "../errors.ts";

/** A few bytes can stand for 128 KiB, so only this much is unpacked before the caller has its turn. */
const STEP_BYTES = 1024;

export const isZstd = (start: Uint8Array): boolean => Buffer.from(start.subarray(0, 4)).toString("hex") === "28b52ffd";

/** Unpacks a Zstandard stream. Give `unpack` each chunk in turn, and then none. */
export class Unpacker {
  readonly #name: string;
  readonly #ready: Uint8Array[] = [];
  readonly #stream = new Decompress((bytes) => this.#ready.push(bytes));

  constructor(name: string) {
    this.#name = name;
  }

  *unpack(chunk?: Uint8Array): Generator<Uint8Array> {
    if (!chunk) yield* this.#push(new Uint8Array(), true);
    else for (let at = 0; at < chunk.length; at += STEP_BYTES) yield* this.#push(chunk.subarray(at, at + STEP_BYTES));
  }

  #push(bytes: Uint8Array, last = false): Uint8Array[] {
    try {
      this.#stream.push(bytes, last);
    } catch (error) {
      throw new UsageError(`${this.#name} is damaged or cut off: it cannot be unpacked (${reasonOf(error)})`);
    }
    return this.#ready.splice(0).filter((unpacked) => unpacked.length > 0);
  }
}

/** The chunks as they are or, if they are compressed with Zstandard, unpacked. */
export async function* unpacked(chunks: AsyncIterable<Uint8Array>, name: string): AsyncGenerator<Uint8Array> {
  let unpacker: Unpacker | false | undefined;
  for await (const chunk of chunks) {
    if (chunk.length > 0) unpacker ??= isZstd(chunk) && new Unpacker(name);
    if (unpacker) yield* unpacker.unpack(chunk);
    else yield chunk;
  }
  if (unpacker) yield* unpacker.unpack();
}
