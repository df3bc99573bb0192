// What spans hold under OpenTelemetry's GenAI conventions: calls, agents' turns, prompts, replies and tokens.
import { canonicalText, inspect } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { exitCodeIn, inclusiveUsageOf, nameOf } from "../fields.ts";
import type { Conversation, LoggedCall, LoggedResult, LogSink } from "../format.ts";
import type { SpanOrder } from "./order.ts";
import { logTime, type OtlpSpan } from "./span.ts";

export const callOf = (span: OtlpSpan, order: SpanOrder): LoggedCall => ({
  call_id: span.callId,
  tool: nameOf(span.text("gen_ai.tool.name")),
  input: span.structure("gen_ai.tool.call.arguments"),
  parent_call_id: order.parentCallOf(span),
  log_time: logTime(span.start),
});

export const resultOf = (span: OtlpSpan): LoggedResult => ({
  call_id: span.callId,
  output: span.has("gen_ai.tool.call.result") ? span.value("gen_ai.tool.call.result") : span.error,
  failed: span.failed,
  exit_code: exitCodeIn(canonicalText(span.count("process.exit.code")), /^(-?\d+)$/),
  log_time: logTime(span.end),
});

export function planCall(span: OtlpSpan, order: SpanOrder, log: LogSink): void {
  // Calls that share an id can be paired only by reporting each call together with its result.
  if (order.spanOfCall(span.callId) !== span) {
    order.atStart(span, () => log.call(callOf(span, order), resultOf(span)));
    return;
  }
  order.atStart(span, () => log.call(callOf(span, order)));
  order.atEnd(span, () => log.result(resultOf(span)));
}

const isAgent = (span: OtlpSpan): boolean => span.operation === "invoke_agent";

/** Everything but the calls. */
export function planConversation(spans: OtlpSpan[], order: SpanOrder, conversation: Conversation): void {
  // An agent's span may repeat the prompt and reply of the model spans inside it, and sums their tokens.
  const saidInside = new Map<OtlpSpan, Set<string>>(spans.filter(isAgent).map((agent) => [agent, new Set()]));
  for (const span of spans) {
    const [prompts, replies] = [promptsOf(span), repliesOf(span)];
    const counts = span.has("gen_ai.usage.output_tokens");
    if (prompts.length + replies.length === 0 && !counts && !isAgent(span)) continue;
    const parent_call_id = order.parentCallOf(span);
    const model = span.text("gen_ai.response.model").or(span.text("gen_ai.request.model")).string();
    const agent = order.ancestorsOf(span).find(isAgent);
    if (agent && order.parentCallOf(agent) === parent_call_id) {
      for (const text of prompts) saidInside.get(agent)?.add(`user ${text}`);
      for (const text of replies) saidInside.get(agent)?.add(`assistant ${text}`);
    }
    const say = (role: "user" | "assistant", texts: string[], at: number, model?: string): void => {
      for (const text of texts.filter((one) => !saidInside.get(span)?.has(`${role} ${one}`))) {
        conversation.message({ role, text, model, parent_call_id, log_time: logTime(at) });
      }
    };
    const node = isAgent(span) && { node: span.text("gen_ai.agent.name").string() ?? "agent", step: span.id };
    order.atStart(span, () => {
      if (node) conversation.node({ type: "node_started", ...node, log_time: logTime(span.start) });
      say("user", prompts, span.start);
    });
    order.atEnd(span, () => {
      if (counts && !node) conversation.usage(tokensOf(span), model, span.id);
      say("assistant", replies, span.end, model);
      const [status, output] = [span.failed ? "error" : "ok", span.error ?? undefined] as const;
      if (node) conversation.node({ type: "node_ended", ...node, status, output, log_time: logTime(span.end) });
    });
  }
}

function tokensOf(span: OtlpSpan): ReturnType<typeof inclusiveUsageOf> {
  const count = (name: string): Json => span.count(`gen_ai.usage.${name}_tokens`);
  return inclusiveUsageOf(count("input"), count("output"), count("cache_read.input"), count("cache_creation.input"));
}

/** A request repeats the whole conversation. Only what the user added at its end is new. */
function promptsOf(span: OtlpSpan): string[] {
  const history = messagesOf(span, "gen_ai.input.messages");
  return textsOf(history.slice(history.findLastIndex((message) => !message.get("role").is("user")) + 1));
}

const repliesOf = (span: OtlpSpan): string[] => textsOf(messagesOf(span, "gen_ai.output.messages"));

const messagesOf = (span: OtlpSpan, name: string): Json[] =>
  span.has(name) ? inspect(span.structure(name)).items() : [];

const textsOf = (messages: Json[]): string[] =>
  messages
    .map((message) => message.get("parts").items())
    .map((parts) => parts.flatMap((part) => (part.get("type").is("text") && part.get("content").string()) || []))
    .map((texts) => texts.join("\n"))
    .filter(Boolean);
