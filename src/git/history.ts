// Lists commits.
import { UsageError } from "../lib/errors.ts";
import type { Clone } from "./clone.ts";
import { outputOf, textOf } from "./process.ts";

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

const FACTS = ["--no-show-signature", "--encoding=UTF-8", "--format=%x00%H%n%P%n%an%n%ae%n%at%n%ct%n%s"];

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
  // To git, `A^! B^!` leaves out A if it is an ancestor of B.
  const isList = revisions.length > 1 && revisions.every((one) => one.endsWith("^!"));
  const named = isList ? revisions.map((one) => one.slice(0, -2)) : revisions;
  const listed = await clone
    .git([
      "log",
      ...FACTS,
      ...options,
      ...(isList ? ["--no-walk"] : []),
      "--end-of-options",
      ...named,
      "--",
      ...paths.map((path) => `:(literal)${path}`),
    ])
    .catch(async (error) => {
      // Git names only the whole range, not the end of it that is missing.
      for (const end of revisions.flatMap((one) => one.replace(/^\^|\^!$/g, "").split(/\.\.\.?/)))
        await clone.commit(end || "HEAD");
      throw new UsageError(`cannot list the commits of ${revisions.join(" ")} (${error.message})`);
    });
  return listed.split("\0").slice(1).map(factsIn);
}

/** The ids of those of them that no branch of the remote had when it was last fetched. */
export async function unpushedIn(clone: Clone, revisions: string[], remote: string): Promise<Set<string>> {
  return new Set((await commitsIn(clone, revisions, ["--not", `--remotes=${remote}`, "--not"])).map(({ id }) => id));
}

/** Each commit since a time with the paths that it changed, newest first. */
export async function pathsChanged(
  clone: Clone,
  tips: string[],
  since: number,
): Promise<{ commit: CommitFacts; paths: string[] }[]> {
  const args = ["log", ...FACTS, "--stdin", "--name-only", "--no-renames", "--root", "--date-order"];
  const child = clone.startOnHistory(
    [...args, `--max-age=${Math.max(0, Math.floor(since / 1000))}`],
    ["core.quotePath=false"],
  );
  const records = (await outputOf(child, `${tips.join("\n")}\n`)).split("\0").slice(1);
  return records.map((record) => ({ commit: factsIn(record), paths: textOf(record).split("\n").slice(7) }));
}

/** A shallow clone shows its oldest commits as having no parent, and so as adding every line. */
export async function isCutOff(clone: Clone, { id, parents }: CommitFacts): Promise<boolean> {
  if (!clone.isShallow || parents.length > 0) return false;
  return /^tree .*\nparent /.test((await clone.objects.read(id))!.bytes.toString("latin1"));
}
