// What `droid exec --output-format stream-json` prints.
import type { Json } from "../../lib/json/json.ts";
import { idOf, loggedCall, responseAt, roleOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { anthropicUsage } from "../model-apis/anthropic.ts";
import { exitCodeOf, saidIn } from "./log.ts";

export const stream: LogFormat = { name: "droid-stream", runtime: "droid", owns, reader };

function owns(record: Json): boolean {
  const type = record.get("type");
  if (record.get("subtype").is("init")) return record.has("reasoning_effort") && !record.has("uuid");
  if (type.is("message")) return record.has("text") && record.has("session_id") && record.has("timestamp");
  return (record.has("toolId") && record.has("messageId")) || (type.is("completion") && record.has("finalText"));
}

function reader(log: LogSink): FormatReader {
  let model: string | undefined;
  return {
    read(record) {
      const type = record.get("type").string();
      const [id, log_time] = [record.get("toolCallId").or(record.get("id")), timeOf(record.get("timestamp"))];
      if (type === "tool_call" && record.has("toolName")) {
        log.call(loggedCall(id, record.get("toolName"), record.get("parameters"), log_time));
      } else if (type === "tool_result") {
        const output = record.get("value").or(record.get("error").get("message"));
        const failed = record.get("isError").is(true);
        log.result({ call_id: idOf(id), output, failed, exit_code: exitCodeOf(output), log_time });
      } else if (type === "message" && record.has("text")) {
        const [role, text] = [roleOf(record.get("role")), record.get("text")];
        const by = role === "assistant" ? model : undefined;
        const parts = role === "user" && text.kind === "string" ? saidIn(text.string()!) : [{ role, text }];
        for (const said of parts) log.conversation?.message({ ...said, model: by, log_time });
      } else if (type === "system") {
        model = record.get("model").string() ?? model;
        log.conversation?.session({ id: record.get("session_id").string(), cwd: record.get("cwd").string() });
      } else if (type === "completion") {
        const response = responseAt(log_time, record.get("session_id").string());
        if (record.has("usage")) log.conversation?.usage(anthropicUsage(record.get("usage")), model, response);
      } else return type === "reasoning" || type === "error";
      return true;
    },
  };
}
