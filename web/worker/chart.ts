// Lays a run out as bars. However long the run, the chart stays small: bars that would share a column are merged.
import { type Bar, type NodeVisit, SETBACKS, type Track } from "../protocol.ts";
import type { Outline, OutlineRow } from "./outline.ts";

const COLUMNS = 240;
const MAX_LANES = 6;
const MAX_SUB_AGENTS = 6;
const MAX_PATH = 60;

/** The order of the tracks. Those of sub-agents, which have names of their own, all go in one place. */
const ORDER = ["Messages", "Nodes", "Calls", "Sub-agents", "Checks"];

/** `placeOf` gives an event's place on the axis, as a share of its length. */
export function chartOf({ rows }: Outline, placeOf: (seq: number) => number): Track[] {
  const tracks = new Map<string, { lanes: Bar[][]; busyUntil: number[] }>();
  const subAgents = new Map<number, string>();
  const shareOf = (seq: number): number => Math.min(Math.max(placeOf(seq) || 0, 0), 1);

  function trackOf({ type, kind, thread }: OutlineRow): string | undefined {
    if (thread?.kind === "agent") {
      if (subAgents.size < MAX_SUB_AGENTS) subAgents.set(thread.seq, `Sub-agent #${thread.seq}`);
      return subAgents.get(thread.seq) ?? "More sub-agents";
    }
    if (kind === "other" || type === "node_ended") return undefined;
    if (type === "check") return "Checks";
    return kind === "message" ? "Messages" : kind === "node" ? "Nodes" : "Calls";
  }

  for (const row of rows) {
    const trackName = trackOf(row);
    if (trackName === undefined) continue;
    if (!tracks.has(trackName)) tracks.set(trackName, { lanes: [], busyUntil: [] });
    const { lanes, busyUntil } = tracks.get(trackName)!;
    const { seq, end = seq, kind, name, failed, refused, cutOff } = row;
    const setbacks = { failed: Number(failed), refused: Number(refused), cutOff: Number(cutOff) };
    const from = shareOf(seq);
    const bar: Bar = { seq, kind, name, steps: 1, setbacks, from, to: Math.max(from, shareOf(end)) };

    const free = lanes.findIndex((lane, index) => busyUntil[index]! < seq && lane.at(-1)!.to <= bar.from);
    const index = free >= 0 ? free : Math.min(lanes.length, MAX_LANES - 1);
    busyUntil[index] = end;
    lanes[index] ??= [];
    const last = lanes[index].at(-1);
    const crowded = last && rows.length > COLUMNS && (bar.from - last.from) * COLUMNS < 1;
    if (crowded) merge(last, bar);
    else lanes[index].push(bar);
  }

  const rank = (name: string): number => ORDER.indexOf(ORDER.includes(name) ? name : "Sub-agents");
  return [...tracks].map(([name, { lanes }]) => ({ name, lanes })).sort((a, b) => rank(a.name) - rank(b.name));
}

function merge(bar: Bar, { seq, kind, name, setbacks, to }: Bar): void {
  if (kind !== bar.kind) bar.kind = "mixed";
  const worst = SETBACKS.find((one) => bar.setbacks[one] + setbacks[one] > 0);
  if (worst && bar.setbacks[worst] === 0) Object.assign(bar, { seq, name });
  bar.steps++;
  for (const one of SETBACKS) bar.setbacks[one] += setbacks[one];
  bar.to = Math.max(bar.to, to);
}

export function pathOf({ rows }: Outline): NodeVisit[][] {
  const path: NodeVisit[][] = [];
  let busyUntil = 0;
  const starts = rows.filter(({ type }) => type === "node_started").slice(0, MAX_PATH);
  for (const { seq, end = seq, name, failed } of starts) {
    if (seq > busyUntil) path.push([]);
    path.at(-1)!.push({ seq, name, failed });
    // A node that holds a graph of its own outlasts the nodes inside it, so the earliest end closes the group.
    busyUntil = seq > busyUntil ? end : Math.min(busyUntil, end);
  }
  return path;
}
