// Keeps an inbox, and seals each trace in it when its time has come.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fingerprintOf } from "../../../../format/keys.ts";
import { counted } from "../../../../lib/counted.ts";
import { RunProofError, reasonOf } from "../../../../lib/errors.ts";
import { type Lock, tryLock } from "../../../../lib/files/lock.ts";
import type { Json } from "../../../../lib/json/json.ts";
import type { RecordingOptions } from "../../../../seal/recorder.ts";
import type { Sealed, Warn } from "../../../../seal/seal.ts";
import { homePaths, makePrivateFolder } from "../../../../store/folders.ts";
import { signerFor } from "../../../../store/signer.ts";
import { Inbox, type Part, type Patience } from "./inbox.ts";
import { type PartResult, sealPart } from "./trace-proof.ts";

const AT_ONCE = 16;
const POLL_MS = 100;
const RETRY_MS = 30_000;
const FORGET_MS = 1000;
const SUFFIX = ".sqlite";

/** What decides what a proof holds, and where it goes. `out` is a whole path. */
export type ProofSettings = Omit<RecordingOptions, "signer" | "onWarning">;

export interface SealerOptions extends Patience {
  warn: Warn;
  onSealed(sealed: Sealed, traceId: string): void;
}

const inboxFolder = (): string => makePrivateFolder(join(homePaths().journals, "spans"));

export class Sealer {
  readonly #path: string;
  readonly #lock: Lock;
  readonly #inbox: Inbox;
  readonly #options: SealerOptions;
  readonly #settings: ProofSettings;
  #lastFault: string | undefined;

  /** A receiver that is started again in the same way gets the same inbox, and goes on with its open traces. */
  static async start(settings: ProofSettings, options: SealerOptions): Promise<Sealer> {
    const { publicKey } = await signerFor(undefined);
    const name = createHash("sha256").update(JSON.stringify(settings)).digest("hex").slice(0, 12);
    for (let copy = 1; ; copy++) {
      const path = join(inboxFolder(), `${fingerprintOf(publicKey)}-${name}-${copy}${SUFFIX}`);
      const isOld = existsSync(path);
      // A damaged one is left for `recover` to tell of.
      const sealer = await Sealer.#take(path, settings, options).catch((error) =>
        isOld ? undefined : Promise.reject(error),
      );
      if (sealer) return sealer;
    }
  }

  /** Seals what other receivers left when they were killed, each by its own settings. */
  static async recover(options: SealerOptions): Promise<void> {
    const folder = inboxFolder();
    for (const path of readdirSync(folder).flatMap((name) => (name.endsWith(SUFFIX) ? join(folder, name) : []))) {
      try {
        await (await Sealer.#take(path, {}, options))?.close();
      } catch (error) {
        options.warn(`the spans in ${path} cannot be sealed (${reasonOf(error)}). They are kept`);
      }
    }
  }

  /** Undefined while another receiver has it. */
  static async #take(path: string, settings: ProofSettings, options: SealerOptions): Promise<Sealer | undefined> {
    const lock = await tryLock(path);
    if (!lock) return undefined;
    let inbox: Inbox | undefined;
    try {
      inbox = await Inbox.open(path, Buffer.from(await (await signerFor(undefined)).derive("span inbox"), "hex"));
      return new Sealer(path, lock, inbox, await inbox.settings(settings), options);
    } catch (error) {
      // One from before the key was changed is of no more use once it has no spans.
      const isSpent = (await inbox?.waiting().catch(() => {})) === 0;
      await inbox?.close();
      if (isSpent) remove(path);
      lock.release();
      if (isSpent) return undefined;
      throw error;
    }
  }

  private constructor(path: string, lock: Lock, inbox: Inbox, settings: ProofSettings, options: SealerOptions) {
    this.#path = path;
    this.#lock = lock;
    this.#inbox = inbox;
    this.#settings = settings;
    this.#options = options;
  }

  add(batch: Json): Promise<number> {
    return this.#inbox.add(batch, this.#options).catch((error) => {
      throw new RunProofError(`the spans cannot be stored in ${dirname(this.#path)}: ${reasonOf(error)}`);
    });
  }

  noteLoss(): Promise<void> {
    return this.#inbox.noteLoss();
  }

  /** It never throws: a full disk may be emptied again. */
  async keepSealing(signal: AbortSignal): Promise<void> {
    for (let forgetAt = 0; !signal.aborted; ) {
      try {
        const busy = await this.#sealSome();
        if (Date.now() >= forgetAt) {
          await this.#inbox.forget();
          forgetAt = Date.now() + FORGET_MS;
        }
        // Even a busy round waits for the next turn of the event loop, or no batch would be read meanwhile.
        await sleep(busy ? 0 : POLL_MS);
      } catch (error) {
        this.#tell(error);
        await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
      }
    }
  }

  /** Seals every trace as it stands. Resolves to how many could not be sealed, and are kept. */
  async close(): Promise<number> {
    let isEmpty = false;
    try {
      await this.#inbox.hurry();
      while (await this.#sealSome());
      isEmpty = await this.#inbox.forget();
      const left = await this.#inbox.waiting();
      if (left > 0) this.#options.warn(`${counted(left, "trace")} could not be sealed. The next start tries again`);
      return left;
    } catch (error) {
      throw new RunProofError(`${reasonOf(error)}. The spans are kept in ${this.#path}, and the next start seals them`);
    } finally {
      await this.#inbox.close();
      if (isEmpty) remove(this.#path);
      this.#lock.release();
    }
  }

  async #sealSome(): Promise<boolean> {
    const parts = await this.#inbox.take(AT_ONCE, this.#options.timeoutMs);
    if (parts.length === 0) return false;
    const results = await Promise.all(parts.map((part) => this.#seal(part)));
    await this.#inbox.done(results.filter((result) => result !== undefined));
    for (const part of parts.filter((_, at) => !results[at])) await this.#inbox.postpone(part, RETRY_MS);
    return true;
  }

  /** Undefined if it failed. One trace's fault stops no other. */
  async #seal(part: Part): Promise<PartResult | undefined> {
    const { warn, onSealed } = this.#options;
    try {
      const result = await sealPart(this.#inbox, part, { ...this.#settings, onWarning: warn });
      if (result.sealed) {
        this.#lastFault = undefined;
        onSealed(result.sealed, part.trace);
      }
      return result;
    } catch (error) {
      this.#tell(error);
      return undefined;
    }
  }

  #tell(error: unknown): void {
    const fault = reasonOf(error).replace(/\S+\.tmp\b/, "a proof");
    if (fault !== this.#lastFault) this.#options.warn(`${fault}. The spans are kept in ${this.#path}, and tried again`);
    this.#lastFault = fault;
  }
}

function remove(path: string): void {
  for (const ending of ["", "-wal", "-shm", "-lock"]) rmSync(path + ending, { force: true });
}
