// What attribution needs of this machine's proofs. It is only a cache: all in it comes from verified events.
import { closeSync, openSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join, posix } from "node:path";
import type Sqlite from "libsql";
import { codeOf, reasonOf } from "../lib/errors.ts";
import { PRIVATE } from "../lib/files/write.ts";
import { type RunShelf, startsOf } from "../review/attribution/recorded-evidence.ts";
import type { RecordedRun, RunHead } from "../review/attribution/recorded-run.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";
import type { ProofStore } from "../store/proof-store.ts";
import { proofsIn } from "../store/store.ts";

/** Raise it whenever what is kept of a run, or how a rule is applied, changes. */
const VERSION = 1;
const BUSY_MS = 30_000;

const TABLES = `
  CREATE TABLE IF NOT EXISTS proofs (file TEXT PRIMARY KEY, stamp TEXT, head TEXT, fault TEXT);
  CREATE TABLE IF NOT EXISTS rests (file TEXT PRIMARY KEY, rest TEXT);
  CREATE TABLE IF NOT EXISTS edits (file TEXT, name TEXT, path TEXT, edits TEXT);
  CREATE TABLE IF NOT EXISTS starts (file TEXT, start TEXT, path TEXT);
  CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT);
  CREATE INDEX IF NOT EXISTS edits_by_name ON edits (name);
  CREATE INDEX IF NOT EXISTS edits_by_file ON edits (file);
  CREATE INDEX IF NOT EXISTS starts_by_start ON starts (start);
  CREATE INDEX IF NOT EXISTS starts_by_file ON starts (file);`;

type ProofRow = { file: string; stamp: string; head: string | null; fault: string | null };

/** Reads a proof, or throws the reason why it cannot be believed. */
export type ProofReader = (file: string) => Promise<RecordedRun>;

export class RunIndex implements RunShelf {
  heads: RunHead[] = [];
  /** The proofs that fail verification. */
  faults: { file: string; reason: string }[] = [];
  readonly #database: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  #byFile = new Map<string, RunHead>();

  /** Opens it as it matches the store now, with only the runs whose signers are believed. A damaged one is made anew. */
  static async open(store: ProofStore, read: ProofReader, believes: (signer: string) => boolean): Promise<RunIndex> {
    const path = join(makePrivateFolder(homePaths().state), `index-${VERSION}.sqlite`);
    const open = (): Promise<RunIndex> => new RunIndex(path).#update(store, read, believes);
    try {
      return await open();
    } catch (error) {
      if (!/^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(codeOf(error) ?? "")) throw error;
      for (const file of [path, `${path}-journal`]) rmSync(file, { force: true });
      return open();
    }
  }

  private constructor(path: string) {
    closeSync(openSync(path, "a", PRIVATE));
    const Database: typeof Sqlite = createRequire(import.meta.url)("libsql");
    this.#database = new Database(path, { timeout: BUSY_MS });
    // No write-ahead log: this SQLite can lose commits there when two processes write.
    this.#database.exec(`PRAGMA synchronous = OFF; ${TABLES}`);
  }

  async #update(store: ProofStore, read: ProofReader, believes: (signer: string) => boolean): Promise<RunIndex> {
    const known = new Map(this.#select<ProofRow>("SELECT * FROM proofs").map((row) => [row.file, row]));
    for (const file of await proofsIn(store)) {
      const found = await store.stat(file);
      if (!found) continue;
      const stamp = `${found.size} ${found.mtimeMs}`;
      const row = known.get(file)?.stamp === stamp ? known.get(file)! : await this.#add(file, stamp, read);
      known.delete(file);
      const head: RunHead | null = JSON.parse(row.head ?? "null");
      if (!head) this.faults.push({ file, reason: row.fault! });
      else if (believes(head.signer)) this.heads.push(head);
    }
    if (known.size > 0) this.#write(() => [...known.keys()].map((file) => this.#forget(file)));
    this.#byFile = new Map(this.heads.map((head) => [head.file, head]));
    return this;
  }

  async #add(file: string, stamp: string, read: ProofReader): Promise<ProofRow> {
    const run = await read(file).catch(reasonOf);
    const row =
      typeof run === "string"
        ? { file, stamp, head: null, fault: run }
        : { file, stamp, head: JSON.stringify(run.head), fault: null };
    this.#write(() => {
      this.#forget(file);
      this.#run("INSERT INTO proofs VALUES (?, ?, ?, ?)", file, stamp, row.head, row.fault);
      if (typeof run === "string") return;
      const { touches, prompts, stated } = run;
      this.#run("INSERT INTO rests VALUES (?, ?)", file, JSON.stringify({ touches, prompts, stated }));
      for (const [path, edits] of run.edits) {
        this.#run("INSERT INTO edits VALUES (?, ?, ?, ?)", file, posix.basename(path), path, JSON.stringify(edits));
        for (const start of startsOf(edits)) this.#run("INSERT INTO starts VALUES (?, ?, ?)", file, start, path);
      }
    });
    return row;
  }

  #forget(file: string): void {
    for (const table of ["proofs", "rests", "edits", "starts"]) this.#run(`DELETE FROM ${table} WHERE file = ?`, file);
  }

  editsNamed(name: string): ReturnType<RunShelf["editsNamed"]> {
    const rows = this.#ofBelieved<{ edits: string }>("SELECT file, path, edits FROM edits WHERE name = ?", name);
    return rows.map((row) => ({ ...row, edits: JSON.parse(row.edits) }));
  }

  writesStarting(start: string): ReturnType<RunShelf["writesStarting"]> {
    return this.#ofBelieved("SELECT file, path FROM starts WHERE start = ?", start);
  }

  restOf({ file }: RunHead): ReturnType<RunShelf["restOf"]> {
    return JSON.parse(this.#select<{ rest: string }>("SELECT rest FROM rests WHERE file = ?", file)[0]!.rest);
  }

  /** The result of some work on proofs, which is done once. The key must name all that the result depends on. */
  async remembered<T>(key: string, work: () => Promise<T>): Promise<T> {
    const [row] = this.#select<{ value: string }>("SELECT value FROM results WHERE key = ?", key);
    if (row) return JSON.parse(row.value);
    const value = await work();
    this.#run("INSERT OR REPLACE INTO results VALUES (?, ?)", key, JSON.stringify(value));
    return value;
  }

  #ofBelieved<Row>(sql: string, value: string): (Row & { head: RunHead; path: string })[] {
    return this.#select<Row & { file: string; path: string }>(sql, value).flatMap((row) =>
      this.#byFile.has(row.file) ? { ...row, head: this.#byFile.get(row.file)! } : [],
    );
  }

  #write(work: () => unknown): void {
    this.#database.transaction(work).immediate();
  }

  #statement(sql: string): Sqlite.Statement {
    return this.#statements.get(sql) ?? this.#statements.set(sql, this.#database.prepare(sql)).get(sql)!;
  }

  #select<Row>(sql: string, ...values: string[]): Row[] {
    return this.#statement(sql).all(values) as Row[];
  }

  #run(sql: string, ...values: (string | null)[]): void {
    this.#statement(sql).run(values);
  }
}
