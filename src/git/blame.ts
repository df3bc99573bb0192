// Which commit brought each line of a file.
import { reasonOf, UsageError } from "../lib/errors.ts";
import type { Clone } from "./clone.ts";
import { unquoted } from "./diff.ts";
import { draftOf } from "./draft.ts";

export interface BlameRequest {
  /** From the top of the repository. */
  path: string;
  /** By default, the file is taken as it is on the disk. */
  revision?: string;
  /** A commit whose history is not searched. */
  stopAt?: string;
  /** As `git blame -L` takes them. */
  ranges: string[];
}

export interface TracedLine {
  line: number;
  text: string;
  commit: string;
  /** Where it stood in that commit. */
  source: { path: string; line: number };
}

export interface Trace {
  /** The clone that has all these commits, the draft too. */
  clone: Clone;
  /** The commit that stands for what is not committed. */
  draft?: string;
  lines: TracedLine[];
  /** Every name that the file had in those commits and their parents. */
  paths: string[];
}

/** Git calls a file binary if it has a NUL this near its start. */
const SNIFFED = 8000;

/** Resolves once git has started, so that other work can go on beside it. */
export async function startBlame(real: Clone, request: BlameRequest): Promise<{ trace: Promise<Trace> }> {
  const { path, revision, stopAt, ranges } = request;
  const draft = revision === undefined ? await draftOf(real, path) : undefined;
  const clone = draft?.clone ?? real;
  const commit = draft?.commit ?? (revision === undefined ? await clone.find("HEAD") : await clone.commit(revision));
  const file = commit === undefined ? undefined : await clone.objects.read(`${commit}:${path === "." ? "" : path}`);
  if (!file) throw new UsageError(`there is no file ${path} ${revision ? `in ${revision}` : "here or in HEAD"}`);
  if (file.type !== "blob") throw new UsageError(`${path} is a folder. \`runproof log\` takes those`);
  if (file.bytes.subarray(0, SNIFFED).includes(0))
    throw new UsageError(`${path} is binary, so it has no lines. \`runproof log\` lists the runs behind it`);

  // Skipping the commits that a user has told git to ignore would credit a line to a run that wrote another.
  const options = ["--incremental", "-w", "--indent-heuristic", "--no-textconv", "--no-ignore-revs-file"];
  const history = stopAt ? [commit!, `^${stopAt}`] : [commit!];
  const trace = clone
    .git(["blame", ...options, ...ranges.flatMap((range) => ["-L", range]), ...history, "--", path])
    .then(
      (output) => ({ clone, draft: draft?.commit, ...parseBlame(output, file.bytes.toString().split("\n")) }),
      (error) => Promise.reject(new UsageError(reasonOf(error).replace(/usage: git blame.*/, "-L is not a range"))),
    );
  // Its failure is reported when it is awaited.
  trace.catch(() => {});
  return { trace };
}

/** Each stretch of lines starts with its commit and its numbers, and ends with its file's name. */
function parseBlame(output: string, texts: string[]): Pick<Trace, "lines" | "paths"> {
  const lines: TracedLine[] = [];
  const paths = new Set<string>();
  let heading: string | undefined;
  for (const row of output.split("\n")) {
    heading ??= row;
    const [, key, name] = /^(filename|previous \w+) (.*)/s.exec(row) ?? [];
    if (name === undefined) continue;
    const path = unquoted(name);
    paths.add(path);
    if (key !== "filename") continue;
    const [commit = "", ...numbers] = heading.split(" ");
    const [first, start, count] = numbers.map(Number) as [number, number, number];
    for (let at = 0; at < count; at++) {
      const text = texts[start + at - 1]!.replace(/\r$/, "");
      lines.push({ line: start + at, text, commit, source: { path, line: first + at } });
    }
    heading = undefined;
  }
  return { lines: lines.sort((a, b) => a.line - b.line), paths: [...paths] };
}
