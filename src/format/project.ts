// A proof's `project` is its repository's name. These rules need only text, so they hold for a folder that is gone.

/** The last part of a remote's path. Nothing of a user, a password, a host or a query can be in it. */
export function nameInRemote(url: string): string | undefined {
  // A password may hold a `?`, and a query an `@`. With both, there is no telling which is which.
  if (/[?#].*@/s.test(url)) return undefined;
  const address = url.replace(/^.*@/s, "").replace(/^[\w+.-]+:\/\/|[?#].*/gs, "");
  const path = address.replace(url.includes("://") ? /^[^/]*/ : /^[^/\\:]*:/, "");
  const name = partsOf(path)
    .findLast((part) => part !== ".git")
    ?.replace(/\.git$/, "");
  return name && /^(?!\.+$)[\p{L}\p{N}_.+-]{1,100}$/u.test(name) ? name : undefined;
}

/** A log may come from another system, so both kinds of slash count. */
const partsOf = (path: string): string[] => path.split(/[/\\]/).filter(Boolean);

export const folderName = (path: string): string | undefined => partsOf(path).at(-1);

/** Agents make worktrees under a folder of their own, with the repository's name in the path. */
const APART =
  /\/\.codex\/worktrees\/[^/]+\/([^/]+)|\/(?:\.cursor\/worktrees|\.claude-worktrees|conductor\/workspaces)\/([^/]+)\//;
/** Or else they make them inside or beside the repository, which a home folder is not. */
const NEAR = /(?<!\/home|\/Users)\/(?!root\/)([^/]+?)(?:\/\.\w+[/-]|\/\.|\.)worktrees\/[^/]/;

const slashed = (path: string): string => `/${partsOf(path.slice(0, 4096)).join("/")}`;

/** The repository of a worktree that lies far from it, so that the folders above say nothing. */
export const ownerIfApart = (cwd: string): string | undefined => APART.exec(slashed(cwd))?.slice(1).join("");

/** The repository whose worktree this folder is in, if the path shows it. */
export const worktreeOwner = (cwd: string): string | undefined => ownerIfApart(cwd) ?? NEAR.exec(slashed(cwd))?.[1];

/** What to group a stored run by. Version 0.1.0 named the folder in which the agent worked, even a worktree's. */
export function projectOfRun({ project }: { project?: string }, cwd = ""): string {
  return (project === folderName(cwd) && worktreeOwner(cwd)) || String(project ?? "");
}
