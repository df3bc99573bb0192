// Agents whose logs RunProof does not read. Many resemble a format that it does, so they are refused by name.
import type { Json } from "../../lib/json/json.ts";
import type { Agent } from "../agent.ts";

const hasAll = (record: Json, ...names: string[]): boolean => names.every((name) => record.has(name));
const matches = (text: Json, pattern: RegExp): boolean => pattern.test(text.string() ?? "");

/** Some recorders wrap each JSON-RPC message. */
const methodOf = (record: Json): Json => record.get("msg").or(record).get("method");

const MARKS: Record<string, (record: Json) => boolean> = {
  Amp: (record) =>
    (hasAll(record, "v", "messages") && record.get("id").startsWith("T-")) ||
    (record.has("type") && matches(record.get("session_id"), /^T-[\da-f]{8}-/)),
  Antigravity: (record) =>
    hasAll(record, "source", "created_at") && matches(record.get("source"), /^(USER_\w+|MODEL)$/),
  "an agent in Harbor's ATIF": (record) => record.get("schema_version").startsWith("ATIF"),
  "Codex's app server": (record) => matches(methodOf(record), /^(thread|turn|item)\//),
  Continue: (record) => hasAll(record, "workspaceDirectory", "history"),
  "Copilot Chat in VS Code": (record) =>
    (record.has("kind") && record.get("v").has("requests")) || hasAll(record, "requests", "responderUsername"),
  "DeepSeek Harness (dsh)": (record) =>
    record.has("delegationDepth") || (hasAll(record, "seq", "data") && matches(record.get("type"), /^\w+\/\w/)),
  Goose: (record) =>
    hasAll(record, "working_dir", "message_count") ||
    hasAll(record, "working_dir", "conversation") ||
    (record.has("role") &&
      record
        .get("content")
        .items()
        .some((block) => block.get("type").is("toolRequest"))),
  gptme: (record) => hasAll(record, "role", "pinned", "hide"),
  Grok: (record) =>
    methodOf(record).startsWith("_x.ai/") ||
    record.get("params").get("update").get("_meta").has("x.ai/tool") ||
    (record.get("type").is("user") && (record.has("synthetic_reason") || record.has("prompt_index"))) ||
    (record.get("type").is("available_commands") && record.has("tools")),
  Hermes: (record) =>
    (hasAll(record, "messages", "message_count") && (record.has("platform") || record.has("model_config"))) ||
    hasAll(record, "role", "tool_name", "display_kind"),
  iFlow: (record) => record.has("parentUuid") && record.get("sessionId").startsWith("session-"),
  Junie: (record) => matches(record.get("kind"), /^(UserPromptEvent|SessionA2uxEvent)$/),
  "Kimi Code": (record) => record.get("type").is("metadata") && record.has("protocol_version"),
  Kiro: (record) =>
    hasAll(record, "conversation_id", "history") ||
    (hasAll(record, "version", "data") && matches(record.get("kind"), /^(Prompt|AssistantMessage|ToolResults)$/)),
  "mini-swe-agent": (record) =>
    record.get("trajectory_format").startsWith("mini-swe-agent") ||
    (record.get("role").is("user") && record.get("content").startsWith("<returncode>")),
  Mux: (record) => hasAll(record, "role", "parts") && record.get("metadata").has("historySequence"),
  OpenHands: (record) =>
    hasAll(record, "id", "source") &&
    (hasAll(record, "action", "args") ||
      hasAll(record, "observation", "extras") ||
      matches(record.get("kind"), /Event$/)),
  Qoder: (record) => record.get("type").is("session_meta") && hasAll(record, "sessionId", "uuid"),
  "SWE-agent": (record) => hasAll(record, "trajectory", "history"),
  Windsurf: (record) => record.has("status") && (record.has("user_input") || record.has("planner_response")),
  // Last, since some of those above speak it too.
  "an agent in the Agent Client Protocol": (record) =>
    matches(methodOf(record), /^session\/(new|load|prompt|update)$/) ||
    record.get("params").get("update").has("sessionUpdate"),
};

export const LOOK_ALIKES: readonly Agent[] = Object.entries(MARKS).map(([name, unread]) => ({ name, unread }));
