// Reads many proofs, with a second thread if they are worth it.
import { RunProofError, reasonOf } from "../../lib/errors.ts";
import { serve, Thread } from "../../lib/thread.ts";
import type { Holding } from "./table.ts";

/** It will fail again until it changes, unlike one that could not be read. */
export class FaultyProof extends RunProofError {}

/** A proof that fails verification or, without `failed`, cannot be read just now. */
export type Fault = { file: string; reason: string; failed: boolean };

/** Every proof's `head` is loaded each time. The rest is there to be asked for. */
export type Reading<Head> = { head: Head } & Omit<Holding, "owner">;

export interface Reader<Head> {
  /** Verifies the proof, and throws `FaultyProof` if it fails. */
  read(file: string): Promise<Reading<Head>>;
  /** A script that calls `serveReadings` with the same function. */
  script?: string;
}

type Outcome<Head> = ({ file: string } & Reading<Head>) | Fault;

/** A thread takes about as long to start. */
const ALONE_MS = 100;
const BACKLOG = 4;

const outcomeOf = <Head>(read: Reader<Head>["read"], file: string): Promise<Outcome<Head>> =>
  read(file).then(
    (reading) => ({ file, ...reading }),
    (error) => ({ file, reason: reasonOf(error), failed: error instanceof FaultyProof }),
  );

export const serveReadings = <Head>(read: Reader<Head>["read"]): void =>
  serve(() => (question: { file: string }) => outcomeOf(read, question.file));

/** In no particular order. */
export async function* readings<Head>(files: string[], { read, script }: Reader<Head>): AsyncGenerator<Outcome<Head>> {
  const [left, startedAt] = [files.toReversed(), performance.now()];
  let starting: Promise<unknown> | undefined;
  let thread: Thread<{ file: string }, Outcome<Head>> | undefined;
  try {
    while (left.length > 0) {
      if (script && left.length > BACKLOG && performance.now() - startedAt > ALONE_MS)
        starting ??= Thread.start<{ file: string }, Outcome<Head>>(script).then((started) => {
          thread = started;
        });
      while (thread && thread.backlog < BACKLOG && left.length > BACKLOG) thread.ask({ file: left.pop()! });
      yield await outcomeOf(read, left.pop()!);
      while (thread && thread.untaken > (left.length > 0 ? thread.backlog : 0)) yield thread.take();
    }
  } finally {
    await starting;
    await thread?.stop();
  }
}
