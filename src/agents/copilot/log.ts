// GitHub Copilot CLI's `events.jsonl`. `--output-format json` prints the same events, and VS Code logs a few of them.
import type { CallId } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, textOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { CopilotCalls } from "./calls.ts";
import { isProgress, NO_ACTION } from "./no-action.ts";
import { CopilotTokens } from "./tokens.ts";

/** Other agents use some of these types, but not with these members in `data`. */
const MARKS = new Map<string | undefined, string[]>([
  ["session.start", ["copilotVersion", "producer"]],
  ["user.message", ["transformedContent"]],
  ["assistant.message", ["toolRequests"]],
  ["tool.user_requested", ["toolCallId"]],
  ["tool.execution_start", ["toolCallId"]],
  ["tool.execution_complete", ["toolCallId"]],
]);

export const events: LogFormat = {
  name: "copilot",
  runtime: "copilot-cli",
  owns: (record) => MARKS.get(record.get("type").string())?.some((name) => record.get("data").has(name)) ?? false,
  mayOwn: (record) => record.get("type").is("session.start") && record.has("data"),
  reader,
};

/** Skills, schedules, other agents and autopilot send prompts too. */
function isTyped(prompt: Json): boolean {
  const source = prompt.get("source");
  return !prompt.get("isAutopilotContinuation").is(true) && (!source.present || source.is("user"));
}

function reader(log: LogSink): FormatReader {
  const { conversation } = log;
  const calls = new CopilotCalls(log);
  const tokens = conversation && new CopilotTokens(conversation);
  /** For each sub-agent, the call that started it. Earlier versions use that call's id as the sub-agent's. */
  const spawners = new Map<CallId, CallId>();
  /** A fork has a start of its own, and then its parent's events with their earlier times. */
  let startedAt = "";

  function read(record: Json): boolean {
    const type = record.get("type").string() ?? "";
    if (NO_ACTION.has(type)) return true;
    const data = record.get("data");
    const id = record.get("id").string();
    const log_time = timeOf(record.get("timestamp"));
    const agent = idOf(record.get("agentId"));
    const parent_call_id = idOf(data.get("parentToolCallId")) ?? spawners.get(agent) ?? agent ?? undefined;
    const place = { log_time, parent_call_id };
    if (tokens) tokens.inherited = log_time !== undefined && log_time < startedAt;
    const say = (role: "user" | "assistant" | "system", text: Json, model?: string): true => {
      conversation?.message({ role, text: textOf(text), model, log_time, parent_call_id });
      return true;
    };

    switch (type) {
      case "assistant.message":
        tokens?.replied(data, id);
        say("assistant", data.get("content"), data.get("model").string());
        return calls.requested(data.get("toolRequests"), place);
      case "tool.execution_start":
      case "program.tool_execution_start":
        return calls.started(data, place);
      case "tool.execution_complete":
      case "program.tool_execution_complete":
        return calls.completed(data, place);
      case "tool.user_requested":
        return calls.typed(data, place);
      case "session.tool_outcomes_recorded":
        return calls.summarised(data.get("toolCalls"), place);
      case "hook.start":
        return calls.hookStarted(data, place);
      case "hook.end":
        return calls.hookEnded(data, place);
      case "user.message": {
        const isFromParent = parent_call_id !== undefined && data.get("source").startsWith("agent-");
        return say(isTyped(data) || isFromParent ? "user" : "system", data.get("content"));
      }
      case "system.notification":
        calls.notified(data, place);
        return say("system", data.get("content"));
      case "session.error":
        return say("system", data.get("message"));
      case "subagent.started":
        if (agent !== null) spawners.set(agent, idOf(data.get("toolCallId")));
        return true;
      case "session.start":
        calls.inEditor = data.has("vscodeVersion");
        startedAt = log_time ?? "";
        tokens?.started();
        conversation?.session({
          id: data.get("sessionId").string(),
          cwd: data.get("context").get("cwd").string(),
          runtime: calls.inEditor ? "copilot-vscode" : undefined,
        });
        return true;
      case "session.resume":
        calls.resumed();
        tokens?.resumed();
        return true;
      case "session.usage_record":
        tokens?.recorded(data.get("usage"), id);
        return true;
      case "session.compaction_complete":
        tokens?.compacted(data.get("compactionTokensUsed"), id);
        return say("system", data.get("summaryContent"));
      case "session.shutdown":
        tokens?.shutDown(data, id);
        return true;
      case "result":
        // The last line of `--output-format json`, which has no `session.start`.
        conversation?.session({ id: record.get("sessionId").string() });
        return record.has("exitCode");
      default:
        return isProgress(type, record);
    }
  }

  return { read, end: () => calls.end() };
}
