// The time that the shield adds to `runproof run`, with an agent that does nothing but log one call.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { table } from "./table.js";

const RUNPROOF = fileURLToPath(new URL("../dist/runproof.js", import.meta.url));
const PAIRS_A_ROUND = 10;
const AGENT = ["sh", "-c", `echo '{"type":"tool_called","call_id":"c","tool":"t","input":""}' >../log`];

const median = (times) => times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)];

function timeRun(place, flags, shielded) {
  const out = join(place.env.HOME, "proof.json");
  for (const path of [out, join(place.env.HOME, "log")]) rmSync(path, { force: true });
  const args = ["run", "--session", "../log", "--out", out, ...flags, ...(shielded ? [] : ["--no-shield"])];
  const start = performance.now();
  execFileSync(process.execPath, [RUNPROOF, ...args, "--", ...AGENT], { ...place, stdio: "ignore" });
  const ms = performance.now() - start;
  if (Boolean(JSON.parse(readFileSync(out, "utf8")).context.shielded) !== shielded) throw new Error("No shield here.");
  return ms;
}

export function shield(folder, { runs }) {
  const env = { PATH: process.env.PATH, HOME: join(folder, "shield") };
  const [plain, repository] = ["plain", "repository"].map((name) => ({ cwd: join(env.HOME, name), env }));
  for (const { cwd } of [plain, repository]) mkdirSync(cwd, { recursive: true });
  for (let file = 0; file < 100; file++) writeFileSync(join(repository.cwd, `${file}.js`), `export default ${file};\n`);
  const commit = "git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm Start";
  execFileSync("sh", ["-c", commit], repository);

  const rows = [["Milliseconds, median", "`--no-shield`", "Shielded", "Added"]];
  const cases = [
    ["Outside a repository", plain, []],
    ["In a repository of 100 files", repository, []],
    ["The same, with a check", repository, ["--check", "true"]],
  ];
  for (const [name, place, flags] of cases) {
    const pairs = Array.from({ length: PAIRS_A_ROUND * runs }, () =>
      [false, true].map((on) => timeRun(place, flags, on)),
    );
    const figures = [([bare]) => bare, ([, shielded]) => shielded, ([bare, shielded]) => shielded - bare];
    rows.push([name, ...figures.map((figure) => median(pairs.map(figure)).toFixed(0))]);
  }
  return `${PAIRS_A_ROUND * runs} pairs of runs, as ${process.geteuid() === 0 ? "root" : "an ordinary user"}:\n\n${table(rows)}`;
}
