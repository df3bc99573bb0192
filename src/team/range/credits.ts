// Who wrote each line of a range's diff. Attribution credits each commit, so this finds the commit's line for each.
import { startBlame, type TracedLine } from "../../git/blame.ts";
import type { Clone } from "../../git/clone.ts";
import { type FileDiff, type PlacedLine, placedLines } from "../../git/diff.ts";
import type { CreditedCommit, CreditedFile } from "../../review/attribution/attribute.ts";
import type { Credit } from "../../review/attribution/evidence.ts";
import { AddedLines } from "../blame.ts";

export type CommitCredit = { commit: string; credit: Credit };

/** `lines` has one for each `+` and `-` line in turn, or none where no commit has that line. */
export type RangeCredits = { lines: (CommitCredit | undefined)[]; rest?: CommitCredit };

type Version = { commit: string; order: number; file: CreditedFile };
type Candidate = PlacedLine & CommitCredit;

/** Equal lines are looked at in order, so the right one is among the first. This bounds the work on a generated file. */
const CANDIDATES_TRIED = 1000;

export class Range {
  readonly #clone: Clone;
  readonly #ends: { base: string; head: string };
  readonly #versions = new Map<string, Version[]>();

  /** The commits are oldest first. */
  constructor(clone: Clone, ends: { base: string; head: string }, commits: CreditedCommit[]) {
    this.#clone = clone;
    this.#ends = ends;
    for (const [order, { commit, files }] of commits.entries()) {
      for (const file of files) {
        const version = { commit: commit.id, order, file };
        for (const path of namesOf(file.diff))
          if (!this.#versions.get(path)?.push(version)) this.#versions.set(path, [version]);
      }
    }
  }

  async creditsOf(diff: FileDiff): Promise<RangeCredits> {
    const versions = this.#versionsOf(diff);
    const changed = placedLines(diff);
    const mayDiffer = versions.length > 1 && !diff.isSubmodule && changed.some(({ sign }) => sign === "+");
    const blamed = mayDiffer ? await this.#blamed(diff.path, versions) : undefined;
    const equal = equalLineFinder(versions);
    const last = versions.findLast(({ file }) => file.rest);
    return {
      lines: changed.map((line) => (line.sign === "+" && blamed?.(line.number)) || equal(line)),
      rest: diff.beyondLines && last ? { commit: last.commit, credit: last.file.rest! } : undefined,
    };
  }

  /** What each commit did to the file, under any of its names. */
  #versionsOf(diff: FileDiff): Version[] {
    const [names, versions] = [namesOf(diff), new Set<Version>()];
    for (const name of names) {
      for (const version of this.#versions.get(name) ?? []) {
        versions.add(version);
        for (const other of namesOf(version.file.diff)) names.add(other);
      }
    }
    return [...versions].sort((a, b) => a.order - b.order);
  }

  /** An added line goes to the commit that `blame` gives it, also past merges. */
  async #blamed(path: string, versions: Version[]): Promise<(number: number) => CommitCredit | undefined> {
    const { base, head } = this.#ends;
    const { trace } = await startBlame(this.#clone, { path, revision: head, stopAt: base, ranges: [] });
    const { lines } = await trace;
    const added = new Map(versions.map(({ commit, file }) => [`${commit} ${file.diff.path}`, new AddedLines(file)]));
    return (number) => {
      const traced: TracedLine = lines[number - 1]!;
      const credit = added.get(`${traced.commit} ${traced.source.path}`)?.creditOf(traced);
      return credit && { commit: traced.commit, credit };
    };
  }
}

const namesOf = ({ path, from = path }: FileDiff): Set<string> => new Set([path, from]);

/** Gives each of the commits' lines once: of equal ones, that with the same neighbours, and then the nearest. */
function equalLineFinder(versions: Version[]): (line: PlacedLine) => CommitCredit | undefined {
  const candidates = new Map<string, Candidate[]>();
  for (const { commit, file } of versions) {
    for (const [at, line] of placedLines(file.diff).entries()) {
      const [key, candidate] = [line.sign + line.text, { ...line, commit, credit: file.lines[at]! }];
      if (!candidates.get(key)?.push(candidate)) candidates.set(key, [candidate]);
    }
  }
  return ({ sign, text, number, above, below }) => {
    const equal = candidates.get(sign + text) ?? [];
    let [best, least] = [0, Infinity];
    for (let at = 0; at < Math.min(equal.length, CANDIDATES_TRIED) && least > 0; at++) {
      const other = equal[at]!;
      const strangers = Number(other.above !== above) + Number(other.below !== below);
      const distance = strangers * 2 ** 32 + Math.abs(other.number - number);
      if (distance < least) [best, least] = [at, distance];
    }
    return equal.splice(best, 1)[0];
  };
}
