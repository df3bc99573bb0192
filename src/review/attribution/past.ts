// What happened before a commit: where each worktree stood, and which commands may have changed a file.
import type { Clone, HeadMove } from "../../git/clone.ts";
import type { FileDiff } from "../../git/diff.ts";
import { type CommitFacts, pathsChanged } from "../../git/history.ts";
import type { Evidence, Origin, Touch } from "./evidence.ts";
import { type Discard, type FileHistory, SECOND, type WorktreePast } from "./matching/file-history.ts";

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

  /**
   * For each session, its likeliest call that may have changed the file since its author last committed it, the
   * likeliest of all first. Calls from after the commit was first written count only if there is no other: an amendment
   * may have taken their work in, but a rebase has not.
   */
  async touchesOf(commit: CommitFacts, diff: FileDiff, histories: FileHistory[]): Promise<Origin[]> {
    const all = await this.#reaching(commit, diff, histories);
    const earlier = all.filter(({ at }) => at < commit.authoredAt + SECOND);
    const origins = (earlier.length > 0 ? earlier : all).map(({ origin }) => origin);
    return [...new Set(origins.map(({ run }) => run.session))].map(
      (session) => origins.find(({ run }) => run.session === session)!,
    );
  }

  /** Those that name the file come first, and then the latest. */
  async #reaching(commit: CommitFacts, diff: FileDiff, histories: FileHistory[]): Promise<Touch[]> {
    const { path, from = path, isSubmodule } = diff;
    const touches = this.#touchesBefore(commit).toReversed();
    const naming = touches.filter((touch) =>
      isSubmodule ? touch.enters(path) : touch.names(path) || touch.names(from),
    );
    const formatters = touches.filter((touch) => touch.formats(path));
    if (formatters.length > 0 && isOnlyLayout(diff)) naming.push(...formatters);
    // A formatter also breaks and joins the lines that its own session wrote, which then match no edit.
    const isOfEditor = ({ origin }: Touch): boolean =>
      histories.some(({ sessions }) => sessions.has(origin.run.session));
    const [tidying, sweeping] = [formatters.filter(isOfEditor), touches.filter((touch) => touch.sweeps(path))];
    if (naming.length + tidying.length + sweeping.length === 0) return [];

    // What changes files that it does not name is credited only until the author's next commit of any file. With
    // nothing else to tie it to this one, it ends too at anyone's commit that this was made on, rather than moved onto.
    const [ofFile, ofAny] = [await this.#lastCommitBy(commit, path), await this.#lastCommitBy(commit)];
    const madeOn = commit.committedAt === commit.authoredAt ? await this.timeOf(commit.parents[0]) : -Infinity;
    const since = (time: number, some: Touch[]): Touch[] => some.filter(({ latest }) => latest >= time);
    return [...since(ofFile, naming), ...since(ofAny, tidying), ...since(Math.max(ofAny, madeOn), sweeping)];
  }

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

/** Whether a change keeps most of the words in its lines, and all the numbers. */
function isOnlyLayout({ hunks }: FileDiff): boolean {
  const wordsOf = (sign: string): Set<string> =>
    new Set(hunks.flatMap(({ lines }) => lines.flatMap((line) => (line[0] === sign && line.match(/\w+/g)) || [])));
  const [before, after] = [wordsOf("-"), wordsOf("+")];
  const all = new Set([...before, ...after]);
  const differing = [...all].filter((word) => before.has(word) !== after.has(word));
  return hunks.length > 0 && 2 * differing.length <= all.size && !differing.some((word) => /\d/.test(word));
}
