// Naming this machine's archive, and asking after it.

import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { eachAtOnce } from "../../lib/at-once.ts";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { isWithin } from "../../lib/files/paths.ts";
import { writeAtomically } from "../../lib/files/write.ts";
import { Denied, Outage } from "../bucket/faults.ts";
import { homePaths, makePrivateFolder, privateFolders } from "../folders.ts";
import { wholePath } from "../store.ts";
import { archiveRecipient, archiveSetting, recipientOf } from "./placement.ts";
import { Queue, type Recipient } from "./queue.ts";
import { type Sending, storeOfRecipient } from "./send.ts";

const CHECK_MS = 5000;
/** Notes that are written together share a sync of their folder. */
const AT_ONCE = 32;

export interface ArchiveStatus {
  archive: string | null;
  /** The stores, the archive among them, for which proofs are waiting. */
  waiting: Omit<Sending, "sent">[];
}

export const archiveStatus = (): ArchiveStatus => ({
  archive: archiveRecipient()?.location ?? null,
  waiting: Queue.all()
    .map(({ recipient, waiting, fault }) => ({ store: recipient.location, waiting, fault }))
    .filter(({ waiting }) => waiting > 0),
});

/** A damaged setting is as none to whoever replaces it. */
function formerArchive(): Recipient | undefined {
  try {
    return archiveRecipient();
  } catch {
    return undefined;
  }
}

/** Refuses a store that is plainly wrong. One that cannot be reached just now, or may only be written, will do. */
export async function checkedArchive(store: string, warn: (message: string) => void): Promise<Recipient> {
  if (store === "") throw new UsageError("the archive's name is empty. Name a folder, or s3://BUCKET/PREFIX");
  const recipient = await recipientOf({ folder: wholePath(store) });
  const { location, route } = recipient;
  if (!route && privateFolders().some((own) => isWithin(own, location) || isWithin(location, own)))
    throw new UsageError(`${location} overlaps RunProof's own folders, so it cannot be their archive`);
  try {
    if (!route) mkdirSync(location, { recursive: true });
    const opened = storeOfRecipient(recipient, AbortSignal.timeout(CHECK_MS));
    opened.prepare();
    if (route) await opened.list()[Symbol.asyncIterator]().next();
  } catch (error) {
    if (!(error instanceof Outage || error instanceof Denied))
      throw new UsageError(`${location} cannot be the archive: ${reasonOf(error)}`);
    warn(`${location} could not be checked: ${reasonOf(error)}`);
  }
  return recipient;
}

/** What was waiting for the former archive goes to this one. */
export async function setArchive(recipient: Recipient): Promise<void> {
  const [queue, former] = [new Queue(recipient), formerArchive()];
  await queue.open();
  makePrivateFolder(dirname(archiveSetting()));
  await writeAtomically(archiveSetting(), `${JSON.stringify(recipient, null, 2)}\n`);
  const old = former && new Queue(former);
  if (!old || old.folder === queue.folder) return;
  for (const note of old.notes("waiting")) {
    await queue.add({ proof: note.proof });
    old.drop(note);
  }
}

/** Sends nothing more to this store, by default the archive. Says how many proofs were waiting for it. */
export function stopSending(store?: string): { store: string; dropped: number } {
  const archive = formerArchive()?.location;
  const location = store === undefined ? archive : wholePath(store).replace(/(?<=[^/])\/+$/, "");
  const queues = Queue.all().filter(({ recipient }) => recipient.location === location);
  if (location === archive) rmSync(archiveSetting(), { force: true });
  if (location === undefined || (location !== archive && queues.length === 0))
    throw new UsageError(location ? `nothing is sent to ${location}` : "this machine has no archive");
  const dropped = queues.reduce((sum, { waiting }) => sum + waiting, 0);
  for (const { folder } of queues) rmSync(folder, { recursive: true, force: true });
  return { store: location, dropped };
}

/** Those that are in this machine's store, and have not been sent there. */
export async function queueEarlier(recipient: Recipient, proofs: Iterable<string>): Promise<void> {
  const queue = new Queue(recipient);
  const due = [...proofs].filter((proof) => isWithin(homePaths().proofs, proof));
  await eachAtOnce(due, AT_ONCE, (proof) => queue.add({ proof }));
}

/** What the store has lost is due again. Nothing is concluded of one that cannot be listed. */
export async function queueLost(recipient: Recipient): Promise<void> {
  const queue = new Queue(recipient);
  const sent = queue.notes("sent");
  const there = new Set<string>();
  if (sent.length === 0) return;
  try {
    for await (const page of storeOfRecipient(recipient).list()) for (const path of page) there.add(path);
  } catch {
    return;
  }
  for (const note of sent) if (!there.has(note.sentTo!) && existsSync(note.proof)) await queue.move(note, "waiting");
}
