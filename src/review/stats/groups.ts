// The rows of an answer: the runs' shares, added up under some keys.
import type { StoredRun } from "../search/stored-runs.ts";
import type { Share } from "./stats.ts";
import { addSpent, type Counts, DAY_MS, noCounts, type Sum } from "./sums.ts";

const dateOf = (time: number): string => new Date(time).toISOString().split("T")[0]!;

const VALUES = {
  day: (_, { day }) => dateOf(day),
  /** Its Monday. */
  week: (_, { day }) => dateOf(day - ((new Date(day).getUTCDay() + 6) % 7) * DAY_MS),
  month: (_, { day }) => dateOf(day).slice(0, -3),
  project: ({ project }) => project,
  agent: ({ agent }) => agent,
  model: (_, { model }) => model,
  /** One person's keys go together under the name that the reader gave them. */
  signer: ({ signedBy }) => signedBy.name || signedBy.fingerprint,
} satisfies Record<string, (run: StoredRun, sum: Sum) => string>;

export type Key = keyof typeof VALUES;

export const KEYS = Object.keys(VALUES) as Key[];

const isDate = (key: Key): boolean => key === "day" || key === "week" || key === "month";

export interface Figures {
  /** A run counts in each row that it adds to, and once in the total. The stretches of a session are one run. */
  runs: number;
  calls: number;
  failures: number;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** In US dollars. It leaves out `unpricedTokens`. */
  cost: number;
  unpricedTokens: number;
}

export type Group = Partial<Record<Key, string>> & Figures;

type Running = Counts & { values: string[]; sessions: Set<StoredRun> };

function figuresOf({ calls, failures, spent }: Counts, runs: number): Figures {
  const [inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0, cost = 0, unpricedTokens = 0] =
    spent;
  const tokens = { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens };
  return { runs, calls, failures, ...tokens, cost: cost / 1e9, unpricedTokens };
}

/** Dates in order, and otherwise the dearest first. */
export function groupsOf(shares: Share[], keys: Key[]): Group[] {
  const groups = new Map<string, Running>();
  for (const { run, session, sums } of shares) {
    for (const sum of sums) {
      const values = keys.map((key) => VALUES[key](run, sum));
      // A remote and a folder may spell one project in different cases.
      const name = JSON.stringify(values.map((value, at) => (keys[at] === "project" ? value.toLowerCase() : value)));
      const group = groups.get(name) ?? groups.set(name, { values, sessions: new Set(), ...noCounts() }).get(name)!;
      group.sessions.add(session);
      group.calls += sum.calls;
      group.failures += sum.failures;
      addSpent(group.spent, sum.spent);
    }
  }
  // The last key's rows go by cost. Those of an earlier one must stay together.
  const ordered = isDate(keys.at(-1)!) ? keys : keys.slice(0, -1);
  const byName = (a: Group, b: Group, keys: Key[]): number => {
    const key = keys.find((key) => a[key] !== b[key]);
    return key ? (a[key]! < b[key]! ? -1 : 1) : 0;
  };
  return [...groups.values()]
    .map(
      (group): Group => ({
        ...Object.fromEntries(keys.map((key, at) => [key, group.values[at]])),
        ...figuresOf(group, group.sessions.size),
      }),
    )
    .sort((a, b) => byName(a, b, ordered) || b.cost - a.cost || b.calls - a.calls || byName(a, b, keys));
}

export const totalOf = (shares: Share[]): Figures => groupsOf(shares, [])[0] ?? figuresOf(noCounts(), 0);
