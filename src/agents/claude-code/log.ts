// Claude Code's transcript and its `stream-json` output: the same records, with members spelt differently.
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, timeOf } from "../fields.ts";
import type { Conversation, FormatReader, LogFormat, LogSink } from "../format.ts";
import { Background } from "./commands.ts";
import { Hooks } from "./hooks.ts";
import { BOOKKEEPING, isContext, PROGRESS, SIGNALS, STATUSES } from "./kinds.ts";
import { Tokens } from "./tokens.ts";
import { Turns } from "./turns.ts";

const isSpeaker = (type: Json): boolean => type.is("assistant") || type.is("user");
const isTurn = (record: Json): boolean => isSpeaker(record.get("type")) && record.get("message").has("content");

/** Qwen Code has the same envelope, but no `userType`, and Gemini's `parts` in place of `content`. */
export const transcript: LogFormat = {
  name: "claude-code",
  runtime: "claude-code",
  owns: (record) =>
    record.has("parentUuid")
      ? record.has("userType") || isTurn(record)
      : record.has("sessionId") && isOwnNote(record.get("type").string() ?? ""),
  mayOwn: (record) =>
    record.has("leafUuid") ||
    record.get("type").is("file-history-snapshot") ||
    (isTurn(record) && !record.has("session_id")),
  reader,
};

/** A plain word, such as `summary`, could be any agent's. */
const isOwnNote = (type: string): boolean =>
  type === "queue-operation" || (type.includes("-") && BOOKKEEPING.has(type));

/** Many agents print these shapes. Before version 2 the first record named no program, so a response must tell. */
export const stream: LogFormat = {
  name: "claude-stream",
  runtime: "claude-code",
  owns: (record) =>
    record.has("session_id") &&
    (record.has("claude_code_version") ||
      record.has("hook_event") ||
      (record.has("parent_tool_use_id") &&
        /claude-|^<synthetic>$/.test(record.get("message").get("model").string() ?? ""))),
  reader,
};

function reader(log: LogSink): FormatReader {
  const tokens = log.conversation && new Tokens(log.conversation);
  const background = new Background(log);
  const turns = new Turns(log, background, tokens);
  const hooks = new Hooks(log);
  const seen = new Fingerprints();
  const isReplay = (record: Json): boolean => record.has("uuid") && seen.repeats(record.get("uuid"));
  let queueTime: string | undefined;
  let introduced = false;

  function read(record: Json): boolean {
    const type = record.get("type");
    if (!introduced && log.conversation) introduce(record, log.conversation);
    if (type.is("assistant")) hooks.responded(record);
    if (isSpeaker(type)) return turns.read(record);
    const name = type.string();
    // Only this type has a `message` that is no turn: a copy of one, as it was sent to the model.
    if (name !== "api-request-blob" && record.get("message").has("content")) return false;
    switch (name) {
      case "attachment":
        return readAttachment(record, record.get("attachment"));
      case "system":
        return readSystem(record, record.get("subtype").string());
      case "progress":
        return readProgress(record, record.get("data"));
      case "queue-operation":
        queueTime = timeOf(record.get("timestamp"));
        tokens?.queued(record, queueTime);
        background.notified(record.get("content"), queueTime);
        return true;
      case "call-started":
        turns.started(record);
        return true;
      case "cost-state":
        tokens?.costState(record);
        return true;
      case "stream_event":
        tokens?.streamEvent(record);
        return true;
      case "result":
        if (!isReplay(record)) tokens?.result(record);
        return true;
      default:
        return BOOKKEEPING.has(name) || SIGNALS.has(name);
    }
  }

  function introduce(record: Json, conversation: Conversation): void {
    const cwd = record.get("cwd").string();
    if (cwd === undefined) return;
    const session = record.get("sessionId").or(record.get("session_id")).string();
    const agent = record.get("isSidechain").is(true) ? record.get("agentId").string() : undefined;
    conversation.session({ cwd, id: agent ?? session, parentId: agent && session });
    introduced = true;
  }

  function readAttachment(record: Json, attachment: Json): boolean {
    if (attachment.get("type").is("file")) {
      if (attachment.get("filename").kind !== "string") return false;
      if (!isReplay(record)) turns.attached(record, attachment);
      return true;
    }
    if (!attachment.get("type").is("queued_command")) return isContext(attachment) || hooks.attachment(record);
    if (isReplay(record)) return true;
    // A prompt typed mid-turn keeps the time when it was typed, but is written when it leaves the queue.
    const own = timeOf(record.get("timestamp"));
    turns.prompt(attachment, attachment.get("prompt"), own && queueTime && own < queueTime ? queueTime : own);
    return attachment.has("prompt") && !attachment.get("commandMode").is("bash");
  }

  function readSystem(record: Json, subtype: string | undefined): boolean {
    const time = timeOf(record.get("timestamp"));
    switch (subtype) {
      case undefined:
        return record.has("content") && hooks.shown(record);
      case "informational":
        return hooks.shown(record);
      case "stop_hook_summary":
        return hooks.summary(record);
      case "hook_response":
        return hooks.streamed(record);
      case "local_command":
        // What is not the command is its output, with or without a tag.
        if (record.get("content").startsWith("<") || record.get("content").startsWith("/"))
          turns.prompt(record, record.get("content"), time);
        return true;
      case "task_notification": {
        const [task, status, summary] = ["task_id", "status", "summary"].map((name) => record.get(name).string());
        background.ended(task, status, summary, time);
        return true;
      }
      default:
        return STATUSES.has(subtype);
    }
  }

  function readProgress(record: Json, data: Json): boolean {
    const type = data.get("type").string();
    if (type === "hook_progress") return hooks.progress(record);
    if (type !== "agent_progress" && type !== "skill_progress") return PROGRESS.has(type);
    const copy = data.get("message");
    if (copy.get("type").is("attachment")) return readAttachment(copy, copy.get("attachment"));
    return isSpeaker(copy.get("type")) && turns.read(copy, idOf(record.get("parentToolUseID")) ?? undefined);
  }

  function end(): void {
    turns.end();
    hooks.settle();
  }

  return { read, end };
}
