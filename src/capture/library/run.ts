// Recording from inside an agent's own process.

import { existsSync } from "node:fs";
import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { types } from "node:util";
import type { CallId, RunEnded, RunEvent, RunLabels, Usage } from "../../format/events.ts";
import { RunProofError, reasonOf } from "../../lib/errors.ts";
import type { Value } from "../../lib/json/canonical.ts";
import type { Input } from "../../lib/json/input.ts";
import { PAIR, type Paired } from "../../seal/call-seqs.ts";
import { LiveRecorder } from "../../seal/live-recorder.ts";
import type { RecordingOptions, RunEnding } from "../../seal/recorder.ts";
import { recoverJournals } from "../../seal/recover.ts";
import type { Sealed } from "../../seal/seal.ts";
import { toValue } from "../../seal/values.ts";
import { signerFor } from "../../store/signer.ts";
import { isPath, type VerifyRunProofOptions, verifyPathOrProof } from "../../store/verify.ts";
import type { IntactProof, ProofResult } from "../../verify/result.ts";

/** What the run can be found by, such as a request's or an end user's id. It is content: masked, and can be withheld. */
export interface Labels {
  metadata?: Record<string, unknown>;
  tags?: readonly string[];
}

export interface RunOptions extends RecordingOptions, Labels {
  /** The framework, if any. */
  runtime?: string;
  /** What the run was asked to do. */
  input?: unknown;
}

export interface DelegateOptions extends VerifyRunProofOptions {
  /** The call through which the other agent was asked. */
  callId?: CallId;
}

/** Another agent's proof was not valid, so its result should not be used. */
export class DelegationError extends RunProofError {
  readonly result: ProofResult;

  constructor(result: ProofResult) {
    super(`the other agent's proof is ${result.verdict}: ${result.errors.map(({ message }) => message).join("; ")}`);
    this.result = result;
  }
}

type WithAnyValues<Event> = { [Name in keyof Event]: Value extends Event[Name] ? unknown : Event[Name] };

/** An event whose content may be any values. */
export type ProgramEvent = WithAnyValues<Exclude<RunEvent, RunEnded>>;

/** By signer's key. A process recovers journals once, and again after one of its own runs has failed to seal. */
const recoveries = new Map<string | undefined, Promise<void>>();

/** Starts recording. The proof is graded `logged`, since the agent's own process makes it. */
export async function startRun(options: RunOptions = {}): Promise<Run> {
  const { signer, runtime, input, onWarning: warn = process.emitWarning } = options;
  const labels = labelsOf(options);
  const key = signer && (await signerFor(signer)).publicKey;
  if (!recoveries.has(key)) recoveries.set(key, recoverJournals(warn, signer));
  await recoveries.get(key);
  const recorder = await LiveRecorder.start(options, { runtime, context: { capture: "logged" } });
  const run = new Run(recorder, warn);
  run.record({ type: "run_started", input, cwd: process.cwd(), ...labels });
  // Lets a local key sign the report of the start before the agent can block or kill this process.
  if (options.ledger !== undefined) await setImmediate();
  return run;
}

function labelsOf({ metadata, tags }: Labels): RunLabels {
  const members = toValue(metadata ?? {});
  if (typeof members !== "object" || members === null || Array.isArray(members)) {
    throw new RunProofError("metadata must be an object");
  }
  if (!Array.isArray(tags ?? []) || tags?.some((tag) => typeof tag !== "string")) {
    throw new RunProofError("tags must be a list of strings");
  }
  return {
    metadata: Object.keys(members).length > 0 ? (members as RunLabels["metadata"]) : undefined,
    tags: tags?.length ? [...new Set(tags)] : undefined,
  };
}

/** Recording never throws into the agent. If it fails there is one warning, and `end` rejects. */
export class Run {
  readonly runId: string;
  readonly #recorder: LiveRecorder;
  readonly #warn: (message: string) => void;
  #warned = false;
  #steps = 0;
  /** Snapshots read the journal, so the end waits for them. */
  #snapshots: Promise<unknown> = Promise.resolve();
  #sealed: Promise<Sealed> | undefined;

  constructor(recorder: LiveRecorder, warn: (message: string) => void) {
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
  tool<Args extends unknown[], Returned>(tool: string, fn: (...args: Args) => Returned): (...args: Args) => Returned {
    return observe(fn, (input) => {
      const call = { tool, call_id: `call_${++this.#steps}`, [PAIR]: Symbol() };
      this.record({ type: "tool_called", ...call, input });
      return (status, output) => this.record({ type: "tool_result", ...call, status, output: output ?? null });
    });
  }

  /** The same function, recording each run of it as a step of the agent's graph. */
  node<Args extends unknown[], Returned>(node: string, fn: (...args: Args) => Returned): (...args: Args) => Returned {
    return observe(fn, (input) => {
      const step = `step_${++this.#steps}`;
      this.record({ type: "node_started", node, step, input });
      return (status, output) => this.record({ type: "node_ended", node, step, status, output: output ?? null });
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
  async delegate(child: Input | object, { callId, ...options }: DelegateOptions = {}): Promise<IntactProof> {
    const result = await verifyPathOrProof(child, options);
    if (!result.valid) throw new DelegationError(result);
    const proof = result.proof!;
    this.record({
      type: "delegation",
      agent_id: proof.header.agent_id,
      child_run_id: proof.header.run_id,
      child_proof_hash: proof.commitments.proof_hash,
      call_id: callId,
      file: isPath(child) ? basename(child) : undefined,
    });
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

  #seal(ending: RunEnding): Promise<Sealed> {
    this.#sealed ??= this.#snapshots
      .then(() => this.#recorder.seal(ending))
      .finally(() => existsSync(this.#recorder.journal.path) && recoveries.clear());
    return this.#sealed;
  }
}

export type CallStatus = "ok" | "error";

/** Hears how a call ended. `output` is what it returned or threw. */
export type OnOutcome = (status: CallStatus, output: unknown) => void;

/** Calls `work`, and tells how it ended: at once, or when the promise that it returns settles. */
export function withOutcome<Returned>(work: () => Returned, tell: OnOutcome): Returned {
  const succeed = <T>(output: T): T => {
    tell("ok", output);
    return output;
  };
  const fail = (error: unknown): never => {
    tell("error", error);
    throw error;
  };
  try {
    const result = work();
    return types.isPromise(result) ? (result.then(succeed, fail) as Returned) : succeed(result);
  } catch (error) {
    return fail(error);
  }
}

/** Wraps a function so that `begin` hears of each call, and what it returns hears how the call ended. */
function observe<Args extends unknown[], Returned>(
  fn: (...args: Args) => Returned,
  begin: (input: unknown) => OnOutcome,
): (...args: Args) => Returned {
  return function (this: unknown, ...args: Args): Returned {
    return withOutcome(() => fn.apply(this, args), begin(args.length > 1 ? args : (args[0] ?? null)));
  };
}
