// What a `git push` is about to do, from the lines that git gives its hook and from its command line.
import { basename } from "node:path";
import { processes } from "../../capture/process/processes.ts";
import type { Clone } from "../../git/clone.ts";

/** A hook manager puts a few shells between git and RunProof. */
const GENERATIONS = 12;

/** These hold no work that could be merged. */
const NOT_CODE = /^refs\/(runproof|notes\/|remotes\/|replace\/|stash$)/;

export type PushedBranch = { name: string; tip: string };

export interface Pushing {
  branches: PushedBranch[];
  /** The commits that the pushed tags name. */
  tagged: string[];
  /** That of the `git push`, where the system tells it. */
  pid?: number;
  dryRun: boolean;
  /** Whether the push itself moves refs of statements, which must then stay as git saw them. */
  movesStatements: boolean;
  /** Whether it deletes some without having been asked by name, as `--mirror` and `--prune` do. */
  sweepsStatements: boolean;
  /** Whether it takes along this clone's copies of its remotes' statements, as `--mirror` does. */
  copiesStatements: boolean;
}

export async function pushingOf(clone: Clone, remote: string, input: string): Promise<Pushing> {
  // The local name comes first, and may hold spaces, as in `HEAD@{1 day ago}`.
  const updates = [...input.matchAll(/ ([0-9a-f]+) (\S+) [0-9a-f]+$/gm)].map(([, id, ref]) => ({ id: id!, ref: ref! }));
  const code = updates.filter(({ ref }) => !NOT_CODE.test(ref));
  const ofStatements = updates.filter(({ ref }) => ref.startsWith("refs/runproof/"));
  const commits = await Promise.all(code.map(({ id }) => clone.find(id)));
  const pushed = code.flatMap(({ ref }, at) => (commits[at] ? { ref, tip: commits[at] } : []));
  const isTag = ({ ref }: { ref: string }): boolean => ref.startsWith("refs/tags/");
  const { pid, args } = processOfPush();
  // Git does not list what a mirror deletes.
  const isMirror =
    args.some((arg) => arg.startsWith("--mi")) || (await clone.setting(`remote.${remote}.mirror`)) === "true";
  const prunes = ofStatements.some(({ id }) => /^0+$/.test(id)) && !args.some((arg) => arg.includes("runproof/"));
  return {
    branches: pushed
      .filter((one) => !isTag(one))
      .map(({ ref, tip }) => ({ name: ref.replace("refs/heads/", ""), tip })),
    tagged: pushed.filter(isTag).map(({ tip }) => tip),
    pid,
    dryRun: args.findLastIndex((arg) => /^(--dr|-[vqfud46]*n)/.test(arg)) > args.lastIndexOf("--no-dry-run"),
    movesStatements: ofStatements.length > 0,
    sweepsStatements: isMirror || prunes,
    copiesStatements: updates.some(({ ref }) => /^refs\/runproof-remotes\/.+\/keys\//.test(ref)),
  };
}

/** Git does not tell a hook its options. Empty where the system does not either. */
function processOfPush(): { pid?: number; args: string[] } {
  let ancestor = processes.find(process.ppid);
  for (let left = GENERATIONS; ancestor && left > 0; left--) {
    const [program = "", ...args] = ancestor.command();
    if (/^git(-push)?$/.test(basename(program)))
      return { pid: ancestor.pid, args: args.slice(args.indexOf("push") + 1) };
    ancestor = processes.find(ancestor.parent);
  }
  return { args: [] };
}
