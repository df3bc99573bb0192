import { on } from "node:events";
import { fstatSync } from "node:fs";
import { availableParallelism } from "node:os";
import { setScannedAhead } from "../json/scan.ts";
import { answersFor, type ScannedChunk } from "../json/scan-ahead.ts";
import { CHUNK_BYTES, readOpenFile } from "./read.ts";
import type { ScanJob } from "./scan-worker.ts";

/** A smaller file is done before a second thread has warmed up. */
const WORTH_A_THREAD = 24 * 2 ** 20;
const CHUNKS_AHEAD = 4;

/** `readOpenFile` for JSON with a value on each line. Of a large file, a second core reads and scans ahead. */
export async function* readJsonChunks(fd: number, start?: number, end = Infinity): AsyncGenerator<Uint8Array> {
  const size = Math.min(fstatSync(fd).size, end) - (start ?? 0);
  if (size < WORTH_A_THREAD || availableParallelism() < 2) return yield* readOpenFile(fd, start, end);

  const { Worker } = await import("node:worker_threads");
  const room = new Int32Array(new SharedArrayBuffer(4)).fill(CHUNKS_AHEAD);
  const workerData: ScanJob = { fd, start, end, chunkBytes: CHUNK_BYTES, room };
  const worker = new Worker(new URL("./scan-worker.js", import.meta.url), { workerData, execArgv: [] });
  try {
    for await (const [chunk] of on(worker, "message") as AsyncIterable<[ScannedChunk?]>) {
      if (!chunk) break;
      const { buffer, byteOffset, length } = chunk.bytes;
      setScannedAhead(answersFor(chunk));
      if (length > 0) yield Buffer.from(buffer, byteOffset, length);
      // Waking a thread is slow, so it is woken for several chunks at once.
      if (Atomics.add(room, 0, 1) + 1 >= CHUNKS_AHEAD / 2) Atomics.notify(room, 0);
    }
  } finally {
    setScannedAhead(undefined);
    await worker.terminate();
  }
}
