// Droid's session files: Anthropic's content blocks, in an envelope much like pi's.
import type { Json } from "../../lib/json/json.ts";
import { commandBy, exitCodeIn, idOf, roleOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LoggedResult, LogSink } from "../format.ts";
import { anthropicUsage, blockKind, callOf, resultOf } from "../model-apis/anthropic.ts";

export const format: LogFormat = { name: "droid", runtime: "droid", owns, reader };

/** pi's messages have short ids, a time of their own, and other blocks for calls. */
function owns(record: Json): boolean {
  const [type, message] = [record.get("type"), record.get("message")];
  if (type.is("session_start")) return record.has("id") && record.has("title");
  if (!type.is("message")) return type.is("todo_state") || type.is("compaction_state");
  if (!message.has("role") || message.has("timestamp")) return false;
  return record.get("id").string()?.length === 36 || message.get("content").items().some(blockKind);
}

const NO_ACTION = /^(todo_state|compaction_state|agent_turn_outcome|session_end)$/;
const NO_ACTION_BLOCK = /^(thinking|redacted_thinking|image|document)$/;
const NOTICE = /^(Contents of \S.* \(lines \d|Request (cancelled|interrupted) by user$)/;

const REMINDER = /\s*<(system-(?:reminder|notification))>.*?<\/\1>\s*/sy;

/** A text under the role `user`, as what the person typed and Droid's own words before and after it. */
export function saidIn(text: string): { role: "user" | "system"; text: string }[] {
  if (NOTICE.test(text.trim())) return [{ role: "system", text }];
  let start = 0;
  for (REMINDER.lastIndex = 0; REMINDER.test(text); ) start = REMINDER.lastIndex;
  const rest = text.slice(start);
  const after = /<\/system-(reminder|notification)>$/.test(rest.trimEnd()) ? rest.search(/^<system-/m) : -1;
  if (start === 0 && after < 0) return [{ role: "user", text }];
  const end = after < 0 ? text.length : start + after;
  const parts = [
    { role: "system", text: text.slice(0, start).trim() },
    { role: "user", text: text.slice(start, end).trim() },
    { role: "system", text: text.slice(end).trim() },
  ] as const;
  return parts.filter((part) => part.text !== "");
}

/** Droid ends a command's output with this line, unless a signal ended it or it goes on in the background. */
export const exitCodeOf =
  (output: Json): LoggedResult["exit_code"] =>
  ({ tool }) =>
    tool === "Execute" ? exitCodeIn(output.string() ?? "", /\[Process exited with code (-?\d+)\]\s*$/) : undefined;

function reader(log: LogSink): FormatReader {
  function readStart(record: Json): void {
    const [id, call] = [record.get("id").string(), record.get("callingToolUseId").string()];
    log.conversation?.session({
      id,
      cwd: record.get("cwd").string(),
      parentId: record.get("callingSessionId").string(),
    });
    if (id && call) log.conversation?.spawned(id, call);
  }

  function readMessage(record: Json): boolean {
    const [id, message, log_time] = [idOf(record.get("id")), record.get("message"), timeOf(record.get("timestamp"))];
    const [content, usage, model] = [message.get("content"), message.get("usage"), message.get("modelId").string()];
    if (usage.present) log.conversation?.usage(anthropicUsage(usage), model, record.get("id").string());

    const results = message.get("hookResults").items();
    for (const [index, hook] of message.get("hookCommands").items().entries()) {
      reportCommand("hook", `${id}/${index}`, hook.get("command"), results[index], log_time);
    }
    if (content.kind === "string") return readText(content);
    return content.kind === "list" && content.items().map(readBlock).every(Boolean);

    function readBlock(block: Json): boolean {
      const kind = blockKind(block);
      if (kind === "call") {
        const script = block.get("script_execution").get("outer_tool_use_id").string();
        log.call({ ...callOf(block, log_time, script), inner: script === undefined ? undefined : true });
      } else if (kind === "result") {
        log.result({ ...resultOf(block, log_time), exit_code: exitCodeOf(block.get("content")) });
      } else if (block.get("type").is("text")) return readText(block.get("text"));
      return kind !== undefined || NO_ACTION_BLOCK.test(block.get("type").string() ?? "");
    }

    function readText(text: Json): boolean {
      const role = roleOf(message.get("role"));
      // A command that the person ran with `!` is logged as a text of JSON.
      const ran = role !== "assistant" && text.startsWith("{") ? text.unwrap() : text;
      if (ran.get("type").is("bash_result")) {
        reportCommand("user", `${id}/!`, ran.get("command"), ran, log_time);
        return !ran.get("metadata").get("commandTruncated").is(true);
      }
      if (!log.conversation) return true;
      const isDroids = role === "user" && /_only$/.test(message.get("visibility").string() ?? "");
      if (role === "user" && !isDroids && text.kind === "string") {
        for (const said of saidIn(text.string()!)) log.conversation.message({ ...said, model, log_time });
      } else log.conversation.message({ role: isDroids ? "system" : role, text, model, log_time });
      return true;
    }
  }

  function reportCommand(by: "user" | "hook", call_id: string, command: Json, output?: Json, log_time?: string): void {
    const exit_code = output?.get("cancelled").is(true) ? undefined : output?.get("exitCode").number();
    const result = output && { call_id, output, failed: exit_code !== 0, exit_code, log_time };
    log.call(commandBy(by, call_id, command, log_time), result);
  }

  return {
    read(record) {
      const type = record.get("type");
      if (type.is("message")) return readMessage(record);
      if (type.is("session_start")) readStart(record);
      return type.is("session_start") || NO_ACTION.test(type.string() ?? "");
    },
  };
}
