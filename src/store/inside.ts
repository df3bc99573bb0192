// Whether a process is inside the shield of a recorded run, where RunProof's folders have a stand-in.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { UsageError } from "../lib/errors.ts";
import { homePaths } from "./folders.ts";

/** A file that only a stand-in has. */
export const STAND_IN_NOTE = "shielded.txt";
/** The key that signs in a stand-in. Nobody trusts it. */
export const STAND_IN_KEY = "untrusted-key.pem";

export const standInOf = (runId: string): string => join(homePaths().inside, runId, "stand-in");

/** The run whose stand-in is named in a table of mounts or in an environment. */
export const runOfStandInIn = (text: string): string | undefined => /\/inside\/(run_\w+)\/stand-in\b/.exec(text)?.[1];

const MOUNTS = "/proc/self/mountinfo";
/** A process never enters or leaves a shield once it runs, so they are read once. */
let mounts: string | false | undefined;

/** The run whose shield this process is in. Linux tells that whatever the environment has become. */
export function outerRun(): string | undefined {
  mounts ??= existsSync(MOUNTS) && readFileSync(MOUNTS, "utf8");
  return runOfStandInIn(mounts || (process.env.RUNPROOF_HOME ?? ""));
}

/** A program inside a shield may also keep a home of its own, which works as any other. */
export const isStandIn = (): boolean => existsSync(join(dirname(homePaths().key), STAND_IN_NOTE));

/** For what would seem to succeed in a stand-in, and be gone with it. */
export function refuseInStandIn(what: string): void {
  if (isStandIn()) throw new UsageError(`${what} is out of reach inside a shielded run. Do this outside the run`);
}

/** Why a store shows no proofs, and what to do. */
export const whyNoProofs = (location: string, advice: string): string =>
  location === homePaths().proofs && isStandIn()
    ? "this machine's store is hidden inside a shielded run. Ask outside the run, or name a proof's file"
    : `there are no proofs in ${location}; ${advice}`;
