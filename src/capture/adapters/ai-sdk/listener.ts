// One call of the SDK, from its start to its proof.
import { isDeepStrictEqual } from "node:util";
import type { LanguageModelUsage, StreamTextTransform, ToolSet } from "ai";
import type { CallId } from "../../../format/events.ts";
import { type CallStatus, type OnOutcome, withOutcome } from "../../library/run.ts";
import type { FrameworkCall } from "../event-writer.ts";
import { ABANDONED, FrameworkRun, type ProofOptions } from "../framework-run.ts";
import type { CallSettings, Hooks } from "./hooks.ts";
import { currentNest, type Generation, Nest } from "./nest.ts";
import { callOf, type Part, type Step, type ToolCall, tokensOf } from "./parts.ts";

/** Makes the SDK's own call, with the hooks added to its settings. */
export type SdkCall = (settings: CallSettings, hooks: Hooks) => object;

/** The SDK does not say when a reader leaves a stream unfinished, so the run fails when the result is collected. */
const unreachable = new FinalizationRegistry<GenerationListener>((listener) => void listener.fail(ABANDONED));

export class GenerationListener implements Hooks {
  readonly #options: ProofOptions;
  readonly #prompt: unknown;
  readonly #signal: AbortSignal | undefined;
  readonly #abort = (): void => void this.fail(this.#signal?.reason);
  /** The run starts with the SDK's first hook, which has what an agent adds to a call, or else with the call's end. */
  #starting: Promise<FrameworkRun> | undefined;
  /** The SDK waits for `started`, so this is there for every later hook. */
  #recording: FrameworkRun | undefined;
  /** What an agent inside the call did before that. */
  readonly #early: ((recording: FrameworkRun) => void)[] = [];
  #own: Generation = {};
  /** Of the run itself, and of each call by its id. */
  readonly #nests: [CallId | undefined, Nest][] = [];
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
      const result = await currentNest.run(this.#nest(), call, settings, this);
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
    const heard = { ...settings, experimental_transform: [() => this.#transform(), ...theirs] };
    return withOutcome(
      () => currentNest.run(this.#nest(), call, heard, this),
      (status, output) => (status === "ok" ? unreachable.register(output as object, this) : this.fail(output)),
    );
  }

  async fail(error: unknown): Promise<void> {
    this.#signal?.removeEventListener("abort", this.#abort);
    const recording = await this.#start();
    this.#finishNests(recording);
    await recording.fail(error);
  }

  identified(own: Generation): void {
    this.#own = own;
  }

  owns({ callId, metadata }: Generation): boolean {
    return callId ? callId === this.#own.callId : metadata !== undefined && metadata === this.#own.metadata;
  }

  record(write: (recording: FrameworkRun) => void): void {
    const recording = this.#recording;
    if (recording) recording.guarded(() => write(recording));
    else this.#early.push(write);
  }

  async started(instructions: unknown, metadata: Record<string, unknown>): Promise<void> {
    this.#instructions = instructions;
    this.#recording = await this.#start(metadata);
    for (const write of this.#early.splice(0)) this.record(write);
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
    // SDK 6 does not tell of an agent that fails, but the call around it then mostly does.
    if (status === "error") this.#nests.findLast(([id]) => id === call.toolCallId)?.[1].ended();
    this.#recording?.guarded(() => this.#recording!.returned(callOf(call), status, output, call));
  }

  entered(call: ToolCall, callers: readonly string[] | undefined): { nest: Nest; tell?: OnOutcome } {
    const [nest, running] = [this.#nest(call), [...this.#running]];
    const isTold = running.some(
      ({ toolCallId, toolName }) => toolCallId === call.toolCallId && toolName === call.toolName,
    );
    if (isTold || !Array.isArray(callers)) return { nest };
    const [parent, another] = running.filter(({ toolName }) => callers.includes(toolName));
    this.#recording?.called({ ...callOf(call), parent_call_id: another ? undefined : parent?.toolCallId }, call);
    return { nest, tell: (status, output) => this.returned(call, status, output) };
  }

  stepEnded({ content, response, usage, experimental_steeringMessages: steering = [] }: Step): void {
    if (this.#streamed) return;
    for (const message of steering) this.#hear({ type: "steering-message", message });
    for (const part of content) this.#hear(part);
    this.#recording?.guarded(() => this.#endStep(this.#recording!, response.modelId, usage));
  }

  #nest(parent?: ToolCall): Nest {
    const nest = new Nest(this, parent?.toolCallId, parent && this.#recording?.inside(parent.toolName));
    this.#nests.push([parent?.toolCallId, nest]);
    return nest;
  }

  #finishNests(recording: FrameworkRun): void {
    for (const write of this.#early.splice(0)) recording.guarded(() => write(recording));
    for (const [, nest] of this.#nests.splice(0)) nest.finish(recording);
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
    this.#finishNests(recording);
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
    recording.reply(this.#text, model, tokensOf(usage));
    [this.#lastText, this.#text] = [this.#text, ""];
  }
}
