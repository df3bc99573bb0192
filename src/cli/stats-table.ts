// Totals as a table with bars. In a narrow terminal it gives up columns before it cuts names short.
import type { Figures, Group, Key } from "../review/stats/groups.ts";
import { fit, widthOf } from "./columns.ts";
import { colours } from "./verdict.ts";

type Column = [title: string, cell: (row: Figures) => string];

const GAP = "  ";
const [LEAST_BAR, MOST_BAR, LEAST_NAMES] = [6, 30, 26];

const whole = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

/** To three figures. */
function brief(count: number): string {
  const rounded = Number(count.toPrecision(3));
  const power = Math.min(4, Math.floor((String(BigInt(rounded)).length - 1) / 3));
  return power === 0 ? String(count) : `${(rounded / 1000 ** power).toPrecision(3)}${" kMBT"[power]}`;
}

const tokensOf = (row: Figures): number =>
  row.inputTokens + row.outputTokens + row.cacheReadTokens + row.cacheWriteTokens;

function dollars(row: Figures): string {
  if (tokensOf(row) === row.unpricedTokens) return row.unpricedTokens > 0 ? "no price" : "-";
  if (row.cost > 0 && row.cost < 0.005 && row.unpricedTokens === 0) return "<$0.01";
  const [units, cents] = row.cost.toFixed(2).split(".");
  return `${row.unpricedTokens > 0 ? "≥" : ""}$${whole(Number(units))}.${cents}`;
}

const RUNS: Column = ["Runs", ({ runs }) => whole(runs)];
const CALLS: Column = ["Calls", ({ calls }) => whole(calls)];
const FAILURES: Column = ["Failures", ({ failures }) => whole(failures)];
const TOKENS: Column = ["Tokens", (row) => brief(tokensOf(row))];
const COST: Column = ["Cost", dollars];
const EACH_KIND: Column[] = [
  ["In", (row) => brief(row.inputTokens)],
  ["Out", (row) => brief(row.outputTokens)],
  ["Cache read", (row) => brief(row.cacheReadTokens)],
  ["Cache write", (row) => brief(row.cacheWriteTokens)],
];

/** The first that fits is used. */
const LAYOUTS = [
  [RUNS, CALLS, FAILURES, ...EACH_KIND, COST],
  [RUNS, CALLS, FAILURES, TOKENS, COST],
  [RUNS, CALLS, TOKENS, COST],
  [RUNS, CALLS, COST],
  [RUNS, COST],
];

const widest = (cells: string[]): number => cells.reduce((most, cell) => Math.max(most, widthOf(cell)), 0);

const sum = (widths: number[]): number => widths.reduce((all, width) => all + width + GAP.length, 0);

function barOf(share: number, width: number): string {
  const eighths = Math.ceil(8 * share * width);
  return "█".repeat(eighths >> 3) + " ▏▎▍▌▋▊▉"[eighths & 7]!.trim();
}

/** Printable lines. Without a terminal's `width` there are all the columns, and no bars. */
export function statsTable(keys: Key[], groups: Group[], total: Figures, width?: number): string[] {
  const names = keys.map((key, at) => [
    key[0]!.toUpperCase() + key.slice(1),
    ...groups.map((group) => fit(group[key] || "(unknown)", 200)),
    at === 0 ? "Total" : "",
  ]);
  const nameWidths = names.map(widest);
  const roomBeside = (columns: string[][]): number => (width ?? Infinity) - sum(columns.map(widest));
  const layouts = LAYOUTS.map((layout) => layout.map(([title, cell]) => [title, ...groups.map(cell), cell(total)]));
  const needed = Math.min(sum(nameWidths), LEAST_NAMES * keys.length) + LEAST_BAR;
  const columns = layouts.find((layout) => roomBeside(layout) >= needed) ?? layouts.at(-1)!;
  while (sum(nameWidths) + LEAST_BAR > roomBeside(columns) && Math.max(...nameWidths) > 2)
    nameWidths[nameWidths.indexOf(Math.max(...nameWidths))]!--;
  const barWidth = width ? Math.max(0, Math.min(MOST_BAR, roomBeside(columns) - sum(nameWidths))) : 0;

  const measures = [({ cost }: Figures) => cost, tokensOf, ({ calls }: Figures) => calls];
  const sizes = groups.map(measures.find((measure) => measure(total) > 0) ?? (({ runs }) => runs));
  const largest = sizes.reduce((most, size) => Math.max(most, size), 0);
  const widths = columns.map(widest);
  return names[0]!.map((_, row) => {
    const left = names.map((cells, at) => {
      const name = fit(cells[row]!, nameWidths[at]!);
      return name + " ".repeat(Math.max(0, nameWidths[at]! - widthOf(name)));
    });
    const line = [...left, ...columns.map((cells, at) => cells[row]!.padStart(widths[at]!))].join(GAP);
    if (row === 0 || row > groups.length) return colours.bold(line);
    const bar = barOf(sizes[row - 1]! / largest, barWidth);
    return bar ? line + GAP + colours.cyan(bar) : line;
  });
}
