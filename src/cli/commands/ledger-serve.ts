import { type Command, InvalidArgumentError } from "commander";
import type { Logger } from "../../ledger/server/http.ts";
import type { ServeOptions } from "../../ledger/server/serve.ts";
import { printableJson } from "../../lib/printable.ts";
import { print } from "../terminal.ts";

const between = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
};

/** A shell turns an unset variable into an empty value, and an empty host would mean every interface. */
function filled(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty.");
  return text;
}

export function define(command: Command): void {
  command
    .description("keep an append-only record that hears of runs while they happen")
    .option("--host <address>", "the address to listen on", filled, "127.0.0.1")
    .option("--port <number>", "the port; 0 is any free one", between(0, 65535), 7420)
    .option("--db <file or url>", "a SQLite file or a postgres:// URL (default: SQLite, beside the store)", filled)
    .option("--signers <file>", "a trust file of the keys that may add entries (default: this machine's key)", filled)
    .option("--key <file>", "the ledger's private key (default: RUNPROOF_LEDGER_KEY, or one made here)", filled)
    .option("--origin <name>", "the ledger's name in its checkpoints (default: as stored, or a new one)", filled)
    .option("--rate <number>", "new entries a second for each signer", between(1, 1e9), 200)
    .option("--batch <number>", "the most entries in one transaction", between(1, 256), 256)
    .action(serve);
}

const logger: Logger = (level, message, facts) =>
  void process.stderr.write(`${printableJson({ time: new Date().toISOString(), level, message, ...facts })}\n`);

async function serve(flags: Omit<ServeOptions, "logger">): Promise<void> {
  // Help loads every command, and has no use for the server.
  const { serveLedger } = await import("../../ledger/server/serve.ts");
  const ledger = await serveLedger({ ...flags, logger });
  const stopped = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve));
  process.on("SIGHUP", ledger.reload);
  print(`Ledger at ${ledger.url}`);
  print(`Key ${ledger.verifierKey}`);
  logger("info", "stopping", { signal: await stopped });
  await ledger.close();
}
