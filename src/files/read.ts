import { read } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { promisify } from "node:util";
import { reasonOf, UsageError } from "../errors.ts";

export const CHUNK_BYTES = 256 * 1024;

const unreadable = (path: string, error: unknown): UsageError =>
  new UsageError(`cannot read ${path}: ${reasonOf(error)}`, { cause: error });

/** An open file's bytes, in chunks that the caller may keep. The next is read while one is handled. */
export async function* readOpenFile(fd: number): AsyncGenerator<Uint8Array> {
  const readNext = (): Promise<{ buffer: Buffer; bytesRead: number }> =>
    promisify(read)(fd, Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, null);
  let next = readNext();
  try {
    for (let chunk = await next; chunk.bytesRead > 0; chunk = await next) {
      next = readNext();
      next.catch(() => {}); // it is awaited, but only after the caller's turn
      yield chunk.buffer.subarray(0, chunk.bytesRead);
    }
  } finally {
    await next.catch(() => {});
  }
}

export async function* readChunks(path: string): AsyncGenerator<Uint8Array> {
  let file: FileHandle | undefined;
  try {
    file = await open(path);
    yield* readOpenFile(file.fd);
  } catch (error) {
    throw unreadable(path, error);
  } finally {
    await file?.close();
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
