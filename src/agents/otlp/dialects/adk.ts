// Google's Agent Development Kit. It names calls and agents as the GenAI conventions do, and has its own for content.
import type { Json } from "../../../lib/json/json.ts";
import { inclusiveUsageOf, textOf } from "../../fields.ts";
import { type Dialect, promptsIn, type Said, type SpanCall, type SpanTalk, textsOf } from "../meaning.ts";
import type { OtlpSpan } from "../span.ts";
import { callOf, genAi, modelOf, talkOf } from "./genai.ts";

const OWN = "gcp.vertex.agent";
const runtime = "google-adk";

export const adk: Dialect = (span) => {
  if (span.has(`${OWN}.tool_call_args`)) {
    // Parallel calls each have a span, and one more holds their results for ADK's own page.
    const isMerged = span.text("gen_ai.tool.name").is("(merged tools)") && span.text(`${OWN}.tool_call_args`).is("N/A");
    return isMerged ? { runtime } : { runtime, call: toolCallOf(span) };
  }
  if (span.has(`${OWN}.llm_request`)) return { runtime, talk: requestOf(span) };
  const meaning = span.scope === OWN ? genAi(span) : undefined;
  return meaning && { ...meaning, runtime };
};

const isPlaceholder = (json: Json): boolean => json.is("<not specified>") || json.is("<not serializable>");

function toolCallOf(span: OtlpSpan): SpanCall {
  const call = callOf(span);
  if (isPlaceholder(span.text("gen_ai.tool.call.id"))) call.id = undefined;
  // With content turned off, both are written as empty objects.
  if (span.text(`${OWN}.tool_call_args`).is("{}") && span.text(`${OWN}.tool_response`).is("{}")) return call;
  const [input, output] = [span.structure(`${OWN}.tool_call_args`), span.structure(`${OWN}.tool_response`)];
  if (!isPlaceholder(input)) call.input = input;
  if (output.present && !isPlaceholder(output) && !isPlaceholder(output.get("result"))) call.output = output;
  return call;
}

function requestOf(span: OtlpSpan): SpanTalk {
  const response = span.structure(`${OWN}.llm_response`);
  const count = (name: string): Json => response.get("usage_metadata").get(`${name}_token_count`);
  const usage = count("prompt").present
    ? inclusiveUsageOf(count("prompt"), count("candidates"), count("cached_content"))
    : undefined;
  if (usage) usage.output_tokens += count("thoughts").number() ?? 0;
  return {
    prompts: promptsIn(span.structure(`${OWN}.llm_request`).get("contents").items().map(saidIn)),
    replies: textsOf([saidIn(response.get("content"))]),
    model: modelOf(span),
    usage: usage ?? talkOf(span)?.usage,
  };
}

function saidIn(content: Json): Said {
  const text = textOf(content.get("parts"));
  // What another agent said is passed on in the user's role.
  return { byUser: content.get("role").is("user") && !text.startsWith("For context:"), text };
}
