// What an agent that is not wrapped does inside a recorded run. The SDK tells of every agent in the process alike, and
// the async context says which run, and which of its calls, that agent is working for.
import { AsyncLocalStorage } from "node:async_hooks";
import type { CallId } from "../../../format/events.ts";
import type { CallStatus } from "../../library/run.ts";
import type { CallContext } from "../call-context.ts";
import { type EventWriter, type FrameworkCall, NOT_TOLD } from "../event-writer.ts";
import type { FrameworkRun } from "../framework-run.ts";
import { callOf, type Part, type Step, type ToolCall, tokensOf } from "./parts.ts";

export const currentNest = new AsyncLocalStorage<Nest>();

/** One call of the SDK, as its events show it. Only SDK 7 gives it an id, and can hide its tools. */
export type Generation = {
  callId?: string;
  metadata?: object;
  tools?: Record<string, { type?: string } | undefined>;
  recordInputs?: boolean;
};

export type ToolEvent = Generation & { toolCall: ToolCall };

interface NestOwner {
  /** Whether an event is of the recorded run itself. */
  owns(generation: Generation): boolean;
  record(write: (recording: FrameworkRun) => void): void;
}

/** The inside of one call, or of the run where no call is known. */
export class Nest {
  readonly owner: NestOwner;
  readonly context: CallContext | undefined;
  readonly #parent: CallId | undefined;
  readonly #calls = new Map<unknown, FrameworkCall>();
  /** The agents that have not been seen to end. */
  readonly #running: (Generation & { hasTools: boolean })[] = [];
  /** The agents whose provider may run tools, which shows only in a step, until a step of theirs is heard. */
  #unheard: Generation[] = [];

  constructor(owner: NestOwner, parent?: CallId, context?: CallContext) {
    this.owner = owner;
    this.context = context;
    this.#parent = parent;
  }

  began({ callId, tools, recordInputs }: Generation): void {
    this.context?.began();
    this.context?.heard();
    const kinds = Object.values(tools ?? {}).map((tool) => tool?.type);
    const isHidden = recordInputs === false;
    this.#running.push({ callId, hasTools: isHidden || kinds.length > 0 });
    this.#running.sort((a, b) => Number(a.hasTools) - Number(b.hasTools));
    if (callId && (isHidden || kinds.includes("provider"))) this.#unheard.push({ callId });
  }

  /** Without an id it is not known which one, so those that have tools are the last to be taken for ended. */
  ended({ callId }: Generation = {}): void {
    const at = this.#running.findIndex((one) => one.callId === callId);
    if (at >= 0) this.#running.splice(at, 1);
  }

  /** Telling of a call again changes nothing. */
  called(event: ToolEvent): void {
    if (this.#calls.has(keyOf(event))) return;
    const call = this.#callOf(event.toolCall);
    this.#calls.set(keyOf(event), call);
    const input = event.recordInputs === false ? NOT_TOLD : call.input;
    this.#record((recording) => recording.called({ ...call, input }, call));
  }

  returned(event: ToolEvent, status: CallStatus, output: unknown): void {
    const call = this.#calls.get(keyOf(event));
    this.#calls.delete(keyOf(event));
    if (call) this.#record((recording) => recording.returned(call, status, output));
  }

  /** A step has the reply, and the calls that the SDK did not run itself. */
  stepEnded({
    callId,
    recordOutputs,
    content,
    response,
    usage,
  }: Step & Generation & { recordOutputs?: boolean }): void {
    if (recordOutputs !== false) this.#unheard = this.#unheard.filter((one) => one.callId !== callId);
    this.#record((recording) => {
      const parts: Part[] = content;
      for (const part of parts) {
        if (part.type === "tool-approval-response" && !part.approved)
          recording.reported(this.#callOf(part.toolCall), "error", { denied: true, reason: part.reason });
        if (part.type !== "tool-call" || !(part.providerExecuted || part.invalid)) continue;
        const answer = parts.findLast((one) => "toolCallId" in one && one.toolCallId === part.toolCallId);
        if (answer?.type === "tool-result") recording.reported(this.#callOf(part), "ok", answer.output);
        else if (answer?.type === "tool-error") recording.reported(this.#callOf(part), "error", answer.error);
        else recording.called(this.#callOf(part));
      }
      const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
      recording.reply(text, response.modelId, tokensOf(usage), this.#parent);
    });
  }

  /** The run is over. */
  finish(recording: FrameworkRun): void {
    const isOther = (one: Generation): boolean => !this.owner.owns(one);
    if (this.#running.some((one) => one.hasTools && isOther(one)))
      recording.missed("an agent that it started was not seen to end. Wrap that agent too");
    if (this.#unheard.some(isOther))
      recording.missed("the telemetry of an agent that it started hides what the provider ran. Wrap that agent too");
  }

  #record(write: (recording: EventWriter) => void): void {
    this.context?.heard();
    this.owner.record((recording) => write(this.context ?? recording));
  }

  #callOf(call: ToolCall): FrameworkCall {
    return { ...callOf(call), parent_call_id: this.#parent };
  }
}

/** SDK 6 gives the same object at a call's start and end, and SDK 7 gives copies. */
const keyOf = ({ callId, toolCall }: ToolEvent): unknown => (callId ? `${callId} ${toolCall.toolCallId}` : toolCall);
