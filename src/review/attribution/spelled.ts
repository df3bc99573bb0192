// Which of the lines that a commit changes in one file a recorded call spells.
import { NO_PRINT } from "../../format/statement.ts";
import type { Edit, Origin } from "./evidence.ts";
import { type FileHistory, SECOND, type Side } from "./file-history.ts";
import { DISTINCT, hasWord, type Key, type Passage, tally } from "./lines.ts";
import { isTelling, type Match, matchesIn } from "./match.ts";
import { rewritesOf } from "./rewrites.ts";

/** What is known of the commit besides its diff. The answers cost calls to git, so they are asked for late. */
export interface CommitSetting {
  authoredAt: number;
  committedAt: number;
  /** When its parent was committed. Only an earlier edit can be in the parent already. */
  parentAt: number;
  /** Whether a statement's edit was stated for this very change. */
  owns(edit: Edit): boolean;
  /** The lines of the file in the parent, with a line feed around each: keys, or prints for such an edit. */
  parentText(edit: Edit): Promise<string>;
  /** For a write of the whole file: which of its lines the file lacked in git at that time. */
  newInGit(edit: Edit): Promise<boolean[] | undefined>;
}

/** For each hunk, and each of its lines on that side, the call that spells its change. */
export type Spelled = Record<Side, (Origin | undefined)[][]>;

/** A line that more edits of a file have than this is a common one. */
const COMMON = 2;

const originOf = ({ origin }: Edit, key: Key): Origin =>
  key.includes("[masked:") ? { ...origin, masked: true } : origin;

export class Speller {
  readonly #hunks: Record<Side, Passage[]>;
  readonly #histories: FileHistory[];
  readonly #commit: CommitSetting;
  readonly #spelled: Spelled;
  /** Each line of an edit is credited once. */
  readonly #used = { before: new Map<Edit, Set<number>>(), after: new Map<Edit, Set<number>>() };
  /** The edits that changed part of a line in this commit. */
  readonly #inParts = new Set<Edit>();

  constructor(hunks: Record<Side, Passage[]>, histories: FileHistory[], commit: CommitSetting) {
    this.#hunks = hunks;
    this.#histories = histories;
    this.#commit = commit;
    const none = (side: Side) => hunks[side].map(({ keys }) => keys.map((): Origin | undefined => undefined));
    this.#spelled = { before: none("before"), after: none("after") };
  }

  async spell(): Promise<Spelled> {
    await this.#matchLines("after");
    await this.#matchLines("before");
    await this.#matchPartsOfLines();
    this.#matchPartsOfNewLines();
    this.#matchWhatWritesDropped();
    for (const side of ["before", "after"] as const) await this.#joinShortLines(side);
    return this.#spelled;
  }

  /** The lines of a hunk, from `start` to `end`, that the commit changes and no call is credited with yet. */
  #open(side: Side, hunk: number, start = 0, end = this.#hunks[side][hunk]!.keys.length): number[] {
    const open: number[] = [];
    const [{ changed }, spelled] = [this.#hunks[side][hunk]!, this.#spelled[side][hunk]!];
    for (let at = start; at < end; at++) if (changed[at] && !spelled[at]) open.push(at);
    return open;
  }

  #isOld(edit: Edit): boolean {
    return edit.at < this.#commit.parentAt + SECOND && !this.#commit.owns(edit);
  }

  #isInTime(edit: Edit): boolean {
    return edit.at < this.#commit.committedAt + SECOND || this.#commit.owns(edit);
  }

  /** What is newer than the parent comes before what is older, and a proof before a statement. */
  #rankOf(edit: Edit): number {
    return (this.#isOld(edit) ? 3 : 0) + (edit.kind !== "prints" ? 0 : this.#commit.owns(edit) ? 1 : 2);
  }

  /** The best matches come first: by rank, then the longest, then the latest. */
  async #matchLines(side: Side): Promise<void> {
    const hunks = this.#hunks[side];
    const matches = this.#histories.flatMap((one) => matchesIn(hunks, side, one, (edit) => this.#isInTime(edit)));
    const ranked = matches.map((match) => ({ match, rank: this.#rankOf(match.edit), length: match.end - match.start }));
    ranked.reverse().sort((a, b) => a.rank - b.rank || b.length - a.length || b.match.edit.at - a.match.edit.at);
    let copies: Map<Key, number> | undefined;
    for (const { match, length } of ranked) {
      const { edit, hunk, start, end, history } = match;
      if (this.#open(side, hunk, start, end).length === 0) continue;
      const isCommon = (key: Key): boolean => {
        copies ??= tally(hunks.flatMap(({ keys }) => keys));
        return copies.get(key)! > 1 || history.placesOf(side, key).length > COMMON;
      };
      const isOwn = length === edit[side].keys.length && this.#commit.owns(edit);
      if (isOwn || isTelling(match, side, hunks[hunk]!.keys, isCommon)) await this.#credit(match, side);
    }
    this.#matchUnprinted(side);
  }

  /** A statement of this very change may credit lines that it gives no print of, beside none that it does. */
  #matchUnprinted(side: Side): void {
    const edits = new Set(this.#histories.flatMap((one) => one.placesOf(side, NO_PRINT).map(({ edit }) => edit)));
    for (const edit of edits) {
      if (!this.#commit.owns(edit) || this.#used[side].has(edit)) continue;
      const open = this.#hunks[side].flatMap((_, hunk) => this.#open(side, hunk).map((at) => ({ hunk, at })));
      for (const { hunk, at } of open.slice(0, edit[side].keys.length)) this.#spelled[side][hunk]![at] = edit.origin;
    }
  }

  async #credit(match: Match, side: Side): Promise<void> {
    const { edit, hunk, start, end, offset } = match;
    const { keys, changed } = edit[side];
    const used = this.#used[side].get(edit) ?? new Set<number>();
    const open = this.#open(side, hunk, start, end);
    const isGood = await (side === "after" ? this.#testOfAdded(match) : this.#testOfRemoved(match));
    const isFree = (at: number): boolean => changed[at]! && !used.has(at) && isGood(at);
    const direct = open.filter((at) => isFree(at + offset));
    if (direct.length === 0) return;
    const spelled = this.#spelled[side][hunk]!;
    for (const at of direct) {
      used.add(at + offset);
      spelled[at] = originOf(edit, keys[at + offset]!);
    }
    this.#used[side].set(edit, used);
    if (direct.length === open.length) return;
    // Git may take another of two equal lines for the changed one, or show a line that was only moved.
    const spare = tally(keys.filter((_, at) => changed[at] && !used.has(at)));
    const moved = new Set(this.#changedKeys(side === "after" ? "before" : "after", hunk));
    for (const at of open) {
      const key = keys[at + offset]!;
      if (spelled[at] || changed[at + offset] || !(spare.get(key) || moved.has(key))) continue;
      spare.set(key, Math.max(0, (spare.get(key) ?? 0) - 1));
      spelled[at] = originOf(edit, key);
    }
  }

  #changedKeys(side: Side, hunk: number): Key[] {
    const { keys, changed } = this.#hunks[side][hunk]!;
    return keys.filter((_, at) => changed[at]);
  }

  /** A line counts unless it was undone, or the file had it before the edit, or an earlier commit has taken it. */
  async #testOfAdded({ edit, history, start, end, offset }: Match): Promise<(at: number) => boolean> {
    const { keys, changed } = edit.after;
    const isNew = edit.kind === "file" ? await this.#commit.newInGit(edit) : undefined;
    const parent = this.#isOld(edit) ? await this.#commit.parentText(edit) : "";
    const hasParent = (lines: Key[]): boolean => parent.includes(`\n${lines.join("\n")}\n`);
    // Where all that an edit adds is here, between its own context, only the whole of it elsewhere can have taken it.
    const [first, last] = [start + offset, end + offset - 1];
    const fitsHere = !changed[first] && !changed[last] && isAllChanged(changed, first, last + 1);
    const isElsewhere = parent !== "" && (!fitsHere || parent.includes(keys.join("\n")));
    const isTaken = (at: number): boolean => isElsewhere && hasParent(keys.slice(Math.max(0, at - 1), at + 2));
    const counts = (at: number): boolean =>
      changed[at]! && isNew?.[at] !== false && history.stoodAt({ edit, at }, this.#commit.authoredAt);
    const good = new Set<number>();
    for (let at = start + offset; at < end + offset; at++) if (counts(at) && !isTaken(at)) good.add(at);
    // Between two lines that count, one that seems undone or taken is only another copy of such a line.
    const isInside = (at: number): boolean => good.has(at - 1) && good.has(at + 1) && isNew?.[at] !== false;
    return (at) => good.has(at) || isInside(at);
  }

  /** An old edit may have taken out another copy of these lines, so more of it must be here. */
  #testOfRemoved({ edit, start, end, offset }: Match): (at: number) => boolean {
    const isWhole = isAllChanged(edit.before.changed, start + offset, end + offset);
    const counts = !this.#isOld(edit) || this.#used.after.has(edit) || isWhole;
    return () => counts;
  }

  /** Makes the edits, in order, in the lines that the commit removes, and looks for the results among those it adds. */
  async #matchPartsOfLines(): Promise<void> {
    const edits = this.#histories.flatMap(({ partial }) => partial).filter((edit) => this.#isInTime(edit));
    for (const [hunk, { keys }] of edits.length > 0 ? this.#hunks.after.entries() : []) {
      const added = this.#open("after", hunk);
      if (added.length === 0) continue;
      const { keys: former, changed } = this.#hunks.before[hunk]!;
      const removed = new Set(former.filter((_, at) => changed[at]));
      const made = new Map<Key, { edit: Edit; from: Key }>();
      for (const edit of removed.size > 0 ? edits : []) {
        const results = [...removed, ...made.keys()].map((line) => ({ line, lines: rewritesOf(edit, line) }));
        for (const { line, lines } of results.filter(({ lines }) => lines.length > 0)) {
          const from = made.get(line)?.from ?? line;
          if (edit.at < this.#commit.authoredAt + SECOND && edit.before.keys.length === 1) made.delete(line);
          for (const result of lines) made.set(result, { edit, from });
        }
      }
      for (const at of added) {
        const { edit, from } = made.get(keys[at]!) ?? {};
        if (!edit || (this.#isOld(edit) && (await this.#commit.parentText(edit)).includes(`\n${keys[at]}\n`))) continue;
        this.#spelled.after[hunk]![at] = edit.origin;
        this.#inParts.add(edit);
        for (const used of Object.values(this.#used)) if (!used.has(edit)) used.set(edit, new Set());
        const source = this.#open("before", hunk).find((line) => former[line] === from);
        if (source !== undefined) this.#spelled.before[hunk]![source] = edit.origin;
      }
    }
  }

  /** An edit of a line that no commit has had yet shows nothing of that line but its own words, if they are distinct. */
  #matchPartsOfNewLines(): void {
    const open = this.#hunks.after.flatMap(({ keys }, hunk) =>
      this.#open("after", hunk).map((at) => ({ hunk, at, key: keys[at]! })),
    );
    for (const history of open.length > 0 ? this.#histories : []) {
      for (const edit of history.partial) {
        const [[was], [words, more]] = [edit.before.keys, edit.after.keys];
        if (more !== undefined || words!.length < DISTINCT || this.#used.after.has(edit) || !this.#isInTime(edit))
          continue;
        const [line, other] = this.#isOld(edit) ? [] : open.filter(({ key }) => key.includes(words!));
        if (!line || other || !history.stoodAt({ edit, at: 0 }, this.#commit.authoredAt)) continue;
        const isOfKnownLine = this.#hunks.before.some(({ keys }) => keys.some((key) => key.includes(was!)));
        if (!isOfKnownLine) this.#spelled.after[line.hunk]![line.at] ??= edit.origin;
      }
    }
  }

  /** A write of the whole file does not say what it replaced. It removed a hunk's lines if it has the hunk's result. */
  #matchWhatWritesDropped(): void {
    const isPartOfCommit = (edit: Edit): boolean =>
      this.#used.after.has(edit) || (this.#isInTime(edit) && !this.#isOld(edit));
    for (const edit of this.#histories.flatMap(({ whole }) => whole.filter(isPartOfCommit)).reverse()) {
      const text = `\n${edit.after.keys.join("\n")}\n`;
      for (const [hunk, { keys }] of this.#hunks.after.entries()) {
        const open = this.#open("before", hunk);
        const agrees = open.length > 0 && (keys.length > 0 ? text.includes(`\n${keys.join("\n")}\n`) : text === "\n\n");
        const addedByOthers = this.#open("after", hunk).some((at) => keys[at] !== "");
        if (agrees && !addedByOthers) for (const at of open) this.#spelled.before[hunk]![at] = edit.origin;
      }
    }
  }

  /**
   * A short line says nothing by itself, so it goes with a credited line beside it if a call of this commit has one
   * like it left over. White space is ignored, so a blank line always does.
   */
  async #joinShortLines(side: Side): Promise<void> {
    const spare: Key[] = [];
    for (const [edit, used] of this.#used[side]) {
      const isNew = side === "after" && edit.kind === "file" ? await this.#commit.newInGit(edit) : undefined;
      const isShort = (key: Key): boolean => !hasWord(key) || (this.#inParts.has(edit) && key.length < DISTINCT);
      const { keys, changed } = edit[side];
      for (const [at, key] of keys.entries())
        if (changed[at] && !used.has(at) && isNew?.[at] !== false && isShort(key)) spare.push(key);
    }
    const left = tally(spare);
    for (const [hunk, { keys }] of this.#hunks[side].entries()) {
      const spelled = this.#spelled[side][hunk]!;
      for (const step of [-1, 1]) {
        const open = this.#open(side, hunk);
        for (const at of step < 0 ? open : open.reverse()) {
          const key = keys[at]!;
          if (!spelled[at + step] || !(key === "" || left.get(key))) continue;
          left.set(key, left.get(key)! - 1);
          spelled[at] = { ...spelled[at + step]!, masked: undefined };
        }
      }
    }
  }
}

/** Whether these lines take in every one that is changed. */
const isAllChanged = (changed: boolean[], start: number, end: number): boolean =>
  changed.indexOf(true) >= start && changed.lastIndexOf(true) < end;
