import { dirname, resolve } from "node:path";
import Sqlite from "libsql";
import { makePrivateFolder } from "../../store/folders.ts";
import type { Database, Parameter, Query } from "./database.ts";
import { lockDatabase } from "./sqlite-lock.ts";

const BUSY_MS = 5000;

export function openSqlite(file: string): Database {
  // Resolved, so that no name can mean a database in memory or on the network.
  const path = resolve(file);
  makePrivateFolder(dirname(path));
  const lock = lockDatabase(path);
  const writer = new Sqlite(path, { timeout: BUSY_MS });
  // A long log amortises each checkpoint's writes to the index over more appends. `fullfsync` is for macOS.
  writer.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  writer.exec("PRAGMA wal_autocheckpoint = 10000; PRAGMA cache_size = -65536");
  // Its own connection, or it could see a checkpoint that is not yet committed.
  const reader = new Sqlite(path, { timeout: BUSY_MS });
  const query = queryOn(writer);
  return {
    types: { integer: "INTEGER", bytes: "BLOB" },
    read: queryOn(reader),
    async write(work) {
      writer.exec("BEGIN IMMEDIATE");
      try {
        const result = await work(query);
        writer.exec("COMMIT");
        return result;
      } finally {
        if (writer.inTransaction) writer.exec("ROLLBACK");
      }
    },
    async close() {
      writer.exec("PRAGMA wal_checkpoint(TRUNCATE)");
      reader.close();
      writer.close();
      lock.close();
    },
  };
}

function queryOn(connection: Sqlite.Database): Query {
  const prepared = new Map<string, Sqlite.Statement>();
  return async <Row>(sql: string, parameters: Parameter[] = []) => {
    const statement = prepared.get(sql) ?? connection.prepare(sql);
    // A statement that failed is not reset, so it is kept for reuse only once it has run.
    prepared.delete(sql);
    let rows: Row[] = [];
    if (/^\s*(SELECT|WITH)/.test(sql)) rows = statement.all(parameters) as Row[];
    else statement.run(parameters);
    prepared.set(sql, statement);
    return rows;
  };
}
