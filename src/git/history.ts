// Commits, and what each of them changed.
import { createHash } from "node:crypto";
import { UsageError } from "../lib/errors.ts";
import type { Clone } from "./clone.ts";
import { type FileDiff, parseDiff } from "./diff.ts";
import { endOf, outputOf, textOf } from "./process.ts";

export interface CommitFacts {
  id: string;
  parents: string[];
  author: string;
  email: string;
  /** In Unix milliseconds, to the second. A rebase or an amendment moves only the second. */
  authoredAt: number;
  committedAt: number;
  subject: string;
}

export interface Change {
  commit: CommitFacts;
  files: FileDiff[];
}

const FACTS = ["--no-show-signature", "--encoding=UTF-8", "--format=%x00%H%n%P%n%an%n%ae%n%at%n%ct%n%s"];

/** Every clone must print the same diff, whatever its user has set. */
const DIFF_OPTIONS = `--patch --unified=1 --inter-hunk-context=0 --diff-algorithm=myers --indent-heuristic --root
  --find-renames=50% -l2000 --full-index --src-prefix=a/ --dst-prefix=b/ --no-relative --no-color --no-ext-diff
  --no-textconv --ignore-submodules=none --submodule=short -O/dev/null`.split(/\s+/);
const DIFF_SETTINGS = [
  "core.quotePath=false",
  "diff.suppressBlankEmpty=false",
  "log.follow=false",
  "merge.conflictStyle=merge",
  "merge.renames=true",
  "merge.renormalize=false",
];

function factsIn(record: string): CommitFacts {
  const [id, parents, author, email, authored, committed, subject] = record.split("\n", 7).map(textOf);
  return {
    id: id!,
    parents: parents ? parents.split(" ") : [],
    author: author!,
    email: email!,
    authoredAt: 1000 * Number(authored),
    committedAt: 1000 * Number(committed),
    subject: subject ?? "",
  };
}

/** The commits that these revisions and ranges name, newest first. `options` are more of `git log`'s. */
export async function commitsIn(
  clone: Clone,
  revisions: string[],
  options: string[] = [],
  paths: string[] = [],
): Promise<CommitFacts[]> {
  const listed = await clone
    .git([
      "log",
      ...FACTS,
      ...options,
      "--end-of-options",
      ...revisions,
      "--",
      ...paths.map((path) => `:(literal)${path}`),
    ])
    .catch((error) => {
      throw new UsageError(`cannot list the commits of ${revisions.join(" ")} (${error.message})`);
    });
  return listed.split("\0").slice(1).map(factsIn);
}

/** Each commit since a time with the paths that it changed, newest first. */
export async function pathsChanged(
  clone: Clone,
  tips: string[],
  since: number,
): Promise<{ commit: CommitFacts; paths: string[] }[]> {
  const args = ["log", ...FACTS, "--stdin", "--name-only", "--no-renames", "--root", "--date-order"];
  const child = clone.startOnHistory([...args, `--max-age=${Math.max(0, Math.floor(since / 1000))}`], DIFF_SETTINGS);
  const records = (await outputOf(child, `${tips.join("\n")}\n`)).split("\0").slice(1);
  return records.map((record) => ({ commit: factsIn(record), paths: textOf(record).split("\n").slice(7) }));
}

/** A shallow clone shows its oldest commits as having no parent, and so as adding every line. */
export async function isCutOff(clone: Clone, { id, parents }: CommitFacts): Promise<boolean> {
  if (!clone.isShallow || parents.length > 0) return false;
  return /^tree .*\nparent /.test((await clone.objects.read(id))!.bytes.toString("latin1"));
}

/**
 * What each commit itself changed, in the order given, and only in these paths if any are named. For a merge, that is
 * how it differs from the merge that git would have made: a combined diff shows nothing where one side's fix is dropped.
 */
export async function* changesOf(clone: Clone, commits: CommitFacts[], paths: string[] = []): AsyncGenerator<Change> {
  const wayOf = ({ parents }: CommitFacts): string =>
    parents.length === 2 ? "--remerge-diff" : "--diff-merges=first-parent";
  const diffs = new Map<string, AsyncGenerator<string>>();
  for (const way of new Set(commits.map(wayOf))) {
    const ids = commits.filter((commit) => wayOf(commit) === way).map(({ id }) => id);
    diffs.set(way, diffsOf(clone, ids, [way, "--", ...paths]));
  }
  try {
    for (const commit of commits) yield { commit, files: parseDiff((await diffs.get(wayOf(commit))!.next()).value) };
  } finally {
    for (const stream of diffs.values()) await stream.return("");
  }
}

/** Starts git at once, and gives one text for each commit. */
function diffsOf(clone: Clone, ids: string[], options: string[]): AsyncGenerator<string> {
  const args = ["log", "--no-show-signature", "--format=%n%x00%H", "--no-walk=unsorted", "--stdin", "--sparse"];
  const child = clone.startOnHistory([...args, ...DIFF_OPTIONS, ...options], DIFF_SETTINGS);
  const ended = endOf(child);
  ended.catch(() => {});
  // Listening now keeps what a git that ends early has printed.
  const chunks: AsyncIterable<string> = child.stdout.setEncoding("latin1").iterator();
  child.stdout.on("readable", () => {});
  child.stdin.end(`${ids.join("\n")}\n`);

  async function* records(): AsyncGenerator<string> {
    let open = "";
    let last = "";
    for await (const chunk of chunks) {
      // A line of a file can hold a NUL, but never starts with one in a diff.
      const parts = (last + chunk).split(/(?<=\n)\0/);
      open += parts[0]!.slice(last.length);
      for (const part of parts.slice(1)) {
        yield open;
        open = part;
      }
      last = chunk.slice(-1);
    }
    await ended;
    yield open;
  }
  return (async function* () {
    let next = 0;
    try {
      for await (const record of records()) {
        if (record.trim() === "") continue;
        // With paths named, git leaves out a commit that changed none of them.
        while (!record.startsWith(ids[next++]!)) yield "";
        yield record;
      }
      while (next++ < ids.length) yield "";
    } finally {
      child.kill();
    }
  })();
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
