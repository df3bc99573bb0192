// The conversation, token use and sub-agent links in a Codex rollout.

import type { Message } from "../../format/events.ts";
import { nameInRemote } from "../../format/project.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, textOf, timeOf } from "../fields.ts";
import type { Conversation } from "../format.ts";
import { tokenReader } from "./tokens.ts";

/** A record without its envelopes. `kind` is the type of `body`, or else of its envelope. */
export interface RolloutEntry {
  /** Undefined in the oldest rollouts, which hold bare Responses items. */
  envelope: string | undefined;
  kind: string | undefined;
  body: Json;
  /** Few records need their time, so it is not decoded until then. */
  timestamp: Json;
  /** It is history that a fork copied from its parent. */
  copied: boolean;
}

/** What Codex itself says to the model in the user's name, other than context. */
const NOTICE = /^<(hook_prompt|subagent_notification|turn_aborted)[ >]/;
/** What starts a turn in the user's name, though nobody typed it. */
const AUTOMATIC = /^<(heartbeat|codex_internal_context|goal_context|codex_delegation)[ >]/;

/** The editor's extension and the app put the open files, the selection and attachments before the last such heading. */
const BEFORE_REQUEST =
  /^(?:(?:.*\n)?## My request for Codex:|\s*# (?:Context from my IDE setup|Files mentioned by the user):.*\n## My request:)/s;

/** Prompts come from the events, which hold only what was typed; replies from the items, which every version has. */
export function conversationReader(conversation: Conversation) {
  const tokens = tokenReader(conversation);
  let model: string | undefined;
  /** Codex writes the prompts itself in a review, and in the threads of its own helpers. */
  let reviewing = false;
  let isHelper: boolean | undefined;

  function say(role: Message["role"], text: string, timestamp: Json): void {
    conversation.message({ role, text, model: role === "assistant" ? model : undefined, log_time: timeOf(timestamp) });
  }

  function prompt(text: string, timestamp: Json): void {
    const context = BEFORE_REQUEST.exec(text)?.[0];
    if (context) say("system", context, timestamp);
    say("user", context ? text.slice(context.length).trim() : text, timestamp);
  }

  function readHeader(header: Json): void {
    const source = header.get("source");
    const spawn = source.get("subagent").get("thread_spawn");
    const parentId = header.get("parent_thread_id").or(spawn.get("parent_thread_id")).string();
    isHelper ??= parentId === undefined && (source.has("subagent") || source.has("internal"));
    const repository = nameInRemote(header.get("git").get("repository_url").string() ?? "");
    conversation.session({ id: header.get("id").string(), cwd: header.get("cwd").string(), parentId, repository });
  }

  function readMessage({ body, envelope, timestamp }: RolloutEntry): void {
    const role = body.get("role");
    const content = body.get("content");
    if (role.is("assistant")) say("assistant", textOf(content), timestamp);
    if (!role.is("user")) return;
    // Context is long, and is decoded only in the oldest rollouts, which have no events.
    if (envelope && !content.items()[0]?.get("text").startsWith("<")) return;
    const text = textOf(content);
    if (NOTICE.test(text)) say("system", text, timestamp);
    else if (!envelope && !/^<\w+>/.test(text)) prompt(text, timestamp);
  }

  /** Copied history tells what the totals start from, even where nothing else of it is wanted. */
  function readTokens({ kind, body, copied }: RolloutEntry): void {
    if (kind === "turn_context") model = body.get("model").string();
    else if (kind === "token_count") tokens.count(body.get("info"), model, copied);
    else if (kind === "token_usage_record") tokens.record(body, model, copied);
  }

  function readTalk(entry: RolloutEntry): void {
    const { envelope, kind, body, timestamp } = entry;
    switch (kind) {
      case "session_meta":
        if (!entry.copied) readHeader(body);
        break;
      case "message":
        readMessage(entry);
        break;
      case "user_message":
      case "UserMessage": {
        const text = textOf(body.get("message").or(body.get("content")));
        if (reviewing || isHelper || AUTOMATIC.test(text)) say("system", text, timestamp);
        else prompt(text, timestamp);
        break;
      }
      case "agent_message":
      case "inter_agent_communication":
        if (envelope !== "event_msg")
          say(isFromParent(body) ? "parent" : "system", textOf(body.get("content")), timestamp);
        break;
      case "entered_review_mode":
      case "EnteredReviewMode":
        reviewing = true;
        break;
      case "exited_review_mode":
      case "ExitedReviewMode":
      case "task_complete":
      case "turn_aborted":
        reviewing = false;
        break;
      case "SubAgentActivity":
      case "sub_agent_activity":
      case "collab_agent_spawn_end": {
        const child = body.get("agent_thread_id").or(body.get("new_thread_id")).string();
        const call = body.get("call_id").or(body.get("id")).or(body.get("event_id"));
        if (child !== undefined) conversation.spawned(child, idOf(call));
        break;
      }
      case "CollabAgentToolCall":
        if (!body.get("tool").is("spawn_agent")) break;
        for (const child of body.get("receiver_thread_ids").items()) {
          conversation.spawned(child.string() ?? "", idOf(body.get("id")));
        }
    }
  }

  return { readTokens, readTalk };
}

/** Agents are named by paths, such as `/root` and `/root/side_job`. */
const isFromParent = (message: Json): boolean =>
  message
    .get("recipient")
    .string()
    ?.startsWith(`${message.get("author").string()}/`) ?? false;
