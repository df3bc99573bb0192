import type { Readable, Writable } from "node:stream";
import { Lines } from "../../../lib/json/lines.ts";
import { readLine } from "./messages.ts";
import type { McpClient } from "./server.ts";

const LINE_FEED = Buffer.from("\n");

/** Hands over a stream's lines until it ends, reading no faster than they are taken. */
export async function pumpLines(from: Readable, to: McpClient): Promise<void> {
  let ending = [LINE_FEED];
  const lines = new Lines({
    line: (line) => to.send(readLine(Buffer.concat([line, ...ending]))),
    oversized: (line) => to.oversized(line),
  });
  for await (const chunk of from) {
    lines.push(chunk);
    await to.drained();
  }
  ending = [];
  lines.end();
}

const drains = new WeakMap<Writable, Promise<void>>();

/** Resolves once the stream has room again, or is closed. All who wait on one stream share its listeners. */
export function drained(stream: Writable): Promise<void> | undefined {
  if (!stream.writableNeedDrain) return undefined;
  const drain =
    drains.get(stream) ??
    new Promise<void>((resolve) => {
      const done = (): void => {
        stream.off("drain", done).off("close", done);
        drains.delete(stream);
        resolve();
      };
      stream.on("drain", done).on("close", done);
    });
  drains.set(stream, drain);
  return drain;
}
