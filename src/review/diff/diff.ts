// What differs between two runs.
import type { Plain } from "../../lib/json/canonical.ts";
import { endUnanswered } from "../../model/schedule.ts";
import { align } from "./align.ts";
import type { DiffStep, RunSteps, TextTable } from "./steps.ts";
import { diffValues } from "./text.ts";

/** `changed` is in what was asked or said; `result` is another answer to the same call. */
export type DifferenceKind = "removed" | "added" | "changed" | "result" | "withheld";

/** Every string is untrusted. */
export interface Difference {
  change: DifferenceKind;
  /** A tool's name, or a word such as `prompt`, `reply` or `outcome`. */
  label: string;
  /** The step's event in each run. */
  a: number | null;
  b: number | null;
  lines: string[];
}

export interface Comparison {
  same: boolean;
  /** How many steps are equal, and how many differ in each way. */
  counts: Record<DifferenceKind | "equal", number>;
  /** As many differences as the limit allows, in the order of the first run. */
  differences: Difference[];
}

/** `at` is where it falls in the first run. */
type UnequalPair = { change: DifferenceKind; at: number; a: DiffStep | undefined; b: DiffStep | undefined };

function changeOf(a: DiffStep | undefined, b: DiffStep | undefined): DifferenceKind | undefined {
  if (!a || !b) return a ? "removed" : "added";
  if (a.asked < 0 || b.asked < 0) return "withheld";
  if (a.asked !== b.asked) return "changed";
  if (a.answer < 0 || b.answer < 0) return "withheld";
  return a.answer === b.answer ? undefined : "result";
}

/**
 * Sets each step's `whole` to a hash of its answer and its inner steps. Of two equal calls, the one whose sub-agent did
 * the same is then matched first. A collision can only spoil that preference: it never hides a difference.
 */
function prepare(steps: DiffStep[]): void {
  const lanes = [steps];
  for (const lane of lanes) for (const { inside } of lane) if (inside) lanes.push(inside);
  for (const lane of lanes.reverse()) {
    endUnanswered(lane);
    for (const step of lane) {
      const inside = step.inside?.reduce((sum, { whole }) => (sum + Math.imul(whole % 999_983, whole % 8191)) | 0, 0);
      step.whole = step.asked * 2 ** 26 + ((step.answer ^ (inside ?? 0)) & (2 ** 26 - 1));
    }
  }
}

export async function compareRuns(
  first: RunSteps,
  second: RunSteps,
  texts: TextTable,
  { limit, full }: { limit: number; full?: boolean },
): Promise<Comparison> {
  texts.seal();
  const counts = { equal: 0, removed: 0, added: 0, changed: 0, result: 0, withheld: 0 };
  const found: UnequalPair[] = [];
  const lanes = [...new Set([...first.lanes.keys(), ...second.lanes.keys()])].map((name) => ({
    as: first.lanes.get(name) ?? [],
    bs: second.lanes.get(name) ?? [],
    at: 0,
  }));
  for (const { as, bs } of lanes) for (const steps of [as, bs]) prepare(steps);
  for (const lane of lanes) {
    align(lane.as, lane.bs, (a, b) => {
      // Differences are sorted by their place in the first run. If that run lacks the lane, the second's place is used.
      lane.at = Math.max(lane.at, a?.seq ?? (lane.as.length === 0 && lane.at === 0 ? b!.seq : 0));
      const change = changeOf(a, b);
      counts[change ?? "equal"]++;
      if (change) found.push({ change, at: a?.seq ?? lane.at + 0.5, a, b });
      if (a?.inside || b?.inside) lanes.push({ as: a?.inside ?? [], bs: b?.inside ?? [], at: a?.seq ?? lane.at });
    });
  }

  // A difference in how the runs ended is always shown, even past the limit.
  const isOutcome = ({ a }: UnequalPair): boolean => a === first.lanes.get("outcome")![0];
  const events = found.filter((one) => !isOutcome(one)).sort((x, y) => x.at - y.at);
  const shown = [...events.slice(0, limit), ...found.filter(isOutcome)];
  const values = await texts.read(
    shown.flatMap(({ a, b }) => [a, b]).flatMap((step) => (step ? [step.asked, step.answer] : [])),
  );
  return { same: found.length === 0, counts, differences: shown.map((one) => describe(one, values, full)) };
}

function describe({ change, a, b }: UnequalPair, values: Map<number, Plain>, full?: boolean): Difference {
  const told = (step: DiffStep | undefined, part: "asked" | "answer"): Plain | undefined => {
    if (!step) return undefined;
    const members = Object.entries(values.get(step[part]) ?? {});
    const worthTelling = members.filter(([name, value]) => name !== "tool" && value !== null);
    return worthTelling.length > 0 ? Object.fromEntries(worthTelling) : undefined;
  };
  const compared = (part: "asked" | "answer"): string[] =>
    [a, b].some((step) => step && step[part] < 0) ? [] : diffValues(told(a, part), told(b, part), full);
  // Where only the result differs, the call's first lines say which call it was.
  const call = change === "result" ? diffValues(undefined, told(a, "asked")).slice(0, 3) : [];
  const lines = [
    ...call.map((line) => ` ${line.slice(1)}`),
    ...compared("asked"),
    ...(a && b ? compared("answer") : []),
  ];
  return { change, label: (a ?? b)!.label, a: a?.seq ?? null, b: b?.seq ?? null, lines };
}
