// What each commit changed, and the fingerprint of that.
import { createHash } from "node:crypto";
import type { Clone } from "./clone.ts";
import { type FileDiff, parseDiff } from "./diff.ts";
import type { CommitFacts } from "./history.ts";
import { endOf, outputOf } from "./process.ts";

/** With a `fault`, git could not show the change, as when a partial clone lacks one of its files. */
export type Change = { commit: CommitFacts; files: FileDiff[]; fault?: Error };

/** Every clone must print the same diff, whatever its user has set. */
const DIFF_OPTIONS = `--patch --unified=1 --inter-hunk-context=0 --diff-algorithm=myers --indent-heuristic --root
  --find-renames=50% -l2000 --full-index --src-prefix=a/ --dst-prefix=b/ --no-relative --no-color --no-ext-diff
  --no-textconv --ignore-submodules=none --submodule=short -O/dev/null`.split(/\s+/);
const DIFF_SETTINGS = [
  "core.bigFileThreshold=32m",
  "core.quotePath=false",
  "diff.suppressBlankEmpty=false",
  "log.follow=false",
  "merge.conflictStyle=merge",
  "merge.renames=true",
  "merge.renormalize=false",
];

const REMERGE = "--remerge-diff";

/**
 * What each commit itself changed, in the order given, and only in these paths if any are named. For a merge, that is
 * how it differs from the merge that git would have made: a combined diff shows nothing where one side's fix is dropped.
 */
export async function* changesOf(clone: Clone, commits: CommitFacts[], paths: string[] = []): AsyncGenerator<Change> {
  const wayOf = ({ parents }: CommitFacts): string => (parents.length === 2 ? REMERGE : "--diff-merges=first-parent");
  const streams = new Map<string, AsyncGenerator<string | Error>>();
  for (const way of new Set(commits.map(wayOf))) {
    const some = commits.filter((commit) => wayOf(commit) === way);
    streams.set(way, diffsOrFaults(clone, way === REMERGE ? newestFirstIn(some) : [some], [way, "--", ...paths]));
  }
  // Asking for each stream's first diff sets all of them to work.
  const next = new Map([...streams].map(([way, stream]) => [way, stream.next()]));
  try {
    for (const commit of commits) {
      const way = wayOf(commit);
      const diff: string | Error = (await next.get(way)!).value;
      next.set(way, streams.get(way)!.next());
      yield typeof diff === "string" ? { commit, files: parseDiff(diff) } : { commit, files: [], fault: diff };
    }
  } finally {
    for (const stream of streams.values()) await stream.return("");
  }
}

/** What differs between two commits, with the three lines of context that people are used to. */
export async function changeBetween(clone: Clone, base: string, head: string): Promise<FileDiff[]> {
  const child = clone.startOnHistory(["diff-tree", "-r", ...DIFF_OPTIONS, "--unified=3", base, head], DIFF_SETTINGS);
  return parseDiff(`\n${await outputOf(child)}`);
}

/**
 * Cuts a list into stretches that each go back in time. Older versions of git forget a commit's parents once they have shown
 * it, and would then redo a later merge from the wrong base.
 */
function newestFirstIn(merges: CommitFacts[]): CommitFacts[][] {
  const stretches: CommitFacts[][] = [];
  for (const [at, merge] of merges.entries()) {
    if (at === 0 || merge.committedAt >= merges[at - 1]!.committedAt) stretches.push([]);
    stretches.at(-1)!.push(merge);
  }
  return stretches;
}

/** One git shows each stretch. It stops at a commit that it cannot show: that is tried alone, and then the rest again. */
async function* diffsOrFaults(
  clone: Clone,
  stretches: CommitFacts[][],
  options: string[],
): AsyncGenerator<string | Error> {
  for (const stretch of stretches) {
    for (let done = 0, alone = false; done < stretch.length; ) {
      const some: string[] = stretch.slice(done, alone ? done + 1 : undefined).map(({ id }) => id);
      try {
        for await (const diff of diffsOf(clone, some, options)) {
          done++;
          yield diff;
        }
        alone = false;
      } catch (error) {
        alone = some.length > 1;
        if (alone) continue;
        done++;
        yield error as Error;
      }
    }
  }
}

/** One text for each commit. */
async function* diffsOf(clone: Clone, ids: string[], options: string[]): AsyncGenerator<string> {
  const args = ["log", "--no-show-signature", "--format=%n%x00%H", "--no-walk=unsorted", "--stdin", "--sparse"];
  const child = clone.startOnHistory([...args, ...DIFF_OPTIONS, ...options], DIFF_SETTINGS);
  const ended = endOf(child);
  ended.catch(() => {});
  child.stdin.end(`${ids.join("\n")}\n`);
  let next = 0;
  try {
    for await (const record of recordsIn(child.stdout.setEncoding("latin1"), ended)) {
      if (record.trim() === "") continue;
      // With paths named, git leaves out a commit that changed none of them.
      while (next < ids.length && !record.startsWith(ids[next++]!)) yield "";
      yield record;
    }
    while (next++ < ids.length) yield "";
  } finally {
    child.kill();
  }
}

/** A line of a file can hold a NUL, but never starts with one in a diff. The last record is whole only if git ends well. */
async function* recordsIn(chunks: AsyncIterable<string>, ended: Promise<void>): AsyncGenerator<string> {
  let [open, last] = ["", ""];
  for await (const chunk of chunks) {
    const [rest, ...others] = (last + chunk).split(/(?<=\n)\0/);
    open += rest!.slice(last.length);
    for (const record of others) {
      yield open;
      open = record;
    }
    last = chunk.slice(-1);
  }
  await ended;
  yield open;
}

/**
 * The same for the same change, wherever it is applied. It covers paths, modes, the ids of binary files and submodules,
 * and the exact bytes with one line of context: with none, deleting a line from either of two functions would be alike.
 */
export function fingerprintOfChange(files: FileDiff[]): string {
  const hash = createHash("sha256");
  for (const { heading, hunks } of files) {
    hash.update(`${heading.join("\n")}\n`, "latin1");
    for (const { lines } of hunks) hash.update(`@@\n${lines.join("\n")}\n`, "latin1");
  }
  return hash.digest("hex");
}
