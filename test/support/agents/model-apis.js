// The four model APIs that the agents speak. Each finds the prompts in a request and turns a scripted turn into
// `{ whole, events }`: the plain reply, and the same reply as a stream.
import { randomBytes } from "node:crypto";

const OUTPUT_TOKENS = 20;

const newId = (prefix) => `${prefix}_${randomBytes(6).toString("hex")}`;
const halves = (text) => {
  const chars = [...text];
  const middle = chars.length >> 1;
  return [chars.slice(0, middle).join(""), chars.slice(middle).join("")];
};
const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");
const userTexts = (messages, field) => messages.filter((m) => m.role === "user").map((m) => textOf(m[field]));

const anthropic = {
  path: /\/messages$/,
  prompts: (body) => userTexts(body.messages, "content"),
  reply({ text, calls, inputTokens }, body) {
    const content = [
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map((c) => ({ type: "tool_use", id: c.id ?? newId("toolu"), name: c.name, input: c.args })),
    ];
    const stop = { stop_reason: calls.length ? "tool_use" : "end_turn", stop_sequence: null };
    const usage = { input_tokens: inputTokens, output_tokens: OUTPUT_TOKENS };
    const whole = { id: newId("msg"), type: "message", role: "assistant", model: body.model, content, ...stop, usage };
    const blockEvents = (block, index) => {
      const [empty, deltas] =
        block.type === "text"
          ? [{ text: "" }, halves(block.text).map((part) => ({ type: "text_delta", text: part }))]
          : [
              { input: {} },
              halves(JSON.stringify(block.input)).map((part) => ({ type: "input_json_delta", partial_json: part })),
            ];
      return [
        { type: "content_block_start", index, content_block: { ...block, ...empty } },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    };
    const events = [
      { type: "message_start", message: { ...whole, content: [], stop_reason: null } },
      ...content.flatMap(blockEvents),
      { type: "message_delta", delta: stop, usage },
      { type: "message_stop" },
    ];
    return { whole, events };
  },
};

const responses = {
  path: /\/responses$/,
  prompts: ({ input }) =>
    typeof input === "string"
      ? [input]
      : input
          .filter((item) => item.role === "user" || item.type === "agent_message")
          .map((item) => JSON.stringify(item.content)),
  reply({ text, calls, inputTokens }, body) {
    const message = () => ({
      type: "message",
      id: newId("msg"),
      role: "assistant",
      status: "completed",
      content: [{ type: "output_text", text, annotations: [] }],
    });
    const toItem = ({ id, name, namespace, args }) => ({
      ...(typeof args === "string"
        ? { type: "custom_tool_call", id: newId("ctc"), input: args }
        : { type: "function_call", id: newId("fc"), arguments: JSON.stringify(args) }),
      call_id: id ?? newId("call"),
      name,
      namespace,
      status: "completed",
    });
    const output = [...(text ? [message()] : []), ...calls.map(toItem)];
    const usage = {
      input_tokens: inputTokens,
      output_tokens: OUTPUT_TOKENS,
      total_tokens: inputTokens + OUTPUT_TOKENS,
    };
    const whole = {
      id: newId("resp"),
      object: "response",
      created_at: 0,
      model: body.model,
      status: "completed",
      output,
      usage,
    };
    const itemEvents = (item, output_index) => [
      { type: "response.output_item.added", output_index, item: item.content ? { ...item, content: [] } : item },
      ...(item.content ? halves(text) : []).map((delta) => ({
        type: "response.output_text.delta",
        item_id: item.id,
        output_index,
        content_index: 0,
        delta,
      })),
      { type: "response.output_item.done", output_index, item },
    ];
    const events = [
      { type: "response.created", response: { ...whole, status: "in_progress", output: [], usage: null } },
      ...output.flatMap(itemEvents),
      { type: "response.completed", response: whole },
    ];
    return { whole, events };
  },
};

const chatCompletions = {
  path: /\/chat\/completions$/,
  endOfStream: "data: [DONE]\n\n",
  prompts: (body) => userTexts(body.messages, "content"),
  reply({ text, calls, inputTokens }, body) {
    const toolCalls = calls.map((c, index) => ({
      index,
      id: c.id ?? newId("call"),
      type: "function",
      function: { name: c.name, arguments: JSON.stringify(c.args) },
    }));
    const finish_reason = calls.length ? "tool_calls" : "stop";
    const head = { id: newId("chatcmpl"), created: 0, model: body.model };
    const usage = {
      prompt_tokens: inputTokens,
      completion_tokens: OUTPUT_TOKENS,
      total_tokens: inputTokens + OUTPUT_TOKENS,
    };
    const message = { role: "assistant", content: text ?? null, ...(calls.length && { tool_calls: toolCalls }) };
    const chunk = (delta, reason = null) => ({
      ...head,
      object: "chat.completion.chunk",
      choices: [{ index: 0, delta, finish_reason: reason }],
    });
    const events = [
      chunk({ role: "assistant" }),
      ...(text ? halves(text) : []).map((content) => chunk({ content })),
      ...toolCalls.map((call) => chunk({ tool_calls: [call] })),
      { ...chunk({}, finish_reason), usage },
    ];
    return {
      whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
      events,
    };
  },
};

const gemini = {
  path: /:(streamG|g)enerateContent$/,
  prompts: (body) => userTexts(body.contents, "parts"),
  reply({ text, calls, inputTokens }) {
    const parts = [
      ...(text ? [{ text }] : []),
      ...calls.map(({ id, name, args }) => ({ functionCall: { id, name, args } })),
    ];
    const whole = {
      candidates: [{ index: 0, content: { role: "model", parts }, finishReason: "STOP" }],
      usageMetadata: {
        promptTokenCount: inputTokens,
        candidatesTokenCount: OUTPUT_TOKENS,
        totalTokenCount: inputTokens + OUTPUT_TOKENS,
      },
    };
    return { whole, events: [whole] };
  },
};

export const APIS = [anthropic, responses, chatCompletions, gemini];
