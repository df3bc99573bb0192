// What the index keeps for totals: a run's sums by day and model, and its items for the few questions that cut finer.

import type { Row } from "../../store/cache/table.ts";
import type { IntactProof } from "../../verify/result.ts";
import type { Item, ItemReader, Spent } from "./items.ts";

export const DAY_MS = 86_400_000;

export type Counts = { calls: number; failures: number; spent: Spent };

/** `day` is when it starts, in UTC. */
export type Sum = Counts & { day: number; model: string };

export interface RunSums {
  /** That of the proof's sieve, which changes when its file holds another proof. */
  tag: number;
  sums: Sum[];
  /** Its items', as the base64 of their bytes. */
  marks: string;
  /** The hash of the session's earlier stretch. */
  continues?: string;
  unread?: true;
}

type Read = { hash: string; sieve: { tag: number } };

export const SUMS_KEY = "sums";

export const itemsKeyOf = (tag: number): string => `items ${tag}`;

export const noCounts = (): Counts => ({ calls: 0, failures: 0, spent: [0, 0, 0, 0, 0, 0] });

export function addSpent(total: Spent, more: Spent): void {
  for (let at = 0; at < more.length; at++) total[at]! += more[at]!;
}

export function sumsOf(items: Item[]): Sum[] {
  const sums = new Map<string, Sum>();
  let sum: Sum | undefined;
  for (const { kind, time, model, spent } of items) {
    const day = Math.floor(time / DAY_MS) * DAY_MS;
    if (sum?.day !== day || sum.model !== model) {
      sum = sums.get(`${day} ${model}`) ?? { day, model, ...noCounts() };
      sums.set(`${day} ${model}`, sum);
    }
    if (kind === "call") sum.calls++;
    else if (kind === "failure") sum.failures++;
    else if (spent) addSpent(sum.spent, spent);
  }
  return [...sums.values()];
}

export function rowsForStats(read: Read, reader: ItemReader, proof: IntactProof): Row[] {
  const [tag, items, { continues }] = [read.sieve.tag, reader.items(proof), proof.context];
  const marks = Float64Array.from(items.flatMap(({ mark }) => mark ?? []));
  const sums: RunSums = { tag, sums: sumsOf(items), marks: Buffer.from(marks.buffer).toString("base64") };
  if (typeof continues === "string") sums.continues = continues.slice(-read.hash.length);
  if (reader.unread > 0) sums.unread = true;
  return [
    [SUMS_KEY, sums],
    [itemsKeyOf(tag), items],
  ];
}

/** Copied, since a `Buffer` need not start where a `Float64Array` can. */
export const marksIn = ({ marks }: RunSums): Float64Array =>
  new Float64Array(new Uint8Array(Buffer.from(marks, "base64")).buffer);
