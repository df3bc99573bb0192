// Naming stores and the proofs in them.
import { existsSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Header } from "../format/document.ts";
import { codeOf, reasonOf, UsageError } from "../lib/errors.ts";
import { isInBucket } from "./bucket/address.ts";
import { bucketStore } from "./bucket/bucket-store.ts";
import { folderStore } from "./folder-store.ts";
import { homePaths } from "./folders.ts";
import type { ProofStore } from "./proof-store.ts";

/** False for a path that cannot be read: opening it will give the better error. In a bucket, the name alone says. */
export const isFolder = (path: string): boolean =>
  isInBucket(path)
    ? !/^s3:..[^/]+\/.*\.(json|html)$/s.test(path)
    : /[/\\]$/.test(path) || (existsSync(path) && statSync(path).isDirectory());

/** A path that means the same from any working folder. */
export function wholePath(path: string): string {
  if (isInBucket(path)) return path;
  const scheme = /^[a-z]\w+:\/\//i.exec(path)?.[0];
  if (scheme) throw new UsageError(`a store is a folder or s3://BUCKET/PREFIX, and nothing at ${scheme}`);
  return resolve(path);
}

/** A file to write, or a folder to name one in. */
export type Destination = { file: string } | { folder: string };

/** What `--out` means: a folder if it is one or ends in a slash. The default is this machine's store. */
export function destinationOf(out: string | undefined): Destination {
  if (out === undefined) return { folder: homePaths().proofs };
  if (out === "") throw new UsageError("--out is empty. Name a file or a folder");
  return isFolder(out) ? { folder: wholePath(out) } : { file: wholePath(out) };
}

/** The one place that knows which kinds of store there are. The default is this machine's. */
export const storeAt = (location = homePaths().proofs): ProofStore =>
  isInBucket(location) ? bucketStore(location) : folderStore(location);

export const storeOf = (destination: Destination): ProofStore =>
  storeAt("file" in destination ? dirname(destination.file) : destination.folder);

export const readProof = (path: string): AsyncIterable<Uint8Array> => storeOf({ file: path }).read(path);

/** Up to `length` bytes that end at `end`, to search for ASCII text in. */
export async function textBefore(store: ProofStore, path: string, end: number, length: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of store.read(path, { start: Math.max(0, end - length), end })) chunks.push(chunk);
  return Buffer.concat(chunks).toString("latin1");
}

/**
 * Only what a recorder may have put there, oldest run first: `--out` may name a folder with a whole disk under it.
 * A store that has yet to be made has none. `listingOf` says what a folder means to a reader.
 */
export async function recordedIn(store: ProofStore): Promise<string[]> {
  const pages: string[][] = [];
  try {
    for await (const page of store.list({ shallow: true })) pages.push(page);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw new UsageError(`cannot read ${store.location}: ${reasonOf(error)}`);
  }
  return pages.flatMap((page) => page.filter((path) => /(^|[./\\])runproof\.json$/.test(path))).sort();
}

/** How a proof's name begins. */
export const timeInName = (time: string): string => time.slice(0, 19).replace(/[-:]/g, "").replace("T", "-");

/** Names sort by time, and never collide. */
export function proofName({ started_at, agent_id, run_id, proof_id }: Header): string {
  const time = timeInName(started_at);
  const agent = agent_id.replace(/[^\w.]+/g, "-").slice(0, 40);
  return `${time}-${agent}-${run_id.replace(/\W/g, "").slice(-8)}-${proof_id.slice(-6)}.runproof.json`;
}

/** Whether `proofName` could have given this name to a proof of the run. */
export const isNamedFor = (runId: string, path: string): boolean => basename(path).includes(`-${runId.slice(-8)}-`);

/** Whether a proof still has a name that `proofName` gives, which then says whose it is. */
export const hasRecordersName = (path: string): boolean =>
  /^\d{8}-\d{6}-[\w.-]*-[0-9a-f]{8}-[0-9a-f]{6}\.runproof\.json$/.test(basename(path));
