import { randomUUID } from "node:crypto";
import { accessSync, constants, linkSync, mkdirSync, realpathSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { reasonOf, UsageError } from "../lib/errors.ts";
import { lock } from "../lib/files/lock.ts";
import { readChunks, readOpenFile } from "../lib/files/read.ts";
import { syncFolder, writeAtomically } from "../lib/files/write.ts";
import { homePaths, makePrivateFolder } from "./folders.ts";
import type { ProofStore } from "./proof-store.ts";
import { filesUnder } from "./walk.ts";

const TICK_MS = 20;

export const folderStore = (folder: string): ProofStore => ({
  location: folder,
  draftFolder: folder,
  pathOf: (name) => join(folder, name),

  async *list(options) {
    yield* filesUnder(folder, options);
  },

  async stat(path) {
    // A link may lead nowhere, and opening a pipe would wait for ever.
    const found = statSync(path, { throwIfNoEntry: false });
    if (!found?.isFile()) return undefined;
    const { size, mtimeMs, ctimeMs, ino } = found;
    // A second change within the same tick of the kernel's clock would leave the time as it is.
    const isSettled = Math.abs(Date.now() - ctimeMs) > TICK_MS;
    return { size, mtimeMs, stamp: isSettled ? `${ino} ${size} ${ctimeMs}` : randomUUID() };
  },

  read: (path, { start, end, ahead } = {}) =>
    readChunks(path, (fd) => ahead?.read(fd, start, end) ?? readOpenFile(fd, start, end)),

  prepare() {
    try {
      if (folder === homePaths().proofs) makePrivateFolder(folder);
      else mkdirSync(folder, { recursive: true });
      accessSync(folder, constants.W_OK);
    } catch (error) {
      throw new UsageError(`cannot write in ${folder}: ${reasonOf(error)}`);
    }
  },

  async put(path, draft) {
    try {
      linkSync(draft, path);
    } catch {
      if (!(await moveIfFree(draft, path))) return false;
    }
    await syncFolder(folder);
    return true;
  },

  replace: (path, content) => writeAtomically(realpathSync(path), content, statSync(path).mode & 0o777),
});

/** A link cannot replace an empty file, such as one from `mktemp`, and some file systems have no links. */
async function moveIfFree(draft: string, path: string): Promise<boolean> {
  const held = await lock(path).catch(() => undefined);
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    if (!held || (found && !(found.isFile() && found.size === 0))) return false;
    renameSync(draft, path);
    return true;
  } finally {
    held?.release();
  }
}
