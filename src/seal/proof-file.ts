import { accessSync, constants, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ProofDocument } from "../format/document.ts";
import { ProofLayout } from "../format/layout.ts";
import { reasonOf, UsageError } from "../lib/errors.ts";
import { AppendFile } from "../lib/files/append.ts";
import { lock } from "../lib/files/lock.ts";
import { refuseExisting, syncFolder, temporaryBeside } from "../lib/files/write.ts";
import type { ByteWriter } from "../lib/json/bytes.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";
import { type Destination, proofName } from "../store/store.ts";

const OUT_ADVICE = "Name another file, or a folder.";

export const folderOf = (destination: Destination): string =>
  "file" in destination ? dirname(destination.file) : destination.folder;

/** Makes the destination's folder, and returns it. */
export function prepareFolder(destination: Destination): string {
  const folder = folderOf(destination);
  try {
    if (folder === homePaths().proofs) makePrivateFolder(folder);
    else mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw new UsageError(`cannot write in ${folder}: ${reasonOf(error)}`);
  }
  return folder;
}

/** Finds a destination that cannot be used before any work is done for it. */
export function checkDestination(destination: Destination, advice = OUT_ADVICE): void {
  if ("file" in destination) refuseExisting(destination.file, advice);
  prepareFolder(destination);
}

const unfinished = new Set<string>();

/** For a process that is about to end: half a proof is no evidence, and nothing else would remove it. */
export function removeUnfinishedProofs(): void {
  for (const path of unfinished) rmSync(path, { force: true });
}

/** A proof being written under a hidden name. It takes its real name only when it is whole and on the disk. */
export class ProofFile {
  readonly #destination: Destination;
  readonly #file: AppendFile;
  readonly #layout = new ProofLayout();
  #closed: Promise<void> | undefined;

  /** With the id of a run that has a journal, whoever recovers that journal can remove what a kill left of this. */
  constructor(destination: Destination, runId?: string) {
    this.#destination = destination;
    this.#file = new AppendFile(
      temporaryBeside(join(prepareFolder(destination), runId ? `runproof.${runId}` : "runproof")),
    );
    unfinished.add(this.#file.path);
  }

  /** Where to write the next event. */
  nextEvent(): ByteWriter {
    this.#file.flushIfFull();
    this.#layout.beforeEvent(this.#file.pending);
    return this.#file.pending;
  }

  /** Adds events that follow others, each with its separator before it. */
  addLines(lines: Uint8Array): void {
    this.#file.flush();
    this.#file.write(lines);
  }

  /** Returns the path. If the file that was asked for has appeared meanwhile, the proof is put beside it. */
  async finish(document: ProofDocument): Promise<string> {
    this.#layout.end(this.#file.pending, document);
    await this.#file.sync();
    await this.#close();
    const folder = dirname(this.#file.path);
    let path = "file" in this.#destination ? this.#destination.file : undefined;
    if (path === undefined || !(await this.#moveIfFree(path))) {
      path = join(folder, proofName(document.header));
      refuseExisting(path, OUT_ADVICE);
      renameSync(this.#file.path, path);
    }
    await syncFolder(folder);
    return path;
  }

  /** Removes what is left of an unfinished proof. Does nothing after `finish`. */
  async discard(): Promise<void> {
    await this.#close();
    if (existsSync(this.#file.path)) rmSync(this.#file.path);
    unfinished.delete(this.#file.path);
  }

  async #moveIfFree(path: string): Promise<boolean> {
    const held = await lock(path);
    try {
      refuseExisting(path, OUT_ADVICE);
      if (held) renameSync(this.#file.path, path);
      return held !== undefined;
    } catch {
      return false;
    } finally {
      held?.release();
    }
  }

  #close(): Promise<void> {
    this.#closed ??= this.#file.close();
    return this.#closed;
  }
}
