// The options of `verify`, which every command that reads a proof takes too.

import { type Command, InvalidArgumentError, Option } from "commander";
import { proofBytes } from "../format/embedded.ts";
import { RunProofError, UsageError } from "../lib/errors.ts";
import { readChunks } from "../lib/files/read.ts";
import type { Input } from "../lib/json/input.ts";
import { parseRange } from "../lib/range.ts";
import { findProof } from "../store/find-proof.ts";
import { isFolder, proofsIn, storeAt } from "../store/store.ts";
import { loadTrust, verifyProofFile, verifyRunProof } from "../store/verify.ts";
import type { Verification } from "../verify/accepted.ts";
import type { EventListener } from "../verify/event.ts";
import type { ProofResult } from "../verify/result.ts";
import type { VerifyOptions } from "../verify/verify.ts";
import { withProgress } from "./progress.ts";
import { withStandardInput } from "./stdin.ts";
import { EXIT, warn } from "./terminal.ts";

export interface VerifyFlags {
  signer?: string[];
  anySigner?: true;
  trust?: string;
  allowRunning?: true;
  allowWithheld?: true;
  requireAnchor?: true;
  runId?: string;
  log?: string;
}

export const PROOF_ARGUMENT =
  "a file or folder, a stored run's id or its start, or -; by default the proof stored last";

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function rangeOf(text: string): [first: number, last: number] {
  const range = parseRange(text);
  if (range) return range;
  throw new InvalidArgumentError("Give an event's number, or a range such as 12-40.");
}

export const addVerifyFlags = (command: Command): Command =>
  command
    .option("--signer <key>", "require this public key, in place of the trusted ones (repeatable)", collect)
    .addOption(new Option("--any-signer", "do not check who signed").conflicts("signer"))
    .option("--trust <file>", "a trust file to use in place of this machine's store")
    .option("--allow-running", "accept a run that had not ended")
    .option("--allow-withheld", "accept a proof with content withheld")
    .option("--require-anchor", "fail unless a ledger or timestamp authority that you trust anchors it")
    .option("--run-id <id>", "fail unless the proof is of this run")
    .option("--log <file>", "fail unless this is exactly a log that was read");

export const verifyOptionsOf = async (flags: VerifyFlags): Promise<VerifyOptions> => ({
  signers: flags.anySigner ? "any" : flags.signer,
  trust: await loadTrust(flags.trust),
  allowRunning: flags.allowRunning,
  allowWithheld: flags.allowWithheld,
  requireAnchor: flags.requireAnchor,
  runId: flags.runId,
  log: flags.log === undefined ? undefined : readChunks(flags.log),
});

/** Verifies a file, or standard input for `-`. `copy` is given the proof's bytes as they are read. */
export async function verifyFile(
  path: string,
  flags: VerifyFlags,
  onEvent?: EventListener,
  copy?: (chunk: Uint8Array) => void,
): Promise<ProofResult> {
  const options = await verifyOptionsOf(flags);
  const copied = (input: Input): Input => (copy ? copying(input, copy) : input);
  if (path === "-") return withStandardInput((input) => verifyRunProof(copied(input), options, onEvent));
  return verifyProofFile(path, options, onEvent, (chunks) => copied(withProgress("verifying", path, chunks)));
}

async function* copying(input: Input, copy: (chunk: Uint8Array) => void): AsyncGenerator<Uint8Array> {
  for await (const chunk of proofBytes(input)) {
    copy(chunk);
    yield chunk;
  }
}

/** For a command that makes something of a proof: one that fails is refused, and one that is unproven is said to be. */
export function acceptOrRefuse(path: string, { verdict, errors }: ProofResult): void {
  const reasons = errors.map(({ message }) => message).join("; ");
  if (verdict === "failed")
    throw new RunProofError(`${path} fails verification, so nothing was made of it: ${reasons}`);
  if (verdict === "unproven") warn(`${path} is unproven: ${reasons}`);
}

/** Finds the named proof, verifies it, and accepts or refuses it. */
export const verificationOf =
  (named: string | undefined, flags: VerifyFlags): Verification =>
  async (listener) => {
    const { file, runId } = await findProof(named);
    const result = await verifyFile(file, { runId, ...flags }, listener);
    acceptOrRefuse(file, result);
    return result;
  };

/** A folder stands for the proofs in it. One that has none is an error: nothing checked is not a pass. */
export async function proofsNamed(paths: string[]): Promise<string[]> {
  const listed = await Promise.all(paths.map((path) => (isFolder(path) ? proofsIn(storeAt(path)) : [path])));
  const empty = paths.find((_, index) => listed[index]!.length === 0);
  if (empty !== undefined) throw new UsageError(`there is no *.runproof.json in ${empty}`);
  return listed.flat();
}

export const VERDICT_STATUS = { verified: EXIT.ok, unproven: EXIT.unproven, failed: EXIT.failed };

/** Of several exit statuses, the one to report. */
export const worstStatus = (statuses: number[]): number =>
  [EXIT.failed, EXIT.usage, EXIT.unproven].find((status) => statuses.includes(status)) ?? EXIT.ok;
