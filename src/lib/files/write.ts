import { randomBytes } from "node:crypto";
import { closeSync, fsync, openSync, renameSync, type Stats, statSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { RunProofError, reasonOf, UsageError } from "../errors.ts";

/** Evidence and keys are for their owner until the owner hands them on. */
export const PRIVATE = 0o600;

export const writeError = (path: string, error: unknown): RunProofError =>
  error instanceof RunProofError
    ? error
    : new RunProofError(`cannot write ${path}: ${reasonOf(error)}`, { cause: error });

/** Evidence is never overwritten. An empty file is no obstacle. */
export function refuseExisting(path: string, advice: string): void {
  if (path === "") throw new UsageError(`the file's name is empty. ${advice}`);
  let stats: Stats | undefined;
  try {
    stats = statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    throw new UsageError(`cannot write ${path}: ${reasonOf(error)}. ${advice}`);
  }
  if (stats && !stats.isFile()) throw new UsageError(`${path} is not a regular file. ${advice}`);
  if (stats && stats.size > 0) throw new UsageError(`${path} already exists, and is never overwritten. ${advice}`);
}

/** A hidden name beside a path, for a file that is not ready to take that path yet. */
export const temporaryBeside = (path: string): string =>
  join(dirname(path), `.${basename(path).slice(-100)}.${randomBytes(4).toString("hex")}.tmp`);

// Only a sync is worth handing to another thread: that costs more than any of the other calls.
const sync = promisify(fsync);

/** For each folder: the sync that is under way, and the one that all who ask meanwhile will share. */
const folderSyncs = new Map<string, { now: Promise<void>; next?: Promise<void> }>();

/** Makes a folder's entries durable, as syncing a file does not. Windows cannot open a folder. */
export async function syncFolder(folder: string): Promise<void> {
  if (process.platform === "win32") return;
  const syncs = folderSyncs.get(folder);
  if (syncs) {
    // It may have begun before the caller's entry was made. Its failure counts, since a fault is told only once.
    syncs.next ??= syncs.now.then(() => syncFolder(folder));
    return syncs.next;
  }
  const fd = openSync(folder, "r");
  const now = sync(fd).finally(() => {
    folderSyncs.delete(folder);
    closeSync(fd);
  });
  folderSyncs.set(folder, { now });
  return now;
}

/** The file appears whole and durable, or not at all. */
export async function writeAtomically(
  path: string,
  content: Uint8Array | string | AsyncIterable<Uint8Array>,
  mode = PRIVATE,
): Promise<void> {
  if (/^\w\w+:\/\//.test(path)) throw new UsageError(`cannot write ${path}: this takes a local file`);
  const temporary = temporaryBeside(path);
  try {
    const fd = openSync(temporary, "wx", mode);
    try {
      const isWhole = typeof content === "string" || content instanceof Uint8Array;
      for await (const chunk of isWhole ? [content] : content) writeFileSync(fd, chunk);
      await sync(fd);
    } finally {
      closeSync(fd);
    }
    renameSync(temporary, path);
    await syncFolder(dirname(path));
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    throw writeError(path, error);
  }
}
