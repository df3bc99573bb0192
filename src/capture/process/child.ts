// Starting a command, and how a run that depends on it ends.
import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { CannotStartError, codeOf } from "../../lib/errors.ts";
import type { RunEnding } from "../../seal/recorder.ts";

/** Why a run is `failed`, and the status with which its recorder then exits. */
export interface Fault {
  reason: string;
  exitCode: number;
}

export const endingWith = (faults: Fault[]): RunEnding =>
  faults.length === 0
    ? { status: "completed" }
    : { status: "failed", error: faults.map(({ reason }) => reason).join("; ") };

/** The status that a shell gives a command which this signal ended. */
export const exitCodeOf = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

export async function startChild(command: readonly string[], options: SpawnOptions): Promise<ChildProcess> {
  const [program = "", ...args] = command;
  try {
    const child = spawn(program, args, options);
    await once(child, "spawn");
    return child;
  } catch (error) {
    const reasons: Record<string, string> = { ENOENT: "no such command", EACCES: "permission denied" };
    throw new CannotStartError(`cannot start ${program}: ${reasons[codeOf(error) ?? ""] ?? codeOf(error)}`);
  }
}

/** Whether the promise settles in that time. The wait itself does not keep this process alive. */
export const settlesWithin = (ms: number, promise: Promise<unknown>): Promise<boolean> =>
  Promise.race([Promise.allSettled([promise]).then(() => true), sleep(ms, false, { ref: false })]);
