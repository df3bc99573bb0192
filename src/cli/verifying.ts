// The options of `verify`, which every command that reads a proof takes too.
import { type Command, Option } from "commander";
import { UsageError } from "../errors.ts";
import { readChunks } from "../files/read.ts";
import { isFolder, proofsIn } from "../home/store.ts";
import { loadTrust, readProofFile } from "../home/verify.ts";
import type { EventListener, ProofResult } from "../proof/result.ts";
import { type VerifyOptions, verifyProof } from "../proof/verify.ts";
import { withProgress } from "./progress.ts";
import { withStandardInput } from "./stdin.ts";
import { EXIT } from "./terminal.ts";

export interface VerifyFlags {
  signer?: string[];
  anySigner?: true;
  trust?: string;
  allowRunning?: true;
  allowWithheld?: true;
  runId?: string;
  log?: string;
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const addVerifyFlags = (command: Command): Command =>
  command
    .option("--signer <key>", "require this public key, in place of the trusted ones (repeatable)", collect)
    .addOption(new Option("--any-signer", "do not check who signed").conflicts("signer"))
    .option("--trust <file>", "a trust file to use in place of this machine's store")
    .option("--allow-running", "accept a run that had not ended")
    .option("--allow-withheld", "accept a proof with content withheld")
    .option("--run-id <id>", "fail unless the proof is of this run")
    .option("--log <file>", "fail unless this is exactly a log that was read");

export const verifyOptionsOf = async (flags: VerifyFlags): Promise<VerifyOptions> => ({
  signers: flags.anySigner ? "any" : flags.signer,
  trust: await loadTrust(flags.trust),
  allowRunning: flags.allowRunning,
  allowWithheld: flags.allowWithheld,
  runId: flags.runId,
  log: flags.log === undefined ? undefined : readChunks(flags.log),
});

/** Verifies a file, or standard input for `-`. */
export async function verifyFile(path: string, flags: VerifyFlags, onEvent?: EventListener): Promise<ProofResult> {
  const options = await verifyOptionsOf(flags);
  if (path === "-") return withStandardInput((input) => verifyProof(input, options, onEvent));
  return verifyProof(withProgress("verifying", path, readProofFile(path)), options, onEvent);
}

/** A folder stands for the proofs in it. One that has none is an error: nothing checked is not a pass. */
export const expandFolders = (paths: string[]): string[] =>
  paths.flatMap((path) => {
    const proofs = isFolder(path) ? proofsIn(path) : [path];
    if (proofs.length === 0) throw new UsageError(`there is no *.runproof.json in ${path}`);
    return proofs;
  });

export const VERDICT_STATUS = { verified: EXIT.ok, unproven: EXIT.unproven, failed: EXIT.failed };

/** Of several exit statuses, the one to report. */
export const worstStatus = (statuses: number[]): number =>
  [EXIT.failed, EXIT.usage, EXIT.unproven].find((status) => statuses.includes(status)) ?? EXIT.ok;
