// Claude Code's transcript and its `stream-json` output: the same records, with members spelt differently.
import type { CallId } from "../../format/events.ts";
import { canonical, inspect } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { exitCodeIn, idOf, loggedCall, textOf, timeOf } from "../fields.ts";
import type { Conversation, FormatReader, LogFormat, LoggedCall, LogSink } from "../format.ts";
import { anthropicUsage, blockKind, callOf, resultOf } from "../model-apis/anthropic.ts";

export const transcript: LogFormat = {
  name: "claude-code",
  runtime: "claude-code",
  owns: (record) => record.has("parentUuid") || (record.has("sessionId") && record.has("type") && !record.has("data")),
  mayOwn: (record) => record.has("leafUuid") || record.get("type").is("file-history-snapshot") || isTurn(record),
  reader,
};

export const stream: LogFormat = {
  name: "claude-stream",
  runtime: "claude-code",
  owns: (record) =>
    record.has("parent_tool_use_id") || (record.has("session_id") && (record.has("subtype") || isTurn(record))),
  reader,
};

const isSpeaker = (type: Json): boolean => type.is("assistant") || type.is("user");
const isTurn = (record: Json): boolean => isSpeaker(record.get("type")) && record.has("message");

const CALLS_KEPT = 256;

function reader(log: LogSink): FormatReader {
  /** Version 1.0 logs a sub-agent inline. Its first record repeats its call's prompt; the rest name a parent. */
  const callsByPrompt = new Map<string | undefined, CallId>();
  const callsByUuid = new Map<string | undefined, CallId>();
  /** Calls with a `call-started` record but no assistant message yet. If the agent is killed, that never comes. */
  const startedOnly = new Map<CallId, LoggedCall>();
  /** Such calls that `end` has reported. If the log goes on and their message comes, they are not reported again. */
  const reportedEarly = new Set<CallId>();
  const latestCalls: CallId[] = [];
  let introduced = false;

  function read(record: Json): void {
    const type = record.get("type");
    if (!introduced && log.conversation) introduce(record, log.conversation);
    if (isSpeaker(type)) {
      readTurn(record, parentOf(record));
    } else if (type.is("progress") && record.get("data").get("type").is("agent_progress")) {
      readTurn(record.get("data").get("message"), idOf(record.get("parentToolUseID")) ?? undefined);
    } else if (type.is("call-started")) {
      const time = timeOf(record.get("timestamp"));
      const call = loggedCall(record.get("toolUseId"), record.get("name"), canonical(record.get("input")), time);
      if (!latestCalls.includes(call.call_id)) startedOnly.set(call.call_id, call);
    }
  }

  function end(): void {
    for (const call of startedOnly.values()) {
      reportedEarly.add(call.call_id);
      log.call(call);
    }
    startedOnly.clear();
  }

  function introduce(record: Json, conversation: Conversation): void {
    const cwd = record.get("cwd").string();
    if (cwd === undefined) return;
    const session = record.get("sessionId").or(record.get("session_id")).string();
    const agent = record.get("isSidechain").is(true) ? record.get("agentId").string() : undefined;
    conversation.session({ cwd, id: agent ?? session, parentId: agent && session });
    introduced = true;
  }

  function parentOf(record: Json): CallId | undefined {
    if (callsByPrompt.size > 0 && record.get("isSidechain").is(true)) {
      const prompt = (): string => textOf(record.get("message").get("content"));
      const parent = callsByUuid.get(record.get("parentUuid").string()) ?? callsByPrompt.get(prompt());
      if (parent !== undefined) callsByUuid.set(record.get("uuid").string() ?? "", parent);
      return parent;
    }
    return idOf(record.get("parent_tool_use_id")) ?? undefined;
  }

  function readTurn(record: Json, parent: CallId | undefined): void {
    const time = timeOf(record.get("timestamp"));
    if (log.conversation) report(log.conversation, record, time, parent);
    for (const block of record.get("message").get("content").items()) {
      const kind = blockKind(block);
      if (kind === "call") {
        const call = callOf(block, time, parent);
        if (call.tool === "Task") callsByPrompt.set(block.get("input").get("prompt").string(), call.call_id);
        if (latestCalls.push(call.call_id) > 2 * CALLS_KEPT) latestCalls.splice(0, CALLS_KEPT);
        startedOnly.delete(call.call_id);
        if (!reportedEarly.has(call.call_id)) log.call(call);
      } else if (kind === "result") {
        const result = resultOf(block, time);
        const details = record.get("toolUseResult").or(record.get("tool_use_result"));
        result.exit_code ??= (call) => exitCode(call, block.get("content"), result.failed, details);
        result.output = wholeOutput(block.get("content"), log) ?? result.output;
        const agent = details.get("agentId").string();
        if (agent !== undefined) log.conversation?.spawned(agent, result.call_id);
        log.result(result);
      }
    }
  }

  return { read, end };
}

function report(conversation: Conversation, record: Json, log_time?: string, parent_call_id?: CallId): void {
  const message = record.get("message");
  const model = message.get("model").string();
  const usage = message.get("usage");
  const madeUp = model === "<synthetic>";
  if (usage.present && !madeUp) conversation.usage(anthropicUsage(usage), model, message.get("id").string());
  const text = textOf(message.get("content"));
  if (text === "" || record.get("isMeta").is(true)) return;
  if (madeUp || record.get("isCompactSummary").is(true) || text.startsWith("<task-notification>")) {
    conversation.message({ role: "system", text, log_time, parent_call_id });
  } else {
    const role = record.get("type").is("user") ? "user" : "assistant";
    conversation.message({ role, text, model, log_time, parent_call_id });
  }
}

/** In place of a large output, the log has its first 2 KB and the path of a file. */
function wholeOutput(content: Json, log: LogSink): string | undefined {
  if (!log.sideFile || !content.startsWith("<persisted-output>")) return undefined;
  const name = /^.*\n.*saved to: .*[/\\](.+)/.exec(content.string()!)?.[1];
  return name === undefined ? undefined : log.sideFile(name);
}

export function endedInBackground(text: Json): string | undefined {
  if (!text.startsWith("<task-notification>")) return undefined;
  return /<tool-use-id>([^<]+)<\/tool-use-id>[\s\S]*?<status>(completed|failed|killed)</.exec(text.string()!)?.[1];
}

/** Commands whose exit code 1 Claude Code does not flag, since it means "no match" or "they differ". */
const UNFLAGGED_EXIT_1 = /(^|[|;&\n])\s*(git\s+)?([ef]?grep|rg|find|diff|test|\[)\s/;

function exitCode(call: LoggedCall, content: Json, failed: boolean, details: Json): number | undefined {
  if (call.tool !== "Bash") return undefined;
  if (failed) return exitCodeIn(textOf(content), /^Exit code (\d+)/);
  if (details.has("backgroundTaskId") || details.has("returnCodeInterpretation")) return undefined;
  if (details.get("interrupted").is(true)) return undefined;
  const input = inspect(call.input);
  if (input.get("run_in_background").is(true)) return undefined;
  if (details.present) return 0;
  // A sub-agent's results come without details, so the text and the command must tell.
  const backgrounded = content.startsWith("Command ") && /^.*background/.test(textOf(content));
  return backgrounded || UNFLAGGED_EXIT_1.test(input.get("command").string() ?? "") ? undefined : 0;
}
