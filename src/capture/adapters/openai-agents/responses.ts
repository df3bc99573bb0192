// Reads from a run's state what no event tells: the model's replies, refused calls, and calls that the provider ran.
import { type Agent, type AgentOutputItem, type AgentOutputType, RunResult, type RunState } from "@openai/agents";
import type { CallId } from "../../../format/events.ts";
import type { CallStatus } from "../../library/run.ts";
import type { FrameworkRun } from "../framework-run.ts";
import { callOf, idOf, textOf } from "./items.ts";
import { statusOfShell } from "./outcome.ts";

type AnyAgent = Agent<unknown, AgentOutputType>;
export type AnyRunState = RunState<unknown, AnyAgent>;
export type AnyRunResult = RunResult<unknown, AnyAgent>;

const LOCAL_CALLS = ["function_call", "shell_call", "apply_patch_call", "computer_call"];

export class Responses {
  /** The call of an agent as a tool, if that is what this run is. */
  readonly parent: CallId | undefined;
  /** The model that was asked for. A streamed response does not say which one answered. */
  model: string | undefined;
  readonly #recording: FrameworkRun;
  /** The calls that are in the proof already. */
  readonly #heard: Set<CallId>;
  readonly #result: AnyRunResult;
  /** A resumed run's state starts with what an earlier proof has. */
  readonly #answeredBefore: ReadonlyMap<CallId, unknown>;
  #recorded: number;

  constructor(recording: FrameworkRun, heard: Set<CallId>, state: AnyRunState, parent: CallId | undefined) {
    this.parent = parent;
    this.#recording = recording;
    this.#heard = heard;
    this.#result = new RunResult(state);
    this.#answeredBefore = this.#answers();
    this.#recorded = this.#result.rawResponses.length;
  }

  get agent(): unknown {
    return this.#result.lastAgent;
  }

  /** A call as the model made it. The SDK blanks invalid arguments in its events. */
  latest(id: CallId): object | undefined {
    return this.#result.rawResponses.at(-1)?.output.find((item) => idOf(item) === id);
  }

  catchUp(): void {
    for (const { output, usage, providerData } of this.#result.rawResponses.slice(this.#recorded)) {
      this.#recorded++;
      for (const item of output) {
        if (item.type === "hosted_tool_call") {
          const error = item.providerData?.error;
          const failed = error || item.status === "failed" || item.status === "incomplete";
          this.#report(item, failed ? "error" : "ok", error || (item.output ?? item.providerData));
        } else if (item.type === "shell_call_output") {
          const asked = this.#modelItems().find((one) => idOf(one) === item.callId);
          this.#heard.add(item.callId);
          this.#report(asked ?? item, statusOfShell(item.output), item.output);
        }
      }
      const cacheRead = usage.inputTokensDetails?.reduce((sum, { cached_tokens = 0 }) => sum + cached_tokens, 0);
      const tokens = { input: usage.inputTokens, output: usage.outputTokens, cacheRead };
      this.#recording.reply(output.map(textOf).join(""), providerData?.model ?? this.model, tokens, this.parent);
    }
  }

  /** Records the calls that never ran, with what the model was told or else the error that ended the run. */
  finish(failure?: { error: unknown }): void {
    this.catchUp();
    const answers = this.#answers();
    for (const item of this.#result.newItems)
      if (item.type === "handoff_call_item") this.#heard.add(item.rawItem.callId);
    for (const item of this.#modelItems()) {
      const id = idOf(item);
      if (!LOCAL_CALLS.includes(item.type ?? "") || this.#heard.has(id) || this.#answeredBefore.has(id)) continue;
      if (!answers.has(id) && !failure) continue;
      this.#heard.add(id);
      this.#report(item, "error", answers.get(id) ?? failure?.error);
    }
  }

  #report(item: object, status: CallStatus, output: unknown): void {
    this.#recording.reported({ ...callOf(item), parent_call_id: this.parent }, status, output);
  }

  #modelItems(): AgentOutputItem[] {
    return this.#result.rawResponses.flatMap(({ output }) => output);
  }

  #answers(): Map<CallId, unknown> {
    const outputs = this.#result.newItems.filter((item) => item.type === "tool_call_output_item");
    return new Map(outputs.map(({ rawItem, output }) => [idOf(rawItem), output]));
  }
}
