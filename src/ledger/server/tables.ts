// Every statement that the ledger runs, in SQL that both databases take.

import type { Heard } from "../../format/ledger-entry.ts";
import { EMPTY_ROOT } from "../../format/tlog/merkle.ts";
import { decodeTile, encodeTile, TILE_WIDTH } from "../../format/tlog/tiles.ts";
import { UsageError } from "../../lib/errors.ts";
import type { Database, Parameter, Query } from "./database.ts";

/** Each is one version of the schema. Add to the end; never edit one that has been released. */
const MIGRATIONS: ((types: Database["types"]) => string[])[] = [
  ({ integer, bytes }) => [
    "CREATE TABLE ledger_head (verifier_key TEXT PRIMARY KEY, note TEXT NOT NULL, received_at TEXT NOT NULL)",
    `CREATE TABLE ledger_entries (leaf ${integer} PRIMARY KEY, run TEXT NOT NULL, digest TEXT NOT NULL,
       received_at TEXT NOT NULL, delay_ms ${integer} NOT NULL, entry TEXT NOT NULL, UNIQUE (run, digest))`,
    `CREATE TABLE ledger_tiles (level ${integer}, tile ${integer}, hashes ${bytes} NOT NULL, PRIMARY KEY (level, tile))`,
  ],
];

/** `note` is the signed checkpoint, and `received_at` the latest entry's. */
export type HeadRow = { verifier_key: string; note: string; received_at: string };

/** Short hashes: of a signer and a run id, and of the whole report. */
type ReportId = { run: string; digest: string };

export type EntryRow = ReportId & { leaf: number; received_at: string; delay_ms: number; entry: string };

const valuesOf = (rows: Parameter[][]): string =>
  `VALUES ${rows.map((row) => `(${row.map(() => "?").join()})`).join()}`;

export type Tables = ReturnType<typeof tablesOn>;

export const tablesOn = (query: Query) => ({
  async migrate(types: Database["types"]): Promise<void> {
    await query("CREATE TABLE IF NOT EXISTS ledger_migrations (version INTEGER PRIMARY KEY)");
    const done = (await query("SELECT version FROM ledger_migrations")).length;
    if (done > MIGRATIONS.length) throw new UsageError("a newer RunProof has upgraded this database; use that version");
    for (let version = done; version < MIGRATIONS.length; version++) {
      for (const sql of MIGRATIONS[version]!(types)) await query(sql);
      await query("INSERT INTO ledger_migrations VALUES (?)", [version + 1]);
    }
    // It holds nothing of the log and is no version of the schema, so older servers can still share the database.
    await query(`CREATE TABLE IF NOT EXISTS ledger_probe (id INTEGER PRIMARY KEY, filler ${types.bytes} NOT NULL)`);
  },

  /** Tries an append's statements and takes them back, and then writes the filler, for the commit to make durable. */
  async probe(filler: Uint8Array): Promise<void> {
    await query("SAVEPOINT probe");
    await this.addEntries([{ leaf: -1, run: "", digest: "", received_at: "", delay_ms: 0, entry: "" }]);
    await this.setTiles([{ level: -1, index: 0, hashes: [EMPTY_ROOT] }]);
    await this.setHead((await this.head())!);
    await query("ROLLBACK TO SAVEPOINT probe");
    await query("INSERT INTO ledger_probe VALUES (1, ?) ON CONFLICT (id) DO UPDATE SET filler = excluded.filler", [
      filler,
    ]);
  },

  async head(): Promise<HeadRow | undefined> {
    return (await query<HeadRow>("SELECT verifier_key, note, received_at FROM ledger_head"))[0];
  },

  async setHead({ verifier_key, note, received_at }: HeadRow): Promise<void> {
    await query(
      `INSERT INTO ledger_head VALUES (?, ?, ?)
       ON CONFLICT (verifier_key) DO UPDATE SET note = excluded.note, received_at = excluded.received_at`,
      [verifier_key, note, received_at],
    );
  },

  /** As many hashes as the tile has so far. */
  async tile(level: number, index: number): Promise<string[]> {
    const sql = "SELECT hashes FROM ledger_tiles WHERE level = ? AND tile = ?";
    const [row] = await query<{ hashes: ArrayBuffer }>(sql, [level, index]);
    return row ? decodeTile(new Uint8Array(row.hashes)) : [];
  },

  async setTiles(tiles: { level: number; index: number; hashes: readonly string[] }[]): Promise<void> {
    const rows = tiles.map(({ level, index, hashes }) => [level, index, Buffer.from(encodeTile(hashes))]);
    await query(
      `INSERT INTO ledger_tiles ${valuesOf(rows)} ON CONFLICT (level, tile) DO UPDATE SET hashes = excluded.hashes`,
      rows.flat(),
    );
  },

  /** Up to `width` entries from the start of a bundle. */
  async bundle(index: number, width: number): Promise<string[]> {
    const sql = "SELECT entry FROM ledger_entries WHERE leaf >= ? AND leaf < ? ORDER BY leaf";
    const rows = await query<{ entry: string }>(sql, [index * TILE_WIDTH, index * TILE_WIDTH + width]);
    return rows.map(({ entry }) => entry);
  },

  async addEntries(entries: EntryRow[]): Promise<void> {
    const rows = entries.map((row) => [row.leaf, row.run, row.digest, row.received_at, row.delay_ms, row.entry]);
    await query(`INSERT INTO ledger_entries ${valuesOf(rows)}`, rows.flat());
  },

  /** Those of the reports that are in the log, by digest. */
  async find(reports: ReportId[]): Promise<Map<string, Pick<EntryRow, "leaf" | "entry">>> {
    const asked = reports.map(({ run, digest }) => [run, digest]);
    const rows = await query<EntryRow>(
      `WITH asked (run, digest) AS (${valuesOf(asked)})
       SELECT e.digest, leaf, entry FROM asked CROSS JOIN ledger_entries e
       WHERE e.run = asked.run AND e.digest = asked.digest`,
      asked.flat(),
    );
    return new Map(rows.map(({ digest, leaf, entry }) => [digest, { leaf: Number(leaf), entry }]));
  },

  /** What the log holds of these runs, by run. */
  async heard(runs: string[]): Promise<Map<string, Heard>> {
    if (runs.length === 0) return new Map();
    const rows = await query<{ run: string; first_at: string; reports: string; delay: string }>(
      `SELECT run, MIN(received_at) AS first_at, COUNT(*) AS reports, MAX(delay_ms) AS delay
       FROM ledger_entries WHERE run IN (${runs.map(() => "?").join()}) GROUP BY run`,
      runs,
    );
    return new Map(
      rows.map(({ run, first_at, reports, delay }) => [
        run,
        { first_at, reports: Number(reports), longest_delay_ms: Number(delay) },
      ]),
    );
  },
});
