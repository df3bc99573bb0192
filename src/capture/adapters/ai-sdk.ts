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
import { ABANDONED, FrameworkRun, type ProofOptions } from "./framework-run.ts";
import { requireMethod } from "./overriding.ts";

export type { ProofOptions };

type CallSettings = Parameters<typeof streamText>[0];
type Part = ContentPart<ToolSet> | TextStreamPart<ToolSet>;
type Provable = typeof generateText | typeof streamText | { version: "agent-v1" };

/** `generateText`, `streamText` or a `ToolLoopAgent` that seals a proof of each call. */
export function withProof<Target extends Provable>(target: Target, options: ProofOptions = {}): Target {
  if (target === generateText) {
    return ((settings: CallSettings) => {
      const listener = new GenerationListener(settings, options);
      return listener.generate(() => generateText(listener.added(settings) as never));
    }) as Target;
  }
  if (target === streamText) {
    return ((settings: CallSettings) => {
      const listener = new GenerationListener(settings, options);
      return listener.stream(() => streamText({ ...listener.added(settings), ...listener.transforms(settings) }));
    }) as Target;
  }
  if (target instanceof ToolLoopAgent) return provedAgent(target, options) as unknown as Target;
  throw new UsageError("withProof takes generateText, streamText or a ToolLoopAgent, as imported from ai");
}

function provedAgent(agent: ToolLoopAgent, options: ProofOptions): ToolLoopAgent {
  requireMethod("ai", agent, "prepareCall");
  // An agent's own `prepareCall` may replace any setting, so the listener is added after it.
  const heardBy = (listener: GenerationListener): ToolLoopAgent =>
    Object.assign(Object.create(agent), {
      prepareCall: async (call: unknown) => listener.added(await Reflect.get(agent, "prepareCall").call(agent, call)),
    });
  return Object.assign(Object.create(agent), {
    generate(call: CallSettings) {
      const listener = new GenerationListener(call, options);
      return listener.generate(() => heardBy(listener).generate(call as never));
    },
    stream(call: CallSettings) {
      const listener = new GenerationListener(call, options);
      return listener.stream(() => heardBy(listener).stream({ ...call, ...listener.transforms(call) } as never));
    },
  });
}

/** Nobody is told when a reader walks away from a stream, since another may still come. */
const unreachable = new FinalizationRegistry<GenerationListener>((listener) => void listener.fail(ABANDONED));

/** Records one call. */
class GenerationListener {
  /** `streamText` returns at once, so each hook waits for the run to have started. */
  readonly #recording: Promise<FrameworkRun>;
  readonly #signal: AbortSignal | undefined;
  readonly #abort = (): void => void this.fail(this.#signal?.reason);
  /** The calls that ran here, until their results come by in a step. */
  readonly #ran = new Set<string>();
  /** Calls with no result yet: at the end, those left to the caller to approve or run. */
  readonly #pending = new Map<string, { call_id: string; tool: string; input: unknown }>();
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
  transforms(settings: CallSettings): Pick<CallSettings, "experimental_transform"> {
    this.#streamed = true;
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
    return {
      experimental_transform: [() => new TransformStream(transformer), settings.experimental_transform ?? []].flat(),
    };
  }

  async generate<Result>(generate: () => Promise<Result>): Promise<Result> {
    try {
      const result = await generate();
      await this.#end();
      return result;
    } catch (error) {
      await this.fail(error);
      throw error;
    }
  }

  stream<Result extends object>(start: () => Result | Promise<Result>): Result | Promise<Result> {
    const started = (result: Result): Result => {
      unreachable.register(result, this);
      return result;
    };
    const failed = (error: unknown): never => {
      void this.fail(error);
      throw error;
    };
    this.#signal?.addEventListener("abort", this.#abort);
    try {
      const result = start();
      return result instanceof Promise ? result.then(started, failed) : started(result);
    } catch (error) {
      return failed(error);
    }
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

  #hear(recording: FrameworkRun, part: Part): void {
    if (part.type === "text" || part.type === "text-delta") this.#text += part.text;
    if (part.type !== "tool-call" && part.type !== "tool-result" && part.type !== "tool-error") return;
    const call = this.#pending.get(part.toolCallId) ?? {
      call_id: part.toolCallId,
      tool: part.toolName,
      input: part.input,
    };
    if (part.type === "tool-call") this.#pending.set(call.call_id, call);
    else if (part.type === "tool-error" || !part.preliminary) {
      this.#pending.delete(call.call_id);
      if (this.#ran.delete(call.call_id)) return;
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
