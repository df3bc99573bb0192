// The content blocks of Anthropic's Messages API, which Claude Code logs as they are.
import type { Usage } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, loggedCall, servedBy, usageOf } from "../fields.ts";
import type { LoggedCall, LoggedResult } from "../format.ts";

/** Hosted tools have blocks of their own, such as `server_tool_use` and `web_search_tool_result`. */
export function blockKind(block: Json): "call" | "result" | undefined {
  const type = block.get("type");
  if (type.is("tool_use")) return "call";
  if (type.is("tool_result")) return "result";
  if (type.is("text")) return undefined;
  const name = type.string();
  return name?.endsWith("_tool_use") ? "call" : name?.endsWith("_tool_result") ? "result" : undefined;
}

export function callOf(block: Json, log_time?: string, parent_call_id?: LoggedCall["call_id"]): LoggedCall {
  const call = loggedCall(block.get("id"), block.get("name"), block.get("input"), log_time, parent_call_id);
  call.tool = servedBy(block.get("server_name"), call.tool);
  return call;
}

export function resultOf(block: Json, log_time?: string): LoggedResult {
  const output = block.get("content");
  return {
    call_id: idOf(block.get("tool_use_id")),
    output,
    failed: block.get("is_error").is(true) || Boolean(output.get("type").string()?.endsWith("_error")),
    exit_code: output.get("return_code").number(),
    log_time,
  };
}

export function anthropicUsage(usage: Json): Usage {
  const used = usageOf(
    usage.get("input_tokens"),
    usage.get("output_tokens"),
    usage.get("cache_read_input_tokens"),
    usage.get("cache_creation_input_tokens"),
  );
  // Cache writes are also given by lifetime, and some gateways give them only so.
  const byLifetime = usage.get("cache_creation");
  used.cache_write_tokens ||= byLifetime.members().reduce((sum, [, tokens]) => sum + (tokens.number() ?? 0), 0);
  used.cache_write_1h_tokens = byLifetime.get("ephemeral_1h_input_tokens").number();
  return used;
}
