// What passes between the page and its worker. Every string that comes from evidence is untrusted.

import type { FullSummary } from "../src/model/full-summary.ts";
import type { DiffLine } from "../src/review/timeline/edit-diff.ts";
import type { TimelineEntry } from "../src/review/timeline/entry.ts";

export interface Progress {
  name: string;
  /** From 0 to 1. */
  share: number;
}

export type WorkerRequest = { id: number; method: string; args: unknown[] };
export type WorkerAnswer = { id: number; value?: unknown; error?: string };
export type WorkerReply = WorkerAnswer | { progress: Progress } | { ready: true };

export type StepKind = "message" | "command" | "edit" | "read" | "agent" | "call" | "node" | "check" | "other";

/** The ways in which a step can be known not to have gone well, the worst first. */
export const SETBACKS = ["failed", "refused", "cutOff"] as const;
export type Setback = (typeof SETBACKS)[number];

export interface Filter {
  text: string;
  only?: StepKind | Setback | "hidden" | "image";
}

/** Steps that pass a filter, by their first events. */
export interface Matches {
  seqs: number[];
  /** If the search is not over: where it goes on, and how much of the run it has covered, from 0 to 1. */
  rest?: { from: number; share: number };
}

/** Part of a text, and how many characters it leaves out on either side. */
export interface TextExcerpt {
  text: string;
  before: number;
  after: number;
}

/** An entry of the timeline, cut to be shown. */
export interface PageStep extends Omit<TimelineEntry, "text" | "detail" | "arguments" | "outcome"> {
  kind: StepKind;
  text: TextExcerpt;
  detail?: TextExcerpt;
  arguments?: TextExcerpt;
  /** An edit has this in place of `detail`. */
  diff?: DiffLine[];
  /** Some of its text is left out. */
  cut: boolean;
  outcome?: Omit<NonNullable<TimelineEntry["outcome"]>, "output"> & { output: TextExcerpt };
  /** Since the run began. Both are absent where the proof does not tell. */
  atMs?: number;
  tookMs?: number;
}

/** `from` and `to` are shares of the chart's width. */
export interface Bar {
  seq: number;
  kind: StepKind | "mixed";
  name: string;
  /** How many steps it stands for, and how many of those had each setback. `seq` is the first with the worst, if any. */
  steps: number;
  setbacks: Record<Setback, number>;
  from: number;
  to: number;
}

/** One actor's work. What ran at the same time is in different lanes. */
export interface Track {
  name: string;
  lanes: Bar[][];
}

export type NodeVisit = Pick<Bar, "seq" | "name"> & { failed: boolean };

/** What is shown of a run before its steps. */
export interface Overview {
  summary: FullSummary;
  /** The run's signed outputs, as text. */
  outputs: string;
  startedAt: string | undefined;
  eventCount: number;
  counts: Partial<Record<NonNullable<Filter["only"]>, number>>;
  /** `time` is absent for a run that has no duration. */
  charts: { order: Track[]; time?: Track[] };
  /** The first nodes of a graph in turn, with those that ran together in one group. */
  path: NodeVisit[][];
}
