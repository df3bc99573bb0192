// Where a command ran, and which file a path means. A folder that cannot be known is undefined.
import { posix } from "node:path";
import { isKeyword, withoutLeading } from "./harmless.ts";
import type { ShellStep } from "./shell.ts";

/** Stands for the run's folder when the log does not name it. No absolute path is then known to be inside. */
export const UNNAMED_ROOT = "/(the run's folder)";

export function resolveFrom(folder: string | undefined, path: string): string | undefined {
  if (/^\w:[/\\]/.test(path)) return posix.resolve(`/${path.replaceAll("\\", "/")}`);
  if (path.startsWith("/")) return posix.resolve(path);
  return folder === undefined || path.startsWith("~") ? undefined : posix.resolve(folder, path);
}

const MOVES = /^(cd|pushd|popd)$/;

/**
 * The folder in which each step begins and, last, the one in which the shell is left, if the whole has succeeded.
 * A `cd` is relied on only if that success shows that it ran, and in this shell.
 */
export function foldersOf(steps: ShellStep[], start: string | undefined): (string | undefined)[] {
  const folders = [start];
  const lastChain = steps.findLastIndex(({ next }, at) => at < steps.length - 1 && next !== "&&" && next !== "|") + 1;
  for (const [at, { words, expands, next }] of steps.entries()) {
    const here = folders[at];
    const [program = "", path, ...more] = withoutLeading(words, (word) => isKeyword(word) || word === "builtin");
    if (!MOVES.test(program)) {
      folders.push(here);
      continue;
    }
    const plain = words[0] === "cd" && path && !expands && more.length === 0 && !/^-|[*?[]/.test(path);
    const target = plain ? resolveFrom(here, path) : undefined;
    const ran = at >= lastChain && !/^\|/.test(steps[at - 1]?.next ?? "") && (next === "&&" || next === ";");
    folders.push(ran || target === here ? target : undefined);
  }
  return folders;
}
