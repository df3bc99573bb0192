import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { refusalsOf } from "../gate/support.js";
import { bin, cleanEnv, root, run, scratch, start } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { ownHome, readProof } from "../support/proofs.js";

export const canTrace = spawnSync("strace", ["-f", "--seccomp-bpf", "-e", "execve", "true"]).status === 0;

export const describeTraced = (name, suite) => describeIf(canTrace, "strace, and the right to use ptrace", name, suite);

export const AGENT = join(root, "test/support/shell-agent.js");

/** The starter policy's rules on calls. */
export const RULES = {
  commands: { deny: ["sudo", "git push*--force*", "npm publish"] },
  changes: { deny: [".github/"] },
  reads: { deny: [".env"] },
};

/** A project with these files, in a home of its own. */
export function project(files = {}) {
  const home = realpathSync(scratch());
  const [cwd, log, out] = ["project", "log", "proof.json"].map((name) => join(home, name));
  for (const [name, text] of Object.entries({ ".env": "A=1\n", ".gitignore": "*\n", ...files })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text, { mode: 0o755 });
  }
  const env = { ...ownHome(), HOME: home };
  execFileSync("git", ["init", "-q"], { cwd, env: { ...env, PATH: process.env.PATH } });
  const argsOf = (flags, command) => ["run", "--trace", "--out", out, "--session", log, ...flags, "--", ...command];
  const optionsOf = (steps) => ({ cwd, env: { ...env, STEPS: JSON.stringify(steps) } });
  const agent = [process.execPath, AGENT, log];
  return {
    home,
    cwd,
    log,
    out,
    env,
    run: (steps, flags = [], command = agent) => run("runproof", argsOf(flags, command), optionsOf(steps)),
    /** As one of `describeEachUser`'s users. */
    runAs({ words, own }, steps) {
      for (const folder of [home, env.RUNPROOF_HOME]) own(folder);
      const [program, ...args] = [...words, process.execPath, bin("runproof"), ...argsOf([], agent)];
      return spawnSync(program, args, { cwd, env: cleanEnv(optionsOf(steps).env), encoding: "utf8" });
    },
    start: (steps, flags = []) => start("runproof", argsOf(flags, agent), optionsOf(steps)),
    cli: (...args) => run("runproof", args, { cwd, env }),
    refusals: (policy = RULES) => refusalsOf(out, policy),
    proof() {
      const proof = readProof(out);
      const of = (type) => proof.trace.filter((event) => event.type === type);
      const calls = of("tool_called");
      /** What the kernel saw of the command that starts so, or of `agent`, `helper` or `check`. */
      const saw = (whose) => {
        const seq = calls.find(({ content }) => content.input.command.startsWith(whose))?.seq;
        const event = of("kernel_saw").find(({ by, call_seq }) => (seq ? call_seq === seq : by === whose));
        return { ...event?.content, exit_code: event?.exit_code };
      };
      return { ...proof, of, saw, gaps: of("kernel_gap").map(({ cause }) => cause) };
    },
  };
}
