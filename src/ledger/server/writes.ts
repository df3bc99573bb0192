// Whether the ledger can write, which only writing shows. A full disk or a standby still answers every read.
import { randomBytes } from "node:crypto";
import type { Database } from "./database.ts";
import { type Tables, tablesOn } from "./tables.ts";

/** Anyone may ask, so the last write answers for this long. */
const FRESH_MS = 1000;
/** A disk on which an append failed may have room for a small write. This is about what a full batch needs. */
const BYTES_AFTER_FAILURE = 2 ** 20;

export class Writes {
  readonly #database: Database;
  #turn: Promise<unknown> = Promise.resolve();
  #last: { at: number; failure?: unknown } = { at: -Infinity };
  #probing: Promise<unknown> | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Transactions take turns, since SQLite's share one connection. One that changed nothing shows nothing. */
  run<Result>(work: (tables: Tables) => Promise<Result>, wrote = (_: Result) => true): Promise<Result> {
    const running = this.#turn.then(() => this.#database.write((query) => work(tablesOn(query))));
    this.#turn = running.then(
      (result) => {
        if (wrote(result)) this.#last = { at: performance.now() };
      },
      (failure) => {
        this.#last = { at: performance.now(), failure };
      },
    );
    return running;
  }

  /** Rejects unless the last write worked. If there was none just now, it makes one that leaves the log as it is. */
  async check(): Promise<void> {
    if (performance.now() - this.#last.at > FRESH_MS) {
      this.#probing ??= this.run((tables) => tables.probe(randomBytes(this.#last.failure ? BYTES_AFTER_FAILURE : 8)))
        .catch(() => {})
        .finally(() => (this.#probing = undefined));
      await this.#probing;
    }
    if (this.#last.failure) throw this.#last.failure;
  }
}
