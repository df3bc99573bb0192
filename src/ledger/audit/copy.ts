// What the last audit of a ledger saw: its signed checkpoint, and a copy of the entries that were checked against it.
import { appendFileSync, existsSync, mkdirSync, readdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "#platform";
import { leafHash } from "../../format/tlog/merkle.ts";
import { type Checkpoint, parseCheckpoint } from "../../format/tlog/note.ts";
import { Edge } from "../../format/tlog/tiles.ts";
import { UsageError } from "../../lib/errors.ts";
import { readChunks, readText } from "../../lib/files/read.ts";
import { PRIVATE, writeAtomically, writeError } from "../../lib/files/write.ts";
import { concat } from "../../lib/json/bytes.ts";
import { Lines, trim } from "../../lib/json/lines.ts";
import { makePrivateFolder } from "../../store/folders.ts";

const LINE_FEED = Uint8Array.of(0x0a);

export type SignedCheckpoint = Checkpoint & { note: string };

/** A ledger's entries in order, which have been held to a signed checkpoint. */
export interface Entries {
  forEach(visit: (entry: Uint8Array) => void): Promise<void>;
  /** The same as a file, with one on each line. */
  bytes(): AsyncIterable<Uint8Array>;
}

export async function forEachLine(
  chunks: AsyncIterable<Uint8Array>,
  visit: (entry: Uint8Array) => void,
): Promise<void> {
  const lines = new Lines({ line: (line) => visit(trim(line)), oversized() {} });
  for await (const chunk of chunks) lines.push(chunk);
}

export class LedgerCopy implements Entries {
  readonly #entries: string;
  readonly #checkpoint: string;
  readonly #forks: string;
  /** How much of the entries' file is checked. A failed audit can leave more. */
  #length = 0;

  /** By origin, so that a ledger cannot shed its past by moving to another address or key. */
  constructor(audits: string, origin: string) {
    const folder = makePrivateFolder(join(audits, sha256(origin).slice(0, 16)));
    this.#entries = join(folder, "entries.jsonl");
    this.#checkpoint = join(folder, "checkpoint");
    this.#forks = join(folder, "forks");
  }

  async lastSeen(): Promise<SignedCheckpoint | undefined> {
    if (!existsSync(this.#checkpoint)) return undefined;
    const note = await readText(this.#checkpoint);
    const checkpoint = parseCheckpoint(note);
    if (checkpoint) return { ...checkpoint, note };
    throw new UsageError(`${this.#checkpoint} is not a checkpoint. Restore it, or remove it to audit from nothing`);
  }

  advance({ note }: SignedCheckpoint): Promise<void> {
    return writeAtomically(this.#checkpoint, note);
  }

  /** The tree of the copied entries, to go on from. It is empty unless the copy is exactly what `seen` signs. */
  async resume(seen: SignedCheckpoint | undefined): Promise<Edge> {
    const edge = new Edge();
    if (!seen || !existsSync(this.#entries)) return edge;
    this.#length = statSync(this.#entries).size;
    let length = 0;
    await this.forEach((entry) => {
      if (edge.size === seen.size) return;
      edge.append([leafHash(entry)]);
      length += entry.length + 1;
    });
    const whole = edge.size === seen.size && edge.root === seen.root && length <= this.#length;
    this.#length = whole ? length : 0;
    return whole ? edge : new Edge();
  }

  /** The copy needs no sync: `resume` holds it to the checkpoint. */
  append(entries: readonly Uint8Array[]): void {
    const bytes = concat(entries.flatMap((entry) => [entry, LINE_FEED]));
    try {
      if (existsSync(this.#entries)) truncateSync(this.#entries, this.#length);
      appendFileSync(this.#entries, bytes, { mode: PRIVATE });
    } catch (error) {
      throw writeError(this.#entries, error);
    }
    this.#length += bytes.length;
  }

  forEach(visit: (entry: Uint8Array) => void): Promise<void> {
    return forEachLine(this.bytes(), visit);
  }

  async *bytes(): AsyncGenerator<Uint8Array> {
    if (this.#length === 0) return;
    let left = this.#length;
    for await (const chunk of readChunks(this.#entries)) {
      yield chunk.subarray(0, Math.max(0, left));
      left -= chunk.length;
    }
  }

  /** Keeps two checkpoints that one ledger should never both have signed, and returns their folder. */
  async keepFork(earlier: SignedCheckpoint, later: SignedCheckpoint): Promise<string> {
    const folder = join(this.#forks, `${earlier.size}-${later.size}-${sha256(earlier.note + later.note).slice(0, 8)}`);
    mkdirSync(folder, { recursive: true });
    await writeAtomically(join(folder, "earlier.checkpoint"), earlier.note);
    await writeAtomically(join(folder, "later.checkpoint"), later.note);
    return folder;
  }

  get forks(): string[] {
    return existsSync(this.#forks) ? readdirSync(this.#forks).map((name) => join(this.#forks, name)) : [];
  }
}
