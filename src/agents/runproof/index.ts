// RunProof's own format, for any home-made agent. docs/reference/agents.md describes it.
import { reads, replaces, runs, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { idOf, nameOf, roleOf, timeOf, usageOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";

const format: LogFormat = {
  name: "runproof",
  runtime: "custom",
  owns: (record) =>
    record.get("type").is("tool_called") || (record.get("type").is("tool_result") && record.has("call_id")),
  mayOwn: (record) => record.get("type").is("message") && record.has("role") && record.has("text"),
  reader,
};

export const homeMade: Agent = {
  name: "A home-made agent",
  formats: [format],
  // As the adapters record a denial in the AI SDK, and in the OpenAI Agents SDK.
  refusal: /^(\{"denied":true[,}]|Tool execution was not approved\.)/,
  // The names that it can give its tools to have them understood. docs/guides/search.md lists them.
  tools: {
    run_command: (input) => runs(input.get("command"), { cwd: input.get("cwd") }),
    read_file: (input) => reads(input.get("path")),
    write_file: (input) => writes(input.get("path"), input.get("content")),
    edit_file: (input) => replaces(input.get("path"), [input], "old_text", "new_text"),
  },
};

function reader(log: LogSink): FormatReader {
  return {
    read(record) {
      const type = record.get("type");
      const call_id = idOf(record.get("call_id"));
      const parent_call_id = idOf(record.get("parent_call_id")) ?? undefined;
      const log_time = timeOf(record.get("time"));
      if (type.is("tool_called")) {
        log.call({ call_id, tool: nameOf(record.get("tool")), input: record.get("input"), parent_call_id, log_time });
      } else if (type.is("tool_result")) {
        const failed = record.get("status").is("error");
        const exit_code = record.get("exit_code").number();
        log.result({ call_id, output: record.get("output"), failed, exit_code, log_time });
      } else if (type.is("message") && record.has("text")) {
        const model = record.get("model").string();
        const usage = record.get("usage");
        if (usage.present)
          log.conversation?.usage(usageOf(usage.get("input_tokens"), usage.get("output_tokens")), model);
        const role = roleOf(record.get("role"));
        log.conversation?.message({ role, text: record.get("text"), model, parent_call_id, log_time });
      } else return false;
      return true;
    },
  };
}
