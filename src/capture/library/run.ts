// Recording from inside an agent's own process.
import { types } from "node:util";
import type { RunEnded, RunEvent, Usage } from "../../format/events.ts";
import { reasonOf } from "../../lib/errors.ts";
import type { Value } from "../../lib/json/canonical.ts";
import type { Input } from "../../lib/json/input.ts";
import { PAIR, type Paired } from "../../seal/open-calls.ts";
import { type Ending, Recorder, type Sealed } from "../../seal/recorder.ts";
import { recoverJournals } from "../../seal/recover.ts";
import { toValue } from "../../seal/values.ts";
import type { IntactProof } from "../../verify/result.ts";
import { type DelegateOptions, verifyChild } from "./delegate.ts";

export interface RunOptions {
  agentId?: string;
  /** By default the name of the current folder. */
  project?: string;
  /** The framework, if any. */
  runtime?: string;
  /** What the run was asked to do. */
  input?: unknown;
  /** A file or a folder; by default this machine's store. */
  out?: string;
  /** Secrets are masked unless this is false. */
  mask?: boolean;
  /** The address of a ledger to tell of the run as it happens. */
  ledger?: string;
  /** By default a warning goes to `process.emitWarning`. */
  onWarning?(message: string): void;
}

type WithAnyValues<Event> = { [Name in keyof Event]: Value extends Event[Name] ? unknown : Event[Name] };

/** An event whose content may be any values. */
export type ProgramEvent = WithAnyValues<Exclude<RunEvent, RunEnded>>;

let recovery: Promise<unknown> | undefined;

/** Starts recording. The proof is graded `logged`, since the agent's own process makes it. */
export async function startRun(options: RunOptions = {}): Promise<Run> {
  const { agentId, project, runtime, input, out, mask, ledger, onWarning: warn = process.emitWarning } = options;
  recovery ??= recoverJournals(warn);
  await recovery;
  const context = { capture: "logged" } as const;
  const recorder = await Recorder.start({ agentId, project, runtime, out, mask, ledger, warn, context });
  const run = new Run(recorder, warn);
  run.record({ type: "run_started", input, cwd: process.cwd() });
  return run;
}

/** Recording never throws into the agent. If it fails there is one warning, and `end` rejects. */
export class Run {
  readonly runId: string;
  readonly #recorder: Recorder;
  readonly #warn: (message: string) => void;
  #warned = false;
  #steps = 0;
  /** Snapshots read the journal, so the end waits for them. */
  #snapshots: Promise<unknown> = Promise.resolve();
  #sealed: Promise<Sealed> | undefined;

  constructor(recorder: Recorder, warn: (message: string) => void) {
    this.runId = recorder.runId;
    this.#recorder = recorder;
    this.#warn = warn;
  }

  /** Records any event. It is in the journal when this returns true. */
  record(event: ProgramEvent): boolean {
    try {
      const values: Record<string, Value | undefined> & Paired = { [PAIR]: (event as Paired)[PAIR] };
      for (const [name, value] of Object.entries(event)) {
        // Only the recorder knows the events' numbers.
        if (value !== undefined && name !== "call_seq") values[name] = toValue(value);
      }
      this.#recorder.record(values as Exclude<RunEvent, RunEnded>);
      this.#recorder.flush();
      return true;
    } catch (error) {
      if (!this.#warned)
        this.#warn(`RunProof could not record a ${event?.type} event of ${this.runId}: ${reasonOf(error)}`);
      this.#warned = true;
      return false;
    }
  }

  /** The same function, recording each call and its result or error. */
  tool<Args extends unknown[], Result>(tool: string, fn: (...args: Args) => Result): (...args: Args) => Result {
    return observe(fn, (input) => {
      const call = { tool, call_id: `call_${++this.#steps}`, [PAIR]: Symbol() };
      this.record({ type: "tool_called", ...call, input });
      return (status, output) => this.record({ type: "tool_result", ...call, status, output });
    });
  }

  /** The same function, recording each run of it as a step of the agent's graph. */
  node<Args extends unknown[], Result>(node: string, fn: (...args: Args) => Result): (...args: Args) => Result {
    return observe(fn, (input) => {
      const step = `step_${++this.#steps}`;
      this.record({ type: "node_started", node, step, input });
      return (status, output) => this.record({ type: "node_ended", node, step, status, output });
    });
  }

  decision(choice: unknown, { reason, node }: { reason?: unknown; node?: string } = {}): void {
    this.record({ type: "decision", choice: choice ?? null, reason, node });
  }

  /** `op` is a word such as `read`, `write`, `search` or `delete`. */
  memory(op: string, key: unknown, value?: unknown): void {
    this.record({ type: "memory_op", op, key: key ?? null, value });
  }

  message(role: "user" | "assistant" | "system", text: unknown, details: { model?: string; usage?: Usage } = {}): void {
    this.record({ type: "message", role, text: text ?? null, model: details.model, usage: details.usage });
  }

  /**
   * Verifies another agent's proof, and records that this run relies on it. Use the `outputs` that this resolves to,
   * which are the signed ones. Rejects with `DelegationError` unless the proof is valid.
   */
  async delegate(child: Input | object, options: DelegateOptions = {}): Promise<IntactProof> {
    const { proof, event } = await verifyChild(child, options);
    this.record(event);
    return proof;
  }

  /** Seals what has happened so far as a `running` proof, by default beside the final one. The run goes on. */
  snapshot(out?: string): Promise<Sealed> {
    const snapshot = this.#snapshots.then(() => this.#recorder.snapshot(out));
    this.#snapshots = snapshot.catch(() => {});
    return snapshot;
  }

  /** Seals the run as completed. Resolves once the proof is on the disk. Only the first `end` or `fail` counts. */
  end(outputs?: unknown): Promise<Sealed> {
    return this.#seal({ status: "completed", outputs: toValue(outputs) });
  }

  fail(error: unknown, outputs?: unknown): Promise<Sealed> {
    return this.#seal({ status: "failed", error: toValue(error), outputs: toValue(outputs) });
  }

  #seal(ending: Ending): Promise<Sealed> {
    this.#sealed ??= this.#snapshots.then(() => this.#recorder.seal(ending));
    return this.#sealed;
  }
}

type Settle = (status: "ok" | "error", output: unknown) => void;

/** Wraps a function so that `begin` hears of each call, and what it returns hears how the call ended. */
function observe<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  begin: (input: unknown) => Settle,
): (...args: Args) => Result {
  return function (this: unknown, ...args: Args): Result {
    const settle = begin(args.length > 1 ? args : (args[0] ?? null));
    const succeed = <T>(output: T): T => {
      settle("ok", output ?? null);
      return output;
    };
    const fail = (error: unknown): never => {
      settle("error", error ?? null);
      throw error;
    };
    try {
      const result = fn.apply(this, args);
      return types.isPromise(result) ? (result.then(succeed, fail) as Result) : succeed(result);
    } catch (error) {
      return fail(error);
    }
  };
}
