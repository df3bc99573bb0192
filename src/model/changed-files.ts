import type { Action } from "../agents/actions.ts";
import type { GitSnapshot } from "./events.ts";
import { clip, projectPath } from "./text.ts";

export interface ChangedFile {
  path: string;
  /** The last thing that happened to it. */
  change: "write" | "edit" | "delete";
  /** How many successful calls changed it. If none did, only git saw it change, so a command or another process did it. */
  edits: number;
}

export type FileTouch = Omit<ChangedFile, "edits">;

const KEPT = 20_000;
const PATH_LENGTH = 1024;

/** A move deletes one path and writes another. */
export function touchesOf({ changes, cwd }: Action & { kind: "edit" }, root: string | undefined): FileTouch[] {
  const touches: FileTouch[] = [];
  const touch = (path: string, change: FileTouch["change"]): void =>
    void touches.push({ path: clip(projectPath(path, root, cwd), PATH_LENGTH), change });
  for (const { path, change, movedTo } of changes) {
    touch(path, movedTo ? "delete" : change);
    if (movedTo) touch(movedTo, "write");
  }
  return touches;
}

/** The files that a run changed, by its edits and by git's state before and after. */
export class ChangedFiles {
  /** There may be more: past the limit, or in commits, whose files a proof does not list. */
  incomplete = false;
  before: GitSnapshot | undefined;
  readonly #files = new Map<string, ChangedFile>();

  get all(): ChangedFile[] {
    return [...this.#files.values()];
  }

  add({ path, change }: FileTouch, edits = 1): void {
    const known = this.#files.get(path);
    if (known) {
      known.change = change;
      known.edits += edits;
    } else if (this.#files.size < KEPT) this.#files.set(path, { path, change, edits });
    else this.incomplete = true;
  }

  /** Adds the files that only git saw change. `cwd` is the folder that the edits' paths start in. */
  ended(after: GitSnapshot | undefined, cwd = ""): void {
    const { before } = this;
    if (!before || !after) return;
    const committed = before.head !== after.head;
    this.incomplete ||= committed;
    const edited = new Set(this.#files.keys());
    const saw = (path: string, change: FileTouch["change"]): void => {
      // Git's paths start at the top of the repository, and the run may have been in a folder below it.
      const parts = clip(path, PATH_LENGTH).split("/");
      const endsFolder = (length: number): boolean =>
        length === 0 || cwd.endsWith(`/${parts.slice(0, length).join("/")}`);
      if (!parts.some((_, from) => endsFolder(from) && edited.has(parts.slice(from).join("/"))))
        this.add({ path: parts.join("/"), change }, 0);
    };
    for (const [path, blob] of after.changed) {
      if (!before.changed.has(path) || before.changed.get(path) !== blob) saw(path, blob ? "edit" : "delete");
    }
    if (!committed) for (const path of before.changed.keys()) if (!after.changed.has(path)) saw(path, "edit");
  }
}
