// Keeps what was read from each proof until its file changes. Each kind of reading has its own rows in the one table.
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { reasonOf } from "../../lib/errors.ts";
import { storeOf } from "../store.ts";
import { type Fault, type Reader, readings } from "./readings.ts";
import type { CacheTable, Holding } from "./table.ts";

export type Indexed<Head> = { heads: Head[]; faults: Fault[] };

export interface Indexer<Head> extends Reader<Head> {
  kind: string;
  /** Whether a file that is not among those given has been removed. */
  isGone?(file: string): boolean;
  onProgress?(done: number, total: number): void;
}

type Entry<Head> = [stamp: string, found: Head | Fault];

/** A transaction for each proof would cost more than reading it, and a kill loses only this much work. */
const SAVE_EVERY_MS = 250;

export const ownerOf = (kind: string, file: string): string => `${kind} ${file}`;

export const isRemovedFile = (file: string): boolean => isAbsolute(file) && !existsSync(file);

/** The heads of these proofs as they are now, in their order. One that is not there is left out. */
export async function indexProofs<Head extends { file: string }>(
  table: CacheTable,
  files: string[],
  { kind, isGone = isRemovedFile, onProgress, ...reader }: Indexer<Head>,
): Promise<Indexed<Head>> {
  const known = new Map<string, Entry<Head>>();
  for (const entry of table.get<Entry<Head>>(kind)) known.set(entry[1].file, entry);
  const found: (Head | Fault | undefined)[] = [];
  const stale = new Map<string, { stamp: string; at: number }>();
  for (const file of files) {
    try {
      const { stamp } = (await storeOf({ file }).stat(file)) ?? {};
      if (stamp === undefined) continue;
      const entry = known.get(file);
      if (entry?.[0] === stamp) found.push(entry[1]);
      else stale.set(file, { stamp, at: found.push(undefined) - 1 });
      known.delete(file);
    } catch (error) {
      found.push({ file, reason: reasonOf(error), failed: false });
    }
  }

  // Another process may have added a proof since these were listed.
  const unsaved: Holding[] = [...known.keys()].filter(isGone).map((file) => ({ owner: ownerOf(kind, file), rows: [] }));
  let [done, savedAt] = [0, performance.now()];
  for await (const outcome of readings([...stale.keys()], reader)) {
    const { stamp, at } = stale.get(outcome.file)!;
    const { head, rows, pages } = "head" in outcome ? outcome : { head: outcome, rows: [], pages: undefined };
    found[at] = head;
    if ("head" in outcome || outcome.failed)
      unsaved.push({ owner: ownerOf(kind, outcome.file), rows: [[kind, [stamp, head]], ...rows], pages });
    onProgress?.(++done, stale.size);
    if (performance.now() - savedAt < SAVE_EVERY_MS) continue;
    table.replace(unsaved.splice(0));
    savedAt = performance.now();
  }
  table.replace(unsaved);

  const indexed: Indexed<Head> = { heads: [], faults: [] };
  for (const one of found as (Head | Fault)[]) {
    if ("reason" in one) indexed.faults.push(one);
    else indexed.heads.push(one);
  }
  return indexed;
}
