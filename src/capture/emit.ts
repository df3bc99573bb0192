import { now } from "../format/time.ts";
import { UsageError } from "../lib/errors.ts";
import type { ReadAhead } from "../lib/files/read-ahead.ts";
import { chunksOf, type Input } from "../lib/json/input.ts";
import { KEY_IN_LOG, KeyWatch, keyWarning } from "../seal/receipts/key-watch.ts";
import { ReceiptWriter } from "../seal/receipts/writer.ts";
import { RECEIPTS_FILE } from "../store/receipt-paths.ts";
import { LogReader, UnknownFormatError } from "./logs/log-reader.ts";
import { Pairing } from "./logs/pairing.ts";

export interface EmitOptions {
  /** The secret that signs the receipts. */
  key: string;
  /** Where the receipts go: `receipts.jsonl` by default. */
  out?: string;
  /** Where the close record goes: `receipts.close` beside the receipts by default. */
  close?: string;
  /** The log's format, if it should not be recognised from the content. */
  format?: string;
  /** Stops reading. The open calls still get their receipts, but there is no close record. */
  signal?: AbortSignal;
  /** Called once the files are claimed, before anything is read. */
  onStart?(runId: string): void;
  /** By default a warning goes to `process.emitWarning`. */
  onWarning?(message: string): void;
}

export interface Emitted {
  runId: string;
  count: number;
  /** False if `signal` stopped it. */
  closed: boolean;
  format: string | undefined;
}

/** Signs a receipt for each tool call in a log, as it arrives. Resolves once everything is on the disk. */
export async function emitReceipts(log: Input, options: EmitOptions, ahead?: ReadAhead): Promise<Emitted> {
  const { key, out = RECEIPTS_FILE, close, signal, onWarning = process.emitWarning } = options;
  let seenAt = now();
  const pairing = new Pairing({ exchanged: (exchange) => writer.add(exchange) });
  const reader = new LogReader(
    {
      call: (call, result) => pairing.call(call, seenAt, result),
      result: (result) => pairing.result(result, seenAt),
      restart: () => pairing.restart(),
      unreadable: (text) => writer.addUnreadable(text, seenAt),
    },
    options.format,
    ahead,
  );
  const writer = await ReceiptWriter.create(key, out, close);
  try {
    const weakness = keyWarning(key);
    if (weakness) onWarning(weakness);
    options.onStart?.(writer.runId);

    const keyWatch = new KeyWatch(key);
    const stoppedBy = await readUntilStopped(log, signal, (chunk) => {
      seenAt = now();
      if (keyWatch.sees(chunk)) onWarning(KEY_IN_LOG);
      reader.push(chunk);
      writer.flush();
    });

    const source = reader.end();
    pairing.end();
    await writer.sync();
    if (stoppedBy) throw stoppedBy.error;
    // Asked only now: Ctrl-C ends `tail` too, and the end of input can arrive before the signal does.
    const closed = !signal?.aborted;
    if (closed) await writer.close(source ?? noLog(reader));
    return { runId: writer.runId, count: writer.count, closed, format: source?.format };
  } finally {
    await writer.release();
  }
}

/** Reads to the end, the signal, or a failure to read, which it returns so that the open calls are not lost. */
async function readUntilStopped(
  log: Input,
  signal: AbortSignal | undefined,
  handle: (chunk: Uint8Array) => void,
): Promise<{ error: unknown } | undefined> {
  const chunks = chunksOf(log);
  let wake = (): void => {};
  const onAbort = (): void => wake();
  signal?.addEventListener("abort", onAbort);
  try {
    while (!signal?.aborted) {
      // Not `Promise.race` with one promise of the signal, which would keep every chunk in memory.
      const next = await new Promise<IteratorResult<Uint8Array> | { error: unknown } | undefined>((resolve) => {
        wake = () => resolve(undefined);
        chunks.next().then(resolve, (error) => resolve({ error }));
      });
      if (!next || "error" in next) return next;
      if (next.done) break;
      handle(next.value);
    }
    return undefined;
  } finally {
    signal?.removeEventListener("abort", onAbort);
    // Not awaited: it waits for a read that may never end.
    chunks.return(undefined).catch(() => {});
  }
}

function noLog(reader: LogReader): never {
  if (reader.bytes > 0) throw new UnknownFormatError();
  throw new UsageError("there was no input. If the log does not exist yet, follow it with `tail -F`, not `tail -f`");
}
