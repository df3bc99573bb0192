// The plain reading of one proof, which alone decides what a search shows. A step is a call with its result, or another event.
import { isWithin, type Period } from "../../lib/period.ts";
import { type Call, remember } from "../../model/calls.ts";
import { type TypedEvent, timeOf } from "../../model/events.ts";
import type { RunView } from "../../model/reader.ts";
import { clip } from "../../model/text.ts";
import { briefEntryOf, hasFailed, isSilent, type TimelineEntry } from "../timeline/entry.ts";
import { DeedReader } from "./deeds.ts";
import type { StepFilter } from "./step-filter.ts";

/** Every string is untrusted. */
export interface Step extends Pick<TimelineEntry, "seq" | "type" | "label" | "tool" | "action" | "text"> {
  /** The log's own time where it has one. */
  time: string;
  /** Absent if it has no result. */
  status?: "ok" | "error" | "interrupted";
  exitCode?: number;
  refused?: true;
  cutOff?: true;
  /** The line in which the text was found, or else the program or the path that matched. */
  found?: string;
}

const TEXT_LENGTH = 500;

export class StepFinder {
  readonly #filter: StepFilter;
  readonly #period: Period;
  readonly #deeds = new DeedReader();
  readonly #matches = new Set<Step>();
  /** The calls whose result may yet bring the text, or the failure. */
  readonly #open = new Map<Call, Step>();

  constructor(filter: StepFilter, period: Period) {
    this.#filter = filter;
    this.#period = period;
  }

  get steps(): Step[] {
    return [...this.#matches].sort((a, b) => a.seq - b.seq);
  }

  readonly view: RunView = (event) => {
    const time = timeOf(event);
    const deeds = this.#filter.asksDeeds ? this.#deeds.read(event) : undefined;
    if (event.type === "tool_result" && event.call) return this.#answered(event, event.call);
    if (isSilent(event) || !(this.#filter.start || isWithin(time, this.#period))) return;
    const deed = this.#filter.deedIn(event, deeds, this.#deeds.top);
    if (deed === undefined) return;
    const line = this.#filter.lineIn(event);
    const isMatch = line !== undefined && (!this.#filter.failed || hasFailed(event));
    if (!isMatch && event.type !== "tool_called") return;
    const step = stepOf(event, time, line === undefined ? undefined : clip(line || deed, TEXT_LENGTH));
    if (isMatch) this.#matches.add(step);
    if (event.type === "tool_called") remember(this.#open, event.call, step);
  };

  #answered(event: TypedEvent<"tool_result">, call: Call): void {
    const step = this.#open.get(call);
    if (!step) return;
    this.#open.delete(call);
    const { failed, refused, cutOff, exitCode, status } = event.outcome;
    step.status = failed ? "error" : status === "interrupted" ? status : "ok";
    step.exitCode = exitCode;
    if (refused) step.refused = true;
    if (cutOff) step.cutOff = true;
    if (this.#filter.failed && !failed) return;
    step.found ??= this.#filter.lineIn(event);
    if (step.found !== undefined) this.#matches.add(step);
  }
}

function stepOf(event: TypedEvent, at: number, found: string | undefined): Step {
  const { seq, type, label, tool, action, text, outcome } = briefEntryOf(event);
  const { status, exitCode, refused, cutOff } = outcome ?? {};
  const time = new Date(at).toISOString();
  return {
    seq,
    type,
    time,
    label,
    tool,
    action,
    text: clip(text, TEXT_LENGTH),
    status,
    exitCode,
    refused,
    cutOff,
    found,
  };
}
