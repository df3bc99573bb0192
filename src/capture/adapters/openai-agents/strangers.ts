// A stranger is an agent whose hooks are not heard, since the user's code runs it and it was not listed. If it shares a
// model that is watched, all its calls show there. With tracing on, its spans have the calls of functions, with results.
import { isDeepStrictEqual } from "node:util";
import type { ModelRequest } from "@openai/agents";
import type { CallId } from "../../../format/events.ts";
import { type EventWriter, type FrameworkCall, NOT_TOLD } from "../event-writer.ts";
import { parsedIfJson } from "../framework-run.ts";
import { type ModelReply, Responses } from "./responses.ts";
import type { AgentData, AnySpan } from "./spans.ts";

export class Stranger {
  readonly #recording: EventWriter;
  readonly #parent: CallId | undefined;
  /** The calls that its model made, which are in the proof and have met no span yet. */
  readonly #open: FrameworkCall[] = [];
  readonly #heard = new WeakSet<AnySpan>();
  readonly #unread: AnySpan[] = [];
  /** Whether its last response left no call to make. */
  #hasConcluded = false;

  constructor(recording: EventWriter, parent: CallId | undefined) {
    this.#recording = recording;
    this.#parent = parent;
  }

  record(request: ModelRequest, reply: ModelReply, model: string | undefined): void {
    const responses = new Responses(this.#recording, this.#parent);
    responses.record(request, reply, model);
    const calls = responses.takeAll();
    for (const call of calls) this.#recording.called(call);
    this.#open.push(...calls);
    this.#hasConcluded = calls.length === 0;
  }

  /** Spans are read in the order of their starts, which is all that tells apart calls whose arguments are kept back. */
  hear(span: AnySpan): void {
    if (span.spanData.type !== "function") return;
    if (!this.#heard.has(span)) this.#unread.push(span);
    this.#heard.add(span);
    if (this.#unread.every(({ endedAt }) => endedAt)) this.#read();
  }

  finish({ name, tools }: AgentData): void {
    this.#read();
    if (tools?.length !== 0 && !this.#hasConcluded)
      this.#recording.missed(`the agent ${name} may have made calls unseen. List it in the option "agents"`);
  }

  #read(): void {
    for (const { spanData, spanId, endedAt, error } of this.#unread.splice(0)) {
      const { name: tool, input: text, output } = spanData as { name: string; input?: string; output?: string };
      const input = text ? parsedIfJson(text) : NOT_TOLD;
      const at = this.#open.findIndex((one) => one.tool === tool && (!text || isDeepStrictEqual(one.input, input)));
      const [made] = at < 0 ? [] : this.#open.splice(at, 1);
      const call = made ?? { call_id: spanId, tool, input, parent_call_id: this.#parent };
      if (!made) this.#recording.called(call);
      if (endedAt) this.#recording.returned(call, error ? "error" : "ok", output || error);
    }
  }
}
