// What `qwen --output-format stream-json` and `json` print: Claude Code's shapes, with other tools and token rules.
import type { Usage } from "../../format/events.ts";
import { inspect } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, inclusiveUsageOf, textOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { blockKind, callOf, resultOf } from "../model-apis/anthropic.ts";
import { exitCode } from "./tools.ts";

export const stream: LogFormat = {
  name: "qwen-stream",
  runtime: "qwen-code",
  owns: (record) =>
    record.has("qwen_code_version") ||
    (record.has("parent_tool_use_id") && record.get("event").has("goal_state")) ||
    (record.get("subtype").is("session_start") && record.has("session_id") && record.has("data")) ||
    (record.has("parent_tool_use_id") && record.get("message").get("usage").has("total_tokens")),
  reader,
};

/** A `stream_event` is a piece of a message that follows whole. */
const NO_ACTION = ["stream_event", "control_request", "control_response", "control_cancel_request"];
const UNSAID_BLOCKS = ["text", "thinking", "image"];
const COUNTS = ["input_tokens", "output_tokens", "cache_read_tokens"] as const;

const usageIn = (usage: Json): Usage =>
  inclusiveUsageOf(usage.get("input_tokens"), usage.get("output_tokens"), usage.get("cache_read_input_tokens"));

function reader(log: LogSink): FormatReader {
  let model: string | undefined;
  /** The process's tokens so far. */
  let counted = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0 };

  function count(usage: Usage): void {
    for (const name of COUNTS) counted[name] += usage[name] ?? 0;
    log.conversation?.usage(usage, model);
  }

  /** Only the totals have the tokens of sub-agents and helper models. */
  function countRest(totals: Usage): void {
    for (const name of COUNTS) totals[name] = Math.max(0, (totals[name] ?? 0) - counted[name]);
    count(totals);
  }

  function readSystem(record: Json): boolean {
    if (record.has("qwen_code_version")) {
      model = record.get("model").string();
      counted = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0 };
    }
    log.conversation?.session({ id: record.get("session_id").string(), cwd: record.get("cwd").string() });
    return !record.has("message");
  }

  function readTurn(record: Json, role: "user" | "assistant"): boolean {
    const message = record.get("message");
    const content = message.get("content");
    const parent_call_id = idOf(record.get("parent_tool_use_id")) ?? undefined;
    if (role === "assistant") {
      model = message.get("model").string() ?? model;
      count(usageIn(message.get("usage")));
    }
    const text = textOf(content);
    const speaker = role === "user" && text.startsWith("<task-notification>") ? "system" : role;
    log.conversation?.message({ role: speaker, text, model: message.get("model").string(), parent_call_id });

    let understood = content.kind === "list" || content.kind === "string";
    for (const block of content.items()) {
      const kind = blockKind(block);
      if (kind === "call") log.call(callOf(block, undefined, parent_call_id));
      else if (kind === "result") readResult(block);
      else understood &&= UNSAID_BLOCKS.some((name) => block.get("type").is(name));
      // The stream leaves out the calls that a script makes.
      if (block.get("name").is("exec")) understood = false;
    }
    return understood;
  }

  /** The stream has the text on screen, which gives an exit code only for a failure. */
  function readResult(block: Json): void {
    const result = resultOf(block);
    const text = result.failed ? textOf(block.get("content")) : "";
    log.result({ ...result, exit_code: ({ tool, input }) => exitCode(tool, inspect(input), text) });
  }

  return {
    read(record) {
      const type = record.get("type").string() ?? "";
      if (type === "user" || type === "assistant") return readTurn(record, type);
      if (type === "system") return readSystem(record);
      if (type === "result") countRest(usageIn(record.get("usage")));
      return (type === "result" || NO_ACTION.includes(type)) && !record.has("message");
    },
  };
}
