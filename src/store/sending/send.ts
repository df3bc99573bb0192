// Sends the proofs that are waiting. It never throws, and never waits long: what is left is tried again later.

import { existsSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { eachAtOnce } from "../../lib/at-once.ts";
import { counted } from "../../lib/counted.ts";
import { reasonOf } from "../../lib/errors.ts";
import { bucketStore } from "../bucket/bucket-store.ts";
import { Outage } from "../bucket/faults.ts";
import { isStandIn } from "../inside.ts";
import type { ProofStore } from "../proof-store.ts";
import { storeAt } from "../store.ts";
import { sendCopy } from "./copy.ts";
import { archiveRecipient } from "./placement.ts";
import { type Note, Queue, type Recipient } from "./queue.ts";

/** The time that one proof may take, besides what its size needs on a slow line. */
const PATIENCE_MS = { hurried: 5000, patient: 20_000 };
const SLOWEST_BYTES_PER_MS = 100;
const AT_ONCE = 4;
/** A few proofs may each be refused for a reason of their own. After more, it is the store that refuses. */
const MOST_REFUSALS = 3;
/** A note is written just before its proof, and a kill can come between the two. */
const STORED_WITHIN_MS = 600_000;
const REST_MS = { first: 1000, longest: 60_000 };

export interface Sending {
  store: string;
  sent: number;
  waiting: number;
  fault?: string;
  /** Whether someone has to mend the fault. */
  refused?: boolean;
}

interface SendOptions {
  warn(message: string): void;
  /** For the end of a run: proofs are sent only while that is quick, and a store that has just failed is left to rest. */
  hurried?: boolean;
  /** The proof that goes first, and is given the time that it needs. */
  own?: string;
  /** Stops a sender that comes round again and again, and which also lets a store rest. */
  signal?: AbortSignal;
}

/** By queue, its last failure in this process. */
const failures = new Map<string, { until: number; rest: number } & Pick<Sending, "fault" | "refused">>();

export const isRefusing = (recipient: Recipient): boolean =>
  failures.get(new Queue(recipient).folder)?.refused === true;

export const storeOfRecipient = ({ location, route }: Recipient, signal?: AbortSignal): ProofStore =>
  route ? bucketStore(location, route, signal) : storeAt(location);

/** One result for each store that had proofs waiting. */
async function sendWaiting(options: SendOptions): Promise<Sending[]> {
  try {
    const due = Queue.all().filter(({ waiting }) => waiting > 0);
    const sendings = await Promise.all(due.map((queue) => sendQueue(queue, options)));
    archiveRecipient();
    return sendings;
  } catch (error) {
    options.warn(`proofs could not be sent: ${reasonOf(error)}`);
    return [];
  }
}

async function sendQueue(queue: Queue, options: SendOptions): Promise<Sending> {
  const { hurried, own, signal } = options;
  const [startedAt, last] = [Date.now(), failures.get(queue.folder)];
  const sending: Sending = { store: queue.recipient.location, sent: 0, waiting: queue.waiting };
  if (last && startedAt < last.until && (hurried || signal))
    return { ...sending, fault: last.fault, refused: last.refused };

  const isOwn = ({ proof }: Note): number => Number(proof === own);
  const notes = queue.notes("waiting").sort((a, b) => isOwn(b) - isOwn(a));
  let refusals = 0;
  await eachAtOnce(notes, AT_ONCE, async (note) => {
    try {
      if (await sendNote(queue, note, options)) sending.sent++;
    } catch (error) {
      [sending.fault, sending.refused] = [reasonOf(error), !(error instanceof Outage)];
      if (!sending.refused || ++refusals > MOST_REFUSALS) notes.length = 0;
    }
    if (signal?.aborted || (hurried && Date.now() - startedAt > PATIENCE_MS.hurried)) notes.length = 0;
  });

  const { fault, refused } = sending;
  const rest = Math.min(REST_MS.longest, Math.max(REST_MS.first, 2 * (last?.rest ?? Date.now() - startedAt)));
  if (fault === undefined) failures.delete(queue.folder);
  else failures.set(queue.folder, { until: Date.now() + rest, rest, fault, refused });
  await queue.noteFault(fault);
  return { ...sending, waiting: queue.waiting };
}

async function sendNote(queue: Queue, note: Note, { warn, hurried, own, signal }: SendOptions): Promise<boolean> {
  const { proof, file } = note;
  if (!existsSync(proof)) {
    if (queue.ageOf(note) < STORED_WITHIN_MS) return false;
    warn(`${proof} is gone, and was never sent to ${queue.recipient.location}`);
    queue.drop(note);
    return false;
  }
  const { size } = statSync(proof);
  const forSize = hurried && proof !== own ? 0 : size / SLOWEST_BYTES_PER_MS;
  const limit = PATIENCE_MS[hurried ? "hurried" : "patient"] + forSize;
  const over = new AbortController();
  const tooLate = sleep(limit, undefined, { signal: AbortSignal.any([over.signal, ...(signal ? [signal] : [])]) })
    .catch(() => {})
    .then(() => Promise.reject(new Outage("it gave no answer in time")));
  try {
    const sentTo = await Promise.race([sendCopy(storeOfRecipient(queue.recipient, over.signal), note), tooLate]);
    if (file && !note.sentTo && sentTo !== file) warn(`${file} exists, and is never overwritten`);
    // It may have gained an anchor meanwhile.
    await queue.move({ ...note, sentTo }, statSync(proof).size === size ? "sent" : "waiting");
    return true;
  } finally {
    over.abort();
  }
}

export function describeWaiting({ store, waiting, fault }: Omit<Sending, "sent">): string {
  const held = `${counted(waiting, "proof")} for ${store} ${waiting === 1 ? "is" : "are"} kept on this machine`;
  const later = isStandIn()
    ? "Nothing is sent for a recorder inside a shield once that has ended"
    : "The next recording, push or `runproof archive` tries again";
  return `${held}${fault ? `: ${fault}` : ""}. ${later}`;
}

/** The same as `sendWaiting`, and it warns of what is left. */
export async function sendAndTell(options: SendOptions): Promise<Sending[]> {
  const sendings = await sendWaiting(options);
  for (const sending of sendings) if (sending.fault) options.warn(describeWaiting(sending));
  return sendings;
}

/** For a watcher. It tells of a fault once, however long that lasts. */
export async function keepSending(
  signal: AbortSignal,
  { warn, onSent }: { warn(message: string): void; onSent(sending: Sending): void },
): Promise<void> {
  let told = new Set<string>();
  while (!signal.aborted) {
    const [before, now] = [told, new Set<string>()];
    const tell = (message: string, key = message): void => {
      if (!before.has(key) && !signal.aborted) warn(message);
      now.add(key);
    };
    for (const sending of await sendWaiting({ warn: tell, signal })) {
      if (sending.sent > 0) onSent(sending);
      if (sending.fault) tell(describeWaiting(sending), sending.store + sending.fault);
    }
    told = now;
    await sleep(REST_MS.first, undefined, { signal }).catch(() => {});
  }
  failures.clear();
}
