// The reports that a ledger has yet to acknowledge: one file each, sent in order. Adding a report twice adds nothing,
// so any number of processes may send the same ones, and none needs a lock.
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sha256 } from "#platform";
import type { Report } from "../format/ledger-entry.ts";
import { now } from "../format/time.ts";
import { codeOf, reasonOf } from "../lib/errors.ts";
import { PRIVATE, temporaryBeside } from "../lib/files/write.ts";
import { canonicalText } from "../lib/json/canonical.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";
import { type AddedEntry, LedgerClient, LedgerError } from "./client.ts";
import { parseReport } from "./entry.ts";

const RETRY_MS = { first: 500, longest: 15_000 };
/** These are about one report or its signer, so the reports of other runs are still worth sending. */
const isRefusal = (error: unknown): error is LedgerError =>
  error instanceof LedgerError && [400, 403, 413].includes(error.status!);
const SUFFIX = ".report";

interface OutboxEntry {
  /** Read when its turn comes, if another process left it. */
  report?: Report;
  saved: boolean;
  added?: AddedEntry;
}

const outboxes = new Map<string, Outbox>();
let serial = 0;

export class Outbox {
  readonly client: LedgerClient;
  readonly folder: string;
  /** Why reports were left over when they were last sent. */
  fault: Error | undefined;
  readonly #waiting = new Map<string, OutboxEntry>();
  /** Set by `open`. Until then, reports are saved but not sent. */
  #warn: ((message: string) => void) | undefined;
  #sending: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;
  #notBefore = 0;

  /** All of a process's runs share one. */
  static of(url: string): Outbox {
    const client = new LedgerClient(url, { background: true });
    const folder = join(homePaths().state, "outbox", sha256(client.url).slice(0, 16));
    if (!outboxes.has(folder)) outboxes.set(folder, new Outbox(client, folder));
    return outboxes.get(folder)!;
  }

  private constructor(client: LedgerClient, folder: string) {
    this.client = client;
    this.folder = folder;
  }

  get size(): number {
    return this.#waiting.size;
  }

  /** How long the ledger has asked to be left alone. */
  get pauseMs(): number {
    return Math.max(0, this.#notBefore - Date.now());
  }

  /** Starts sending, what earlier commands left too. Only for a ledger that the user has just named. */
  open(warn: (message: string) => void): this {
    this.#warn = warn;
    try {
      const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
      for (const name of names) {
        if (name.endsWith(SUFFIX) && !this.#waiting.has(name)) this.#waiting.set(name, { saved: true });
      }
    } catch (error) {
      warn(`cannot read the reports that wait in ${this.folder}: ${reasonOf(error)}`);
    }
    this.#sendSoon();
    return this;
  }

  /** It is on the disk when this returns, if it can be. Otherwise it waits in memory, and is saved with the next. */
  put(report: Report): Readonly<OutboxEntry> {
    const name = `${Date.parse(now())}-${String(serial++).padStart(9, "0")}-${report.run_id}${SUFFIX}`;
    const waiting = { report, saved: false };
    this.#waiting.set(name, waiting);
    this.#save();
    this.#sendSoon();
    return waiting;
  }

  /** Tries now, or joins the attempt that is under way. Never rejects. */
  send(): Promise<void> {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    this.#sending ??= this.#sendAll().then((fault) => {
      this.#sending = undefined;
      this.#note(fault);
      this.#sendSoon();
    });
    return this.#sending;
  }

  #sendSoon(): void {
    if (!this.#warn || this.size === 0 || this.#sending || this.#retry) return;
    const backoff = this.fault ? Math.min(RETRY_MS.longest, RETRY_MS.first * 2 ** (this.#failures - 1)) : 0;
    this.#retry = setTimeout(() => this.send(), Math.max(backoff, this.pauseMs)).unref();
  }

  #save(): void {
    try {
      for (const [name, waiting] of this.#waiting) {
        if (waiting.saved) continue;
        const path = join(makePrivateFolder(this.folder), name);
        const temporary = temporaryBeside(path);
        // Only a seal is synced: the journal is removed after it, so nothing could make that report again.
        writeFileSync(temporary, canonicalText(waiting.report!), {
          mode: PRIVATE,
          flush: waiting.report!.kind === "seal",
        });
        renameSync(temporary, path);
        waiting.saved = true;
      }
    } catch {
      // The report stays in memory. At the end of a run, `saved` tells the reporter to warn of that.
    }
  }

  /** Resolves to the reason why some are left, if any are. */
  async #sendAll(): Promise<Error | undefined> {
    const tried = new Set<string>();
    /** A run's reports never pass one that was refused. */
    const refused = new Set<string>();
    let fault: Error | undefined;
    for (;;) {
      const names = [...this.#waiting.keys()].filter((name) => !tried.has(name)).sort();
      if (names.length === 0) return fault;
      for (const name of names) {
        tried.add(name);
        const waiting = this.#waiting.get(name)!;
        let report: Report | undefined;
        try {
          report = waiting.report ?? this.#read(name);
          if (report && (refused.has(report.signer) || refused.has(report.run_id))) continue;
          if (report) waiting.added = await this.client.add(report);
          if (waiting.saved) rmSync(join(this.folder, name), { force: true });
          this.#waiting.delete(name);
        } catch (error) {
          fault = error as Error;
          if (!isRefusal(error)) return fault;
          refused.add(error.status === 403 ? report!.signer : report!.run_id);
        }
      }
    }
  }

  /** Undefined if another process has sent it, or if it is no report. */
  #read(name: string): Report | undefined {
    const path = join(this.folder, name);
    try {
      const report = parseReport(readFileSync(path));
      if (report) return report;
      renameSync(path, `${path}.damaged`);
      this.#warn?.(`${path}.damaged is not a report, and is not sent`);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
    return undefined;
  }

  /** The user hears once that an outage has begun, and once that it is over. */
  #note(fault: Error | undefined): void {
    const before = this.fault;
    this.fault = fault;
    this.#failures = fault ? this.#failures + 1 : 0;
    const asked = fault instanceof LedgerError ? (fault.retryAfterMs ?? 0) : 0;
    this.#notBefore = Date.now() + Math.min(Math.max(0, asked), 60_000);
    if (fault && !before) this.#warn?.(`${reasonOf(fault)}; reports wait in ${this.folder}, and recording goes on`);
    if (!fault && before) this.#warn?.(`the ledger at ${this.client.url} now has every report that was waiting`);
  }
}

/** Sends what waits for a ledger. What it refuses, such as a retired key's reports, stays and holds up no other run. */
export async function flushOutbox(url: string): Promise<void> {
  const outbox = Outbox.of(url).open(() => {});
  // The outbox's own requests and timers let the process end.
  const alive = setInterval(() => {}, 1000);
  try {
    await outbox.send();
    // A limit on the rate is waited out for as long as that gets anywhere.
    for (let left = Infinity; outbox.pauseMs > 0 && outbox.size < left; ) {
      left = outbox.size;
      await sleep(outbox.pauseMs);
      await outbox.send();
    }
    if (outbox.fault && !isRefusal(outbox.fault)) throw outbox.fault;
  } finally {
    clearInterval(alive);
  }
}
