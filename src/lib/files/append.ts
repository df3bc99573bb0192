import { closeSync, fchmodSync, fdatasync, fstatSync, openSync, statSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { RunProofError } from "../errors.ts";
import { ByteWriter } from "../json/bytes.ts";
import { readOpenFile } from "./read.ts";
import { PRIVATE, syncFolder, writeError } from "./write.ts";

const SYNC_DELAY_MS = 250;
const BUFFER_BYTES = 512 * 1024;

/** A private file that only grows. What is flushed is in the file at once, and on the disk within a second. */
export class AppendFile {
  readonly path: string;
  /** What the next `flush` will write. */
  pending = new ByteWriter();
  readonly #fd: number;
  #size = 0;
  #timer: NodeJS.Timeout | undefined;
  #syncs: Promise<void>;
  /** After a failed write or sync, nobody knows what the disk holds, so nothing more may succeed. */
  #failure: RunProofError | undefined;

  /** The file must be new or empty. The name of a draft need not outlast a crash. */
  constructor(path: string, { isDraft = false } = {}) {
    this.path = path;
    try {
      this.#fd = openSync(path, "a+", PRIVATE);
      fchmodSync(this.#fd, PRIVATE);
    } catch (error) {
      throw writeError(path, error);
    }
    this.#syncs = isDraft ? Promise.resolve() : syncFolder(dirname(path)).catch((error) => this.#fail(error));
  }

  flush(): void {
    this.write(this.pending.view());
    this.pending.length = 0;
    if (this.pending.bytes.length > 8 * BUFFER_BYTES) this.pending = new ByteWriter(BUFFER_BYTES);
  }

  /** Writes at once, ahead of whatever is pending. */
  write(bytes: Uint8Array): void {
    if (this.#failure) throw this.#failure;
    const { length } = bytes;
    if (length === 0) return;
    try {
      for (let done = 0; done < length; ) done += writeSync(this.#fd, bytes, done, length - done);
    } catch (error) {
      this.#fail(error);
      throw this.#failure;
    }
    this.#size += length;
    this.#timer ??= setTimeout(() => this.#startSync(), SYNC_DELAY_MS).unref();
  }

  /** Flushes if much is pending, as when a log's end releases many open calls at once. */
  flushIfFull(): void {
    if (this.pending.length > BUFFER_BYTES) this.flush();
  }

  /** Resolves once everything is on the disk, and the path still names this file with nothing else in it. */
  async sync(): Promise<void> {
    this.flush();
    this.#startSync();
    await this.#syncs;
    if (this.#failure) throw this.#failure;
    const named = statSync(this.path, { throwIfNoEntry: false });
    if (named?.ino !== fstatSync(this.#fd).ino || named.size !== this.#size) {
      throw new RunProofError(`something else changed, moved or removed ${this.path} while it was being written`);
    }
  }

  /** What has been flushed so far, even if the path has been removed since. */
  read(): AsyncIterable<Uint8Array> {
    return readOpenFile(this.#fd, 0, this.#size);
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await this.#syncs;
    closeSync(this.#fd);
  }

  #startSync(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#syncs = this.#syncs.then(() => promisify(fdatasync)(this.#fd)).catch((error) => this.#fail(error));
  }

  #fail(error: unknown): void {
    this.#failure ??= writeError(this.path, error);
  }
}
