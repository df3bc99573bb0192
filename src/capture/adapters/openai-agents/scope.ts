// Turns the hooks of a run, or of the agents inside one of its tool calls, into events.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Agent, Model, ModelRequest, Tool } from "@openai/agents";
import type { CallId } from "../../../format/events.ts";
import type { CallStatus, OnOutcome } from "../../library/run.ts";
import type { CallContext } from "../call-context.ts";
import type { EventWriter, FrameworkCall } from "../event-writer.ts";
import type { FrameworkRun } from "../framework-run.ts";
import { type AgentFinder, isAgentTool } from "./installed.ts";
import { callOf, idOf } from "./items.ts";
import { editorForOutcome, invokeForOutcome, statusOfComputer, statusOfShell } from "./outcome.ts";
import { type Ending, type ModelReply, Responses } from "./responses.ts";
import { type AgentData, type AnySpan, agentOf, type DueSpans, type Moment } from "./spans.ts";
import { Stranger } from "./strangers.ts";
import { standIn } from "./watches.ts";

export const currentScope = new AsyncLocalStorage<Scope | undefined>();

/** What all the scopes of one run share. */
interface ScopeListener {
  readonly recording: FrameworkRun;
  readonly resumed: Responses;
  readonly findAgent: AgentFinder;
  readonly spans: DueSpans;
  nextStep(): string;
  follow(agent: Agent): void;
  recognise(agent: Agent): void;
  isStranger(agent: AgentData): boolean;
  watchModel(model: Model): void;
}

/** An agent at work. Several can be at once, since a guardrail or a tool may run another agent. */
type AgentTurn = { agent: Agent; step: string };

type OpenCall = { call: FrameworkCall; inside: Scope };

/** Call ids are kept by scope, since each model numbers its own. */
export class Scope {
  readonly listener: ScopeListener;
  readonly responses: Responses;
  /** The model that each agent asked for. A streamed response does not say which one answered. */
  readonly modelNames = new Map<string | undefined, string | undefined>();
  /** Whether an MCP server answered with an error inside this call. */
  mcpFailed = false;
  readonly #recording: EventWriter;
  readonly #context: CallContext | undefined;
  /** The agent that made the call, and those that have been at work inside it. */
  readonly #noticed = new Set([undefined, agentOf()]);
  readonly #parent: CallId | undefined;
  readonly #strangers = new Map<AgentData, Stranger>();
  readonly #open = new Map<CallId, OpenCall>();
  readonly #inner: Scope[] = [];
  readonly #turns = new Set<AgentTurn>();
  readonly #agents = new Set<Agent>();
  #failure: Ending["failure"];
  /** The name of the `asTool` tool that this is inside, once it is invoked. */
  #agentTool: string | undefined;

  constructor(listener: ScopeListener, parent: CallId | undefined, context?: CallContext) {
    this.listener = listener;
    this.#context = context;
    this.#recording = context ?? listener.recording;
    this.#parent = parent;
    this.responses = new Responses(this.#recording, parent);
  }

  /** An agent is at work here, or was at the time `at`. */
  notice(agent = agentOf(), at?: number): void {
    if (!this.#noticed.has(agent)) this.#context?.began();
    this.#noticed.add(agent);
    this.#context?.heard(at);
  }

  spanHeard(span: AnySpan, moment: Moment): void {
    // An agent's span may end just after the call that awaited it.
    if (moment === "startedAt" || span.spanData.type === "function")
      this.notice(agentOf(span), Date.parse(span[moment] ?? ""));
    if (this.listener.recording.ended) return;
    this.listener.spans.hear(span, moment);
    this.#stranger(agentOf(span))?.hear(span);
  }

  agentStarted(agent: Agent): void {
    const step = this.listener.nextStep();
    this.#turns.add({ agent, step });
    this.#recording.record({ type: "node_started", node: agent.name, step });
    this.#meet(agent);
  }

  agentEnded(agent: Agent, output?: unknown): void {
    const own = [...this.#turns].find((turn) => turn.agent === agent);
    if (own) this.#endTurn(own, "ok", output);
    this.#meet(agent);
  }

  handedOff(agent: Agent, next: Agent): void {
    this.#recording.record({ type: "decision", node: agent.name, choice: next.name, reason: "handoff" });
    this.agentEnded(agent);
    this.listener.follow(next);
  }

  /** Returns what to tell the response to. */
  requested(request: ModelRequest): (reply: ModelReply) => void {
    this.notice();
    const model = this.modelNames.get(agentOf()?.name);
    const stranger = this.#stranger(agentOf());
    this.listener.spans.expectCurrent();
    if (!stranger)
      this.#recording.guarded(() => {
        for (const responses of [this.responses, this.listener.resumed]) responses.readRefusals(request);
      });
    return (reply) => {
      this.#context?.heard();
      this.#recording.guarded(() => (stranger ?? this.responses).record(request, reply, model));
    };
  }

  toolStarted(agent: Agent, tool: Tool, toolCall: object): void {
    const id = idOf(toolCall);
    const made = this.responses.take(id) ?? this.listener.resumed.take(id);
    const heard = callOf(toolCall);
    // The SDK blanks invalid arguments in its hooks.
    const input = heard.input === "" && made ? made.input : heard.input;
    const call = { call_id: id, tool: tool.name, input, parent_call_id: this.#parent };
    const context = (this.#context ?? this.listener.recording).inside(tool.name);
    const open = { call, inside: new Scope(this.listener, id, context) };
    this.#open.set(id, open);
    this.#inner.push(open.inside);
    this.#recording.called(call);
    this.#watch(tool, open);
    this.#meet(agent);
  }

  toolEnded(tool: Tool, toolCall: object, output: string): void {
    const open = this.#open.get(idOf(toolCall));
    if (!open) return;
    if (tool.type === "shell") this.#endCall(open, statusOfShell(JSON.parse(output)), JSON.parse(output));
    else if (tool.type === "computer") this.#endCall(open, statusOfComputer(output), output);
    // A watched tool that is still open here gave no result: it timed out, or a guardrail kept it from running.
    else this.#endCall(open, "error", output);
  }

  /** Records the calls that never started, here and inside. */
  finish({ answers, awaited, failure }: Ending): void {
    for (const inner of this.#inner) inner.finish({ awaited, failure: inner.#failure ?? failure });
    this.responses.finish({ answers, awaited, failure });
    for (const agent of this.#strangers.keys()) this.#stranger(agent)?.finish(agent);
    if (this.#agentTool && this.#agents.size + this.#strangers.size === 0)
      this.#recording.missed(
        `the agent behind the tool ${this.#agentTool} was not found. List it in the option "agents"`,
      );
  }

  endTurns(status: "error" | "interrupted", output?: unknown): void {
    for (const inner of this.#inner) inner.endTurns(status, output);
    for (const turn of [...this.#turns].reverse()) this.#endTurn(turn, status, output);
  }

  /** A followed agent is one too, from its span until its first hook. */
  #stranger(agent: AgentData | undefined): Stranger | undefined {
    if (!agent || !this.listener.isStranger(agent)) return undefined;
    if (!this.#strangers.has(agent)) this.#strangers.set(agent, new Stranger(this.#recording, this.#parent));
    return this.#strangers.get(agent);
  }

  /** An agent's model and servers may have changed since it was first followed. */
  #meet(agent: Agent): void {
    this.#agents.add(agent);
    this.listener.recognise(agent);
    this.listener.follow(agent);
  }

  /** The end hook has only text, and the same for a failure as for a success. */
  #watch(tool: Tool, open: OpenCall): void {
    const { inside } = open;
    const tell: OnOutcome = (status, output) =>
      this.#recording.guarded(() => this.#endCall(open, inside.mcpFailed ? "error" : status, output));
    if (tool.type === "apply_patch") standIn(tool, "editor", (editor) => editorForOutcome(editor, tell));
    if (tool.type !== "function") return;

    const agent = this.listener.findAgent(tool);
    if (agent) this.listener.follow(agent);
    standIn(tool, "invoke", (invoke, restore) => (...args) => {
      // A call that a guardrail rejects leaves this unused, and another run may then come to it in the same tick.
      if (currentScope.getStore() !== this) return invoke.apply(tool, args);
      restore();
      if (!agent && isAgentTool(tool)) inside.#agentTool = tool.name;
      return currentScope.run(inside, () => invokeForOutcome(() => invoke.apply(tool, args), tell));
    });
  }

  #endCall(open: OpenCall, status: CallStatus, output: unknown): void {
    const { call, inside } = open;
    if (this.#open.get(call.call_id) !== open) return;
    this.#open.delete(call.call_id);
    if (status === "error") inside.#failure = { error: output };
    inside.#checkHostedTools();
    inside.endTurns(status === "ok" ? "interrupted" : "error");
    inside.#context?.close(status);
    this.#recording.returned(call, status, output);
  }

  /** An agent that runs on a provider or a model of its own `runConfig` shows the calls that it makes, but no others. */
  #checkHostedTools(): void {
    const agent = [...this.#agents].find(({ tools }) => tools.some(isHosted));
    if (agent && !this.responses.asked)
      this.#recording.missed(`the hosted tools of the agent ${agent.name} cannot be seen. Set its "model" to a Model`);
  }

  #endTurn(turn: AgentTurn, status: CallStatus | "interrupted", output: unknown): void {
    this.#turns.delete(turn);
    this.#recording.record({ type: "node_ended", node: turn.agent.name, step: turn.step, status, output });
  }
}

const isHosted = (tool: Tool): boolean => tool.type === "hosted_tool" || (tool.type === "shell" && !tool.shell);
