// A second core for a large file of JSON lines: it reads and scans the chunks that the reader has not reached yet.
import { createHash } from "node:crypto";
import { fstatSync, readSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { Ahead } from "../json/input.ts";
import type { Json } from "../json/json.ts";
import { findIn, type ScannedLines, scanLines } from "../json/scan-ahead.ts";
import { serve, Thread } from "../thread.ts";
import { CHUNK_BYTES, readOpenFile } from "./read.ts";

/** A smaller file is done before a second thread has warmed up. */
const WORTH_A_THREAD = 24 * 2 ** 20;
/** About what the reader gets through by itself while that thread starts. */
const HEAD_START = 3 * 2 ** 20;
const CHUNKS_AHEAD = 9;

type Settings = { fd: number; start: number | undefined; end: number; digest: boolean };
/** Asks for the next chunk. Notes are asked for only while the thread has time to spare. */
type Question = { withNotes: boolean };
type Answer = ScannedLines & { sha256?: string };

/** Give what `read` yields to a reader, and this beside it. */
export class ReadAhead implements Ahead {
  /** The digest of all that has been yielded, if that was asked for and the second thread is in use. */
  sha256: string | undefined;
  scanOf: Ahead["scanOf"] = () => undefined;
  readonly #script: string;
  readonly #digest: boolean;

  /** `script` calls `serveChunks`. */
  constructor(script: string, { digest = false } = {}) {
    this.#script = script;
    this.#digest = digest;
  }

  /** The same bytes as `readOpenFile` gives. */
  async *read(fd: number, start?: number, end = Infinity): AsyncGenerator<Uint8Array> {
    if (Math.min(fstatSync(fd).size, end) - (start ?? 0) < WORTH_A_THREAD) return yield* readOpenFile(fd, start, end);
    // A digest needs every byte in one thread.
    const from = this.#digest ? start : (start ?? 0) + HEAD_START;
    const settings: Settings = { fd, start: from, end, digest: this.#digest };
    const starting = Thread.start<Question, Answer>(this.#script, settings);
    try {
      if (from !== start) yield* readOpenFile(fd, start ?? 0, from);
      const thread = await starting;
      if (!thread) return yield* readOpenFile(fd, from, end);
      for (;;) {
        while (thread.untaken < CHUNKS_AHEAD) thread.ask({ withNotes: thread.backlog < CHUNKS_AHEAD / 3 });
        const answer = thread.take();
        this.sha256 = answer.sha256;
        if (answer.bytes.length === 0) return;
        this.scanOf = findIn(answer);
        yield answer.bytes;
        // Timers and signals would otherwise wait for the end of the file.
        await setImmediate();
      }
    } finally {
      await (await starting)?.stop();
    }
  }
}

/** The second thread's side. `noteOf` is work on each line that the reader would otherwise do. */
export function serveChunks(maxDepth?: number, noteOf?: (line: Json) => string | undefined): void {
  serve(({ fd, start, end, digest }: Settings) => {
    const hash = digest ? createHash("sha256") : undefined;
    let position = start ?? 0;
    const buffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);
    let carried = buffer.subarray(0, 0);
    return ({ withNotes }: Question): Answer => {
      buffer.set(carried);
      const wanted = Math.min(CHUNK_BYTES - carried.length, end - position);
      const read = wanted && readSync(fd, buffer, carried.length, wanted, start === undefined ? null : position);
      position += read;

      // A chunk ends with a line where it can, so that no line has to be put together again.
      const filled = buffer.subarray(0, carried.length + read);
      const bytes = filled.subarray(0, filled.lastIndexOf(0x0a) + 1 || filled.length);
      carried = filled.subarray(bytes.length);
      const sha256 = hash?.update(bytes).copy().digest("hex");
      return { ...scanLines(bytes, maxDepth, withNotes ? noteOf : undefined), sha256 };
    };
  });
}
