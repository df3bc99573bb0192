// A throw-away PostgreSQL cluster on a private socket, for the tests and the benchmark.
import { execFile, execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const programs = (existsSync(DEBIAN) ? readdirSync(DEBIAN) : [])
  .map((version) => join(DEBIAN, version, "bin"))
  .find((folder) => existsSync(join(folder, "initdb")));

export const hasPostgres = programs !== undefined;

/** Runs SQL on the database at a URL. */
export async function sql(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(text).finally(() => client.end());
}

export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "runproof-pg-"));
  // PostgreSQL will not run as root.
  const idOf = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  const user = process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (name, ...args) =>
    promisify(execFile)(join(programs, name), ["-D", "data", ...args], { ...user, cwd: folder, env: {} });
  const start = () => run("pg_ctl", "start", "-l", "log", "-o", `-k ${folder} -c listen_addresses=`);
  /** With no clean shutdown, so the next start must recover from the write-ahead log. */
  const crash = () => run("pg_ctl", "stop", "-m", "immediate");
  const urlOf = (name) => `postgres://ledger@localhost/${name}?host=${folder}`;
  await run("initdb", "--username=ledger", "--auth=trust", "--encoding=UTF8", "--no-sync");
  await start();
  let databases = 0;
  return {
    start,
    crash,
    /** The URL of a new, empty database. */
    async create() {
      const name = `ledger${databases++}`;
      await sql(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    remove: () => crash().finally(() => rmSync(folder, { recursive: true })),
  };
}
