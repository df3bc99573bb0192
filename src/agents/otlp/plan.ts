// Turns what spans mean into events: calls, nodes, prompts, replies and tokens.
import { canonicalText } from "../../lib/json/canonical.ts";
import { exitCodeIn } from "../fields.ts";
import type { Conversation, LoggedCall, LoggedResult, LogSink } from "../format.ts";
import type { ReadSpan } from "./meaning.ts";
import { callIdOf, type SpanOrder } from "./order.ts";
import { logTime } from "./span.ts";

export const callOf = (read: ReadSpan, order: SpanOrder): LoggedCall => ({
  call_id: callIdOf(read),
  tool: read.call?.tool || null,
  input: read.call?.input ?? null,
  parent_call_id: order.parentCallOf(read),
  log_time: logTime(read.span.start),
});

export const resultOf = (read: ReadSpan): LoggedResult => ({
  call_id: callIdOf(read),
  output: read.call?.output ?? read.span.error,
  failed: Boolean(read.call?.failed),
  exit_code: exitCodeIn(canonicalText(read.span.count("process.exit.code")), /^(-?\d+)$/),
  log_time: logTime(read.span.end),
});

export function planCall(read: ReadSpan, order: SpanOrder, log: LogSink): void {
  if (read.call?.paused) {
    order.atStart(read, () => log.call({ ...callOf(read, order), result_logged: false }));
  } else if (order.spanOfCall(callIdOf(read)) !== read) {
    // Calls that share an id can be paired only by reporting each call together with its result.
    order.atStart(read, () => log.call(callOf(read, order), resultOf(read)));
  } else {
    order.atStart(read, () => log.call(callOf(read, order)));
    order.atEnd(read, () => log.result(resultOf(read)));
  }
}

/** Everything but the calls. */
export function planConversation(spans: ReadSpan[], order: SpanOrder, conversation: Conversation): void {
  const told = spans.filter(({ node, talk, twinOf }) => (node || talk) && !twinOf);
  const inside = toldInside(told, order);
  for (const read of told) {
    const { span, talk } = read;
    const parent_call_id = order.parentCallOf(read);
    const say = (role: "user" | "assistant", texts: string[] = [], at: number, model?: string): void => {
      for (const text of texts.filter((one) => !inside.get(read)?.has(`${role} ${one}`))) {
        conversation.message({ role, text, model, parent_call_id, log_time: logTime(at) });
      }
    };
    const node = read.node && { node: read.node.name, step: span.id };
    order.atStart(read, () => {
      if (node) conversation.node({ type: "node_started", ...node, log_time: logTime(span.start) });
      say("user", talk?.prompts, span.start);
    });
    order.atEnd(read, () => {
      if (talk?.usage && !node && !inside.get(read)?.has(TOKENS)) conversation.usage(talk.usage, talk.model, span.id);
      say("assistant", talk?.replies, span.end, talk?.model);
      const status = read.node?.status ?? (span.failed ? "error" : "ok");
      const output = (status === "error" && span.error) || undefined;
      if (node) conversation.node({ type: "node_ended", ...node, status, output, log_time: logTime(span.end) });
    });
  }
}

const TOKENS = "tokens";

/**
 * An agent's span may repeat the prompt and the reply of the requests inside it, and a framework's span of a request
 * those of its client's, with the tokens. This gives each such span what is told inside it.
 */
function toldInside(spans: ReadSpan[], order: SpanOrder): Map<ReadSpan, Set<string>> {
  const inside = new Map(spans.filter(({ talk }) => talk).map((read) => [read, new Set<string>()]));
  for (const read of spans) {
    if (!read.talk) continue;
    const { prompts, replies, usage } = read.talk;
    const texts = [...prompts.map((text) => `user ${text}`), ...replies.map((text) => `assistant ${text}`)];
    let isSameRequest = usage !== undefined && !read.node;
    for (const outer of order.ancestorsOf(read)) {
      if (outer.call) break;
      isSameRequest &&= !outer.node;
      for (const text of isSameRequest ? [...texts, TOKENS] : texts) inside.get(outer)?.add(text);
    }
  }
  return inside;
}
