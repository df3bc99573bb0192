// The edits of one file in order: which lines each really added, and until when they stood.

import type { HeadMove } from "../../../git/clone.ts";
import { fitsParts } from "../../../model/text.ts";
import type { Edit } from "../evidence.ts";
import { hasWord, type Key, newIn, tally } from "../lines.ts";
import { partsOfMasked } from "./masked.ts";
import { mayRewrite, rewritesOf } from "./rewrites.ts";

export type DiffSide = "before" | "after";

/** A line of an edit. */
export type EditLine = { edit: Edit; at: number };

/** A time at which all that was not committed in the file was thrown away. */
export type Discard = { at: number; worktree: string };

/** What is known of a worktree's past. */
export interface WorktreePast {
  movesIn(worktree: string): Promise<HeadMove[]>;
  /** When the runs themselves committed. */
  commitTimes: number[];
}

/** Git's times are to the second. */
export const SECOND = 1000;

export class FileHistory {
  /** Those that may have changed only part of a line. */
  readonly partial: Edit[] = [];
  /** Those that replaced all of the file. */
  readonly whole: Edit[] = [];
  /** Those from statements that add lines. */
  readonly statedAdditions: Edit[] = [];
  /** The sessions whose proofs have an edit of the file. */
  readonly sessions: Set<string> = new Set();
  hasPrints = false;
  readonly #places = { before: new Map<Key, EditLine[]>(), after: new Map<Key, EditLine[]>() };
  readonly #masked = new Map<Key, string[]>();
  /** For each line that was taken out again, when. */
  readonly #ends = new Map<Edit, Map<number, number>>();
  /** In each worktree, the added lines that still stand: every copy, and how many of them are left. */
  readonly #standing = new Map<string | undefined, Map<Key, { copies: EditLine[]; left: number }>>();

  static async of(edits: Edit[], discards: Discard[], past: WorktreePast): Promise<FileHistory> {
    const history = new FileHistory();
    for (const step of [...edits, ...discards].sort((a, b) => a.at - b.at)) {
      const isEdit = "kind" in step;
      if (!isEdit || step.kind === "file") await history.#clear(step, isEdit ? step.after.keys : [], past);
      if (isEdit) history.#follow(step);
    }
    return history;
  }

  placesOf(side: DiffSide, key: Key): EditLine[] {
    return this.#places[side].get(key) ?? [];
  }

  stoodAt({ edit, at }: EditLine, time: number): boolean {
    return time <= (this.#ends.get(edit)?.get(at) ?? Infinity);
  }

  /** The key of a recorded line that is this one with its secrets masked. */
  maskedAs(key: Key): Key | undefined {
    for (const [masked, parts] of this.#masked) if (fitsParts(parts, key, 1)) return masked;
    return undefined;
  }

  #standingIn(worktree: string | undefined): Map<Key, { copies: EditLine[]; left: number }> {
    return this.#standing.get(worktree) ?? this.#standing.set(worktree, new Map()).get(worktree)!;
  }

  /** Ends the lines that are not kept. One that may have been committed first lives on in that commit's branch. */
  async #clear({ at, worktree }: Edit | Discard, kept: Key[], past: WorktreePast): Promise<void> {
    const [standing, keys] = [this.#standingIn(worktree), new Set(kept)];
    if (standing.size === 0) return;
    const moves = (await past.movesIn(worktree!)).map((move) => move.at);
    const lastCommit = Math.max(...[moves, past.commitTimes].map((times) => times.findLast((time) => time <= at) ?? 0));
    for (const [key, { copies }] of standing) {
      if (keys.has(key)) continue;
      standing.delete(key);
      for (const place of copies) if (place.edit.at >= lastCommit + SECOND) this.#end(place, at);
    }
  }

  #follow(given: Edit): void {
    if (given.kind === "prints") {
      this.hasPrints = true;
      if (given.after.keys.length > 0) this.statedAdditions.push(given);
      this.#index(given);
      return;
    }
    this.sessions.add(given.origin.run.session);
    const standing = this.#standingIn(given.worktree);
    const edit = given.kind === "file" ? this.#withoutStanding(given) : given;
    if (edit.kind === "file") this.whole.push(edit);
    if (mayRewrite(edit)) {
      this.partial.push(edit);
      for (const widened of this.#widened(edit)) this.#follow(widened);
    }
    const added = tally(edit.after.keys.filter((_, at) => edit.after.changed[at]));
    for (const [at, key] of edit.before.keys.entries()) {
      const line = edit.before.changed[at] && !added.has(key) && standing.get(key);
      if (!line || --line.left > 0) continue;
      standing.delete(key);
      // Within a commit's own second, only an exact reversal is taken to have come first.
      for (const place of line.copies) this.#end(place, edit.at - (reverses(edit, place.edit) ? SECOND : 0));
    }
    for (const [at, key] of edit.after.keys.entries()) {
      // Nothing tells one `}` from another, so such lines stand or fall with their neighbours.
      if (!edit.after.changed[at] || !hasWord(key)) continue;
      const line = standing.get(key) ?? standing.set(key, { copies: [], left: 0 }).get(key)!;
      line.copies.push({ edit, at });
      line.left++;
    }
    this.#index(edit);
  }

  /** A line that an earlier call wrote stays that call's when the whole file is written again. */
  #withoutStanding(edit: Edit): Edit {
    const standing = this.#standingIn(edit.worktree);
    if (standing.size === 0) return edit;
    const { keys, changed } = edit.after;
    const last = this.whole.findLast(({ worktree }) => worktree === edit.worktree)?.after.keys ?? [];
    const [isNew, copies] = [newIn(keys, last), tally(keys)];
    const isOld = (key: Key, at: number): boolean =>
      hasWord(key) ? copies.get(key)! <= (standing.get(key)?.left ?? 0) : !isNew[at];
    return { ...edit, after: { keys, changed: changed.map((is, at) => is && !isOld(keys[at]!, at)) } };
  }

  /** What an edit made of lines that earlier calls wrote, where it replaced only part of one. */
  #widened(edit: Edit): Edit[] {
    const widened: Edit[] = [];
    for (const [key, { copies }] of this.#standingIn(edit.worktree)) {
      const lines = rewritesOf(edit, key);
      if (lines.length === 0 || edit.before.keys.includes(key)) continue;
      const { edit: earlier, at } = copies.at(-1)!;
      const [above, below] = [
        earlier.after.keys.slice(Math.max(0, at - 1), at),
        earlier.after.keys.slice(at + 1, at + 2),
      ];
      const around = (keys: Key[]) => ({
        keys: [...above, ...keys, ...below],
        changed: [...above.map(() => false), ...keys.map(() => true), ...below.map(() => false)],
      });
      if (!lines.includes(key)) widened.push({ ...edit, kind: "lines", before: around([key]), after: around(lines) });
    }
    return widened;
  }

  #end({ edit, at }: EditLine, time: number): void {
    this.#ends.set(edit, (this.#ends.get(edit) ?? new Map()).set(at, time));
  }

  #index(edit: Edit): void {
    for (const side of ["before", "after"] as const) {
      const { keys, changed } = edit[side];
      for (const [at, key] of keys.entries()) {
        if (!changed[at]) continue;
        if (!this.#places[side].get(key)?.push({ edit, at })) this.#places[side].set(key, [{ edit, at }]);
        const parts = partsOfMasked(key);
        if (parts) this.#masked.set(key, parts);
      }
    }
  }
}

function reverses(edit: Edit, earlier: Edit): boolean {
  const changedIn = (side: DiffSide, { [side]: { keys, changed } }: Edit): string =>
    keys.filter((key, at) => key && changed[at]).join("\n");
  return (
    changedIn("after", edit) === changedIn("before", earlier) &&
    changedIn("before", edit) === changedIn("after", earlier)
  );
}
