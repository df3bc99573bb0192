import type { CallId } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, nameOf, timeOf, usageOf } from "../fields.ts";
import type { LogSink } from "../format.ts";
import { callOf, planCall, resultOf } from "./genai.ts";
import type { SpanOrder } from "./order.ts";
import { logTime, type Micros, type OtlpSpan } from "./span.ts";

/** How long a tool span waits for its call's message. A team sends that within moments; a lone agent never does. */
const WAIT: Micros = 10_000_000;

export const isAutogen = (span: OtlpSpan): boolean => span.text("gen_ai.system").is("autogen");

export const isBareCall = (span: OtlpSpan): boolean =>
  span.operation === "execute_tool" && isAutogen(span) && !span.has("gen_ai.tool.call.result");

/**
 * AutoGen's tool spans have neither arguments nor result. Those are in the messages that its runtime's spans carry,
 * in other traces. So calls are read from the messages, and a tool span adds only a call or result that they lack.
 */
export function autogenPlanner(log: LogSink) {
  /** Every agent of a team gets each message, in a span of its own. */
  const seen = new Fingerprints();
  /** For each id, how many calls and results from messages are not yet matched with a tool span. */
  const called = new Map<CallId, number>();
  const answered = new Map<CallId, number>();
  let latest: Micros = 0;

  /** Returns the tool spans whose messages may still come; none if this is the `last` of the spans. */
  function plan(spans: OtlpSpan[], order: SpanOrder, last: boolean): OtlpSpan[] {
    for (const span of spans) {
      latest = Math.max(latest, span.end);
      if (!span.json.get("name").startsWith("autogen ")) continue;
      const published = span.text("message").unwrap();
      for (const message of [published.get("message"), ...published.get("messages").items()]) {
        if (message.has("id") && !seen.repeats(message.get("id"))) planMessage(message, span, order);
      }
    }
    return spans.filter(isBareCall).filter((span) => {
      // The results of parallel calls are published only when the slowest has ended.
      const awaited = called.has(span.callId) ? !answered.has(span.callId) : latest - span.end < WAIT;
      if (awaited && !last) return true;
      complete(span, order);
      return false;
    });
  }

  function planMessage(message: Json, span: OtlpSpan, order: SpanOrder): void {
    const [type, content, usage] = [message.get("type"), message.get("content"), message.get("models_usage")];
    const at = createdAt(message) ?? span.start;
    const log_time = logTime(at);
    if (usage.present) {
      order.at(at, () =>
        log.conversation?.usage(usageOf(usage.get("prompt_tokens"), usage.get("completion_tokens")), undefined),
      );
    }
    if (type.is("TextMessage")) {
      const role = message.get("source").is("user") ? "user" : "assistant";
      order.at(at, () => log.conversation?.message({ role, text: content, log_time }));
    }
    for (const part of content.items()) {
      const call_id = idOf(part.get("id").or(part.get("call_id")));
      const tool = nameOf(part.get("name"));
      if (type.is("ToolCallRequestEvent")) {
        const parent_call_id = order.parentCallOf(order.spanOfCall(call_id));
        add(called, call_id);
        order.at(at, () =>
          log.call({ call_id, tool, input: part.get("arguments").unwrap(), parent_call_id, log_time }),
        );
      } else if (type.is("ToolCallExecutionEvent")) {
        const [output, failed] = [part.get("content"), part.get("is_error").is(true)];
        add(answered, call_id);
        order.at(at, () => log.result({ call_id, tool: tool ?? undefined, output, failed, log_time }));
      }
    }
  }

  function complete(span: OtlpSpan, order: SpanOrder): void {
    const [hadCall, hadResult] = [take(called, span.callId), take(answered, span.callId)];
    if (!hadCall && !hadResult) planCall(span, order, log);
    else if (!hadCall) order.atStart(span, () => log.call(callOf(span, order)));
    else if (!hadResult) order.atEnd(span, () => log.result(resultOf(span)));
  }

  return plan;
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
