// What happened before a commit: where each worktree stood, and which commands may have changed a file.
import type { Clone, HeadMove } from "../../git/clone.ts";
import type { FileDiff } from "../../git/diff.ts";
import { type CommitFacts, pathsChanged } from "../../git/history.ts";
import type { Evidence, Origin, Touch } from "./evidence.ts";
import { type Discard, SECOND, type WorktreePast } from "./matching/file-history.ts";

/** How long before a commit a command may have made its change, if no commit by the same author came between. */
export const REACH_MS = 3 * 86_400_000;

export class Past implements WorktreePast {
  readonly commitTimes: number[];
  readonly #clone: Clone;
  readonly #commits: CommitFacts[];
  readonly #touches: Touch[];
  readonly #times: Map<string, number>;
  readonly #readMoves: WorktreePast["movesIn"];
  readonly #moves = new Map<string, Promise<HeadMove[]>>();
  readonly #inReach = new WeakMap<CommitFacts, Touch[]>();
  #history: Promise<{ commit: CommitFacts; paths: string[] }[]> | undefined;
  #places: Map<string, number> | undefined;

  constructor(clone: Clone, commits: CommitFacts[], evidence: Evidence) {
    const { touches, commitTimes } = evidence.unspelled();
    this.#readMoves = evidence.movesIn ?? ((worktree) => clone.movesIn(worktree));
    this.#clone = clone;
    this.#commits = commits;
    this.#touches = touches;
    this.commitTimes = commitTimes;
    this.#times = new Map(commits.map(({ id, committedAt }) => [id, committedAt]));
  }

  /** When a commit was made. There was nothing before the first. */
  async timeOf(id: string | undefined): Promise<number> {
    if (id === undefined) return -Infinity;
    if (this.#times.has(id)) return this.#times.get(id)!;
    const text = (await this.#clone.objects.read(id))?.bytes.toString("latin1") ?? "";
    return SECOND * Number(/^committer .*> (\d+)/m.exec(text)?.[1] ?? Infinity);
  }

  movesIn(worktree: string): Promise<HeadMove[]> {
    return this.#moves.get(worktree) ?? this.#moves.set(worktree, this.#readMoves(worktree)).get(worktree)!;
  }

  /** A move within the same second counts only if its commit is known to have been made by then. */
  async headAt(worktree: string, time: number): Promise<string | undefined> {
    const isEarlier = ({ at, commit }: HeadMove): boolean => {
      const madeAt = at <= time && time < at + SECOND ? this.#clone.objectWrittenAt(commit) : undefined;
      return at + SECOND <= time || (madeAt !== undefined && madeAt >= at && madeAt < time);
    };
    return (await this.movesIn(worktree)).findLast(isEarlier)?.commit;
  }

  /** Git throws away nothing of a file that it does not track. */
  async discardsOf(path: string): Promise<Discard[]> {
    const discards: Discard[] = [];
    for (const touch of this.#touches) {
      const { at, worktree } = touch;
      if (!worktree || !touch.discards?.(path)) continue;
      const head = touch.sweeps(path) ? undefined : await this.headAt(worktree, at);
      if (touch.sweeps(path) || (head && (await this.#clone.objects.read(`${head}:${path}`))))
        discards.push({ at, worktree });
    }
    return discards;
  }

  /** The latest call that may have changed the file since its author last committed it. */
  async touchOf(commit: CommitFacts, { path, from, isSubmodule }: FileDiff): Promise<Origin | undefined> {
    const touches = this.#touchesBefore(commit);
    const naming = touches.findLast((touch) =>
      isSubmodule ? touch.enters(path) : touch.names(path) || (from !== undefined && touch.names(from)),
    );
    if (naming && naming.latest >= (await this.#lastCommitBy(commit, path))) return naming.origin;
    // What changes files that it does not name is credited only until the next commit of any file.
    const sweeping = touches.findLast((touch) => touch.sweeps(path));
    return sweeping && sweeping.latest >= (await this.#lastCommitBy(commit)) ? sweeping.origin : undefined;
  }

  /** An amendment may take in work from after the commit was first written. */
  #touchesBefore(commit: CommitFacts): Touch[] {
    const inReach = ({ at, latest }: Touch): boolean =>
      at < commit.committedAt + SECOND && latest > commit.authoredAt - REACH_MS;
    return this.#inReach.get(commit) ?? this.#inReach.set(commit, this.#touches.filter(inReach)).get(commit)!;
  }

  async #lastCommitBy({ id, email, authoredAt }: CommitFacts, path?: string): Promise<number> {
    const history = await this.#read();
    this.#places ??= new Map(history.map(({ commit }, at) => [commit.id, at]));
    for (let at = (this.#places.get(id) ?? -1) + 1; at < history.length; at++) {
      const { commit, paths } = history[at]!;
      if (commit.committedAt < authoredAt - REACH_MS) break;
      const isEarlier = commit.email === email && commit.authoredAt <= authoredAt && commit.parents.length < 2;
      if (isEarlier && (path === undefined || paths.includes(path))) return commit.authoredAt;
    }
    return -Infinity;
  }

  #read(): Promise<{ commit: CommitFacts; paths: string[] }[]> {
    if (this.#history) return this.#history;
    const touched = this.#commits.filter((commit) => this.#touchesBefore(commit).length > 0);
    const since = touched.reduce((least, { authoredAt }) => Math.min(least, authoredAt), Infinity) - REACH_MS;
    this.#history = pathsChanged(
      this.#clone,
      touched.map(({ id }) => id),
      since,
    );
    return this.#history;
  }
}
