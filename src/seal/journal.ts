// What a live run has recorded so far. Each line is signed with a secret that derives from the signer, so that a
// journal which anyone else has touched is never sealed.
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Context, Header } from "../format/document.ts";
import { digestIn, EventRoot } from "../format/hashes.ts";
import { fingerprintOf } from "../format/keys.ts";
import { ReceiptKey } from "../format/signed-line.ts";
import type { Signer } from "../format/signer.ts";
import { AppendFile } from "../lib/files/append.ts";
import { type Lock, lockNew } from "../lib/files/lock.ts";
import { writeError } from "../lib/files/write.ts";
import { type Canonical, plain } from "../lib/json/canonical.ts";
import { chunksOf, type Input } from "../lib/json/input.ts";
import { type Json, parseStrictly, tryParse } from "../lib/json/json.ts";
import { Lines, trim } from "../lib/json/lines.ts";
import { JsonError } from "../lib/json/scan.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";
import type { Placement } from "../store/sending/placement.ts";
import type { RunSigner } from "../store/signer.ts";
import type { ProofFile } from "./proof-file.ts";

export const JOURNAL_SUFFIX = ".journal";
const SCHEMA = "journal/1";

/** What a proof needs besides its events. */
export type RunInfo = { header: Header; context: Context; destination: Placement; ledger?: string };

export const journalKey = async (signer: RunSigner): Promise<ReceiptKey> =>
  new ReceiptKey(await signer.derive("journal"));

/** A program's own signer has a folder to itself, so that no other signer comes upon journals that it cannot seal. */
export const journalFolder = (supplied?: Signer): string =>
  join(homePaths().journals, supplied ? fingerprintOf(supplied.publicKey) : "");

export const journalPath = (runId: string, supplied?: Signer): string =>
  join(journalFolder(supplied), runId + JOURNAL_SUFFIX);

/** Where a recorder says which sessions its journal holds, and how far. */
export const notePath = (runId: string): string => join(homePaths().state, `${runId}.live`);

export class Journal {
  readonly path: string;
  readonly key: ReceiptKey;
  readonly #file: AppendFile;
  readonly #lock: Lock;
  #lastSig: string | null = null;

  constructor(path: string, key: ReceiptKey) {
    this.path = path;
    this.key = key;
    try {
      makePrivateFolder(dirname(path));
      this.#lock = lockNew(path);
    } catch (error) {
      throw writeError(path, error);
    }
    this.#file = new AppendFile(this.path);
  }

  /** An event, or a description of the run. Recovery goes by the last description. */
  add(entry: { event: Canonical } | { run: RunInfo }): void {
    this.#lastSig = this.key.sign(this.#file.pending, { ...entry, prev_sig: this.#lastSig, schema: SCHEMA });
    this.#file.flushIfFull();
  }

  flush(): void {
    this.#file.flush();
  }

  /** The journal so far, even if its file has been removed. */
  read(): Input {
    this.flush();
    return this.#file.read();
  }

  /** A journal that is kept is sealed by a later start. */
  async close({ keep }: { keep: boolean }): Promise<void> {
    await this.#file.close();
    if (!keep) rmSync(this.path, { force: true });
    this.#lock.release();
  }
}

export type LastEvent = { entry_hash: string; at: string };

interface JournalContents {
  run: RunInfo | undefined;
  events: EventRoot;
  last?: LastEvent;
}

/** Copies a journal's events into a proof. Throws `JsonError`, naming the line, if it is not as it was written. */
export async function replayJournal(journal: Input, key: ReceiptKey, proof: ProofFile): Promise<JournalContents> {
  const replayed: JournalContents = { run: undefined, events: new EventRoot() };
  let lastSig: string | undefined;
  let atEnd = false;
  const open = (line: Uint8Array): Json => {
    const sig = key.check(line)?.sig;
    const entry = sig === undefined ? undefined : parseStrictly(line);
    if (!entry?.get("schema").is(SCHEMA)) throw new JsonError(`line ${lines.count} is not signed with this key`);
    if (entry.get("prev_sig").string() !== lastSig) throw new JsonError(`line ${lines.count} is out of place`);
    lastSig = sig;
    return entry;
  };
  const lines: Lines = new Lines({
    line(line) {
      // A kill can tear the last line, which was then never acknowledged. A whole one is held to its signature.
      if (atEnd && !tryParse(line)) return;
      const entry = open(trim(line));
      const event = entry.get("event");
      if (event.present) {
        proof.nextEvent().copy(event.source);
        replayed.last = { entry_hash: event.get("entry_hash").string()!, at: event.get("timestamp").string()! };
        replayed.events.add(digestIn(replayed.last.entry_hash)!);
      } else {
        replayed.run = plain(entry.get("run")) as unknown as RunInfo;
      }
    },
    oversized() {
      throw new JsonError(`line ${lines.count} is too long`);
    },
  });
  for await (const chunk of chunksOf(journal)) lines.push(chunk);
  atEnd = true;
  lines.end();
  return replayed;
}
