import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { ProofDocument } from "../format/document.ts";
import { beforeEvent, proofEnd } from "../format/layout.ts";
import { RunProofError, UsageError } from "../lib/errors.ts";
import { AppendFile } from "../lib/files/append.ts";
import { isWithin } from "../lib/files/paths.ts";
import { refuseExisting, temporaryBeside } from "../lib/files/write.ts";
import type { ByteWriter } from "../lib/json/bytes.ts";
import { homePaths, privateFolders } from "../store/folders.ts";
import { isStandIn } from "../store/inside.ts";
import type { ProofStore } from "../store/proof-store.ts";
import { type Placement, queueCopies } from "../store/sending/placement.ts";
import { type Destination, isNamedFor, proofName, readProof, storeOf } from "../store/store.ts";

/** Finds a destination that cannot be used before any work is done for it. */
export function checkDestination(destination: Destination, advice = "Name another file, or a folder."): void {
  if ("file" in destination) refuseExisting(destination.file, advice);
  refuseDroppedPath(destination);
  storeOf(destination).prepare();
}

/** Of a shield's stand-in, only what a recorder names and puts in the store is kept. */
function refuseDroppedPath(destination: Destination): void {
  const path = "file" in destination ? destination.file : destination.folder;
  const isInHome = path !== homePaths().proofs && privateFolders().some((folder) => isWithin(folder, path));
  if (isInHome && isStandIn())
    throw new UsageError(`${path} would be gone when this shielded run ends. Name another place, or leave out --out`);
}

const drafts = new Set<string>();
let isEnding = false;

/** Each has another thread of this process call `removeOwnDrafts`, and waits for that. */
export const draftsElsewhere = new Set<() => void>();

/** For a process that is about to end: half a proof is no evidence, and nothing else would remove it. */
export function removeOwnDrafts(): void {
  isEnding = true;
  for (const path of drafts) rmSync(path, { force: true });
  for (const remove of draftsElsewhere) remove();
}

/** Removes the drafts that a killed recorder left. Only for the holder of the lock on their journal or session. */
export function removeDraftsOf(runId: string, { draftFolder: folder }: ProofStore): void {
  try {
    for (const name of readdirSync(folder).filter((name) => /^\..*\.tmp$/.test(name))) {
      if (name.startsWith(`.runproof.${runId}.`) || isNamedFor(runId, name)) rmSync(join(folder, name));
    }
  } catch {
    // They are only clutter, and a folder that is closed to us must not keep a journal from being sealed.
  }
}

/** A proof being written, as a hidden draft. It is put in its store only when it is whole and on the disk. */
export class ProofFile {
  readonly #destination: Placement;
  readonly #store: ProofStore;
  readonly #draft: AppendFile;
  #events = 0;
  #closed: Promise<void> | undefined;

  /** The draft is named after `runId`, so that whoever recovers the run's journal can remove it. */
  constructor(destination: Placement, runId?: string) {
    if (isEnding) throw new RunProofError("the command was interrupted");
    this.#destination = destination;
    this.#store = storeOf(destination);
    this.#store.prepare();
    const name = runId ? `runproof.${runId}` : "runproof";
    this.#draft = new AppendFile(temporaryBeside(join(this.#store.draftFolder, name)), { isDraft: true });
    drafts.add(this.#draft.path);
  }

  /** Where to write the next event. */
  nextEvent(): ByteWriter {
    this.#draft.flushIfFull();
    this.#draft.pending.ascii(beforeEvent(this.#events++));
    return this.#draft.pending;
  }

  /** Adds bytes that are laid out already, such as events with their separators. */
  write(bytes: Uint8Array): void {
    this.#draft.flush();
    this.#draft.write(bytes);
  }

  async finish(document: ProofDocument): Promise<string> {
    this.write(proofEnd(document));
    return this.putAs(proofName(document.header));
  }

  /** Returns the path. The name is used unless a file was asked for, and that file is still free. */
  async putAs(name: string, { staysHere = false } = {}): Promise<string> {
    await this.#draft.sync();
    await this.#close();
    const named = this.#store.pathOf(name);
    for (const path of "file" in this.#destination ? [this.#destination.file, named] : [named]) {
      if (!staysHere) await queueCopies(path, this.#destination);
      if (!(await this.#store.put(path, this.#draft.path))) continue;
      await this.discard();
      return path;
    }
    throw new UsageError(`${named} already exists, and is never overwritten`);
  }

  /** Removes the draft, if it is still there. */
  async discard(): Promise<void> {
    await this.#close();
    if (existsSync(this.#draft.path)) rmSync(this.#draft.path);
    drafts.delete(this.#draft.path);
  }

  #close(): Promise<void> {
    this.#closed ??= this.#draft.close();
    return this.#closed;
  }
}

/** Makes a file of its own, and no link: whoever may change the copy must not change the original. Returns its path. */
export async function copyProof(path: string, destination: Destination, runId: string): Promise<string> {
  const file = new ProofFile(destination, runId);
  try {
    for await (const chunk of readProof(path)) file.write(chunk);
    return await file.putAs(basename(path));
  } finally {
    await file.discard();
  }
}
