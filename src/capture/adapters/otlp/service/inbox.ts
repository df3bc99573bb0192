// The spans that were acknowledged and are in no proof yet, in SQLite. They are not masked yet, so they are encrypted.
import type { Database, Query } from "../../../../ledger/server/database.ts";
import { openSqlite } from "../../../../ledger/server/sqlite.ts";
import { decrypt, encrypt } from "../../../../lib/cipher.ts";
import { RunProofError } from "../../../../lib/errors.ts";
import type { Json } from "../../../../lib/json/json.ts";
import { newId } from "../../../../seal/random.ts";
import { type ArrivedSpan, PLACE, pieceOf, tracesIn } from "./pieces.ts";
import { Refusals } from "./refusals.ts";

/** So long after its last span, a trace's ids are known: for a batch that is sent again, and for a span that is late. */
const REMEMBERED_MS = 24 * 3_600_000;
const FORGOTTEN_AT_ONCE = 500;

const SETUP = [
  "PRAGMA cache_size = -4000",
  "CREATE TABLE IF NOT EXISTS settings (json TEXT)",
  `CREATE TABLE IF NOT EXISTS traces (id TEXT PRIMARY KEY, place INTEGER, heard_at INTEGER, opened_at INTEGER, due INTEGER,
    run_id TEXT, upto INTEGER, ended INTEGER, proof_hash TEXT, secrets TEXT) WITHOUT ROWID`,
  "CREATE INDEX IF NOT EXISTS by_due ON traces (due, heard_at)",
  `CREATE TABLE IF NOT EXISTS spans (trace TEXT, id TEXT, digest TEXT, parent TEXT, PRIMARY KEY (trace, id, digest))
    WITHOUT ROWID`,
  "CREATE TABLE IF NOT EXISTS pieces (id INTEGER PRIMARY KEY AUTOINCREMENT, trace TEXT, bytes BLOB)",
  "CREATE INDEX IF NOT EXISTS by_trace ON pieces (trace, id)",
  "CREATE TABLE IF NOT EXISTS losses (at INTEGER)",
];

/** In the order of their numbers in `traces.ended`. */
const STATUSES = ["running", "completed", "failed"] as const;
type Status = (typeof STATUSES)[number];

export interface Patience {
  /** How long after its last span a trace that has ended is sealed. */
  waitMs: number;
  /** How long after its first span any trace is sealed. */
  timeoutMs: number;
}

/** What one proof is made of: a trace's pieces that no earlier proof holds, up to `upto`. */
export interface Part {
  trace: string;
  runId: string;
  upto: number;
  /** It was taken before, so its proof may exist. */
  isRetry: boolean;
  /** How many spans are known only as the parents of others, or from a batch that could not be stored. */
  missing: number;
  /** Of the trace's earlier parts. */
  earlier: { status: Status; proofHash?: string; secrets?: string };
}

type TraceRow = Record<"id", string> &
  Record<"place" | "opened_at", number> &
  Record<"upto" | "ended", number | null> &
  Record<"run_id" | "proof_hash" | "secrets", string | null>;

export class Inbox {
  readonly #database: Database;
  readonly #key: Uint8Array;
  readonly #refusals = new Refusals();
  #writing: Promise<unknown> = Promise.resolve();

  /** The caller holds its lock. */
  static async open(path: string, key: Uint8Array): Promise<Inbox> {
    const inbox = new Inbox(openSqlite(path), key);
    await inbox.#write(async (query) => {
      for (const sql of SETUP) await query(sql);
    });
    return inbox;
  }

  private constructor(database: Database, key: Uint8Array) {
    this.#database = database;
    this.#key = key;
  }

  /** The settings that it was first given. They say where proofs go, so they are kept from change too. */
  async settings<Settings>(first: Settings): Promise<Settings> {
    const given = encrypt(JSON.stringify(first), this.#key).toString("base64");
    await this.#write((query) =>
      query("INSERT INTO settings SELECT ? WHERE NOT EXISTS (SELECT 1 FROM settings)", [given]),
    );
    const [row] = await this.#database.read<{ json: string }>("SELECT json FROM settings");
    return JSON.parse(this.#decrypted(Buffer.from(row!.json, "base64")).toString());
  }

  /** Resolves, to how many spans are new, once they are on the disk. */
  add(batch: Json, { waitMs, timeoutMs }: Patience): Promise<number> {
    const traces = tracesIn(batch);
    const store = async (query: Query): Promise<number> => {
      let count = 0;
      for (const [trace, arrived] of traces) {
        const spans = await this.#newAmong(arrived, trace, query);
        if (spans.length === 0) continue;
        count += spans.length;
        await query("INSERT INTO pieces (trace, bytes) VALUES (?, ?)", [trace, encrypt(pieceOf(spans), this.#key)]);
        const [place, now] = [spans.reduce((top, span) => Math.max(top, span.place), 0), Date.now()];
        await query(
          `INSERT INTO traces (id, place, heard_at, opened_at) VALUES (?1, ?2, ?3, ?3)
           ON CONFLICT DO UPDATE SET place = max(place, ?2), heard_at = ?3, opened_at = coalesce(opened_at, ?3)`,
          [trace, place, now],
        );
        await query(
          "UPDATE traces SET due = min(opened_at + ?2, iif(place > 0, heard_at + ?3, opened_at + ?2)) WHERE id = ?1",
          [trace, timeoutMs, waitMs],
        );
      }
      return count;
    };
    return this.#write(store, () => this.#refusals.noteSpans(traces));
  }

  /** A batch was turned away for good. It may have held spans of any trace that was under way. */
  async noteLoss(): Promise<void> {
    await this.#write(
      (query) => query("INSERT INTO losses VALUES (?)", [Date.now()]),
      () => this.#refusals.noteLoss(),
    );
  }

  async hasLossSince(time: number): Promise<boolean> {
    return (await this.#database.read("SELECT 1 FROM losses WHERE at >= ? LIMIT 1", [time])).length > 0;
  }

  /** How many traces have spans that are in no proof. */
  async waiting(): Promise<number> {
    const [row] = await this.#database.read<{ count: number }>("SELECT count(due) AS count FROM traces WHERE due > 0");
    return row!.count;
  }

  /** Makes every trace due now, whether or not it has ended. */
  async hurry(): Promise<void> {
    await this.#write((query) => query("UPDATE traces SET due = 1, opened_at = 0 WHERE due > 0"));
  }

  /** Some of the parts that are due. Each keeps its run's id and its pieces until it is `done`. */
  async take(most: number, timeoutMs: number): Promise<Part[]> {
    const DUE = "SELECT * FROM traces WHERE due <= ? ORDER BY due LIMIT ?";
    if ((await this.#database.read(DUE, [Date.now(), 1])).length === 0) return [];
    const parts = await this.#write(async (query) => {
      const taken: Part[] = [];
      for (const row of await query<TraceRow>(DUE, [Date.now(), most])) {
        const missing = await this.#missingIn(row.id, query);
        const deadline = row.opened_at + timeoutMs;
        // Only a call from one program to another has ended, and the caller is still at work.
        if (row.place === PLACE.entry && missing > 0 && deadline > Date.now())
          await query("UPDATE traces SET due = ? WHERE id = ?", [deadline, row.id]);
        else taken.push({ ...(await this.#claim(row, query)), missing });
      }
      return taken;
    });
    return parts.length > 0 ? parts : this.take(most, timeoutMs);
  }

  /** Each is a line of OTLP/JSON. */
  async *piecesOf({ trace, upto }: Part): AsyncGenerator<Uint8Array> {
    const NEXT = "SELECT id, bytes FROM pieces WHERE trace = ? AND id > ? ORDER BY id LIMIT 1";
    for (let last = 0; last < upto; ) {
      const [piece] = await this.#database.read<{ id: number; bytes: ArrayBuffer }>(NEXT, [trace, last]);
      yield this.#decrypted(new Uint8Array(piece!.bytes));
      last = piece!.id;
    }
  }

  /** For the trace's later parts. They are as `Recorder.storedSecrets` gives them. */
  async keepSecrets({ trace }: Part, secrets: string): Promise<void> {
    await this.#write((query) => query("UPDATE traces SET secrets = ? WHERE id = ?", [secrets, trace]));
  }

  /** Spans that came meanwhile stay due. It takes many, since each transaction waits for the disk. */
  async done(results: { part: Part; after: Part["earlier"] }[]): Promise<void> {
    const SEALED = "UPDATE traces SET run_id = NULL, upto = NULL, ended = ?, proof_hash = nullif(?, '') WHERE id = ?";
    const CLOSED = `UPDATE traces SET due = NULL, opened_at = NULL
      WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM pieces WHERE trace = ?1)`;
    await this.#write(async (query) => {
      for (const { part, after } of results) {
        await query("DELETE FROM pieces WHERE trace = ? AND id <= ?", [part.trace, part.upto]);
        await query(SEALED, [STATUSES.indexOf(after.status), after.proofHash ?? "", part.trace]);
        await query(CLOSED, [part.trace]);
      }
    });
  }

  async postpone({ trace }: Part, byMs: number): Promise<void> {
    await this.#write((query) => query("UPDATE traces SET due = ? WHERE id = ?", [Date.now() + byMs, trace]));
  }

  /** Drops some of the ids that are too old. True if nothing at all is left. */
  forget(): Promise<boolean> {
    return this.#write(async (query) => {
      const before = Date.now() - REMEMBERED_MS;
      const OLD = "SELECT id FROM traces WHERE due IS NULL AND heard_at < ? LIMIT ?";
      for (const { id } of await query<{ id: string }>(OLD, [before, FORGOTTEN_AT_ONCE])) {
        await query("DELETE FROM spans WHERE trace = ?", [id]);
        await query("DELETE FROM traces WHERE id = ?", [id]);
      }
      return (await query("SELECT 1 FROM traces LIMIT 1")).length === 0;
    });
  }

  async close(): Promise<void> {
    await this.#writing;
    await this.#database.close();
  }

  async #newAmong(arrived: ArrivedSpan[], trace: string, query: Query): Promise<ArrivedSpan[]> {
    const spans: ArrivedSpan[] = [];
    for (const span of arrived) {
      const key = [trace, span.id, span.digest];
      if ((await query("SELECT 1 FROM spans WHERE trace = ? AND id = ? AND digest = ?", key)).length > 0) continue;
      await query("INSERT INTO spans VALUES (?, ?, ?, ?)", [...key, span.place === PLACE.inner ? span.parent : ""]);
      spans.push(span);
    }
    return spans;
  }

  async #missingIn(trace: string, query: Query): Promise<number> {
    const [row] = await query<{ count: number }>(
      `SELECT count(DISTINCT parent) AS count FROM spans AS child WHERE trace = ?1 AND parent != ''
       AND NOT EXISTS (SELECT 1 FROM spans WHERE trace = ?1 AND id = child.parent)`,
      [trace],
    );
    return row!.count;
  }

  async #claim(
    { id, run_id, upto, ended, proof_hash, secrets }: TraceRow,
    query: Query,
  ): Promise<Omit<Part, "missing">> {
    const [last] = await query<{ id: number }>("SELECT max(id) AS id FROM pieces WHERE trace = ?", [id]);
    const claim = { runId: run_id ?? newId("run"), upto: upto ?? last!.id };
    await query("UPDATE traces SET run_id = ?, upto = ? WHERE id = ?", [claim.runId, claim.upto, id]);
    const earlier = {
      status: STATUSES[ended ?? 0]!,
      proofHash: proof_hash ?? undefined,
      secrets: secrets ?? undefined,
    };
    return { trace: id, ...claim, isRetry: run_id !== null, earlier };
  }

  #decrypted(bytes: Uint8Array): Buffer {
    try {
      return decrypt(bytes, this.#key);
    } catch {
      throw new RunProofError("the stored spans were altered, or stored under another key, so they are not signed");
    }
  }

  /** One transaction at a time. `failed` is called before the next begins. */
  #write<Result>(work: (query: Query) => Promise<Result>, failed = (): void => {}): Promise<Result> {
    const result = this.#writing.then(() =>
      this.#database.write(async (query) => {
        await this.#refusals.store(query);
        return work(query);
      }),
    );
    this.#writing = result.then(() => this.#refusals.clear(), failed);
    return result;
  }
}
