// One call of the SDK, from its start to its proof.
import { isDeepStrictEqual } from "node:util";
import type { ContentPart, LanguageModelUsage, ModelMessage, StreamTextTransform, TextStreamPart, ToolSet } from "ai";
import { type CallStatus, type OnOutcome, withOutcome } from "../../library/run.ts";
import { ABANDONED, type FrameworkCall, FrameworkRun, type ProofOptions } from "../framework-run.ts";
import type { CallSettings, Hooks, Step } from "./hooks.ts";
import type { ToolCall } from "./inner-calls.ts";

/** Makes the SDK's own call, with the hooks added to its settings. */
export type SdkCall = (settings: CallSettings, hooks: Hooks) => object;

type PartOfSdk7 =
  | { type: "steering-message"; message: ModelMessage }
  | { type: "tool-approval-response"; toolCall: ToolCall; approved: boolean; reason?: string };
type Part = ContentPart<ToolSet> | TextStreamPart<ToolSet> | PartOfSdk7;

/** The SDK does not say when a reader leaves a stream unfinished, so the run fails when the result is collected. */
const unreachable = new FinalizationRegistry<GenerationListener>((listener) => void listener.fail(ABANDONED));

const callOf = ({ toolCallId, toolName, input }: ToolCall): FrameworkCall => ({
  call_id: toolCallId ?? null,
  tool: toolName,
  input,
});

export class GenerationListener implements Hooks {
  readonly #options: ProofOptions;
  readonly #prompt: unknown;
  readonly #signal: AbortSignal | undefined;
  readonly #abort = (): void => void this.fail(this.#signal?.reason);
  /** The run starts with the SDK's first hook, which has what an agent adds to a call, or else with the call's end. */
  #starting: Promise<FrameworkRun> | undefined;
  /** The SDK waits for `started`, so this is there for every later hook. */
  #recording: FrameworkRun | undefined;
  #instructions: unknown;
  readonly #running = new Set<ToolCall>();
  /** The calls that the hooks have recorded, so that their results in a step are not recorded again. */
  readonly #ran = new Set<string>();
  /** Calls with no result yet: at the end, those left to the caller to approve or run. */
  readonly #pending = new Map<string, FrameworkCall>();
  #streamed = false;
  #streamIsOver = false;
  #failure: unknown;
  #text = "";
  #lastText = "";

  constructor({ instructions, system, prompt, messages, abortSignal }: CallSettings, options: ProofOptions) {
    const asked = prompt ?? messages;
    // A caller may add to its list of messages as soon as `streamText` has returned.
    this.#prompt = Array.isArray(asked) ? [...asked] : asked;
    this.#instructions = instructions ?? system;
    this.#options = options;
    this.#signal = abortSignal;
  }

  async generate(settings: CallSettings, call: SdkCall): Promise<object> {
    try {
      const result = await call(settings, this);
      await this.#end();
      return result;
    } catch (error) {
      await this.fail(error);
      throw error;
    }
  }

  stream(settings: CallSettings, call: SdkCall): object {
    this.#streamed = true;
    this.#signal?.addEventListener("abort", this.#abort);
    const theirs = [settings.experimental_transform ?? []].flat().map((transform) => this.#hearingStop(transform));
    return withOutcome(
      () => call({ ...settings, experimental_transform: [() => this.#transform(), ...theirs] }, this),
      (status, output) => (status === "ok" ? unreachable.register(output as object, this) : this.fail(output)),
    );
  }

  async fail(error: unknown): Promise<void> {
    this.#signal?.removeEventListener("abort", this.#abort);
    await (await this.#start()).fail(error);
  }

  async started(instructions: unknown, metadata: Record<string, unknown>): Promise<void> {
    this.#instructions = instructions;
    this.#recording = await this.#start(metadata);
  }

  /** `prepareStep` can give the model other instructions than those that the run began with. */
  stepStarted(instructions: unknown): void {
    if (isDeepStrictEqual(instructions, this.#instructions)) return;
    this.#instructions = instructions;
    this.#recording?.record({ type: "message", role: "system", text: instructions ?? "" });
  }

  called(call: ToolCall): void {
    this.#running.add(call);
    this.#ran.add(call.toolCallId);
    this.#recording?.called(callOf(call), call);
  }

  returned(call: ToolCall, status: CallStatus, output: unknown): void {
    this.#running.delete(call);
    this.#recording?.guarded(() => this.#recording!.returned(callOf(call), status, output, call));
  }

  entered(call: ToolCall, callers: readonly string[]): OnOutcome | undefined {
    const running = [...this.#running];
    if (running.some(({ toolCallId, toolName }) => toolCallId === call.toolCallId && toolName === call.toolName))
      return;
    const [parent, another] = running.filter(({ toolName }) => callers.includes(toolName));
    this.#recording?.called({ ...callOf(call), parent_call_id: another ? undefined : parent?.toolCallId }, call);
    return (status, output) => this.returned(call, status, output);
  }

  stepEnded({ content, response, usage, experimental_steeringMessages: steering = [] }: Step): void {
    if (this.#streamed) return;
    for (const message of steering) this.#hear({ type: "steering-message", message });
    for (const part of content) this.#hear(part);
    this.#recording?.guarded(() => this.#endStep(this.#recording!, response.modelId, usage));
  }

  #start(metadata: Record<string, unknown> = {}): Promise<FrameworkRun> {
    const [system, prompt] = [this.#instructions, this.#prompt];
    const given = Object.entries(metadata).filter(([, value]) => value !== undefined);
    this.#starting ??= FrameworkRun.start("ai-sdk", system === undefined ? prompt : { system, prompt }, this.#options, {
      metadata: Object.fromEntries(given),
    });
    return this.#starting;
  }

  async #end(): Promise<void> {
    this.#signal?.removeEventListener("abort", this.#abort);
    const pending = [...this.#pending].flatMap(([id, call]) => (this.#ran.has(id) ? [] : call));
    const recording = await this.#start();
    if (!this.#recording) recording.missed("the SDK did not call its hooks");
    await recording.end({ text: this.#lastText, pending: pending.length > 0 ? pending : undefined });
  }

  /** A transform sees errors and aborts, which no hook of SDK 6 does, and its `flush` holds back the stream's end. */
  #transform(): TransformStream {
    let last: Part["type"] | undefined;
    const transformer = {
      transform: (part: Part, out: TransformStreamDefaultController) => {
        last = part.type;
        if (part.type === "finish" || part.type === "abort") this.#streamIsOver = true;
        if (part.type === "error") this.#failure ??= part.error ?? new Error("The stream reported an error");
        else if (part.type === "abort") this.#failure ??= new DOMException(part.reason, "AbortError");
        else this.#hear(part);
        out.enqueue(part);
      },
      flush: () => {
        if (!this.#streamIsOver && last !== "error") return this.#dropAttempt();
        return this.#failure === undefined ? this.#end() : this.fail(this.#failure);
      },
      cancel: (reason: unknown) => this.fail(reason ?? ABANDONED),
    };
    return new TransformStream(transformer);
  }

  /** SDK 7 ends its transforms, and makes new ones, when it asks the model for the same step again. */
  #dropAttempt(): void {
    this.#text = "";
    this.#pending.clear();
  }

  /** A stream that the caller's transform stops has no last part. */
  #hearingStop(transform: StreamTextTransform<ToolSet>): StreamTextTransform<ToolSet> {
    return (options) =>
      transform({
        ...options,
        stopStream: () => {
          this.#streamIsOver = true;
          options.stopStream();
        },
      });
  }

  #hear(part: Part): void {
    const recording = this.#recording;
    recording?.guarded(() => {
      if (part.type === "text" || part.type === "text-delta") this.#text += part.text;
      else if (part.type === "tool-call") this.#pending.set(part.toolCallId, callOf(part));
      else if (part.type === "tool-error") this.#settle(recording, part, "error", part.error);
      else if (part.type === "tool-result" && !part.preliminary) this.#settle(recording, part, "ok", part.output);
      else if (part.type === "tool-approval-response" && !part.approved)
        this.#settle(recording, part.toolCall, "error", { denied: true, reason: part.reason });
      else if (part.type === "steering-message")
        recording.record({ type: "message", role: "user", text: part.message.content });
      else if (part.type === "finish-step") this.#endStep(recording, part.response.modelId, part.usage);
    });
  }

  #settle(recording: FrameworkRun, part: ToolCall, status: CallStatus, output: unknown): void {
    const call = this.#pending.get(part.toolCallId) ?? callOf(part);
    this.#pending.delete(part.toolCallId);
    if (!this.#ran.delete(part.toolCallId)) recording.reported(call, status, output);
  }

  #endStep(recording: FrameworkRun, model: string, usage: LanguageModelUsage): void {
    const { cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite } = usage.inputTokenDetails;
    recording.reply(this.#text, model, { input: usage.inputTokens, output: usage.outputTokens, cacheRead, cacheWrite });
    [this.#lastText, this.#text] = [this.#text, ""];
  }
}
