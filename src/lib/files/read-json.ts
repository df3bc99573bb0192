import { on } from "node:events";
import { fstatSync } from "node:fs";
import { availableParallelism } from "node:os";
import { setImmediate } from "node:timers/promises";
import { createSha256, type Hasher } from "#platform";
import { setScannedAhead } from "../json/scan.ts";
import { answersFor, type ScannedChunk } from "../json/scan-ahead.ts";
import { CHUNK_BYTES, readOpenFile } from "./read.ts";
import type { ScanJob } from "./serve-chunks.ts";

/** A smaller file is done before a second thread has warmed up. */
const WORTH_A_THREAD = 24 * 2 ** 20;
const CHUNKS_AHEAD = 4;

/** The SHA-256 of a whole input. Where a second thread reads that input, it hashes it too, and this one need not. */
export class InputDigest implements Hasher {
  elsewhere: { hex?: string } | undefined;
  readonly #here = createSha256();

  update(bytes: Uint8Array): void {
    if (!this.elsewhere) this.#here.update(bytes);
  }

  hex(): string {
    return this.elsewhere?.hex ?? this.#here.hex();
  }
}

interface JsonChunksOptions {
  start?: number;
  end?: number;
  digest?: InputDigest;
  /** The second thread's script, if it should do more than scan. */
  script?: string;
}

/** `readOpenFile` for JSON with a value on each line. Of a large file, a second core reads and scans ahead. */
export async function* readJsonChunks(fd: number, options: JsonChunksOptions = {}): AsyncGenerator<Uint8Array> {
  const { start, end = Infinity, digest, script = "scan-worker.js" } = options;
  const size = Math.min(fstatSync(fd).size, end) - (start ?? 0);
  if (size < WORTH_A_THREAD || availableParallelism() < 2) return yield* readOpenFile(fd, start, end);

  const { Worker } = await import("node:worker_threads");
  const room = new Int32Array(new SharedArrayBuffer(4)).fill(CHUNKS_AHEAD);
  const workerData: ScanJob = { fd, start, end, chunkBytes: CHUNK_BYTES, digest: digest !== undefined, room };
  const worker = new Worker(new URL(script, import.meta.url), { workerData, execArgv: [] });
  if (digest) digest.elsewhere = {};
  try {
    for await (const [chunk] of on(worker, "message") as AsyncIterable<[ScannedChunk | string]>) {
      if (typeof chunk === "string") {
        if (digest) digest.elsewhere = { hex: chunk };
        break;
      }
      const { buffer, byteOffset, length } = chunk.bytes;
      setScannedAhead(answersFor(chunk));
      if (length > 0) yield Buffer.from(buffer, byteOffset, length);
      // A busy port would otherwise keep timers and signals waiting.
      await setImmediate();
      // Waking a thread is slow, so it is woken for several chunks at once.
      if (Atomics.add(room, 0, 1) + 1 >= CHUNKS_AHEAD / 2) Atomics.notify(room, 0);
    }
  } finally {
    setScannedAhead(undefined);
    await worker.terminate();
  }
}
