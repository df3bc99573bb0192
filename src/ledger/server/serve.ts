// Puts a ledger server together, with defaults that need no set-up.
import { unwatchFile, watchFile } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isKeyName } from "../../format/tlog/note.ts";
import { codeOf, RunProofError, reasonOf, UsageError } from "../../lib/errors.ts";
import { homePaths } from "../../store/folders.ts";
import { signingKey } from "../../store/own-key.ts";
import { addTrust, readTrust } from "../../store/trust-file.ts";
import type { TrustEntry } from "../../verify/trust.ts";
import type { Database } from "./database.ts";
import { type Listening, type Logger, listen } from "./http.ts";
import { ownLedgerKey, suppliedLedgerKey } from "./ledger-key.ts";
import { TileLog } from "./log.ts";
import { Metrics } from "./metrics.ts";
import { CommitQueue, type Limits } from "./queue.ts";
import { router } from "./routes.ts";
import { Signers } from "./signers.ts";

export interface ServeOptions extends Limits {
  host: string;
  port: number;
  db?: string;
  origin?: string;
  /** Files. */
  key?: string;
  signers?: string;
  logger: Logger;
}

export interface Ledger extends Listening {
  verifierKey: string;
  /** Reads the enrolled signers again. */
  reload(): void;
}

export async function serveLedger(options: ServeOptions): Promise<Ledger> {
  const { logger, db = join(dirname(homePaths().state), "ledger", "ledger.sqlite") } = options;
  const supplied = await suppliedLedgerKey(options.key);
  const key = supplied ?? (await ownLedgerKey());
  // Two logs under one key and origin would be a fork, so each database gets its own. Derived, to hide a password.
  const origin =
    options.origin ?? `runproof-ledger/${key.derive(`origin ${isUrl(db) ? db : resolve(db)}`).slice(0, 16)}`;
  if (!isKeyName(origin)) throw new UsageError("an origin has no spaces and no +, such as ledger.example.com/runs");

  const signers = new Signers();
  const enrol = async (): Promise<void> => signers.enrol(await enrolled(options.signers), key.publicKey);
  await enrol();

  let database: Database | undefined;
  try {
    database = await openDatabase(db);
    const log = await TileLog.open(database, key, (stored) => options.origin ?? stored ?? origin);
    if (!supplied) await addTrust({ role: "ledger", key: log.verifierKey, name: "this machine's ledger" });
    const [queue, metrics] = [new CommitQueue(log, options), new Metrics()];
    const server = await listen(options, router({ log, queue, signers, metrics }), metrics);
    logger("info", "listening", { url: server.url, key: log.verifierKey, size: log.size, signers: signers.count });

    let reloading = Promise.resolve();
    const reload = (): void => {
      reloading = reloading.then(enrol).then(
        () => logger("info", "signers reloaded", { signers: signers.count }),
        (error) => logger("error", "signers not reloaded; the last list stands", { reason: reasonOf(error) }),
      );
    };
    // Polling also sees a file that is replaced, or reached through a link that is.
    const watched = options.signers ?? homePaths().trust;
    watchFile(watched, { interval: 500 }, reload);
    return {
      url: server.url,
      verifierKey: log.verifierKey,
      reload,
      async close() {
        unwatchFile(watched, reload);
        await server.close();
        await queue.idle();
        await database!.close();
        logger("info", "stopped", { size: log.size });
      },
    };
  } catch (error) {
    await database?.close().catch(() => {});
    if (error instanceof RunProofError) throw error;
    // A URL may hold a password.
    throw new RunProofError(`cannot open ${isUrl(db) ? "the database" : db}: ${reasonOf(error) || codeOf(error)}`);
  }
}

/** Without a file, only this machine's signer: to trust someone's proofs is not to let them write here. */
async function enrolled(file: string | undefined): Promise<TrustEntry[]> {
  if (file !== undefined) return readTrust(file);
  const own: TrustEntry = { role: "signer", key: (await signingKey()).publicKey, name: "" };
  return [own, ...(await readTrust()).filter(({ role }) => role === "revoked")];
}

/** Even a mistyped one, which must not become the name of a file. One letter is a Windows drive. */
const isUrl = (place: string): boolean => /^[\w+]{2,}:/.test(place);

/** `place` is a PostgreSQL URL or a SQLite file. Only the driver in use is loaded. */
export async function openDatabase(place: string): Promise<Database> {
  if (isUrl(place)) return (await import("./postgres.ts")).openPostgres(place);
  return (await import("./sqlite.ts")).openSqlite(place);
}
