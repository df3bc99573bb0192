// LangSmith's OpenTelemetry export. A run's inputs are in `gen_ai.prompt`, and its outputs in `gen_ai.completion`.
import type { Json } from "../../../lib/json/json.ts";
import { inclusiveUsageOf, textOf } from "../../fields.ts";
import { type Dialect, ifPresent, promptsIn, type Said, type SpanCall, type SpanTalk, textsOf } from "../meaning.ts";
import { pythonDict } from "../python-literal.ts";
import type { OtlpSpan } from "../span.ts";
import { callOf, modelOf, talkOf } from "./genai.ts";
import { endingOf, membersOf, nodeOf } from "./langchain.ts";

export const langSmith: Dialect = (span) => {
  const kind = span.text("langsmith.span.kind").string()?.toLowerCase();
  if (kind === undefined) return undefined;
  const { runtime, node } = nodeOf(span, (name) => span.text(`langsmith.metadata.${name}`));
  if (kind === "tool" || span.operation === "execute_tool") return { runtime, call: toolCallOf(span) };
  return kind === "llm" ? { runtime, talk: requestOf(span) } : { runtime, node };
};

/** A value that is no dictionary is put into one, under that name. */
const onlyMember = (json: Json, name: string): Json | undefined =>
  json.members().length === 1 && json.has(name) ? json.get(name) : undefined;

function toolCallOf(span: OtlpSpan): SpanCall {
  if (!span.has("gen_ai.prompt") && span.has("gen_ai.tool.name")) return callOf(span);
  const [inputs, outputs] = [span.structure("gen_ai.prompt"), span.structure("gen_ai.completion")];
  const isEmpty = (json: Json): boolean => json.kind === "object" && json.members().length === 0;
  const ending = endingOf(span, onlyMember(outputs, "output") ?? outputs);
  // Hidden inputs and outputs are written as empty objects, as are the outputs of a run that raised.
  const isHidden = isEmpty(inputs) && (isEmpty(outputs) || !outputs.present);
  return {
    ...ending,
    tool: span.text("langsmith.trace.name").string() ?? span.name,
    input: isHidden ? undefined : (pythonDict(onlyMember(inputs, "input")) ?? ifPresent(inputs)),
    output: isEmpty(outputs) ? undefined : ending.output,
  };
}

/** LangChain's lists of messages and of generations have one list for each prompt of a batch. */
const flattened = (list: Json): Json[] => list.items().flatMap((item) => (item.kind === "list" ? item.items() : item));

function requestOf(span: OtlpSpan): SpanTalk {
  const [inputs, outputs] = [span.structure("gen_ai.prompt"), span.structure("gen_ai.completion")];
  const choices = flattened(outputs.get("generations").or(outputs.get("choices")));
  const answers = choices.map((choice) => membersOf(choice.get("message").or(choice)));
  const used = answers[0]?.get("usage_metadata").or(outputs.get("usage_metadata"));
  const cached = (name: string) => used?.get("input_token_details").get(`cache_${name}`);
  const history = [
    ...flattened(inputs.get("messages")).map(membersOf).map(saidIn),
    ...flattened(inputs.get("prompts")).map((prompt) => ({ byUser: true, text: textOf(prompt) })),
  ];
  return {
    prompts: promptsIn(history),
    replies: textsOf(answers.map(saidIn)),
    model: modelOf(span),
    usage: used?.present
      ? inclusiveUsageOf(used.get("input_tokens"), used.get("output_tokens"), cached("read"), cached("creation"))
      : talkOf(span)?.usage,
  };
}

const saidIn = (message: Json): Said => ({
  byUser: message.get("type").is("human") || message.get("role").is("user"),
  text: textOf(message.get("content").or(message.get("text"))),
});
