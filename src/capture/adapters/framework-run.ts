// What the framework adapters share: their options, and one call's run from start to seal.

import type { CallId, Usage } from "../../format/events.ts";
import { AddressError } from "../../ledger/address.ts";
import { RunProofError, reasonOf } from "../../lib/errors.ts";
import { PAIR, type Paired } from "../../seal/call-seqs.ts";
import type { Sealed } from "../../seal/seal.ts";
import { SignerError } from "../../store/signer.ts";
import {
  type CallStatus,
  type Labels,
  type ProgramEvent,
  type Run,
  type RunOptions,
  startRun,
} from "../library/run.ts";

export interface ProofOptions extends Omit<RunOptions, "input" | "runtime"> {
  /** Hears of each proof once it is on the disk, before the call that it records returns. */
  onProof?(proof: Sealed): unknown;
}

export interface FrameworkCall {
  call_id: CallId;
  tool: string;
  input: unknown;
  parent_call_id?: CallId;
}

/** The input of a call whose arguments the framework keeps back. The gate takes them for unknown, and not for empty. */
export const NOT_TOLD = Symbol("not told");

export const ABANDONED = new DOMException("The stream was abandoned before its end", "AbortError");

const unsealed = new Set<FrameworkRun>();
process.on("beforeExit", () => {
  for (const recording of unsealed) void recording.fail(ABANDONED);
});

/** Nothing here throws into the agent: whatever goes wrong is a warning. */
export class FrameworkRun {
  readonly #run: Run | undefined;
  readonly #options: ProofOptions;
  #sealed: Promise<void> | undefined;
  #gap: Error | undefined;

  /** `labels` are the framework's own for this call. They add to those in `options`, and win where a name is in both. */
  static start(runtime: string, input: unknown, options: ProofOptions, labels: Labels = {}): Promise<FrameworkRun> {
    const metadata = { ...options.metadata, ...labels.metadata };
    const tags = [options.tags ?? [], labels.tags ?? []].flat().map(String);
    return FrameworkRun.#start(runtime, input, { ...options, metadata, tags });
  }

  static async #start(runtime: string, input: unknown, options: ProofOptions): Promise<FrameworkRun> {
    try {
      const run = await startRun({ ...options, runtime, input, onWarning: (message) => warn(options, message) });
      return new FrameworkRun(run, options);
    } catch (error) {
      if (error instanceof AddressError) {
        warn(options, `No ledger hears of this run: ${error.message}`);
        return FrameworkRun.#start(runtime, input, { ...options, ledger: undefined });
      }
      const hopeless = options.out === undefined || error instanceof SignerError;
      const outcome = hopeless ? "This run is not recorded" : "The proof goes to the store instead";
      warn(options, `${outcome}, since RunProof could not start recording: ${reasonOf(error)}`);
      if (hopeless) return new FrameworkRun(undefined, options);
      return FrameworkRun.#start(runtime, input, { ...options, out: undefined });
    }
  }

  private constructor(run: Run | undefined, options: ProofOptions) {
    this.#run = run;
    this.#options = options;
    unsealed.add(this);
  }

  get ended(): boolean {
    return this.#sealed !== undefined;
  }

  /** Work that an aborted run had begun may end after the seal, and is dropped quietly. A new call gives a warning. */
  record(event: ProgramEvent & Paired): void {
    if (!this.ended || event.type === "tool_called") this.#run?.record(event);
  }

  /** `pair` is any object that `returned` will be given too. */
  called(call: FrameworkCall, pair: object = call): void {
    const input = call.input === NOT_TOLD ? undefined : (call.input ?? null);
    this.record({ type: "tool_called", ...call, input, [PAIR]: pair });
  }

  returned(call: Omit<FrameworkCall, "input">, outcome: CallStatus, output: unknown, pair: object = call): void {
    const { call_id, tool } = call;
    const status = isMcpError(output) ? "error" : outcome;
    this.record({ type: "tool_result", call_id, tool, status, output: output ?? null, [PAIR]: pair });
  }

  /** The adapter has missed something, so the proof says that it has a gap, and is not sealed as completed. */
  missed(reason: unknown): void {
    if (this.#gap) return;
    this.#gap = new RunProofError(`RunProof missed some of this run's events: ${reasonOf(reason)}`);
    this.record({ type: "unreadable", text: reasonOf(reason), cause: "missing" });
    warn(this.#options, this.#gap.message);
  }

  /** Runs an adapter's own code, whose exception the framework would swallow or throw into the agent. */
  guarded<Value>(listen: () => Value): Value | undefined {
    try {
      return listen();
    } catch (error) {
      return void this.missed(error);
    }
  }

  /** A call that no hook announced: the framework refused it, or the model's provider ran it. */
  reported(call: FrameworkCall, status: CallStatus, output: unknown): void {
    this.called(call);
    this.returned(call, status, output);
  }

  reply(text: string, model: string | undefined, tokens: Tokens, parent_call_id?: CallId): void {
    this.record({ type: "message", role: "assistant", text, model, usage: usageOf(tokens), parent_call_id });
  }

  end(outputs: unknown): Promise<void> {
    return this.#seal((run) => (this.#gap ? run.fail(this.#gap, outputs) : run.end(outputs)));
  }

  fail(error: unknown): Promise<void> {
    return this.#seal((run) => run.fail(error));
  }

  #seal(seal: (run: Run) => Promise<Sealed>): Promise<void> {
    unsealed.delete(this);
    this.#sealed ??= this.#run ? this.#deliver(seal(this.#run)) : Promise.resolve();
    return this.#sealed;
  }

  async #deliver(sealing: Promise<Sealed>): Promise<void> {
    let problem = `RunProof could not seal ${this.#run?.runId}`;
    try {
      const proof = await sealing;
      problem = `onProof failed for ${proof.path}`;
      await this.#options.onProof?.(proof);
    } catch (error) {
      warn(this.#options, `${problem}: ${reasonOf(error)}`);
    }
  }
}

function warn({ onWarning = process.emitWarning }: ProofOptions, message: string): void {
  try {
    onWarning(message);
  } catch {
    process.emitWarning(message);
  }
}

/** An MCP tool fails by returning this, which frameworks take for a success. */
export function isMcpError(output: unknown): boolean {
  const result = output as { isError?: unknown; content?: unknown } | null | undefined;
  return result?.isError === true && Array.isArray(result.content ?? result);
}

/** As all three frameworks count them: `input` includes the cached ones. */
export type Tokens = { input?: number; output?: number; cacheRead?: number; cacheWrite?: number };

function usageOf({ input, output, cacheRead, cacheWrite }: Tokens): Usage | undefined {
  if (input === undefined && output === undefined) return undefined;
  return {
    input_tokens: Math.max(0, (input ?? 0) - (cacheRead ?? 0) - (cacheWrite ?? 0)),
    output_tokens: output ?? 0,
    cache_read_tokens: cacheRead || undefined,
    cache_write_tokens: cacheWrite || undefined,
  };
}

/** Frameworks hand some arguments over as JSON text, which a model may have got wrong. */
export function parsedIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
