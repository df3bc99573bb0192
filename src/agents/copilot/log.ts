// GitHub Copilot CLI's `events.jsonl`.
import type { CallId } from "../../format/events.ts";
import { canonical } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { exitCodeIn, idOf, inclusiveUsageOf, loggedCall, textOf, timeOf, usageOf } from "../fields.ts";
import type { Conversation, FormatReader, LogFormat, LoggedCall, LogSink } from "../format.ts";

export const events: LogFormat = {
  name: "copilot",
  runtime: "copilot-cli",
  owns: (record) =>
    record.get("type").is("session.start") ||
    (record.has("data") && /^(session|user|assistant|tool|subagent)\./.test(record.get("type").string() ?? "")),
  reader,
};

const SHELL = /^((read|write)_)?(bash|powershell)$/;

function reader(log: LogSink): FormatReader {
  /** Calls that were asked for and have not started. They wait, since a start has the arguments that were used. */
  const requested = new Map<CallId, LoggedCall>();

  function release(id: CallId): void {
    const call = requested.get(id);
    if (call) log.call(call);
    requested.delete(id);
  }

  return {
    read(record) {
      const type = record.get("type");
      const data = record.get("data");
      const log_time = timeOf(record.get("timestamp"));
      const parent_call_id = idOf(data.get("parentToolCallId").or(record.get("agentId"))) ?? undefined;
      const callOf = (call: Json, name: Json): LoggedCall =>
        loggedCall(call.get("toolCallId"), name, canonical(call.get("arguments").unwrap()), log_time, parent_call_id);
      if (log.conversation) report(log.conversation, type, data, log_time, parent_call_id);

      if (type.is("assistant.message")) {
        for (const request of data.get("toolRequests").items()) {
          const call = callOf(request, request.get("name"));
          release(call.call_id);
          requested.set(call.call_id, call);
        }
      } else if (type.is("tool.execution_start")) {
        const call = callOf(data, data.get("toolName"));
        requested.delete(call.call_id);
        log.call(call);
      } else if (type.is("tool.execution_complete")) {
        const call_id = idOf(data.get("toolCallId"));
        const error = data.get("error");
        const output = data.get("result").get("content").or(error.get("message")).or(error).or(data.get("result"));
        const exit_code = ({ tool }: LoggedCall): number | undefined =>
          SHELL.test(tool ?? "") ? exitCodeIn(textOf(output).slice(-64), / with exit code (-?\d+)>\s*$/) : undefined;
        release(call_id);
        log.result({ call_id, output, failed: data.get("success").is(false), exit_code, log_time });
      }
    },
    end() {
      for (const id of requested.keys()) release(id);
    },
  };
}

function report(conversation: Conversation, type: Json, data: Json, log_time?: string, parent_call_id?: CallId): void {
  const text = textOf(data.get("content"));
  if (type.is("user.message")) {
    conversation.message({ role: "user", text, log_time, parent_call_id });
  } else if (type.is("assistant.message")) {
    const model = data.get("model").string();
    conversation.usage(usageOf(data.get("inputTokens"), data.get("outputTokens")), model);
    conversation.message({ role: "assistant", text, model, log_time, parent_call_id });
  } else if (type.is("session.start")) {
    conversation.session({ id: data.get("sessionId").string(), cwd: data.get("context").get("cwd").string() });
  } else if (type.is("session.shutdown")) {
    // Only the totals have the input; the output was reported with each message.
    for (const [model, metrics] of data.get("modelMetrics").members()) {
      const count = (name: string): Json => metrics.get("usage").get(`${name}Tokens`);
      const usage = inclusiveUsageOf(count("input"), count("output"), count("cacheRead"), count("cacheWrite"));
      conversation.usage({ ...usage, output_tokens: 0 }, model, `total for ${model}`);
    }
  }
}
