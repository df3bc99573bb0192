// Running git. The tree that a proof signs is built in a scratch index and object folder, so the repository gains nothing.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Account, launch, ownAccount, withRightsOf } from "../store/account.ts";
import { confined, outputOf, startGit, textOf } from "./process.ts";

/** The proofs at the top of a repository are in no signed tree. */
export const isLeftOut = (path: string): boolean => /^\.runproof\/[^/]*\.runproof\.json$/.test(path);

/** The scratch index lists every file, and its `ctime` and inode count. */
const SCRATCH = ["core.sparseCheckout=false", "index.sparse=false", "core.trustctime=true", "core.checkStat=default"];

/** Paths are bytes to git, so its input and output are held as Latin-1. */
type Git = (args: string[], input?: string[], settings?: string[]) => Promise<string>;

export interface GitOptions {
  cwd?: string;
  /** By default this process's, without RunProof's keys. */
  account?: Account;
}

export interface ScratchRepository {
  real: Git;
  /** Git with an index and an object folder of its own, in the temporary `folder`. */
  scratch: Git;
  folder: string;
  root: string;
  account: Account;
}

export const entriesOf = (output: string): string[] => output.split("\0").slice(0, -1);
export const pathOf = (entry: string): string => entry.slice(entry.indexOf("\t") + 1);

/** Files to take out of a tree, and then files to put in. */
export type TreeEdits = { without?: string[]; plus?: [path: string, blob: string][] };

/** A commit's tree without its proofs, to compare with a proof's `tree`. Undefined outside a repository. */
export function committedTree(
  revision: string,
  { without = [], plus = [], ...options }: GitOptions & TreeEdits = {},
): Promise<string | undefined> {
  return inRepository(options, async ({ scratch }) => {
    const entries = entriesOf(await scratch(["ls-tree", "-rz", "--end-of-options", revision]));
    const kept = entries.filter((entry) => !isLeftOut(pathOf(entry)) && !without.includes(textOf(pathOf(entry))));
    const added = plus.map(([path, blob]) => `100644 ${blob}\t${Buffer.from(path).toString("latin1")}`);
    await scratch(["update-index", "-z", "--index-info"], [...kept, ...added]);
    return (await scratch(["write-tree", "--missing-ok"])).trim();
  });
}

export async function inRepository<T>(
  { cwd = process.cwd(), account = ownAccount() }: GitOptions,
  work: (repository: ScratchRepository) => Promise<T>,
): Promise<T | undefined> {
  // The answer between the two paths parts them, though a path may hold a line feed.
  const asked = ["rev-parse", "--show-toplevel", "--is-bare-repository", "--git-path", "objects"];
  const said = await gitIn(cwd, account, [], { LC_ALL: "C" })(asked).catch((error: Error) =>
    /not a git repository \(or any/.test(error.message) ? undefined : Promise.reject(error),
  );
  if (said === undefined) return undefined;
  const [root = "", objects = ""] = textOf(said).slice(0, -1).split("\nfalse\n");
  const real = gitIn(root, account);
  const folder = mkdtempSync(join(tmpdir(), "runproof-git-"));
  try {
    if (account.uid !== undefined) chownSync(folder, account.uid, account.gid!);
    withRightsOf(account, () => {
      mkdirSync(join(folder, "info"));
      writeFileSync(join(folder, "info/alternates"), `${resolve(realpathSync(cwd), objects)}\n`, { flag: "wx" });
    });
    const places = { GIT_INDEX_FILE: join(folder, "index"), GIT_INDEX_VERSION: "2", GIT_OBJECT_DIRECTORY: folder };
    return await work({ real, scratch: gitIn(root, account, SCRATCH, places), folder, root, account });
  } finally {
    remove(folder, confined(account));
  }
}

let removals: Promise<unknown> = Promise.resolve();

/** Resolves once the processes that remove scratch folders in a shield have gone. Nothing else need wait for them. */
export const scratchRemoved = (): Promise<unknown> => removals;

/** The agent could turn a part of the folder into a link while it is being emptied, so that takes the agent's rights. */
function remove(folder: string, account: Account): void {
  if (account.shield) {
    const child = spawn(...launch(account, ["rm", "-rf", "--", folder], { cwd: "/", stdio: "ignore" }));
    removals = Promise.allSettled([removals, once(child, "exit")]).then(() => {});
  } else withRightsOf(account, () => rmSync(folder, { recursive: true, force: true }));
}

export const gitIn =
  (cwd: string, account: Account, settings: string[] = [], variables: NodeJS.ProcessEnv = {}): Git =>
  (args, input = [], more = []) => {
    const options = [...settings, ...more].filter((word) => word !== "-c");
    return outputOf(startGit(args, cwd, account, options, variables), input.map((entry) => `${entry}\0`).join(""));
  };
