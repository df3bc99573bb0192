// The options and the closing message of every command that makes a proof.

import { type Command, InvalidArgumentError } from "commander";
import { ledgerAddress } from "../ledger/address.ts";
import { counted } from "../lib/counted.ts";
import { describeUnread } from "../model/wording.ts";
import type { RecordingOptions } from "../seal/recorder.ts";
import type { Sealed } from "../seal/seal.ts";
import { outerRun } from "../store/inside.ts";
import { wholePath } from "../store/store.ts";
import { describeInside } from "../verify/wording.ts";
import { note, reportError, warn } from "./terminal.ts";

export type RecordingFlags = Omit<RecordingOptions, "signer" | "onWarning">;

export const addRecordingFlags = (
  command: Command,
  out = "the proof's file, or a folder or s3://bucket/prefix for it",
): Command =>
  command
    .option("--out <path>", `${out} (default: this machine's store)`)
    .option("--agent-id <name>", "what the proof calls the agent")
    .option("--project <name>", "what the proof calls the project")
    .option("--no-mask", "keep secrets as they are, instead of masking them");

/** For the commands that record a run as it happens. */
export const addLiveFlags = (command: Command, out?: string): Command =>
  addRecordingFlags(command, out).option(
    "--ledger <url>",
    "tell this ledger of each run as it happens: hashes only",
    ledgerAddress,
  );

/** For the commands that start a program. */
export const addShieldFlag = (command: Command): Command =>
  command.option("--no-shield", "let it reach the signing key and the stored proofs, as `sudo` needs");

export function seconds(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("It must be a number of seconds above 0.");
}

/** A command's other flags are left out, since `--signer`, for one, means something else. */
export function recordingOptionsOf({ out, agentId, project, mask, ledger }: RecordingFlags): RecordingOptions {
  return { out, agentId, project, mask, ledger, onWarning: warn };
}

/** Says on standard error what was sealed, and where. */
export function noteSealed({ events, status, masked, unread, path, sentTo, document }: Sealed): void {
  const facts = `${status}, ${document.context.capture}, ${counted(masked, "secret")} masked`;
  note(`sealed ${counted(events, "event")} (${facts}) in ${path}`);
  if (sentTo) note(`sent it to ${sentTo}`);
  const { inside, maybe_inside: maybeInside } = document.context;
  const doubt = !outerRun() && describeInside({ inside, maybeInside });
  if (doubt) warn(`its log was ${doubt}. The proof says so`);
  if (unread.unreadable > 0) warn(`the proof has ${describeUnread(unread)}. \`runproof show\` marks each with "!"`);
}

/** What `--json` prints of a proof. */
export const sealedFacts = ({ document, ...facts }: Sealed) => ({
  ...facts,
  grade: document.context.capture,
  inside: document.context.inside,
  maybeInside: document.context.maybe_inside,
});

/** For a command that makes many proofs, `--out` is a folder even before it exists. */
export const folderOf = (out: string | undefined): string | undefined =>
  out === undefined ? undefined : wholePath(out).replace(/\/*$/, "/");

/** Reports one log's fault, naming the log, and returns the exit status for it. */
export function reportOn(log: string, error: unknown): number {
  if (error instanceof Error && log !== "-" && !error.message.includes(log)) {
    const { message } = error;
    error.message = message.startsWith("the input ") ? log + message.slice("the input".length) : `${log}: ${message}`;
  }
  return reportError(error);
}
