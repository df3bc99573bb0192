// Keeps what `log` works out for each commit. Only evidence from before a commit bears on it, so later work spoils none.
import { sha256 } from "#platform";
import type { Clone } from "../git/clone.ts";
import type { CommitFacts } from "../git/history.ts";
import { SECOND } from "../review/attribution/matching/file-history.ts";
import { CacheTable, DamagedCache } from "../store/cache/table.ts";
import type { Known } from "./evidence.ts";

/** Commits are kept in groups by their time, since each query costs far more than its rows. */
const GROUP_MS = 30 * 86_400_000;

type Kept<Tally> = { commit: string; basis: string; tally: Tally };

export class Tallies<Tally extends { fingerprint: string }> {
  readonly #known: Known;
  readonly #clone: string;
  /** For each piece of evidence, in order of time, a digest of it and of all before it. */
  readonly #timeline: { at: number; digest: string }[];
  readonly #groups = new Map<string, Map<string, Kept<Tally>>>();
  #table: CacheTable | undefined;

  static async of<Tally extends { fingerprint: string }>(clone: Clone, known: Known): Promise<Tallies<Tally>> {
    return new Tallies(clone.folder, known, [await clone.worktrees(), known.published.trust]);
  }

  private constructor(clone: string, known: Known, setting: unknown) {
    this.#clone = clone;
    this.#known = known;
    const runs = known.recorded.sessions.heads.map(({ firstCallAt, proofHash }) => ({
      at: firstCallAt,
      name: proofHash,
    }));
    const pieces = [{ at: -Infinity, name: JSON.stringify(setting) }, ...runs, ...known.published.beginnings];
    let digest = "";
    this.#timeline = pieces
      .sort((a, b) => a.at - b.at || Number(a.name > b.name) - Number(a.name < b.name))
      .map(({ at, name }) => {
        digest = sha256(digest + name);
        return { at, digest };
      });
  }

  get(commit: CommitFacts): Tally | undefined {
    const key = this.#groupOf(commit);
    if (!this.#groups.has(key)) {
      const rows = this.#unlessDamaged((table) => table.get<Kept<Tally>>(key)) ?? [];
      this.#groups.set(key, new Map(rows.map((row) => [row.commit, row])));
    }
    const kept = this.#groups.get(key)!.get(commit.id);
    return kept && kept.basis === this.#basisOf(commit, kept.tally) ? kept.tally : undefined;
  }

  set(commit: CommitFacts, tally: Tally): void {
    const kept: Kept<Tally> = { commit: commit.id, basis: this.#basisOf(commit, tally), tally };
    const owner = `${this.#clone} ${commit.id}`;
    this.#unlessDamaged((table) => table.replace([{ owner, rows: [[this.#groupOf(commit), kept]] }]));
  }

  #groupOf({ committedAt }: CommitFacts): string {
    return `tallies ${this.#clone} ${Math.floor(committedAt / GROUP_MS)}`;
  }

  /** A statement of the commit itself counts whatever its time. */
  #basisOf({ id, committedAt }: CommitFacts, { fingerprint }: Tally): string {
    const { digest } = this.#timeline.findLast(({ at }) => at < committedAt + SECOND)!;
    return [digest, ...this.#known.published.namesOn("commit", id, fingerprint)].join();
  }

  #unlessDamaged<T>(work: (table: CacheTable) => T): T | undefined {
    try {
      this.#table ??= new CacheTable();
      return work(this.#table);
    } catch (error) {
      if (!(error instanceof DamagedCache)) throw error;
      this.#table = undefined;
      return undefined;
    }
  }
}
