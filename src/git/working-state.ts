// The working files, as the tree that a proof signs.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import type { GitState, UnseenFiles } from "../format/events.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import { withRightsOf } from "../store/account.ts";
import { entriesOf, type GitOptions, inRepository, isLeftOut, pathOf, type ScratchRepository } from "./git.ts";
import { textOf } from "./process.ts";
import { unseenFiles } from "./unseen.ts";

const SUBMODULE = "160000";
const UNSEEN_KEPT = 200;

interface WorkingOptions extends GitOptions {
  /** Given each absolute path, says whether the recorder is writing that file. */
  isOwn?(path: string): boolean;
  /** Each repository's settings when it was first seen. Pass one map throughout a run, so the agent cannot change them. */
  firstSettings?: Map<string, string[]>;
  /** Also names the files, written after this time, that the tree does not show. */
  since?: number;
  warn?(message: string): void;
}

/** The working files, as `git add -A` would take them. Undefined outside a repository. */
export function workingState(options: WorkingOptions = {}): Promise<GitState | undefined> {
  return inRepository(options, async (repository) => {
    const { head, tree, changed, unseen } = await stateOf(repository, options);
    const below = relative(repository.root, realpathSync(options.cwd ?? "."));
    const kinds = Object.entries(unseen).filter(([, paths]) => paths.length > 0);
    return {
      head,
      tree,
      changed: Object.fromEntries(changed),
      ...(below && { folder: `${below}/` }),
      ...(kinds.length > 0 && {
        unseen: Object.fromEntries(kinds.map(([kind, paths]) => [kind, paths.slice(0, UNSEEN_KEPT)])),
      }),
    };
  });
}

interface RepositoryState extends Pick<GitState, "head" | "tree"> {
  changed: Map<string, string | null>;
  /** Whether any file differs from its own `head`. */
  isDirty: boolean;
  unseen: UnseenFiles;
}

/** A submodule's changes are counted from the commit that its parent has `recorded` for it. */
async function stateOf(
  opened: ScratchRepository,
  options: WorkingOptions,
  recorded?: string,
): Promise<RepositoryState> {
  const { real, root } = opened;
  const kept = (path: string): boolean => !isLeftOut(path) && !options.isOwn?.(join(root, path));
  const commitOf = async (name: string) => (await real(["rev-parse", "--revs-only", `${name}^{commit}`])).trim();
  const [settings, tracked, head] = await Promise.all([
    settingsOf(opened, options.firstSettings),
    real(["ls-files", "-z", "--stage", "-t"]).then(entriesOf),
    commitOf("HEAD"),
  ]);
  const scratch: typeof real = (args, input) => opened.scratch(args, input, settings.overrides);
  const repository = { ...opened, scratch };
  const hasNested = await stage(repository, tracked, kept, settings.isSparse);

  const { since } = options;
  const staged = hasNested || since !== undefined ? entriesOf(await scratch(["ls-files", "-z", "--stage"])) : [];
  const unseen: UnseenFiles = {};
  try {
    if (since !== undefined)
      Object.assign(unseen, await unseenFiles(repository, { since, staged, filters: settings.filters }));
  } catch (error) {
    options.warn?.(`files that git ignores cannot be named (${reasonOf(error)})`);
  }
  unseen.ignored &&= unseen.ignored.filter(kept);

  const inside = new Map<string, string | null>();
  for (const entry of staged.filter((one) => one.startsWith(SUBMODULE))) {
    const name = textOf(pathOf(entry));
    const inHead = async () => head && (await real(["rev-parse", "--revs-only", `${head}:${name}`])).trim();
    const inner = await submoduleState(join(root, name), repository, options, inHead);
    if (!inner) continue;
    // No commit has a tree's id in this place, so none can be taken for files that were never committed.
    const link = `${SUBMODULE} ${(!inner.isDirty && inner.head) || inner.tree} 0\t${pathOf(entry)}`;
    if (link !== entry) await scratch(["update-index", "-z", "--index-info"], [link]);
    for (const [file, blob] of inner.changed) inside.set(`${name}/${file}`, blob);
    for (const kind of Object.keys(inner.unseen) as (keyof UnseenFiles)[])
      unseen[kind] = [...(unseen[kind] ?? []), ...(inner.unseen[kind] ?? []).map((file) => `${name}/${file}`)];
  }

  const tree = (await scratch(["write-tree"])).trim();
  async function changesFrom(commit: string): Promise<[string, string | null][]> {
    const base = commit || (await scratch(["mktree"])).trim();
    const changes = await scratch(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, tree]);
    return [...changes.matchAll(/:\d+ \d+ \w+ (\w+) (\w)\0([^\0]+)\0/g)]
      .map(([, blob, change, path]): [string, string | null] => [textOf(path!), change === "D" ? null : blob!])
      .filter(([path]) => kept(path));
  }
  const own = await changesFrom(head);
  const from = (recorded && (await commitOf(recorded).catch(() => ""))) || head;
  const changed = new Map([...(from === head ? own : await changesFrom(from)), ...inside]);
  return { head: head || null, tree, changed, isDirty: own.length > 0, unseen };
}

/** Fills the scratch index with the working files, and says whether a repository may be among them. */
async function stage(
  { scratch, root, account }: ScratchRepository,
  entries: string[],
  kept: (path: string) => boolean,
  isSparse: boolean,
): Promise<boolean> {
  const isSubmodule = (entry: string): boolean => entry.startsWith(SUBMODULE, 2);
  // Git would not look at files in the folder of a submodule that is not checked out.
  const isFilledByHand = (entry: string): boolean => {
    const folder = join(root, textOf(pathOf(entry)));
    const names = withRightsOf(account, () => (existsSync(`${folder}/.`) ? readdirSync(folder) : []));
    return names.length > 0 && !names.includes(".git");
  };
  const tracked = entries.filter(
    (entry) => kept(textOf(pathOf(entry))) && !(isSubmodule(entry) && isFilledByHand(entry)),
  );
  // Only names and hashes are copied, without times or flags, so every file is read again.
  const untagged = tracked.map((entry) => entry.slice(2));
  await scratch(["update-index", "-z", "--index-info"], untagged);
  const skipped = new Set(tracked.filter((entry) => entry.startsWith("S")).map(pathOf));
  if (skipped.size > 0 && isSparse) {
    // What a sparse checkout leaves off the disk has not been deleted.
    const absent = entriesOf(await scratch(["ls-files", "-z", "--deleted"])).filter((path) => skipped.has(path));
    await scratch(["update-index", "-z", "--skip-worktree", "--stdin"], absent);
  }
  await scratch(["add", "--update"]);
  const others = entriesOf(await scratch(["ls-files", "-z", "--others", "--exclude-standard"]));
  const untracked = others.filter((path) => kept(textOf(path)));
  // A nested repository is listed with a slash.
  const added = untracked.map((path) => path.replace(/\/$/, ""));
  if (added.length > 0) await scratch(["update-index", "-z", "--add", "--remove", "--replace", "--stdin"], added);
  return tracked.some(isSubmodule) || untracked.some((path) => path.endsWith("/"));
}

/** Undefined if it is not checked out. */
async function submoduleState(
  cwd: string,
  { account }: ScratchRepository,
  options: WorkingOptions,
  recorded: () => Promise<string>,
): Promise<RepositoryState | undefined> {
  if (!withRightsOf(account, () => existsSync(join(cwd, ".git")))) return undefined;
  // In a hook, these name the outer repository.
  const env = { ...account.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  return inRepository({ cwd, account: { ...account, env } }, async (inner) => {
    if (inner.root !== cwd) throw new RunProofError(`${cwd} has a .git that is not its repository`);
    return stateOf(inner, options, await recorded());
  });
}

/** A filter or a sparse checkout makes the tree differ from the disk, so one that is set up during a run is not heeded. */
async function settingsOf({ real, root }: ScratchRepository, firstSettings = new Map<string, string[]>()) {
  const settings = entriesOf(await real(["config", "-z", "--list"]));
  const first = firstSettings.get(root) ?? settings;
  firstSettings.set(root, first);
  const filtersIn = (some: string[]): string[] => [
    ...new Set(some.flatMap((setting) => /^filter\.(.+)\.(?:clean|process)\n/.exec(setting)?.[1] ?? [])),
  ];
  const isSparse = (some: string[]): boolean =>
    /^[^\n]+(\n(true|yes|on|1))?$/i.test(some.findLast((one) => /^core\.sparsecheckout(\n|$)/.test(one)) ?? "");
  const overrides = filtersIn(settings.filter((setting) => !first.includes(setting))).flatMap((name) =>
    ["clean=", "process=", "required=false"].flatMap((setting) => ["-c", `filter.${textOf(name)}.${setting}`]),
  );
  return { filters: filtersIn(settings), overrides, isSparse: isSparse(first) && isSparse(settings) };
}
