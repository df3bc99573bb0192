// What `codex exec --json` prints: undated items, once when they start and again when they complete.
import type { CallId } from "../../format/events.ts";
import type { Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, nameOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { codexUsage } from "./conversation.ts";

export const stream: LogFormat = {
  name: "codex-exec",
  runtime: "codex",
  owns: (record) => /^(thread\.started|item\.\w+|turn\.\w+)$/.test(record.get("type").string() ?? ""),
  reader,
};

const TOOLS = new Map<string | undefined, (item: Json) => { input: Value; output: Value }>([
  ["command_execution", (item) => ({ input: { command: item.get("command") }, output: item.get("aggregated_output") })],
  ["file_change", (item) => ({ input: { changes: item.get("changes") }, output: null })],
  ["mcp_tool_call", (item) => ({ input: item.get("arguments"), output: item.get("error").or(item.get("result")) })],
  ["web_search", (item) => ({ input: item.without("id", "type", "status", "results"), output: item.get("results") })],
  [
    "collab_tool_call",
    (item) => ({
      input: item.without("id", "type", "tool", "status", "agents_states"),
      output: item.get("agents_states"),
    }),
  ],
]);

function reader(log: LogSink): FormatReader {
  const open = new Set<CallId>();

  function readItem(item: Json, completed: boolean): void {
    const type = item.get("type").or(item.get("item_type")).string();
    if (type === "agent_message" && completed) log.conversation?.message({ role: "assistant", text: item.get("text") });
    // A search starts before its query is known, so it is read when it completes.
    const read = type === "web_search" && !completed && !item.get("query").string() ? undefined : TOOLS.get(type);
    if (!read) return;
    const { input, output } = read(item);
    const call_id = idOf(item.get("id"));
    if (!open.has(call_id)) log.call({ call_id, tool: nameOf(item.get("tool")) ?? type!, input });
    open.add(call_id);
    if (!completed) return;
    open.delete(call_id);
    const failed = item.get("status").is("failed") || item.get("status").is("declined");
    log.result({ call_id, output, failed, exit_code: item.get("exit_code").number() });
  }

  return {
    read(record) {
      const type = record.get("type");
      if (type.startsWith("item.")) {
        readItem(record.get("item"), type.is("item.completed"));
      } else if (type.is("turn.completed")) {
        log.conversation?.usage(codexUsage(record.get("usage")), undefined);
      } else if (type.is("thread.started")) {
        log.conversation?.session({ id: record.get("thread_id").string() });
        log.restart();
        open.clear();
      }
    },
  };
}
