// Starting a command, and how a run that depends on it ends.
import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, constants as fileModes, statSync } from "node:fs";
import { constants } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CannotStartError, codeOf } from "../../lib/errors.ts";
import { mayAccess } from "../../lib/files/paths.ts";
import type { RunEnding } from "../../seal/recorder.ts";
import { type Account, launch } from "../../store/account.ts";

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

export async function startChild(
  account: Account,
  command: readonly string[],
  options: SpawnOptions & { cwd?: string },
  tracer?: string[],
): Promise<ChildProcess> {
  const [program = ""] = command;
  try {
    // The words that enter a shield would start, whatever follows them.
    if (account.shield || tracer) findProgram(program, account.env.PATH);
    const [first, args, given] = launch(account, command, options);
    // A tracer stays outside the shield, and its words take on the account's user themselves.
    const child = tracer
      ? spawn(tracer[0]!, [...tracer.slice(1), first, ...args], { ...given, uid: undefined, gid: undefined })
      : spawn(first, args, given);
    await once(child, "spawn");
    return child;
  } catch (error) {
    const reasons: Record<string, string> = { ENOENT: "no such command", EACCES: "permission denied" };
    throw new CannotStartError(`cannot start ${program}: ${reasons[codeOf(error) ?? ""] ?? codeOf(error)}`);
  }
}

/** The file that `execvp` would run. Throws, as that would, if there is none. */
function findProgram(name: string, path = "/usr/bin:/bin"): string {
  const named = name.includes("/") ? [name] : path.split(":").map((folder) => resolve(folder, name));
  const present = named.filter((file) => existsSync(file));
  const found = present.find((file) => mayAccess(file, fileModes.X_OK) && statSync(file).isFile());
  if (found !== undefined) return found;
  throw Object.assign(new Error(`cannot run ${name}`), { code: present.length > 0 ? "EACCES" : "ENOENT" });
}

/** Whether the promise settles in that time. The wait itself does not keep this process alive. */
export const settlesWithin = (ms: number, promise: Promise<unknown>): Promise<boolean> =>
  Promise.race([Promise.allSettled([promise]).then(() => true), sleep(ms, false, { ref: false })]);
