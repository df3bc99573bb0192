import type { CallId } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, nameOf, timeOf, usageOf } from "../fields.ts";
import type { LogSink } from "../format.ts";
import type { ReadSpan } from "./meaning.ts";
import { callIdOf, type SpanOrder } from "./order.ts";
import { callOf, planCall, resultOf } from "./plan.ts";
import { logTime, type Micros, type OtlpSpan } from "./span.ts";

/** How long a tool span waits for its call's message. A team sends that within moments; a lone agent never does. */
const WAIT: Micros = 10_000_000;

export const isBareCall = ({ runtime, call, twinOf }: ReadSpan): boolean =>
  runtime === "autogen" && call !== undefined && !twinOf && call.input === undefined && call.output === undefined;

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
  function plan(spans: ReadSpan[], order: SpanOrder, last: boolean): ReadSpan[] {
    for (const { span } of spans) {
      latest = Math.max(latest, span.end);
      if (!span.name.startsWith("autogen ")) continue;
      const published = span.text("message").unwrap();
      for (const message of [published.get("message"), ...published.get("messages").items()]) {
        if (message.has("id") && !seen.repeats(message.get("id"))) planMessage(message, span, order);
      }
    }
    return spans.filter(isBareCall).filter((read) => {
      // The results of parallel calls are published only when the slowest has ended.
      const awaited = called.has(callIdOf(read)) ? !answered.has(callIdOf(read)) : latest - read.span.end < WAIT;
      if (awaited && !last) return true;
      complete(read, order);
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
      const own = order.spanOfCall(call_id);
      // Another instrumentation has told all of it.
      if (own && !isBareCall(own)) continue;
      if (type.is("ToolCallRequestEvent")) {
        const parent_call_id = order.parentCallOf(own);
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

  function complete(read: ReadSpan, order: SpanOrder): void {
    const [hadCall, hadResult] = [take(called, callIdOf(read)), take(answered, callIdOf(read))];
    if (!hadCall && !hadResult) planCall(read, order, log);
    else if (!hadCall) order.atStart(read, () => log.call(callOf(read, order)));
    else if (!hadResult) order.atEnd(read, () => log.result(resultOf(read)));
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
