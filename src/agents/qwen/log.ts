// Qwen Code's session file: an envelope like Claude Code's around parts like Gemini's.
import type { CallId, Usage } from "../../format/events.ts";
import { toTime } from "../../format/time.ts";
import { canonical, inspect } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { exitCodeIn, idOf, inclusiveUsageOf, loggedCall, timeOf } from "../fields.ts";
import type { Conversation, FormatReader, LogFormat, LoggedCall, LogSink } from "../format.ts";
import { exitCode } from "./tools.ts";

export const chat: LogFormat = {
  name: "qwen",
  runtime: "qwen-code",
  owns: (record) =>
    record.has("sessionId") &&
    (record.get("message").has("parts") || record.has("systemPayload") || record.has("toolCallResult")),
  reader,
};

/** The subtypes of `system` records that carry no action. The `managed_session_*` ones may, and are not read. */
const BOOKKEEPING = new Set(
  `agent_bootstrap agent_launch_prompt agent_retry agent_session_ready at_command attribution_snapshot
  background_task_completed branch_checkpoint chat_compression custom_title file_history_snapshot goal_runtime
  goal_state goal_turn_end omni_recall parent_session rewind session_artifact_event session_artifact_snapshot
  session_model session_source session_sources_snapshot slash_command turn_result user_text_elements`.split(/\s+/),
);
const TYPED_SUBTYPES = [undefined, "mid_turn_user_message", "realtime_message"];
const MOVED_OUTPUT = /^(?:Tool output was too large|<persisted-output>).*\n.*saved to: .*[/\\](.+)/;
const INJECTED = /^\s*<(system-reminder|qwen:[\w-]+)>/;

function reader(log: LogSink): FormatReader {
  /** Background commands that are still running, by Qwen Code's name for the job. */
  const jobs = new Map<string, LoggedCall>();
  const openShells = new Map<CallId, LoggedCall>();
  /** The tools of open calls to which the model gave no id. Qwen Code makes one up for the result alone. */
  const unnamed: (string | null)[] = [];
  /** A response's tokens are logged twice, as telemetry and on its message. This is how far telemetry is ahead. */
  let telemetryLead = 0;

  function read(record: Json): boolean {
    const type = record.get("type");
    const time = timeOf(record.get("timestamp"));
    if (log.conversation) introduce(record, log.conversation);
    const parts = record.get("message").get("parts").items();
    if (type.is("system")) return parts.length === 0 && readSystem(record, time);
    if (!type.is("user") && !type.is("assistant") && !type.is("tool_result")) return false;

    if (!type.is("tool_result")) readText(record, parts, time);
    let understood = !record.has("message") || record.get("message").get("parts").kind === "list";
    for (const part of parts) {
      if (part.has("functionCall")) readCall(part.get("functionCall"), time);
      else if (part.has("functionResponse")) readResult(part.get("functionResponse"), record, time);
      else understood &&= ["text", "inlineData", "fileData", "thoughtSignature"].some((name) => part.has(name));
    }
    return understood;
  }

  function readCall(part: Json, time: string | undefined): void {
    const call = loggedCall(part.get("id"), part.get("name"), part.get("args"), time);
    if (call.tool === "run_shell_command") openShells.set(call.call_id, { ...call, input: canonical(call.input) });
    if (call.call_id === null) unnamed.push(call.tool);
    log.call(call);
  }

  function readResult(reply: Json, record: Json, log_time: string | undefined): void {
    const outcome = record.get("toolCallResult");
    const isUnnamed = unnamed.length > 0 && unnamed[0] === reply.get("name").string();
    if (isUnnamed) unnamed.shift();
    const call_id = isUnnamed ? null : idOf(reply.get("id").or(outcome.get("callId")));
    const response = reply.get("response");
    const body = response.get("error").or(response.get("output"));
    const text = body.string() ?? "";
    // Its side files are in a folder that other sessions share, so the sink only notes that the output is an excerpt.
    const sideFile = MOVED_OUTPUT.exec(text)?.[1];
    if (sideFile !== undefined) log.sideFile?.(sideFile);
    const shell = openShells.get(call_id);
    const job = shell && /^Background shell started\.\nid: (\S+)/.exec(text)?.[1];
    if (job) jobs.set(job, shell);
    openShells.delete(call_id);
    const status = outcome.get("status");
    log.result({
      call_id,
      output: reply.has("parts") ? reply : response.members().length === 1 ? body.or(response) : response,
      failed: response.get("error").present || status.is("error") || status.is("cancelled"),
      exit_code: ({ tool, input }) => exitCode(tool, inspect(input), text),
      tool: reply.get("name").string(),
      log_time,
    });
  }

  function readText(record: Json, parts: Json[], log_time: string | undefined): void {
    const isReply = record.get("type").is("assistant");
    const texts = parts.flatMap((part) => (part.get("thought").is(true) ? [] : (part.get("text").string() ?? [])));
    const model = record.get("model").string();
    if (isReply) {
      const tokens = record.get("usageMetadata");
      // A sub-agent's tokens are in its parent's telemetry.
      if (tokens.present && !isCopied(record) && telemetryLead-- <= 0 && !log.subAgent)
        count(record, usageIn(tokens, ON_MESSAGE), model);
      log.conversation?.message({ role: "assistant", text: texts.join(""), model, log_time });
      return;
    }
    const provenance = record.get("provenance").string() ?? "real_user";
    const typed = provenance === "real_user" && TYPED_SUBTYPES.includes(record.get("subtype").string());
    const shown = typed ? record.get("systemPayload").get("displayText").string() : undefined;
    const text = shown || texts.filter((one) => !typed || !INJECTED.test(one)).join("\n");
    log.conversation?.message({ role: typed ? "user" : "system", text, log_time });
    if (!typed) for (const notice of text.split("<task-notification>")) readJobEnd(notice, log_time);
  }

  function readJobEnd(notice: string, log_time: string | undefined): void {
    const job = /^\s*<task-id>([^<]+)/.exec(notice)?.[1] ?? "";
    const call = jobs.get(job);
    if (!call) return;
    jobs.delete(job);
    const { call_id } = call;
    const exit_code = exitCodeIn(notice, /<exit-code>(-?\d+)</);
    const failed = !notice.includes("<status>completed<");
    log.call(
      { ...call, parent_call_id: call_id, inner: true, log_time },
      { call_id, output: `<task-notification>${notice}`, failed, exit_code, log_time },
    );
  }

  function readSystem(record: Json, time: string | undefined): boolean {
    const subtype = record.get("subtype");
    if (!subtype.is("ui_telemetry")) return BOOKKEEPING.has(subtype.string() ?? "");
    const event = record.get("systemPayload").get("uiEvent");
    const hasTokens = event.has("input_token_count") && !isCopied(record);
    if (hasTokens && (event.has("subagent_name") || telemetryLead++ >= 0)) {
      count(record, usageIn(event, IN_TELEMETRY), event.get("model").string());
    }
    if (event.get("source").is("code_mode")) readNested(event, time);
    return true;
  }

  /** Only telemetry tells of a script's calls, once they have ended. It has their output only if they failed. */
  function readNested(event: Json, log_time: string | undefined): void {
    const began = log_time && toTime(Date.parse(log_time) - (event.get("duration_ms").number() ?? 0));
    const [id, name, input, script] = event.pick(["call_id", "function_name", "function_args", "parent_call_id"]);
    const call = loggedCall(id, name, input, began, idOf(script));
    const output = event.get("error");
    const exit_code = exitCode(call.tool, input, output.string() ?? "");
    const failed = !event.get("success").is(true);
    log.call({ ...call, inner: true }, { call_id: call.call_id, output, failed, exit_code, log_time });
  }

  function count(record: Json, usage: Usage, model: string | undefined): void {
    log.conversation?.usage(usage, model, record.get("uuid").string());
  }

  return { read };
}

/** A fork starts with a copy of another session, which has paid for those tokens. */
const isCopied = (record: Json): boolean => record.has("forkedFrom");

function introduce(record: Json, conversation: Conversation): void {
  const [session, cwd] = [record.get("sessionId").string(), record.get("cwd").string()];
  const agent = record.get("isSidechain").is(true) ? record.get("agentId").string() : undefined;
  conversation.session(agent === undefined ? { id: session, cwd } : { id: agent, parentId: session, cwd });
}

const ON_MESSAGE = ["promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount", "totalTokenCount"] as const;
const IN_TELEMETRY = [
  "input_token_count",
  "output_token_count",
  "cached_content_token_count",
  "total_token_count",
] as const;

/** Some providers count reasoning within the output and some apart from it. The total has it once either way. */
function usageIn(tokens: Json, names: typeof ON_MESSAGE | typeof IN_TELEMETRY): Usage {
  const [input, output, cached, total] = tokens.pick(names);
  const usage = inclusiveUsageOf(input, output, cached);
  return { ...usage, output_tokens: Math.max(usage.output_tokens, (total.number() ?? 0) - (input.number() ?? 0)) };
}
