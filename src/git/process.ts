// Starting git. Paths are bytes to git, so its input and output are held as Latin-1.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { resolve } from "node:path";
import { codeOf, RunProofError } from "../lib/errors.ts";
import { type Account, launch } from "../store/account.ts";

/** These turn off all that lets git trust a file without reading it, write beside the real index, or run a hook. */
const SETTINGS = [
  ...["fsmonitor", "ignoreStat", "splitIndex", "untrackedCache", "safecrlf"].map((name) => `core.${name}=false`),
  "core.hooksPath=/dev/null",
];

export const textOf = (bytes: string): string =>
  /[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, "latin1").toString() : bytes;

export const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");

let confinement: Account | undefined;

/** From now on every git of this process has this account, whichever its caller names. */
export function confineGit(account: Account): void {
  confinement = account;
}

/** The account that git really gets. Whatever else touches git's files must have no more rights. */
export const confined = (account: Account): Account => ({ ...account, ...confinement });

export function startGit(
  args: string[],
  cwd: string,
  named: Account,
  settings: string[] = [],
  variables: NodeJS.ProcessEnv = {},
): ChildProcessWithoutNullStreams {
  const account = confined(named);
  const env = { ...account.env, GIT_OPTIONAL_LOCKS: "0", GIT_NO_REPLACE_OBJECTS: "1", ...variables };
  const options = [...SETTINGS, ...settings].flatMap((setting) => ["-c", setting]);
  // A shield is entered at the root, and changing folder there would take one more program.
  const child = spawn(...launch(account, ["git", "-C", resolve(cwd), ...options, ...args], { env, cwd: "/" }));
  // A git that stops reading says why in its exit status.
  child.stdin.on("error", () => {});
  return child;
}

/** Resolves when git has ended well, and otherwise fails with its reason. */
export function endOf(child: ChildProcessWithoutNullStreams): Promise<void> {
  const command = child.spawnargs
    .slice(child.spawnargs.indexOf("git"))
    .find((arg, at) => at % 2 === 1 && !/^-[cC]$/.test(arg));
  let said = "";
  child.stderr.on("data", (chunk) => {
    said += chunk;
  });
  return new Promise((succeed, fail) => {
    const failWith = (reason: string): void => fail(new RunProofError(`git ${command}: ${reason}`));
    child.on("error", (error) => failWith(codeOf(error) === "ENOENT" ? "git is not installed" : error.message));
    child.on("close", (status) => {
      // Progress and the remote's address come before the reason.
      const reason = /^(fatal|error| ! ).*/m.exec(said)?.[0] ?? said.trim().split("\n")[0];
      if (status === 0) succeed();
      else failWith(reason?.trim() || `it exited with ${status}`);
    });
  });
}

export async function outputOf(child: ChildProcessWithoutNullStreams, input = ""): Promise<string> {
  let output = "";
  child.stdout.setEncoding("latin1").on("data", (chunk) => {
    output += chunk;
  });
  child.stdin.end(input, "latin1");
  await endOf(child);
  return output;
}
