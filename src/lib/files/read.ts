import { closeSync, fstatSync, open, openSync, read, readSync, statSync } from "node:fs";
import { promisify } from "node:util";
import { reasonOf, UsageError } from "../errors.ts";

export const CHUNK_BYTES = 512 * 1024;

const [openInTurn, readInTurn] = [promisify(open), promisify(read)];

const unreadable = (path: string, error: unknown): UsageError =>
  new UsageError(`cannot read ${path}: ${reasonOf(error)}`, { cause: error });

/**
 * An open file's bytes, in chunks that the caller may keep. The next is read while one is handled. With no `start`
 * it reads on from the file's own position, as a pipe needs.
 */
export async function* readOpenFile(fd: number, start?: number, end = Infinity): AsyncGenerator<Uint8Array> {
  let position = start ?? 0;
  const found = fstatSync(fd);
  const knownEnd = found.isFile() && found.size > 0 ? Math.min(found.size, end) : -1;
  const readNext = async (): Promise<Uint8Array> => {
    // For a few bytes, to wait for another thread and to collect a whole chunk would each cost more than the reading.
    const isFew = position <= knownEnd && knownEnd - position < CHUNK_BYTES;
    // One byte more shows whether the file has grown.
    const buffer = Buffer.allocUnsafeSlow(Math.min(isFew ? knownEnd - position + 1 : CHUNK_BYTES, end - position));
    const request = [fd, buffer, 0, buffer.length, start === undefined ? null : position] as const;
    const bytesRead = isFew ? readSync(...request) : (await readInTurn(...request)).bytesRead;
    position += bytesRead;
    return buffer.subarray(0, bytesRead);
  };
  let next = readNext();
  try {
    for (let chunk = await next; chunk.length > 0; chunk = await next) {
      next = readNext();
      next.catch(() => {}); // it is awaited, but only after the caller's turn
      yield chunk;
    }
  } finally {
    await next.catch(() => {});
  }
}

export async function* readChunks(path: string, readFile = readOpenFile): AsyncGenerator<Uint8Array> {
  let fd: number | undefined;
  try {
    // Opening a pipe waits for its writer.
    fd = statSync(path).isFile() ? openSync(path, "r") : await openInTurn(path, "r");
    yield* readFile(fd);
  } catch (error) {
    throw unreadable(path, error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** A small file, whole. One past the limit is refused, so that a wrong path cannot fill memory. */
export async function readSmallFile(path: string, limit: number): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of readChunks(path)) {
    length += chunk.length;
    if (length > limit) throw new UsageError(`${path} is too large for its purpose: the limit is ${limit} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A small text file, such as a key or a policy, without its byte order mark. */
export const readText = async (path: string): Promise<string> =>
  new TextDecoder().decode(await readSmallFile(path, 4 * 2 ** 20));

/** How many bytes two streams have in common at their start. */
export async function sharedLength(one: AsyncIterable<Uint8Array>, other: AsyncIterable<Uint8Array>): Promise<number> {
  const others = other[Symbol.asyncIterator]();
  let [shared, held]: [number, Uint8Array | undefined] = [0, new Uint8Array()];
  try {
    for await (let chunk of one) {
      while (chunk.length > 0) {
        if (held!.length === 0) held = (await others.next()).value;
        if (!held) return shared;
        const length = Math.min(chunk.length, held.length);
        const [mine, theirs] = [chunk.subarray(0, length), held.subarray(0, length)];
        if (Buffer.compare(mine, theirs) !== 0) return shared + mine.findIndex((byte, at) => byte !== theirs[at]);
        shared += length;
        chunk = chunk.subarray(length);
        held = held.subarray(length);
      }
    }
    return shared;
  } finally {
    await others.return?.();
  }
}
