// A stranger is an agent whose hooks are not heard, since the user's code runs it and it was not listed. If it shares a
// model that is watched, all its calls show there. Its spans have only the calls of functions, and only with some tracing.
import type { CallId } from "../../../format/events.ts";
import { type FrameworkRun, NOT_TOLD, parsedIfJson } from "../framework-run.ts";
import { isTraced } from "./outcome.ts";
import { Responses } from "./responses.ts";
import { type AgentData, type AnySpan, agentOf } from "./spans.ts";

type Stranger = {
  responses: Responses;
  /** The spans of its calls that are not in the proof yet. */
  calls: AnySpan[];
};

/** Those of one scope. A name does not tell agents apart, so each start that a hook tells of accounts for one span. */
export class Strangers {
  readonly #recording: FrameworkRun;
  readonly #parent: CallId | undefined;
  readonly #strangers = new Map<AgentData | undefined, Stranger>();
  /** The names of the followed agents whose spans are still to come. */
  readonly #expected: string[] = [];

  constructor(recording: FrameworkRun, parent: CallId | undefined) {
    this.#recording = recording;
    this.#parent = parent;
  }

  /** A followed agent starts, before or after its span. */
  expect(name: string): void {
    if (!this.recognise(name)) this.#expected.push(name);
  }

  /** A hook shows that the agent at work is followed. True if it had been taken for a stranger. */
  recognise(name: string): boolean {
    const agent = agentOf();
    return agent?.name === name && this.#strangers.delete(agent);
  }

  /** A run that is resumed tells of no start, so there `isKnown` has to go by the name. */
  hear(span: AnySpan, isKnown: (name: string) => boolean): void {
    const data = span.spanData;
    if (data.type === "function") this.#strangers.get(agentOf(span))?.calls.push(span);
    if (data.type !== "agent") return;
    const at = this.#expected.indexOf(data.name);
    if (at >= 0) this.#expected.splice(at, 1);
    else if (!isKnown(data.name))
      this.#strangers.set(data, { responses: new Responses(this.#recording, this.#parent), calls: [] });
  }

  /** What reads the responses of the agent at work, if that is a stranger. */
  asking(): Responses | undefined {
    const stranger = this.#strangers.get(agentOf());
    if (stranger) this.#recordCalls(stranger);
    return stranger?.responses;
  }

  recordCalls(): void {
    for (const stranger of this.#strangers.values()) this.#recordCalls(stranger);
  }

  /** The run is over. */
  finish(): void {
    this.recordCalls();
    for (const [agent, { responses }] of this.#strangers) {
      if (agent?.tools?.length === 0 || responses.hasConcluded) continue;
      this.#recording.missed(`the agent ${agent?.name} may have made calls unseen. List it in the option "agents"`);
    }
  }

  /** A span gets its content late, so it is read only now. One that is not traced keeps no error, and so no outcome. */
  #recordCalls({ responses, calls }: Stranger): void {
    for (const span of calls.splice(0)) {
      const { name: tool, input: text, output } = span.spanData as { name: string; input?: string; output?: string };
      const input = text ? parsedIfJson(text) : NOT_TOLD;
      const call_id = isTraced(span) ? span.spanId : null;
      const call = responses.takeLike(tool, input) ?? { call_id, tool, input, parent_call_id: this.#parent };
      if (!isTraced(span) || !span.endedAt) this.#recording.called(call);
      else this.#recording.reported(call, span.error ? "error" : "ok", output || span.error);
    }
    responses.finish({});
  }
}
