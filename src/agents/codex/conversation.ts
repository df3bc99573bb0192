// The conversation, token use and sub-agent links in a Codex rollout.
import type { Usage } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, inclusiveUsageOf, textOf } from "../fields.ts";
import type { Conversation } from "../format.ts";

export const isLegacyHeader = (record: Json): boolean =>
  record.has("instructions") && record.has("id") && record.has("timestamp") && !record.has("type");

/** Prompts come from the events, which hold only what was typed; replies from the items, which every version has. */
export function conversationReader(conversation: Conversation) {
  let model: string | undefined;
  let tokensSoFar: number | undefined;

  function read(record: Json, payload: Json, log_time: string | undefined): void {
    const say = (role: "user" | "assistant", text: string): void =>
      conversation.message({ role, text, model: role === "assistant" ? model : undefined, log_time });
    const envelope = record.get("type");
    const body = payload.get("type").is("item_completed") ? payload.get("item") : payload.or(record);
    const type = body.get("type");

    if (envelope.is("session_meta") || isLegacyHeader(record)) {
      const spawn = body.get("source").get("subagent").get("thread_spawn");
      const parentId = body.get("parent_thread_id").or(spawn.get("parent_thread_id")).string();
      conversation.session({ id: body.get("id").string(), cwd: body.get("cwd").string(), parentId });
    } else if (envelope.is("turn_context")) {
      model = body.get("model").string();
    } else if (type.is("message")) {
      const text = textOf(body.get("content"));
      if (body.get("role").is("assistant")) say("assistant", text);
      else if (!payload.present && body.get("role").is("user") && !/^<\w+>/.test(text)) say("user", text);
    } else if (type.is("user_message") || type.is("UserMessage")) {
      say("user", textOf(body.get("message").or(body.get("content"))));
    } else if (type.is("agent_message") && envelope.is("response_item")) {
      conversation.message({ role: "system", text: textOf(body.get("content")), log_time });
    } else if (type.is("token_count")) {
      count(body.get("info"));
    } else {
      const child = body.get("agent_thread_id").or(body.get("new_thread_id")).string();
      if (child !== undefined) conversation.spawned(child, idOf(body.get("call_id").or(body.get("id"))));
    }
  }

  /** A count is written again, unchanged, whenever the rate limits change. */
  function count(info: Json): void {
    const total = info.get("total_token_usage").get("total_tokens").number();
    if (total === undefined || total === tokensSoFar) return;
    tokensSoFar = total;
    conversation.usage(codexUsage(info.get("last_token_usage")), model);
  }

  return read;
}

export const codexUsage = (usage: Json): Usage =>
  inclusiveUsageOf(usage.get("input_tokens"), usage.get("output_tokens"), usage.get("cached_input_tokens"));
