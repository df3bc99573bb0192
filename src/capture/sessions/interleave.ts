// Puts the lines of an agent's and its sub-agents' logs in the order in which they were written.
import { toTime } from "../../format/time.ts";
import type { Turn } from "./source.ts";

interface InterleavedLog {
  chunks: AsyncIterable<Uint8Array>;
  push(bytes: Uint8Array): void;
}

/** Quotes inside a JSON string are escaped, so this finds members only. */
const TIMES = /"(?:timestamp|lastUpdated)": ?"(\d{4}-[^"]{12,32})"/g;

/** The times that some log text claims, found without parsing it. They decide order, never content. */
const timesIn = (bytes: Uint8Array): string[] =>
  [...Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1").matchAll(TIMES)].flatMap(
    ([, time]) => toTime(time) ?? [],
  );

/** Nearly every log has it in its first lines. */
export const firstTimeIn = (bytes: Uint8Array): string | undefined =>
  timesIn(bytes.subarray(0, 4096))[0] ?? timesIn(bytes)[0];

/** Each log keeps its own order. A line with no time follows the one before it at once. */
export async function interleave(feeds: InterleavedLog[], turn?: Turn): Promise<void> {
  if (feeds.length === 1 && !turn) {
    for await (const chunk of feeds[0]!.chunks) feeds[0]!.push(chunk);
    return;
  }
  const cursors: LineCursor[] = feeds.map(({ chunks, push }) => ({ push, lines: linesOf(chunks), time: "" }));
  try {
    for (const cursor of cursors) await advance(cursor);
    for (let current = earliest(cursors); current; current = earliest([current, ...cursors])) {
      if (turn) await turn.wait(current.time);
      current.push(current.line!);
      await advance(current);
    }
  } finally {
    for (const { lines } of cursors) await lines.return(undefined);
  }
}

type LineCursor = Pick<InterleavedLog, "push"> & {
  lines: AsyncGenerator<Uint8Array, undefined>;
  line?: Uint8Array;
  time: string;
};

async function advance(cursor: LineCursor): Promise<void> {
  cursor.line = (await cursor.lines.next()).value;
  cursor.time = (cursor.line && timesIn(cursor.line).sort().at(-1)) ?? "";
}

/** Of those with the same time, the first. */
function earliest(cursors: LineCursor[]): LineCursor | undefined {
  let best: LineCursor | undefined;
  for (const cursor of cursors) if (cursor.line && (!best || cursor.time < best.time)) best = cursor;
  return best;
}

async function* linesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, undefined> {
  let parts: Uint8Array[] = [];
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(0x0a) + 1; end > 0; end = chunk.indexOf(0x0a, start) + 1) {
      const line = chunk.subarray(start, end);
      yield parts.length > 0 ? Buffer.concat([...parts.splice(0), line]) : line;
      start = end;
    }
    // A very long line goes on in pieces, so that it is never held here.
    if (start === 0) yield* parts.splice(0);
    parts = [chunk.subarray(start)];
  }
  yield* parts.filter((part) => part.length > 0);
}
