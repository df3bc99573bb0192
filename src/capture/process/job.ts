import type { ChildProcess, StdioOptions } from "node:child_process";
import { randomUUID } from "node:crypto";
import { isatty } from "node:tty";
import { type Account, withRightsOf } from "../../store/account.ts";
import { exitCodeOf, type Fault, startChild } from "./child.ts";
import { type Process, processes } from "./processes.ts";
import type { SignalRelay } from "./signals.ts";

const TICK_MS = 50;
/** How long leftover processes get to exit before a warning names them, and after a signal ends the wait. */
const GRACE_MS = 2000;

export interface JobOptions {
  account: Account;
  signals: SignalRelay;
  /** How long to wait, once the command has exited by itself, for processes of its group that show no activity. */
  lingerMs: number;
  tracer?: JobTracer;
  warn(message: string): void;
}

/** Follows one job's processes. */
export interface JobTracer {
  /** These start a command traced, and as the same process. */
  words: string[];
  started(pid: number): void;
  isTracer(process: Process): boolean;
  /** Whether the command's own process is stopped, which the system does not show of one that is traced. */
  isStopped(): boolean;
  /** Waits a moment for the tracer to end, as it does once no process is left. */
  ended(): Promise<void>;
}

interface JobExit {
  /** As a shell gives it: 128 and the number for a signal. */
  code: number;
  signal: NodeJS.Signals | null;
}

export const faultsOf = (who: string, { code, signal }: JobExit): Fault[] =>
  code === 0 ? [] : [{ exitCode: code, reason: `${who} ${signal ? `was ended by ${signal}` : `exited with ${code}`}` }];

/**
 * A command and the processes that it starts. Node can give a child a process group only with a new session, which
 * would cost it the terminal. So it stays in the recorder's group, where job control works as if it ran alone, and its
 * processes are told from the others there by descent or, once orphaned, by a variable that they inherit
 * or by the shield that they are in.
 */
export class Job {
  readonly child: ChildProcess;
  /** Its processes, in whatever group, at the last look. */
  members: Process[] = [];
  /** All other processes. */
  others: Process[] = [];
  readonly #options: JobOptions;
  readonly #mark: string;
  /** For each living process that has been judged, whether it is a member. */
  #judged: Map<number, boolean>;
  readonly #group: number | undefined;
  #exit: JobExit | undefined;
  #giveUpAt = Infinity;
  #wake: (() => void) | undefined;

  static async start(command: readonly string[], stdio: StdioOptions, options: JobOptions): Promise<Job> {
    const [before, mark] = [processes.list(), randomUUID()];
    const { account } = options;
    // An outer recorder's mark stays, so that it still recognises its own processes.
    const env = { ...account.env, RUNPROOF_JOB: `${account.env.RUNPROOF_JOB ?? ""} ${mark}`.trim() };
    const child = await startChild({ ...account, env }, command, { stdio }, options.tracer?.words);
    options.tracer?.started(child.pid!);
    return new Job(child, mark, before, options);
  }

  private constructor(child: ChildProcess, mark: string, before: Process[], options: JobOptions) {
    this.child = child;
    this.#mark = mark;
    this.#options = options;
    this.#judged = new Map(before.map(({ pid }) => [pid, false])).set(child.pid!, true);
    this.#group = before.find(({ pid }) => pid === process.pid)?.group;
    this.child.on("exit", (code, signal) => {
      this.#exit = { code: signal ? exitCodeOf(signal) : code!, signal };
      this.#wake?.();
    });
    options.signals.listener = (signal, delivered) => this.#signalled(signal, delivered);
  }

  /** Waits for the command, then for the rest of its group. `tick` is called throughout, and reports activity. */
  async wait(tick: () => boolean | Promise<boolean>): Promise<JobExit> {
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
        // If a signal killed the command, that may have been only a launcher, and what is left is the agent itself.
        const idle = !exit.signal && performance.now() - activeAt >= lingerMs;
        if (left.length === 0 || idle || performance.now() > this.#giveUpAt) {
          await this.#options.tracer?.ended();
          return exit;
        }
        if (!told && performance.now() - runningAt > GRACE_MS) {
          told = true;
          warn(`the command has ended; waiting for ${describe(left)}, which it started. Ctrl-C stops waiting`);
        }
      } else {
        runningAt = performance.now();
        this.#followSuspension();
      }
      if (exit === this.#exit) await this.#pause(Math.max(TICK_MS, Math.min(1000, 10 * cost)));
    }
  }

  warnOfLeftovers(): void {
    if (this.members.length > 0) this.#options.warn(`still running, and no longer recorded: ${describe(this.members)}`);
  }

  /** The command's exit cuts it short. */
  async #pause(ms: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((wake) => {
      this.#wake = wake;
      timer = setTimeout(wake, ms);
    });
    clearTimeout(timer);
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
    const { account } = this.#options;
    const isMarked = (pid: number): boolean =>
      withRightsOf(account, () => processes.environmentOf(pid)).includes(this.#mark);
    const isOrphanInShield = (pid: number, parent: number): boolean =>
      parent !== process.pid && account.shield?.holds(pid) === true && !account.shield.holds(parent);
    for (const { pid, parent } of all) {
      const isNewMember = (): boolean =>
        judged.get(parent) || earlier.get(parent) || isMarked(pid) || isOrphanInShield(pid, parent);
      judged.set(pid, earlier.get(pid) ?? isNewMember());
    }
    this.#judged = judged;
    this.members = all.filter((one) => judged.get(one.pid) && !this.#options.tracer?.isTracer(one));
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
    const isStopped = (): boolean =>
      this.#options.tracer?.isStopped() ?? this.members.some(({ pid, stopped }) => stopped && pid === this.child.pid);
    if (!isatty(0) || !isStopped()) return;
    // The last look may be from before the recorder itself was stopped and continued.
    this.#look();
    if (isStopped()) process.kill(0, "SIGTSTP");
  }
}

const describe = (some: Process[]): string =>
  some.map(({ pid, command }) => `${command()[0]} (process ${pid})`).join(", ");
