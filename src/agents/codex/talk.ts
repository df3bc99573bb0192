// The conversation, token use and sub-agent links in a Codex rollout.
import type { Usage } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, inclusiveUsageOf, type Talk, textOf } from "../format.ts";

export const isLegacyHeader = (record: Json): boolean =>
  record.has("instructions") && record.has("id") && record.has("timestamp") && !record.has("type");

/** Prompts come from the events, which hold only what was typed; replies from the items, which every version has. */
export class RolloutTalk {
  readonly #talk: Talk;
  #model: string | undefined;
  #tokensSoFar: number | undefined;

  constructor(talk: Talk) {
    this.#talk = talk;
  }

  read(record: Json, payload: Json, log_time: string | undefined): void {
    const say = (role: "user" | "assistant", text: string): void =>
      this.#talk.message({ role, text, model: role === "assistant" ? this.#model : undefined, log_time });
    const envelope = record.get("type");
    const body = payload.get("type").is("item_completed") ? payload.get("item") : payload.or(record);
    const type = body.get("type");

    if (envelope.is("session_meta") || isLegacyHeader(record)) {
      const spawn = body.get("source").get("subagent").get("thread_spawn");
      const parentId = body.get("parent_thread_id").or(spawn.get("parent_thread_id")).string();
      this.#talk.session({ id: body.get("id").string(), cwd: body.get("cwd").string(), parentId });
    } else if (envelope.is("turn_context")) {
      this.#model = body.get("model").string();
    } else if (type.is("message")) {
      const text = textOf(body.get("content"));
      if (body.get("role").is("assistant")) say("assistant", text);
      else if (!payload.present && body.get("role").is("user") && !/^<\w+>/.test(text)) say("user", text);
    } else if (type.is("user_message") || type.is("UserMessage")) {
      say("user", textOf(body.get("message").or(body.get("content"))));
    } else if (type.is("agent_message") && envelope.is("response_item")) {
      this.#talk.message({ role: "system", text: textOf(body.get("content")), log_time });
    } else if (type.is("token_count")) {
      this.#count(body.get("info"));
    } else {
      const child = body.get("agent_thread_id").or(body.get("new_thread_id")).string();
      if (child !== undefined) this.#talk.spawned(child, idOf(body.get("call_id").or(body.get("id"))));
    }
  }

  /** A count is written again, unchanged, whenever the rate limits change. */
  #count(info: Json): void {
    const total = info.get("total_token_usage").get("total_tokens").number();
    if (total === undefined || total === this.#tokensSoFar) return;
    this.#tokensSoFar = total;
    this.#talk.usage(codexUsage(info.get("last_token_usage")), this.#model);
  }
}

export const codexUsage = (usage: Json): Usage =>
  inclusiveUsageOf(usage.get("input_tokens"), usage.get("output_tokens"), usage.get("cached_input_tokens"));
