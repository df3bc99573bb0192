// Reads an agent's SQLite file while the agent may be using it.
import { existsSync, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type Sqlite from "libsql";
import { RunProofError, reasonOf } from "../../lib/errors.ts";

export const WRITE_AHEAD_LOG = "-wal";

const BUSY_MS = 2000;
const ATTEMPTS = 5;

export type Select = <Row>(sql: string, parameters?: Record<string, string | number>) => Row[];

let connection: Sqlite.Database | undefined;
const prepared = new Map<string, Sqlite.Statement>();

/** Loading SQLite takes time that most commands need not spend. */
export function loadSqlite(): Sqlite.Database {
  if (connection) return connection;
  const Database: typeof Sqlite = createRequire(import.meta.url)("libsql");
  connection = new Database(":memory:", { timeout: BUSY_MS });
  connection.exec("PRAGMA trusted_schema = OFF");
  return connection;
}

function statementOf(sql: string): Sqlite.Statement {
  if (!prepared.has(sql)) prepared.set(sql, loadSqlite().prepare(sql));
  return prepared.get(sql)!;
}

const select: Select = <Row>(sql: string, parameters = {}) => statementOf(sql).all(parameters) as Row[];

/**
 * Runs some brief queries on one snapshot, and lets go of the file. It is attached and detached, since libsql really
 * closes a connection only once its statements have been collected as garbage.
 */
export function readDatabase<Result>(path: string, work: (select: Select) => Result): Result {
  const file = realpathSync(path);
  // Opening a pipe would wait for ever, and the agent can put one in its database's place.
  if (!statSync(file).isFile()) throw unreadable(path, "it is not a regular file");
  for (let attempt = 1; ; attempt++) {
    // Even a reader makes journal files beside a database that has none, and they would be ours, not the agent's.
    // So an idle database is read as immutable, and read again if the agent came back meanwhile.
    const idleAt = idleStamp(file);
    const isSound = (): boolean => idleAt === undefined || idleAt === idleStamp(file);
    try {
      const result = attached(`${pathToFileURL(file)}?mode=ro${idleAt ? "&immutable=1" : ""}`, work);
      if (isSound()) return result;
    } catch (error) {
      if (isSound()) throw error instanceof RunProofError ? error : unreadable(path, reasonOf(error));
    }
    if (attempt === ATTEMPTS) throw unreadable(path, "it keeps changing");
  }
}

const unreadable = (path: string, reason: string): Error => new RunProofError(`cannot read ${path}: ${reason}`);

function attached<Result>(url: string, work: (select: Select) => Result): Result {
  const sqlite = loadSqlite();
  sqlite.exec(`ATTACH '${url.replaceAll("'", "%27")}' AS agent; BEGIN`);
  try {
    return work(select);
  } catch (error) {
    // A statement that failed is not reset, and so cannot be used again.
    prepared.clear();
    throw error;
  } finally {
    if (sqlite.inTransaction) sqlite.exec("ROLLBACK");
    sqlite.exec("DETACH agent");
  }
}

/** Undefined while a program has the database in use. */
function idleStamp(file: string): string | undefined {
  if (existsSync(file + WRITE_AHEAD_LOG) || existsSync(`${file}-journal`)) return undefined;
  const { size, ctimeMs } = statSync(file);
  return `${size} ${ctimeMs}`;
}

/** When the database was last written, in Unix milliseconds. */
export const lastWriteTo = (file: string): number =>
  Math.max(...[file, file + WRITE_AHEAD_LOG].map((path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0));

/** Views are left out: under a table's name, one could show any other table. */
export const tablesIn = (select: Select): Set<string> =>
  new Set(
    select<{ name: string }>("SELECT name FROM agent.sqlite_master WHERE type = 'table' AND rootpage > 0").map(
      ({ name }) => name,
    ),
  );
