// The commits that a gate judges.
import type { Clone } from "../../git/clone.ts";
import { type CommitFacts, commitsIn } from "../../git/history.ts";

export const TOO_SHALLOW = "this clone is too shallow to show what the commits change. Run: git fetch --unshallow";

/**
 * The earliest first. Undefined if a shallow clone lacks what shows where they start, or what a merge among them had to
 * merge: it would then take old commits for new ones, or see changes that nobody made.
 */
export async function commitsToJudge(clone: Clone, revisions: string[]): Promise<CommitFacts[] | undefined> {
  const commits = await commitsIn(clone, revisions, ["--topo-order", "--reverse"]);
  if (!clone.isShallow) return commits;
  for (const { parents } of commits) {
    if (parents.length === 0) return undefined;
    if (parents.length > 1 && !(await clone.git(["merge-base", ...parents]).catch(() => ""))) return undefined;
  }
  return commits;
}
