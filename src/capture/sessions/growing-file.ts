import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { CHUNK_BYTES, readOpenFile } from "../../lib/files/read.ts";
import type { ReadAhead } from "../../lib/files/read-ahead.ts";
import { unpacked } from "../../lib/files/zstd.ts";
import { MAX_LINE_BYTES, tryParse } from "../../lib/json/json.ts";
import { refusePlantedLink } from "./planted-link.ts";

const LINE_FEED = 0x0a;
const TAIL_BYTES = 256;

/** How much of a log was read, and the digest of that if it is known. */
export type Position = { bytes: number; sha256?: string };

export type FileChangeKind = "cut" | "replaced" | "rewritten" | "removed";

/** An agent compresses a log that it has finished with. Positions in it count the unpacked bytes. */
export const isPacked = (path: string): boolean => path.endsWith(".zst");

/** A log that may still grow: hands out what is new, and notices when what it handed out is no longer there. */
export class GrowingFile {
  readonly path: string;
  bytes = 0;
  /** Only a log that is read more than once pays for a second digest. */
  readonly #hash;
  #tail: Uint8Array = new Uint8Array();
  #inode: number | undefined;
  #stamp: string | undefined;
  #measured = Infinity;

  constructor(path: string, { followed }: { followed: boolean }) {
    this.path = path;
    this.#hash = followed ? createHash("sha256") : undefined;
  }

  /** Whether the file may have changed since this was last asked. Whole records are read up to the size that it has now. */
  touched(): boolean {
    const stats = statSync(this.path, { throwIfNoEntry: false });
    const before = this.#stamp;
    this.#stamp = stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    this.#measured = stats?.size ?? Infinity;
    return this.#stamp !== before;
  }

  /** What has happened to the bytes already read. Unless `thorough`, only the last of them are compared. */
  async change({ thorough }: { thorough: boolean }): Promise<FileChangeKind | undefined> {
    if (this.bytes === 0 || !this.#hash) return undefined;
    const stats = statSync(this.path, { throwIfNoEntry: false });
    if (!stats) return "removed";
    const replaced = stats.ino !== this.#inode;
    if (stats.size < this.bytes && !isPacked(this.path)) return replaced ? "replaced" : "cut";
    const intact =
      thorough || replaced || isPacked(this.path)
        ? await this.startsWith({ bytes: this.bytes, sha256: this.#hash.copy().digest("hex") })
        : await this.#using(async (file) =>
            (await slice(file, this.bytes - this.#tail.length, this.bytes)).equals(this.#tail),
          );
    this.#inode = stats.ino;
    return intact ? undefined : replaced ? "replaced" : "rewritten";
  }

  /** Whether the bytes read so far are not those that the position stands for, as far as can be told. */
  differsFrom({ sha256 }: Position): boolean {
    return sha256 !== undefined && this.#hash !== undefined && this.#hash.copy().digest("hex") !== sha256;
  }

  startsWith({ bytes, sha256 }: Position): Promise<boolean> {
    return this.#using(async (file) => {
      if (sha256 === undefined) return isPacked(this.path) || (await file.stat()).size >= bytes;
      const hash = createHash("sha256");
      const chunks = isPacked(this.path) ? this.#unpack(file, 0, bytes) : readOpenFile(file.fd, 0, bytes);
      for await (const chunk of chunks) hash.update(chunk);
      return hash.digest("hex") === sha256;
    });
  }

  /** Reads on to a position, to the end, or to the end of the last record that is whole. */
  async *read(until: number | "end" | "whole", ahead: ReadAhead): AsyncGenerator<Uint8Array> {
    const file = await this.#open();
    try {
      const { size, ino } = await file.stat();
      this.#inode ??= ino;
      const chunks = isPacked(this.path)
        ? this.#unpack(file, this.bytes, typeof until === "number" ? until : Infinity)
        : ahead.read(file.fd, this.bytes, Math.max(this.bytes, await this.#endFor(until, file, size)));
      for await (const chunk of chunks) {
        this.bytes += chunk.length;
        this.#hash?.update(chunk);
        this.#tail = Uint8Array.from(chunk.subarray(-TAIL_BYTES));
        yield chunk;
      }
    } finally {
      await file.close();
    }
  }

  async #endFor(until: number | "end" | "whole", file: FileHandle, size: number): Promise<number> {
    if (until === "whole") return endOfRecords(file, this.bytes, Math.min(size, this.#measured));
    return until === "end" ? size : until;
  }

  async *#unpack(file: FileHandle, start: number, end: number): AsyncGenerator<Uint8Array> {
    let at = 0;
    for await (const chunk of unpacked(readOpenFile(file.fd, 0), this.path)) {
      const wanted = chunk.subarray(Math.max(0, start - at), end - at);
      if (wanted.length > 0) yield wanted;
      at += chunk.length;
      if (at >= end) return;
    }
  }

  async #open(): Promise<FileHandle> {
    let file: FileHandle | undefined;
    try {
      file = await open(this.path);
      refusePlantedLink(this.path, file.fd);
      return file;
    } catch (error) {
      await file?.close();
      throw new UsageError(`cannot read ${this.path}: ${reasonOf(error)}`, { cause: error });
    }
  }

  async #using<T>(job: (file: FileHandle) => Promise<T>): Promise<T> {
    const file = await this.#open();
    return job(file).finally(() => file.close());
  }
}

async function slice(file: FileHandle, start: number, end: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(end - start), 0, end - start, start);
  return buffer.subarray(0, bytesRead);
}

/** A last line with no line feed is still being written, unless it is a whole record or closes an indented one. */
async function endOfRecords(file: FileHandle, start: number, size: number): Promise<number> {
  let lineStart = start;
  for (let end = size; end > start && lineStart === start; end -= CHUNK_BYTES) {
    const from = Math.max(start, end - CHUNK_BYTES);
    const at = (await slice(file, from, end)).lastIndexOf(LINE_FEED);
    if (at >= 0) lineStart = from + at + 1;
  }
  if (size <= lineStart || size - lineStart > MAX_LINE_BYTES) return lineStart;
  const last = await slice(file, lineStart, size);
  return last.at(-1) === 0x7d && (last.length === 1 || tryParse(last)) ? size : lineStart;
}
