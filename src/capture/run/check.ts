// The recorder's own checks: commands that it runs after the agent, and signs with the tree that they ran on.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import type { GitState } from "../../format/events.ts";
import { UsageError } from "../../lib/errors.ts";
import type { LiveRecorder } from "../../seal/live-recorder.ts";
import type { Masker } from "../../seal/masking/masker.ts";
import { ShownOutput } from "../../seal/masking/shown-output.ts";
import type { KernelRecord } from "../kernel/kernel-record.ts";
import { exitCodeOf, type Fault, settlesWithin } from "../process/child.ts";
import { Job, type JobOptions } from "../process/job.ts";

/** Of a check's output a proof keeps this much from the start, and as much from the end. */
const KEPT_BYTES = 128 * 1024;

/** Debian's and Ubuntu's `/bin/sh` may have no `pipefail`. */
const PIPE_SHELLS = [["/bin/sh"], ["bash", "--posix"]].map((shell) => [...shell, "-o", "pipefail"]);

export interface PreparedCheck {
  command: string;
  shell: string[];
}

/** Finds each check's shell, and its faults, before the agent is given any work. */
export async function prepareChecks(commands: string[], warn: JobOptions["warn"]): Promise<PreparedCheck[]> {
  const checks: PreparedCheck[] = [];
  for (const command of commands) {
    if (!command.trim()) throw new UsageError("a check is empty, and would pass whatever happened");
    const shell = /(?<!\|)\|(?!\|)/.test(command) ? PIPE_SHELLS.find(works) : ["/bin/sh"];
    if (!shell) throw new UsageError("a check with a pipe needs bash, or a /bin/sh that has pipefail");
    checks.push({ command, shell });
    // Most checks are one plain command, and loading the parser would only delay the agent.
    if (!/[;&|\n#!`(]/.test(command)) continue;
    const hidden = (await import("../../model/shell/hidden-failure.ts")).hiddenFailure(command, true);
    if (hidden) warn(`the gate will not count the check "${command}", since ${hidden.reason}. ${hidden.remedy}`);
  }
  return checks;
}

const works = ([program, ...args]: string[]): boolean => spawnSync(program!, [...args, "-c", ":"]).status === 0;

interface CheckedRun {
  git: GitState | undefined;
  gitState(): Promise<GitState | undefined>;
  kernel: KernelRecord | undefined;
}

/** Records each check with the tree that it began on, which for the first is `git`. Gives the final tree. */
export async function recordChecks(
  checks: PreparedCheck[],
  recorder: LiveRecorder,
  { git, gitState, kernel }: CheckedRun,
  options: JobOptions,
): Promise<{ git: GitState | undefined; faults: Fault[] }> {
  const faults: Fault[] = [];
  for (const check of checks) {
    const { command } = check;
    const { ending } = options.signals;
    if (ending) {
      faults.push({ exitCode: exitCodeOf(ending), reason: `${ending} came before the check "${command}" could run` });
      continue;
    }
    const { exit_code, output } = await runCheck(
      check,
      { ...options, tracer: kernel?.tracerFor("check") },
      recorder.masker,
    );
    recorder.record({ type: "check", command, exit_code, output, git, strict: true });
    kernel?.flush();
    recorder.flush();
    const hint = exit_code === exitCodeOf("SIGPIPE") ? " (a command was cut short by one that stopped reading it)" : "";
    if (exit_code !== 0)
      faults.push({ exitCode: exit_code, reason: `the check "${command}" exited with ${exit_code}${hint}` });
    const before = git?.tree;
    git = await gitState();
    if (git?.tree !== before) options.warn(`files changed during "${command}", so it did not check the final tree`);
  }
  return { git, faults };
}

/** Its output is shown on standard error, since standard output is the agent's. */
async function runCheck({ command, shell }: PreparedCheck, options: JobOptions, masker: Masker | undefined) {
  // One pipe for both streams keeps their order.
  const job = await Job.start([...shell, "-ec", `exec 2>&1; ${command}`], ["ignore", "pipe", "inherit"], options);
  const stream = job.child.stdout!;
  const excerpt = new OutputExcerpt();
  const shown = new ShownOutput(command, masker, (text) => process.stderr.write(text));
  const closed = once(stream, "close");
  stream.on("data", (chunk: Buffer) => {
    excerpt.add(chunk);
    shown.add(chunk);
  });
  const { code } = await job.wait(() => false);
  // A daemon that it started may hold the pipe open.
  await settlesWithin(1000, closed);
  stream.destroy();
  shown.end();
  return { exit_code: code, output: excerpt.text() };
}

class OutputExcerpt {
  #start = Buffer.alloc(0);
  #end = Buffer.alloc(0);
  #bytes = 0;

  add(chunk: Buffer): void {
    const room = KEPT_BYTES - this.#start.length;
    if (room > 0) this.#start = Buffer.concat([this.#start, chunk.subarray(0, room)]);
    this.#end = Buffer.concat([this.#end, chunk.subarray(room)]).subarray(-KEPT_BYTES);
    this.#bytes += chunk.length;
  }

  text(): string {
    if (this.#bytes <= 2 * KEPT_BYTES) return Buffer.concat([this.#start, this.#end]).toString();
    // Only whole lines, since half a secret would not be recognised and masked.
    const start = this.#start.subarray(0, this.#start.lastIndexOf("\n") + 1);
    const end = this.#end.subarray(this.#end.indexOf("\n") + 1 || KEPT_BYTES);
    return `${start}[${this.#bytes - start.length - end.length} bytes left out]\n${end}`;
  }
}
