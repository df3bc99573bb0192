// The working files that `init` wrote, with what they held before, so that `--undo` can put that back.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Clone } from "../git/clone.ts";
import { textOf } from "../git/process.ts";

/** `top` is the worktree's. `before` is absent for a file that is new. */
export type FileEdit = { top: string; path: string; before?: string; after: string };

export const textIn = (path: string): string | undefined => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

const recordOf = (clone: Clone): string => join(clone.folder, "runproof/edits.json");

export const editsIn = (clone: Clone): FileEdit[] => JSON.parse(textIn(recordOf(clone)) ?? "[]");

export function editFile(clone: Clone, path: string, after: string): void {
  const file = join(clone.top!, path);
  const edits = [...editsIn(clone), { top: clone.top, path, before: textIn(file), after }];
  for (const one of [recordOf(clone), file]) mkdirSync(dirname(one), { recursive: true });
  writeFileSync(recordOf(clone), JSON.stringify(edits));
  writeFileSync(file, after);
}

/** What git has of a file, staged or committed. Empty if it has none. */
export const trackedText = (clone: Clone, top: string, path: string): Promise<string> =>
  clone.git(["-C", top, "cat-file", "blob", `:${path}`]).then(textOf, () => "");

export function restore({ top, path, before }: FileEdit): void {
  const file = join(top, path);
  if (before !== undefined) writeFileSync(file, before);
  else {
    rmSync(file);
    for (let folder = dirname(file); folder !== top && readdirSync(folder).length === 0; folder = dirname(folder))
      rmdirSync(folder);
  }
}
