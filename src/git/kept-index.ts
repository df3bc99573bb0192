// The recorder's own index of a large repository, which saves reading the files that have not changed. It lies among
// the caches, where no shielded agent reaches, and git is only ever given a copy. All that it vouches for is that a file
// with a certain inode and `ctime` gave the very entry that the user's index has for it.
import { closeSync, constants, fstatSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "#platform";
import { withRightsOf } from "../store/account.ts";
import { readCache, removeIdleCaches, writeCache } from "../store/cache/files.ts";
import { conversionStamp, filteredFiles, keepsChangeTimes } from "./conversion.ts";
import { entriesOf, pathOf, type ScratchRepository } from "./git.ts";

/** Fewer files are read in the time that it takes to keep an index. */
const WORTH_KEEPING = 500;
const CACHE_PREFIX = "git-index-";
/** A file's time comes from a clock that may be behind. */
const CLOCK_SLACK_MS = 100;
/** In place of an entry's tag: it must be read again. */
const DOUBTED = "?";

interface KeptIndex {
  /** The `conversionStamp` under which its files were read. */
  stamp: string;
  /** As `ls-files --stage -t` lists them. */
  entries: string[];
  file: Buffer;
}

/** The indexes of one run. What git leaves in a scratch folder is believed only until `freeze`. */
export class KeptIndexes {
  readonly #byName = new Map<string, KeptIndex | undefined>();
  #isFrozen = false;
  #mayLoad = true;

  /** Call before anything of the agent's starts. */
  freeze(): void {
    this.#isFrozen = true;
    this.#mayLoad = false;
  }

  /** Says whether there was any to forget. */
  forget(): boolean {
    const hadAny = [...this.#byName.values()].some(Boolean);
    this.#byName.clear();
    this.#mayLoad = false;
    return hadAny;
  }

  /**
   * Puts these entries in the scratch index, with the times of the files that are known. Call the result once that
   * index holds the working files.
   */
  async fill(repository: ScratchRepository, entries: string[], settings: string[]): Promise<() => Promise<void>> {
    const { root, account, folder } = repository;
    const since = Date.now();
    const name = CACHE_PREFIX + sha256(`${account.uid} ${root}`).slice(0, 16);
    const stampNow = () => conversionStamp(repository, entries, settings);
    const stamp = entries.length >= WORTH_KEEPING && keepsChangeTimes(repository) ? await stampNow() : undefined;
    if (stamp && this.#mayLoad) this.#byName.set(name, load(name));
    const found = this.#byName.get(name);
    const kept = found?.stamp === stamp ? found : undefined;
    if (kept) withRightsOf(account, () => writeFileSync(join(folder, "index"), kept.file, { flag: "wx" }));
    const hasNew = await replaceEntries(repository, kept?.entries ?? [], entries);

    return async () => {
      if (!stamp || this.#isFrozen) return;
      const file = withRightsOf(account, () => readPlainFile(join(folder, "index")));
      if (!hasNew && kept?.file.equals(file)) return;
      const listed = await vouchedEntries(repository, file, entries, settings, since);
      if (!listed || (await stampNow()) !== stamp) return;
      this.#byName.set(name, { stamp, entries: listed, file });
      if (!kept?.file.equals(file) || listed.some((entry, at) => entry !== kept.entries[at]))
        save(name, { stamp, entries: listed, file });
    };
  }
}

/** A new entry has only its name and hash, without times or flags, so its file is read. Says whether there was any. */
export async function replaceEntries(
  { scratch }: ScratchRepository,
  old: string[],
  wanted: string[],
): Promise<boolean> {
  const [gone, added] = differences(old, wanted);
  // Mode 0 removes a path.
  const lines = [...gone.map((entry) => `0 ${entry.slice("H 100644 ".length)}`), ...added.map((one) => one.slice(2))];
  if (lines.length > 0) await scratch(["update-index", "-z", "--index-info"], lines);
  return added.length > 0;
}

/** The entries that only the one list has, and those that only the other has. Both are in the order of their paths. */
function differences(one: string[], other: string[]): [string[], string[]] {
  const only: [string[], string[]] = [[], []];
  for (let [a, b] = [0, 0]; a < one.length || b < other.length; ) {
    if (one[a] === other[b]) {
      a++;
      b++;
    } else if (b === other.length || (a < one.length && pathOf(one[a]!) <= pathOf(other[b]!))) only[0].push(one[a++]!);
    else only[1].push(other[b++]!);
  }
  return only;
}

/** The entries of the scratch index, whose bytes are `file`. Undefined if that is not as git is told to write it. */
async function vouchedEntries(
  repository: ScratchRepository,
  file: Buffer,
  wanted: string[],
  settings: string[],
  since: number,
): Promise<string[] | undefined> {
  const [entries, filtered] = await Promise.all([
    repository.scratch(["ls-files", "-z", "--stage", "-t"]).then(entriesOf),
    filteredFiles(repository, settings),
  ]);
  const seconds = changeSeconds(file, entries);
  const doubted = new Set([...differences(entries, wanted)[0], ...filtered]);
  // Git compares whole seconds, so a file could change again, unseen, within the second in which it was read.
  const settled = Math.floor((since - CLOCK_SLACK_MS) / 1000);
  const isVouched = (entry: string, at: number): boolean =>
    seconds![at]! < settled && entry.startsWith("H") && !(doubted.size > 0 && doubted.has(entry));
  return seconds && entries.map((entry, at) => (isVouched(entry, at) ? entry : DOUBTED + entry.slice(1)));
}

/** The `ctime` that an index of version 2 or 3 has for each of its entries. See gitformat-index(5). */
function changeSeconds(file: Buffer, entries: string[]): number[] | undefined {
  if (!["DIRC\0\0\0\x02", "DIRC\0\0\0\x03"].includes(file.toString("latin1", 0, 8))) return undefined;
  if (file.readUInt32BE(8) !== entries.length) return undefined;
  const flagsAt = 40 + (entries[0]?.split(" ")[2] ?? "").length / 2;
  let next = 12;
  return entries.map((entry) => {
    const start = next;
    const isExtended = file.readUInt16BE(start + flagsAt) & 0x4000;
    next += (flagsAt + (isExtended ? 4 : 2) + pathOf(entry).length + 8) & ~7;
    return file.readUInt32BE(start);
  });
}

/** Another run's agent may have put a link or a pipe there. */
function readPlainFile(path: string): Buffer {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return fstatSync(fd).isFile() ? readFileSync(fd) : Buffer.alloc(0);
  } finally {
    closeSync(fd);
  }
}

function load(name: string): KeptIndex | undefined {
  const bytes = readCache(name);
  if (!bytes) return undefined;
  const end = bytes.indexOf("\0\0");
  const [stamp, ...entries] = bytes.toString("latin1", 0, end).split("\0");
  return { stamp: stamp!, entries, file: bytes.subarray(end + 2) };
}

function save(name: string, { stamp, entries, file }: KeptIndex): void {
  writeCache(name, Buffer.concat([Buffer.from(`${stamp}\0${entries.join("\0")}\0\0`, "latin1"), file]));
  // Worktrees come and go.
  removeIdleCaches((other) => other.includes(CACHE_PREFIX));
}
