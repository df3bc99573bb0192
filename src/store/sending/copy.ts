// Puts one proof in another store. Doing so twice, or in two processes at once, changes nothing.
import { existsSync, rmSync, statSync } from "node:fs";
import { copyFile, open } from "node:fs/promises";
import { basename, join } from "node:path";
import { codeOf, UsageError } from "../../lib/errors.ts";
import { readChunks, sharedLength } from "../../lib/files/read.ts";
import { temporaryBeside } from "../../lib/files/write.ts";
import { isInBucket } from "../bucket/address.ts";
import { Denied, Outage } from "../bucket/faults.ts";
import type { ProofStore } from "../proof-store.ts";
import { textBefore } from "../store.ts";
import type { Note } from "./queue.ts";

/** Anchors come last, so a proof that gains one keeps all its bytes but for these. */
const CLOSING = "]\n}\n".length;

/** Resolves to the copy's path. */
export async function sendCopy(store: ProofStore, { proof, file, sentTo }: Note): Promise<string> {
  const named = store.pathOf(basename(proof));
  for (const path of sentTo ? [sentTo] : file ? [file, named] : [named]) {
    if (await put(store, path, proof)) return path;
    // Whoever may only write cannot compare. Its own name is random, so what has that is its own earlier try.
    const isThere = await catchUp(store, path, proof).catch((error) => {
      if (!(error instanceof Denied || codeOf(error.cause) === "EACCES")) throw error;
      return path === named;
    });
    if (isThere || sentTo) return path;
  }
  throw new UsageError(`${named} is another file, and is never overwritten`);
}

async function put(store: ProofStore, path: string, proof: string): Promise<boolean> {
  if (isInBucket(path)) return store.put(path, proof);
  // Making it anew would put the proof on this machine's disk, under a share that is not mounted.
  if (!existsSync(store.location)) throw new Outage("the folder is not there");
  const draft = temporaryBeside(join(store.draftFolder, "runproof"));
  try {
    await copyFile(proof, draft);
    const written = await open(draft, "r+");
    await written.sync().finally(() => written.close());
    return await store.put(path, draft);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Whether the stored file is this proof. If it has fewer anchors, it is given the others. */
async function catchUp(store: ProofStore, path: string, proof: string): Promise<boolean> {
  const [stored, own] = [(await store.stat(path))?.size, statSync(proof).size];
  if (stored === undefined) throw new Outage(`${path} is being written by someone else`);
  const shared = await sharedLength(store.read(path), readChunks(proof));
  if (shared < Math.min(stored, own) - CLOSING || !(await textBefore(store, path, stored, CLOSING)).endsWith("\n}\n"))
    return false;
  if (stored < own) await store.replace(path, readChunks(proof));
  return true;
}
