// The index's file: JSON values in SQLite, each under a key and owned by a proof. A damaged file removes itself.

import { accessSync, closeSync, constants, openSync, rmSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { crc32 } from "node:zlib";
import type Sqlite from "libsql";
import { codeOf, RunProofError, reasonOf } from "../../lib/errors.ts";
import { PRIVATE } from "../../lib/files/write.ts";
import { cachePath, removeIdleCaches } from "./files.ts";

const BUSY_MS = 30_000;
const TRIES = 4;
/** Making the file anew would not help with these. */
const NOT_DAMAGE = /^SQLITE_(BUSY|LOCKED|FULL|NOMEM|CANTOPEN)/;

const TABLES = `
  CREATE TABLE IF NOT EXISTS entries (key TEXT, owner TEXT, sum INTEGER, value TEXT);
  CREATE INDEX IF NOT EXISTS by_key ON entries (key);
  CREATE INDEX IF NOT EXISTS by_owner ON entries (owner);
  CREATE TABLE IF NOT EXISTS pages (key INTEGER, entry INTEGER, bytes BLOB, PRIMARY KEY (key, entry)) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS by_entry ON pages (entry);`;

/** As one blob, since each row that crosses from SQLite costs far more than its bytes. */
const SELECT =
  "SELECT CAST('[' || group_concat(value, char(10)) || char(10) AS BLOB) AS lines, total(sum) AS sum FROM entries WHERE key = ?";
const [NEWLINE, COMMA] = [0x0a, 0x2c];

const ADD_PAGES = `
  WITH RECURSIVE part(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM part WHERE n + 1 < ?1)
  INSERT INTO pages SELECT ?1 + n, last_insert_rowid(), substr(?2, 1 + n * ?3, ?3) FROM part`;

export type Row = [key: string, value: unknown];

/** Bytes in `count` equal parts, which get the keys from `count` on. Those of one key lie together in the file. */
export type Pages = { count: number; bytes: Uint8Array };

/** All that one owner has. `pages` need a row. */
export type Holding = { owner: string; rows: Row[]; pages?: Pages };

export class DamagedCache extends RunProofError {}

/** Where no file can be kept, a command makes an index for itself. That costs time, and changes no answer. */
function placeForIndex(): { path: string; inode?: number } {
  try {
    const path = cachePath("index.sqlite");
    // SQLite writes its journal beside the file.
    accessSync(dirname(path), constants.W_OK);
    closeSync(openSync(path, "a", PRIVATE));
    const { ino, size } = statSync(path);
    if (size === 0) removeIdleCaches();
    return { path, inode: ino };
  } catch {
    return { path: ":memory:" };
  }
}

export class CacheTable {
  readonly #path: string;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #inode: number | undefined;
  readonly #database: Sqlite.Database;

  constructor() {
    const { path, inode } = placeForIndex();
    this.#path = path;
    this.#inode = inode;
    const Database: typeof Sqlite = createRequire(import.meta.url)("libsql");
    this.#database = new Database(this.#path, { timeout: BUSY_MS });
    // No write-ahead log: this SQLite can lose commits there when two processes write.
    this.#guarded(() =>
      this.#database.exec(`PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA cache_size = -4000; ${TABLES}`),
    );
  }

  get<T>(key: string): T[] {
    return this.#guarded(() => {
      const [found] = this.#statement(SELECT).all([key]) as { lines: ArrayBuffer | null; sum: number }[];
      const bytes = Buffer.from(found!.lines ?? new ArrayBuffer(0));
      let sum = 0;
      for (let [start, end] = [1, 0]; start < bytes.length; start = end + 1) {
        end = bytes.indexOf(NEWLINE, start);
        sum += crc32(bytes.subarray(start, end));
        bytes[end] = COMMA;
      }
      // SQLite notices damage to its own structure, but not to a value.
      if (sum !== found!.sum) throw new Error("a value has changed");
      return bytes.length === 0 ? [] : JSON.parse(bytes.fill("]", bytes.length - 1).toString());
    });
  }

  /** For a key that must be there. */
  getOne<T>(key: string): T {
    const [value] = this.get<T>(key);
    return value ?? this.lacking();
  }

  /** A row that must be there is not. Another process may just have read a changed proof again, or else it is damage. */
  lacking(): never {
    return this.#discard(new Error("a value is missing"));
  }

  add(owner: string, rows: Row[]): void {
    this.#guarded(() => {
      for (const [key, value] of rows) {
        const text = JSON.stringify(value);
        this.#statement("INSERT INTO entries VALUES (?, ?, ?, ?)").run([key, owner, crc32(text), text]);
      }
    });
  }

  /** Every owner's page of that key, end to end. The reader must check them. */
  pages(key: number): Buffer {
    const sql = "SELECT CAST(group_concat(bytes, '') AS BLOB) AS bytes FROM pages WHERE key = ?";
    const [found] = this.#guarded(() => this.#statement(sql).all([key])) as { bytes: ArrayBuffer | null }[];
    return Buffer.from(found!.bytes ?? new ArrayBuffer(0));
  }

  /** Whole or not at all. */
  replace(holdings: Holding[]): void {
    const work = (): void => {
      for (const { owner, rows, pages } of holdings) {
        this.#statement("DELETE FROM pages WHERE entry IN (SELECT rowid FROM entries WHERE owner = ?)").run([owner]);
        this.#statement("DELETE FROM entries WHERE owner = ?").run([owner]);
        this.add(owner, rows);
        if (pages) this.#statement(ADD_PAGES).run([pages.count, pages.bytes, pages.bytes.length / pages.count]);
      }
    };
    if (holdings.length > 0) this.#guarded(() => this.#database.transaction(work).immediate());
  }

  #statement(sql: string): Sqlite.Statement {
    return this.#statements.get(sql) ?? this.#statements.set(sql, this.#database.prepare(sql)).get(sql)!;
  }

  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (error instanceof RunProofError) throw error;
      if (!NOT_DAMAGE.test(codeOf(error) ?? "")) this.#discard(error);
      throw new RunProofError(`cannot use the index ${this.#path}: ${reasonOf(error)}`);
    }
  }

  /** Another process may have put a new file in its place already. */
  #discard(cause: unknown): never {
    if (this.#inode !== undefined && statSync(this.#path, { throwIfNoEntry: false })?.ino === this.#inode)
      for (const file of [`${this.#path}-journal`, this.#path]) rmSync(file, { force: true });
    throw new DamagedCache(`the index ${this.#path} was damaged (${reasonOf(cause)}), and is removed. Try again`);
  }
}

/** Damage removes the file, so the next try starts with an empty one, unless another process removes that too. */
export async function withTable<T>(work: (table: CacheTable) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await work(new CacheTable());
    } catch (error) {
      if (!(error instanceof DamagedCache) || tries === TRIES) throw error;
    }
  }
}
