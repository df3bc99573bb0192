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
} from "@langchain/langgraph";
import { type FrameworkCall, type FrameworkRun, parsedIfJson } from "../framework-run.ts";

type Metadata = Record<string, unknown>;

/** One attempt at a node. */
interface NodeRun {
  node: string;
  step: string;
  input: unknown;
  /** The calls that ran inside it, by id, or by the tool's name where there was no id. */
  ran: Set<string>;
  hasSubgraph: boolean;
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
];

export class ProofHandler extends GraphCallbackHandler {
  override name = "RunProof";
  /** Handlers otherwise run in the background, and may not have finished when the graph has. */
  override awaitHandlers = true;
  readonly recording: FrameworkRun;
  readonly #scopes = new Map<string | undefined, CallbackScope>();
  readonly #steps = new Map<string, NodeRun>();
  readonly #models = new Map<string, string | undefined>();
  #rootId: string | undefined;
  #state: unknown;
  #interrupts: GraphInterruptEvent["interrupts"] | undefined;
  #count = 0;

  /** The handler of the live run that a config belongs to. */
  static in(config: RunnableConfig | undefined): ProofHandler | undefined {
    const { callbacks } = config ?? {};
    const handlers: unknown[] | undefined = Array.isArray(callbacks) ? callbacks : callbacks?.handlers;
    return handlers?.find(
      (handler): handler is ProofHandler => handler instanceof ProofHandler && !handler.recording.ended,
    );
  }

  constructor(recording: FrameworkRun) {
    super();
    this.recording = recording;
    // LangChain only logs a handler's exception.
    for (const name of Object.getOwnPropertyNames(ProofHandler.prototype).filter((one) => one.startsWith("handle"))) {
      const handle = (Reflect.get(this, name) as (...args: unknown[]) => void).bind(this);
      Reflect.set(this, name, (...args: unknown[]) => recording.guarded(() => handle(...args)));
    }
  }

  /** The outputs are the final state, with what the run is waiting for if it was interrupted. */
  end(): Promise<void> {
    if (this.#rootId === undefined) this.recording.missed("the graph did not call its callbacks");
    const interrupted = this.#interrupts && { ...(this.#state as object), __interrupt__: this.#interrupts };
    return this.recording.end(interrupted ?? this.#state);
  }

  fail(error: unknown): Promise<void> {
    for (const runId of [...this.#steps.keys()].reverse()) this.#endStep(runId, "interrupted", undefined);
    return this.recording.fail(error);
  }

  override handleChainStart(...args: unknown[]): void {
    const [, input, runId, parentId, tags = [], metadata = {}] = args as ChainStart;
    this.#rootId ??= runId;
    const scope = this.#scopes.get(parentId) ?? {};
    this.#scopes.set(runId, scope);
    const node = metadata.langgraph_node;
    if (typeof node !== "string" || node === "__start__" || !tags.some((tag) => tag.startsWith("graph:step:"))) return;

    if (scope.step) scope.step.hasSubgraph = true;
    const step: NodeRun = { node, step: `step_${++this.#count}`, input, ran: new Set(), hasSubgraph: false };
    this.#scopes.set(runId, { ...scope, step });
    this.#steps.set(runId, step);
    // Only a `Send` has an input of its own. The whole state at every node would grow with the square of the run.
    const sent = (metadata.langgraph_path as unknown[] | undefined)?.[0] === "__pregel_push";
    this.recording.record({ type: "node_started", node, step: step.step, input: sent ? input : undefined });
  }

  override handleChainEnd(output: unknown, runId: string): void {
    if (runId === this.#rootId) this.#state = output;
    const step = this.#steps.get(runId);
    if (step && !step.hasSubgraph) this.#recordRefusals(step, output, this.#scopes.get(runId)?.call);
    this.#endStep(runId, "ok", output);
  }

  override handleChainError(error: Error, runId: string): void {
    if (isParentCommand(error)) this.#endStep(runId, "ok", error.command);
    else this.#endStep(runId, isGraphBubbleUp(error) ? "interrupted" : "error", error);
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
    _metadata?: Metadata,
    runName?: string,
    callId?: string,
  ): void {
    const scope = this.#scopes.get(parentId) ?? {};
    // A tool that hands its config on to another hands on its call's id too.
    const id = callId === scope.call?.call_id ? undefined : callId;
    const call: FrameworkCall = {
      call_id: id ?? runId,
      tool: runName ?? tool.name ?? String(tool.id.at(-1)),
      input: argumentsOf(given),
      parent_call_id: scope.call?.call_id,
    };
    scope.step?.ran.add(id ?? call.tool);
    this.#scopes.set(runId, { ...scope, call });
    this.recording.called(call);
  }

  override handleToolEnd(output: unknown, runId: string): void {
    const call = this.#takeCall(runId);
    if (!call) return;
    // A tool may also answer through a `Command`, among messages that are not its own.
    const own = isCommand(output) ? errorsIn(output).filter((one) => one.tool_call_id === call.call_id) : [];
    if (!ToolMessage.isInstance(output)) this.recording.returned(call, own.length > 0 ? "error" : "ok", output);
    else this.recording.returned(call, output.status === "error" ? "error" : "ok", contentOf(output));
  }

  override handleToolError(error: Error, runId: string): void {
    const call = this.#takeCall(runId);
    if (call && isParentCommand(error)) this.recording.returned(call, "ok", error.command);
    // An interrupted call has no result. It is made again when the run resumes.
    else if (call && !isGraphBubbleUp(error)) this.recording.returned(call, "error", error);
  }

  override handleLLMStart(
    ...[, , runId, , , , metadata]: [unknown, unknown, string, unknown?, unknown?, unknown?, Metadata?]
  ): void {
    this.#models.set(runId, metadata?.ls_model_name as string | undefined);
  }

  override handleLLMEnd({ generations }: LLMResult, runId: string): void {
    for (const [index, { text, message }] of (generations.flat() as ChatGeneration[]).entries()) {
      const { model_name, model }: Metadata = message?.response_metadata ?? {};
      // Each of several candidates carries the whole request's use.
      const usage = index === 0 && AIMessage.isInstance(message) ? message.usage_metadata : undefined;
      this.recording.reply(text, (model_name ?? model ?? this.#models.get(runId)) as string | undefined, {
        input: usage?.input_tokens,
        output: usage?.output_tokens,
        cacheRead: usage?.input_token_details?.cache_read,
        cacheWrite: usage?.input_token_details?.cache_creation,
      });
    }
    this.#models.delete(runId);
  }

  #takeCall(runId: string): FrameworkCall | undefined {
    const call = this.#scopes.get(runId)?.call;
    this.#scopes.delete(runId);
    return call;
  }

  #endStep(runId: string, status: "ok" | "error" | "interrupted", output: unknown): void {
    const step = this.#steps.get(runId);
    this.#steps.delete(runId);
    this.#scopes.delete(runId);
    if (step) this.recording.record({ type: "node_ended", node: step.node, step: step.step, status, output });
  }

  /** An unknown tool and invalid arguments fire no callback: they show only as an error message in a node's output. */
  #recordRefusals({ input, ran }: NodeRun, output: unknown, parent: FrameworkCall | undefined): void {
    const errors = errorsIn(output);
    if (errors.length === 0) return;
    const pending = pendingCalls(input);
    for (const message of errors) {
      const call_id = message.tool_call_id;
      const call = pending.find(({ id }) => id === call_id);
      if (!call || ran.has(call_id) || ran.has(call.name)) continue;
      const refused = { call_id, tool: call.name, input: call.args, parent_call_id: parent?.call_id };
      this.recording.reported(refused, "error", contentOf(message));
    }
  }
}

const contentOf = ({ content, artifact }: ToolMessage): unknown =>
  artifact === undefined ? content : { content, artifact };

/** Arguments that are no object come as text: the string itself, or else their JSON. */
function argumentsOf(given: unknown): unknown {
  const parsed = typeof given === "string" ? parsedIfJson(given) : given;
  return typeof parsed === "object" ? parsed : given;
}

/** The messages in a state, an update or a list of them. LangChain puts a bare value under `input` or `output`. */
function messagesIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(messagesIn);
  if (isCommand(value)) return messagesIn(value.update);
  if (typeof value !== "object" || value === null) return [];
  const { messages, input, output } = value as Metadata;
  const inner = messages ?? input ?? output;
  return inner ? messagesIn(inner) : [value];
}

const errorsIn = (value: unknown): ToolMessage[] =>
  messagesIn(value)
    .filter(ToolMessage.isInstance)
    .filter(({ status }) => status === "error");

/** The calls that a node was given to run: the one sent to it, or those of the last reply that have no answer. */
function pendingCalls(input: unknown): ToolCall[] {
  const sent = (input as { lg_tool_call?: ToolCall } | undefined)?.lg_tool_call;
  if (sent) return [sent];
  const messages = messagesIn(input);
  const last = messages.findLastIndex(AIMessage.isInstance);
  const answers = messages.slice(last).filter(ToolMessage.isInstance);
  const calls = (messages[last] as AIMessage | undefined)?.tool_calls ?? [];
  return calls.filter(({ id }) => !answers.some((answer) => answer.tool_call_id === id));
}
