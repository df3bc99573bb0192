import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { RecordingOptions } from "../../seal/recorder.ts";
import type { Sealed } from "../../seal/seal.ts";
import { AGENTS, isMainLog, logFiles, mainLogs, subAgentLogs } from "../sessions/places.ts";
import { END_OF_LOG } from "../sessions/session.ts";
import { hasNews, isRefusal, Stretch } from "./archive.ts";

const POLL_MS = 250;
/** The gap between scans, as a multiple of the processor time that the last one took. */
const SCAN_SHARE = 250;
/** Well within the minute in which a record must be seen to count as seen live. */
const MAX_SCAN_GAP_MS = 30_000;
/** A long command writes nothing to the log, so a session with a call running gets this many idle times. */
const BUSY_IDLE_FACTOR = 12;
const RETRY_MS = 30_000;

interface WatchOptions extends Omit<RecordingOptions, "signer"> {
  /** How long a session must be silent to be sealed. */
  idleMs: number;
  /** Seals what is open, and stops. */
  signal: AbortSignal;
  /** The logs that were there at the start have been taken up. */
  onReady(): void;
  onSealed(sealed: Sealed, log: string): void;
  /** One session's fault stops no other, and it is tried again later. */
  onError(error: unknown, log: string): void;
}

/** Records the local agents' sessions as they happen. */
export class Watcher {
  readonly #options: WatchOptions;
  /** Each log's size and date at the last scan. */
  #stamps = new Map<string, number>();
  /** The main log of each sub-agent's log. */
  readonly #owners = new Map<string, string>();
  /** Sessions that may have news: when to take each up, and whether the news came before we looked. */
  readonly #due = new Map<string, { at: number; backlog: boolean }>();
  readonly #open = new Map<string, { stretch: Stretch; activeAt: number }>();
  readonly #faults = new Map<string, string>();
  #nextScan = 0;
  #nextPoll = 0;

  constructor(options: WatchOptions) {
    this.#options = options;
  }

  async run(): Promise<void> {
    const { signal, onReady, ledger, onWarning = process.emitWarning } = this.#options;
    // What earlier commands left for the ledger does not wait for a session.
    if (ledger !== undefined) (await import("../../ledger/outbox.ts")).Outbox.of(ledger).open(onWarning);
    this.#scan({ backlog: true });
    await this.#takeUp();
    onReady();
    while (!signal.aborted) {
      await this.#keepUp();
      await this.#takeUp();
      const wake = this.#open.size > 0 ? this.#nextPoll : this.#nextScan;
      await sleep(Math.max(0, wake - performance.now()), undefined, { signal }).catch(() => {});
    }
    await this.#stop();
  }

  /** What happened since the last scan is sealed too. A backlog can wait for the next start. */
  async #stop(): Promise<void> {
    this.#scan({ backlog: false });
    for (const [log, { backlog }] of this.#due) {
      if (!backlog) await this.#guarded(log, () => this.#begin(log, backlog));
    }
    for (const log of [...this.#open.keys()]) await this.#guarded(log, () => this.#seal(log, "the watcher stopped"));
  }

  async #keepUp(): Promise<void> {
    if (performance.now() >= this.#nextScan) this.#scan({ backlog: false });
    if (performance.now() < this.#nextPoll) return;
    for (const log of [...this.#open.keys()]) await this.#guarded(log, () => this.#poll(log));
    this.#nextPoll = performance.now() + POLL_MS;
  }

  #scan({ backlog }: { backlog: boolean }): void {
    const started = process.cpuUsage();
    const stamps = new Map<string, number>();
    for (const agent of AGENTS) {
      const files = logFiles(agent, process.env);
      const changed = files.filter((path) => stamps.set(path, stampOf(path)).get(path) !== this.#stamps.get(path));
      const mains = new Set(changed.length > 0 ? mainLogs(agent, process.env, files) : []);
      for (const path of changed) {
        const isMain = mains.has(path) && isMainLog(agent, path) !== undefined;
        const log = this.#owners.get(path) ?? (isMain ? path : undefined);
        if (log !== undefined && !this.#due.has(log)) this.#due.set(log, { at: 0, backlog });
      }
    }
    this.#stamps = stamps;
    const { user, system } = process.cpuUsage(started);
    const gap = ((user + system) / 1000) * SCAN_SHARE;
    this.#nextScan = performance.now() + Math.max(POLL_MS, Math.min(gap, MAX_SCAN_GAP_MS));
  }

  /** A long history is sealed one session at a time, with the live ones kept up with in between. */
  async #takeUp(): Promise<void> {
    for (const [log, { at, backlog }] of this.#due) {
      if (this.#options.signal.aborted) return;
      if (at > performance.now()) continue;
      this.#due.delete(log);
      await this.#guarded(log, () => this.#begin(log, backlog));
      await this.#keepUp();
    }
  }

  async #begin(log: string, backlog: boolean): Promise<void> {
    if (this.#open.has(log) || !this.#stamps.has(log)) return;
    const logs = this.#noteOwner(log);
    if (!hasNews(log)) return;
    const live = logs.some((path) => Date.now() - statSync(path).mtimeMs < this.#options.idleMs) || !backlog;
    const stretch = await Stretch.open(log, { ...this.#options, live, backlog });
    if (!stretch) return this.#retry(log);
    this.#open.set(log, { stretch, activeAt: performance.now() });
    await (live ? this.#poll(log) : this.#seal(log, END_OF_LOG));
  }

  async #poll(log: string): Promise<void> {
    const open = this.#open.get(log)!;
    const { session } = open.stretch;
    if (await session.poll()) open.activeAt = performance.now();
    const limit = this.#options.idleMs * (session.busy ? BUSY_IDLE_FACTOR : 1);
    if (performance.now() - open.activeAt >= limit) await this.#seal(log, "idle");
  }

  async #seal(log: string, ended_by: string): Promise<void> {
    const { stretch } = this.#open.get(log)!;
    this.#open.delete(log);
    const sealed = await stretch.seal(ended_by);
    this.#noteOwner(log);
    this.#faults.delete(log);
    if (sealed) this.#options.onSealed(sealed, log);
  }

  /** Returns all the session's logs. */
  #noteOwner(log: string): string[] {
    const others = subAgentLogs(log);
    for (const path of others) this.#owners.set(path, log);
    return [log, ...others];
  }

  #retry(log: string): void {
    this.#due.set(log, { at: performance.now() + Math.min(RETRY_MS, this.#options.idleMs), backlog: true });
  }

  async #guarded(log: string, job: () => Promise<void>): Promise<void> {
    try {
      await job();
    } catch (error) {
      const stretch = this.#open.get(log)?.stretch;
      this.#open.delete(log);
      await stretch?.abandon().catch(() => {});
      if (!isRefusal(error, log)) this.#retry(log);
      if (this.#faults.get(log) !== String(error)) this.#options.onError(error, log);
      this.#faults.set(log, String(error));
    }
  }
}

function stampOf(path: string): number {
  try {
    const { size, ctimeMs } = statSync(path);
    return size + ctimeMs;
  } catch {
    return 0;
  }
}
