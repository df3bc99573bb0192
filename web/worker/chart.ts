// Lays a run out as bars. However long the run, the chart stays small: bars that would share a column are merged.
import type { Bar, Track, Visit } from "../protocol.ts";
import type { Outline, OutlineRow } from "./outline.ts";

const COLUMNS = 240;
const MAX_LANES = 6;
const MAX_SUB_AGENTS = 6;
const MAX_PATH = 60;

const TRACKS = { messages: "Messages", nodes: "Nodes", calls: "Calls", checks: "Checks" };
const ORDER = new Map([
  [TRACKS.messages, 0],
  [TRACKS.nodes, 1],
  [TRACKS.calls, 2],
  [TRACKS.checks, 4],
]);
const SUB_AGENTS_RANK = 3;

/** `placeOf` gives an event's place on the axis. */
export function chartOf(
  { rows, rowOf }: Outline,
  placeOf: (seq: number) => number,
  from: number,
  span: number,
): Track[] {
  const tracks = new Map<string, { lanes: Bar[][]; busyUntil: number[] }>();
  const subAgents = new Map<number, string>();
  const shareOf = (seq: number): number => Math.min(Math.max((placeOf(seq) - from) / span || 0, 0), 1);

  function trackOf({ type, kind, parent }: OutlineRow): string | undefined {
    if (parent !== undefined && rowOf[parent]?.kind === "agent") {
      if (subAgents.size < MAX_SUB_AGENTS) subAgents.set(parent, `Sub-agent #${parent}`);
      return subAgents.get(parent) ?? "More sub-agents";
    }
    if (kind === "other" || type === "node_ended") return undefined;
    if (type === "check") return TRACKS.checks;
    return kind === "message" ? TRACKS.messages : kind === "node" ? TRACKS.nodes : TRACKS.calls;
  }

  for (const row of rows) {
    const trackName = trackOf(row);
    if (trackName === undefined) continue;
    if (!tracks.has(trackName)) tracks.set(trackName, { lanes: [], busyUntil: [] });
    const { lanes, busyUntil } = tracks.get(trackName)!;
    const { seq, end = seq, kind, name, failed } = row;
    const bar: Bar = { seq, kind, name, failed, from: shareOf(seq), to: Math.max(shareOf(seq), shareOf(end)) };

    const free = lanes.findIndex((lane, index) => busyUntil[index]! < seq && lane.at(-1)!.to <= bar.from);
    const index = free >= 0 ? free : Math.min(lanes.length, MAX_LANES - 1);
    busyUntil[index] = end;
    lanes[index] ??= [];
    const last = lanes[index].at(-1);
    const crowded = last && rows.length > COLUMNS && (bar.from - last.from) * COLUMNS < 1;
    if (!crowded) lanes[index].push(bar);
    else Object.assign(last, failed && !last.failed && { seq, name, failed }, { to: Math.max(last.to, bar.to) });
  }

  const rank = (name: string): number => ORDER.get(name) ?? SUB_AGENTS_RANK;
  return [...tracks].map(([name, { lanes }]) => ({ name, lanes })).sort((a, b) => rank(a.name) - rank(b.name));
}

export function pathOf({ rows }: Outline): Visit[][] {
  const path: Visit[][] = [];
  let busyUntil = 0;
  for (const { seq, end = seq, name, failed } of rows
    .filter(({ type }) => type === "node_started")
    .slice(0, MAX_PATH)) {
    if (seq > busyUntil) path.push([]);
    path.at(-1)!.push({ seq, node: name, failed });
    // A node that holds a graph of its own outlasts the nodes inside it, so the earliest end closes the group.
    busyUntil = seq > busyUntil ? end : Math.min(busyUntil, end);
  }
  return path;
}
