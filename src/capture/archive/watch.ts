import { setTimeout as sleep } from "node:timers/promises";
import type { RecordingOptions } from "../../seal/recorder.ts";
import type { Sealed } from "../../seal/seal.ts";
import { UnknownFormatError } from "../logs/log-reader.ts";
import { END_OF_LOG } from "../sessions/feed.ts";
import { changedSessions } from "../sessions/local.ts";
import type { SessionSource } from "../sessions/source.ts";
import { archiveOf, queueSealed, Stretch } from "./archive.ts";
import { hasNews } from "./stretches.ts";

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

type OpenSession = { source: SessionSource; stretch: Stretch; activeAt: number };

/** Records the local agents' sessions as they happen. */
export class Watcher {
  readonly #options: WatchOptions;
  readonly #changed = changedSessions();
  /** By name, the sessions that may have news: when to take each up, and whether the news came before we looked. */
  readonly #due = new Map<string, { source: SessionSource; at: number; backlog: boolean }>();
  readonly #open = new Map<string, OpenSession>();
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
    for (const { source, backlog } of this.#due.values()) {
      if (!backlog) await this.#guarded(source, () => this.#begin(source, backlog));
    }
    for (const open of [...this.#open.values()]) {
      await this.#guarded(open.source, () => this.#seal(open, "the watcher stopped"));
    }
  }

  async #keepUp(): Promise<void> {
    if (performance.now() >= this.#nextScan) this.#scan({ backlog: false });
    if (performance.now() < this.#nextPoll) return;
    for (const open of [...this.#open.values()]) await this.#guarded(open.source, () => this.#poll(open));
    this.#nextPoll = performance.now() + POLL_MS;
  }

  #scan({ backlog }: { backlog: boolean }): void {
    const started = process.cpuUsage();
    for (const source of this.#changed()) {
      if (!this.#due.has(source.name)) this.#due.set(source.name, { source, at: 0, backlog });
    }
    const { user, system } = process.cpuUsage(started);
    const gap = ((user + system) / 1000) * SCAN_SHARE;
    this.#nextScan = performance.now() + Math.max(POLL_MS, Math.min(gap, MAX_SCAN_GAP_MS));
  }

  /** A long history is sealed one session at a time, with the live ones kept up with in between. */
  async #takeUp(): Promise<void> {
    for (const { source, at, backlog } of this.#due.values()) {
      if (this.#options.signal.aborted) return;
      if (at > performance.now()) continue;
      this.#due.delete(source.name);
      await this.#guarded(source, () => this.#begin(source, backlog));
      await this.#keepUp();
    }
  }

  async #begin(source: SessionSource, backlog: boolean): Promise<void> {
    if (backlog) await queueSealed(source, this.#options);
    const stat = !this.#open.has(source.name) && (await hasNews(source, archiveOf(this.#options))) && source.stat();
    if (!stat) return;
    const live = !backlog || Date.now() - stat.writtenAt < this.#options.idleMs;
    const stretch = await Stretch.open(source, { ...this.#options, live, backlog });
    if (!stretch) return this.#retry(source);
    const open = { source, stretch, activeAt: performance.now() };
    this.#open.set(source.name, open);
    await (live ? this.#poll(open) : this.#seal(open, END_OF_LOG));
  }

  async #poll(open: OpenSession): Promise<void> {
    const { stretch } = open;
    if (await stretch.poll()) open.activeAt = performance.now();
    const limit = this.#options.idleMs * (stretch.session.busy ? BUSY_IDLE_FACTOR : 1);
    if (performance.now() - open.activeAt >= limit) await this.#seal(open, "idle");
  }

  async #seal({ source: { name }, stretch }: OpenSession, ended_by: string): Promise<void> {
    this.#open.delete(name);
    const sealed = await stretch.seal(ended_by);
    this.#faults.delete(name);
    if (sealed) this.#options.onSealed(sealed, name);
  }

  #retry(source: SessionSource): void {
    const at = performance.now() + Math.min(RETRY_MS, this.#options.idleMs);
    this.#due.set(source.name, { source, at, backlog: true });
  }

  async #guarded(source: SessionSource, job: () => Promise<void>): Promise<void> {
    const { name } = source;
    try {
      await job();
    } catch (error) {
      const stretch = this.#open.get(name)?.stretch;
      this.#open.delete(name);
      await stretch?.abandon().catch(() => {});
      if (!(error instanceof UnknownFormatError)) this.#retry(source);
      if (this.#faults.get(name) !== String(error)) this.#options.onError(error, name);
      this.#faults.set(name, String(error));
    }
  }
}
