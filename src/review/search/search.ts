// A search over a store. The index only rules proofs out: each run that is given was just read from its proof, and checked.
import { reasonOf } from "../../lib/errors.ts";
import { type RunView, readRun } from "../../model/reader.ts";
import { withTable } from "../../store/cache/table.ts";
import { verifyProofFile } from "../../store/verify.ts";
import type { Accepted } from "../../verify/accepted.ts";
import type { Unseen } from "./deeds.ts";
import { choose, type RunQuery } from "./run-filter.ts";
import { sift } from "./sieve.ts";
import { StepFilter, type StepQuery } from "./step-filter.ts";
import { type Step, StepFinder } from "./steps.ts";
import { type Shelf, type StoredRun, type StoredRuns, storedRuns } from "./stored-runs.ts";

export type Query = RunQuery & StepQuery;

export type Found = { run: StoredRun; result: Accepted; steps: Step[] };

export class Search {
  /** The runs that the query chose, whether or not a step of theirs matches. */
  readonly chosen: StoredRun[];
  readonly faults: StoredRuns["faults"];
  readonly copies: number;
  readonly #undecided: string[];
  readonly #query: Query;
  readonly #filter: StepFilter;
  readonly #shelf: Shelf;
  /** Those that the index cannot rule out, and that have yet to be read, oldest first. */
  #unread: StoredRun[] = [];

  private constructor(shelf: Shelf, query: Query, filter: StepFilter, { runs, faults, copies }: StoredRuns) {
    const { chosen, undecided } = choose(runs, query);
    [this.chosen, this.#undecided] = [chosen, undecided.map(({ runId }) => runId)];
    [this.faults, this.copies, this.#query, this.#filter, this.#shelf] = [faults, copies, query, filter, shelf];
  }

  static of(shelf: Shelf, query: Query): Promise<Search> {
    const filter = new StepFilter(query);
    return withTable(async (table) => {
      const search = new Search(shelf, query, filter, await storedRuns(table, shelf, { byContent: true }));
      let left = search.chosen.filter(({ failed }) => failed || !filter.failed);
      for (const needs of filter.needs) {
        const passing = new Set(needs.flatMap((need) => sift(table, left, need)));
        left = left.filter((run) => passing.has(run));
      }
      search.#unread = left.reverse();
      return search;
    });
  }

  /** How many more runs may match. */
  get unread(): number {
    return this.#unread.length;
  }

  /** Of each kind of thing that could hide a match, how many the chosen runs have, and which runs those are. */
  get unseen(): { kind: keyof Unseen | "labels"; count: number; runs: string[] }[] {
    const inSteps = (this.#filter.isEmpty ? [] : this.#filter.blindTo).flatMap((kind) => {
      const runs = this.chosen.filter(({ unseen }) => unseen[kind]);
      const count = runs.reduce((sum, { unseen }) => sum + unseen[kind]!, 0);
      return count > 0 ? { kind, count, runs: runs.map(({ runId }) => runId) } : [];
    });
    const runs = this.#undecided;
    return runs.length > 0 ? [{ kind: "labels", count: runs.length, runs }, ...inSteps] : inSteps;
  }

  /** The newest match that has not been given yet. `viewOf` makes a further view for each proof that is read. */
  async next(viewOf?: () => RunView): Promise<Found | undefined> {
    for (let run = this.#unread.pop(); run; run = this.#unread.pop()) {
      const { file, runId } = run;
      const finder = new StepFinder(this.#filter, this.#query);
      const views = [...(this.#filter.isEmpty ? [] : [finder.view]), ...(viewOf ? [viewOf()] : [])];
      try {
        const result = await verifyProofFile(file, this.#shelf.options, readRun(...views));
        const { steps } = finder;
        if (result.verdict === "failed") this.faults.push({ file, reason: result.errors[0]!.message, failed: true });
        else if (!result.proof!.commitments.proof_hash.endsWith(run.hash))
          this.faults.push({ file, reason: `it has just ceased to be the proof of ${runId}`, failed: false });
        else if (steps.length > 0 || this.#filter.isEmpty) return { run, result: result as Accepted, steps };
      } catch (error) {
        this.faults.push({ file, reason: reasonOf(error), failed: false });
      }
    }
    return undefined;
  }
}
