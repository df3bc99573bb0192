// What the framework adapters share: their options, and one call's run from start to seal.

import { AddressError } from "../../ledger/address.ts";
import { RunProofError, reasonOf } from "../../lib/errors.ts";
import type { Paired } from "../../seal/call-seqs.ts";
import type { Sealed } from "../../seal/seal.ts";
import { SignerError } from "../../store/signer.ts";
import { type Labels, type ProgramEvent, type Run, type RunOptions, startRun } from "../library/run.ts";
import { CallContext, RunCalls } from "./call-context.ts";
import { EventWriter } from "./event-writer.ts";

export interface ProofOptions extends Omit<RunOptions, "input" | "runtime"> {
  /** Hears of each proof once it is on the disk, before the call that it records returns. */
  onProof?(proof: Sealed): unknown;
}

export const ABANDONED = new DOMException("The stream was abandoned before its end", "AbortError");

const unsealed = new Set<FrameworkRun>();
process.on("beforeExit", () => {
  for (const recording of unsealed) void recording.fail(ABANDONED);
});

/** Nothing here throws into the agent: whatever goes wrong is a warning. */
export class FrameworkRun extends EventWriter {
  readonly #run: Run | undefined;
  readonly #options: ProofOptions;
  readonly #calls = new RunCalls(this);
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
    super();
    this.#run = run;
    this.#options = options;
    unsealed.add(this);
  }

  get ended(): boolean {
    return this.#sealed !== undefined;
  }

  /** Work that an aborted run had begun may end after the seal, and is dropped quietly. A new call gives a warning. */
  override record(event: ProgramEvent & Paired): void {
    if (!this.ended || event.type === "tool_called") this.#run?.record(event);
  }

  /** Opens the inside of a tool's call, or of a graph's node. */
  inside(tool?: string): CallContext {
    return new CallContext(this.#calls, tool);
  }

  /** Where to write an event that any agent in the run may have caused, so that it shares a doubt about one. */
  get anywhere(): EventWriter {
    const [doubted = this] = this.#calls.doubted;
    return doubted;
  }

  override missed(reason: unknown): void {
    if (this.#gap) return;
    this.#gap = new RunProofError(`RunProof missed some of this run's events: ${reasonOf(reason)}`);
    this.record({ type: "unreadable", text: reasonOf(reason), cause: "missing" });
    warn(this.#options, this.#gap.message);
  }

  end(outputs: unknown): Promise<void> {
    return this.#seal((run) => (this.#gap ? run.fail(this.#gap, outputs) : run.end(outputs)));
  }

  fail(error: unknown): Promise<void> {
    return this.#seal((run) => run.fail(error));
  }

  #seal(seal: (run: Run) => Promise<Sealed>): Promise<void> {
    unsealed.delete(this);
    this.#calls.end();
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

/** Frameworks hand some arguments over as JSON text, which a model may have got wrong. */
export function parsedIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
