// Totals over a store, from the index.
import { isWithin } from "../../lib/period.ts";
import type { Fault } from "../../store/cache/readings.ts";
import { type CacheTable, withTable } from "../../store/cache/table.ts";
import { choose, isModel, type RunQuery } from "../search/run-filter.ts";
import { type Shelf, type StoredRun, storedRuns } from "../search/stored-runs.ts";
import { Copies, sharing } from "./copies.ts";
import type { Item } from "./items.ts";
import { DAY_MS, itemsKeyOf, marksIn, type RunSums, SUMS_KEY, type Sum, sumsOf } from "./sums.ts";

/** What one run adds. */
export interface Share {
  run: StoredRun;
  /** The first stretch of its session, which may be the run itself. */
  session: StoredRun;
  /** None if the run has only copies, or nothing that the query asks about. */
  sums: Sum[];
  hasTokens: boolean;
  unread?: true;
  copiedEvents: number;
}

export type Stats = { shares: Share[]; faults: Fault[]; copies: number; undecided: StoredRun[] };

export const statsOf = (shelf: Shelf, query: RunQuery): Promise<Stats> =>
  withTable(async (table) => {
    const { runs, faults, copies } = await storedRuns(table, shelf);
    const { chosen, undecided } = choose(runs, { ...query, model: undefined });
    return { shares: sharesOf(table, runs, new Set(chosen), query), faults, copies, undecided };
  });

function sharesOf(table: CacheTable, runs: StoredRun[], chosen: Set<StoredRun>, query: RunQuery): Share[] {
  const stored = new Map(table.get<RunSums>(SUMS_KEY).map((sums) => [sums.tag, sums]));
  const all = runs.map((run) => stored.get(run.sieve.tag) ?? table.lacking());
  const itemsOf = (run: StoredRun): Item[] => table.getOne(itemsKeyOf(run.sieve.tag));
  const sessions = sessionsOf(runs, all);
  // Among all runs, so that no filter changes whose an event is.
  const shared = [...sharing(all.map(marksIn))].map((at) => runs[at]!);
  const own = withoutCopies(shared, itemsOf);

  const isAsked = ({ model }: Sum | Item): boolean => query.model?.some((wanted) => isModel(wanted, model)) ?? true;
  const isCut = ({ day }: Sum): boolean =>
    [query.since, query.until].some((end) => end !== undefined && end > day && end < day + DAY_MS);
  return runs.flatMap((run, at) => {
    if (!chosen.has(run)) return [];
    const { sums: whole, unread } = all[at]!;
    if (!whole.some(isAsked)) return [];
    const { items = whole.some(isCut) ? itemsOf(run) : undefined, copied = [] } = own.get(run) ?? {};
    const inPeriod = ({ time }: Item): boolean => isWithin(time, query);
    const sums = items ? sumsOf(items.filter(inPeriod)) : whole.filter(({ day }) => isWithin(day, query));
    const hasTokens = whole.some(({ spent }) => spent.some(Boolean));
    const copiedEvents = copied.filter(inPeriod).filter(isAsked).length;
    return { run, session: sessions[at]!, sums: sums.filter(isAsked), hasTokens, unread, copiedEvents };
  });
}

/** Each run's first stretch. */
function sessionsOf(runs: StoredRun[], all: RunSums[]): StoredRun[] {
  const places = new Map(runs.map(({ signer, hash }, at) => [signer + hash, at]));
  const earlier = runs.map(({ signer }, at) => all[at]!.continues && places.get(signer + all[at]!.continues));
  return runs.map((_, at) => {
    let first = at;
    for (let left = runs.length; left > 0 && typeof earlier[first] === "number"; left--)
      first = earlier[first] as number;
    return runs[first]!;
  });
}

/** Verified runs come first, so that a proof which anyone could have made takes nothing from them. */
function withoutCopies(runs: StoredRun[], itemsOf: (run: StoredRun) => Item[]) {
  const [copies, own] = [new Copies(), new Map<StoredRun, { items: Item[]; copied: Item[] }>()];
  const inOrder = runs
    .map((run) => {
      const all = itemsOf(run);
      return { run, all, start: all[0]!.time, end: all.reduce((end, { time }) => Math.max(end, time), -Infinity) };
    })
    .sort((a, b) => a.end - b.end || b.start - a.start || a.run.to - b.run.to || (a.run.file < b.run.file ? -1 : 1));
  for (const verified of [true, false]) {
    const group = inOrder.filter(({ run }) => (run.errors.length === 0) === verified);
    for (const { all } of group) copies.expect(all);
    for (const { run, all } of group) {
      const items = copies.ownOf(all);
      const marks = new Set(items.map(({ mark }) => mark));
      own.set(run, { items, copied: all.filter(({ mark }) => mark && !marks.has(mark)) });
    }
  }
  return own;
}
