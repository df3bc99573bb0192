// A session may be sealed in many runs, each of which names the one that it continues.
import type { RunLabel } from "./evidence.ts";
import type { RunHead } from "./recorded-run.ts";

export class Sessions {
  readonly heads: RunHead[];
  readonly #sessions = new Map<string, string>();
  /** Each session's runs in order, by the id of the first. */
  readonly #runs = new Map<string, RunHead[]>();

  constructor(heads: RunHead[]) {
    this.heads = heads;
    const next = new Map<string | undefined, RunHead[]>();
    const hashes = new Set(heads.map(({ proofHash }) => proofHash));
    for (const head of heads) {
      const previous = hashes.has(head.continues!) ? head.continues : undefined;
      if (!next.get(previous)?.push(head)) next.set(previous, [head]);
    }
    for (const first of next.get(undefined) ?? []) {
      const runs = new Set([first]);
      for (const run of runs) for (const later of next.get(run.proofHash) ?? []) runs.add(later);
      // A copy of a proof is the same run.
      this.#runs.set(first.runId, [...new Map([...runs].map((run) => [run.runId, run])).values()]);
      for (const { runId } of runs) this.#sessions.set(runId, first.runId);
    }
  }

  /** Undefined for a run that is not here. */
  sessionOf(runId: string): string | undefined {
    return this.#sessions.get(runId);
  }

  headOf(runId: string): RunHead | undefined {
    return this.runsOf(this.sessionOf(runId)!).find((head) => head.runId === runId);
  }

  labelOf({ runId, agent }: RunHead): RunLabel {
    return { runId, agent, session: this.sessionOf(runId)! };
  }

  /** None for a session that is not here. */
  runsOf(session: string): RunHead[] {
    return this.#runs.get(session) ?? [];
  }

  /** Of two runs that hold the same call, the one to credit comes first: that whose session shows most. */
  compare(a: RunHead, b: RunHead): number {
    const [one, other] = [a, b].map((head) => this.runsOf(this.labelOf(head).session)) as [RunHead[], RunHead[]];
    const lacksStart = ([first]: RunHead[]): number => Number(first!.continues !== undefined);
    return (
      lacksStart(one) - lacksStart(other) ||
      Number(b.receipted) - Number(a.receipted) ||
      other.at(-1)!.endedAt - one.at(-1)!.endedAt ||
      (a.file < b.file ? -1 : Number(a.file > b.file))
    );
  }
}
