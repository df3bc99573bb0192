// Proofs as evidence for attribution.
import { basename } from "node:path/posix";
import type { StatedRun } from "../../format/statement.ts";
import { fitsParts } from "../../model/text.ts";
import type { Edit, Evidence, Origin, Unspelled } from "./evidence.ts";
import { startOf } from "./lines.ts";
import type { RecordedEdit, RecordedTouch } from "./recorded-calls.ts";
import type { RecordedRun, RunHead } from "./recorded-run.ts";
import { Sessions } from "./sessions.ts";

/** Where runs are kept: in memory, or in an index. */
export interface RunShelf {
  heads: RunHead[];
  /** The edits of every file with this last part of its path. */
  editsNamed(name: string): { head: RunHead; path: string; edits: RecordedEdit[] }[];
  /** The files that were written whole with this start. */
  writesStarting(start: string): { head: RunHead; path: string }[];
  /** For one of its own `heads`. */
  restOf(head: RunHead): Pick<RecordedRun, "touches" | "prompts" | "stated">;
}

/** A path from the top of a worktree. It is empty for the top itself. */
export type Location = { worktree: string; path: string };

export interface Places {
  /** Whether a run in this folder may have worked on the repository. */
  concerns(folder: string): boolean;
  /** What an absolute path in a run's log may be in the repository. */
  locate(path: string, run: RunHead): Location[];
}

export const startsOf = (edits: RecordedEdit[]): string[] =>
  edits.flatMap(({ kind, after }) => (kind === "file" && after.keys.length > 0 ? startOf(after.keys) : []));

export function shelfOf(runs: RecordedRun[]): RunShelf {
  const files = runs.flatMap(({ head, edits }) =>
    [...edits].map(([path, edits]) => ({ head, path, edits, starts: startsOf(edits) })),
  );
  return {
    heads: runs.map(({ head }) => head),
    editsNamed: (name) => files.filter(({ path }) => basename(path) === name),
    writesStarting: (start) => files.filter(({ starts }) => starts.includes(start)),
    restOf: (head) => runs.find((run) => run.head === head)!,
  };
}

export class RecordedEvidence implements Evidence {
  readonly sessions: Sessions;
  readonly #since: number;
  #unspelled: Unspelled | undefined;
  readonly #shelves: Map<RunHead, RunShelf>;
  readonly #all: RunShelf[];
  readonly #places: Places;
  #isInner = false;

  /** Calls that do not spell their changes are read only from runs that ended after `since`. */
  constructor(shelves: RunShelf[], places: Places, since = 0) {
    this.#all = shelves;
    this.#places = places;
    this.#shelves = new Map(shelves.flatMap((shelf) => shelf.heads.map((head) => [head, shelf])));
    this.sessions = new Sessions([...this.#shelves.keys()]);
    this.#since = since;
  }

  inner(): Evidence | undefined {
    if (this.#isInner || !this.sessions.heads.some(({ inner, cwd }) => inner && this.#places.concerns(cwd))) return;
    const inner = new RecordedEvidence(this.#all, this.#places, this.#since);
    inner.#isInner = true;
    return inner;
  }

  readonly #counts = ({ inner = false }: { inner?: boolean }): boolean => inner === this.#isInner;

  unspelled(): Unspelled {
    if (this.#unspelled) return this.#unspelled;
    const all: Unspelled = { touches: [], commitTimes: [] };
    for (const head of this.runsHere(this.#since).filter(this.#counts))
      for (const touch of this.#restOf(head).touches) this.#addTouch(head, touch, all);
    all.commitTimes.sort((a, b) => a - b);
    all.touches.sort((a, b) => a.at - b.at);
    this.#unspelled = all;
    return all;
  }

  /** The runs that may have worked on the repository, the one to be credited first last. */
  runsHere(since = 0): RunHead[] {
    const heads = [...this.#shelves.keys()].filter(
      ({ endedAt, cwd }) => endedAt >= since && this.#places.concerns(cwd),
    );
    return heads.sort((a, b) => this.sessions.compare(b, a));
  }

  stated(head: RunHead): StatedRun {
    return this.#restOf(head).stated;
  }

  /** What had last been asked when a call was made, even in an earlier run of the session. */
  promptBefore({ run, event }: Origin): { head: RunHead; event: number; text: string } | undefined {
    const heads = this.sessions.runsOf(run.session);
    const own = heads.findIndex(({ runId }) => runId === run.runId);
    let began: ReturnType<typeof this.promptBefore>;
    for (let at = own; at >= 0; at--) {
      const prompt = this.#restOf(heads[at]!).prompts.findLast(({ seq }) => at < own || seq < event);
      if (!prompt) continue;
      began = { head: heads[at]!, event: prompt.seq, text: prompt.text ?? "" };
      // A later run may start from any notice, such as that a task has ended. Only the session's first stands as a prompt.
      if (!prompt.notice) break;
    }
    return began;
  }

  async editsOf(path: string): Promise<Edit[]> {
    const files = this.#all
      .flatMap((shelf) => shelf.editsNamed(basename(path)))
      .filter(({ head }) => this.#counts(head));
    /** A log may have been sealed twice, or copied into a fork of its session. */
    const makers = new Map<string, RunHead>();
    const edits: Edit[] = [];
    for (const file of files.sort((a, b) => this.sessions.compare(a.head, b.head))) {
      const { worktree } = this.#places.locate(file.path, file.head).find((one) => one.path === path) ?? {};
      for (const edit of worktree === undefined ? [] : file.edits) {
        const { kind, before, after, at } = edit;
        const mark = `${worktree} ${at} ${before.keys.length} ${after.keys.length} ${after.keys.at(-1)} ${after.keys[0]}`;
        if (at !== undefined && (makers.get(mark) ?? file.head) !== file.head) continue;
        makers.set(mark, file.head);
        edits.push({
          origin: this.#originOf(file.head, edit),
          at: at ?? earliestIn(file.head),
          kind,
          before,
          after,
          worktree,
        });
      }
    }
    return edits.sort((a, b) => a.at - b.at);
  }

  filesStartingWith(start: string): string[] {
    const writes = this.#all.flatMap((shelf) => shelf.writesStarting(start)).filter(({ head }) => this.#counts(head));
    return writes.flatMap(({ path, head }) => this.#places.locate(path, head).map((found) => found.path));
  }

  statedTouch = async (): Promise<undefined> => undefined;

  readonly #rests = new Map<RunHead, ReturnType<RunShelf["restOf"]>>();

  #restOf(head: RunHead): ReturnType<RunShelf["restOf"]> {
    return this.#rests.get(head) ?? this.#rests.set(head, this.#shelves.get(head)!.restOf(head)).get(head)!;
  }

  /** A call that no message followed is known to be by a model only if the run had no other. */
  #originOf(head: RunHead, { event, model }: RecordedEdit | RecordedTouch): Origin {
    const [only, other] = model ? [model] : this.stated(head).models;
    return { run: this.sessions.labelOf(head), event, model: other ? undefined : only };
  }

  #addTouch(head: RunHead, touch: RecordedTouch, { touches, commitTimes }: Unspelled): void {
    const [at, latest] = touch.at === undefined ? [earliestIn(head), head.endedAt] : [touch.at, touch.at];
    if (touch.commits) commitTimes.push(at);
    // There are very many, and few are ever asked about. So their paths are placed in the repository only then.
    const locate = (paths: string[]): Location[] => paths.flatMap((path) => this.#places.locate(path, head));
    const discards = locate(touch.discards);
    let names: Matcher | undefined;
    const lazily = (paths: string[]): Matcher => {
      let matcher: Matcher | undefined;
      return (path) => {
        matcher ??= matcherOf(locate(paths), true);
        return matcher(path);
      };
    };
    touches.push({
      origin: this.#originOf(head, touch),
      at,
      latest,
      worktree: discards[0]?.worktree,
      names(path) {
        if (!names && !mayName(touch.names, path)) return false;
        names ??= matcherOf(locate(touch.names), false);
        return names(path);
      },
      enters: (folder) =>
        locate([...touch.names, ...touch.sweeps]).some(({ path }) => `${path}/`.startsWith(`${folder}/`)),
      sweeps: lazily(touch.sweeps),
      formats: lazily(touch.formats),
      discards: discards.length > 0 ? matcherOf(discards, true) : undefined,
    });
  }
}

type Matcher = (path: string) => boolean;

/** Wherever a path is placed, it keeps its ending, which a pattern may leave open. */
const mayName = (names: string[], path: string): boolean =>
  names.some((name) => name.endsWith(path.slice(path.lastIndexOf("/") + 1)) || name.includes("*"));

/** Of a log that dates nothing, only a recorder that was there knows when it began. */
const earliestIn = ({ receipted, startedAt }: RunHead): number => (receipted ? startedAt : 0);

function matcherOf(locations: Location[], withFolders: boolean): Matcher {
  const texts = locations.flatMap(({ path }) => (withFolders ? [path, path ? `${path}/*` : "*"] : path));
  const patterns = texts.map((text) => text.replaceAll("**/", "*").split("*"));
  return (path) => patterns.some((parts) => fitsParts(parts, path, 0));
}

/** Evidence of both kinds. */
export const together = (recorded: Evidence, stated: Evidence): Evidence => ({
  unspelled: () => recorded.unspelled(),
  statedTouch: stated.statedTouch,
  editsOf: async (path) => (await Promise.all([recorded.editsOf(path), stated.editsOf(path)])).flat(),
  filesStartingWith: (start) => [...stated.filesStartingWith(start), ...recorded.filesStartingWith(start)],
});
