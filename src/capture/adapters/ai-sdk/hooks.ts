// Where each major version of the SDK tells of a call. The types of one are installed, so the other's are spelt out.
import type { streamText, TelemetryIntegration, ToolLoopAgent, ToolSet } from "ai";
import type { CallStatus } from "../../library/run.ts";
import type { Generation } from "./nest.ts";
import { overhearSdk6, overhearSdk7 } from "./overhear.ts";
import { outcomeOf, type Step, type ToolCall, type ToolOutput } from "./parts.ts";
import { heardTools, type OnEntered, type ToolCallers } from "./tools.ts";

export type CallSettings = Parameters<typeof streamText>[0] & { instructions?: unknown };

export interface Hooks {
  /** What tells this call's events from those of the agents inside it. */
  identified(own: Generation): void;
  started(instructions: unknown, metadata: Record<string, unknown>): Promise<void>;
  stepStarted(instructions: unknown): void;
  called(call: ToolCall): void;
  returned(call: ToolCall, status: CallStatus, output: unknown): void;
  /** A tool's `execute` is entered. */
  entered: OnEntered;
  stepEnded(step: Step): void;
}

interface Sdk {
  hooked(settings: CallSettings, hooks: Hooks): CallSettings;
  callAgent(agent: ToolLoopAgent, method: "generate" | "stream", settings: CallSettings, hooks: Hooks): object;
}

/** An integration is added to the caller's and the registered ones, and is heard even with telemetry off. */
export const SDK_6: Sdk = {
  hooked(settings, hooks) {
    overhearSdk6();
    const integration: TelemetryIntegration = {
      onStart: ({ system, metadata, functionId }) => hooks.started(system, { functionId, ...metadata }),
      onStepStart: ({ system }) => hooks.stepStarted(system),
      onToolCallStart: ({ toolCall }) => hooks.called(toolCall),
      onToolCallFinish: ({ toolCall, success, output, error }) =>
        hooks.returned(toolCall, success ? "ok" : "error", success ? output : error),
      onStepFinish: (step) => hooks.stepEnded(step),
    };
    const telemetry = settings.experimental_telemetry;
    const integrations = [telemetry?.integrations ?? [], integration].flat();
    // No event has an id, but each has this very object.
    const metadata = { ...telemetry?.metadata };
    hooks.identified({ metadata });
    const tools = settings.tools && heardTools(settings.tools, undefined, hooks.entered.bind(hooks));
    return { ...settings, tools, experimental_telemetry: { ...telemetry, integrations, metadata } };
  },

  /** An agent's call takes no integration, and its own `prepareCall` may replace any setting, so ours comes after it. */
  callAgent(agent, method, settings, hooks) {
    const prepareCall = async (call: unknown) =>
      SDK_6.hooked(await Reflect.get(agent, "prepareCall").call(agent, call), hooks);
    return Object.assign(Object.create(agent), { prepareCall })[method](settings);
  },
};

type Telemetry7 = { functionId?: string; includeRuntimeContext?: Record<string, boolean | undefined> };
type Settings7 = {
  telemetry?: Telemetry7;
  experimental_telemetry?: Telemetry7;
  tools?: ToolSet;
  experimental_toolCallers?: ToolCallers;
};
type Start7 = { callId: string; instructions: unknown; runtimeContext?: Record<string, unknown> };
type ToolEnd7 = { toolCall: ToolCall; toolOutput: ToolOutput };

/**
 * Callbacks, and no integration: one that a call names silences the registered ones, and hears nothing with telemetry
 * off, and no content with `recordInputs` or `recordOutputs` off.
 */
export const SDK_7: Sdk = {
  hooked: (settings, hooks) => withCallbacks(settings, settings, hooks),
  callAgent: (agent, method, settings, hooks) =>
    agent[method](withCallbacks(settings, { ...Reflect.get(agent, "settings"), ...settings }, hooks) as never),
};

/** `all` has an agent's settings too. */
function withCallbacks(settings: CallSettings, all: Settings7, hooks: Hooks): CallSettings {
  overhearSdk7();
  /** Ours comes first, so that it is heard if the caller's throws. */
  function before<Event>(name: string, olderName: string, hear: (event: Event) => unknown) {
    const theirs = Reflect.get(settings, name) ?? Reflect.get(settings, olderName);
    const both = async (event: Event): Promise<void> => {
      await hear(event);
      await theirs?.(event);
    };
    return { [name]: both };
  }
  const { telemetry = all.experimental_telemetry, tools, experimental_toolCallers: callers } = all;
  return {
    ...settings,
    ...(tools && { tools: heardTools(tools, callers, hooks.entered.bind(hooks)) }),
    ...before("onStart", "experimental_onStart", ({ callId, instructions, runtimeContext }: Start7) => {
      hooks.identified({ callId });
      return hooks.started(instructions, metadataOf(runtimeContext, telemetry));
    }),
    ...before("onStepStart", "experimental_onStepStart", ({ instructions }: Start7) => hooks.stepStarted(instructions)),
    ...before("onToolExecutionStart", "experimental_onToolCallStart", ({ toolCall }: ToolEnd7) =>
      hooks.called(toolCall),
    ),
    ...before("onToolExecutionEnd", "experimental_onToolCallFinish", ({ toolCall, toolOutput }: ToolEnd7) =>
      hooks.returned(toolCall, ...outcomeOf(toolOutput)),
    ),
    ...before("onStepEnd", "onStepFinish", (step: Step) => hooks.stepEnded(step)),
  };
}

/** A runtime context may hold clients and credentials, so only what the caller has marked for telemetry is taken. */
function metadataOf(context: Start7["runtimeContext"], telemetry: Telemetry7 | undefined): Record<string, unknown> {
  const marked = Object.entries(context ?? {}).filter(([name]) => telemetry?.includeRuntimeContext?.[name] === true);
  return { functionId: telemetry?.functionId, ...Object.fromEntries(marked) };
}
