// What a run did, worked out from its verified events and never read from a stored figure.

import { type CiJob, countUnread, noneUnread, type Usage } from "../format/events.ts";
import type { IntactProof } from "../verify/result.ts";
import { type Call, isModels, remember } from "./calls.ts";
import { type ChangedFile, ChangedFiles, type FileTouch, touchesOf } from "./changed-files.ts";
import type { TypedEvent } from "./events.ts";
import { describeGap, describeMismatch, observedIn, programsRun } from "./kernel.ts";
import { type RunView, readRun } from "./reader.ts";
import { clip, joined, projectPath } from "./text.ts";

/** Something that ran, by its event's number. */
export interface SummaryRow {
  seq: number;
  text: string;
  /** Absent if no result came. `ok` with no exit code does not mean that a command passed. */
  status?: "ok" | "error";
  exitCode?: number;
  /** Its `error` is that it was not let run. */
  refused?: true;
  /** Its `error` is that its agent does not know how it ended. */
  cutOff?: true;
  /** Who ran it, if not the model. */
  by?: string;
  /** Its agent logs no results. */
  notLogged?: true;
  /** Its content is withheld, so the text names only its tool. */
  withheld?: true;
}

type SummaryLists = Record<"commands" | "failures" | "checks", SummaryRow[]>;

const noCounts = () => ({
  /** The model's own calls, its sub-agents' included. */
  calls: 0,
  commands: 0,
  /** Calls and nodes that were flagged or exited non-zero. One failure that several events report counts once. */
  failures: 0,
  /** Those of the failures that were not let run. Statements sign the whole count, so the views take these off. */
  refusals: 0,
  /** Likewise, those whose outcome the agent says is unknown. */
  cutOff: 0,
  unfinished: 0,
  /** Calls whose agent logs no results. They are not among the unfinished. */
  notLogged: 0,
  orphans: 0,
  /** Calls whose log has no name for the tool, and those whose log has no arguments. */
  nameless: 0,
  withoutArguments: 0,
  ...noneUnread(),
  logChanges: 0,
  subAgents: 0,
  delegations: 0,
  nodes: 0,
  checks: 0,
  failedChecks: 0,
  filesChanged: 0,
});

export interface KernelSummary {
  whole: boolean;
  /** As far as the content shows. */
  programs: number;
  /** Why it is not whole. */
  gaps: string[];
  /** How often the kernel contradicts the log, and the first of those events. */
  mismatches: number;
  findings: SummaryRow[];
}

type Tokens = Required<Omit<Usage, "cache_write_1h_tokens">>;

export interface Summary {
  /** Only for a run that was traced. */
  kernel?: KernelSummary;
  /** Absent for a log that dates nothing. */
  durationMs?: number;
  /** Only the signer's word. */
  ci?: CiJob;
  models: string[];
  tokens: Tokens;
  counts: ReturnType<typeof noCounts>;
  /** More files may have changed than are counted. */
  filesIncomplete: boolean;
  /** Not in a brief summary. Each list of rows has only its latest `ROWS_KEPT`. */
  lists?: SummaryLists & { files: ChangedFile[] };
}

export const ROWS_KEPT = 1000;
const MODELS_KEPT = 32;
const TEXT_LENGTH = 500;

/** What every total takes for a call, a failure and a number of tokens. */
export const countsAsCall = ({ call }: TypedEvent<"tool_called">): boolean => !call.finishes && isModels(call);

export const countsAsFailure = (event: TypedEvent<"tool_result" | "node_ended">): boolean =>
  event.outcome.failed && !(event.type === "tool_result" && event.repeatsFailure);

/** What is known to have failed, and apart from that the calls that were refused. A brief summary has no rows. */
export function setbacksOf({
  counts,
  lists,
}: Summary): Record<"failed" | "refused", { count: number; rows: SummaryRow[] }> {
  const rows = lists?.failures ?? [];
  return {
    failed: {
      count: counts.failures - counts.refusals - counts.cutOff,
      rows: rows.filter(({ refused, cutOff }) => !refused && !cutOff),
    },
    refused: { count: counts.refusals, rows: rows.filter(({ refused }) => refused) },
  };
}

export function tokensIn(usage: Partial<Usage>): Tokens {
  const count = (used = 0): number => (Number.isSafeInteger(used) && used > 0 ? used : 0);
  return {
    input_tokens: count(usage.input_tokens),
    output_tokens: count(usage.output_tokens),
    cache_read_tokens: count(usage.cache_read_tokens),
    cache_write_tokens: count(usage.cache_write_tokens),
  };
}

/** Ask for the summary once the proof has proved intact. Memory is bounded. */
export class Summarizer {
  /** The folder in which the run began. */
  cwd: string | undefined;
  readonly #brief: boolean;
  readonly #counts = noCounts();
  readonly #tokens = tokensIn({});
  readonly #models = new Set<string>();
  readonly #files = new ChangedFiles();
  readonly #lists: SummaryLists = { commands: [], failures: [], checks: [] };
  readonly #rows = new WeakMap<Call, SummaryRow>();
  readonly #touches = new Map<Call, FileTouch[]>();
  readonly #logTimes = new TimeRange();
  readonly #recorderTimes = { first: "", last: "" };
  readonly #kernel = { programs: 0, gaps: new Set<string>(), mismatches: 0, findings: [] as SummaryRow[] };
  #fromLog = false;
  #ci: CiJob | undefined;

  /** A brief summary has no lists, and costs less. */
  constructor({ brief = false } = {}) {
    this.#brief = brief;
  }

  readonly view: RunView = (event) => {
    this.#recorderTimes.first ||= event.timestamp;
    this.#recorderTimes.last = event.timestamp;
    if (event.logTime !== undefined) this.#logTimes.add(event.logTime);
    if (event.type === "tool_called") this.#called(event);
    else if (event.type === "tool_result") this.#answered(event);
    else if (event.type === "message") this.#said(event);
    else if (event.type === "unreadable") countUnread(this.#counts, event.cause);
    else if (event.type === "log_changed") this.#counts.logChanges++;
    else if (event.type === "delegation") this.#counts.delegations++;
    else if (event.type === "run_started") [this.#files.before, this.#ci, this.cwd] = [event.git, event.ci, event.cwd];
    else if (event.type === "kernel_saw") this.#kernel.programs += programsRun(observedIn(event.lists));
    else if (event.type === "kernel_gap") this.#kernel.gaps.add(describeGap(event.cause));
    else if (event.type === "kernel_mismatch") {
      const row = rowOf(event.seq, joined(": ", describeMismatch(event), event.command));
      if (this.#kernel.mismatches++ < ROWS_KEPT) this.#kernel.findings.push(row);
    } else if (event.type === "node_ended") {
      this.#counts.nodes++;
      if (countsAsFailure(event))
        this.#count("failures", { ...rowOf(event.seq, `node ${event.node}`), status: "error" });
    } else if (event.type === "check") {
      const { failed, exitCode } = event.outcome;
      if (failed) this.#counts.failedChecks++;
      const row = { ...rowOf(event.seq, event.command ?? ""), exitCode, withheld: event.withheld || undefined };
      this.#count("checks", { ...row, status: failed ? "error" : "ok" });
    } else if (event.type === "run_ended") {
      this.#fromLog = event.fromLog || event.withheld;
      this.#files.ended(event.git, event.root);
    }
  };

  /** For the verifier, when no other view reads the run. */
  readonly listen = readRun(this.view);

  summary({ grade, context }: IntactProof): Summary {
    // A log that was read afterwards has only its own word for when things happened.
    const byLog = grade !== "receipted" && (this.#fromLog || this.#logTimes.first !== undefined);
    const { first = "", last = "" } = byLog ? this.#logTimes : this.#recorderTimes;
    const duration = Date.parse(last) - Date.parse(first);
    const files = this.#files.all;
    const latest = (list: keyof SummaryLists): SummaryRow[] => this.#lists[list].slice(-ROWS_KEPT);
    const gaps = [...this.#kernel.gaps, ...(context.kernel === "open" ? ["it stops before the run's end"] : [])];
    return {
      kernel: context.kernel && { ...this.#kernel, gaps, whole: context.kernel === "whole" },
      durationMs: duration >= 0 ? duration : undefined,
      ci: this.#ci,
      models: [...this.#models],
      tokens: { ...this.#tokens },
      counts: { ...this.#counts, filesChanged: files.length },
      filesIncomplete: this.#files.incomplete,
      lists: this.#brief
        ? undefined
        : { files, commands: latest("commands"), failures: latest("failures"), checks: latest("checks") },
    };
  }

  #called(event: TypedEvent<"tool_called">): void {
    const { call, action, root } = event;
    if (call.finishes) return;
    if (countsAsCall(event)) this.#counts.calls++;
    if (event.lacks.name) this.#counts.nameless++;
    if (event.lacks.arguments) this.#counts.withoutArguments++;
    if (!event.resultLogged) this.#counts.notLogged++;
    else if (!call.inner) this.#counts.unfinished++;
    const row = this.#brief ? undefined : rowOf(call.seq, nameOf(event));
    if (row && event.by) row.by = event.by;
    if (row && !event.resultLogged) row.notLogged = true;
    if (row && event.withheld) row.withheld = true;
    if (row) this.#rows.set(call, row);
    if (action.kind === "edit") remember(this.#touches, call, touchesOf(action, root));
    else if (action.kind === "agent") this.#counts.subAgents++;
    else if (action.kind === "command") this.#count("commands", row);
  }

  #answered(event: TypedEvent<"tool_result">): void {
    const { seq, tool = "", call, outcome } = event;
    const { failed, refused, cutOff, exitCode } = outcome;
    if (!call) this.#counts.orphans++;
    else if (!call.inner) this.#counts.unfinished--;
    const row = call ? this.#rows.get(call.finishes ?? call) : rowOf(seq, tool || "a result with no call");
    if (row)
      Object.assign(row, { status: failed ? "error" : "ok", exitCode }, refused && { refused }, cutOff && { cutOff });
    if (countsAsFailure(event)) {
      this.#count("failures", row);
      if (refused) this.#counts.refusals++;
      if (cutOff) this.#counts.cutOff++;
    }
    if (call?.kind !== "edit") return;
    if (!failed) for (const touch of this.#touches.get(call) ?? []) this.#files.add(touch);
    this.#touches.delete(call);
  }

  #said({ model, usage }: TypedEvent<"message">): void {
    if (model && this.#models.size < MODELS_KEPT) this.#models.add(clip(model, 100));
    if (!usage) return;
    const used = tokensIn(usage);
    for (const name of Object.keys(used) as (keyof Tokens)[]) this.#tokens[name] += used[name];
  }

  #count(list: keyof SummaryLists, row: SummaryRow | undefined): void {
    this.#counts[list]++;
    if (row && this.#lists[list].push(row) > 2 * ROWS_KEPT) this.#lists[list].splice(0, ROWS_KEPT);
  }
}

const rowOf = (seq: number, text: string): SummaryRow => ({ seq, text: clip(text, TEXT_LENGTH) });

function nameOf({ tool, action, root }: TypedEvent<"tool_called">): string {
  if (action.kind === "command") return action.command;
  const paths =
    action.kind === "edit" ? action.changes.map(({ path }) => path) : action.kind === "read" ? action.paths : [];
  return [tool ?? "(no name)", ...paths.map((path) => projectPath(path, root))].join(" ");
}

/** The earliest and latest of some times. A log's times need not be in order. */
export class TimeRange {
  first: string | undefined;
  last: string | undefined;

  add(time: string): void {
    if (this.first === undefined || time < this.first) this.first = time;
    if (this.last === undefined || time > this.last) this.last = time;
  }
}
