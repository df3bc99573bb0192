// Listeners for the whole process, which is the only way to hear an agent that was not wrapped. Outside a recorded run
// they do nothing.
import { tracingChannel } from "node:diagnostics_channel";
import * as ai from "ai";
import { currentNest, type Generation, type Nest, type ToolEvent } from "./nest.ts";
import { outcomeOf, type Step, type ToolOutput } from "./parts.ts";

function tell<Event extends Generation>(hear: (nest: Nest, event: Event) => void): (event: Event) => void {
  return (event) => {
    const nest = currentNest.getStore();
    try {
      if (nest && !nest.owner.owns(event)) hear(nest, event);
    } catch (error) {
      nest?.owner.record((recording) => recording.missed(error));
    }
  };
}

const began = tell((nest, event) => nest.began(event));
const ended = tell((nest, event) => nest.ended(event));
const called = tell<ToolEvent>((nest, event) => nest.called(event));
const stepEnded = tell<Step>((nest, step) => nest.stepEnded(step));
const returned = tell<ToolEvent & { toolOutput: ToolOutput }>((nest, event) =>
  nest.returned(event, ...outcomeOf(event.toolOutput)),
);

/** The SDK declares its list, and a program may empty it. */
function register(name: string, integration: object): void {
  if (!globalThis.AI_SDK_TELEMETRY_INTEGRATIONS?.includes(integration)) Reflect.get(ai, name)(integration);
}

const INTEGRATION_6 = {
  onStart: began,
  onToolCallStart: called,
  onToolCallFinish: tell<ToolEvent & ToolOutput & { success: boolean }>((nest, event) =>
    nest.returned(event, event.success ? "ok" : "error", event.success ? event.output : event.error),
  ),
  onStepFinish: stepEnded,
  onFinish: ended,
};

export const overhearSdk6 = (): void => register("registerTelemetryIntegration", INTEGRATION_6);

const INTEGRATION_7 = { onToolExecutionEnd: returned, onStepEnd: stepEnded };

type Traced = { type: string; event: ToolEvent; result?: { output: ToolOutput } };

const isAgent = (type: string): boolean => type === "generateText" || type === "streamText";

function traceBegan({ type, event }: Traced): void {
  if (isAgent(type)) began(event);
  else if (type === "executeTool") called(event);
}

function traceEnded({ type, event, result }: Traced): void {
  if (isAgent(type)) ended(event);
  else if (type === "executeTool" && result) returned({ ...event, toolOutput: result.output });
}

let isSubscribed = false;

/**
 * An agent's own integrations silence the registered ones, but not the tracing channel. That in turn lacks a stream's
 * steps, and how a call ended if any content is hidden.
 */
export function overhearSdk7(): void {
  register("registerTelemetry", INTEGRATION_7);
  if (isSubscribed) return;
  isSubscribed = true;
  const channel = tracingChannel(Reflect.get(ai, "AI_SDK_TELEMETRY_TRACING_CHANNEL"));
  channel.start.subscribe((message) => traceBegan(message as Traced));
  channel.asyncEnd.subscribe((message) => traceEnded(message as Traced));
}
