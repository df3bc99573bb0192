// LangChain's own values, which LangSmith's export and OpenInference both pass on.
import type { Json } from "../../../lib/json/json.ts";
import { idOf } from "../../fields.ts";
import { ifPresent, type SpanCall, type SpanMeaning } from "../meaning.ts";
import type { OtlpSpan } from "../span.ts";

/** A message is written as its members, or with those inside a wrapper. */
export const membersOf = (message: Json): Json =>
  message.has("lc") ? message.get("kwargs") : message.has("type") ? message.get("data").or(message) : message;

/** LangGraph raises these to pause a graph and to hand over to its parent. Neither is a failure. */
const isPause = (span: OtlpSpan): boolean => /^(Graph|Node)Interrupt\(/.test(span.error ?? "");
const isHandover = (span: OtlpSpan): boolean => /^ParentCommand\(/.test(span.error ?? "");

/** A tool that a model called returns a message, which alone has the call's id and tells of an error that was handled. */
export function endingOf(span: OtlpSpan, returned: Json): Omit<SpanCall, "tool" | "input"> {
  const message = membersOf(returned);
  const ending = { failed: span.failed && !isHandover(span), paused: isPause(span) };
  if (!message.get("type").is("tool") || !message.has("tool_call_id"))
    return { ...ending, output: ifPresent(returned) };
  return {
    id: idOf(message.get("tool_call_id")) || undefined,
    output: message.get("content"),
    failed: ending.failed || message.get("status").is("error"),
  };
}

/** Everything that runs inside a node inherits the node's metadata. The node's own span also has its name. */
export function nodeOf(span: OtlpSpan, metadata: (name: string) => Json): SpanMeaning {
  const name = metadata("langgraph_node").string();
  if (name === undefined) return {};
  if (name !== span.name || name === "__start__") return { runtime: "langgraph" };
  const status = isPause(span) ? "interrupted" : isHandover(span) ? "ok" : undefined;
  return { runtime: "langgraph", node: { name, status, task: metadata("langgraph_checkpoint_ns").string() } };
}
