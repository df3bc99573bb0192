// The code that proofs are held against: a commit, and the base that it would be merged into.
import type { Commit, Repository } from "../../git/commits.ts";
import type { GitSnapshot } from "../../model/events.ts";
import { differences, type Landmarks } from "./landmarks.ts";

/** Each path with its blob. */
type TreeFiles = ReadonlyMap<string, string>;

/** A run in a subfolder keeps its proofs there. They are no more code than those at the top. */
export const isProofPath = (path: string): boolean => /(^|\/)\.runproof\/[^/]*\.runproof\.json$/.test(path);

/** Only such a name is looked up: a proof's text must not be taken for a branch or an option. */
export const isObjectId = (name: string | undefined): name is string =>
  /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(name ?? "");

export const codeDifferences = (a: TreeFiles, b: TreeFiles): string[] =>
  differences(a, b)
    .filter((path) => !isProofPath(path))
    .sort();

const SUBMODULE = "160000";

/** Works out the files of a signed tree. Git cannot be asked for it, since that tree is stored in no repository. */
export class SignedTrees {
  readonly #repository: Repository;
  readonly #known = new Map<string, TreeFiles>();
  /** The files of commits that may be gone from the clone, as learnt from a run that stood on one with no changes. */
  readonly #heads = new Map<string, TreeFiles>();

  constructor(repository: Repository) {
    this.#repository = repository;
  }

  learn(tree: string, files: TreeFiles): void {
    this.#known.set(tree, files);
  }

  /** Call for each run in order: if a rebase removed a run's commit, the run before it still shows those files. */
  async follow({ start, end }: Landmarks): Promise<void> {
    for (const snapshot of [start, end]) {
      const files = snapshot && (await this.filesOf(snapshot));
      if (!files) continue;
      this.learn(snapshot.tree, files);
      if (snapshot.head && snapshot.changed.size === 0) this.#heads.set(snapshot.head, files);
    }
  }

  async commitAt(head: string | undefined): Promise<Commit | undefined> {
    return isObjectId(head) ? this.#repository.commit(head) : undefined;
  }

  /** Tells the files among a run's changes from submodules, unless the run may have added one. */
  async fileTest({ start, end }: Landmarks): Promise<((path: string) => boolean) | undefined> {
    const commits = [await this.commitAt(start?.head), await this.commitAt(end?.head)];
    if (!commits.every(Boolean) || end!.changed.has(".gitmodules")) return undefined;
    return (path) => commits.every((commit) => commit!.modes.get(path) !== SUBMODULE);
  }

  /** Undefined if the commit that the run stood on is not known. */
  async filesOf({ tree, head, changed }: GitSnapshot): Promise<TreeFiles | undefined> {
    if (this.#known.has(tree)) return this.#known.get(tree);
    const commit = await this.commitAt(head);
    const committed = head === undefined ? [] : (commit?.files ?? this.#heads.get(head));
    if (!committed) return undefined;
    const files = new Map(committed);
    for (const [path, blob] of changed) {
      if (blob === undefined) files.delete(path);
      else files.set(path, blob);
    }
    return files;
  }
}

/** The paths that differ between a run's first and last trees; or, as one string, why they cannot be known. */
export type GitChanges = string[] | string;

export async function changedBy({ start, end, withheld }: Landmarks, trees?: SignedTrees): Promise<GitChanges> {
  if (!start && !end && !withheld) return [];
  if (!start || !end) return "the run's first or last tree is not in the proof";
  if (start.tree === end.tree) return [];
  if (start.head === end.head) return differences(start.changed, end.changed);
  const [before, after] = [await trees?.filesOf(start), await trees?.filesOf(end)];
  if (before && after) return codeDifferences(before, after);
  return trees
    ? "the run made commits that are not in this clone, as after a rebase or a squash. Fetch them, or merge instead"
    : "the run made commits, whose files only the repository knows. Give --tree";
}
