// Examines many small files ahead of a caller who goes through them in turn. Two threads share them, and each has
// several under way, since a file waits for its signature's check. A large file, a pipe, and any file that cannot be
// read are left to the caller.
import { statSync } from "node:fs";
import { serve, Thread } from "../lib/thread.ts";
import type { VerifyOptions } from "../verify/verify.ts";
import { type Examined, examine } from "./examining.ts";

const AT_ONCE = 16;
const MOST_BYTES = 2 ** 20;
/** Fewer files are done before a second thread has warmed up. */
const WORTH_A_THREAD = 300;
/** In batches: how many the second thread has in hand, and how many may wait to be printed. */
const [BACKLOG, MOST_WAITING] = [3, 12];

type Found = Examined | Uint8Array | undefined;
type Batch = { files: string[] };
type Answer = { found: Found[] };

async function examineIfSmall(file: string, options: VerifyOptions): Promise<Found> {
  try {
    const stats = statSync(file);
    return file !== "-" && stats.isFile() && stats.size <= MOST_BYTES ? await examine(file, options) : undefined;
  } catch {
    // The caller's own try will say what is wrong.
    return undefined;
  }
}

const examineBatch = async ({ files }: Batch, options: VerifyOptions): Promise<Answer> => ({
  found: await Promise.all(files.map((file) => examineIfSmall(file, options))),
});

export const serveExamining = (): void =>
  serve((options: VerifyOptions) => (batch: Batch) => examineBatch(batch, options));

/** One answer for each file, in their order. */
export async function* examineAhead(files: string[], options: VerifyOptions): AsyncGenerator<Found> {
  let begun = 0;
  const nextBatch = (): Batch => {
    begun += AT_ONCE;
    return { files: files.slice(begun - AT_ONCE, begun) };
  };
  /** A gap stands for the second thread's next answer. */
  const waiting: (Answer | undefined)[] = [];
  const mayBegin = (): boolean => begun < files.length && waiting.length < MOST_WAITING;
  let thread: Thread<Batch, Answer> | undefined;
  const starting =
    files.length >= WORTH_A_THREAD ? Thread.start<Batch, Answer>("./examine-worker.js", options) : undefined;
  starting?.then((started) => (thread = started));
  try {
    while (begun < files.length || waiting.length > 0) {
      while (thread && thread.backlog < BACKLOG && mayBegin()) {
        thread.ask(nextBatch());
        waiting.push(undefined);
      }
      const isReady = waiting[0] !== undefined || (thread !== undefined && thread.untaken > thread.backlog);
      if (!isReady && mayBegin()) waiting.push(await examineBatch(nextBatch(), options));
      else yield* (waiting.shift() ?? thread!.take()).found;
    }
  } finally {
    await (await starting)?.stop();
  }
}
