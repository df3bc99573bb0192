import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readSync, statSync } from "node:fs";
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
        : await this.#using(async (fd) => slice(fd, this.bytes - this.#tail.length, this.bytes).equals(this.#tail));
    this.#inode = stats.ino;
    return intact ? undefined : replaced ? "replaced" : "rewritten";
  }

  /** Whether the bytes read so far are not those that the position stands for, as far as can be told. */
  differsFrom({ sha256 }: Position): boolean {
    return sha256 !== undefined && this.#hash !== undefined && this.#hash.copy().digest("hex") !== sha256;
  }

  startsWith({ bytes, sha256 }: Position): Promise<boolean> {
    return this.#using(async (fd) => {
      if (sha256 === undefined) return isPacked(this.path) || fstatSync(fd).size >= bytes;
      const hash = createHash("sha256");
      const chunks = isPacked(this.path) ? this.#unpack(fd, 0, bytes) : readOpenFile(fd, 0, bytes);
      for await (const chunk of chunks) hash.update(chunk);
      return hash.digest("hex") === sha256;
    });
  }

  /** Reads on to a position, to the end, or to the end of the last record that is whole. */
  async *read(until: number | "end" | "whole", ahead: ReadAhead): AsyncGenerator<Uint8Array> {
    const fd = this.#open();
    try {
      const { size, ino } = fstatSync(fd);
      this.#inode ??= ino;
      const chunks = isPacked(this.path)
        ? this.#unpack(fd, this.bytes, typeof until === "number" ? until : Infinity)
        : ahead.read(fd, this.bytes, Math.max(this.bytes, this.#endFor(until, fd, size)));
      for await (const chunk of chunks) {
        this.bytes += chunk.length;
        this.#hash?.update(chunk);
        this.#tail = Uint8Array.from(chunk.subarray(-TAIL_BYTES));
        yield chunk;
      }
    } finally {
      closeSync(fd);
    }
  }

  #endFor(until: number | "end" | "whole", fd: number, size: number): number {
    if (until === "whole") return endOfRecords(fd, this.bytes, Math.min(size, this.#measured));
    return until === "end" ? size : until;
  }

  async *#unpack(fd: number, start: number, end: number): AsyncGenerator<Uint8Array> {
    let at = 0;
    for await (const chunk of unpacked(readOpenFile(fd, 0), this.path)) {
      const wanted = chunk.subarray(Math.max(0, start - at), end - at);
      if (wanted.length > 0) yield wanted;
      at += chunk.length;
      if (at >= end) return;
    }
  }

  #open(): number {
    let fd: number | undefined;
    try {
      // Opening a pipe would otherwise wait for ever.
      fd = openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
      refusePlantedLink(this.path, fd);
      return fd;
    } catch (error) {
      if (fd !== undefined) closeSync(fd);
      throw new UsageError(`cannot read ${this.path}: ${reasonOf(error)}`, { cause: error });
    }
  }

  async #using<T>(job: (fd: number) => Promise<T>): Promise<T> {
    const fd = this.#open();
    return job(fd).finally(() => closeSync(fd));
  }
}

function slice(fd: number, start: number, end: number): Buffer {
  const buffer = Buffer.allocUnsafe(end - start);
  return buffer.subarray(0, readSync(fd, buffer, 0, end - start, start));
}

/** A last line with no line feed is still being written, unless it is a whole record or closes an indented one. */
function endOfRecords(fd: number, start: number, size: number): number {
  if (size > start && slice(fd, size - 1, size)[0] === LINE_FEED) return size;
  let lineStart = start;
  for (let end = size; end > start && lineStart === start; end -= CHUNK_BYTES) {
    const from = Math.max(start, end - CHUNK_BYTES);
    const at = slice(fd, from, end).lastIndexOf(LINE_FEED);
    if (at >= 0) lineStart = from + at + 1;
  }
  if (size <= lineStart || size - lineStart > MAX_LINE_BYTES) return lineStart;
  const last = slice(fd, lineStart, size);
  return last.at(-1) === 0x7d && (last.length === 1 || tryParse(last)) ? size : lineStart;
}
