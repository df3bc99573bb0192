// Pydantic AI follows the GenAI conventions. Up to version 2 of its instrumentation, some attributes have other names.
import { type Dialect, ifPresent } from "../meaning.ts";
import { callOf, genAi } from "./genai.ts";

const runtime = "pydantic-ai";

export const pydanticAi: Dialect = (span) => {
  if (span.scope !== "pydantic-ai") return undefined;
  if (span.has("gen_ai.tool.name")) {
    const call = callOf(span);
    call.input ??= ifPresent(span.structure("tool_arguments"));
    call.output ??= ifPresent(span.text("tool_response"));
    call.paused = span.has("pydantic_ai.tool.deferral.name");
    return { runtime, call };
  }
  if (span.name === "agent run") return { runtime, node: { name: span.text("agent_name").string() ?? "agent" } };
  const meaning = genAi(span);
  return meaning && { ...meaning, runtime };
};
