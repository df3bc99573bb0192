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

type Entry<Head> = { file: string; stamp: string; head?: Head; fault?: string };

/** A transaction for each proof would cost more than reading it, and a kill loses only this much work. */
const SAVE_EVERY_MS = 250;

export const ownerOf = (kind: string, file: string): string => `${kind} ${file}`;

export const isRemovedFile = (file: string): boolean => isAbsolute(file) && !existsSync(file);

/** The heads of these proofs as they are now, in their order. One that is not there is left out. */
export async function indexProofs<Head>(
  table: CacheTable,
  files: string[],
  { kind, isGone = isRemovedFile, onProgress, ...reader }: Indexer<Head>,
): Promise<Indexed<Head>> {
  const known = new Map(table.get<Entry<Head>>(kind).map((entry) => [entry.file, entry]));
  const [entries, faults]: [Entry<Head>[], Fault[]] = [[], []];
  const stale = new Map<string, Entry<Head>>();
  for (const file of files) {
    const found = await storeOf({ file })
      .stat(file)
      .catch((error) => void faults.push({ file, reason: reasonOf(error), failed: false }));
    if (!found) continue;
    const old = known.get(file);
    const entry = old?.stamp === found.stamp ? old : { file, stamp: found.stamp };
    if (entry !== old) stale.set(file, entry);
    entries.push(entry);
    known.delete(file);
  }

  // Another process may have added a proof since these were listed.
  const unsaved: Holding[] = [...known.keys()].filter(isGone).map((file) => ({ owner: ownerOf(kind, file), rows: [] }));
  let [done, savedAt] = [0, performance.now()];
  for await (const outcome of readings([...stale.keys()], reader)) {
    const [entry, owner] = [stale.get(outcome.file)!, ownerOf(kind, outcome.file)];
    if ("head" in outcome) {
      entry.head = outcome.head;
      unsaved.push({ owner, rows: [[kind, entry], ...outcome.rows], pages: outcome.pages });
    } else if (outcome.failed) {
      entry.fault = outcome.reason;
      unsaved.push({ owner, rows: [[kind, entry]] });
    } else faults.push(outcome);
    onProgress?.(++done, stale.size);
    if (performance.now() - savedAt < SAVE_EVERY_MS) continue;
    table.replace(unsaved.splice(0));
    savedAt = performance.now();
  }
  table.replace(unsaved);

  for (const { file, fault } of entries) if (fault !== undefined) faults.push({ file, reason: fault, failed: true });
  return { heads: entries.flatMap(({ head }) => head ?? []), faults };
}
