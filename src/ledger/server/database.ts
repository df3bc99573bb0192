// The little that the ledger needs of SQLite and PostgreSQL. Only the driver in use is loaded.

export type Parameter = string | number | Uint8Array;

/** Runs one statement, with a `?` for each parameter. */
export type Query = <Row>(sql: string, parameters?: Parameter[]) => Promise<Row[]>;

export interface Database {
  /** The column types that the two spell differently. */
  types: { integer: string; bytes: string };
  /** Sees only what is committed. */
  read: Query;
  /** One transaction, which excludes every other writer in any process, and is durable when this resolves. */
  write<Result>(work: (query: Query) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

/** Even a mistyped one, which must not become the name of a file. One letter is a Windows drive. */
export const isUrl = (place: string): boolean => /^[\w+]{2,}:/.test(place);

/** `place` is a PostgreSQL URL or a SQLite file. */
export async function openDatabase(place: string): Promise<Database> {
  if (isUrl(place)) return (await import("./postgres.ts")).openPostgres(place);
  return (await import("./sqlite.ts")).openSqlite(place);
}
