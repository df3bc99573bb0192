// Keeps a second server off a SQLite file: the SQLite in libsql can lose commits when two processes write.
import { closeSync, openSync, realpathSync, statSync } from "node:fs";
import Sqlite from "libsql";
import { codeOf, UsageError } from "../../lib/errors.ts";

/** Long enough for a server that was just stopped to go. */
const WAIT_MS = 1000;

/**
 * The lock is the kernel's, so it ends with its process, however that ends. It is on an empty file beside the database,
 * which leaves the database open to backups.
 */
export function lockDatabase(path: string): { close(): void } {
  closeSync(openSync(path, "a", 0o644));
  const held = exclusively(`${realpathSync(path)}-lock`, "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE", path);
  try {
    // A server that knows the file by another hard link has another lock file, but cannot hide that it has it open.
    if (statSync(path).nlink > 1)
      exclusively(path, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT", path).close();
    return held;
  } catch (error) {
    held.close();
    throw error;
  }
}

function exclusively(file: string, sql: string, database: string): Sqlite.Database {
  const connection = new Sqlite(file, { timeout: WAIT_MS });
  try {
    connection.exec(sql);
    return connection;
  } catch (error) {
    connection.close();
    if (codeOf(error) !== "SQLITE_BUSY") throw error;
    throw new UsageError(
      `another server is using ${database}, and a SQLite file takes only one. Stop it, or share a PostgreSQL database`,
    );
  }
}
