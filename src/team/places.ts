// Which folders are, or were, worktrees of a repository.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname } from "node:path/posix";
import type { Clone } from "../git/clone.ts";
import type { Location, Places } from "../review/attribution/recorded-evidence.ts";
import { rootOf, UNNAMED_ROOT } from "../review/gate/folders.ts";

const isIn = (path: string, folder: string): boolean =>
  folder === "/" || path === folder || path.startsWith(`${folder}/`);

/** A folder as it is on the disk: without links, and with the topmost part of it that is gone. */
type Found = { real: string; gone?: string };

export class Worktrees implements Places {
  /** The repository's own first. */
  readonly tops: string[];
  readonly #found = new Map<string, Found>();

  static async of(clone: Clone): Promise<Worktrees> {
    return new Worktrees([...(await clone.worktrees()), ...(clone.top ? [clone.top] : [])]);
  }

  constructor(tops: string[]) {
    this.tops = [...new Set(tops.map((top) => this.#find(rootOf(top)).real))];
  }

  /** An agent may be started in a worktree, or above one. Some logs do not say where. */
  concerns(folder: string): boolean {
    if (folder === UNNAMED_ROOT) return true;
    const { real, gone } = this.#find(folder);
    return (
      this.tops.some((top) => isIn(real, top) || isIn(top, real)) ||
      (gone !== undefined && this.#wasWorktree(real, gone))
    );
  }

  locate(path: string, { cwd }: { cwd: string }): Location[] {
    if (isIn(path, UNNAMED_ROOT)) return [{ worktree: this.tops[0]!, path: path.slice(UNNAMED_ROOT.length + 1) }];
    const folder = this.#find(dirname(path));
    const isFolder = this.tops.includes(this.#findIfKnown(path)?.real ?? path) || path === cwd;
    const real = isFolder ? this.#find(path).real : `${folder.real}/${basename(path)}`;
    const [live] = this.tops.filter((top) => isIn(real, top)).sort((a, b) => b.length - a.length);
    const own = this.#find(cwd);
    // Removing a worktree takes its folder and leaves those above, unless a tool made them for it alone.
    const gone = [own.gone && own.real, folder.gone].filter(
      (top) => top && isIn(real, top) && this.#wasWorktree(top, folder.gone ?? top),
    );
    const tops = new Set([live, ...gone].filter((top) => top !== undefined));
    return [...tops].map((worktree) => ({ worktree, path: real.slice(worktree.length + 1) }));
  }

  /** Git forgets a removed worktree. It is known by having lain in or beside another, or by bearing the repository's name. */
  #wasWorktree(folder: string, gone: string): boolean {
    const name = basename(this.tops[0] ?? "");
    return (
      this.tops.some((top) => isIn(gone, top) || dirname(gone) === dirname(top)) ||
      (/\/\.?work(tree|space)s\//.test(folder) && folder.split("/").includes(name))
    );
  }

  #findIfKnown(path: string): Found | undefined {
    return this.#found.get(path);
  }

  #find(folder: string): Found {
    let found = this.#found.get(folder);
    if (found) return found;
    if (folder === "/" || existsSync(folder)) found = { real: rootOf(realpathSync(folder)) };
    else {
      const above = this.#find(dirname(folder));
      const real = `${above.real.replace(/\/$/, "")}/${basename(folder)}`;
      found = { real, gone: above.gone ?? real };
    }
    this.#found.set(folder, found);
    return found;
  }
}
