// The second thread of `readJsonChunks`: it reads a file, scans each chunk and hands both over without a copy.
// Its last message is the digest.
import { readSync } from "node:fs";
import { parentPort, workerData } from "node:worker_threads";
import { createSha256 } from "#platform";
import type { Scanned } from "../json/scan.ts";
import { scanChunk } from "../json/scan-ahead.ts";

export interface ScanJob {
  fd: number;
  start: number | undefined;
  end: number;
  chunkBytes: number;
  digest: boolean;
  /** How many more chunks the reader has room for. */
  room: Int32Array;
}

/** `vet` is work that the reader would otherwise do. It is taken on only while the reader is the slower thread. */
export function serveChunks(vet?: (line: Scanned) => boolean): void {
  const { fd, start, end, chunkBytes, digest, room } = workerData as ScanJob;
  let position = start ?? 0;
  const hash = createSha256();
  let carried = new Uint8Array();

  for (let read = -1; read !== 0; ) {
    while (Atomics.load(room, 0) === 0) Atomics.wait(room, 0, 0);
    const ahead = Atomics.sub(room, 0, 1) <= 1;
    const buffer = Buffer.allocUnsafeSlow(chunkBytes);
    buffer.set(carried);
    const wanted = Math.min(chunkBytes - carried.length, end - position);
    read = wanted && readSync(fd, buffer, carried.length, wanted, start === undefined ? null : position);
    position += read;

    // A chunk ends with a line where it can, so that no line has to be put together again.
    const filled = buffer.subarray(0, carried.length + read);
    const cut = (read > 0 && filled.lastIndexOf(0x0a) + 1) || filled.length;
    carried = new Uint8Array(filled.subarray(cut));
    if (digest) hash.update(filled.subarray(0, cut));
    const chunk = scanChunk(filled.subarray(0, cut), ahead ? vet : undefined);
    parentPort!.postMessage(chunk, [buffer.buffer, chunk.tape.buffer as ArrayBuffer]);
  }
  parentPort!.postMessage(hash.hex());
}
