// Telling a ledger of a run while it happens. Nothing here throws into the agent, or makes it wait for long.
import { setTimeout as sleep } from "node:timers/promises";
import type { ProofDocument } from "../format/document.ts";
import { type LedgerAnchor, type ReportBody, sealReportOf, signReport } from "../format/ledger-entry.ts";
import type { SigningKey } from "../format/signer.ts";
import { now } from "../format/time.ts";
import { openNote } from "../format/tlog/note.ts";
import { reasonOf } from "../lib/errors.ts";
import { LedgerError } from "./client.ts";
import { Outbox } from "./outbox.ts";
import { trustedLedgerKeys } from "./trusted-keys.ts";

const HEAD_EVERY_MS = 2000;
/** A run that is idle repeats its head, well within the time after which an audit takes it to be hidden. */
const IDLE_HEAD_EVERY_MS = 30 * 60_000;
/** How long the end of a run waits for the ledger. */
const PATIENCE_MS = 1500;
/** After waiting in vain, the process's other runs do not wait for this long. */
const DISTRUST_MS = 30_000;

const hungAt = new WeakMap<Outbox, number>();

export type Head = { event_count: number; entry_hash: string };

export class Witness {
  /** The ledger has been told of the run, so the run needs a seal. */
  begun = false;
  readonly #outbox: Outbox;
  readonly #key: SigningKey;
  readonly #warn: (message: string) => void;
  #head: Head | undefined;
  #timer: NodeJS.Timeout | undefined;
  #idle: NodeJS.Timeout | undefined;
  #seal: ReturnType<Outbox["put"]> | undefined;

  constructor(url: string, key: SigningKey, warn: (message: string) => void) {
    this.#outbox = Outbox.of(url).open(warn);
    this.#key = key;
    this.#warn = warn;
  }

  get url(): string {
    return this.#outbox.client.url;
  }

  started(run_id: string, at: string): void {
    if (!this.begun) this.#report({ kind: "start", run_id, at });
    this.begun = true;
  }

  /** The head must be in the journal already: a recorder that is killed must still be able to show it. */
  moved(run_id: string, head: Head): void {
    if (head.event_count === this.#head?.event_count) return;
    this.#head = head;
    this.#reportHeadSoon(run_id);
    this.#idle ??= setInterval(() => this.#reportHeadSoon(run_id), IDLE_HEAD_EVERY_MS).unref();
  }

  stop(): void {
    clearTimeout(this.#timer);
    clearInterval(this.#idle);
  }

  /** Only once the proof is on the disk: a seal that nobody can show would look like a hidden run. */
  sealed(document: ProofDocument): void {
    this.stop();
    this.#seal = this.#report(sealReportOf(document));
  }

  /** The seal's place in the ledger, if the ledger gives it promptly. If not, the user is told what to do. */
  async anchor(path: string): Promise<LedgerAnchor | undefined> {
    const outbox = this.#outbox;
    const over = new AbortController();
    let reason = `the ledger at ${this.url} did not answer in time`;
    try {
      if (Date.now() - (hungAt.get(outbox) ?? 0) > DISTRUST_MS) {
        const anchor = await Promise.race([this.#ask(over.signal), sleep(PATIENCE_MS, undefined, over)]);
        if (anchor) return anchor;
        hungAt.set(outbox, Date.now());
      }
    } catch (error) {
      reason = reasonOf(error);
    } finally {
      over.abort();
    }
    const { added, saved } = this.#seal!;
    const waiting = saved ? "wait for the next command that names it" : `cannot be saved in ${outbox.folder}`;
    const reports = added ? "" : `, and its reports ${waiting}`;
    this.#warn(
      `${reason}. The proof has no anchor${reports}. Later, run: runproof anchor --ledger ${this.url} ${path}`,
    );
    return undefined;
  }

  async #ask(signal: AbortSignal): Promise<LedgerAnchor> {
    const outbox = this.#outbox;
    // The first attempt may be one that began, and failed, before the seal.
    for (let attempt = 1; !this.#seal!.added; attempt++) {
      if (outbox.pauseMs >= PATIENCE_MS || (attempt > 2 && outbox.pauseMs === 0)) throw outbox.fault;
      await sleep(outbox.pauseMs, undefined, { signal });
      await outbox.send();
    }
    const anchor = await outbox.client.anchorOf(this.#seal!.added);
    // Such an anchor would make a good proof fail.
    if ((await openNote(anchor.checkpoint, await trustedLedgerKeys())).status !== "invalid") return anchor;
    throw new LedgerError(`the ledger at ${this.url} gave a checkpoint whose signature is not valid`);
  }

  #reportHeadSoon(run_id: string): void {
    const at = now();
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#report({ kind: "head", run_id, at, ...this.#head! });
    }, HEAD_EVERY_MS).unref();
  }

  #report(statement: ReportBody): ReturnType<Outbox["put"]> {
    return this.#outbox.put(signReport(statement, this.#key));
  }
}

/** Queues the end of a run whose recorder was killed, and says what becomes of it. This sends nothing by itself. */
export function reportRecovered(
  url: string,
  key: SigningKey,
  last: Head & { at: string },
  document: ProofDocument,
): string {
  const outbox = Outbox.of(url);
  outbox.put(signReport({ kind: "head", run_id: document.header.run_id, ...last }, key));
  return outbox.put(signReport(sealReportOf(document), key)).saved
    ? `its seal goes to the ledger at ${url} with the first command that names it`
    : `its seal cannot be saved in ${outbox.folder}; send it with \`runproof anchor --ledger ${url}\``;
}
