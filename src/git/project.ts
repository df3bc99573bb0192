// Names the repository that a folder is in, from git's own files. To run git would slow every start and every import,
// and would obey settings that an agent can write.
import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { folderName, nameInRemote, ownerIfApart, worktreeOwner } from "../format/project.ts";
import { ancestorsOf } from "../lib/files/paths.ts";

const MAX_BYTES = 2 ** 20;
const MAX_PATH_LENGTH = 4096;

/** The best name for the project of an agent that worked in this folder, which may be gone or on another machine. */
export function projectAt(cwd: string): string | undefined {
  // On Windows, to look at `\\host\share` is to sign in there.
  const isLocal = isAbsolute(cwd) && !/^[/\\]{2}/.test(cwd) && cwd.length < MAX_PATH_LENGTH;
  const real = isLocal ? attempt(() => realpathSync.native(cwd)) : undefined;
  if (!isLocal || (!real && ownerIfApart(cwd))) return worktreeOwner(cwd) ?? folderName(cwd);
  const start = real ?? resolve(cwd);
  for (const folder of [start, ...ancestorsOf(start)]) {
    // A home folder that is a repository of settings does not own every folder in it.
    if (folder !== start && folder === attempt(homedir)) break;
    const name = attempt(() => repositoryAt(realpathSync.native(folder)));
    if (name) return name;
  }
  return worktreeOwner(cwd) ?? folderName(cwd);
}

/** By its remote, on which all clones agree, or else by the folder of its main worktree. */
function repositoryAt(top: string): string | undefined {
  const dotGit = join(top, ".git");
  const found = lstatSync(dotGit, { throwIfNoEntry: false });
  if (!found) return undefined;
  const own = found.isFile() ? resolve(top, /^gitdir: (.*)/.exec(textOf(dotGit) ?? "")?.[1] ?? ".git") : dotGit;
  const common = resolve(own, textOf(join(own, "commondir"))?.trim() ?? ".");
  const config = textOf(join(common, "config"));
  // Sandboxes leave empty folders of this name.
  if (config === undefined) return found.isDirectory() ? undefined : (worktreeOwner(top) ?? basename(top));
  const urls = remotesIn(config);
  const names = [urls.get("origin"), ...urls.values()].flatMap((url) => (url && nameInRemote(url)) || []);
  return names[0] ?? basename(/^\.(git|bare)$/.test(basename(common)) ? dirname(common) : common).replace(/\.git$/, "");
}

/** Each remote's first URL. */
function remotesIn(config: string): Map<string, string> {
  const urls = new Map<string, string>();
  let remote: string | undefined;
  for (const line of config.split("\n").map((one) => one.trim())) {
    if (line.startsWith("[")) remote = /^\[remote "(.*)"\]/i.exec(line)?.[1];
    const [, quoted, bare] = /^url\s*=\s*(?:"(.*)"|(.*?)(?:\s[#;]|$))/i.exec(line) ?? [];
    const url = (quoted ?? bare)?.trim();
    if (remote !== undefined && url && !urls.has(remote)) urls.set(remote, url);
  }
  return urls;
}

/** An agent may have planted the file, so no link is followed, no pipe is waited for, and little is read. */
function textOf(path: string): string | undefined {
  return attempt(() => {
    if (path.startsWith("\\\\") || realpathSync.native(path) !== path) return undefined;
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    try {
      const stats = fstatSync(fd);
      if (!stats.isFile()) return undefined;
      const bytes = Buffer.alloc(Math.min(stats.size, MAX_BYTES));
      return bytes.toString("utf8", 0, readSync(fd, bytes));
    } finally {
      closeSync(fd);
    }
  });
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
