// Where a recorder puts its proof, and which other stores are then due a copy.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { UsageError } from "../../lib/errors.ts";
import { isInBucket } from "../bucket/address.ts";
import { routeNow } from "../bucket/bucket-store.ts";
import { homePaths } from "../folders.ts";
import { type Destination, destinationOf, storeOf } from "../store.ts";
import { Queue, type Recipient } from "./queue.ts";

/** `copyTo` is the bucket that was asked for, with any one file that was asked for there. */
export type Placement = Destination & { copyTo?: Recipient; copyAs?: string };

export async function recipientOf(destination: Destination): Promise<Recipient> {
  const { location } = storeOf(destination);
  return { location, route: isInBucket(location) ? await routeNow() : undefined };
}

/** What a recorder's `out` means. A proof for a bucket goes to this machine's store, and is sent from there. */
export async function placementOf(out: string | undefined): Promise<Placement> {
  const destination = destinationOf(out);
  if (!isInBucket(out ?? "")) return destination;
  const copyAs = "file" in destination ? destination.file : undefined;
  return { ...destinationOf(undefined), copyTo: await recipientOf(destination), copyAs };
}

/** It lies beside the key, where a shield hides it. */
export const archiveSetting = (): string => join(dirname(homePaths().key), "archive.json");

/** The store that gets a copy of each proof in this machine's, if the user has named one. */
export function archiveRecipient(): Recipient | undefined {
  const path = archiveSetting();
  if (!existsSync(path)) return undefined;
  try {
    const { location, route } = JSON.parse(readFileSync(path, "utf8"));
    if (isInBucket(location) === (route !== undefined)) return { location, route };
  } catch {
    // The remedy is the same.
  }
  throw new UsageError(`${path} is damaged, so nothing is archived. Run \`runproof archive STORE --all\``);
}

/** For a proof that is about to be stored at this path. */
export async function queueCopies(proof: string, { copyTo, copyAs }: Placement): Promise<void> {
  if (copyTo) await new Queue(copyTo).add({ proof, file: copyAs });
  let archive: Recipient | undefined;
  try {
    if (dirname(proof) === homePaths().proofs) archive = archiveRecipient();
  } catch {
    // That must not cost the proof. Sending tells of it.
  }
  if (archive) await new Queue(archive).add({ proof });
}
