// How fast each contender writes and verifies. Rounds are interleaved, so that a busy moment falls on everyone alike.
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { measure, median } from "./measure.js";
import { table } from "./table.js";
import { writeWorkload } from "./workload.js";

const STEPS = ["write", "verify"];
const ONE_CORE = "verify on one core";
const SMALL_CALLS = 50;
const SMALL_ROUNDS_PER_RUN = 5;

function onOneCore({ argv, ...command }) {
  const [, core] = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"));
  return { ...command, argv: ["taskset", "--cpu-list", core, ...argv] };
}

function writeAndVerify(contender, session, folder, { oneCore } = {}) {
  const home = mkdtempSync(join(folder, "round-"));
  const out = join(home, "evidence");
  const write = { ...measure(contender.write(session, out), home), bytes: statSync(out).size };
  const verify = measure(contender.verify(out), home);
  const alone = oneCore && { [ONE_CORE]: measure(onOneCore(contender.verify(out)), home) };
  rmSync(home, { recursive: true });
  return { write, verify, ...alone };
}

const summarise = (contender, rounds) => ({
  ...contender,
  ...Object.fromEntries(Object.keys(rounds[0]).map((step) => [step, median(rounds.map((round) => round[step]))])),
});

/** The contenders' indexes. Every other round is in reverse, so that neither of two neighbours always goes first. */
const orderOf = (contenders, round) => (round % 2 ? [...contenders.keys()] : [...contenders.keys()].reverse());

/** No table, or one that holds ours against another checkout's. */
function against(results, title, steps = STEPS) {
  const rows = results
    .filter(({ kind }) => kind === "theirs")
    .flatMap((theirs) => {
      const ours = results.find(({ name }) => name === theirs.ourName);
      const ratiosOf = (step) => ["wall", "cpu", "rss"].map((key) => (ours[step][key] / theirs[step][key]).toFixed(2));
      return steps.map((step) => [`${ours.name}: ${step}`, ...ratiosOf(step)]);
    });
  return rows.length > 0 ? [table([[`${title}, ours / theirs`, "Wall", "CPU", "Peak memory"], ...rows])] : [];
}

function stepTable(results, step, calls) {
  const fastest = (...kinds) =>
    results.filter(({ kind }) => kinds.includes(kind)).sort((a, b) => a[step].wall - b[step].wall)[0];
  const rivals = [fastest("npm"), fastest("npm", "native")];
  const rows = results.map(({ name, kind, [step]: { wall, cpu, rss, bytes } }) => [
    name,
    wall.toFixed(2),
    cpu.toFixed(2),
    Math.round(calls / wall).toLocaleString("en"),
    rss.toFixed(0),
    bytes === undefined ? "" : (bytes / 1e6).toFixed(1),
    ...rivals.map((rival) =>
      kind === "ours" && rival
        ? `${(rival[step].wall / wall).toFixed(2)}x ${rival.name}, CPU ${(rival[step].cpu / cpu).toFixed(2)}x`
        : "",
    ),
  ]);
  return table([
    [step, "Wall s", "CPU s", "Calls/s", "Peak MiB", "Output MB", "vs fastest npm peer", "vs fastest peer"],
    ...rows,
  ]);
}

export function speed(contenders, folder, { calls, seed, runs }) {
  const session = writeWorkload(join(folder, "session.jsonl"), calls, seed);
  const rounds = contenders.map(() => []);
  for (let round = 1; round <= runs; round++) {
    for (const index of orderOf(contenders, round)) {
      const contender = contenders[index];
      if (contender.slow && round > 1) continue;
      if (process.stderr.isTTY) console.error(`round ${round} of ${runs}: ${contender.name}`);
      rounds[index].push(writeAndVerify(contender, session, folder, { oneCore: true }));
    }
  }
  const results = contenders.map((contender, index) => summarise(contender, rounds[index]));
  const once = contenders.filter(({ slow }) => slow).map(({ name }) => `; ${name} runs once`);
  const steps = [...STEPS, ONE_CORE];
  const size = (statSync(session).size / 1e6).toFixed(1);
  return [
    `${calls.toLocaleString("en")} calls, ${size} MB, seed ${seed}. Median of ${runs} by wall time${once.join("")}.`,
    ...steps.map((step) => stepTable(results, step, calls)),
    ...against(results, "speed", steps),
  ].join("\n\n");
}

export function startUp(contenders, folder, { seed, runs }) {
  const session = writeWorkload(join(folder, "small.jsonl"), SMALL_CALLS, seed);
  const bareRounds = [];
  const rounds = contenders.map(() => []);
  for (let round = 1; round <= runs * SMALL_ROUNDS_PER_RUN; round++) {
    bareRounds.push(measure({ argv: [process.execPath, "-e", "0"] }, folder));
    for (const index of orderOf(contenders, round))
      rounds[index].push(writeAndVerify(contenders[index], session, folder));
  }
  const results = contenders.map((contender, index) => summarise(contender, rounds[index]));
  const bare = median(bareRounds).wall;
  const ms = (seconds) => Math.round(seconds * 1000);
  const rows = results.map((result) => [
    result.name,
    ...STEPS.flatMap((step) => [ms(result[step].wall), ms(result[step].wall - bare)]),
  ]);
  return [
    `Start-up, on ${SMALL_CALLS} calls. Median of ${bareRounds.length}; \`node -e 0\` takes ${ms(bare)} ms.`,
    table([["start-up", "Write ms", "Over node", "Verify ms", "Over node"], ...rows]),
    ...against(results, "start-up"),
  ].join("\n\n");
}
