// What `gemini --output-format stream-json` prints. Results are the text on screen, and have no exit code.
import type { Usage } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, inclusiveUsageOf, nameOf, responseAt, roleOf, textOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";

export const stream: LogFormat = {
  name: "gemini-stream",
  runtime: "gemini-cli",
  owns: (record) =>
    (record.get("type").is("init") && record.has("session_id") && record.has("model")) ||
    (record.get("type").is("tool_use") && record.has("tool_id") && record.has("tool_name")) ||
    (record.get("type").is("tool_result") && record.has("tool_id") && record.has("status")),
  mayOwn: (record) => record.get("type").is("message") && record.has("timestamp") && record.has("content"),
  reader,
};

function reader(log: LogSink): FormatReader {
  let model: string | undefined;
  let session: string | undefined;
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
        return record.get("content").kind === "string";
      }
      if (type.is("result")) {
        // Helper models, such as the router's, are listed beside the one that answers.
        const stats = record.get("stats");
        const byModel = stats.get("models").members();
        if (byModel.length === 0) log.conversation?.usage(streamUsage(stats), model, responseAt(log_time, session));
        for (const [name, used] of byModel)
          log.conversation?.usage(streamUsage(used), name, responseAt(log_time, session, name));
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
        log.conversation?.message({ role: roleOf(record.get("role")), text: record.get("content"), log_time });
        return record.get("content").kind === "string";
      } else if (type.is("init")) {
        model = record.get("model").string();
        session = record.get("session_id").string();
        log.conversation?.session({ id: session });
        log.restart();
      } else if (type.is("error") || type.is("result")) {
        const text = record.get("error").or(record).get("message").string();
        if (text) log.conversation?.message({ role: "system", text, log_time });
      } else return false;
      return true;
    },
    end: endReply,
  };
}

/** The model's thoughts are billed as output, and are only in the total. */
function streamUsage(stats: Json): Usage {
  const usage = inclusiveUsageOf(stats.get("input_tokens"), stats.get("output_tokens"), stats.get("cached"));
  const beyondInput = (stats.get("total_tokens").number() ?? 0) - (stats.get("input_tokens").number() ?? Infinity);
  return { ...usage, output_tokens: Math.max(usage.output_tokens, beyondInput) };
}
