// Puts a ledger server together, with defaults that need no set-up.

import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isKeyName } from "../../format/tlog/note.ts";
import { codeOf, RunProofError, reasonOf, UsageError } from "../../lib/errors.ts";
import { homePaths } from "../../store/folders.ts";
import { PrivateKey } from "../../store/keys.ts";
import { createOnce, readKeyFile } from "../../store/own-key.ts";
import { addTrust } from "../../store/trust-file.ts";
import type { Database } from "./database.ts";
import { type ListeningServer, type Logger, listen } from "./http.ts";
import { TileLog } from "./log.ts";
import { Metrics } from "./metrics.ts";
import { CommitQueue, type QueueLimits } from "./queue.ts";
import { routesOf } from "./routes.ts";
import { Signers } from "./signers.ts";

export interface ServeOptions extends QueueLimits {
  host: string;
  port: number;
  db?: string;
  origin?: string;
  /** This and `signers` are paths of files. */
  key?: string;
  signers?: string;
  logger: Logger;
}

export interface LedgerServer extends ListeningServer {
  verifierKey: string;
  /** Reads the enrolled signers again. */
  reload(): void;
}

export async function serveLedger(options: ServeOptions): Promise<LedgerServer> {
  const { logger, db = join(dirname(homePaths().state), "ledger", "ledger.sqlite") } = options;
  const supplied = await suppliedLedgerKey(options.key);
  const key = supplied ?? (await ownLedgerKey());
  // Two logs under one key and origin would be a fork, so each database gets an origin of its own.
  // It is derived with the key, since the database's URL may hold a password.
  const origin =
    options.origin ?? `runproof-ledger/${key.derive(`origin ${isUrl(db) ? db : resolve(db)}`).slice(0, 16)}`;
  if (!isKeyName(origin)) throw new UsageError("an origin has no spaces and no +, such as ledger.example.com/runs");

  const signers = new Signers(options.signers, key.publicKey);
  await signers.load();

  let database: Database | undefined;
  try {
    database = await openDatabase(db);
    const log = await TileLog.open(database, key, (stored) => options.origin ?? stored ?? origin);
    if (!supplied) await addTrust({ role: "ledger", key: log.verifierKey, name: "this machine's ledger" });
    // Opening the database can take long, and a key that was revoked meanwhile must not be served.
    if (signers.stale) await signers.load();
    const [queue, metrics] = [new CommitQueue(log, options), new Metrics()];
    const server = await listen(options, routesOf(log, queue, signers, metrics), metrics);
    logger("info", "listening", { url: server.url, key: log.verifierKey, size: log.size, signers: signers.count });

    let reloading = Promise.resolve();
    const reload = (): void => {
      reloading = reloading
        .then(() => signers.load())
        .then(
          () => logger("info", "signers reloaded", { signers: signers.count }),
          (error) => logger("error", "signers not reloaded; the last list stands", { reason: reasonOf(error) }),
        );
    };
    // Not `watchFile`, which misses a change that comes before its own first look.
    const watching = setInterval(() => signers.stale && reload(), 500);
    return {
      url: server.url,
      verifierKey: log.verifierKey,
      reload,
      async close() {
        clearInterval(watching);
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

async function suppliedLedgerKey(file: string | undefined): Promise<PrivateKey | undefined> {
  if (file !== undefined) return readKeyFile(file);
  const text = process.env.RUNPROOF_LEDGER_KEY;
  return text === undefined ? undefined : PrivateKey.parse(text, "RUNPROOF_LEDGER_KEY");
}

/** Made on first use. The key that signs checkpoints is never one that signs proofs. */
async function ownLedgerKey(): Promise<PrivateKey> {
  const path = join(dirname(homePaths().key), "ledger-key.pem");
  if (!existsSync(path)) await createOnce(path, PrivateKey.generate().toPem());
  return readKeyFile(path);
}

/** A mistyped URL counts too, so that it never becomes a file's name. A scheme of one letter is a Windows drive. */
const isUrl = (place: string): boolean => /^[\w+]{2,}:/.test(place);

/** `place` is a PostgreSQL URL or a SQLite file. Only the driver in use is loaded. */
export async function openDatabase(place: string): Promise<Database> {
  if (isUrl(place)) return (await import("./postgres.ts")).openPostgres(place);
  return (await import("./sqlite.ts")).openSqlite(place);
}
