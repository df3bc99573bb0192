// Reads from a model's requests and responses what no hook tells: replies, refused calls, and calls that the provider ran.
import { type AgentOutputItem, type ModelRequest, Usage, type UsageInput } from "@openai/agents";
import type { CallId } from "../../../format/events.ts";
import type { CallStatus } from "../../library/run.ts";
import type { EventWriter, FrameworkCall } from "../event-writer.ts";
import { callOf, idOf, outputOf, textOf } from "./items.ts";
import { statusOfShell } from "./outcome.ts";

/** A response, whole or at the end of a stream. */
export type ModelReply = { output: AgentOutputItem[]; usage: UsageInput; providerData?: { model?: string } };

export interface Ending {
  /** What the run's result has as the calls' outputs. */
  answers?: ReadonlyMap<CallId, unknown>;
  /** The calls that await approval, which belong to the next proof. */
  awaited?: ReadonlySet<CallId>;
  failure?: { error: unknown };
}

const CALLS = ["function_call", "shell_call", "apply_patch_call", "computer_call", "program"];

export class Responses {
  asked = false;
  count = 0;
  readonly #recording: EventWriter;
  /** The call of an agent as a tool, if that is what these are inside. */
  readonly #parent: CallId | undefined;
  /** The calls that a model has made, and that are not in the proof yet. */
  readonly #expected = new Map<CallId, FrameworkCall>();

  constructor(recording: EventWriter, parent: CallId | undefined) {
    this.#recording = recording;
    this.#parent = parent;
  }

  expect(item: { type?: string }): void {
    if (CALLS.includes(item.type ?? "")) this.#expected.set(idOf(item), this.#callOf(item));
  }

  /** A call as the model made it, which the caller is about to record. */
  take(id: CallId): FrameworkCall | undefined {
    const call = this.#expected.get(id);
    this.#expected.delete(id);
    return call;
  }

  takeAll(): FrameworkCall[] {
    return [...this.#expected.keys()].flatMap((id) => this.take(id) ?? []);
  }

  /** A call that never started, and yet has an answer in the next request, was refused. */
  readRefusals({ input }: ModelRequest): void {
    this.asked = true;
    if (typeof input === "string") return;
    for (const [id, call] of this.#expected) {
      const last = input.findLast((item) => idOf(item) === id);
      if (!last || CALLS.includes(last.type ?? "")) continue;
      this.#expected.delete(id);
      this.#recording.reported(call, "error", outputOf(last));
    }
  }

  record({ handoffs }: ModelRequest, { output, usage, providerData }: ModelReply, model: string | undefined): void {
    this.count++;
    for (const item of output) {
      if (item.type === "hosted_tool_call") {
        const error = item.providerData?.error;
        const failed = error || item.status === "failed" || item.status === "incomplete";
        this.#recording.reported(
          this.#callOf(item),
          failed ? "error" : "ok",
          error || (item.output ?? item.providerData),
        );
      } else if (item.type === "shell_call_output") this.#answer(item, statusOfShell(item.output));
      else if (item.type === "program_output") this.#answer(item, item.status === "completed" ? "ok" : "error");
      else if (item.type !== "function_call" || !handoffs.some(({ toolName }) => toolName === item.name))
        this.expect(item);
    }
    const { inputTokens, outputTokens, inputTokensDetails } = new Usage(usage);
    const cacheRead = inputTokensDetails.reduce((sum, { cached_tokens = 0 }) => sum + cached_tokens, 0);
    const tokens = { input: inputTokens, output: outputTokens, cacheRead };
    this.#recording.reply(output.map(textOf).join(""), providerData?.model ?? model, tokens, this.#parent);
  }

  /** Records the calls that are left, with their answer or else the error that ended the run. */
  finish({ answers, awaited, failure }: Ending): void {
    for (const [id, call] of this.#expected) {
      if (awaited?.has(id)) continue;
      if (answers?.has(id) || failure) this.#recording.reported(call, "error", answers?.get(id) ?? failure?.error);
      else this.#recording.called(call);
    }
    this.#expected.clear();
  }

  #answer(item: { output: unknown }, status: CallStatus): void {
    this.#recording.reported(this.take(idOf(item)) ?? this.#callOf(item), status, item.output);
  }

  #callOf(item: object): FrameworkCall {
    return { ...callOf(item), parent_call_id: this.#parent };
  }
}
