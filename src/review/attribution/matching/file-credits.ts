// One file in one commit, while its lines are being credited.
import type { Edit, Origin } from "../evidence.ts";
import type { Passage } from "../lines.ts";
import { type DiffSide, type FileHistory, SECOND } from "./file-history.ts";

/** What is known of the commit besides its diff. Some answers cost a call to git, so they are asked for late. */
export interface CommitSetting {
  authoredAt: number;
  committedAt: number;
  /** When its parent was committed. */
  parentAt: number;
  /** Whether a statement's edit was stated for this very change. */
  owns(edit: Edit): boolean;
  /** The lines of the file in the parent, with a line feed around each: keys, or prints for such an edit. */
  parentText(edit: Edit): Promise<string>;
  /** For a write of the whole file: which of its lines the file lacked in git at that time. */
  newInGit(edit: Edit): Promise<boolean[] | undefined>;
}

/** For each hunk, and each of its lines on that side, the call that spells its change. */
export type Spelled = Record<DiffSide, (Origin | undefined)[][]>;

export class FileCredits {
  readonly hunks: Record<DiffSide, Passage[]>;
  readonly histories: FileHistory[];
  readonly commit: CommitSetting;
  readonly spelled: Spelled;
  /** The edits that have a part in the commit, each with those of its lines that are credited. A line counts once. */
  readonly used: Record<DiffSide, Map<Edit, Set<number>>> = { before: new Map(), after: new Map() };
  /** Those that changed only part of a line. */
  readonly inParts: Set<Edit> = new Set();

  constructor(hunks: Record<DiffSide, Passage[]>, histories: FileHistory[], commit: CommitSetting) {
    this.hunks = hunks;
    this.histories = histories;
    this.commit = commit;
    const none = (side: DiffSide) => hunks[side].map(({ keys }) => keys.map((): Origin | undefined => undefined));
    this.spelled = { before: none("before"), after: none("after") };
  }

  /** The lines of a hunk, from `start` to `end`, that the commit changes and no call is credited with yet. */
  open(side: DiffSide, hunk: number, start = 0, end = this.hunks[side][hunk]!.keys.length): number[] {
    const open: number[] = [];
    const [{ changed }, spelled] = [this.hunks[side][hunk]!, this.spelled[side][hunk]!];
    for (let at = start; at < end; at++) if (changed[at] && !spelled[at]) open.push(at);
    return open;
  }

  allOpen(side: DiffSide): { hunk: number; at: number }[] {
    return this.hunks[side].flatMap((_, hunk) => this.open(side, hunk).map((at) => ({ hunk, at })));
  }

  /** An edit from before the parent may be in the parent already. */
  isOld(edit: Edit): boolean {
    return edit.at < this.commit.parentAt + SECOND && !this.commit.owns(edit);
  }

  isInTime(edit: Edit): boolean {
    return edit.at < this.commit.committedAt + SECOND || this.commit.owns(edit);
  }
}
