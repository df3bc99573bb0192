// `runproof stats` beside ccusage, on a history of Claude Code's logs and on ten times that history.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { installPinned } from "../scripts/install-pinned.js";
import { ours } from "./contenders.js";
import { measure, median } from "./measure.js";
import { table } from "./table.js";

const CCUSAGE = "20.0.24";
const LOGS = ".claude/projects";
const SHIFT_MS = 50 * 86_400_000;

/** Each figure's name, and its member in our JSON and in ccusage's. */
const FIGURES = [
  ["In", "inputTokens", "inputTokens"],
  ["Out", "outputTokens", "outputTokens"],
  ["Cache read", "cacheReadTokens", "cacheReadTokens"],
  ["Cache write", "cacheWriteTokens", "cacheCreationTokens"],
  ["Cost", "cost", "totalCost"],
];

/** With other ids and earlier times, so that neither tool takes it for a copy. Copy 0 is the text as it was. */
function disguised(text, copy) {
  if (copy === 0) return text;
  const shifted = (hex) => ((Number.parseInt(hex, 16) + copy) % 256).toString(16).padStart(2, "0");
  return text
    .replace(/[\da-f]{2}(?=-[\da-f]{4}-[\da-f]{4}-[\da-f]{4}-[\da-f]{12})/g, shifted)
    .replace(/"(msg|req|toolu)_/g, `"$1_${copy}`)
    .replace(/"timestamp": ?"(\d{4}-[\d-]{5}T[\d:.]+Z)"/g, (_, time) => {
      return `"timestamp":"${new Date(Date.parse(time) - copy * SHIFT_MS).toISOString()}"`;
    });
}

/** A home with that many copies of each log, all imported. */
function prepare(home, history, copies) {
  const done = join(home, "prepared");
  if (existsSync(done)) return;
  const from = join(history, "home", LOGS);
  for (const name of readdirSync(from, { recursive: true }).filter((name) => name.endsWith(".jsonl"))) {
    const text = readFileSync(join(from, name), "latin1");
    for (let copy = 0; copy < copies; copy++) {
      const path = join(home, LOGS, disguised(name, copy));
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, disguised(text, copy), "latin1");
    }
  }
  measure({ argv: ours("runproof", "import", "--all") }, home);
  writeFileSync(done, "");
}

export function stats(folder, { history, keep = folder, runs }) {
  const peer = installPinned("ccusage", { ccusage: CCUSAGE }, ["--ignore-scripts"]);
  const commands = [ours("runproof", "stats"), [join(peer, "node_modules/.bin/ccusage"), "daily", "--offline"]];
  const [times, totals] = [[], []];
  for (const [name, copies] of Object.entries({ one: 1, ten: 10 })) {
    const home = join(keep, name, "home");
    prepare(home, history, copies);
    rmSync(join(home, ".local/share/runproof/state/cache"), { recursive: true, force: true });
    const cold = measure({ argv: commands[0] }, home);
    const [{ total }, { totals: theirs }] = commands.map((argv) =>
      JSON.parse(measure({ argv: [...argv, "--json"] }, home).said),
    );
    const rounds = Array.from({ length: runs }, () => commands.map((argv) => measure({ argv }, home)));
    const [warm, other] = [0, 1].map((at) => median(rounds.map((round) => round[at])));
    const ms = [cold, warm, other].map(({ wall }) => Math.round(1000 * wall));
    times.push([
      total.runs,
      ...ms,
      (other.wall / warm.wall).toFixed(1),
      ...[warm, other].map(({ rss }) => Math.round(rss)),
    ]);
    totals.push([`\`stats\`, ${total.runs} sessions`, ...FIGURES.map(([, member]) => +total[member].toFixed(2))]);
    totals.push(["ccusage", ...FIGURES.map(([, , member]) => +theirs[member].toFixed(2))]);
  }
  const titles = ["Sessions", "First ms", "Warm ms", `ccusage ${CCUSAGE} ms`, "Times faster", "MiB", "ccusage MiB"];
  return `${table([titles, ...times])}\n\n${table([["Totals", ...FIGURES.map(([name]) => name)], ...totals])}`;
}
