// A shield on macOS: a Seatbelt profile, in which a later rule outranks an earlier one. It has not been run on a Mac.
import { spawnSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { ancestorsOf } from "../../lib/files/paths.ts";
import { homePaths } from "../../store/folders.ts";
import { type Enclosure, type Guarded, NoShield } from "./guarded.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** The arguments for `sandbox-exec`. Paths are its parameters, so that none is read as part of the profile. */
export function seatbeltArguments({ homes, hidden, readOnly }: Guarded, standIn: string): string[] {
  const parameters: string[] = [];
  const each = (filter: "subpath" | "literal", paths: string[]): string =>
    [...new Set(paths)].map((path) => `(${filter} (param "P${parameters.push(path) - 1}"))`).join(" ");
  const [secret, fixed] = [[...homes, ...hidden], readOnly].map((paths) => paths.map((path) => realpathSync(path)));
  const profile = [
    "(version 1)",
    "(allow default)",
    `(deny file-read-data file-write* file-link ${each("subpath", secret!)})`,
    `(allow file-read-data file-write* file-link ${each("subpath", [standIn])})`,
    `(deny file-write* file-link ${each("subpath", [...fixed!, join(standIn, basename(homePaths().trust))])})`,
    // Rules go by path, so a folder above must not be renamed.
    `(deny file-write-unlink ${each("literal", [...secret!, ...fixed!, standIn].flatMap(ancestorsOf).concat(standIn))})`,
    // These would give the recorder's environment and memory.
    '(deny sysctl-read (sysctl-name-regex #"procargs"))',
    "(deny process-info* mach-priv-task-port)",
    "(allow process-info* mach-priv-task-port (target same-sandbox))",
  ];
  return [...parameters.map((path, index) => `-DP${index}=${path}`), "-p", profile.join("\n"), "--"];
}

export async function encloseOnMacOs(guarded: Guarded, standIn: string): Promise<Enclosure> {
  const args = seatbeltArguments(guarded, standIn);
  // The shell must start, and must find the folder closed.
  const probe = ["/bin/sh", "-c", '! /bin/ls "$0" 2>/dev/null', guarded.homes[0]!];
  const { status, stderr } = spawnSync(SANDBOX_EXEC, [...args, ...probe], { encoding: "utf8", env: {} });
  if (status !== 0) {
    const reason = stderr?.trim().split("\n")[0] || "it did not hide the key";
    throw new NoShield(`sandbox-exec failed (${reason}). Start as root with \`--as USER\``);
  }
  // Nothing can be mounted over RunProof's folders, so the environment names the stand-in.
  return { enter: () => [SANDBOX_EXEC, ...args], variables: { RUNPROOF_HOME: standIn }, close() {} };
}
