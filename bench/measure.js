// Runs a contender's command as a whole process, with no network and none of the caller's environment.
import { spawnSync } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";

const OFFLINE = ["unshare", "--net", ...(process.getuid?.() === 0 ? [] : ["--map-root-user"])];

export const canMeasure = () => spawnSync("time", ["--format=%M", ...OFFLINE, "true"]).status === 0;

/** Wall and CPU time are in seconds, peak RSS in MiB; the last two cover threads and children. `home` is scratch. */
export function attempt({ argv, stdin = devNull, env }, home) {
  const report = join(home, "usage.txt");
  const input = openSync(stdin, "r");
  const started = performance.now();
  const { status, stdout, stderr } = spawnSync(
    "time",
    ["--quiet", "--format=%U %S %M", `--output=${report}`, ...OFFLINE, ...argv],
    {
      stdio: [input, "pipe", "pipe"],
      env: { PATH: process.env.PATH, HOME: home, ...env },
      maxBuffer: Infinity,
    },
  );
  const wall = (performance.now() - started) / 1000;
  closeSync(input);
  const [user, system, kib] = readFileSync(report, "utf8").split(" ").map(Number);
  return { status, said: `${stdout}${stderr}`, wall, cpu: user + system, rss: kib / 1024 };
}

/** The run with the median wall time. */
export const median = (runs) => runs.toSorted((a, b) => a.wall - b.wall)[runs.length >> 1];

/** As `attempt`, for a command that must succeed, or end with its `status`. */
export function measure(command, home) {
  const result = attempt(command, home);
  if (result.status !== (command.status ?? 0))
    throw new Error(`${command.argv.join(" ")} exited ${result.status}\n${result.said.slice(0, 4000)}`);
  return result;
}
