// Where the caches are. All in them can be worked out again, so each build of RunProof keeps its own.
import { readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { homePaths, makePrivateFolder } from "../folders.ts";

const KEPT_MS = 7 * 86_400_000;

/** A hash of the source and of the dependencies' versions, which the bundler fills in. */
declare const BUILD_ID: string;

const cacheFolder = (): string => join(homePaths().state, "cache");

export const cachePath = (name: string): string => join(makePrivateFolder(cacheFolder()), `${BUILD_ID}-${name}`);

/** Undefined if it is missing or damaged, or if it is not this user's alone. */
export function readCache(name: string): Buffer | undefined {
  try {
    const path = join(cacheFolder(), `${BUILD_ID}-${name}`);
    const { uid, mode } = statSync(path);
    const bytes = readFileSync(path);
    const isPrivate = !process.getuid || (uid === process.getuid() && (mode & 0o077) === 0);
    const isGood = isPrivate && bytes.readUInt32BE(bytes.length - 4) === crc32(bytes.subarray(0, -4));
    return isGood ? bytes.subarray(0, -4) : undefined;
  } catch {
    return undefined;
  }
}

/** Of two processes, the last one wins. A cache that cannot be written costs only time. */
export function writeCache(name: string, bytes: Uint8Array): void {
  const sum = Buffer.alloc(4);
  sum.writeUInt32BE(crc32(bytes));
  try {
    const draft = `${cachePath(name)}.${process.pid}`;
    try {
      writeFileSync(draft, Buffer.concat([bytes, sum]), { mode: 0o600 });
      renameSync(draft, cachePath(name));
    } finally {
      // Half a cache would take the last room on a disk that is filling.
      rmSync(draft, { force: true });
    }
  } catch {}
}

/** By default those of other builds. One of them may still be in use here, so a cache goes only once it is idle. */
export function removeIdleCaches(isMeant = (name: string) => !name.startsWith(BUILD_ID)): void {
  for (const name of readdirSync(cacheFolder()).filter(isMeant)) {
    const path = join(cacheFolder(), name);
    const usedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - usedAt > KEPT_MS) rmSync(path, { force: true });
  }
}
