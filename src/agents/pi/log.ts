// The session file of pi and OpenClaw, and what `pi --mode json` prints. Both open with the same header.
import type { Json } from "../../lib/json/json.ts";
import { idOf, loggedCall, responseAt, textOf, timeOf, usageOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { reportNested, reportTyped, resultOf } from "./calls.ts";

const STREAM_EVENT = /^((agent|turn|tool_execution)_(start|end)|(message|tool_execution)_update|message_end)$/;

/** Settings, bookmarks and extensions' state; then the stream's progress, which other events repeat in full. */
const NO_ACTION = new Set([
  ...["model_change", "thinking_level_change", "context_edit", "label", "session_info", "custom"],
  ...["agent_start", "agent_end", "agent_settled", "turn_start", "turn_end", "message_start", "message_update"],
  ...["tool_execution_update", "queue_update", "session_info_changed", "thinking_level_changed", "extension_error"],
  ...["compaction_start", "auto_compaction_start", "auto_retry_start", "auto_retry_end"],
  ...["summarization_retry_scheduled", "summarization_retry_attempt_start", "summarization_retry_finished"],
]);

/** Other agents' messages have the same envelope, but not these roles and members. */
function isPiMessage(message: Json): boolean {
  const role = message.get("role");
  if (role.is("toolResult") || role.is("bashExecution")) return true;
  const isCall = (block: Json): boolean => block.get("type").is("toolCall");
  return (message.has("api") && message.has("stopReason")) || message.get("content").items().some(isCall);
}

export const sessionFile: LogFormat = {
  name: "pi",
  runtime: "pi",
  owns: (record) => record.get("type").is("message") && isPiMessage(record.get("message")),
  mayOwn: (record) =>
    record.get("type").is("session") && record.has("cwd") && record.get("timestamp").kind === "string",
  reader,
};

export const stream: LogFormat = {
  name: "pi-stream",
  runtime: "pi",
  owns: (record) => STREAM_EVENT.test(record.get("type").string() ?? "") && isPiEvent(record),
  reader,
};

/** A bare `turn_start` could be anyone's. */
const isPiEvent = (record: Json): boolean =>
  record.has("toolCallId") || record.has("assistantMessageEvent") || record.get("message").has("role");

function reader(log: LogSink): FormatReader {
  /** A summary names no model. It is written by the one in use. */
  let model: string | undefined;
  let session: string | undefined;
  /** Entries up to this time are copies, in a fork or a log that is replayed, and their tokens were spent elsewhere. */
  let copiedUntil: string | undefined;
  let lastSpent: string | undefined;

  function open(header: Json, log_time: string | undefined): true {
    const id = header.get("id").string();
    const forkedAt = header.has("parentSession") || header.has("branchedFrom") ? log_time : undefined;
    copiedUntil = (id === session ? lastSpent : undefined) ?? forkedAt;
    session = id;
    log.conversation?.session({ id, cwd: header.get("cwd").string() });
    return true;
  }

  function spend(entry: Json, usage: Json, by: string | undefined, log_time: string | undefined): void {
    if (!log.conversation || !usage.present || (copiedUntil && log_time && log_time <= copiedUntil)) return;
    lastSpent = log_time;
    const tokens = usageOf(usage.get("input"), usage.get("output"), usage.get("cacheRead"), usage.get("cacheWrite"));
    const id = entry.get("id").string();
    log.conversation.usage(tokens, by, id && responseAt(log_time, id));
  }

  function notice(text: Json, log_time: string | undefined): true {
    log.conversation?.message({ role: "system", text: textOf(text), log_time });
    return true;
  }

  /** The stream has events of their own for calls and results, so there a message only repeats them. */
  function readMessage(entry: Json, streamed: boolean, log_time: string | undefined): boolean {
    const message = entry.get("message");
    const content = message.get("content");
    const role = message.get("role").string();
    switch (role) {
      case "toolResult": {
        spend(entry, message.get("usage"), undefined, log_time);
        if (streamed) return true;
        const isWhole = reportNested(log, message, log_time);
        log.result(resultOf(log, message, message, log_time));
        return isWhole;
      }
      case "assistant":
      case "user": {
        if (log.conversation) {
          const named = message.get("model").string();
          model = named ?? model;
          spend(entry, message.get("usage"), named, log_time);
          log.conversation.message({ role, text: textOf(content), model: named, log_time });
        }
        return readBlocks(content, streamed, log_time);
      }
      case "bashExecution":
        return reportTyped(log, entry, log_time);
      case "custom":
      case "hookMessage":
        return message.get("display").is(false) || notice(content, log_time);
      case "branchSummary":
      case "compactionSummary":
        return notice(message.get("summary"), log_time);
      default:
        // The system prompt, and changes to the list of tools.
        return role === "system";
    }
  }

  function readBlocks(content: Json, streamed: boolean, log_time: string | undefined): boolean {
    let understood = content.kind !== "object";
    for (const block of content.items()) {
      const type = block.get("type");
      if (!type.is("toolCall")) understood &&= type.is("text") || type.is("thinking") || type.is("image");
      else if (!streamed) log.call(loggedCall(block.get("id"), block.get("name"), block.get("arguments"), log_time));
    }
    return understood;
  }

  function readSummary(entry: Json, log_time: string | undefined): true {
    spend(entry, entry.get("usage"), model, log_time);
    return notice(entry.get("summary"), log_time);
  }

  function read(record: Json): boolean {
    const log_time = timeOf(record.get("timestamp"));
    if (record.get("type").is("message")) return readMessage(record, false, log_time);
    const type = record.get("type").string() ?? "";
    switch (type) {
      case "message_end":
        return readMessage(record, true, timeOf(record.get("message").get("timestamp")));
      case "tool_execution_start": {
        const script = idOf(record.get("parentToolCallId")) ?? undefined;
        const call = loggedCall(record.get("toolCallId"), record.get("toolName"), record.get("args"), log_time, script);
        log.call(script === undefined ? call : { ...call, inner: true });
        return true;
      }
      case "tool_execution_end":
        log.result(resultOf(log, record, record.get("result"), log_time));
        return true;
      case "session":
        return open(record, log_time);
      case "usage":
        spend(record, record.get("usage"), record.get("model").string(), log_time);
        return true;
      case "compaction":
      case "branch_summary":
        return readSummary(record, log_time);
      case "compaction_end":
      case "auto_compaction_end":
        return readSummary(record.get("result"), log_time);
      case "custom_message":
        return record.get("display").is(false) || notice(record.get("content"), log_time);
      case "entry_appended":
        return read(record.get("entry"));
      default:
        return NO_ACTION.has(type);
    }
  }

  return { read };
}
