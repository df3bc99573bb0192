// The tree that a proof signs. It is built in an index and an object folder of its own, so the repository gains nothing.
import { execFile } from "node:child_process";
import { chownSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import type { GitState } from "../format/events.ts";
import { codeOf, RunProofError } from "../lib/errors.ts";
import { type Account, ownAccount, withRightsOf } from "../store/account.ts";

const PROOF_PATH = /^\.runproof\/[^/]*\.runproof\.json$/;

/** These turn off all that lets git trust a file without reading it, write beside the real index, or run a hook. */
const SETTINGS = [
  ...["fsmonitor", "ignoreStat", "splitIndex", "untrackedCache", "safecrlf"].map((name) => `core.${name}=false`),
  "core.hooksPath=/dev/null",
].flatMap((setting) => ["-c", setting]);
const NOT_SPARSE = ["-c", "core.sparseCheckout=false", "-c", "index.sparse=false"];

/** Paths are bytes to git, so its input and output are held as Latin-1. */
type Git = (args: string[], input?: string[]) => Promise<string>;

interface GitOptions {
  cwd?: string;
  /** By default this process's, without RunProof's keys. */
  account?: Account;
  /** Given each absolute path, says whether the recorder is writing that file. */
  isOwn?(path: string): boolean;
}

export const entriesOf = (output: string): string[] => output.split("\0").slice(0, -1);
export const pathOf = (entry: string): string => entry.slice(entry.indexOf("\t") + 1);
export const textOf = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

/** The working files, as `git add -A` would take them. Undefined outside a repository. */
export function workingState(options: GitOptions = {}): Promise<GitState | undefined> {
  return inRepository(options, async ({ real, scratch, root }) => {
    const kept = (path: string): boolean => !PROOF_PATH.test(path) && !options.isOwn?.(join(root, textOf(path)));
    // Only names and hashes are copied, without times or flags, so every file is read again.
    const tracked = entriesOf(await real(["ls-files", "-z", "--stage", "-t"])).filter((entry) => kept(pathOf(entry)));
    const untagged = tracked.map((entry) => entry.slice(2));
    await scratch(["update-index", "-z", "--index-info"], untagged);
    const skipped = new Set(tracked.filter((entry) => entry.startsWith("S")).map(pathOf));
    if (skipped.size > 0 && (await real(["config", "--bool", "--default=false", "core.sparseCheckout"])) === "true\n") {
      // What a sparse checkout leaves off the disk has not been deleted.
      const absent = entriesOf(await scratch(["ls-files", "-z", "--deleted"])).filter((path) => skipped.has(path));
      await scratch(["update-index", "-z", "--skip-worktree", "--stdin"], absent);
    }
    await scratch(["add", "--update"]);
    const untracked = entriesOf(await scratch(["ls-files", "-z", "--others", "--exclude-standard"])).filter(kept);
    // A nested repository is listed with a slash.
    const added = untracked.map((path) => path.replace(/\/$/, ""));
    await scratch(["update-index", "-z", "--add", "--remove", "--replace", "--stdin"], added);

    const tree = (await scratch(["write-tree"])).trim();
    const head = (await real(["rev-parse", "--revs-only", "HEAD^{commit}"])).trim() || null;
    const base = head ?? (await scratch(["mktree"])).trim();
    const changes = await scratch(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, tree]);
    const changed = [...changes.matchAll(/:\d+ \d+ \w+ (\w+) (\w)\0([^\0]+)\0/g)]
      .filter(([, , , path]) => kept(path!))
      .map(([, blob, change, path]) => [textOf(path!), change === "D" ? null : blob]);
    const below = relative(root, realpathSync(options.cwd ?? "."));
    return { head, tree, changed: Object.fromEntries(changed), ...(below && { folder: `${below}/` }) };
  });
}

/** A commit's tree without its proofs, to compare with a proof's `tree`. Undefined outside a repository. */
export function committedTree(
  revision: string,
  { without, ...options }: GitOptions & { without?: string } = {},
): Promise<string | undefined> {
  return inRepository(options, async ({ scratch }) => {
    const entries = entriesOf(await scratch(["ls-tree", "-rz", "--end-of-options", revision]));
    const kept = entries.filter((entry) => !PROOF_PATH.test(pathOf(entry)) && textOf(pathOf(entry)) !== without);
    await scratch(["update-index", "-z", "--index-info"], kept);
    return (await scratch(["write-tree"])).trim();
  });
}

async function inRepository<T>(
  { cwd = process.cwd(), account = ownAccount() }: GitOptions,
  work: (repository: { real: Git; scratch: Git; root: string }) => Promise<T>,
): Promise<T | undefined> {
  const root = await gitIn(cwd, account, [], { LC_ALL: "C" })(["rev-parse", "--show-toplevel"]).then(
    (line) => textOf(line).slice(0, -1),
    (error: Error) => (/not a git repository \(or any/.test(error.message) ? undefined : Promise.reject(error)),
  );
  if (root === undefined) return undefined;
  const real = gitIn(root, account);
  const objects = (await real(["rev-parse", "--git-path", "objects"])).slice(0, -1);
  const folder = mkdtempSync(join(tmpdir(), "runproof-git-"));
  try {
    if (account.uid !== undefined) chownSync(folder, account.uid, account.gid!);
    withRightsOf(account, () => {
      mkdirSync(join(folder, "info"));
      writeFileSync(join(folder, "info/alternates"), `${resolve(root, textOf(objects))}\n`);
    });
    const places = { GIT_INDEX_FILE: join(folder, "index"), GIT_OBJECT_DIRECTORY: folder };
    return await work({ real, scratch: gitIn(root, account, NOT_SPARSE, places), root });
  } finally {
    withRightsOf(account, () => rmSync(folder, { recursive: true, force: true }));
  }
}

export function gitIn(cwd: string, account: Account, settings: string[] = [], variables: NodeJS.ProcessEnv = {}): Git {
  const env = { ...account.env, GIT_OPTIONAL_LOCKS: "0", GIT_NO_REPLACE_OBJECTS: "1", ...variables };
  const options = { ...account, env, cwd, encoding: "latin1", maxBuffer: Infinity } as const;
  return (args, input = []) =>
    new Promise((succeed, fail) => {
      const child = execFile("git", [...SETTINGS, ...settings, ...args], options, (error, output, said) => {
        if (!error) return succeed(output);
        const reason = codeOf(error) === "ENOENT" ? "git is not installed" : textOf(said).trim() || error.message;
        fail(new RunProofError(`git ${args[0]}: ${reason.split("\n")[0]}`));
      });
      // A git that stops reading says why in its exit status.
      child.stdin?.on("error", () => {}).end(input.map((entry) => `${entry}\0`).join(""), "latin1");
    });
}
