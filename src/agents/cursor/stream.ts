// What Cursor's CLI prints with `--output-format stream-json`, or with `json`, which is only the last record.
import type { CallId } from "../../format/events.ts";
import { ABSENT, type Json } from "../../lib/json/json.ts";
import { idOf, roleOf, textOf, timeOf, usageOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";

export const stream: LogFormat = { name: "cursor-stream", runtime: "cursor", owns, reader };

/** It imitates Claude Code's stream, whose start lists the tools and whose result counts the turns. */
function owns(record: Json): boolean {
  const type = record.get("type");
  if (!record.has("session_id") || record.has("uuid")) return false;
  if (record.has("apiKeySource")) return !record.has("tools");
  if (type.is("result")) return record.has("duration_api_ms") && !record.has("num_turns");
  if (record.has("tool_call") || record.has("timestamp_ms")) return true;
  const message = record.get("message");
  return record.members().length === 3 && message.members().length === 2 && isText(message.get("content"));
}

const isText = (content: Json): boolean =>
  content.kind === "list" && content.items().every((block) => block.get("type").is("text"));

/** Reasoning, requests for approval, and the state of the connection. */
const NO_ACTION = /^(thinking|interaction_query|connection|retry)$/;

/** A result has one member that says how the call ended. */
const OUTCOME = /^(success|failure|rejected|timeout)$|error$|denied$|notFound$|^(invalidFile|notFile|fileBusy)$/i;

/** A call is an object with one member that is named after its tool. */
function toolOf(call: Json): { tool: string | null; input: Json; result: Json } {
  const [name = null, body = ABSENT] = call.members().find(([key]) => /ToolCall$|^function$/.test(key)) ?? [];
  const input = body.get("args").or(body.get("arguments").unwrap());
  return { tool: body.get("name").string() ?? name, input, result: body.get("result") };
}

function reader(log: LogSink): FormatReader {
  const started = new Set<CallId>();
  let model: string | undefined;
  let isStream = false;

  function readCall(record: Json, log_time?: string): boolean {
    const [call_id, subtype] = [idOf(record.get("call_id")), record.get("subtype")];
    const { tool, input, result } = toolOf(record.get("tool_call"));
    if (!subtype.is("started") && !subtype.is("completed")) return false;
    if (subtype.is("started") || !started.delete(call_id)) log.call({ call_id, tool, input, log_time });
    if (subtype.is("completed")) return readResult(call_id, tool, result, log_time) && tool !== null;
    started.add(call_id);
    return tool !== null;
  }

  function readResult(call_id: CallId, tool: string | null, result: Json, log_time?: string): boolean {
    const [outcome, details] = result.members().find(([name]) => OUTCOME.test(name)) ?? [];
    if (!details) return false;
    // A sub-agent's calls are only in its result. Where that shows none, they may have been left out.
    const steps = details.get("conversationSteps").items();
    const understood = steps.map((step, index) => readStep(step, `${call_id}/${index}`, call_id)).every(Boolean);
    const inBackground = result.get("isBackground").is(true) || details.has("backgroundReason");
    const exited = tool === "shellToolCall" && !inBackground && !details.get("signal").string();
    const exit_code = exited ? details.get("exitCode").number() : undefined;
    const failed = outcome !== "success" || details.get("isError").is(true);
    log.result({ call_id, output: result, failed, exit_code, log_time });
    return understood && (tool !== "taskToolCall" || failed || steps.some((step) => step.has("toolCall")));
  }

  function readStep(step: Json, call_id: CallId, parent_call_id: CallId): boolean {
    const text = step.get("assistantMessage").get("text");
    if (text.present) log.conversation?.message({ role: "assistant", text, parent_call_id });
    if (!step.has("toolCall")) return step.has("assistantMessage") || step.has("thinkingMessage");
    const { tool, input, result } = toolOf(step.get("toolCall"));
    log.call({ call_id, tool, input, parent_call_id });
    return readResult(call_id, tool, result) && tool !== null;
  }

  function readMessage(record: Json, log_time?: string): boolean {
    const [role, content] = [roleOf(record.get("type")), record.get("message").get("content")];
    // With `--stream-partial-output`, each reply comes in pieces and then whole.
    const isPiece = role === "assistant" && record.has("timestamp_ms") && !record.has("model_call_id");
    const by = role === "assistant" ? model : undefined;
    if (!isPiece) log.conversation?.message({ role, text: textOf(content), model: by, log_time });
    return isText(content);
  }

  /** Alone, this record leaves out every call of the run, so it must not pass for all that happened. */
  function readEnd(record: Json): boolean {
    const count = (name: string): Json => record.get("usage").get(`${name}Tokens`);
    if (record.has("usage")) {
      const usage = usageOf(count("input"), count("output"), count("cacheRead"), count("cacheWrite"));
      log.conversation?.usage(usage, model, record.get("request_id").string());
    }
    if (!isStream) log.conversation?.message({ role: "assistant", text: record.get("result").string() ?? "" });
    const understood = isStream;
    isStream = false;
    return understood;
  }

  return {
    read(record) {
      const type = record.get("type").string() ?? "";
      const log_time = timeOf(record.get("timestamp_ms"));
      if (type === "result") return readEnd(record);
      isStream = true;
      if (type === "tool_call") return readCall(record, log_time);
      if (type === "user" || type === "assistant") return readMessage(record, log_time);
      if (type !== "system") return NO_ACTION.test(type);
      if (record.get("subtype").is("init")) {
        model = record.get("model").string();
        log.conversation?.session({ id: record.get("session_id").string(), cwd: record.get("cwd").string() });
        log.restart();
        started.clear();
      }
      return record.has("subtype");
    },
  };
}
