// Reading a repository's commits, to hold proofs against them. Nothing is written to it.
import { resolve } from "node:path";
import { reasonOf, UsageError } from "../lib/errors.ts";
import { ownAccount } from "../store/account.ts";
import type { Clone } from "./clone.ts";
import { committedTree, entriesOf, gitIn, pathOf, type TreeEdits } from "./git.ts";
import { textOf } from "./process.ts";

const PLAIN_FILE = "100644";

export interface Commit {
  id: string;
  isMerge: boolean;
  /** Each path with its blob. */
  files: ReadonlyMap<string, string>;
  /** The paths of executable files and links, with their modes. */
  modes: ReadonlyMap<string, string>;
  /** Its tree as a proof signs it. */
  tree(edits?: TreeEdits): Promise<string>;
}

export type Repository = Awaited<ReturnType<typeof openRepository>>;

function remembering<T>(work: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const results = new Map<string, Promise<T>>();
  return (key) => results.get(key) ?? results.set(key, work(key)).get(key)!;
}

/** The repository that the current folder is in. */
export async function openRepository() {
  const git = gitIn(process.cwd(), ownAccount());
  const line = async (...args: string[]): Promise<string> => textOf(await git(args)).replace(/\n$/, "");
  const folder = await line("rev-parse", "--show-prefix").catch((error) => {
    throw new UsageError(`--tree needs a git repository (${reasonOf(error)})`);
  });

  const commit = remembering(async (revision): Promise<Commit | undefined> => {
    const id = await line("rev-parse", "--verify", "--end-of-options", `${revision}^{commit}`).catch(() => "");
    if (!/^[0-9a-f]+$/.test(id)) return undefined;
    const [files, modes] = [new Map<string, string>(), new Map<string, string>()];
    for (const entry of entriesOf(await git(["ls-tree", "-rz", "--full-tree", id]))) {
      const [mode, , blob] = entry.split(/[ \t]/, 3);
      const path = textOf(pathOf(entry));
      files.set(path, blob!);
      if (mode !== PLAIN_FILE) modes.set(path, mode!);
    }
    const isMerge = /^tree .*\nparent .*\nparent /.test(await git(["cat-file", "commit", id]));
    const edited = remembering(async (edits) => (await committedTree(id, JSON.parse(edits)))!);
    const tree = ({ without = [], plus = [] }: TreeEdits = {}) =>
      edited(JSON.stringify({ without: without.toSorted(), plus }));
    return { id, isMerge, files, modes, tree };
  });

  return {
    /** The current folder within it: empty, or ending in a slash. */
    folder,
    /** Undefined if it is not there, as in a shallow clone. */
    commit,
    mergeBase: (a: string, b: string) => line("merge-base", a, b).then(commit, () => undefined),
    /** Empty for what is no blob. */
    bytesOf: async (blob: string) => Buffer.from(await git(["cat-file", "blob", blob]).catch(() => ""), "latin1"),
    /** Empty for a file that cannot be read, which whoever opens it will explain. */
    blobOf: (file: string) => line("hash-object", "--", resolve(file)).catch(() => ""),
  };
}

/** A commit's tree as a check signs it. Only one that holds proofs differs from git's own. */
export async function signedTreeOf(clone: Clone, commit: string): Promise<string> {
  const [tree, own] = await Promise.all(
    [`${commit}^{tree}`, `${commit}:.runproof`].map((name) => clone.objects.read(name)),
  );
  const holdsProofs = clone.top !== undefined && own?.bytes.includes(".runproof.json\0");
  return (holdsProofs && (await committedTree(commit, { cwd: clone.top }))) || tree!.id;
}
