// Files that a check can read, but whose bytes are not in the tree.
import { execFile } from "node:child_process";
import { lstatSync, lutimesSync, realpathSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { UnseenFiles } from "../format/events.ts";
import { RunProofError } from "../lib/errors.ts";
import { launch, withRightsOf } from "../store/account.ts";
import { entriesOf, pathOf, type ScratchRepository } from "./git.ts";
import { textOf } from "./process.ts";

/** An ignored folder in which more files were written, as by a build or an install, is named in their place. */
const NAMED_IN_FOLDER = 10;
const PATHS_AT_ONCE = 500;
/** Folders such as `__pycache__` and `.cache`, for `find` and for us. */
const CACHES = "[._]*cache*";
const IN_CACHE = /(^|\/)[._][^/]*cache[^/]*\//;

/** Of the files that were written after `since`. The scratch index holds the working files, which `listing` gives. */
export async function unseenFiles(
  repository: ScratchRepository,
  { since, listing, filters }: { since: number; listing: string[] | Promise<string[]>; filters: string[] },
): Promise<UnseenFiles> {
  const { scratch, root, account } = repository;
  const [staged, ignored] = await Promise.all([listing, ignoredFiles(repository, since)]);
  const isNew = (path: string): boolean =>
    withRightsOf(account, () => (lstatSync(join(root, path), { throwIfNoEntry: false })?.ctimeMs ?? 0) > since);
  const links = staged.filter((entry) => entry.startsWith("120000")).map((entry) => textOf(pathOf(entry)));
  const leadsOut = (link: string): boolean => {
    const target = withRightsOf(account, () => targetOf(link, root));
    return !target || !staged.some((entry) => `${textOf(pathOf(entry))}/`.startsWith(`${target}/`));
  };
  // Git LFS stores a file's hash in its place, so the tree does vouch for those bytes.
  const patterns = filters
    .filter((name) => /^[\w-]+$/.test(name) && name !== "lfs")
    .map((name) => `:(attr:filter=${name})`);
  const filtered = patterns.length > 0 ? entriesOf(await scratch(["ls-files", "-z", ...patterns])).map(textOf) : [];
  return {
    ignored,
    links: links.filter(isNew).filter(leadsOut),
    filtered: filtered.filter(isNew),
  };
}

function targetOf(link: string, root: string): string | undefined {
  try {
    return relative(root, realpathSync(join(root, link)));
  } catch {
    return undefined;
  }
}

async function ignoredFiles(repository: ScratchRepository, since: number): Promise<string[]> {
  const listed = await repository.scratch([
    "ls-files",
    "-z",
    "--others",
    "--ignored",
    "--exclude-standard",
    "--directory",
  ]);
  // Git also lists what is inside a folder that is not ignored itself, but holds only ignored files.
  const all = entriesOf(listed)
    .map(textOf)
    .filter((path) => !IN_CACHE.test(path));
  const ignored = new Set(all.filter((path, at) => !(path.endsWith("/") && all[at + 1]?.startsWith(path))));
  const written = new Map<string, string[]>();
  for (const file of await writtenSince(since, [...ignored], repository)) {
    const folders = [...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index + 1));
    const place = folders.find((folder) => ignored.has(folder)) ?? folders.at(-1) ?? "./";
    if (!written.get(place)?.push(file)) written.set(place, [file]);
  }
  return [...written].flatMap(([place, files]) => (files.length > NAMED_IN_FOLDER ? place : files)).sort();
}

/** `find` goes through a `node_modules` several times as fast as Node does. */
async function writtenSince(since: number, paths: string[], { root, folder, account }: ScratchRepository) {
  const mark = join(folder, "since");
  withRightsOf(account, () => {
    // It is made anew, since the agent may have put a link there.
    writeFileSync(mark, "", { flag: "wx" });
    lutimesSync(mark, since / 1000, since / 1000);
  });
  const tests = ["-type", "d", "-name", CACHES, "-prune", "-o", "!", "-type", "d", "-cnewer", mark, "-print0"];
  const options = { env: { ...account.env, LC_ALL: "C" }, cwd: root, maxBuffer: Infinity };
  let output = "";
  for (let at = 0; at < paths.length; at += PATHS_AT_ONCE) {
    const starts = paths.slice(at, at + PATHS_AT_ONCE).map((path) => `./${path.replace(/\/$/, "")}`);
    output += await new Promise<string>((succeed, fail) => {
      execFile(...launch(account, ["find", ...starts, ...tests], options), (error, found, said) => {
        // A folder that is closed to it, or is gone, is so to a check as well.
        const reason = said.split("\n").find((line) => !/^$|(Permission denied|No such file or directory)$/.test(line));
        if (error && (reason || error.code !== 1)) fail(new RunProofError(reason ?? `find: ${error.code}`));
        else succeed(found);
      });
    });
  }
  return entriesOf(output).map((path) => path.slice("./".length));
}
