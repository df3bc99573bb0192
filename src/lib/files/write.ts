import { randomBytes } from "node:crypto";
import { type Stats, statSync } from "node:fs";
import { open, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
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

/** Makes a folder's entries durable, as syncing a file does not. Windows cannot open a folder. */
export async function syncFolder(folder: string): Promise<void> {
  if (process.platform === "win32") return;
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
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
    const handle = await open(temporary, "wx", mode);
    await writeFile(handle, content)
      .then(() => handle.sync())
      .finally(() => handle.close());
    await rename(temporary, path);
    await syncFolder(dirname(path));
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    throw writeError(path, error);
  }
}
