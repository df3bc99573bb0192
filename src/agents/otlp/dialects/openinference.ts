// OpenInference's conventions, in which a list is spread over attributes that have its indexes in their names.
import { inspect } from "../../../lib/json/canonical.ts";
import { ABSENT, type Json } from "../../../lib/json/json.ts";
import { idOf, inclusiveUsageOf } from "../../fields.ts";
import { type Dialect, ifPresent, promptsIn, type Said, type SpanCall, type SpanTalk, textsOf } from "../meaning.ts";
import { pythonDict } from "../python-literal.ts";
import type { OtlpSpan } from "../span.ts";
import { adk } from "./adk.ts";
import { callOf } from "./genai.ts";
import { endingOf, nodeOf } from "./langchain.ts";

export const openInference: Dialect = (span) => {
  const kind = span.text("openinference.span.kind").string()?.toUpperCase();
  if (kind === undefined) return undefined;
  // Its instrumentation of ADK adds to ADK's own spans, the one of merged tools among them.
  if (span.has("gcp.vertex.agent.tool_call_args")) return adk(span);
  const metadata = span.structure("metadata");
  const { runtime, node } = nodeOf(span, (name) => metadata.get(name));
  if (kind === "TOOL" || span.operation === "execute_tool") return { runtime, call: toolCallOf(span) };
  if (kind === "LLM") return { runtime, talk: requestOf(span) };
  if (kind !== "AGENT" || runtime) return { runtime, node };
  return { node: { name: span.text("agent.name").string() ?? span.name } };
};

const unlessHidden = (json: Json): Json => (json.is("__REDACTED__") ? ABSENT : json);

function toolCallOf(span: OtlpSpan): SpanCall {
  const plain = callOf(span);
  const input = unlessHidden(span.structure("input.value"));
  const isJson = span.text("output.mime_type").is("application/json");
  const ending = endingOf(span, unlessHidden(isJson ? span.structure("output.value") : span.text("output.value")));
  return {
    ...ending,
    id: ending.id ?? idOf(span.text("tool.id").or(span.text("tool_call.id"))) ?? plain.id,
    tool: span.text("tool.name").string() ?? plain.tool,
    input: pythonDict(input) ?? ifPresent(input) ?? ifPresent(unlessHidden(plain.input ?? ABSENT)),
    output: ending.output ?? plain.output,
  };
}

function requestOf(span: OtlpSpan): SpanTalk {
  const count = (name: string): Json => span.count(`llm.token_count.${name}`);
  const cached = (name: string): Json => count(`prompt_details.cache_${name}`);
  return {
    prompts: promptsIn(messagesOf(span, "llm.input_messages.")),
    replies: textsOf(messagesOf(span, "llm.output_messages.")),
    model: span.text("llm.model_name").string(),
    usage: count("completion").present
      ? inclusiveUsageOf(count("prompt"), count("completion"), cached("read"), cached("write"))
      : undefined,
  };
}

const MESSAGE_PART = /^(\d+)\.message\.(?:(role)|content|contents\.(\d+)\.message_content\.text)$/;

function messagesOf(span: OtlpSpan, prefix: string): Said[] {
  const parts = span.under(prefix).flatMap(([name, value]) => {
    const [, index, role, part = -1] = MESSAGE_PART.exec(name) ?? [];
    const isThought = span.text(prefix + name.replace(/text$/, "type")).is("reasoning");
    const text = unlessHidden(inspect(value)).string();
    return index && text && !isThought ? { index: Number(index), part: Number(part), role, text } : [];
  });
  const messages = new Map<number, Said>();
  for (const { index, role, text } of parts.sort((a, b) => a.index - b.index || a.part - b.part)) {
    const message = messages.get(index) ?? { byUser: false, text: "" };
    if (role) message.byUser = text === "user";
    else message.text += message.text ? `\n${text}` : text;
    messages.set(index, message);
  }
  return [...messages.values()];
}
