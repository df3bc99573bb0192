// Group commit: the reports that arrive during one transaction share the next one, and its sync.
import { setImmediate } from "node:timers/promises";
import type { Report } from "../../format/ledger-entry.ts";
import { HttpRefusal } from "../../lib/http.ts";
import type { PlacedEntry, TileLog } from "./log.ts";

const MAX_WAITING = 10_000;
/** A signer may use this many seconds of its rate at once, as a recorder does after an outage. */
const BURST_SECONDS = 10;

export interface QueueLimits {
  /** New entries a second, for each signer. */
  rate: number;
  /** Reports in one transaction. */
  batch: number;
}

type WaitingReport = { report: Report; resolve(placed: PlacedEntry | undefined): void; reject(error: unknown): void };

export class CommitQueue {
  transactions = 0;
  readonly #log: TileLog;
  readonly #limits: QueueLimits;
  readonly #waiting: WaitingReport[] = [];
  readonly #allowances = new Map<string, { left: number; at: number }>();
  #draining?: Promise<void>;

  constructor(log: TileLog, limits: QueueLimits) {
    this.#log = log;
    this.#limits = limits;
  }

  get length(): number {
    return this.#waiting.length;
  }

  async add(report: Report): Promise<PlacedEntry> {
    if (this.length >= MAX_WAITING) throw new HttpRefusal(429, "too many reports are waiting; send it again later");
    const placed = await new Promise<PlacedEntry | undefined>((resolve, reject) => {
      this.#waiting.push({ report, resolve, reject });
      this.#draining ??= this.#drain();
    });
    if (!placed)
      throw new HttpRefusal(429, `a signer may add ${this.#limits.rate} entries a second; send it again later`);
    return placed;
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    while (this.length > 0) {
      await setImmediate();
      const batch = this.#waiting.splice(0, this.#limits.batch);
      try {
        const reports = batch.map(({ report }) => report);
        const placed = await this.#log.append(reports, ({ signer }) => this.#spend(signer));
        this.transactions++;
        for (const [at, { resolve }] of batch.entries()) resolve(placed[at]);
      } catch (error) {
        for (const { reject } of [...batch, ...this.#waiting.splice(0)]) reject(error);
      }
    }
    this.#draining = undefined;
  }

  /** Only new entries count. Anyone can read a report and send it again, which must not silence its signer. */
  #spend(signer: string): boolean {
    const { rate } = this.#limits;
    const at = performance.now() / 1000;
    const last = this.#allowances.get(signer) ?? { left: Infinity, at };
    const left = Math.min(rate * BURST_SECONDS, last.left + (at - last.at) * rate);
    this.#allowances.set(signer, { left: left >= 1 ? left - 1 : left, at });
    return left >= 1;
  }
}
