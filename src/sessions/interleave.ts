// Puts the lines of an agent's and its sub-agents' logs in the order in which they were written.
import { toTime } from "../events/time.ts";

export interface Feed {
  chunks: AsyncIterable<Uint8Array>;
  push(bytes: Uint8Array): void;
}

/** Quotes inside a JSON string are escaped, so this finds members only. */
const TIMES = /"(?:timestamp|lastUpdated)": ?"(\d{4}-[^"]{12,32})"/g;

/** The times that some log text claims, found without parsing it. They decide order, never content. */
export const timesIn = (bytes: Uint8Array): string[] =>
  [...Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1").matchAll(TIMES)].flatMap(
    ([, time]) => toTime(time) ?? [],
  );

/** Each log keeps its own order. A line with no time follows the one before it at once. */
export async function interleave(feeds: Feed[]): Promise<void> {
  if (feeds.length === 1) {
    for await (const chunk of feeds[0]!.chunks) feeds[0]!.push(chunk);
    return;
  }
  const cursors = feeds.map((feed) => ({
    feed,
    lines: linesOf(feed.chunks),
    line: undefined as Uint8Array | undefined,
    time: "",
  }));
  try {
    let current = cursors[0];
    for (let left = cursors; current; current = left.reduce((a, b) => (b.time < a.time ? b : a), current)) {
      if (current.line) current.feed.push(current.line);
      current.line = (await current.lines.next()).value;
      if (current.line) {
        current.time = timesIn(current.line).sort().at(-1) ?? "";
      } else {
        left = left.filter((cursor) => cursor !== current);
        current = left[0];
        if (!current) return;
      }
    }
  } finally {
    for (const { lines } of cursors) await lines.return(undefined);
  }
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
