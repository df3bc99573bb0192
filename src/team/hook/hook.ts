// The pre-push hook of a clone as a whole: the launcher, and each place that calls it.
import { appendFileSync, chmodSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import type { Clone } from "../../git/clone.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import { editFile, textIn, trackedText } from "../edits.ts";
import { addCall, CALL, type HookFile, hasCall, hookFileOf, removeCall } from "./hook-file.ts";
import { isStale, launcherOf, launcherText } from "./launcher.ts";
import { BY_HAND, lefthookIn } from "./lefthook.ts";

const isIn = (path: string, folder: string | undefined): boolean => !!folder && path.startsWith(folder + sep);

/** One of the repository's own files, as a hook manager's are. */
const isWorkingFile = (clone: Clone, path: string): boolean => isIn(path, clone.top) && !isIn(path, clone.folder);

/** A global `core.hooksPath` serves other clones too, so those that use RunProof are listed on this machine. */
const isShared = (clone: Clone, path: string): boolean => !isIn(path, clone.top) && !isIn(path, clone.folder);
const listOfLaunchers = (): string => join(makePrivateFolder(homePaths().state), "launchers");
const launchers = (): string[] => textIn(listOfLaunchers())?.split("\n") ?? [];

/** The one that git runs now, and husky's if that will take over at the next `npm install`. */
async function hookFilesOf(clone: Clone): Promise<HookFile[]> {
  const [now, husky] = [await hookFileOf(clone), join(clone.top ?? clone.folder, ".husky")];
  const isWaiting = existsSync(husky) && dirname(now.path) !== husky && !now.isHuskys;
  return isWaiting ? [now, { path: join(husky, "pre-push"), isHuskys: true }] : [now];
}

export interface Installed {
  path: string;
  /** Whether git would not have run RunProof before. */
  added: boolean;
  /** The working files that were written, by their paths in the worktree. */
  written: string[];
}

export async function installHook(clone: Clone, warn: (message: string) => void): Promise<Installed> {
  const [files, launcher, top] = [await hookFilesOf(clone), launcherOf(clone), clone.top!];
  const { path } = files[0]!;
  const added = (await hookFault(clone)) !== undefined;
  const lefthook = lefthookIn(top);
  const lacking = files.filter((file) => !hasCall(file) && !(lefthook?.hasScript && isLefthooks(file)));
  const changed = lacking.flatMap(addCall);
  mkdirSync(dirname(launcher), { recursive: true });
  writeFileSync(launcher, launcherText());
  if (isShared(clone, path) && !launchers().includes(launcher)) appendFileSync(listOfLaunchers(), `${launcher}\n`);

  const written = changed.filter((one) => isWorkingFile(clone, one)).map((one) => relative(top, one));
  for (const [name, text] of lefthook?.files ?? []) {
    editFile(clone, name, text);
    // Lefthook would do so at its first run, and leave a change to commit.
    if (name !== lefthook!.path) chmodSync(join(top, name), 0o755);
    written.push(name);
  }
  if (lefthook && !lefthook.hasScript && !lefthook.files.has(lefthook.path))
    warn(`lefthook will write over the hook. In ${lefthook.path}, ${BY_HAND}`);
  return { path, added, written };
}

const isLefthooks = ({ path }: HookFile): boolean => textIn(path)?.includes("call_lefthook") ?? false;

/** A call that git tracks, or that other clones use, stays. It does nothing here without the launcher. */
export async function removeHook(clone: Clone): Promise<{ removed: boolean; kept: string[] }> {
  const launcher = launcherOf(clone);
  const removed = existsSync(launcher);
  rmSync(launcher, { force: true });
  const files = await hookFilesOf(clone);
  // The hook may have been added before a manager came, which passes it over or renames it.
  const earlier = ["pre-push", "pre-push.old", "pre-push.legacy"].map((name) => join(clone.folder, "hooks", name));
  const kept: string[] = [];
  for (const path of new Set([...files.map((file) => file.path), ...earlier])) {
    const isWanted = isWorkingFile(clone, path)
      ? CALL.test(await trackedText(clone, clone.top!, relative(clone.top!, path)))
      : isShared(clone, path) && launchers().some((other) => existsSync(other));
    if (isWanted) kept.push(path);
    else removeCall(path);
  }
  return { removed, kept };
}

/** Why a push from this worktree would not be stated, and what mends that. Undefined if it would be. */
export async function hookFault(clone: Clone): Promise<[string, string] | undefined> {
  const [file, launcher] = [await hookFileOf(clone), textIn(launcherOf(clone))];
  const init = "Run `runproof init`";
  if (launcher === undefined) return ["RunProof is not turned on in this clone", init];
  if (file.isHuskys && !existsSync(join(dirname(file.path), "_/pre-push")))
    return ["husky is not installed in this worktree, so git runs no hook here", "Run `npx husky`"];
  const lefthook = clone.top === undefined ? undefined : lefthookIn(clone.top);
  const isCalled = hasCall(file) || (isLefthooks(file) && lefthook?.hasScript && lefthook.files.size === 0);
  if (!isCalled) return [`${file.path} no longer starts RunProof`, init];
  return isStale(launcher) ? ["the Node or the RunProof that the hook starts has moved", init] : undefined;
}
