// `runproof/openai-agents`. It listens to runners' events, not to traces: those may be switched off or stripped, and
// have no call ids.
import { Runner, RunResult, RunState, run, StreamedRunResult } from "@openai/agents";
import { UsageError } from "../../../lib/errors.ts";
import { ABANDONED, FrameworkRun, type ProofOptions } from "../framework-run.ts";
import { overriding } from "../overriding.ts";
import { listenToRunners, RunnerListener } from "./listener.ts";
import type { AnyRunResult } from "./responses.ts";

export type { ProofOptions };

type RunFunction = (agent: unknown, input: unknown, options?: { signal?: AbortSignal }) => Promise<AnyRunResult>;

/** The `run` function, or a `Runner`, that seals a proof of each run. */
export function withProof<Target extends typeof run | Runner>(target: Target, options: ProofOptions = {}): Target {
  // `require` gives a second copy of the SDK, whose runners this would not hear.
  if (target !== run && !(target instanceof Runner)) {
    throw new UsageError(
      "withProof takes the run function or a Runner, as imported (not required) from @openai/agents",
    );
  }
  listenToRunners();
  if (typeof target === "function") return proved(target as RunFunction, options) as Target;
  const runner: Runner = target;
  return overriding(runner, {
    run: proved(runner.run.bind(runner) as RunFunction, options) as Runner["run"],
  }) as Target;
}

function proved(start: RunFunction, options: ProofOptions): RunFunction {
  return async (agent, input, runOptions) => {
    const resumes = input instanceof RunState;
    const recording = await FrameworkRun.start(
      "openai-agents",
      resumes ? new RunResult(input).history : input,
      options,
    );
    const listener = new RunnerListener(recording);
    if (resumes) listener.follow(input);
    const failed = async (error: unknown): Promise<never> => {
      await listener.fail(error);
      throw error;
    };

    const result = await listener.hear(() => start(agent, input, runOptions)).catch(failed);
    if (!(result instanceof StreamedRunResult)) {
      await listener.end(result);
      return result;
    }
    const completed = result.completed.then(
      () => (result.cancelled ? listener.fail(runOptions?.signal?.reason ?? ABANDONED) : listener.end(result)),
      failed,
    );
    // As in the SDK, a reader of the stream need not also await this.
    completed.catch(() => {});
    return Object.defineProperty(result, "completed", { value: completed });
  };
}
