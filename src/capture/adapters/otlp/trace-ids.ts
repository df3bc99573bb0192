// Which traces a refused batch held. It may be too large to keep, or unsound inside, so only its outline is read.
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";

/** Past these, before or after decompression, the search gives up. */
export const MOST_SEARCHED_BYTES = 2 ** 30;
const MOST_TRACES = 20_000;

type Chunks = AsyncIterable<Buffer>;
type Found = (id: string) => void;

/**
 * Undefined unless the body was read to a sound end, since what is cut off could be of any trace. The bytes say how it
 * is encoded, as a wrong header may be why it was refused.
 */
export async function traceIdsIn(chunks: Chunks, signal: AbortSignal): Promise<string[] | undefined> {
  const ids = new Set<string>();
  function found(id: string): void {
    if (ids.add(id.toLowerCase()).size > MOST_TRACES) throw new Error("too many traces");
  }
  try {
    let body = new ByteReader(chunks, signal);
    if ((await body.peek()) === 0x1f)
      body = new ByteReader(
        pipeline(Readable.from(body), createGunzip(), () => {}),
        signal,
      );
    if ((await body.peek()) === 0x7b) await searchJson(body, found);
    else await searchMessage(body, Number.POSITIVE_INFINITY, PATH_TO_ID, found);
    return ids.size > 0 ? [...ids] : undefined;
  } catch {
    return undefined;
  }
}

const ID_MEMBER = /"trace_?id"\s*:\s*(?:"([\da-f]{0,64})")?/gi;
/** Longer than such a member, which two chunks may share. */
const OVERLAP = 256;

/** It takes ids wherever they stand, so that one fault in the syntax hides none. Those of links do no harm. */
async function searchJson(chunks: Chunks, found: Found): Promise<void> {
  function search(text: string, before: number): string {
    for (const { 1: id, index } of text.matchAll(ID_MEMBER)) {
      if (index >= before) break;
      if (id === undefined) throw new Error("an id is in another form");
      found(id);
    }
    return text.slice(Math.max(0, before));
  }
  let [rest, depth, isQuoted, isEscaped] = ["", 0, false, false];
  for await (const chunk of chunks) {
    const text = chunk.toString("latin1");
    rest = search(rest + text, rest.length + text.length - OVERLAP);
    for (let at = 0; at < text.length; at++) {
      const char = text[at];
      if (isEscaped) isEscaped = false;
      else if (char === "\\") isEscaped = true;
      else if (char === '"') isQuoted = !isQuoted;
      else if (!isQuoted) depth += char === "{" ? 1 : char === "}" ? -1 : 0;
    }
  }
  search(rest, rest.length);
  if (depth !== 0 || isQuoted) throw new Error("it is cut off");
}

/** The fields resource_spans, scope_spans, spans and trace_id. */
const PATH_TO_ID = [1, 2, 2, 1];
const [VARINT, LENGTH_DELIMITED] = [0, 2];
const FIXED_SIZES: Record<number, number> = { 1: 8, 5: 4 };

async function searchMessage(body: ByteReader, end: number, [field, ...inner]: number[], found: Found): Promise<void> {
  while (Number.isFinite(end) ? body.position < end : (await body.peek()) !== undefined) {
    const tag = await body.varint();
    const wire = tag % 8;
    const number = wire === VARINT || wire === LENGTH_DELIMITED ? await body.varint() : FIXED_SIZES[wire];
    const isOnPath = Math.floor(tag / 8) === field;
    if (number === undefined || (isOnPath && wire !== LENGTH_DELIMITED))
      throw new Error("a field is of the wrong type");
    if (!isOnPath) await body.skip(wire === VARINT ? 0 : number);
    else if (inner.length > 0) await searchMessage(body, body.position + number, inner, found);
    else found(await body.hex(number));
  }
  if (body.position > end) throw new Error("a field is longer than its message");
}

/** Iterating it gives the chunks that are left. */
class ByteReader {
  position = 0;
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #signal: AbortSignal;
  #chunk: Buffer = Buffer.alloc(0);

  constructor(chunks: Chunks, signal: AbortSignal) {
    this.#signal = signal;
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** Undefined at the end. */
  async peek(): Promise<number | undefined> {
    while (this.#chunk.length === 0) {
      this.#signal.throwIfAborted();
      const { done, value } = await this.#chunks.next();
      if (done) return undefined;
      this.#chunk = value;
    }
    return this.#chunk[0];
  }

  async varint(): Promise<number> {
    for (let [value, scale] = [0, 1]; scale < 2 ** 70; scale *= 128) {
      const byte = (await this.#take(1))[0]!;
      value += (byte % 128) * scale;
      if (byte < 128) return value;
    }
    throw new Error("a number is too long");
  }

  async skip(length: number): Promise<void> {
    for (let left = length; left > 0; ) left -= (await this.#take(left)).length;
  }

  async hex(length: number): Promise<string> {
    if (length > 32) throw new Error("an id is too long");
    let text = "";
    while (text.length < 2 * length) text += (await this.#take(length - text.length / 2)).toString("hex");
    return text;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    while ((await this.peek()) !== undefined) yield await this.#take(this.#chunk.length);
  }

  /** At least one byte. */
  async #take(most: number): Promise<Buffer> {
    if ((await this.peek()) === undefined) throw new Error("it is cut off");
    const bytes = this.#chunk.subarray(0, most);
    this.#chunk = this.#chunk.subarray(bytes.length);
    this.position += bytes.length;
    if (this.position > MOST_SEARCHED_BYTES) throw new Error("it is too long");
    return bytes;
  }
}
