// Hooks and watches are shared by concurrent runs. Each passes what it hears to the run whose code is executing.
import {
  type Agent,
  addTraceProcessor,
  type MCPServer,
  type Model,
  type ModelProvider,
  type TracingProcessor,
} from "@openai/agents";
import { withOutcome } from "../../library/run.ts";
import { isMcpError } from "../event-writer.ts";
import { within } from "../within.ts";
import { currentScope, type Scope } from "./scope.ts";
import { agentOf } from "./spans.ts";
import type { Watches } from "./watches.ts";

const hooked = new WeakSet<Agent>();

function tell(hear: (scope: Scope) => void): void {
  const scope = currentScope.getStore();
  scope?.listener.recording.guarded(() => hear(scope));
}

function tellHook(hear: (scope: Scope) => void): void {
  tell((scope) => {
    scope.notice();
    hear(scope);
  });
}

let inPlace: TracingProcessor | undefined;

/** Adds our trace processor, unless it is in place. Returns what tells whether it has been removed since. */
export function hookSpans(): () => boolean {
  const ours = inPlace ?? {
    onSpanStart: async (span) => tell((scope) => scope.spanHeard(span, "startedAt")),
    onSpanEnd: async (span) => tell((scope) => scope.spanHeard(span, "endedAt")),
    async onTraceStart() {},
    async onTraceEnd() {},
    async forceFlush() {},
    // `setTraceProcessors` calls this as it removes us. On a signal the SDK gives a timeout, and removes nothing.
    async shutdown(timeout) {
      if (timeout === undefined) inPlace = undefined;
    },
  };
  if (!inPlace) addTraceProcessor(ours);
  inPlace = ours;
  return () => inPlace !== ours;
}

export function hookAgent(agent: Agent): void {
  if (hooked.has(agent)) return;
  agent.on("agent_start", () => tellHook((scope) => scope.agentStarted(agent)));
  agent.on("agent_end", (_, output) => tellHook((scope) => scope.agentEnded(agent, output)));
  agent.on("agent_handoff", (_, next) => tellHook((scope) => scope.handedOff(agent, next as Agent)));
  agent.on("agent_tool_start", (_, tool, { toolCall }) =>
    tellHook((scope) => scope.toolStarted(agent, tool, toolCall)),
  );
  agent.on("agent_tool_end", (_, tool, output, { toolCall }) =>
    tellHook((scope) => scope.toolEnded(tool, toolCall, output)),
  );
  hooked.add(agent);
}

export function watchProvider(watches: Watches, provider: ModelProvider): void {
  watches.add(provider, "getModel", (getModel) => (name) => {
    const scope = currentScope.getStore();
    scope?.modelNames.set(agentOf()?.name, name || undefined);
    return withOutcome(
      () => getModel(name),
      (status, model) => status === "ok" && scope?.listener.watchModel(model as Model),
    );
  });
}

/** The real model runs outside the scope, so that one which passes its request on to another is heard once. */
export function watchModel(watches: Watches, model: Model): void {
  watches.add(model, "getResponse", (getResponse) => async (request) => {
    const answered = currentScope.getStore()?.requested(request);
    const response = await currentScope.run(undefined, getResponse, request);
    answered?.(response);
    return response;
  });
  watches.add(
    model,
    "getStreamedResponse",
    (getStreamedResponse) =>
      async function* (request) {
        const answered = currentScope.getStore()?.requested(request);
        for await (const event of within(currentScope, undefined, () => getStreamedResponse(request))) {
          if (event.type === "response_done") answered?.(event.response);
          yield event;
        }
      },
  );
}

/** The SDK drops an MCP result's `isError` before any hook sees it. */
export function watchServer(watches: Watches, server: MCPServer): void {
  for (const name of ["callTool", "callToolResult"] as const) {
    watches.add(server, name, (call) => {
      const watching = async (...args: unknown[]): Promise<unknown> => {
        const result: unknown = await Reflect.apply(call, server, args);
        const scope = currentScope.getStore();
        if (scope && isMcpError(result)) scope.mcpFailed = true;
        return result;
      };
      return watching as typeof call;
    });
  }
}
