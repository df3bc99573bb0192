// `runproof/openai-agents`. It listens to agents' lifecycle hooks, and to traces only for agents that it does not
// know: traces may be switched off or stripped, and have no call ids.
import {
  type Agent,
  GuardrailExecutionError,
  getCurrentTrace,
  InputGuardrailTripwireTriggered,
  Runner,
  RunResult,
  RunState,
  run,
  StreamedRunResult,
} from "@openai/agents";
import { UsageError } from "../../../lib/errors.ts";
import type { Labels } from "../../library/run.ts";
import { ABANDONED, FrameworkRun, type ProofOptions as SharedOptions } from "../framework-run.ts";
import { wrapOnce } from "../rewrapping.ts";
import { requireVersion } from "../versions.ts";
import { installedVersion, loadAgentFinder } from "./installed.ts";
import { type AnyRunResult, RunListener } from "./listener.ts";
import { isTraced } from "./outcome.ts";

export interface ProofOptions extends SharedOptions {
  /** Agents to record too, when a tool or a guardrail of yours runs them. Hand-offs and `asTool` need no listing. */
  agents?: readonly Pick<Agent, "name" | "handoffDescription">[];
}

type RunFunction = (agent: Agent, input: unknown, options?: { signal?: AbortSignal }) => Promise<AnyRunResult>;

/** The `run` function, or a `Runner`, that seals a proof of each run. */
export function withProof<Target extends typeof run | Runner>(target: Target, options: ProofOptions = {}): Target {
  const version = installedVersion();
  if (version) requireVersion("@openai/agents", version, "0.17.0", 1);
  return wrapOnce(target, options, wrap);
}

function wrap<Target extends typeof run | Runner>(target: Target, options: ProofOptions): Target {
  // All that `run` does is to call a runner with no settings.
  if (target === run) return proved(new Runner(), options) as Target;
  // `require` gives a second copy of the SDK, whose states and results this would not recognise.
  if (target instanceof Runner) return Object.assign(Object.create(target), { run: proved(target, options) });
  throw new UsageError("withProof takes the run function or a Runner, as imported (not required) from @openai/agents");
}

function proved(runner: Runner, { agents = [], ...options }: ProofOptions): RunFunction {
  return async (agent, input, runOptions) => {
    const before = input instanceof RunState ? (new RunResult(input) as AnyRunResult) : undefined;
    const findAgent = await loadAgentFinder();
    const recording = await FrameworkRun.start("openai-agents", before?.history ?? input, options, labelsOf(runner));
    const listener = new RunListener(recording, findAgent, before);
    const failed = async (error: unknown): Promise<never> => {
      // An input guardrail can run an agent, and then stop the run before its first hook.
      const isStopped = error instanceof InputGuardrailTripwireTriggered || error instanceof GuardrailExecutionError;
      if (isStopped && !runner.config.tracingDisabled) listener.spans.expectSome();
      await listener.fail(error);
      throw error;
    };

    const start = async () => (runner.run as RunFunction)(agent, input, runOptions);
    const result = await listener.hear(runner, [agent, before?.lastAgent, ...agents] as Agent[], start).catch(failed);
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

/** The runner's trace settings, and over them those of a `withTrace` around the call. */
function labelsOf({ config }: Runner): Labels {
  const current = getCurrentTrace();
  const trace = isTraced(current) ? current : undefined;
  const name = trace?.name ?? config.workflowName;
  const named = {
    workflow_name: name === "Agent workflow" ? undefined : name,
    group_id: trace?.groupId ?? config.groupId,
  };
  const given = Object.entries(named).filter(([, value]) => value !== undefined);
  return { metadata: { ...config.traceMetadata, ...trace?.metadata, ...Object.fromEntries(given) } };
}
