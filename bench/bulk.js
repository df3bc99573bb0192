// Work that grows with the machine: `run` in a large repository, and sealing a whole history of sessions.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { measure, median } from "./measure.js";
import { table } from "./table.js";
import { writeWorkload } from "./workload.js";

const OURS = fileURLToPath(new URL("..", import.meta.url));
const LOG_A_CALL = `echo '{"type":"tool_called","call_id":"c","tool":"t","input":""}' >../log`;
const COMMIT = "git add -A && git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm Work";

const runproof = (checkout) => [process.execPath, join(checkout, "dist/runproof.js")];
const checkoutsOf = (against) => [["Ours", OURS], ...(against ? [["Theirs", against]] : [])];
const figures = ({ wall, cpu }) => [wall, cpu].map((seconds) => Math.round(1000 * seconds));

/** Runs each job in turn, and gives the median of each. */
function inTurn(runs, jobs) {
  const rounds = Array.from({ length: runs }, () => jobs.map((job) => job()));
  return jobs.map((_, at) => median(rounds.map((round) => round[at])));
}

export function repository(folder, { files, runs, against }) {
  const [home, top] = [join(folder, "large"), join(folder, "large/repository")];
  for (let n = 0; n < files; n++) {
    const part = join(top, `packages/package${Math.floor(n / 1000)}/src/part${Math.floor(n / 20) % 50}`);
    if (n % 20 === 0) mkdirSync(part, { recursive: true });
    writeFileSync(join(part, `module${n}.js`), `export const value = ${n};\n`.repeat(20));
  }
  const sh = (script) => execFileSync("sh", ["-ec", script], { cwd: top, env: { PATH: process.env.PATH, HOME: home } });
  sh(`git init -q; echo '* text=auto' >.gitattributes; ${COMMIT}; git repack -adq --window=0; sleep 1; git status`);
  const timed = (argv) => measure({ argv: ["env", `--chdir=${top}`, ...argv] }, home);
  const run = (checkout, work) => {
    rmSync(join(home, "log"), { force: true });
    return timed([...runproof(checkout), "run", "--session", "../log", "--", "sh", "-c", `${LOG_A_CALL}; ${work}`]);
  };
  const edit = "echo >>packages/package0/src/part0/module0.js; echo >>new.js";

  const rows = checkoutsOf(against).map(([name, checkout]) => [`${name}, the first time`, run(checkout, ":")]);
  const cases = checkoutsOf(against).flatMap(([name, checkout]) => [
    [`${name}, with no change`, () => run(checkout, ":")],
    [`${name}, with an edit and a new file, after a commit`, () => sh(`${edit}; ${COMMIT}`) && run(checkout, edit)],
  ]);
  const status = () => timed(["git", "status"]);
  for (const [name, job] of cases) rows.push([name, ...inTurn(runs, [job, status])]);
  const usual = rows.at(-1)[2];
  return table([
    [`\`runproof run\` on ${files} files`, "Wall ms", "CPU ms", "Times `git status`"],
    ["`git status`", ...figures(usual), "1.0"],
    ...rows.map(([name, ours, gits = usual]) => [name, ...figures(ours), (ours.wall / gits.wall).toFixed(1)]),
  ]);
}

/** Claude Code logs of three calls each. */
function smallLogs(home, count) {
  const logs = join(home, ".claude/projects/-shop");
  mkdirSync(logs, { recursive: true });
  for (let n = 1; n <= count; n++) writeWorkload(join(logs, `session${n}.jsonl`), 3, n);
  return home;
}

export function backlog(folder, { history, logs, runs, against }) {
  const HOME = history ? join(history, "home") : smallLogs(join(folder, "backlog"), logs);
  const RUNPROOF_HOME = join(folder, "backlog-store");
  const importAll = (checkout) => {
    const cost = measure({ argv: [...runproof(checkout), "import", "--all"], env: { HOME, RUNPROOF_HOME } }, folder);
    const proofs = readdirSync(join(RUNPROOF_HOME, "proofs")).length;
    rmSync(RUNPROOF_HOME, { recursive: true });
    return { ...cost, proofs };
  };
  const checkouts = checkoutsOf(against);
  const costs = inTurn(
    runs,
    checkouts.map(
      ([, checkout]) =>
        () =>
          importAll(checkout),
    ),
  );
  return table([
    ["`runproof import --all`", "Proofs", "Wall ms", "CPU ms", "Peak MiB", "Times ours"],
    ...costs.map((cost, at) => [
      ...[checkouts[at][0], cost.proofs, ...figures(cost), Math.round(cost.rss)],
      (cost.wall / costs[0].wall).toFixed(2),
    ]),
  ]);
}
