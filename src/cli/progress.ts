import { statSync } from "node:fs";
import { counted } from "../lib/counted.ts";
import { printable } from "../lib/printable.ts";
import { note } from "./terminal.ts";

const QUIET_MS = 500;
const EVERY_MS = 100;
const SILENT_MS = 5000;

/** Passes the chunks on. On a terminal, a job that takes a while shows how far through its file it is. */
export async function* withProgress(
  label: string,
  path: string,
  chunks: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  let due = Date.now() + QUIET_MS;
  let done = 0;
  let shown = false;
  try {
    for await (const chunk of chunks) {
      yield chunk;
      done += chunk.length;
      if (Date.now() < due || !process.stderr.isTTY) continue;
      const total = statSync(path, { throwIfNoEntry: false })?.size;
      const far = total ? `${Math.floor((100 * done) / total)}%` : `${Math.floor(done / 1e6)} MB`;
      process.stderr.write(`\r\x1b[K${label} ${printable(path).slice(-50)}: ${far}`);
      due = Date.now() + EVERY_MS;
      shown = true;
    }
  } finally {
    if (shown) process.stderr.write("\r\x1b[K");
  }
}

/** The same for a job of many proofs. Where no one watches a terminal, a long job writes a line now and then. */
export function progressOf(label: string): (done: number, total: number) => void {
  let due = Date.now() + (process.stderr.isTTY ? QUIET_MS : SILENT_MS);
  let shown = false;
  return (done, total) => {
    if (done === total && shown) process.stderr.write("\r\x1b[K");
    if (done === total || Date.now() < due) return;
    const far = `${label}: ${done.toLocaleString("en")} of ${counted(total, "proof")}`;
    shown = Boolean(process.stderr.isTTY);
    if (shown) process.stderr.write(`\r\x1b[K${far}`);
    else note(far);
    due = Date.now() + (shown ? EVERY_MS : SILENT_MS);
  };
}
