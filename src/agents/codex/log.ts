// Codex's rollout file: Responses items in an envelope, and events that report what really ran.
import type { CallId } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { exitCodeIn, idOf, textOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LoggedCall, LoggedResult, LogSink } from "../format.ts";
import { readItem } from "../model-apis/responses.ts";
import { conversationReader, isLegacyHeader } from "./conversation.ts";
import { type Script, scriptThatRan } from "./script.ts";

export const rollout: LogFormat = {
  name: "codex",
  runtime: "codex",
  owns: (record) =>
    (record.get("payload").kind === "object" && record.has("type") && record.has("timestamp")) ||
    record.has("record_type") ||
    isLegacyHeader(record),
  reader,
};

/** How a command, patch or MCP call ended, by the log's own event. */
type ItemOutcome = Pick<LoggedResult, "failed"> & { exit_code?: number };

/** The items and events that say what really ran, as opposed to what the model asked for. */
const RAN = /^(CommandExecution|FileChange|McpToolCall|(exec_command|patch_apply|mcp_tool_call)_end)$/;
const OUTCOME_MEMBERS = ["status", "success", "exit_code", "duration", "error", "result"];
const OUTPUT_MEMBERS = ["aggregated_output", "formatted_output", "stdout", "stderr"];
const SCRIPTS_KEPT = 64;

function reader(log: LogSink): FormatReader {
  const readConversation = log.conversation && conversationReader(log.conversation);
  const called = new Fingerprints();
  /** The model's calls that have no output yet, each with its outcome if that came first. */
  const open = new Map<CallId, ItemOutcome | undefined>();
  /** Calls that were answered while their command still ran. */
  const running = new Set<CallId>();
  /** The latest code-mode scripts, newest first. */
  const scripts: Script[] = [];
  /** In a forked sub-agent's rollout, the `ordinal` at which the copy of its parent's history ends. */
  let ownFrom: number | undefined;

  function read(record: Json): void {
    const payload = record.get("payload");
    if (log.subAgent) {
      if ((record.get("ordinal").number() ?? Infinity) < (ownFrom ?? 0)) return;
      ownFrom ??= payload.get("subagent_history_start_ordinal").number() ?? 0;
    }
    const time = timeOf(record.get("timestamp"));
    readConversation?.(record, payload, time);
    if (!payload.present) readResponseItem(record, time);
    else if (record.get("type").is("response_item")) readResponseItem(payload, time);
    else if (record.get("type").is("event_msg")) readEvent(payload, time);
  }

  function readResponseItem(item: Json, time: string | undefined): void {
    const { call, result } = readItem(item, time);
    if (call) {
      called.repeats(call.call_id);
      if (!result) open.set(call.call_id, undefined);
      const source = call.tool === "exec" && !result ? item.get("input").string() : undefined;
      if (source !== undefined && scripts.unshift({ id: call.call_id, source }) > SCRIPTS_KEPT) scripts.pop();
      log.call(call, result);
    } else if (result) {
      const output = textOf(item.get("output"));
      const wrapped = readWrapper(item.get("output"), output);
      const outcome = open.get(result.call_id);
      open.delete(result.call_id);
      if (wrapped.running && !outcome) running.add(result.call_id);
      const exit_code = outcome?.exit_code ?? wrapped.exit_code;
      log.result({ ...result, exit_code, failed: result.failed || wrapped.failed || Boolean(outcome?.failed) });
    }
  }

  function readEvent(event: Json, log_time: string | undefined): void {
    const item = event.get("type").is("item_completed") ? event.get("item") : event;
    const tool = item.get("type").string() ?? "";
    if (!RAN.test(tool)) return;
    const call_id = idOf(item.get("call_id").or(item.get("id")));
    const outcome = outcomeOf(item);
    if (open.has(call_id)) {
      open.set(call_id, outcome);
      return;
    }
    // The event of an answered call adds nothing, unless its command was still running then.
    const late = running.delete(call_id);
    if (called.repeats(call_id) && !late) return;
    const call: LoggedCall = {
      call_id,
      tool,
      input: item.without("type", "id", "call_id", "turn_id", ...OUTCOME_MEMBERS, ...OUTPUT_MEMBERS),
      inner: true,
      parent_call_id: late ? call_id : scriptThatRan(item, scripts, ({ id }) => open.has(id)),
      log_time: timeOf(event.get("started_at_ms")) ?? log_time,
    };
    log.call(call, { call_id, output: outputOf(item), ...outcome, log_time });
  }

  return { read };
}

function outcomeOf(item: Json): ItemOutcome {
  const status = item.get("status");
  const result = item.get("result");
  const exit_code = item.get("exit_code").number();
  const failed =
    status.is("failed") ||
    status.is("declined") ||
    item.get("success").is(false) ||
    result.has("Err") ||
    result.get("Ok").or(result).get("isError").is(true) ||
    Boolean(exit_code);
  return { failed, exit_code };
}

function outputOf(item: Json): Value {
  const output = item.get("aggregated_output").or(item.get("error")).or(item.get("result"));
  return output.present ? output : (item.get("stdout").string() ?? "") + (item.get("stderr").string() ?? "");
}

/** Some versions first repeat the command, which can take many lines and say anything. */
const COMMAND = /^Command: .*?\n(?=Chunk ID: \w+\nWall time)/s;
const HEADER = /^(?=Exit code: |Chunk ID: |Wall time|Command: |Script ).*?(?=\nOutput:(\n|$))/s;

/** What Codex wraps an output in. Only the header counts: the command's own text follows it. */
function readWrapper(output: Json, text: string): ItemOutcome & { running: boolean } {
  const header = HEADER.exec(text.replace(COMMAND, ""))?.[0] ?? "";
  const exit_code = text.startsWith("{")
    ? output.unwrap().get("metadata").get("exit_code").number()
    : exitCodeIn(header, /(?:^Exit code:|Wall time.*\nProcess exited with code) (-?\d+)/);
  const failed = Boolean(exit_code) || header.startsWith("Script failed");
  return { exit_code, failed, running: header.includes("\nProcess running with session ID") };
}
