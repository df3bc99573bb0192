// Turns a run's events and its result into ours.
import { AsyncLocalStorage } from "node:async_hooks";
import { type Agent, type FunctionTool, Runner, RunState, type Tool } from "@openai/agents";
import type { CallId } from "../../events/event.ts";
import type { Call, Recording } from "../recording.ts";
import { callOf, idOf } from "./items.ts";
import { invokeForOutcome } from "./outcome.ts";
import { Responses, type Result, type State } from "./responses.ts";

type Details = { toolCall: object };

/** The recorded run that the current code belongs to, and the tool call that it is inside. */
const scope = new AsyncLocalStorage<{ listener: Listener; parent?: CallId }>();

// The runners behind `run()` and `agent.asTool()` are out of reach, so this listens to all runners at once.
const { emit } = Runner.prototype;
Runner.prototype.emit = function (this: Runner, type, ...args) {
  const current = scope.getStore();
  current?.listener.on(this, type, args, current.parent);
  return Reflect.apply(emit, this, [type, ...args]);
};

// A run hands over its state only if it succeeds, but calls this on it before each turn, with tracing on or off.
const { setCurrentAgentSpan } = RunState.prototype;
RunState.prototype.setCurrentAgentSpan = function (this: State, span) {
  const current = scope.getStore();
  current?.listener.follow(this, current.parent);
  setCurrentAgentSpan.call(this, span);
};

let restoreLast = (): void => {};

export class Listener {
  readonly #recording: Recording;
  readonly #responses = new Map<State, Responses>();
  readonly #open = new Map<CallId, Call>();
  readonly #heard = new Set<CallId>();
  /** The agent at work: the run's own, and one inside each call of an agent as a tool. */
  readonly #agents = new Map<CallId | undefined, { node: string; step: string }>();
  #steps = 0;

  constructor(recording: Recording) {
    this.#recording = recording;
  }

  hear<Value>(run: () => Value): Value {
    return scope.run({ listener: this }, run);
  }

  follow(state: State, parent?: CallId): void {
    if (!this.#responses.has(state)) this.#responses.set(state, new Responses(this.#recording, state, parent));
  }

  on(runner: Runner, type: string, [, agent, ...rest]: unknown[], parent: CallId | undefined): void {
    const model = (agent as Agent).model || runner.config.model;
    for (const responses of this.#responses.values()) {
      if (responses.parent === parent) responses.model = typeof model === "string" ? model : undefined;
      responses.catchUp();
    }
    if (type === "agent_start") {
      this.#endAgent(parent, "ok");
      const step = { node: (agent as Agent).name, step: `step_${++this.#steps}` };
      this.#agents.set(parent, step);
      this.#recording.record({ type: "node_started", ...step });
    } else if (type === "agent_end") {
      this.#endAgent(parent, "ok", rest[0]);
    } else if (type === "agent_handoff") {
      const [node, choice] = [(agent as Agent).name, (rest[0] as Agent).name];
      this.#recording.record({ type: "decision", node, choice, reason: "handoff" });
      this.#endAgent(parent, "ok");
    } else if (type === "agent_tool_start") {
      this.#startCall(...(rest as [Tool, Details]), parent);
    } else if (type === "agent_tool_end") {
      // A function that is still open here gave no result: it timed out, or a guardrail kept it from running.
      const [tool, output, { toolCall }] = rest as [Tool, string, Details];
      this.#endCall(idOf(toolCall), tool.type === "function" ? "error" : "ok", output);
    }
  }

  end(result: Pick<Result, "interruptions" | "finalOutput">): Promise<void> {
    for (const responses of this.#responses.values()) responses.finish(this.#heard);
    const pending = result.interruptions.map(({ rawItem }) => callOf(rawItem));
    this.#endAgent(undefined, pending.length > 0 ? "interrupted" : "ok");
    return this.#recording.end(pending.length > 0 ? { pending } : { output: result.finalOutput });
  }

  fail(error: unknown): Promise<void> {
    for (const responses of this.#responses.values()) responses.finish(this.#heard, { error });
    for (const parent of [...this.#agents.keys()].reverse()) this.#endAgent(parent, "error", error);
    return this.#recording.fail(error);
  }

  #startCall(tool: Tool, { toolCall }: Details, parent: CallId | undefined): void {
    const id = idOf(toolCall);
    const made = [...this.#responses.values()].findLast((responses) => responses.parent === parent)?.latest(id);
    const heard = callOf(toolCall);
    const input = heard.input === "" && made ? callOf(made).input : heard.input;
    const call = { call_id: id, tool: tool.name, input, parent_call_id: parent };
    this.#open.set(id, call);
    this.#heard.add(id);
    this.#recording.called(call);
    if (tool.type === "function") this.#watchOnce(tool, id);
  }

  /**
   * The end event has only text, and the same for a failure as for a success, so this stands in for `invoke`. The SDK
   * finds a tool's validation by that function's identity: it is put back within this tick, in which the call is made.
   */
  #watchOnce(tool: Pick<FunctionTool, "invoke">, id: CallId): void {
    // A call that a guardrail rejects leaves its stand-in unused.
    restoreLast();
    const { invoke } = tool;
    const restore = (): void => void (tool.invoke === watcher && Reflect.set(tool, "invoke", invoke));
    restoreLast = restore;
    const watcher: typeof invoke = (...args) => {
      restore();
      const settle = (status: "ok" | "error", output: unknown): void => this.#endCall(id, status, output);
      return scope.run({ listener: this, parent: id }, () => invokeForOutcome(() => invoke.apply(tool, args), settle));
    };
    if (Reflect.set(tool, "invoke", watcher)) queueMicrotask(restore);
  }

  #endCall(id: CallId, status: "ok" | "error", output: unknown): void {
    const call = this.#open.get(id);
    this.#open.delete(id);
    for (const [state, responses] of this.#responses) {
      if (responses.parent !== id) continue;
      responses.finish(this.#heard, status === "error" ? { error: output } : undefined);
      this.#responses.delete(state);
    }
    this.#endAgent(id, status === "ok" ? "interrupted" : "error");
    if (call) this.#recording.returned(call, status, output);
  }

  #endAgent(parent: CallId | undefined, status: "ok" | "error" | "interrupted", output?: unknown): void {
    const step = this.#agents.get(parent);
    this.#agents.delete(parent);
    if (step) this.#recording.record({ type: "node_ended", ...step, status, output });
  }
}
