// What attribution goes by: the calls of recorded runs, from private proofs or from public statements.
import type { HeadMove } from "../../git/clone.ts";
import type { Key, Passage } from "./lines.ts";

/** A run, as far as anyone who is shown a line needs to know it. */
export interface RunLabel {
  runId: string;
  agent: string;
  /** The id of the first run of its session. */
  session: string;
}

/** The call that a line is credited to. */
export interface Origin {
  run: RunLabel;
  event: number;
  model?: string;
  /** The line as the proof has it, if that is with a secret masked. */
  masked?: Key;
}

/** Lines that one call put in place of others, in one file. */
export interface Edit {
  origin: Origin;
  /** In Unix milliseconds. It was not made earlier. */
  at: number;
  before: Passage;
  after: Passage;
  /**
   * `lines` has whole lines, and `text` may start and end inside one. `file` is all of the file, and has no `before`.
   * `prints` is from a statement, and has the lines' prints in place of their keys.
   */
  kind: "lines" | "text" | "file" | "prints";
  /** The top of the worktree that it was made in. */
  worktree?: string;
  /** For prints: the id of the commit that they were stated for, and the fingerprint of its change. */
  statedFor?: string[];
}

/** A call that may have changed files in ways that it does not spell. Paths start at the top of the repository. */
export interface Touch {
  origin: Origin;
  /** It began within these times. */
  at: number;
  latest: number;
  /** The top of the worktree that it discards in. */
  worktree?: string;
  /** Whether it names this file. */
  names(path: string): boolean;
  /** Whether it names anything in this folder. */
  enters(folder: string): boolean;
  /** Whether the file is within its reach as a generator or the like, or as a formatter. */
  sweeps(path: string): boolean;
  formats(path: string): boolean;
  /** Whether it throws away what was not committed in this file. */
  discards?(path: string): boolean;
}

/** The calls that spell no change, and the times at which the runs themselves committed. Both are in order. */
export type Unspelled = { touches: Touch[]; commitTimes: number[] };

export type ChangedLine = { sign: "+" | "-"; text: string };

/** What a commit does to a file that no call spells. `names` are its id and the fingerprint of its change. */
type UnspelledChange = { names(): string[]; committedAt: number; blob?: string; lines: ChangedLine[] };

export interface Evidence {
  /** In order of time. Of equal edits, as in a log that was sealed twice, the first is credited. */
  editsOf(path: string): Promise<Edit[]>;
  /** The files that were written whole, by the prints of their first lines. */
  filesStartingWith(start: string): string[];
  unspelled(): Unspelled;
  /** Where a worktree on another machine stood. Otherwise its reflog here is read. */
  movesIn?(worktree: string): Promise<HeadMove[]>;
  /**
   * The call that statements say may have changed the file: in this commit, to this content, or in these lines. With
   * `inner`, only among the runs that may have been made inside another's shield, and otherwise only among the rest.
   */
  statedTouch(path: string, change: UnspelledChange, inner?: boolean): Promise<Origin | undefined>;
  /** The calls of such inner runs, which are no part of the above. Undefined if there are none. */
  inner?(): Evidence | undefined;
}

export type Credit = { class: "agent" | "possible"; origin: Origin } | { class: "unrecorded"; origin?: undefined };

export const UNRECORDED: Credit = { class: "unrecorded" };
