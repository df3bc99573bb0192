// What, besides a file's own bytes, decides the entry that git makes of it.
import { existsSync, statfsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { sha256 } from "#platform";
import { stampOf } from "../lib/files/stamp.ts";
import { withRightsOf } from "../store/account.ts";
import { entriesOf, type ScratchRepository } from "./git.ts";
import { textOf } from "./process.ts";

const ATTRIBUTES = ".gitattributes";
/** From statfs(2): ext, XFS, Btrfs, ZFS, F2FS and overlay. FAT has no `ctime`, and a server or FUSE may say any. */
const WITH_CHANGE_TIMES = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x794c7630];

/** Whether a write gives a file a new `ctime`, which its writer cannot choose. */
export const keepsChangeTimes = ({ root }: ScratchRepository): boolean =>
  process.platform === "linux" && WITH_CHANGE_TIMES.includes(statfsSync(root).type);

/** Gives a stamp that differs once the settings or attributes for these entries may have changed, or else none. */
export async function conversionStamper(
  repository: ScratchRepository,
  entries: string[],
  settings: string[],
): Promise<() => string | undefined> {
  const { root, account } = repository;
  const outer = outerAttributeFiles(repository);
  const folders = foldersOf(entries);
  // Git goes by the index where such a file is not on the disk.
  const inIndex = entries.filter((entry) => entry.endsWith(ATTRIBUTES));
  const files = [...(await outer), ...folders.map((folder) => `${root}/${folder}${ATTRIBUTES}`)];
  const own = settings.filter((setting) => /^(core|filter|extensions)\./.test(setting));
  const isFromCommit = account.env.GIT_ATTR_SOURCE || settings.some((setting) => setting.startsWith("attr."));
  return () => {
    // Node cannot name a folder that is not UTF-8.
    if (isFromCommit || files.some((file) => file.includes("\ufffd"))) return undefined;
    const stamps = withRightsOf(account, () => files.map(stampOfFile));
    if (stamps.includes(undefined)) return undefined;
    return sha256(JSON.stringify([own, account.env.GIT_ATTR_NOSYSTEM, inIndex, stamps.filter(Boolean)]));
  };
}

/** Each that holds an entry, at any depth, with its last slash. */
function foldersOf(entries: string[]): string[] {
  const folders = new Set([""]);
  let last = "";
  for (const entry of entries) {
    const folder = entry.slice(entry.indexOf("\t") + 1, entry.lastIndexOf("/") + 1);
    if (folder === last) continue;
    last = folder;
    for (let above = folder; !folders.has(above); above = above.replace(/[^/]*\/$/, "")) folders.add(above);
  }
  return [...folders].map(textOf);
}

/** The clone's, the user's and the system's. */
async function outerAttributeFiles({ real, root, account: { env } }: ScratchRepository): Promise<string[]> {
  const ask = async (...args: string[]): Promise<string> => textOf(await real(args)).slice(0, -1);
  const usual = `${env.XDG_CONFIG_HOME || `${env.HOME}/.config`}/git/attributes`;
  const [clones, users, programs] = await Promise.all([
    ask("rev-parse", "--git-path", "info/attributes"),
    ask("config", "--type=path", `--default=${usual}`, "core.attributesFile"),
    ask("--exec-path"),
  ]);
  const files = [clones, users || "none", "/etc/gitattributes", resolve(programs, "../../etc/gitattributes")];
  return files.map((file) => (file.startsWith("/") ? file : `${root}/${file}`));
}

/** Empty if there is no such file, and undefined if its next change might not show. */
function stampOfFile(path: string): string | undefined {
  const stats = path !== "/dev/null" && existsSync(path) && statSync(path, { throwIfNoEntry: false });
  if (!stats) return "";
  return stats.isFile() && stampOf(stats) ? `${path} ${stats.ino} ${stampOf(stats)}` : undefined;
}

/** The entries that go through a program, which may give other bytes each time. */
export async function filteredFiles({ scratch }: ScratchRepository, settings: string[]): Promise<string[]> {
  if (!settings.some((setting) => setting.startsWith("filter."))) return [];
  return entriesOf(await scratch(["ls-files", "-z", "--stage", "-t", ":(exclude,attr:!filter)"]));
}
