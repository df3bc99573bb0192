// Traces a run's commands, and records what the kernel saw of them beside what the log claims.
import { realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { GitState } from "../../format/events.ts";
import type { KernelGap, KernelMismatch, KernelOwner } from "../../format/kernel.ts";
import { describeGap, describeMismatch } from "../../model/kernel.ts";
import type { Recorder } from "../../seal/recorder.ts";
import type { Account } from "../../store/account.ts";
import type { JobTracer } from "../process/job.ts";
import { ifThere } from "../process/processes.ts";
import { Branch } from "./branches.ts";
import { Fold } from "./fold.ts";
import { LoggedCommands } from "./logged-commands.ts";
import { Places } from "./places.ts";
import { findStrace, type Strace, StraceOutput } from "./strace.ts";
import { type LogState, type TaskListener, Tasks } from "./tasks.ts";

/** How often strace's output is read. It waits, and its process with it, whenever the pipe is full. */
const READ_MS = { busy: 4, idle: 20 };
const SETTLE_MS = 50;
/** How long strace gets to end after its command has. */
const END_MS = 1000;
/** How many finished branches wait for the log to name them, and how many entries they may hold in all. */
const WAITING = { branches: 2000, entries: 100_000 };

interface KernelOptions {
  strace: Strace;
  account: Account;
  git: GitState | undefined;
  warn(message: string): void;
}

type Traced = { output: StraceOutput; tasks?: Tasks };

/** Throws, with the remedy, if nothing can be traced here. Otherwise gives the way to begin a run's record. */
export function prepareTracing(
  user: Account,
): (recorder: Recorder, options: Omit<KernelOptions, "strace">) => KernelRecord {
  const strace = findStrace(user);
  return (recorder, options) => new KernelRecord(recorder, { ...options, strace });
}

export class KernelRecord {
  readonly #recorder: Recorder;
  readonly #options: KernelOptions;
  readonly #places: Places;
  readonly #commands: LoggedCommands;
  readonly #traced: Traced[] = [];
  /** Those that have something left to record, oldest first. */
  readonly #branches = new Set<Branch>();
  /** What is known to be no call's, until there is enough of it for an event. */
  readonly #unlogged = { agent: new Fold(), helper: new Fold() };
  readonly #logs = new Map<string, LogState>();
  /** Each cause, and whether it has been recorded. */
  readonly #gaps = new Map<KernelGap["cause"], boolean>();
  #timer: NodeJS.Timeout | undefined;
  #settledAt = 0;
  #check: Branch | undefined;

  constructor(recorder: Recorder, options: KernelOptions) {
    const { account, git } = options;
    this.#recorder = recorder;
    this.#options = options;
    const top = resolve("../".repeat((git?.folder ?? "").split("/").length - 1));
    this.#places = new Places(process.cwd(), top, account.env.HOME);
    this.#commands = new LoggedCommands({
      mismatch: (found) => this.#mismatch(found),
      unmatched: () => this.#gap("unmatched"),
    });
    recorder.describe({ context: { kernel: "open" } });
    recorder.listener = (event, seq) => {
      if (event.type === "tool_result") this.#read();
      if (event.type === "check" && this.#check) this.#check.seq = seq;
      this.#commands.add(event, seq);
    };
    this.#tick();
  }

  /** Names a log of the run. A command that writes to it is a finding. */
  readonly guardLog = (path: string): void => {
    const real = join(ifThere(() => realpathSync(dirname(path))) ?? resolve(dirname(path)), basename(path));
    if (!this.#logs.has(real)) this.#logs.set(real, "written");
  };

  /** Names a log before the agent starts. The first process to write it is then known to be the agent. */
  awaitLog(path: string): void {
    this.guardLog(path);
    for (const real of this.#logs.keys()) this.#logs.set(real, "awaited");
  }

  /** For one job: the agent, or a check. */
  tracerFor(kind: "agent" | "check"): JobTracer {
    const { strace, account } = this.#options;
    const traced: Traced = { output: new StraceOutput(strace) };
    this.#traced.push(traced);
    const root = new Branch(kind);
    if (kind === "check") this.#check = root;
    const preamble = [...strace.becomeUser, ...(account.shield?.enter(process.cwd()) ?? [])];
    return {
      words: traced.output.words,
      started: (pid) => {
        this.#branches.add(root);
        traced.tasks = new Tasks(pid, root, preamble, this.#places, this.#listener);
      },
      isTracer: (process) => traced.output.isWrittenBy(process),
      isStopped: () => {
        this.#read();
        return Boolean(traced.tasks?.isStopped);
      },
      ended: async () => {
        const until = performance.now() + END_MS;
        while ((this.#read() || !traced.output.ended) && performance.now() < until) await sleep(1);
      },
    };
  }

  /** Records all that is known. Call it once the logs have been read to their end, and after each check. */
  flush(): void {
    this.#read();
    this.#settle(true);
  }

  /** Says in the proof whether the record is whole. */
  finish(): void {
    this.#read();
    for (const { output, tasks } of this.#traced) {
      if (!output.ended) this.#gap(tasks?.hasBegun ? "left_running" : "broke_off");
      tasks?.finish();
    }
    this.#settle(true);
    if (this.#gaps.size === 0) this.#recorder.describe({ context: { kernel: "whole" } });
    this.close();
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#recorder.listener = undefined;
    for (const { output } of this.#traced.splice(0)) output.close();
  }

  readonly #gap = (cause: KernelGap["cause"]): void => {
    if (!this.#gaps.has(cause)) this.#gaps.set(cause, false);
  };

  readonly #listener: TaskListener = {
    branched: (branch) => this.#branches.add(branch),
    gap: this.#gap,
    typedInto: () => {
      this.#commands.mayMiss = true;
    },
    writes: (path) => {
      const state = this.#logs.get(path);
      if (state) this.#logs.set(path, "written");
      return state;
    },
  };

  readonly #tick = (): void => {
    const isBusy = this.#read();
    try {
      if (performance.now() - this.#settledAt > SETTLE_MS) this.#settle(false);
    } catch {
      // A recorder that has lost an event says so itself, when the run is sealed.
      this.#gap("broke_off");
    }
    this.#timer = setTimeout(this.#tick, isBusy ? READ_MS.busy : READ_MS.idle);
  };

  /** It records nothing, so it may run while an event is being recorded. */
  #read(): boolean {
    let any = false;
    for (const { output, tasks } of this.#traced) {
      if (!tasks || output.ended) continue;
      try {
        any = output.read(tasks.read) || any;
      } catch {
        // The agent must not be left waiting on a pipe that nobody reads.
        this.#gap("unparsed");
      }
      if (output.ended && !tasks.haveEnded) this.#gap("broke_off");
    }
    return any;
  }

  #settle(last: boolean): void {
    const count = this.#recorder.count;
    this.#settledAt = performance.now();
    this.#commands.settle(this.#branches, last);
    this.#gather();
    const finished = [...this.#branches].filter(({ living }) => living === 0);
    let [waiting, entries] = [finished.length, finished.reduce((sum, { fold }) => sum + fold.size, 0)];
    for (const branch of this.#branches) {
      const isOver = branch.living === 0;
      const isCrowdedOut = isOver && (waiting > WAITING.branches || entries > WAITING.entries);
      if (isCrowdedOut && !last && branch.kind === "shell" && branch.seq === undefined) this.#commands.mayMiss = true;
      const isDue = branch.seq === undefined ? isCrowdedOut : isOver;
      const isOwn = branch.kind === "agent" && !branch.isBelowShell;
      if (!last && !isDue && !(isOwn && branch.fold.isCrowded)) continue;
      if (isOver) [waiting, entries] = [waiting - 1, entries - branch.fold.size];
      if (isOver) this.#branches.delete(branch);
      this.#release(branch, isOver);
    }
    for (const by of ["agent", "helper"] as const) if (last || this.#unlogged[by].isCrowded) this.#recordUnlogged(by);
    this.#recordGaps();
    if (this.#recorder.count > count) this.#recorder.flush();
  }

  /** Moves into its call's branch what a finished branch did that no call can have begun. */
  #gather(): void {
    for (const branch of this.#branches) {
      const { owner, living, texts, fold } = branch;
      if (living > 0 || texts.length > 0 || !owner || owner === branch || !this.#branches.has(owner)) continue;
      owner.fold.absorb(fold);
      this.#branches.delete(branch);
    }
  }

  /** Records what a branch has done so far, as its owner's doing. */
  #release(branch: Branch, isOver: boolean): void {
    const { fold, owner, kind, shell } = branch;
    branch.fold = new Fold();
    branch.shell = undefined;
    if (shell && owner !== branch) fold.programs.add(shell);
    if (owner) {
      const exit_code = owner === branch ? branch.exit?.code : undefined;
      const by = kind === "check" ? "check" : "call";
      if (fold.size > 0 || (owner === branch && isOver)) this.#recordFold(fold, by, { call_seq: owner.seq, exit_code });
      if (branch.wroteLog && kind === "shell") this.#mismatch({ call_seq: owner.seq!, cause: "wrote_log" });
      branch.wroteLog = false;
      return;
    }
    const by = kind === "agent" || kind === "git" ? "agent" : "helper";
    if (!this.#unlogged[by].programs.hasRoomFor(fold.programs)) this.#recordUnlogged(by);
    this.#unlogged[by].absorb(fold);
  }

  #recordUnlogged(by: "agent" | "helper"): void {
    if (this.#unlogged[by].size > 0) this.#recordFold(this.#unlogged[by], by);
    this.#unlogged[by] = new Fold();
  }

  #recordFold(fold: Fold, by: KernelOwner, more: { call_seq?: number; exit_code?: number } = {}): void {
    const members = fold.members((word) => this.#recorder.masker?.maskTextAndLearn(word).text ?? word);
    this.#recorder.record({ type: "kernel_saw", by, ...more, ...members, home: this.#places.home });
  }

  #mismatch(found: Omit<KernelMismatch, "type">): void {
    this.#recorder.record({ type: "kernel_mismatch", ...found });
    const { call_seq: callSeq, cause, exit_code: exitCode, logged_exit_code: loggedExitCode } = found;
    this.#options.warn(describeMismatch({ callSeq, cause, exitCode, loggedExitCode }));
  }

  #recordGaps(): void {
    for (const [cause, isRecorded] of this.#gaps) {
      if (isRecorded) continue;
      this.#gaps.set(cause, true);
      this.#recorder.describe({ context: { kernel: "partial" } });
      this.#recorder.record({ type: "kernel_gap", cause });
      this.#options.warn(`the trace is not whole: ${describeGap(cause)}`);
    }
  }
}
