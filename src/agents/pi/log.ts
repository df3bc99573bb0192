// The session file of pi and OpenClaw, and what `pi --mode json` prints. Both open with the same header.
import type { Json } from "../../lib/json/json.ts";
import { exitCodeIn, idOf, loggedCall, textOf, timeOf, usageOf } from "../fields.ts";
import type { Conversation, FormatReader, LogFormat, LoggedCall, LoggedResult, LogSink } from "../format.ts";

const STREAM_EVENT = /^((agent|turn|tool_execution)_(start|end)|(message|tool_execution)_update|message_end)$/;

export const sessionFile: LogFormat = {
  name: "pi",
  runtime: "pi",
  owns: (record) => record.get("type").is("message") && record.get("message").has("role"),
  mayOwn: (record) => record.get("type").is("session") && record.has("cwd"),
  reader,
};

export const stream: LogFormat = {
  name: "pi-stream",
  runtime: "pi",
  owns: (record) => STREAM_EVENT.test(record.get("type").string() ?? ""),
  reader,
};

function reader(log: LogSink): FormatReader {
  return {
    read(record) {
      const type = record.get("type");
      const message = record.get("message");
      const log_time = timeOf(record.get("timestamp"));
      if (type.is("message")) {
        if (log.conversation) report(log.conversation, message, log_time);
        if (message.get("role").is("toolResult")) log.result(resultOf(message, message, log_time));
        for (const block of message.get("content").items()) {
          if (!block.get("type").is("toolCall")) continue;
          log.call(loggedCall(block.get("id"), block.get("name"), block.get("arguments"), log_time));
        }
      } else if (type.is("tool_execution_start")) {
        // The stream's other events repeat each call many times.
        log.call(loggedCall(record.get("toolCallId"), record.get("toolName"), record.get("args"), log_time));
      } else if (type.is("tool_execution_end")) {
        log.result(resultOf(record, record.get("result"), log_time));
      } else if (type.is("message_end")) {
        if (log.conversation) report(log.conversation, message, timeOf(message.get("timestamp")));
      } else if (type.is("session")) {
        log.conversation?.session({ id: record.get("id").string(), cwd: record.get("cwd").string() });
      }
    },
  };
}

function resultOf(head: Json, body: Json, log_time?: string): LoggedResult {
  const output = body.get("content");
  const failed = head.get("isError").is(true);
  const implied = ({ tool }: LoggedCall): number | undefined => {
    if (tool !== "bash") return undefined;
    return failed ? exitCodeIn(textOf(output).slice(-64), /(?:^|\n)Command exited with code (\d+)$/) : 0;
  };
  return {
    call_id: idOf(head.get("toolCallId")),
    output,
    failed,
    exit_code: body.get("details").get("exitCode").number() ?? implied,
    tool: head.get("toolName").string(),
    log_time,
  };
}

function report(conversation: Conversation, message: Json, log_time: string | undefined): void {
  const role = message.get("role").string();
  if (role !== "user" && role !== "assistant") return;
  const model = message.get("model").string();
  const usage = message.get("usage");
  if (usage.present) {
    const tokens = usageOf(usage.get("input"), usage.get("output"), usage.get("cacheRead"), usage.get("cacheWrite"));
    conversation.usage(tokens, model);
  }
  conversation.message({ role, text: textOf(message.get("content")), model, log_time });
}
