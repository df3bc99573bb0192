// Turns one run's callbacks into events. Subgraphs, tools and models inherit the handler.
import { AIMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { ChatGeneration, LLMResult } from "@langchain/core/outputs";
import type { RunnableConfig } from "@langchain/core/runnables";
import {
  GraphCallbackHandler,
  type GraphInterruptEvent,
  isCommand,
  isGraphBubbleUp,
  isParentCommand,
  START,
} from "@langchain/langgraph";
import type { EventWriter, FrameworkCall } from "../event-writer.ts";
import { type FrameworkRun, parsedIfJson } from "../framework-run.ts";
import { Contexts } from "./contexts.ts";
import { answersIn, contentOf, pendingCalls, sentCall } from "./messages.ts";
import { readAhead } from "./read-ahead.ts";
import {
  type Builder,
  type ChainRun,
  commandDecisions,
  type Decision,
  type Edge,
  edgeDecision,
  edgeDecisions,
  edgesOf,
} from "./routing.ts";

type Metadata = Record<string, unknown>;

/** One attempt at a node. */
interface NodeRun {
  node: string;
  /** The start of a graph is routed from as a node is, but is no step. */
  step: string | undefined;
  input: unknown;
  /** That of its graph, if known. */
  builder: Builder | undefined;
  /** Names the task, and so the `Command` that a subgraph sends to it. */
  namespace: unknown;
  /** The tool call that its graph runs inside. */
  call: FrameworkCall | undefined;
  /** The calls inside it that have not ended. */
  running: Set<FrameworkCall>;
  chains: ChainRun[];
  /** The tools that ran inside it without a call's id. */
  ranByName: Set<string>;
  hasSubgraph: boolean;
  /** What its own events are written to. */
  writer: EventWriter;
}

/** What a chain, tool or model runs inside. */
type CallbackScope = { step?: NodeRun; call?: FrameworkCall };

/** The order in which `handleChainStart` gets its arguments, which is not the one that LangChain's types declare. */
type ChainStart = [
  chain: unknown,
  input: unknown,
  runId: string,
  parentId?: string,
  tags?: string[],
  metadata?: Metadata,
  runType?: string,
  name?: string,
];

export class ProofHandler extends GraphCallbackHandler {
  override name = "RunProof";
  /** Handlers otherwise run in the background, and may not have finished when the graph has. */
  override awaitHandlers = true;
  readonly recording: FrameworkRun;
  readonly contexts: Contexts;
  readonly #scopes = new Map<string | undefined, CallbackScope>();
  readonly #steps = new Map<string, NodeRun>();
  readonly #models = new Map<string, string | undefined>();
  /** By the id of a graph's run. */
  readonly #builders = new Map<string | undefined, Builder | undefined>();
  /** By the id of a chain that may be an edge, what takes its output. */
  readonly #chains = new Map<string, (output: unknown) => void>();
  /** By namespace, the edges of a node that a subgraph's `Command` ended. They run afterwards, tagged as the node was. */
  readonly #commanded = new Map<unknown, Edge[]>();
  /** The ids of the calls that ran, until a node passes on their answers. */
  readonly #ran = new Set<string>();
  /** How many wrapped graphs are running inside this run. */
  #joined = 0;
  /** Whether the run's own graph is done, and only those are awaited. */
  #returned = false;
  #rootId: string | undefined;
  #state: unknown;
  #interrupts: GraphInterruptEvent["interrupts"] | undefined;
  #count = 0;

  /** The handlers of the runs that a config comes from. */
  static in(config: RunnableConfig | undefined): ProofHandler[] {
    const { callbacks } = config ?? {};
    const handlers: unknown[] | undefined = Array.isArray(callbacks) ? callbacks : callbacks?.handlers;
    return handlers?.filter((handler) => handler instanceof ProofHandler) ?? [];
  }

  constructor(recording: FrameworkRun) {
    super();
    this.recording = recording;
    this.contexts = new Contexts(recording);
    // LangChain only logs a handler's exception.
    for (const name of Object.getOwnPropertyNames(ProofHandler.prototype).filter((one) => one.startsWith("handle"))) {
      const handle = (Reflect.get(this, name) as (...args: unknown[]) => void).bind(this);
      Reflect.set(this, name, (...args: unknown[]) => recording.guarded(() => handle(...args)));
    }
  }

  /** A callback for one run of a graph, which tells this handler whose nodes that run's are. */
  introducing(builder: Builder | undefined): { awaitHandlers: boolean; handleChainStart(...args: unknown[]): void } {
    let first: unknown;
    const handleChainStart = (...[, , runId]: unknown[]): void => {
      first ??= runId;
      if (runId === first) this.#builders.set(runId as string, builder);
    };
    return { awaitHandlers: true, handleChainStart };
  }

  /** Passes on the run of a wrapped graph inside this one, and keeps the proof open until it is over. */
  joining(run: AsyncGenerator<unknown>): AsyncGenerator<unknown> {
    this.#joined++;
    return readAhead(run, async () => {
      this.#joined--;
      if (this.#returned) await this.end();
    });
  }

  /**
   * The outputs are the final state, with what the run is waiting for if it was interrupted. A graph that was left
   * running in the background delays the proof, but not the caller.
   */
  async end(): Promise<void> {
    this.#returned = true;
    if (this.#joined > 0) return;
    if (this.#steps.size > 0) this.recording.missed("a graph that it started was still running at its end");
    this.#interruptSteps();
    if (this.#rootId === undefined) this.recording.missed("the graph did not call its callbacks");
    const interrupted = this.#interrupts && { ...(this.#state as object), __interrupt__: this.#interrupts };
    return this.recording.end(interrupted ?? this.#state);
  }

  fail(error: unknown): Promise<void> {
    this.#interruptSteps();
    return this.recording.fail(error);
  }

  override handleChainStart(...args: unknown[]): void {
    const [, input, runId, parentId, tags = [], metadata = {}, , name] = args as ChainStart;
    this.#rootId ??= runId;
    const scope = this.#scopeOf(parentId, metadata);
    this.#scopes.set(runId, scope);
    const { langgraph_node: node, langgraph_checkpoint_ns: namespace } = metadata;
    const isNode = typeof node === "string" && tags.some((tag) => tag.startsWith("graph:step:"));
    const writer = this.contexts.started(runId, parentId, namesOf(scope, metadata), isNode);
    if (!isNode) {
      const parent = this.#steps.get(parentId ?? "");
      if (parent) this.#startChain(parent, runId, name);
      return;
    }
    const commanded = this.#commanded.get(namespace);
    if (commanded) {
      const edge = commanded.shift();
      if (edge) this.#chains.set(runId, (output) => recordDecisions({ node, writer }, [edgeDecision(edge, output)]));
      return;
    }

    if (scope.step && scope.step.call === scope.call) scope.step.hasSubgraph = true;
    const step: NodeRun = {
      node,
      step: node === START ? undefined : `step_${++this.#count}`,
      input,
      builder: this.#builders.get(parentId),
      namespace,
      call: scope.call,
      running: new Set(),
      chains: [],
      ranByName: new Set(),
      hasSubgraph: false,
      writer,
    };
    this.contexts.open(runId, namespace);
    this.#scopes.set(runId, { ...scope, step });
    this.#steps.set(runId, step);
    // Only a `Send` has an input of its own. The whole state at every node would grow with the square of the run.
    const sent = (metadata.langgraph_path as unknown[] | undefined)?.[0] === "__pregel_push";
    if (step.step) writer.record({ type: "node_started", node, step: step.step, input: sent ? input : undefined });
  }

  override handleChainEnd(output: unknown, runId: string): void {
    this.contexts.heard(runId);
    if (runId === this.#rootId) this.#state = output;
    this.#chains.get(runId)?.(output);
    const step = this.#steps.get(runId);
    if (step?.step) {
      this.#recordAnswered(step, output);
      recordDecisions(step, commandDecisions(output));
    }
    if (step) recordDecisions(step, edgeDecisions(edgesOf(step.builder, step.node), step.chains));
    this.#endStep(runId, "ok", output);
  }

  override handleChainError(error: Error, runId: string): void {
    this.contexts.heard(runId);
    const step = this.#steps.get(runId);
    if (isParentCommand(error)) {
      if (step && error.command.graph === step.namespace) {
        recordDecisions(step, commandDecisions(error.command));
        this.#commanded.set(step.namespace, edgesOf(step.builder, step.node));
      }
      this.#endStep(runId, "ok", error.command);
    } else if (isGraphBubbleUp(error)) this.#endStep(runId, "interrupted", error);
    else {
      // Middleware can throw before the tool starts.
      const sent = sentCall(step?.input);
      if (step && sent && !this.#hasRun(step, sent)) step.writer.reported(callOf(sent, step), "error", error);
      this.#endStep(runId, "error", error);
    }
  }

  override handleInterrupt({ runId, interrupts }: GraphInterruptEvent): void {
    if (runId === this.#rootId) this.#interrupts = interrupts;
  }

  override handleToolStart(
    tool: { id: string[]; name?: string },
    given: unknown,
    runId: string,
    parentId?: string,
    _tags?: string[],
    metadata?: Metadata,
    runName?: string,
    callId?: string,
  ): void {
    const scope = this.#scopeOf(parentId, metadata);
    // A tool that hands its config on to another hands on its call's id too. A graph inside it has ids of its own.
    const id = callId === scope.call?.call_id && scope.step?.call !== scope.call ? undefined : callId;
    const call: FrameworkCall = {
      call_id: id ?? runId,
      tool: runName ?? tool.name ?? String(tool.id.at(-1)),
      input: argumentsOf(given),
      parent_call_id: scope.call?.call_id,
    };
    if (id === undefined) scope.step?.ranByName.add(call.tool);
    else this.#ran.add(ranKey(id, scope.call));
    scope.step?.running.add(call);
    this.#scopes.set(runId, { ...scope, call });
    this.contexts.started(runId, parentId, namesOf(scope, metadata)).called(call);
    this.contexts.open(runId, call, call.tool);
  }

  override handleToolEnd(output: unknown, runId: string): void {
    const [call, writer] = [this.#takeCall(runId, "ok"), this.contexts.heard(runId)];
    if (!call) return;
    // A tool may also answer through a `Command`, among messages that are not its own.
    const own = isCommand(output) ? answersIn(output).find((one) => one.tool_call_id === call.call_id) : undefined;
    if (!ToolMessage.isInstance(output)) writer.returned(call, own?.status === "error" ? "error" : "ok", output);
    else writer.returned(call, output.status === "error" ? "error" : "ok", contentOf(output));
  }

  override handleToolError(error: Error, runId: string): void {
    const [call, writer] = [this.#takeCall(runId, "error"), this.contexts.heard(runId)];
    if (call && isParentCommand(error)) writer.returned(call, "ok", error.command);
    // An interrupted call has no result. It is made again when the run resumes.
    else if (call && !isGraphBubbleUp(error)) writer.returned(call, "error", error);
  }

  override handleLLMStart(
    ...[, , runId, parentId, , , metadata]: [unknown, unknown, string, string?, unknown?, unknown?, Metadata?]
  ): void {
    this.contexts.started(runId, parentId, namesOf(this.#scopeOf(parentId, metadata), metadata));
    this.#models.set(runId, metadata?.ls_model_name as string | undefined);
  }

  override handleLLMEnd({ generations }: LLMResult, runId: string): void {
    const writer = this.contexts.heard(runId);
    for (const [index, { text, message }] of (generations.flat() as ChatGeneration[]).entries()) {
      const { model_name, model }: Metadata = message?.response_metadata ?? {};
      // Each of several candidates carries the whole request's use.
      const usage = index === 0 && AIMessage.isInstance(message) ? message.usage_metadata : undefined;
      writer.reply(text, (model_name ?? model ?? this.#models.get(runId)) as string | undefined, {
        input: usage?.input_tokens,
        output: usage?.output_tokens,
        cacheRead: usage?.input_token_details?.cache_read,
        cacheWrite: usage?.input_token_details?.cache_creation,
      });
    }
    this.#models.delete(runId);
  }

  /** What is given other callbacks loses its parent's id, but its metadata still names the node that it runs inside. */
  #scopeOf(parentId: string | undefined, metadata: Metadata = {}): CallbackScope {
    const known = this.#scopes.get(parentId);
    if (known) return known;
    const step = [...this.#steps.values()].findLast(({ namespace }) => namespace === namespaceOf(metadata));
    const [call, another] = step?.running ?? [];
    return another ? { call: step?.call } : { step, call: call ?? step?.call };
  }

  #takeCall(runId: string, status: "ok" | "error"): FrameworkCall | undefined {
    this.contexts.close(runId, status);
    const { call, step } = this.#scopes.get(runId) ?? {};
    if (call) step?.running.delete(call);
    this.#scopes.delete(runId);
    return call;
  }

  #startChain(step: NodeRun, runId: string, name: string | undefined): void {
    const chain = { name };
    this.#chains.set(runId, (output) => Object.assign(chain, { output }));
    // A node that is itself a graph runs as its first chain.
    const subgraph = step.builder?.nodes[step.node]?.runnable?.builder;
    if (step.chains.push(chain) === 1 && subgraph) this.#builders.set(runId, subgraph);
  }

  #endStep(runId: string, status: "ok" | "error" | "interrupted", output: unknown): void {
    const step = this.#steps.get(runId);
    for (const known of [this.#steps, this.#scopes, this.#chains, this.#builders]) known.delete(runId);
    this.contexts.close(runId, status === "ok" ? status : "error");
    if (step?.step) step.writer.record({ type: "node_ended", node: step.node, step: step.step, status, output });
  }

  #interruptSteps(): void {
    for (const runId of [...this.#steps.keys()].reverse()) this.#endStep(runId, "interrupted", undefined);
  }

  /**
   * A call that a node or middleware answers itself fires no callback, and shows only as a message in the node's output.
   * Unless that is an error, nothing says whether the call was carried out or turned down, so it gets no result.
   */
  #recordAnswered(step: NodeRun, output: unknown): void {
    const answers = step.hasSubgraph ? [] : answersIn(output);
    if (answers.length === 0) return;
    for (const call of pendingCalls(step.input)) {
      const answer = answers.findLast(({ tool_call_id }) => tool_call_id === call.id);
      if (!answer) continue;
      if (this.#hasRun(step, call)) this.#ran.delete(ranKey(call.id, step.call));
      else if (answer.status === "error") step.writer.reported(callOf(call, step), "error", contentOf(answer));
      else step.writer.called(callOf(call, step));
    }
  }

  #hasRun(step: NodeRun, { id, name }: ToolCall): boolean {
    return this.#ran.has(ranKey(id, step.call)) || step.ranByName.has(name);
  }
}

function recordDecisions({ node, writer }: Pick<NodeRun, "node" | "writer">, decisions: Decision[]): void {
  for (const decision of decisions) writer.record({ type: "decision", node, ...decision });
}

const namespaceOf = (metadata: Metadata = {}): unknown => metadata.langgraph_checkpoint_ns ?? metadata.checkpoint_ns;

const namesOf = ({ call }: CallbackScope, metadata?: Metadata): unknown[] => [call, namespaceOf(metadata)];

/** The model of an agent inside a tool numbers its own calls. */
const ranKey = (id: string | undefined, parent: FrameworkCall | undefined): string =>
  JSON.stringify([id, parent?.call_id]);

const callOf = ({ id, name, args }: ToolCall, step: NodeRun): FrameworkCall => ({
  call_id: id ?? null,
  tool: name,
  input: args,
  parent_call_id: step.call?.call_id,
});

/** Arguments that are no object come as text: the string itself, or else their JSON. */
function argumentsOf(given: unknown): unknown {
  const parsed = typeof given === "string" ? parsedIfJson(given) : given;
  return typeof parsed === "object" ? parsed : given;
}
