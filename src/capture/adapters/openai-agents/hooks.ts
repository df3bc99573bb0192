// Hooks and watches are shared by concurrent runs. Each passes what it hears to the run whose code is executing.
import { type Agent, getCurrentSpan, type MCPServer, type Model, type ModelProvider } from "@openai/agents";
import { withOutcome } from "../../library/run.ts";
import { isMcpError } from "../framework-run.ts";
import { currentScope, type Scope } from "./scope.ts";
import type { Watches } from "./watches.ts";

const hooked = new WeakSet<Agent>();

export function hookAgent(agent: Agent): void {
  if (hooked.has(agent)) return;
  const tell = (hear: (scope: Scope) => void): void => {
    const scope = currentScope.getStore();
    scope?.listener.recording.guarded(() => hear(scope));
  };
  agent.on("agent_start", () => tell((scope) => scope.agentStarted(agent)));
  agent.on("agent_end", (_, output) => tell((scope) => scope.agentEnded(agent, output)));
  agent.on("agent_handoff", (_, next) => tell((scope) => scope.handedOff(agent, next as Agent)));
  agent.on("agent_tool_start", (_, tool, { toolCall }) => tell((scope) => scope.toolStarted(agent, tool, toolCall)));
  agent.on("agent_tool_end", (_, tool, output, { toolCall }) =>
    tell((scope) => scope.toolEnded(tool, toolCall, output)),
  );
  hooked.add(agent);
}

/** The SDK keeps a span for the agent at work even with tracing off. */
function agentAtWork(): string | undefined {
  const data = getCurrentSpan()?.spanData;
  return data?.type === "agent" ? data.name : data?.type === "turn" ? data.agent_name : undefined;
}

export function watchProvider(watches: Watches, provider: ModelProvider): void {
  watches.add(provider, "getModel", (getModel) => (name) => {
    const scope = currentScope.getStore();
    scope?.modelNames.set(agentAtWork(), name || undefined);
    return withOutcome(
      () => getModel(name),
      (status, model) => status === "ok" && scope?.listener.watchModel(model as Model),
    );
  });
}

/** The real model runs outside the scope, so that one which passes its request on to another is heard once. */
export function watchModel(watches: Watches, model: Model): void {
  watches.add(model, "getResponse", (getResponse) => async (request) => {
    const answered = currentScope.getStore()?.requested(request, agentAtWork());
    const response = await currentScope.run(undefined, getResponse, request);
    answered?.(response);
    return response;
  });
  watches.add(
    model,
    "getStreamedResponse",
    (getStreamedResponse) =>
      async function* (request) {
        const answered = currentScope.getStore()?.requested(request, agentAtWork());
        for await (const event of outsideScope(() => getStreamedResponse(request))) {
          if (event.type === "response_done") answered?.(event.response);
          yield event;
        }
      },
  );
}

function outsideScope<Item>(open: () => AsyncIterable<Item>): AsyncIterable<Item> {
  const items = currentScope.run(undefined, async function* () {
    yield* open();
  });
  const next = () => currentScope.run(undefined, () => items.next());
  return { [Symbol.asyncIterator]: () => ({ next, return: () => items.return() }) };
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
