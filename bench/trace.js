// The time that `run --trace` adds to real test suites, and what a build of very many processes leaves in a proof.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { measure, median } from "./measure.js";
import { table } from "./table.js";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const PROCESSES = 50_000;

/** This repository's own `npm test`, in a copy: its build, and suites that start many commands. */
function ownSuite(cwd) {
  execFileSync("git", ["checkout-index", "--all", `--prefix=${cwd}/`], { cwd: ROOT });
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  return "npm test -- test/receipts/verify.test.js test/proof/verify.test.js test/json/canonical.test.js";
}

/** Little but starting Node and loading modules, which is what tracing slows most. */
function smallSuite(cwd) {
  writeFileSync(join(cwd, "package.json"), '{ "type": "module", "scripts": { "test": "node --test" } }');
  for (let n = 0; n < 20; n++) {
    writeFileSync(join(cwd, `add${n}.js`), `export const add = (a) => a + ${n};`);
    const imports = `import assert from "node:assert"; import test from "node:test"; import { add } from "./add${n}.js";`;
    writeFileSync(join(cwd, `add${n}.test.js`), `${imports} test("adds", () => assert.equal(add(1), ${n + 1}));`);
  }
  return "npm test";
}

/** Runs the command as a check. The shield is off, since it would keep the suite from writing in `node_modules`. */
function record(cwd, command, flags) {
  const home = `${cwd}-home`;
  const out = join(home, `${performance.now()}.json`);
  mkdirSync(home, { recursive: true });
  const runproof = [process.execPath, join(ROOT, "dist/runproof.js"), "run", "--no-shield", "--out", out, ...flags];
  const argv = ["env", `--chdir=${cwd}`, ...runproof, "--check", command];
  const result = measure({ argv, env: { npm_config_update_notifier: "false" } }, home);
  const { context, trace } = JSON.parse(readFileSync(out, "utf8"));
  if (flags.length > 0 && context.kernel !== "whole")
    throw new Error(`The trace in ${out} is not whole.\n${result.said.slice(-1000)}`);
  const programs = trace
    .flatMap(({ content }) => content?.programs ?? [])
    .reduce((sum, { times = 1 }) => sum + times, 0);
  return { ...result, programs, bytes: statSync(out).size };
}

function folderIn(parent, name) {
  mkdirSync(join(parent, name));
  return join(parent, name);
}

export function trace(folder, { runs }) {
  const rows = [["Seconds", "Programs", "Untraced", "Traced", "Added"]];
  for (const [name, make] of Object.entries({
    "RunProof's build and three suites": ownSuite,
    "20 tiny files under `node --test`": smallSuite,
  })) {
    const cwd = folderIn(folder, make.name);
    const command = make(cwd);
    record(cwd, command, []);
    const rounds = Array.from({ length: runs }, () => [[], ["--trace"]].map((flags) => record(cwd, command, flags)));
    const [plain, traced] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
    const added = `${Math.round(100 * (traced.wall / plain.wall - 1))}%`;
    rows.push([name, `${traced.programs}`, plain.wall.toFixed(2), traced.wall.toFixed(2), added]);
  }
  return `\`npm test\` as the check of a run, with and without \`--trace\`:\n\n${table(rows)}`;
}

export function traceSize(folder) {
  const rows = [["Processes", "Seconds", "Peak MiB", "Proof, kB"]];
  for (const count of [PROCESSES / 10, PROCESSES]) {
    const command = `mkdir out; seq -f out/%g.o ${count} | xargs -n 1 -P 2 touch`;
    const { programs, wall, rss, bytes } = record(folderIn(folder, `build-${count}`), command, ["--trace"]);
    rows.push([`${programs}`, wall.toFixed(1), rss.toFixed(0), (bytes / 1000).toFixed(0)]);
  }
  return `A traced build in which each process makes a file of its own:\n\n${table(rows)}`;
}
