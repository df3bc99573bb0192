// OpenTelemetry's GenAI conventions, on which several other dialects build.
import type { Json } from "../../../lib/json/json.ts";
import { idOf, inclusiveUsageOf } from "../../fields.ts";
import {
  type Dialect,
  ifPresent,
  promptsIn,
  type Said,
  type SpanCall,
  type SpanMeaning,
  type SpanTalk,
  textsOf,
} from "../meaning.ts";
import type { OtlpSpan } from "../span.ts";

export function genAi(span: OtlpSpan): SpanMeaning | undefined {
  const runtime = span.text("gen_ai.system").is("autogen") ? "autogen" : undefined;
  if (span.operation === "execute_tool") return { runtime, call: callOf(span) };
  const name = span.text("gen_ai.agent.name").string() ?? "agent";
  const node = span.operation === "invoke_agent" ? { name } : undefined;
  const talk = talkOf(span);
  return runtime || node || talk ? { runtime, node, talk } : undefined;
}

/** An MCP client's span, which often lies inside the framework's own span of the same call. */
export const mcp: Dialect = (span) =>
  span.text("mcp.method.name").is("tools/call") ? { call: callOf(span) } : undefined;

export const callOf = (span: OtlpSpan): SpanCall => ({
  id: idOf(span.text("gen_ai.tool.call.id")) || undefined,
  tool: span.text("gen_ai.tool.name").string(),
  input: ifPresent(span.structure("gen_ai.tool.call.arguments")),
  output: span.has("gen_ai.tool.call.result") ? span.value("gen_ai.tool.call.result") : undefined,
  failed: span.failed,
});

export function talkOf(span: OtlpSpan): SpanTalk | undefined {
  const prompts = promptsIn(span.structure("gen_ai.input.messages").items().map(saidIn));
  const replies = textsOf(span.structure("gen_ai.output.messages").items().map(saidIn));
  const count = (name: string): Json => span.count(`gen_ai.usage.${name}_tokens`);
  const usage = span.has("gen_ai.usage.output_tokens")
    ? inclusiveUsageOf(count("input"), count("output"), count("cache_read.input"), count("cache_creation.input"))
    : undefined;
  return usage || prompts.length + replies.length > 0 ? { prompts, replies, usage, model: modelOf(span) } : undefined;
}

export const modelOf = (span: OtlpSpan): string | undefined =>
  span.text("gen_ai.response.model").or(span.text("gen_ai.request.model")).string();

function saidIn(message: Json): Said {
  const parts = message.get("parts").items();
  const texts = parts.flatMap((part) => (part.get("type").is("text") && part.get("content").string()) || []);
  return { byUser: message.get("role").is("user"), text: texts.join("\n") };
}
