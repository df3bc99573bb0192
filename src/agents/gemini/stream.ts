// What `gemini --output-format stream-json` prints. Results are the text on screen, and have no exit code.
import { idOf, inclusiveUsageOf, nameOf, textOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";

export const stream: LogFormat = {
  name: "gemini-stream",
  runtime: "gemini-cli",
  owns: (record) => record.has("tool_id") || (record.get("type").is("init") && record.has("session_id")),
  mayOwn: (record) => record.get("type").is("message") && record.has("timestamp") && record.has("content"),
  reader,
};

function reader(log: LogSink): FormatReader {
  let model: string | undefined;
  /** A reply comes in pieces, and ends where anything else begins. */
  let reply: { text: string; log_time: string | undefined } | undefined;

  function endReply(): void {
    if (reply) log.conversation?.message({ role: "assistant", model, ...reply });
    reply = undefined;
  }

  return {
    read(record) {
      const type = record.get("type");
      const log_time = timeOf(record.get("timestamp"));
      if (type.is("message") && record.get("role").is("assistant")) {
        reply ??= { text: "", log_time };
        if (log.conversation) reply.text += textOf(record.get("content"));
        return;
      }
      if (type.is("result")) {
        const stats = record.get("stats");
        const usage = inclusiveUsageOf(stats.get("input_tokens"), stats.get("output_tokens"), stats.get("cached"));
        log.conversation?.usage(usage, model);
      }
      endReply();

      const call_id = idOf(record.get("tool_id"));
      if (type.is("tool_use")) {
        log.call({ call_id, tool: nameOf(record.get("tool_name")), input: record.get("parameters"), log_time });
      } else if (type.is("tool_result")) {
        const error = record.get("error");
        const output = error.present ? { error, output: record.get("output") } : record.get("output");
        log.result({ call_id, output, failed: record.get("status").is("error"), log_time });
      } else if (type.is("message")) {
        log.conversation?.message({ role: "user", text: record.get("content"), log_time });
      } else if (type.is("init")) {
        model = record.get("model").string();
        log.conversation?.session({ id: record.get("session_id").string() });
      }
    },
    end: endReply,
  };
}
