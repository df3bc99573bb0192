// The little that the ledger needs of SQLite and PostgreSQL.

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
