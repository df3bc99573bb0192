// The runs of a store, by the index, each with its verdict under today's trust.
import { sha256 } from "#platform";
import { type Indexer, indexProofs, isRemovedFile, ownerOf } from "../../store/cache/proofs.ts";
import type { Fault } from "../../store/cache/readings.ts";
import type { CacheTable } from "../../store/cache/table.ts";
import { unreadableIn } from "../../store/listing.ts";
import type { Skipped } from "../../store/proof-store.ts";
import { Checks } from "../../verify/checks.ts";
import type { IntactProof, Problem, SignedBy } from "../../verify/result.ts";
import { judgeProof, type VerifyOptions } from "../../verify/verify.ts";
import { intactKeyOf, type RunFacts, readRunFacts } from "./run-facts.ts";

/** A run that is verified, or is unproven for these reasons. */
export type StoredRun = RunFacts & Judgement;

type Judgement = { signedBy: SignedBy; errors: Problem[] };

/** The proofs that a store's listing gave, and what they are held to. */
export interface Shelf extends Pick<Indexer<unknown>, "onProgress"> {
  location: string;
  files: string[];
  skipped?: Skipped[];
  options: Omit<VerifyOptions, "runId" | "log">;
}

export interface StoredRuns {
  /** Newest first. */
  runs: StoredRun[];
  faults: Fault[];
  /** How many proofs are passed over, since another has all of their run. */
  copies: number;
}

/** What the listing could not read may hold runs. */
const unreadableFaults = ({ skipped = [] }: Shelf): Fault[] =>
  unreadableIn(skipped).map(({ path, reason }) => ({ file: path, reason: reason!, failed: false }));

const KIND = "facts";

/** With `byContent`, a copy that withholds other events is kept too, since it may show what the first does not. */
export async function storedRuns(table: CacheTable, shelf: Shelf, { byContent = false } = {}): Promise<StoredRuns> {
  const { location, files, options, onProgress } = shelf;
  const isGone = (file: string): boolean =>
    isRemovedFile(file) || (location.includes("://") && file.startsWith(location.replace(/\/?$/, "/")));
  const indexer = { kind: KIND, read: readRunFacts, script: "./facts-worker.js", isGone, onProgress };
  const { heads, faults } = await indexProofs(table, files, indexer);
  faults.push(...unreadableFaults(shelf));
  const judge = new Judge(table, options);
  const runs: StoredRun[] = [];
  for (const head of heads) {
    const judgement = judge.known(head) ?? (await judge.judge(head));
    const failure = judgement.errors.find(({ verdict }) => verdict === "failed");
    if (failure) faults.push({ file: head.file, reason: failure.message, failed: true });
    else runs.push(Object.assign(head, judgement));
  }
  const distinct = withoutCopies(runs, byContent).sort((a, b) => b.from - a.from || (a.file < b.file ? 1 : -1));
  return { runs: distinct, faults, copies: runs.length - distinct.length };
}

/** Asks the verifier once for each standing. Anchors take time to check, so verdicts are kept until the trust changes. */
class Judge {
  readonly #table: CacheTable;
  readonly #options: VerifyOptions;
  readonly #key: string;
  readonly #known: Map<string, Judgement>;

  constructor(table: CacheTable, options: VerifyOptions) {
    this.#table = table;
    this.#options = options;
    this.#key = `verdicts ${sha256(JSON.stringify(options))}`;
    this.#known = new Map(table.get<[string, Judgement]>(this.#key));
  }

  known({ signer, standing }: RunFacts): Judgement | undefined {
    return this.#known.get(signer + standing);
  }

  async judge({ file, signer, standing, sieve }: RunFacts): Promise<Judgement> {
    const proof = this.#table.getOne<IntactProof>(intactKeyOf(sieve));
    const { signer: signedBy, errors } = await judgeProof({ checks: new Checks(), proof }, this.#options);
    const judgement = { signedBy: signedBy!, errors };
    this.#known.set(signer + standing, judgement);
    this.#table.add(ownerOf(KIND, file), [[this.#key, [signer + standing, judgement]]]);
    return judgement;
  }
}

/** Two finished proofs of one run that differ are both kept, since neither stands for the other. */
function withoutCopies(runs: StoredRun[], byContent: boolean): StoredRun[] {
  const withheld = ({ unseen }: StoredRun): number => unseen.withheld ?? 0;
  const covers = (one: StoredRun, other: StoredRun): boolean =>
    one.signer === other.signer &&
    (byContent ? !one.gaps || one.gaps === other.gaps : withheld(one) <= withheld(other)) &&
    (one.hash === other.hash || (other.status === "running" && one.events >= other.events));
  const byId = new Map<string, StoredRun[]>();
  for (const run of runs) {
    const others = byId.get(run.runId);
    if (!others) byId.set(run.runId, [run]);
    else if (!others.some((other) => covers(other, run)))
      byId.set(run.runId, [...others.filter((other) => !covers(run, other)), run]);
  }
  return [...byId.values()].flat();
}
