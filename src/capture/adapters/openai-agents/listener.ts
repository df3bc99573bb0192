// Turns a run's events and its result into ours.
import { AsyncLocalStorage } from "node:async_hooks";
import { type Agent, type MCPServer, Runner, RunState, type Tool } from "@openai/agents";
import type { CallId } from "../../../format/events.ts";
import type { CallStatus, OnOutcome } from "../../library/run.ts";
import { type FrameworkCall, type FrameworkRun, isMcpError } from "../framework-run.ts";
import { requireMethod } from "../overriding.ts";
import { callOf, idOf } from "./items.ts";
import { editorForOutcome, invokeForOutcome, statusOfComputer, statusOfShell } from "./outcome.ts";
import { type AnyRunResult, type AnyRunState, Responses } from "./responses.ts";

type ToolDetails = { toolCall: object };

/** An agent at work. Several can be at once, since a guardrail or a tool may run another agent. */
type AgentTurn = { agent: Agent; parent: CallId | undefined; step: string };

/** The recorded run that the current code belongs to, and the tool call that it is inside. */
const scope = new AsyncLocalStorage<{ listener: RunnerListener; parent?: CallId }>();

const patched = new WeakSet<object>();

/** The runners behind `run()` and `agent.asTool()` are out of reach, so this listens to all runners at once. */
export function listenToRunners(): void {
  requireMethod("@openai/agents", Runner.prototype, "emit");
  requireMethod("@openai/agents", RunState.prototype, "setCurrentAgentSpan");
  if (patched.has(Runner)) return;
  patched.add(Runner);

  const { emit } = Runner.prototype;
  Runner.prototype.emit = function (this: Runner, type, ...args) {
    const current = scope.getStore();
    current?.listener.on(this, type, args, current.parent);
    return Reflect.apply(emit, this, [type, ...args]);
  };

  // A run hands over its state only if it succeeds, but calls this on it before each turn, with tracing on or off.
  const { setCurrentAgentSpan } = RunState.prototype;
  RunState.prototype.setCurrentAgentSpan = function (this: AnyRunState, span) {
    const current = scope.getStore();
    current?.listener.follow(this, current.parent);
    setCurrentAgentSpan.call(this, span);
  };
}

/** The SDK drops an MCP result's `isError` before any hook sees it. */
function listenToServer(server: MCPServer): void {
  if (patched.has(server)) return;
  patched.add(server);
  for (const name of ["callTool", "callToolResult"] as const) {
    const call = server[name];
    if (!call) continue;
    Reflect.set(server, name, async (...args: unknown[]) => {
      const result: unknown = await Reflect.apply(call, server, args);
      const current = scope.getStore();
      if (isMcpError(result)) current?.listener.failedCalls.add(current.parent);
      return result;
    });
  }
}

let restoreLast = (): void => {};

/** Replaces a tool's member for this tick only, since the SDK finds a tool's validation by its real `invoke`. */
function standIn<Owner extends object, Name extends keyof Owner>(owner: Owner, name: Name, value: Owner[Name]): void {
  const real = owner[name];
  const restore = (): void => void (owner[name] === value && Reflect.set(owner, name, real));
  if (!Reflect.set(owner, name, value)) throw new TypeError("a tool is frozen, so its outcome cannot be watched");
  restoreLast = restore;
  queueMicrotask(restore);
}

export class RunnerListener {
  /** The calls whose MCP server answered with an error. */
  readonly failedCalls = new Set<CallId | undefined>();
  readonly #recording: FrameworkRun;
  readonly #responses = new Map<AnyRunState, Responses>();
  readonly #open = new Map<CallId, FrameworkCall>();
  readonly #heard = new Set<CallId>();
  readonly #turns = new Set<AgentTurn>();
  #turnCount = 0;

  constructor(recording: FrameworkRun) {
    this.#recording = recording;
  }

  hear<Value>(run: () => Value): Value {
    return scope.run({ listener: this }, run);
  }

  follow(state: AnyRunState, parent?: CallId): void {
    if (this.#responses.has(state)) return;
    this.#recording.guarded(() =>
      this.#responses.set(state, new Responses(this.#recording, this.#heard, state, parent)),
    );
  }

  on(runner: Runner, type: string, [, agent, ...rest]: unknown[], parent: CallId | undefined): void {
    this.#recording.guarded(() => this.#on(runner, type, agent as Agent, rest, parent));
  }

  end(result: Pick<AnyRunResult, "interruptions" | "finalOutput" | "state" | "lastAgent">): Promise<void> {
    if (!this.#responses.has(result.state)) this.#recording.missed("the SDK did not show the run's state");
    const outputs = this.#recording.guarded(() => {
      for (const responses of this.#responses.values()) responses.finish();
      const pending = result.interruptions.map(({ rawItem }) => callOf(rawItem));
      if (pending.length === 0) this.#endTurns(({ agent }) => agent === result.lastAgent, "ok");
      this.#endTurns(() => true, "interrupted");
      return pending.length > 0 ? { pending } : { output: result.finalOutput };
    });
    return this.#recording.end(outputs);
  }

  fail(error: unknown): Promise<void> {
    this.#recording.guarded(() => {
      for (const responses of this.#responses.values()) responses.finish({ error });
      this.#endTurns(() => true, "error", error);
    });
    return this.#recording.fail(error);
  }

  #on(runner: Runner, type: string, agent: Agent, rest: unknown[], parent: CallId | undefined): void {
    const model = agent.model || runner.config.model;
    for (const responses of this.#responses.values()) {
      if (responses.parent === parent && responses.agent === agent)
        responses.model = typeof model === "string" ? model : undefined;
      responses.catchUp();
    }
    const own = [...this.#turns].find((turn) => turn.agent === agent && turn.parent === parent);
    if (type === "agent_start") {
      const step = `step_${++this.#turnCount}`;
      this.#turns.add({ agent, parent, step });
      this.#recording.record({ type: "node_started", node: agent.name, step });
    } else if (type === "agent_end") {
      this.#endTurns((turn) => turn === own, "ok", rest[0]);
    } else if (type === "agent_handoff") {
      const next = rest[0] as Agent;
      this.#recording.record({ type: "decision", node: agent.name, choice: next.name, reason: "handoff" });
      this.#endTurns((turn) => turn === own, "ok");
    } else if (type === "agent_tool_start") {
      for (const server of agent.mcpServers) listenToServer(server);
      this.#startCall(...(rest as [Tool, ToolDetails]), parent);
    } else if (type === "agent_tool_end") {
      const [tool, output, { toolCall }] = rest as [Tool, string, ToolDetails];
      const id = idOf(toolCall);
      if (tool.type === "shell") this.#endCall(id, statusOfShell(JSON.parse(output)), JSON.parse(output));
      else if (tool.type === "computer") this.#endCall(id, statusOfComputer(output), output);
      // A watched tool that is still open here gave no result: it timed out, or a guardrail kept it from running.
      else this.#endCall(id, "error", output);
    }
  }

  #startCall(tool: Tool, { toolCall }: ToolDetails, parent: CallId | undefined): void {
    const id = idOf(toolCall);
    const made = [...this.#responses.values()]
      .map((responses) => responses.parent === parent && responses.latest(id))
      .find(Boolean);
    const heard = callOf(toolCall);
    const input = heard.input === "" && made ? callOf(made).input : heard.input;
    const call = { call_id: id, tool: tool.name, input, parent_call_id: parent };
    this.#open.set(id, call);
    this.#heard.add(id);
    this.#recording.called(call);
    this.#watch(tool, id);
  }

  /** The end event has only text, and the same for a failure as for a success. */
  #watch(tool: Tool, id: CallId): void {
    // A call that a guardrail rejects leaves its stand-in unused.
    restoreLast();
    const tell: OnOutcome = (status, output) =>
      this.#recording.guarded(() => this.#endCall(id, this.failedCalls.delete(id) ? "error" : status, output));
    if (tool.type === "apply_patch") standIn(tool, "editor", editorForOutcome(tool.editor, tell));
    if (tool.type !== "function") return;
    const { invoke } = tool;
    standIn(tool, "invoke", (...args) => {
      restoreLast();
      return scope.run({ listener: this, parent: id }, () => invokeForOutcome(() => invoke.apply(tool, args), tell));
    });
  }

  #endCall(id: CallId, status: CallStatus, output: unknown): void {
    const call = this.#open.get(id);
    this.#open.delete(id);
    for (const [state, responses] of this.#responses) {
      if (responses.parent !== id) continue;
      responses.finish(status === "error" ? { error: output } : undefined);
      this.#responses.delete(state);
    }
    this.#endTurns(({ parent }) => parent === id, status === "ok" ? "interrupted" : "error");
    if (call) this.#recording.returned(call, status, output);
  }

  #endTurns(which: (turn: AgentTurn) => boolean, status: CallStatus | "interrupted", output?: unknown): void {
    for (const ended of [...this.#turns].filter(which).reverse()) {
      this.#turns.delete(ended);
      this.#recording.record({ type: "node_ended", node: ended.agent.name, step: ended.step, status, output });
    }
  }
}
