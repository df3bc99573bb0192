import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import { CannotStartError, codeOf } from "../../lib/errors.ts";
import { type Account, withRightsOf } from "../../store/account.ts";
import { type Process, processes } from "./processes.ts";
import type { SignalRelay } from "./signals.ts";

const TICK_MS = 50;
/** How long processes get to wind up before anything is said of them, and after a signal to stop waiting. */
const GRACE_MS = 2000;

export function cannotStart(program: string | undefined, error: unknown): CannotStartError {
  const reasons: Record<string, string> = { ENOENT: "no such command", EACCES: "permission denied" };
  return new CannotStartError(`cannot start ${program}: ${reasons[codeOf(error) ?? ""] ?? codeOf(error)}`);
}

export interface JobOptions {
  account: Account;
  signals: SignalRelay;
  /** How long to wait, once the command has exited by itself, for processes of its group that show no activity. */
  lingerMs: number;
  warn(message: string): void;
}

export interface Exit {
  /** As a shell gives it: 128 and the number for a signal. */
  code: number;
  signal: NodeJS.Signals | null;
}

export const exitCodeOf = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

/**
 * A command and the processes that it starts. Node can give a child a process group only with a new session, which
 * would cost it the terminal. So it stays in the recorder's group, where job control works as if it ran alone, and its
 * processes are told from the others there by descent or, once orphaned, by a variable that they inherit.
 */
export class Job {
  readonly child: ChildProcess;
  /** Its processes, in whatever group, at the last look. */
  members: Process[] = [];
  /** All other processes. */
  others: Process[] = [];
  readonly #options: JobOptions;
  readonly #mark = randomUUID();
  /** For each living process that has been judged, whether it is a member. */
  #judged: Map<number, boolean>;
  #group: number | undefined;
  #exit: Exit | undefined;
  #giveUpAt = Infinity;

  static async start(command: readonly string[], stdio: StdioOptions, options: JobOptions): Promise<Job> {
    try {
      const job = new Job(command, stdio, options);
      await once(job.child, "spawn");
      return job;
    } catch (error) {
      throw cannotStart(command[0], error);
    }
  }

  private constructor([program = "", ...args]: readonly string[], stdio: StdioOptions, options: JobOptions) {
    this.#options = options;
    const before = processes.list();
    this.#judged = new Map(before.map(({ pid }) => [pid, false]));
    this.#group = before.find(({ pid }) => pid === process.pid)?.group;
    const { env } = options.account;
    // Added to, so that a recorder around this one still knows its own.
    const RUNPROOF_JOB = `${env.RUNPROOF_JOB ?? ""} ${this.#mark}`.trim();
    this.child = spawn(program, args, { ...options.account, env: { ...env, RUNPROOF_JOB }, stdio });
    if (this.child.pid) this.#judged.set(this.child.pid, true);
    this.child.on("exit", (code, signal) => {
      this.#exit = { code: signal ? exitCodeOf(signal) : code!, signal };
    });
    options.signals.listener = (signal, delivered) => this.#signalled(signal, delivered);
  }

  /** Waits for the command, then for the rest of its group. `tick` is called throughout, and says if it saw activity. */
  async wait(tick: () => boolean | Promise<boolean>): Promise<Exit> {
    const { lingerMs, warn } = this.#options;
    let [activeAt, runningAt] = [performance.now(), performance.now()];
    let told = false;
    for (;;) {
      const exit = this.#exit;
      const started = performance.now();
      this.#look();
      const cost = performance.now() - started;
      if ((await tick()) || !exit) activeAt = performance.now();
      if (exit) {
        const left = this.#inGroup();
        // What outlives a killed launcher is the agent itself, however long it is silent.
        const idle = !exit.signal && performance.now() - activeAt >= lingerMs;
        if (left.length === 0 || idle || performance.now() > this.#giveUpAt) return exit;
        if (!told && performance.now() - runningAt > GRACE_MS) {
          told = true;
          warn(`the command has ended; waiting for ${describe(left)}, which it started. Ctrl-C stops waiting`);
        }
      } else {
        runningAt = performance.now();
        this.#followSuspension();
      }
      await sleep(Math.max(TICK_MS, Math.min(1000, 10 * cost)));
    }
  }

  /** The command's processes that share the recorder's group. The others made themselves independent. */
  #inGroup(): Process[] {
    return this.members.filter(
      ({ group, pid }) => group === this.#group || group === this.child.pid || pid === this.child.pid,
    );
  }

  #look(): void {
    const all = processes.list();
    const earlier = this.#judged;
    const judged = new Map<number, boolean>();
    const isMarked = (pid: number): boolean =>
      withRightsOf(this.#options.account, () => processes.environmentOf(pid)).includes(this.#mark);
    for (const { pid, parent } of all) {
      judged.set(pid, earlier.get(pid) ?? (judged.get(parent) || earlier.get(parent) || isMarked(pid)));
    }
    this.#judged = judged;
    this.members = all.filter(({ pid }) => judged.get(pid));
    this.others = all.filter(({ pid }) => !judged.get(pid));
  }

  #signalled(signal: NodeJS.Signals, delivered: boolean): void {
    if (this.#exit && this.#options.signals.ending) this.#giveUpAt = performance.now() + GRACE_MS;
    this.#look();
    for (const { pid, group } of this.#inGroup()) {
      try {
        if (!delivered || group !== this.#group) process.kill(pid, signal);
      } catch {
        // It has just gone.
      }
    }
  }

  /** A full-screen program reads Ctrl-Z as a key and may stop only itself. The shell waits for the recorder to stop. */
  #followSuspension(): void {
    const isStopped = (): boolean => this.members.some(({ pid, stopped }) => stopped && pid === this.child.pid);
    if (!isatty(0) || !isStopped()) return;
    // The last look may be from before the recorder itself was stopped and continued.
    this.#look();
    if (isStopped()) process.kill(0, "SIGTSTP");
  }
}

export const describe = (some: Process[]): string =>
  some.map(({ pid, command }) => `${command()[0]} (process ${pid})`).join(", ");
