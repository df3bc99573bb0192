// Where the repository lay on the machine of the runs, worked out from the runs themselves.
import { join } from "node:path";
import { basename, dirname } from "node:path/posix";
import { sha256 } from "#platform";
import type { StatedCommit } from "../../../format/statement.ts";
import type { Clone } from "../../../git/clone.ts";
import { textOf } from "../../../git/process.ts";
import { followForeignPath } from "../../../lib/files/foreign-path.ts";
import type { Location, Places } from "../../attribution/recorded-evidence.ts";
import type { RecordedRun } from "../../attribution/recorded-run.ts";
import { type Placer, UNNAMED_ROOT } from "../../gate/folders.ts";

const isIn = (path: string, folder: string): boolean => `${path}/`.startsWith(`${folder}/`);

/** The folders from which `path` leads to one of these, the highest first. */
const topsFor = (path: string, absolute: string[]): string[] =>
  absolute
    .flatMap((one) => (one.endsWith(`/${path}`) ? one.slice(0, -path.length - 1) : []))
    .sort((a, b) => a.length - b.length);

const pathsIn = ({ edits, touches }: RecordedRun): string[] => [
  ...edits.keys(),
  ...touches.flatMap(({ names }) => names),
];

export class RunPlaces implements Places {
  /** Each top of a worktree in the runs' logs, with the folder in which to ask git about it. */
  readonly #tops = new Map<string, string>();
  readonly #clone: Clone;
  readonly #own: string[];

  /** `own` are the clone's worktrees. */
  constructor(clone: Clone, own: string[]) {
    this.#clone = clone;
    this.#own = own;
    for (const top of [UNNAMED_ROOT, ...own]) this.#add(top);
  }

  /** Whether this folder is known to be in the repository. */
  has(folder: string): boolean {
    return [...this.#tops.keys()].some((top) => isIn(folder, top));
  }

  /** A stated call is in the run's log too, with the whole path of its file. */
  learnFromStatement(commits: StatedCommit[], runs: RecordedRun[]): void {
    for (const run of runs) {
      const isOfRun = ({ run_id }: { run_id: string }): boolean => run_id === run.head.runId;
      const stated = commits.flatMap(({ agent, possible }) => [...agent, ...possible]).filter(isOfRun);
      const byName = groupedByName(pathsIn(run));
      for (const path of new Set(stated.flatMap(({ files }) => files.map((file) => file.path)))) {
        const tops = topsFor(path, byName.get(basename(path)) ?? []);
        if (tops.length === 0 || tops.some((top) => this.#tops.has(top))) continue;
        this.#add(tops.find((top) => isIn(run.head.cwd, top)) ?? tops[0]!);
      }
    }
  }

  /**
   * For a run of which that told nothing: the folder at or above its own from which most of its paths are among the
   * changed ones. Failing that, the highest from which its folder is one of the commit's.
   */
  async learnFromFolder(run: RecordedRun, changed: string[], commit: string): Promise<void> {
    const { cwd } = run.head;
    if (this.has(cwd) || [...this.#tops.keys()].some((top) => isIn(top, cwd))) return;
    const parts = cwd.split("/");
    const above = parts.map((_, at) => parts.slice(0, at + 1).join("/")).slice(1);
    const paths = new Set(pathsIn(run));
    const hitsFrom = (top: string): number => changed.filter((path) => paths.has(`${top}/${path}`)).length;
    const best = above.toReversed().sort((a, b) => hitsFrom(b) - hitsFrom(a))[0];
    if (best !== undefined && hitsFrom(best) > 0) return this.#add(best);
    for (const top of above.slice(0, -1))
      if ((await this.#clone.objects.read(`${commit}:${cwd.slice(top.length + 1)}`))?.type === "tree")
        return this.#add(top);
    this.#add(cwd);
  }

  concerns = (): boolean => true;

  locate(path: string): Location[] {
    const [top] = [...this.#tops.keys()].filter((one) => isIn(path, one)).sort((a, b) => b.length - a.length);
    return top === undefined ? [] : [{ worktree: this.#tops.get(top)!, path: path.slice(top.length + 1) }];
  }

  /** Git is asked for a reflog only in this clone's own worktrees, never in a folder that a proof chose. */
  #add(top: string): void {
    const real = top === UNNAMED_ROOT ? this.#own[0] : followForeignPath(top);
    this.#tops.set(top, this.#own.includes(real!) ? real! : join(this.#clone.folder, "elsewhere", sha256(top)));
  }
}

/** The likeliest reading of a path, and one that judges only the folders of the commit: any other may be a worktree. */
export type Placers = { likely?: Placer; sure: Placer };

export async function placersFor(
  clone: Clone | undefined,
  commits: StatedCommit[],
  runs: RecordedRun[],
): Promise<Placers> {
  const tip = commits.length > 0 ? await clone?.find(commits.at(-1)!.id) : undefined;
  if (!clone || !tip) return { sure: () => undefined };
  const places = new RunPlaces(clone, await clone.worktrees());
  places.learnFromStatement(commits, runs);
  for (const run of runs) await places.learnFromFolder(run, [], tip);
  const folders = new Set([".", ...textOf(await clone.git(["ls-tree", "-rdz", "--name-only", tip])).split("\0")]);
  const likely = (path: string): string => (places.locate(path)[0]?.path ?? path) || ".";
  return { likely, sure: (path) => (folders.has(dirname(likely(path))) ? likely(path) : undefined) };
}

function groupedByName(paths: string[]): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const path of new Set(paths)) if (!groups.get(basename(path))?.push(path)) groups.set(basename(path), [path]);
  return groups;
}
