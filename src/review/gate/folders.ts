// Which file a path means.
import { posix } from "node:path";
import { isKnown, type ShellWord } from "../../model/shell/program.ts";

/** Stands for the run's folder when the log does not name it. No absolute path is then known to be inside. */
export const UNNAMED_ROOT = "/(the run's folder)";

/**
 * An absolute path as it is from the top of its worktree, or unchanged if it lies in none. Undefined leaves it unjudged.
 * `signedTop` is the top of the repository as the recorder saw it, or else the run's folder, with a last slash.
 */
export type Placer = (path: string, signedTop: string) => string | undefined;

/** Where agents make worktrees inside a project. A proof alone does not show that a folder is one. */
export const NESTED_WORKTREE: RegExp = /^(.*\/)?\.?worktrees\/[^/]+\/(?=.)/;

export const rootOf = (cwd = ""): string => (/^(\/|\w:[/\\])/.test(cwd) ? resolveFrom("/", cwd) : UNNAMED_ROOT);

/** A path from a home folder is made absolute as `/~/…`, which lies in no project. */
export function resolveFrom(folder: string, path: string): string {
  if (/^(\w:[/\\]|\\\\)/.test(path)) return posix.resolve(`/${path.replaceAll("\\", "/")}`);
  if (isOnWindows(folder)) return posix.resolve(folder, path.replaceAll("\\", "/").replace(/^~/, "/~"));
  return posix.resolve(folder, path.startsWith("~") ? `/${path}` : path);
}

/** A path that starts with an expansion may be anywhere, so it too is put outside the project. */
export const resolveWord = (folder: string, word: ShellWord): string =>
  resolveFrom(folder, !isKnown(word) && /^[$`%]/.test(word.text) ? `/${word.text}` : word.text);

export const isOnWindows = (folder: string): boolean => /^\/\w:/.test(folder);
