// Cline's `<id>.messages.json`: one document of messages with Anthropic's blocks. A message may also come by itself.
import { sha256 } from "#platform";
import type { Json } from "../../lib/json/json.ts";
import { inclusiveUsageOf, textOf, timeOf } from "../fields.ts";
import type { Conversation, FormatReader, LogFormat, LogSink } from "../format.ts";
import { blockKind, callOf, resultOf } from "../model-apis/anthropic.ts";
import { ClineCalls } from "./calls.ts";
import { DELEGATING } from "./tools.ts";

export const messages: LogFormat = {
  name: "cline",
  runtime: "cline",
  owns: (record) => ["version", "updated_at", "sessionId", "messages"].every((name) => record.has(name)),
  reader,
};

export const UNSAID_BLOCKS = ["text", "thinking", "redacted_thinking", "image", "media", "file", "document"];

const TYPED = /^<user_(?:input|command)\b[^>]*>(.*)<\/user_(?:input|command)>/s;
const NOTICE = /^\s*(\[SYSTEM\]|<(hook_context|mode_notice|system-reminder)\b)/;

function reader(log: LogSink): FormatReader {
  const calls = new ClineCalls(log);
  let introduced = false;

  function read(record: Json): boolean {
    // The older extension's messages have no id, and may have calls in their text.
    if (!record.has("messages")) return record.has("id") && readMessage(record);
    const id = record.get("sessionId").string();
    const isChild = record.get("agent").present && !record.get("agent").is("lead");
    const parentId = isChild ? (record.get("origin").get("parentThreadId").string() ?? id?.split("__")[0]) : undefined;
    log.conversation?.session({ id: log.subAgent ? undefined : id, parentId });
    const listed = record.get("messages");
    const understood = listed.items().map(readMessage);
    return listed.kind === "list" && record.get("version").number() === 1 && understood.every(Boolean);
  }

  function readMessage(message: Json): boolean {
    const [role, content] = message.pick(["role", "content"]);
    if (!role.is("user") && !role.is("assistant")) return false;
    const time = timeOf(message.get("ts"));
    if (log.conversation) report(log.conversation, message, time);
    let understood = content.kind === "list" || content.kind === "string";
    for (const block of content.items()) {
      const kind = blockKind(block);
      if (kind === "call") readCall(block, time);
      else if (kind === "result") {
        calls.result({ ...resultOf(block, time), output: block.get("content"), tool: block.get("name").string() });
      } else understood &&= UNSAID_BLOCKS.some((name) => block.get("type").is(name));
    }
    return understood;
  }

  function readCall(block: Json, time: string | undefined): void {
    const call = { ...callOf(block, time), input: block.get("input") };
    const task = DELEGATING.includes(call.tool ?? "") ? call.input.get("task").string() : undefined;
    if (task !== undefined) log.conversation?.spawned(sha256(task), call.call_id);
    calls.call(call);
  }

  function report(conversation: Conversation, message: Json, log_time: string | undefined): void {
    const text = textOf(message.get("content"));
    if (message.get("role").is("assistant")) {
      const model = message.get("modelInfo").get("id").string();
      conversation.usage(usageIn(message.get("metrics")), model, message.get("id").string());
      conversation.message({ role: "assistant", text, model, log_time });
      return;
    }
    // Only the text of its task ties a sub-agent to the call that started it.
    if (log.subAgent && !introduced) conversation.session({ id: sha256(text) });
    introduced = true;
    const metadata = message.get("metadata");
    const typed = TYPED.exec(text)?.[1]?.replace(/^<mode_notice>.*?<\/mode_notice>\s*/s, "");
    const isNotice = metadata.has("displayRole") || metadata.get("userRunSpan").number() === 0 || NOTICE.test(text);
    conversation.message({ role: isNotice ? "system" : "user", text: typed ?? text, log_time });
  }

  return { read };
}

export const usageIn = (metrics: Json) =>
  inclusiveUsageOf(...metrics.pick(["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"]));
