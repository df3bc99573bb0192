import { statSync } from "node:fs";
import { UsageError } from "../../lib/errors.ts";
import { readChunks } from "../../lib/files/read.ts";
import { isZstd, unpacked } from "../../lib/files/zstd.ts";
import { concat, decode } from "../../lib/json/bytes.ts";
import { chunksOf, type Input } from "../../lib/json/input.ts";
import { MAX_LINE_BYTES, tryParse } from "../../lib/json/json.ts";
import { trim } from "../../lib/json/lines.ts";
import { BatchRecorder } from "../../seal/batch-recorder.ts";
import type { Sealed } from "../../seal/seal.ts";
import { UnknownFormatError } from "../logs/log-reader.ts";
import { END_OF_LOG, type Finished, IMPORTED, SessionFeed, type SessionOptions } from "../sessions/feed.ts";
import { isPacked } from "../sessions/growing-file.ts";
import { LogFiles } from "../sessions/log-files.ts";
import type { FileOptions } from "../sessions/log-files-reader.ts";
import type { SessionSource } from "../sessions/source.ts";
import { storedSession } from "../sessions/stores.ts";
import { fileBehind, originalsOf } from "../strays/originals.ts";
import { Provenance } from "../strays/provenance.ts";
import { importReceipts, type ReceiptsOptions } from "./receipts.ts";

export type ImportOptions = ReceiptsOptions &
  Pick<FileOptions, "format"> &
  Pick<SessionOptions, "through"> & {
    /** In a database of several sessions, the id of the one to seal. */
    session?: string;
    /** For a stream: the file that it is read from, by which it is known whether a shielded agent wrote it. */
    from?: string;
  };

/** Seals a finished log, with its sub-agents' logs, or a receipts file once it has verified. A string is a path. */
export async function importLog(log: string | Exclude<Input, string>, options: ImportOptions = {}): Promise<Sealed> {
  const path = typeof log === "string" ? log : undefined;
  const name = path ?? "the input";
  const chunks = unpacked(path === undefined ? chunksOf(log) : readChunks(path), name);
  try {
    const opening = await readFirstLine(chunks);
    refuseUnreadable(name, opening);
    const stream = (async function* () {
      yield opening;
      yield* options.through?.(chunks) ?? chunks;
    })();
    const first = tryParse(trim(firstLineOf(opening) ?? opening));
    if (first?.get("schema").is("receipt/1")) {
      return await importReceipts(stream, path, options);
    }
    // A file that is compressed under another name can only be read as a stream.
    const isFile = path !== undefined && statSync(path).isFile() && (isPacked(path) || !(await startsAsZstd(path)));
    const stored = isFile && storedSession(name, opening, options);
    if (stored) return await sealLog(stored, options, stored);
    if (options.session !== undefined)
      throw new UsageError(`${name} is no database, so it has no sessions to choose from`);
    const source = new LogFiles(name, { format: options.format, stream: isFile ? undefined : stream });
    const named = path ?? options.from;
    const file = named && fileBehind(named);
    return await sealLog(source, options, file ? new LogFiles(file) : undefined, isFile ? statSync(path).size : 0);
  } finally {
    // Not awaited: it waits for a read that may never end.
    chunks.return(undefined).catch(() => {});
  }
}

/** `onDisk` is where the source lies, if that is known. */
async function sealLog(
  source: SessionSource,
  options: ImportOptions,
  onDisk: SessionSource | undefined,
  logBytes = 0,
): Promise<Sealed> {
  const recorder = await BatchRecorder.start(options, IMPORTED);
  // About a third of a log goes into its proof.
  recorder.expect(logBytes / 3);
  let finished: Finished;
  try {
    const feed = new SessionFeed(recorder, source, options);
    finished = await feed.finish();
    if (!finished.source) throw new UnknownFormatError(source.name);
    const originals = onDisk ? [onDisk] : (await originalsOf(feed.id, finished.source)).map((log) => new LogFiles(log));
    for (const original of originals) {
      const { inside, maybe_inside } = recorder.context;
      if (!inside && !maybe_inside) await new Provenance(recorder, original).settle();
    }
  } catch (error) {
    await recorder.abandon({ keep: false });
    throw error;
  }
  const { sources, outputs, at } = finished;
  recorder.describe({ context: { ended_by: END_OF_LOG } });
  return recorder.seal({ status: "completed", sources, outputs, at });
}

async function startsAsZstd(path: string): Promise<boolean> {
  for await (const chunk of readChunks(path)) return isZstd(chunk);
  return false;
}

function firstLineOf(bytes: Uint8Array): Uint8Array | undefined {
  const start = bytes.indexOf(0x7b);
  const end = start < 0 ? -1 : bytes.indexOf(0x0a, start);
  return end < 0 ? undefined : bytes.subarray(start, end);
}

/** The chunks up to the end of the first line that could be a record. */
async function readFirstLine(chunks: AsyncIterator<Uint8Array>): Promise<Uint8Array> {
  const read: Uint8Array[] = [];
  for (let length = 0, opened = false; length <= MAX_LINE_BYTES; ) {
    const { done, value } = await chunks.next();
    if (done) break;
    read.push(value);
    if (opened ? value.includes(0x0a) : firstLineOf(value)) break;
    opened ||= value.includes(0x7b);
    length += value.length;
  }
  return concat(read);
}

function refuseUnreadable(name: string, opening: Uint8Array): void {
  if (opening.length === 0) throw new UsageError(`${name} is empty`);
  if (/"schema_version":\s*"runproof\//.test(decode(opening.subarray(0, 100)))) {
    throw new UsageError(`${name} is a proof already. \`runproof verify\` checks it`);
  }
}
