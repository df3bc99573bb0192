// The working files, as the tree that a proof signs.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import type { GitState, UnseenFiles } from "../format/events.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import { withRightsOf } from "../store/account.ts";
import { entriesOf, type GitOptions, inRepository, isLeftOut, pathOf, type ScratchRepository } from "./git.ts";
import { type KeptIndexes, replaceEntries } from "./kept-index.ts";
import { textOf } from "./process.ts";
import { unseenFiles } from "./unseen.ts";

const SUBMODULE = "160000";
const UNSEEN_KEPT = 200;

interface WorkingOptions extends GitOptions {
  /** Given each absolute path, says whether the recorder is writing that file. */
  isOwn?(path: string): boolean;
  /** Each repository's settings when it was first seen. Pass one map throughout a run, so the agent cannot change them. */
  firstSettings?: Map<string, string[]>;
  /** Without them, every file is read. */
  indexes?: KeptIndexes;
  /** Also names the files, written after this time, that the tree does not show. */
  since?: number;
  warn?(message: string): void;
}

/** The working files, as `git add -A` would take them. Undefined outside a repository. */
export function workingState(options: WorkingOptions = {}): Promise<GitState | undefined> {
  // A kept index may name objects that have been pruned since.
  return readState(options).catch((error) => (options.indexes?.forget() ? readState(options) : Promise.reject(error)));
}

function readState(options: WorkingOptions): Promise<GitState | undefined> {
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
  const top = join(root, "/");
  const kept = (path: string): boolean => !isLeftOut(path) && !options.isOwn?.(top + path);
  const commitOf = async (name: string) => (await real(["rev-parse", "--revs-only", `${name}^{commit}`])).trim();
  const [settings, listed, head] = await Promise.all([
    settingsOf(opened, options.firstSettings),
    real(["ls-files", "-z", "--stage", "-t"]).then(entriesOf),
    commitOf("HEAD"),
  ]);
  const scratch: typeof real = (args, input) => opened.scratch(args, input, settings.overrides);
  const repository = { ...opened, scratch };
  const tracked = listed.filter((entry) => kept(textOf(pathOf(entry))) && !isFilledByHand(entry, repository));
  const entries = tracked.map((entry) => (entry.startsWith("S") ? `H${entry.slice(1)}` : entry));
  const keep = await options.indexes?.fill(repository, entries, settings.all);
  if (!keep) await replaceEntries(repository, [], entries);
  const hasNested = await stage(repository, tracked, kept, settings.isSparse);

  const { since } = options;
  const listing = hasNested || since !== undefined ? scratch(["ls-files", "-z", "--stage"]).then(entriesOf) : [];
  const noneUnseen = (error: unknown): UnseenFiles => {
    options.warn?.(`files that git ignores cannot be named (${reasonOf(error)})`);
    return {};
  };
  const [staged, unseen]: [string[], UnseenFiles] = await Promise.all([
    listing,
    since === undefined ? {} : unseenFiles(repository, { since, listing, filters: settings.filters }).catch(noneUnseen),
  ]);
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
  // An index that cannot be kept costs only time.
  await keep?.().catch(() => {});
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

const isSubmodule = (entry: string): boolean => entry.startsWith(SUBMODULE, 2);

/** Git would not look at files in the folder of a submodule that is not checked out. */
function isFilledByHand(entry: string, { root, account }: ScratchRepository): boolean {
  if (!isSubmodule(entry)) return false;
  const folder = join(root, textOf(pathOf(entry)));
  const names = withRightsOf(account, () => (existsSync(`${folder}/.`) ? readdirSync(folder) : []));
  return names.length > 0 && !names.includes(".git");
}

/** Brings the scratch index from the `tracked` files to the working ones, and says whether a repository may be among them. */
async function stage(
  { scratch }: ScratchRepository,
  tracked: string[],
  kept: (path: string) => boolean,
  isSparse: boolean,
): Promise<boolean> {
  const skipped = new Set(tracked.filter((entry) => entry.startsWith("S")).map(pathOf));
  if (skipped.size > 0 && isSparse) {
    // What a sparse checkout leaves off the disk has not been deleted.
    const absent = entriesOf(await scratch(["ls-files", "-z", "--deleted"])).filter((path) => skipped.has(path));
    await scratch(["update-index", "-z", "--skip-worktree", "--stdin"], absent);
  }
  const listOthers = () => scratch(["ls-files", "-z", "--others", "--exclude-standard"]).then(entriesOf);
  const [updated, listed] = await Promise.all([scratch(["add", "--update", "--verbose"]), listOthers()]);
  // Only a file's removal from the index can change which others there are. Git's word for that is translated.
  const others = /^(?!add )./m.test(updated) ? await listOthers() : listed;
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
  return {
    all: [...settings, ...overrides],
    filters: filtersIn(settings),
    overrides,
    isSparse: isSparse(first) && isSparse(settings),
  };
}
