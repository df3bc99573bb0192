// What a run did, worked out from its verified events and never read from a stored figure.

import { type Action, actionOf } from "../agents/actions.ts";
import type { CallId, Usage } from "../format/events.ts";
import type { Json } from "../lib/json/json.ts";
import type { EventListener, IntactProof, ProofEvent } from "../verify/result.ts";
import { callIdOf, hasFailed, OpenCalls, remember } from "./calls.ts";
import { type ChangedFile, ChangedFiles, type Touch, touchesOf } from "./changed-files.ts";
import { clip, projectPath, readable } from "./text.ts";

/** Something that ran, by its event's number. */
export interface Step {
  seq: number;
  text: string;
  /** No status: no result came. `ok` with no exit code does not mean that a command passed. */
  status?: "ok" | "error";
  exitCode?: number;
}

const noCounts = () => ({
  /** The model's own calls, its sub-agents' included. */
  calls: 0,
  commands: 0,
  /** Calls and nodes that were flagged or exited non-zero. One failure that several events report counts once. */
  failures: 0,
  unfinished: 0,
  orphans: 0,
  unreadable: 0,
  logChanges: 0,
  subAgents: 0,
  delegations: 0,
  nodes: 0,
  checks: 0,
  failedChecks: 0,
  filesChanged: 0,
});

export interface Summary {
  /** Absent for a log that dates nothing. */
  durationMs?: number;
  models: string[];
  tokens: Required<Usage>;
  counts: ReturnType<typeof noCounts>;
  /** More files may have changed than are counted. */
  filesIncomplete: boolean;
  /** Not in a brief summary. Of steps, only the latest `STEPS_KEPT` of each list. */
  lists?: { files: ChangedFile[]; commands: Step[]; failures: Step[]; checks: Step[] };
}

const STEPS_KEPT = 1000;
const MODELS_KEPT = 32;
const TEXT_LENGTH = 500;

interface Call extends Step {
  tool: string | undefined;
  /** The model's own call, and not an inner one. */
  own?: true;
  /** Only of a command, whose end may be logged later under this id. */
  id?: CallId;
  touches?: Touch[];
  process?: string;
  /** The script that made this call. */
  script?: Call;
  /** A call inside it has failed, and was counted. */
  failedInside?: true;
  /** The call whose slow command this is the end of. */
  ends?: Call;
}

/** Give `listen` to the verifier, and ask for the summary once the proof has proved intact. Memory is bounded. */
export class Summarizer {
  readonly #brief: boolean;
  readonly #counts = noCounts();
  readonly #tokens = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
  readonly #models = new Set<string>();
  readonly #files = new ChangedFiles();
  readonly #steps: Record<"commands" | "failures" | "checks", Step[]> = { commands: [], failures: [], checks: [] };
  readonly #open = new OpenCalls<Call>();
  readonly #unended = new Map<CallId, Call>();
  readonly #failedProcesses = new Map<string, true>();
  #root: string | undefined;
  #logTimes: { first: string; last: string } | undefined;
  #times: { first: string; last: string } | undefined;
  #fromLog = false;

  /** A brief summary has no lists, and costs less. */
  constructor({ brief = false } = {}) {
    this.#brief = brief;
  }

  readonly listen: EventListener = (event) => {
    const { type, json, timestamp } = event;
    this.#times ??= { first: timestamp, last: timestamp };
    this.#times.last = timestamp;
    this.#dated(json.get("log_time").string());
    if (type === "tool_called") this.#called(event);
    else if (type === "tool_result") this.#answered(event);
    else if (type === "message") this.#said(json);
    else this.#other(event);
  };

  summary({ grade }: IntactProof): Summary {
    // A log that was read afterwards has only its own word for when things happened.
    const span = grade === "receipted" ? this.#times : (this.#logTimes ?? (this.#fromLog ? undefined : this.#times));
    const duration = span ? Date.parse(span.last) - Date.parse(span.first) : Number.NaN;
    const files = this.#files.all;
    const latest = (steps: Step[]): Step[] =>
      steps.slice(-STEPS_KEPT).map(({ seq, text, status, exitCode }) => ({ seq, text, status, exitCode }));
    const { commands, failures, checks } = this.#steps;
    return {
      durationMs: duration >= 0 ? duration : undefined,
      models: [...this.#models],
      tokens: { ...this.#tokens },
      counts: { ...this.#counts, filesChanged: files.length },
      filesIncomplete: this.#files.incomplete,
      lists: this.#brief
        ? undefined
        : { files, commands: latest(commands), failures: latest(failures), checks: latest(checks) },
    };
  }

  #dated(time: string | undefined): void {
    if (time === undefined) return;
    this.#logTimes ??= { first: time, last: time };
    if (time > this.#logTimes.last) this.#logTimes.last = time;
    else if (time < this.#logTimes.first) this.#logTimes.first = time;
  }

  #called({ seq, json, content }: ProofEvent): void {
    const id = callIdOf(json.get("call_id"));
    const tool = json.get("tool").string();
    const action = actionOf(tool, content.get("input"));
    const call: Call = { seq, tool, text: this.#brief ? "" : clip(this.#name(tool, action), TEXT_LENGTH) };
    if (json.get("inner").is(true)) {
      const parent = callIdOf(json.get("parent_call_id"));
      if (parent === id) call.ends = this.#unended.get(id);
      else call.script = this.#open.get(parent);
    } else {
      this.#counts.calls++;
      this.#counts.unfinished++;
      call.own = true;
    }
    if (action.kind === "edit") call.touches = touchesOf(action, this.#root);
    else if (action.kind === "agent") this.#counts.subAgents++;
    else if ("process" in action) call.process = action.process;
    if (action.kind === "command" && !call.ends) {
      this.#counts.commands++;
      this.#keep("commands", call);
      call.id = id;
    }
    this.#open.add(id, call);
  }

  #name(tool: string | undefined, action: Action): string {
    if (action.kind === "command") return action.command;
    const paths =
      action.kind === "edit" ? action.changes.map(({ path }) => path) : action.kind === "read" ? action.paths : [];
    return [tool ?? "(no name)", ...paths.map((path) => projectPath(path, this.#root))].join(" ");
  }

  #answered(event: ProofEvent): void {
    const { seq, json } = event;
    const call = this.#open.answer(event);
    const failed = hasFailed(event);
    const [status, exitCode] = [failed ? "error" : "ok", json.get("exit_code").number()] as const;
    if (!call) {
      this.#counts.orphans++;
      if (failed) this.#failed({ seq, text: clip(readable(json.get("tool")), TEXT_LENGTH), status, exitCode });
      return;
    }
    const step = call.ends ?? call;
    step.status = status;
    step.exitCode = exitCode;
    if (call.own) this.#counts.unfinished--;
    if (!failed) {
      for (const touch of call.touches ?? []) this.#files.add(touch);
      if (call.id !== undefined && exitCode === undefined) remember(this.#unended, call.id, call);
      return;
    }
    if (call.script) call.script.failedInside = true;
    // A slow command's failure is told by its own end, and again by the poll that saw it.
    const process = exitCode === undefined ? undefined : call.process;
    if (call.failedInside || (process && this.#failedProcesses.delete(process))) return;
    if (process) remember(this.#failedProcesses, clip(process, TEXT_LENGTH), true);
    this.#failed(step);
  }

  #said(json: Json): void {
    const model = json.get("model").string();
    if (model && this.#models.size < MODELS_KEPT) this.#models.add(clip(model, 100));
    const usage = json.get("usage");
    if (!usage.present) return;
    for (const name of Object.keys(this.#tokens) as (keyof Usage)[]) {
      const used = usage.get(name).number() ?? 0;
      if (Number.isSafeInteger(used) && used > 0) this.#tokens[name] += used;
    }
  }

  #other(event: ProofEvent): void {
    const { seq, type, json, content } = event;
    const counts = this.#counts;
    if (type === "unreadable") counts.unreadable++;
    else if (type === "log_changed") counts.logChanges++;
    else if (type === "delegation") counts.delegations++;
    else if (type === "node_ended") {
      counts.nodes++;
      if (hasFailed(event))
        this.#failed({ seq, text: clip(`node ${readable(json.get("node"))}`, TEXT_LENGTH), status: "error" });
    } else if (type === "check") {
      const exitCode = json.get("exit_code").number();
      counts.checks++;
      if (exitCode !== 0) counts.failedChecks++;
      const text = clip(readable(content.get("command")), TEXT_LENGTH);
      this.#keep("checks", { seq, text, status: exitCode === 0 ? "ok" : "error", exitCode });
    } else if (type === "run_started") {
      this.#root = content.get("cwd").string();
      this.#files.started(content.get("git"));
    } else if (type === "run_ended") {
      this.#fromLog = content.has("sources") || event.withheld;
      this.#files.ended(content.get("git"), this.#root);
    }
  }

  #failed(step: Step): void {
    this.#counts.failures++;
    this.#keep("failures", step);
  }

  #keep(list: "commands" | "failures" | "checks", step: Step): void {
    if (!this.#brief && this.#steps[list].push(step) > 2 * STEPS_KEPT) this.#steps[list].splice(0, STEPS_KEPT);
  }
}
