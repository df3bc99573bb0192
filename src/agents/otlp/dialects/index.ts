import type { Dialect, ReadSpan } from "../meaning.ts";
import type { OtlpSpan } from "../span.ts";
import { adk } from "./adk.ts";
import { agentFramework } from "./agent-framework.ts";
import { genAi, mcp } from "./genai.ts";
import { langSmith } from "./langsmith.ts";
import { openInference } from "./openinference.ts";
import { pydanticAi } from "./pydantic-ai.ts";

/** The first to know a span translates it. Most also set some of the GenAI attributes, so those come last. */
const DIALECTS: [name: string, Dialect][] = Object.entries({
  langSmith,
  openInference,
  adk,
  mcp,
  pydanticAi,
  agentFramework,
  genAi,
});

/** `whole` is false if the span may be a call of which the meaning shows nothing, or only a part. */
export function translate(span: OtlpSpan): { read: ReadSpan; whole: boolean } {
  for (const [name, dialect] of DIALECTS) {
    const meaning = dialect(span);
    if (!meaning) continue;
    const { call, node, talk } = meaning;
    const whole = call
      ? !span.lostAttributes && !isCutShort(call.input)
      : dialect !== genAi || (!marksCall(span) && !(span.lostAttributes && !node && !talk));
    return { read: { ...meaning, span, source: `${name} ${span.scope}` }, whole };
  }
  return { read: { span, source: "" }, whole: !marksCall(span) && !span.lostAttributes };
}

/** An SDK cuts a long attribute without saying so. What is left of JSON then starts as JSON, and stays text. */
const isCutShort = (input: NonNullable<ReadSpan["call"]>["input"]): boolean =>
  Boolean(input?.startsWith("{") || input?.startsWith("["));

/** How instrumentations that have no dialect here, such as OpenLLMetry's and the AI SDK's, mark a tool's span. */
const marksCall = (span: OtlpSpan): boolean =>
  /^(execute_tool|running tool\b(?!s)|tools\/call|tool_call)/.test(span.name) ||
  span.names.some(
    (name) =>
      /(^|\.)(tool[._]name|toolCall\.name)$/.test(name.replace(/.*\.\d+\..*/, "")) ||
      (/[._](kind|type)$/i.test(name) && !/\.\d+\./.test(name) && /^tool$/i.test(span.text(name).string() ?? "")),
  );
