// The recorder's own index of a large repository, which saves reading the files that have not changed. It lies among
// the caches, where no shielded agent reaches, and git is only ever given a copy. All that it vouches for is that a file
// with a certain inode and `ctime` gave the very entry that the user's index has for it.
import { closeSync, constants, fstatSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "#platform";
import { withRightsOf } from "../store/account.ts";
import { readCache, removeIdleCaches, writeCache } from "../store/cache/files.ts";
import { conversionStamper, filteredFiles, keepsChangeTimes } from "./conversion.ts";
import { pathOf, type ScratchRepository } from "./git.ts";

/** Fewer files are read in the time that it takes to keep an index. */
const WORTH_KEEPING = 500;
const CACHE_PREFIX = "git-index-";
/** A file's time comes from a clock that may be behind. */
const CLOCK_SLACK_MS = 100;
/** In place of an entry's tag: it must be read again. */
const DOUBTED = "?";
/** Among an entry's flags. */
const [EXTENDED, PATH_LENGTH] = [0x4000, 0xfff];

interface KeptIndex {
  /** The stamp of the settings and attributes under which its files were read. */
  stamp: string;
  /** As `ls-files --stage -t` lists them. */
  entries: string[];
  file: Buffer;
}

/** The indexes of one run. What git leaves in a scratch folder is believed only until `freeze`. */
export class KeptIndexes {
  readonly #byName = new Map<string, KeptIndex | undefined>();
  readonly #unsaved: (() => void)[] = [];
  #isFrozen = false;
  #mayLoad = true;

  /** Call before anything of the agent's starts. */
  freeze(): void {
    this.#isFrozen = true;
    this.#mayLoad = false;
  }

  /** Keeps what was learnt before `freeze`. The agent need not wait for this. */
  save(): void {
    for (const work of this.#unsaved.splice(0)) {
      try {
        work();
      } catch {
        // An index that cannot be kept costs only time.
      }
    }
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
    if (this.#isFrozen) this.save();
    const { root, account, folder } = repository;
    const [since, path] = [Date.now(), join(folder, "index")];
    const name = CACHE_PREFIX + sha256(`${account.uid} ${root}`).slice(0, 16);
    const isWorthIt = entries.length >= WORTH_KEEPING && keepsChangeTimes(repository);
    const stampNow = isWorthIt ? await conversionStamper(repository, entries, settings) : () => undefined;
    const stamp = stampNow();
    if (stamp && this.#mayLoad) this.#byName.set(name, load(name));
    const found = this.#byName.get(name);
    const kept = found?.stamp === stamp ? found : undefined;
    if (kept) withRightsOf(account, () => writeFileSync(path, kept.file, { flag: "wx" }));
    const hasNew = await replaceEntries(repository, kept?.entries ?? [], entries);

    return async () => {
      if (!stamp || this.#isFrozen) return;
      const file = withRightsOf(account, () => readPlainFile(path));
      if (!hasNew && kept?.file.equals(file)) return;
      const filtered = await filteredFiles(repository, settings);
      if (stampNow() !== stamp) return;
      this.#unsaved.push(() => {
        const index = { stamp, entries: vouchedEntries(file, entries, filtered, since), file };
        this.#byName.set(name, index);
        if (!kept?.file.equals(file) || index.entries.some((one, at) => one !== kept.entries[at])) store(name, index);
      });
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

/** The entries of an index whose files were read after `since`, with a doubt on each that must not be used again. */
function vouchedEntries(file: Buffer, wanted: string[], filtered: string[], since: number): string[] {
  const { entries, seconds } = parseIndex(file, wanted[0]!.split(" ")[2]!.length / 2);
  const doubted = new Set([...differences(entries, wanted)[0], ...filtered]);
  // Git compares whole seconds, so a file could change again, unseen, within the second in which it was read.
  const settled = Math.floor((since - CLOCK_SLACK_MS) / 1000);
  return entries.map((entry, at) => (seconds[at]! < settled && !doubted.has(entry) ? entry : DOUBTED + entry.slice(1)));
}

/** Its entries, and the `ctime` of each, which git has no stable way to print. See gitformat-index(5). */
function parseIndex(file: Buffer, idBytes: number): { entries: string[]; seconds: number[] } {
  if (!["DIRC\0\0\0\x02", "DIRC\0\0\0\x03"].includes(file.toString("latin1", 0, 8)))
    throw new Error("that is no index of version 2 or 3");
  const [entries, seconds]: [string[], number[]] = [[], []];
  for (let start = 12, left = file.readUInt32BE(8); left > 0; left--) {
    const flagsAt = start + 40 + idBytes;
    const flags = file.readUInt16BE(flagsAt);
    const pathAt = flagsAt + (flags & EXTENDED ? 4 : 2);
    const end = file.indexOf(0, pathAt);
    const [mode, id] = [file.readUInt32BE(start + 24).toString(8), file.toString("hex", start + 40, flagsAt)];
    entries.push(`${flags & ~PATH_LENGTH ? DOUBTED : "H"} ${mode} ${id} 0\t${file.toString("latin1", pathAt, end)}`);
    seconds.push(file.readUInt32BE(start));
    start += (end - start + 8) & ~7;
  }
  return { entries, seconds };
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

function store(name: string, { stamp, entries, file }: KeptIndex): void {
  writeCache(name, Buffer.concat([Buffer.from(`${stamp}\0${entries.join("\0")}\0\0`, "latin1"), file]));
  // Worktrees come and go.
  removeIdleCaches((other) => other.includes(CACHE_PREFIX));
}
