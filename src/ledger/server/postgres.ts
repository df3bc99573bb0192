import pg from "pg";
import { UsageError } from "../../lib/errors.ts";
import type { Database, Query } from "./database.ts";

const TIMEOUT_MS = 10_000;
/** Any number that all servers agree on. */
const WRITER_LOCK = 0x72756e70;

/** Settings last for one transaction, so that a pooler may stand in between. */
const BEGIN = [
  // Each statement must see what the lock's last holder committed.
  "BEGIN ISOLATION LEVEL READ COMMITTED",
  "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'",
  // A server that froze or lost its network must not keep the lock.
  `SET LOCAL idle_in_transaction_session_timeout = ${TIMEOUT_MS / 2}`,
  // A young log outgrows its statistics, so insist on the indexes. That inflates costs, which would set off the JIT.
  "SET LOCAL enable_seqscan = off",
  "SET LOCAL jit = off",
  `SELECT pg_advisory_xact_lock(${WRITER_LOCK})`,
].join(";");

export function openPostgres(url: string): Database {
  if (!/^postgres(ql)?:\/\//.test(url)) throw new UsageError("a database is a SQLite file or a postgres:// URL");
  const pool = new pg.Pool({
    connectionString: url,
    application_name: "runproof ledger",
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS,
  });
  // A lost connection also fails the query that meets it, which is where it is dealt with.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return {
    types: { integer: "BIGINT", bytes: "BYTEA" },
    read: queryOn(pool),
    async write(work) {
      const client = await pool.connect();
      let committed = false;
      try {
        await client.query(BEGIN);
        const result = await work(queryOn(client));
        await client.query("COMMIT");
        committed = true;
        return result;
      } finally {
        // Closing the connection rolls back, even when it no longer answers.
        client.release(!committed);
      }
    },
    close: () => pool.end(),
  };
}

const queryOn =
  (connection: pg.Pool | pg.PoolClient): Query =>
  async (sql, parameters) => {
    let count = 0;
    const numbered = sql.replaceAll("?", () => `$${++count}`);
    return (await connection.query(numbered, parameters)).rows;
  };
