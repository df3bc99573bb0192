// Which folders are, or were, worktrees of a repository, in any of its clones on this machine.
import { appendFileSync, existsSync, readFileSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { basename, dirname } from "node:path/posix";
import { sha256 } from "#platform";
import type { Clone } from "../git/clone.ts";
import { followForeignPath } from "../lib/files/foreign-path.ts";
import type { Location, Places } from "../review/attribution/recorded-evidence.ts";
import type { RunHead } from "../review/attribution/recorded-run.ts";
import { rootOf, UNNAMED_ROOT } from "../review/gate/folders.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";
import { foreignText } from "./foreign-files.ts";

const isIn = (path: string, folder: string): boolean =>
  folder === "/" || (path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/"));

/** Where tools put the worktrees that they make, each in a folder that bears the repository's name. */
const TOOLS_FOLDER = /\/\.?work(tree|space)s\//;

/** A folder as it is on the disk: without links, and with the topmost part of it that is gone. */
type FolderOnDisk = { real: string; gone?: string };

export class Worktrees implements Places {
  /** The `.git` folder that they share. */
  readonly repository: string;
  /** The repository's own first. Some may be gone from the disk. */
  readonly tops: string[];
  /** The same, and the path through a link by which the user's shell came here. */
  readonly spellings: string[];
  readonly #found = new Map<string, FolderOnDisk>();
  readonly #concerned = new Map<string, boolean>([[UNNAMED_ROOT, true]]);

  static async of(clone: Clone): Promise<Worktrees> {
    const tops = [...(await clone.worktrees()), ...(clone.top ? [clone.top] : [])];
    const repository = realpathSync(clone.folder);
    const former = noted(repository, tops).filter((top) => !existsSync(resolve(top)));
    return new Worktrees(
      repository,
      [...tops, ...former, ...(await topsOfClones(clone, repository, tops))],
      process.env.PWD,
    );
  }

  constructor(repository: string, tops: string[], shellFolder?: string) {
    this.repository = repository;
    this.tops = [...new Set(tops.map((top) => this.#find(rootOf(top)).real))];
    this.spellings = [...this.tops];
    for (let folder = rootOf(shellFolder); folder !== "/"; folder = dirname(folder))
      if (!this.tops.includes(folder) && this.tops.includes(this.#find(folder).real)) this.spellings.push(folder);
  }

  /** Whether a folder is in a worktree. */
  has(folder: string): boolean {
    return this.#topOf(this.#find(folder).real) !== undefined;
  }

  /** An agent may be started in a worktree, or above one. Some logs do not say where. */
  concerns(folder: string): boolean {
    let concerns = this.#concerned.get(folder);
    if (concerns !== undefined) return concerns;
    const { real } = this.#find(folder);
    concerns = this.tops.some((top) => isIn(real, top) || isIn(top, real)) || this.#removedTops(folder).length > 0;
    this.#concerned.set(folder, concerns);
    return concerns;
  }

  locate(path: string, { cwd, edited }: Pick<RunHead, "cwd" | "edited">): Location[] {
    if (isIn(path, UNNAMED_ROOT)) return [{ worktree: this.tops[0]!, path: path.slice(UNNAMED_ROOT.length + 1) }];
    // Git keeps a link as a link, so only the folders on the way to a file are followed.
    const isFolder = path === cwd || this.spellings.includes(path);
    const folder = isFolder ? path : dirname(path);
    const real = isFolder ? this.#find(path).real : resolveIn(this.#find(folder).real, basename(path));
    const removed = [...this.#removedTops(cwd), ...this.#removedTops(folder).slice(-1)].filter((top) =>
      this.#wasOurs(top, edited),
    );
    const tops = new Set([this.#topOf(real), ...removed].filter((top) => top !== undefined && isIn(real, top)));
    return [...tops].map((worktree) => ({ worktree: worktree!, path: real.slice(worktree!.length + 1) }));
  }

  /** The one reading of a path that rules go by. A folder that is gone may have been a worktree inside another. */
  place(path: string, run: Pick<RunHead, "cwd" | "edited">): string {
    const found = this.locate(path, run);
    const best = found.find(({ worktree }) => /\/\.?work(tree|space)s$/.test(dirname(worktree))) ?? found[0];
    return best ? best.path || "." : path;
  }

  /** A folder that only lay beside a worktree may have been another project, unless most of what was edited there is here. */
  #wasOurs(removed: string, edited: string[]): boolean {
    if (this.#topOf(removed) || removed.slice(dirname(this.tops[0]!).length).includes(basename(this.tops[0]!)))
      return true;
    const paths = edited
      .map((path) => resolveIn(this.#find(dirname(path)).real, basename(path)))
      .filter((path) => isIn(path, removed));
    const here = paths.filter((path) => this.tops.some((top) => existsSync(top + path.slice(removed.length))));
    return TOOLS_FOLDER.test(removed) || 2 * here.length > paths.length;
  }

  /** One worktree may lie inside another. */
  #topOf(real: string): string | undefined {
    return this.tops.filter((top) => isIn(real, top)).sort((a, b) => b.length - a.length)[0];
  }

  /**
   * If a folder is gone, what may have been the top of its worktree: itself, or the topmost part of it that is gone.
   * Git forgets a removed worktree. It is known by having lain in or beside another, or by the repository's name.
   */
  #removedTops(folder: string): string[] {
    const { real, gone } = this.#find(folder);
    if (gone === undefined) return [];
    const wasNear = this.tops.some((top) => isIn(gone, top) || dirname(gone) === dirname(top));
    const wasNamed = TOOLS_FOLDER.test(real) && real.split("/").includes(basename(this.tops[0] ?? ""));
    return wasNear || wasNamed ? [real, gone] : [];
  }

  #find(folder: string): FolderOnDisk {
    let found = this.#found.get(folder);
    if (found) return found;
    const above = folder === "/" ? undefined : this.#find(dirname(folder));
    const followed = above?.gone ? undefined : followForeignPath(folder);
    if (!above || followed) found = { real: rootOf(followed ?? folder) };
    else {
      const real = resolveIn(above.real, basename(folder));
      found = { real, gone: above.gone ?? real };
    }
    this.#found.set(folder, found);
    return found;
  }
}

const resolveIn = (folder: string, name: string): string => `${folder === "/" ? "" : folder}/${name}`;

/** Adds the entries to those that are kept under this name, and gives the earlier ones. */
function noted(name: string, entries: string[]): string[] {
  const path = join(makePrivateFolder(join(homePaths().state, "worktrees")), sha256(name).slice(0, 32));
  const earlier = existsSync(path) ? readFileSync(path, "utf8").split("\0").slice(0, -1) : [];
  const added = [...new Set(entries)].filter((entry) => !earlier.includes(entry));
  if (added.length > 0) appendFileSync(path, added.map((entry) => `${entry}\0`).join(""), { mode: 0o600 });
  return earlier;
}

/** The worktrees of the clones that share a remote with this one, unless something else has taken their folders. */
async function topsOfClones(clone: Clone, repository: string, tops: string[]): Promise<string[]> {
  const urls = await Promise.all((await clone.remotes()).map((name) => clone.settings(`remote.${name}.url`)));
  // One clone may be the remote of another.
  return [...urls.flat(), ""].flatMap((url) => {
    const withoutPassword = url.replace(/.*@/, "");
    const entries = tops.map((top) => [top, repository, withoutPassword].join("\n"));
    return noted(`remote ${addressOf(url, tops[0]!)}`, entries).flatMap((entry) => {
      const [top = "", itsRepository = "", itsUrl = ""] = entry.split("\n");
      if (itsRepository === repository) return [];
      const link = join(top, ".git");
      const isLinked = link === itsRepository || foreignText(link).includes(itsRepository);
      return !existsSync(top) || (isLinked && foreignText(join(itsRepository, "config")).includes(itsUrl)) ? top : [];
    });
  });
}

/** The same by ssh and by https. */
function addressOf(url: string, top: string): string {
  const [, host, path] = /^(?:[\w+]+:\/\/)?(?:[^/]*@)?([^/:]{2,})(?::\d+\/|:\/?|\/)(.*)/.exec(url) ?? [];
  const isLocal = !url.includes(":") || url.startsWith("file://") || host === undefined;
  const address = isLocal ? resolve(top, url.replace("file://", "")) : `${host}/${path}`.toLowerCase();
  return address.replace(/\/?(\.git)?\/?$/, "");
}
