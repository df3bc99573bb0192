import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { FORMAT_NAMES } from "../../agents/formats.ts";
import { type Outcome, sealAhead } from "../../capture/archive/ahead.ts";
import { archiveSession } from "../../capture/archive/archive.ts";
import { importLog } from "../../capture/import/log.ts";
import { localSessions } from "../../capture/sessions/local.ts";
import { subAgentLogs } from "../../capture/sessions/places.ts";
import type { SessionSource } from "../../capture/sessions/source.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { recoverJournals } from "../../seal/recover.ts";
import type { Sealed } from "../../seal/seal.ts";
import { queueLost } from "../../store/sending/archive.ts";
import { placementOf } from "../../store/sending/placement.ts";
import type { Recipient } from "../../store/sending/queue.ts";
import { isRefusing, sendAndTell } from "../../store/sending/send.ts";
import { isFolder } from "../../store/store.ts";
import { tidyWhenInterrupted } from "../interruption.ts";
import { withProgress } from "../progress.ts";
import {
  addRecordingFlags,
  folderOf,
  noteSealed,
  type RecordingFlags,
  recordingOptionsOf,
  reportOn,
  sealedFacts,
} from "../recording.ts";
import { describeSent } from "../sending.ts";
import { withStandardInput } from "../stdin.ts";
import { EXIT, note, print, printJson, warn } from "../terminal.ts";

type ImportFlags = RecordingFlags & { all?: true; format?: string; session?: string; close?: string; json?: true };

export function define(command: Command): void {
  addRecordingFlags(command)
    .description("seal finished logs, or verified receipts, as proofs")
    .argument("[log...]", "an agent's log or database, or a receipts file; - is standard input")
    .addOption(
      new Option("--all", "seal what is new in every local agent's history").conflicts(["format", "session", "close"]),
    )
    .addOption(new Option("--format <name>", "the logs' format, instead of recognising it").choices(FORMAT_NAMES))
    .option("--session <id>", "in a database of several sessions, the one to seal")
    .option("--close <file>", "for receipts, the close record (default: RECEIPTS_CLOSE, or receipts.close beside them)")
    .option("--json", "print the results as JSON")
    .addHelpText("after", "\nReceipts are verified first, with the key in RECEIPT_HMAC_KEY.")
    .action(importAll);
}

async function importAll(paths: string[], flags: ImportFlags): Promise<void> {
  if (Boolean(flags.all) === paths.length > 0) throw new UsageError("name the logs to import, or else give --all");
  const [sessions, logs] = [flags.all ? localSessions() : [], withoutSubAgents(paths)];
  if (logs.length > 1 && flags.out !== undefined && !isFolder(flags.out)) {
    throw new UsageError(`each log gets a proof of its own, so --out must be a folder, such as ${flags.out}/`);
  }
  const out = flags.all ? folderOf(flags.out) : flags.out;
  const { copyTo } = await placementOf(out);
  tidyWhenInterrupted();
  await recoverJournals(note);

  const results: object[] = [];
  const statuses: number[] = [];
  let proofs = 0;
  const named = logs.map((log): [string, Outcome?] => [log]);
  for await (const [given, ahead] of flags.all ? sealAhead(sessions, { ...flags, out }) : named) {
    const log = typeof given === "string" ? given : given.name;
    try {
      ahead?.warnings.forEach(warn);
      const sealed = ahead?.isDone ? ahead.sealed : await importOne(given, log, { ...flags, out });
      if (!sealed) continue;
      proofs++;
      noteSealed(sealed);
      if (flags.json) results.push({ log, ...sealedFacts(sealed) });
      else print(sealed.sentTo ?? sealed.path);
    } catch (error) {
      statuses.push(reportOn(log, error));
      results.push({ log, error: (error as Error).message });
    }
  }
  if (flags.all) await sendAll(copyTo);
  if (flags.json) printJson(results);
  if (flags.all)
    note(`${counted(sessions.length, "session")} found, ${counted(proofs, "new proof")}, ${statuses.length} failed`);
  // An outage mends itself. A bucket that was named and that refuses is a mistake, which a script must hear of.
  if (copyTo && isRefusing(copyTo)) statuses.push(EXIT.usage);
  process.exitCode = statuses.includes(EXIT.failed) ? EXIT.failed : (statuses[0] ?? EXIT.ok);
}

async function sendAll(named: Recipient | undefined): Promise<void> {
  if (named) await queueLost(named);
  for (const sending of await sendAndTell({ warn })) if (sending.sent > 0) note(`sent ${describeSent(sending)}`);
}

async function importOne(given: string | SessionSource, log: string, flags: ImportFlags): Promise<Sealed | undefined> {
  const options = {
    ...recordingOptionsOf(flags),
    format: flags.format,
    session: flags.session,
    key: process.env.RECEIPT_HMAC_KEY,
    close: flags.close ?? (process.env.RECEIPTS_CLOSE || undefined),
    through: (chunks: AsyncIterable<Uint8Array>) => withProgress("importing", log, chunks),
  };
  if (log === "-")
    return withStandardInput((input) =>
      importLog(input as AsyncIterable<Uint8Array>, { ...options, from: "/dev/stdin" }),
    );
  if (typeof given === "string") return importLog(given, options);
  const sealed = await archiveSession(given, options);
  if (sealed !== "busy") return sealed;
  note(`${log} is left to the recorder that has it open`);
  return undefined;
}

/** A pattern such as `rollout-*` names sub-agents' logs too, and those go in their sessions' proofs. */
function withoutSubAgents(paths: string[]): string[] {
  const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();
  const covered = new Set(paths.length > 1 ? paths.filter(isFile).flatMap(subAgentLogs) : []);
  return paths.filter((path) => !covered.has(resolve(path)));
}
