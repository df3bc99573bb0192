// `runproof/ai-sdk`. It listens as a telemetry integration, which leaves every callback to the caller.
import {
  type ContentPart,
  generateText,
  type LanguageModelUsage,
  streamText,
  type TelemetryIntegration,
  type TextStreamPart,
  ToolLoopAgent,
  type ToolSet,
} from "ai";
import { UsageError } from "../../lib/errors.ts";
import { withOutcome } from "../library/run.ts";
import { ABANDONED, type FrameworkCall, FrameworkRun, type ProofOptions } from "./framework-run.ts";
import { requireMethod } from "./overriding.ts";

export type { ProofOptions };

type CallSettings = Parameters<typeof streamText>[0];
type ReplyPart = ContentPart<ToolSet> | TextStreamPart<ToolSet>;
type Provable = typeof generateText | typeof streamText | { version: "agent-v1" };

/** Makes the SDK's own call, with the listener added to its settings. */
type SdkCall = (settings: CallSettings, listener: GenerationListener) => object;

/** `generateText`, `streamText` or a `ToolLoopAgent` that seals a proof of each call. */
export function withProof<Target extends Provable>(target: Target, options: ProofOptions = {}): Target {
  const proved = (kind: "generate" | "stream", call: SdkCall) => (settings: CallSettings) =>
    new GenerationListener(settings, options)[kind](settings, call);
  if (target === generateText) {
    return proved("generate", (settings, listener) => generateText(listener.added(settings) as never)) as Target;
  }
  if (target === streamText) {
    return proved("stream", (settings, listener) => streamText(listener.added(settings))) as Target;
  }
  if (!(target instanceof ToolLoopAgent)) {
    throw new UsageError("withProof takes generateText, streamText or a ToolLoopAgent, as imported from ai");
  }
  requireMethod("ai", target, "prepareCall");
  return Object.assign(Object.create(target), {
    generate: proved("generate", (settings, listener) => heardBy(listener, target).generate(settings as never)),
    stream: proved("stream", (settings, listener) => heardBy(listener, target).stream(settings as never)),
  });
}

/** An agent's own `prepareCall` may replace any setting, so the listener is added after it. */
const heardBy = (listener: GenerationListener, agent: ToolLoopAgent): ToolLoopAgent =>
  Object.assign(Object.create(agent), {
    prepareCall: async (call: unknown) => listener.added(await Reflect.get(agent, "prepareCall").call(agent, call)),
  });

/** The SDK does not say when a reader leaves a stream unfinished, so the run fails when the result is collected. */
const unreachable = new FinalizationRegistry<GenerationListener>((listener) => void listener.fail(ABANDONED));

/** Records one call. */
class GenerationListener {
  /** `streamText` returns at once, so each hook waits for the run to have started. */
  readonly #recording: Promise<FrameworkRun>;
  readonly #signal: AbortSignal | undefined;
  readonly #abort = (): void => void this.fail(this.#signal?.reason);
  /** The calls that the hooks have recorded, so that their results in a step are not recorded again. */
  readonly #ran = new Set<string>();
  /** Calls with no result yet: at the end, those left to the caller to approve or run. */
  readonly #pending = new Map<string, FrameworkCall>();
  #started = false;
  #streamed = false;
  #text = "";
  #lastText = "";

  constructor({ system, prompt, messages, abortSignal }: CallSettings, options: ProofOptions) {
    const input = system === undefined ? (prompt ?? messages) : { system, prompt: prompt ?? messages };
    this.#recording = FrameworkRun.start("ai-sdk", input, options);
    this.#signal = abortSignal;
  }

  added(settings: CallSettings): CallSettings {
    const integration: TelemetryIntegration = {
      onStart: async () => {
        this.#started = true;
        await this.#recording;
      },
      onToolCallStart: async ({ toolCall }) => {
        const { toolCallId, toolName, input } = toolCall;
        this.#ran.add(toolCallId);
        (await this.#recording).called({ call_id: toolCallId, tool: toolName, input }, toolCall);
      },
      onToolCallFinish: async ({ toolCall, success, output, error }) => {
        const call = { call_id: toolCall.toolCallId, tool: toolCall.toolName };
        (await this.#recording).returned(call, success ? "ok" : "error", success ? output : error, toolCall);
      },
      onStepFinish: async ({ content, response, usage }) => {
        if (this.#streamed) return;
        const recording = await this.#recording;
        recording.guarded(() => {
          for (const part of content) this.#hear(recording, part);
          this.#endStep(recording, response.modelId, usage);
        });
      },
    };
    const telemetry = settings.experimental_telemetry;
    const integrations = [telemetry?.integrations ?? [], integration].flat();
    return { ...settings, experimental_telemetry: { ...telemetry, integrations } };
  }

  /** A transform sees errors and aborts, which no integration does, and its `flush` holds back the stream's end. */
  #transform(): TransformStream {
    let failure: unknown;
    const transformer = {
      transform: async (part: TextStreamPart<ToolSet>, out: TransformStreamDefaultController) => {
        const recording = await this.#recording;
        recording.guarded(() => {
          if (part.type === "finish-step") this.#endStep(recording, part.response.modelId, part.usage);
          else if (part.type === "error") failure ??= part.error ?? new Error("The stream reported an error");
          else if (part.type === "abort") failure ??= new DOMException(part.reason, "AbortError");
          else this.#hear(recording, part);
        });
        out.enqueue(part);
      },
      flush: () => (failure === undefined ? this.#end() : this.fail(failure)),
      cancel: (reason: unknown) => this.fail(reason ?? ABANDONED),
    };
    return new TransformStream(transformer);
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
    const experimental_transform = [() => this.#transform(), settings.experimental_transform ?? []].flat();
    return withOutcome(
      () => call({ ...settings, experimental_transform }, this),
      (status, output) => (status === "ok" ? unreachable.register(output as object, this) : this.fail(output)),
    );
  }

  async fail(error: unknown): Promise<void> {
    this.#signal?.removeEventListener("abort", this.#abort);
    await (await this.#recording).fail(error);
  }

  async #end(): Promise<void> {
    this.#signal?.removeEventListener("abort", this.#abort);
    const pending = this.#pending.size > 0 ? [...this.#pending.values()] : undefined;
    const recording = await this.#recording;
    if (!this.#started) recording.missed("the SDK did not call its telemetry integration");
    await recording.end({ text: this.#lastText, pending });
  }

  #hear(recording: FrameworkRun, part: ReplyPart): void {
    if (part.type === "text" || part.type === "text-delta") this.#text += part.text;
    if (part.type !== "tool-call" && part.type !== "tool-result" && part.type !== "tool-error") return;
    const { toolCallId: id, toolName: tool, input } = part;
    const call = this.#pending.get(id) ?? { call_id: id, tool, input };
    if (part.type === "tool-call") this.#pending.set(id, call);
    else if (part.type === "tool-error" || !part.preliminary) {
      this.#pending.delete(id);
      if (this.#ran.delete(id)) return;
      if (part.type === "tool-error") recording.reported(call, "error", part.error);
      else recording.reported(call, "ok", part.output);
    }
  }

  #endStep(recording: FrameworkRun, model: string, usage: LanguageModelUsage): void {
    const { cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite } = usage.inputTokenDetails;
    recording.reply(this.#text, model, { input: usage.inputTokens, output: usage.outputTokens, cacheRead, cacheWrite });
    [this.#lastText, this.#text] = [this.#text, ""];
  }
}
