import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { sha256 } from "#platform";
import type { Exchange, LogDigest } from "../../format/events.ts";
import { ReceiptKey } from "../../format/signed-line.ts";
import { isTimely, now } from "../../format/time.ts";
import { UsageError } from "../../lib/errors.ts";
import { AppendFile } from "../../lib/files/append.ts";
import { type Lock, lock } from "../../lib/files/lock.ts";
import { refuseExisting, writeAtomically, writeError } from "../../lib/files/write.ts";
import { ByteWriter } from "../../lib/json/bytes.ts";
import type { Value } from "../../lib/json/canonical.ts";
import { MAX_LINE_BYTES } from "../../lib/json/json.ts";
import { closePathFor } from "../../store/receipt-paths.ts";
import { newId } from "../random.ts";

const ADVICE = "Record into another folder.";

/** Signs each exchange into a new receipts file, and at the end writes the close record that vouches for them all. */
export class ReceiptWriter {
  readonly runId = newId("run");
  count = 0;
  readonly #key: ReceiptKey;
  readonly #file: AppendFile;
  readonly #closePath: string;
  readonly #locks: Lock[];
  #lastSig: string | null = null;
  #live: boolean | undefined;

  static async create(key: string, out: string, close = closePathFor(out)): Promise<ReceiptWriter> {
    const receiptKey = new ReceiptKey(key);
    if (resolve(out) === resolve(close))
      throw new UsageError(`${out} cannot be both the receipts and the close record`);
    const locks: Lock[] = [];
    try {
      for (const path of [out, close]) refuseExisting(path, ADVICE);
      for (const path of [out, close]) {
        mkdirSync(dirname(path), { recursive: true });
        const held = await lock(existsSync(path) ? realpathSync(path) : path);
        if (!held) throw new UsageError(`another emitter is writing ${path}. ${ADVICE}`);
        locks.push(held);
        // Again, since the lock's last holder may have written it.
        refuseExisting(path, ADVICE);
      }
      // At most an empty file is there. If the run were cut off, it would read as a close record that was wiped.
      rmSync(close, { force: true });
      return new ReceiptWriter(receiptKey, new AppendFile(out), close, locks);
    } catch (error) {
      for (const held of locks) held.release();
      throw writeError(out, error);
    }
  }

  private constructor(key: ReceiptKey, file: AppendFile, closePath: string, locks: Lock[]) {
    this.#key = key;
    this.#file = file;
    this.#closePath = closePath;
    this.#locks = locks;
  }

  add(exchange: Exchange): void {
    const { call, calledAt, result, returnedAt } = exchange;
    // An inner call is logged when it ends, however long ago it began.
    if (!call?.inner) this.#noteDelay(call?.log_time, calledAt);
    this.#noteDelay(result?.log_time, returnedAt);
    this.#write(exchange, result?.status ?? "unfinished", result ? result.output : null);
  }

  addUnreadable(text: Value, seenAt: string): void {
    this.#write({ returnedAt: seenAt }, "unreadable", text);
  }

  /** Puts the receipts so far in the file. */
  flush(): void {
    this.#file.flush();
  }

  sync(): Promise<void> {
    return this.#file.sync();
  }

  /** Writes the close record, once the receipts are on the disk. */
  async close(source: LogDigest): Promise<void> {
    await this.sync();
    const line = new ByteWriter();
    this.#key.sign(line, {
      schema: "close/1",
      run_id: this.runId,
      count: this.count,
      last_sig: this.#lastSig,
      closed_at: now(),
      source,
      live: this.#live,
    });
    refuseExisting(this.#closePath, "The receipts stay unclosed.");
    await writeAtomically(this.#closePath, line.view());
  }

  /** Lets go of the files, closed or not. */
  async release(): Promise<void> {
    await this.#file.close();
    for (const held of this.#locks) held.release();
  }

  #noteDelay(logged: string | undefined, seenAt: string | undefined): void {
    if (this.#live !== false && logged && seenAt) this.#live = isTimely(logged, seenAt);
  }

  #write({ call, calledAt, result, returnedAt }: Exchange, status: string, output: Value): void {
    const out = this.#file.pending;
    const start = out.length;
    // In canonical order, which saves sorting them.
    const sig = this.#key.sign(out, {
      by: call?.by,
      call_id: (call ?? result)?.call_id ?? null,
      called_at: calledAt ?? null,
      exit_code: result?.exit_code,
      // Programs count the model's calls by leaving out the inner ones.
      inner: call?.by ? true : call?.inner,
      input: call ? call.input : null,
      log_called_at: call?.log_time,
      log_returned_at: result?.log_time,
      output,
      parent_call_id: call?.parent_call_id,
      prev_sig: this.#lastSig,
      result_logged: call?.result_logged,
      returned_at: returnedAt ?? null,
      run_id: this.runId,
      schema: "receipt/1",
      seq: this.count + 1,
      status,
      tool: (call ?? result)?.tool ?? null,
    });
    if (out.length - start > MAX_LINE_BYTES) {
      const oversized = { bytes: out.length - start, sha256: sha256(out.view(start)) };
      out.length = start;
      this.addUnreadable(oversized, returnedAt ?? now());
      return;
    }
    this.count++;
    this.#lastSig = sig;
    this.#file.flushIfFull();
  }
}
