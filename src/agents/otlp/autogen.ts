import type { CallId } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, type Log, nameOf, timeOf, usageOf } from "../format.ts";
import { callOf, planCall, resultOf } from "./genai.ts";
import { logTime, type Micros, type Span } from "./span.ts";
import type { Timeline } from "./timeline.ts";

/** A team publishes a call's arguments within moments of its span. An agent on its own never does. */
const WAIT: Micros = 10_000_000;

export const isAutogen = (span: Span): boolean => span.text("gen_ai.system").is("autogen");

export const isBareCall = (span: Span): boolean =>
  span.operation === "execute_tool" && isAutogen(span) && !span.has("gen_ai.tool.call.result");

/**
 * AutoGen's tool spans have neither arguments nor result. Those are in the messages that its runtime's spans carry,
 * in other traces. So calls are told from the messages, and a tool span adds only the halves that no message told.
 */
export class AutogenJoin {
  readonly #log: Log;
  /** Every agent of a team gets each message, in a span of its own. */
  readonly #messages = new Fingerprints();
  /** For each id, how many calls and results were told that no tool span has been matched with yet. */
  readonly #called = new Map<CallId, number>();
  readonly #answered = new Map<CallId, number>();
  #latest: Micros = 0;

  constructor(log: Log) {
    this.#log = log;
  }

  /** Returns the tool spans whose messages may still come; none if this is the `last` of the spans. */
  plan(spans: Span[], timeline: Timeline, last: boolean): Span[] {
    for (const span of spans) {
      this.#latest = Math.max(this.#latest, span.end);
      if (!span.json.get("name").startsWith("autogen ")) continue;
      const published = span.text("message").unwrap();
      for (const message of [published.get("message"), ...published.get("messages").items()]) {
        if (message.has("id") && !this.#messages.repeats(message.get("id"))) this.#message(message, span, timeline);
      }
    }
    return spans.filter(isBareCall).filter((span) => {
      // The results of parallel calls are published only when the slowest has ended.
      const awaited = this.#called.has(span.callId) ? !this.#answered.has(span.callId) : this.#latest - span.end < WAIT;
      if (awaited && !last) return true;
      this.#complete(span, timeline);
      return false;
    });
  }

  #message(message: Json, span: Span, timeline: Timeline): void {
    const log = this.#log;
    const [type, content, usage] = [message.get("type"), message.get("content"), message.get("models_usage")];
    const at = createdAt(message) ?? span.start;
    const log_time = logTime(at);
    if (usage.present) {
      timeline.at(at, () =>
        log.talk?.usage(usageOf(usage.get("prompt_tokens"), usage.get("completion_tokens")), undefined),
      );
    }
    if (type.is("TextMessage")) {
      const role = message.get("source").is("user") ? "user" : "assistant";
      timeline.at(at, () => log.talk?.message({ role, text: content, log_time }));
    }
    for (const part of content.items()) {
      const call_id = idOf(part.get("id").or(part.get("call_id")));
      const tool = nameOf(part.get("name"));
      if (type.is("ToolCallRequestEvent")) {
        const parent_call_id = timeline.parentCallOf(timeline.spanOfCall(call_id));
        add(this.#called, call_id);
        timeline.at(at, () =>
          log.call({ call_id, tool, input: part.get("arguments").unwrap(), parent_call_id, log_time }),
        );
      } else if (type.is("ToolCallExecutionEvent")) {
        const [output, failed] = [part.get("content"), part.get("is_error").is(true)];
        add(this.#answered, call_id);
        timeline.at(at, () => log.result({ call_id, tool: tool ?? undefined, output, failed, log_time }));
      }
    }
  }

  #complete(span: Span, timeline: Timeline): void {
    const [called, answered] = [take(this.#called, span.callId), take(this.#answered, span.callId)];
    if (!called && !answered) planCall(span, timeline, this.#log);
    else if (!called) timeline.atStart(span, () => this.#log.call(callOf(span, timeline)));
    else if (!answered) timeline.atEnd(span, () => this.#log.result(resultOf(span)));
  }
}

function createdAt(message: Json): Micros | undefined {
  const created = message.get("created_at");
  const time = timeOf(created);
  const micros = /\.\d{3}(\d{3})/.exec(created.string() ?? "")?.[1] ?? 0;
  return time === undefined ? undefined : Date.parse(time) * 1000 + Number(micros);
}

const add = (counts: Map<CallId, number>, id: CallId): void => void counts.set(id, (counts.get(id) ?? 0) + 1);

function take(counts: Map<CallId, number>, id: CallId): boolean {
  const count = counts.get(id) ?? 0;
  if (count > 1) counts.set(id, count - 1);
  else counts.delete(id);
  return count > 0;
}
