// Telling a ledger of a run while it happens. Nothing here throws into the agent, or makes it wait for long.

import { setTimeout as sleep } from "node:timers/promises";
import type { ProofDocument } from "../format/document.ts";
import { proofEnd } from "../format/layout.ts";
import { type LedgerAnchor, type ReportBody, sealReportOf, signReport } from "../format/ledger-entry.ts";
import type { Signer } from "../format/signer.ts";
import { now } from "../format/time.ts";
import { openNote } from "../format/tlog/note.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import type { StoredFile } from "../store/proof-store.ts";
import { storeOf } from "../store/store.ts";
import { trustedLedgerKeys } from "../store/verify.ts";
import { LedgerError } from "./client.ts";
import { Outbox } from "./outbox.ts";

const HEAD_EVERY_MS = 2000;
/** A run that is idle repeats its head, well within the time after which an audit takes it to be hidden. */
const IDLE_HEAD_EVERY_MS = 30 * 60_000;
/** How long the end of a run waits for the ledger. */
const ANCHOR_WAIT_MS = 1500;
/** Once a run has waited in vain, the process's other runs skip the wait for this long. */
const SKIP_WAITING_MS = 30_000;

const hungAt = new WeakMap<Outbox, number>();

type ChainHead = { event_count: number; entry_hash: string };

export class LedgerReporter {
  /** The ledger has been told of the run, so the run needs a seal. */
  begun = false;
  readonly #outbox: Outbox;
  readonly #signer: Signer;
  readonly #warn: (message: string) => void;
  /** Reports that wait for the signer, in order. The first may be with it now. */
  readonly #unsigned: ReportBody[] = [];
  #signing: Promise<void> | undefined;
  #signerFault: string | undefined;
  #head: ChainHead | undefined;
  #timer: NodeJS.Timeout | undefined;
  #idle: NodeJS.Timeout | undefined;
  /** The latest report that was signed: after `sealed`, the seal. */
  #latest: ReturnType<Outbox["put"]> | undefined;

  constructor(url: string, signer: Signer, warn: (message: string) => void) {
    this.#outbox = Outbox.of(url).open(warn);
    this.#signer = signer;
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
  moved(run_id: string, head: ChainHead): void {
    if (head.event_count === this.#head?.event_count) return;
    this.#head = head;
    this.#reportHeadSoon(run_id);
    this.#idle ??= setInterval(() => this.#reportHeadSoon(run_id), IDLE_HEAD_EVERY_MS).unref();
  }

  /** Resolves once the signer has answered for the reports so far. It never rejects. */
  async signed(): Promise<void> {
    await this.#signing;
  }

  stop(): void {
    clearTimeout(this.#timer);
    clearInterval(this.#idle);
  }

  /**
   * Call only once the proof is stored: a seal that nobody can show would look like a hidden run. Resolves to whether
   * every report of the run has been signed and queued.
   */
  async sealed(document: ProofDocument): Promise<boolean> {
    this.stop();
    await this.#signing;
    await this.#report(sealReportOf(document));
    if (this.#unsigned.length === 0) return true;
    const remedy = this.begun ? ". The journal is kept, so that the next start with this signer reports it" : "";
    this.#warn(`${this.#signerFault}. The proof is whole, but the ledger has not heard of its seal${remedy}`);
    return false;
  }

  /**
   * Adds the ledger's anchor to each file of a proof that was just stored, and gives what the last then holds. The proof
   * is stored first, since the wait may end in a kill.
   */
  async anchor(paths: string[], sealed: ProofDocument): Promise<ProofDocument> {
    const written = await Promise.all(paths.map((path) => storeOf({ file: path }).stat(path)));
    const anchor = await this.#waitForAnchor(paths.at(-1)!);
    let document = sealed;
    if (anchor) for (const [at, path] of paths.entries()) document = await this.#add(anchor, path, written[at], sealed);
    return document;
  }

  async #add(anchor: LedgerAnchor, path: string, written: StoredFile | undefined, sealed: ProofDocument) {
    const store = storeOf({ file: path });
    const anchored = { ...sealed, anchors: [anchor] };
    async function* content(): AsyncGenerator<Uint8Array> {
      if (written) yield* store.read(path, { end: written.size - proofEnd(sealed).length });
      // `runproof anchor` may have changed the proof meanwhile, and its anchor would be lost.
      const found = await store.stat(path);
      if (!written || found?.size !== written.size || found.mtimeMs !== written.mtimeMs)
        throw new RunProofError(`${path} has changed since it was sealed`);
      yield proofEnd(anchored);
    }
    try {
      await store.replace(path, content());
      return anchored;
    } catch (error) {
      this.#warn(`${reasonOf(error)}. The proof has no anchor; \`runproof anchor\` adds one`);
      return sealed;
    }
  }

  /** The seal's place in the ledger, if the ledger gives it promptly. If not, the user is told what to do. */
  async #waitForAnchor(path: string): Promise<LedgerAnchor | undefined> {
    const outbox = this.#outbox;
    const over = new AbortController();
    let reason = `the ledger at ${this.url} did not answer in time`;
    try {
      if (Date.now() - (hungAt.get(outbox) ?? 0) > SKIP_WAITING_MS) {
        const anchor = await Promise.race([this.#ask(over.signal), sleep(ANCHOR_WAIT_MS, undefined, over)]);
        if (anchor) return anchor;
        hungAt.set(outbox, Date.now());
      }
    } catch (error) {
      reason = reasonOf(error);
    } finally {
      over.abort();
    }
    const { added, saved } = this.#latest!;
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
    for (let attempt = 1; !this.#latest!.added; attempt++) {
      if (outbox.pauseMs >= ANCHOR_WAIT_MS || (attempt > 2 && outbox.pauseMs === 0)) throw outbox.fault;
      await sleep(outbox.pauseMs, undefined, { signal });
      await outbox.send();
    }
    const anchor = await outbox.client.anchorOf(this.#latest!.added);
    // An anchor with a bad signature would make a good proof fail.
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

  #report(body: ReportBody): Promise<void> {
    // Heads must not pile up before a slow signer: the newer replaces one that is waiting, and keeps its time.
    const merges = body.kind === "head" && this.#unsigned.length > 1 && this.#unsigned.at(-1)!.kind === "head";
    this.#unsigned.push(merges ? { ...body, at: this.#unsigned.pop()!.at } : body);
    this.#signing ??= this.#signAll();
    return this.#signing;
  }

  /** What the signer fails on is tried again with the next report. */
  async #signAll(): Promise<void> {
    try {
      for (; this.#unsigned[0]; this.#unsigned.shift()) {
        this.#latest = this.#outbox.put(await signReport(this.#unsigned[0], this.#signer));
      }
    } catch (error) {
      const isNews = this.#signerFault === undefined && this.#unsigned.at(-1)?.kind !== "seal";
      this.#signerFault = reasonOf(error);
      if (isNews) this.#warn(`${this.#signerFault}; the ledger's reports wait, and recording goes on`);
    } finally {
      this.#signing = undefined;
    }
  }
}

/** Queues the end of a run whose recorder was killed, and says what becomes of it. This sends nothing by itself. */
export async function reportRecovered(
  url: string,
  signer: Signer,
  last: ChainHead & { at: string },
  document: ProofDocument,
): Promise<string> {
  const outbox = Outbox.of(url);
  outbox.put(await signReport({ kind: "head", run_id: document.header.run_id, ...last }, signer));
  return outbox.put(await signReport(sealReportOf(document), signer)).saved
    ? `the seal of ${document.header.run_id} goes to the ledger at ${url} with the first command that names it`
    : `the seal of ${document.header.run_id} cannot be saved in ${outbox.folder}; send it with \`runproof anchor --ledger ${url}\``;
}
