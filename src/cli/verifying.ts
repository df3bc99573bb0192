// The options of `verify`, which every command that reads a proof takes too.

import { type Command, Option } from "commander";
import { RunProofError } from "../lib/errors.ts";
import { readChunks } from "../lib/files/read.ts";
import type { Input } from "../lib/json/input.ts";
import { loadTrust, verifyProofFile, verifyRunProof } from "../store/verify.ts";
import type { Accepted } from "../verify/accepted.ts";
import type { EventListener } from "../verify/event.ts";
import type { ProofResult } from "../verify/result.ts";
import type { VerifyOptions } from "../verify/verify.ts";
import { proofNamed } from "./folders.ts";
import { collect } from "./option-values.ts";
import { withProgress } from "./progress.ts";
import { withStandardInput } from "./stdin.ts";
import { EXIT, warn } from "./terminal.ts";

export interface VerifyFlags extends Pick<VerifyOptions, "allowRunning" | "allowWithheld" | "requireAnchor" | "runId"> {
  signer?: string[];
  anySigner?: true;
  trust?: string;
  log?: string;
}

export const PROOF_ARGUMENT =
  "a file or a folder of one, a stored run's id or its start, or -; by default the proof stored last";

/** Those that speak of no one proof or key. */
export const addTrustFlags = (command: Command): Command =>
  command
    .option("--any-signer", "do not check who signed")
    .option("--trust <file>", "a trust file to use in place of this machine's trust store")
    .option("--allow-running", "accept a run that had not ended")
    .option("--allow-withheld", "accept a proof with content withheld")
    .option("--require-anchor", "fail unless a ledger or timestamp authority that you trust anchors it");

export function addVerifyFlags(command: Command): Command {
  const signer = new Option("--signer <key>", "require this public key, in place of the trusted ones (repeatable)");
  return addTrustFlags(command.addOption(signer.argParser(collect).conflicts("anySigner")))
    .option("--run-id <id>", "fail unless the proof is of this run")
    .option("--log <file>", "fail unless this is exactly a log that was read");
}

const namedTrust = new Map<string, ReturnType<typeof loadTrust>>();

/** A named file is read once, since it may be a pipe. */
function trustOf({ trust }: VerifyFlags): ReturnType<typeof loadTrust> {
  if (trust !== undefined && !namedTrust.has(trust)) namedTrust.set(trust, loadTrust(trust));
  return trust === undefined ? loadTrust() : namedTrust.get(trust)!;
}

export const verifyOptionsOf = async (flags: VerifyFlags): Promise<VerifyOptions> => ({
  signers: flags.anySigner ? "any" : flags.signer,
  trust: await trustOf(flags),
  allowRunning: flags.allowRunning,
  allowWithheld: flags.allowWithheld,
  requireAnchor: flags.requireAnchor,
  runId: flags.runId,
  log: flags.log === undefined ? undefined : unpackedLog(flags.log),
});

/** Verifies a file, or standard input for `-`. `through` sees its bytes pass. */
export const verifyFile = async (
  path: string,
  flags: VerifyFlags,
  onEvent?: EventListener,
  through?: (input: Input) => Input,
): Promise<ProofResult> => verifyWith(await verifyOptionsOf(flags), path, onEvent, through);

export async function verifyWith(
  options: VerifyOptions,
  path: string,
  onEvent?: EventListener,
  through = (input: Input): Input => input,
): Promise<ProofResult> {
  if (path === "-") return withStandardInput((input) => verifyRunProof(through(input), options, onEvent));
  return verifyProofFile(path, options, onEvent, (chunks) => through(withProgress("verifying", path, chunks)));
}

/** For a command that makes something of a proof: one that fails is refused, and one that is unproven is said to be. */
export function acceptOrRefuse(path: string, result: ProofResult): Accepted {
  refuseIfFailed(path, result);
  return result as Accepted;
}

export function refuseIfFailed(path: string, { verdict, errors }: Pick<ProofResult, "verdict" | "errors">): void {
  const reasons = errors.map(({ message }) => message).join("; ");
  if (verdict === "failed")
    throw new RunProofError(`${path} fails verification, so nothing was made of it: ${reasons}`);
  if (verdict === "unproven") warn(`${path} is unproven: ${reasons}`);
}

/** Finds the named proof, verifies it, and accepts or refuses it. */
export async function acceptNamed(
  named: string | undefined,
  flags: VerifyFlags,
  onEvent: EventListener,
): Promise<Accepted & { file: string }> {
  const { file, runId } = await proofNamed(named);
  return { file, ...acceptOrRefuse(file, await verifyFile(file, { runId, ...flags }, onEvent)) };
}

export const VERDICT_STATUS = { verified: EXIT.ok, unproven: EXIT.unproven, failed: EXIT.failed };

/** Of several exit statuses, the one to report. */
export const worstStatus = (statuses: number[]): number =>
  [EXIT.failed, EXIT.usage, EXIT.unproven].find((status) => statuses.includes(status)) ?? EXIT.ok;

/** A compressed log's digest is that of its unpacked bytes. */
async function* unpackedLog(path: string): AsyncGenerator<Uint8Array> {
  const { unpacked } = await import("../lib/files/zstd.ts");
  yield* unpacked(readChunks(path), path);
}
