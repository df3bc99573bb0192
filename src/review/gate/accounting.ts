// Which of a commit's changes the recorded runs made.

import type { Commit } from "../../git/commits.ts";
import { counted } from "../../lib/counted.ts";
import { codeDifferences, leads, type SignedTrees, type Transition, type TreeFiles } from "./code.ts";
import { held, noted, type RuleFinding, refused } from "./finding.ts";
import { differences, type Landmarks } from "./landmarks.ts";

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

/**
 * A file is accounted for if runs took it, step by step, from the base's content to the commit's. Going file by file
 * keeps a chain of runs good when other work has been merged in between them. `tree` is the commit's signed tree.
 */
export async function account(
  runs: Landmarks[],
  { base, commit, tree, trees }: { base: Commit; commit: Commit; tree: string; trees: SignedTrees },
  refuse: boolean,
): Promise<RuleFinding> {
  const whole = runs.flatMap(({ start, end }) => (start && end ? [{ start, end }] : []));
  const allMade = held("unaccounted", "recorded runs made every change since the base");
  const baseTree = await base.tree();
  const steps = whole.map(({ start, end }): Transition<string> => [start.tree, end.tree]);
  if (leads(baseTree, tree, steps)) return allMade;

  trees.learn(baseTree, base.files);
  const known: Transition<TreeFiles>[] = [];
  for (const { start, end } of whole) {
    const [before, after] = [await trees.filesOf(start), await trees.filesOf(end)];
    if (before && after) known.push([before, after]);
  }
  const isMade = (path: string): boolean =>
    leads(
      base.files.get(path),
      commit.files.get(path),
      known.map(([before, after]) => [before.get(path), after.get(path)]),
    );
  // A proof lists a file whose mode changed, but not the mode.
  const remoded = differences(base.modes, commit.modes).filter(
    (path) =>
      base.files.get(path) === commit.files.get(path) &&
      !whole.some(({ start, end }) => end.changed.has(path) && !start.changed.has(path)),
  );
  const files = [...codeDifferences(base.files, commit.files).filter((path) => !isMade(path)), ...remoded];
  if (files.length === 0) return allMade;
  const advice = known.length < whole.length ? " (a commit that a run stood on is not in this clone)" : "";
  const message = `no proof accounts for changes to ${counted(files.length, "file")}${advice}`;
  return { ...(refuse ? refused : noted)("unaccounted", message), files };
}
