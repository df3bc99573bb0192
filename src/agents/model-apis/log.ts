// Plain API traffic of OpenAI and Anthropic: a message, a whole response or a whole request on each line.
// All three open with `{"role":…}`, so one reader serves them.
import type { CallId, Usage } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import { canonicalText, type Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import type { LoggedCall, LoggedResult } from "../format.ts";
import { idOf, inclusiveUsageOf, type Log, type LogFormat, nameOf, type Reader, textOf, timeOf } from "../format.ts";
import { anthropicUsage, blockKind, callOf, resultOf } from "./anthropic.ts";
import { isToolItem, readItem } from "./responses.ts";

const reader = (log: Log): Reader => new MessagesReader(log);

const holds = (test: (message: Json) => boolean) => (record: Json) =>
  historyIn(record).some(test) || newMessagesIn(record).some(test);

export const openaiChat: LogFormat = {
  name: "openai-chat",
  runtime: "openai",
  marks: holds((message) => ["tool_calls", "tool_call_id", "function_call"].some((name) => message.get(name).present)),
  opens: holds((message) => message.has("role") && !message.has("message")),
  reader,
};

export const openaiResponses: LogFormat = {
  name: "openai-responses",
  runtime: "openai",
  marks: holds(isToolItem),
  reader,
};

export const anthropicMessages: LogFormat = {
  name: "anthropic-messages",
  runtime: "anthropic",
  marks: holds((message) => message.has("role") && message.get("content").items().some(blockKind)),
  reader,
};

/** The history that a whole request repeats. */
function historyIn(record: Json): Json[] {
  const request = record.get("request").or(record);
  return request.has("type") ? [] : request.get("messages").or(request.get("input")).items();
}

function newMessagesIn(record: Json): Json[] {
  const response = record.get("response").or(record);
  if (response.has("role") || response.has("type")) return [response];
  const choices = response.get("choices").items();
  return [...choices.map((choice) => choice.get("message")), ...response.get("output").items()];
}

class MessagesReader implements Reader {
  readonly #log: Log;
  readonly #told = new Fingerprints();
  /** How often each thing has occurred in the request being read. Undefined until a log shows whole requests. */
  #occurrences: Map<string, number> | undefined;
  /** What each id was last used to ask, until its result is read. */
  readonly #asked = new Map<CallId, string>();

  constructor(log: Log) {
    this.#log = log;
  }

  read(record: Json): void {
    const history = historyIn(record);
    if (history.length > 0) this.#occurrences = new Map();
    for (const message of history) this.#message(message);

    const response = record.get("response").or(record);
    const model = response.get("model").string();
    const usage = response.get("usage");
    if (usage.present) this.#log.talk?.usage(apiUsage(usage), model, response.get("id").string());
    for (const message of newMessagesIn(record)) this.#message(message, model, timeOf(record.get("timestamp")));
  }

  /** In a repeated history, the nth occurrence of a thing is new only if no earlier request had n of it. */
  #isNew(thing: Value): boolean {
    const key = canonicalText(thing);
    const nth = (this.#occurrences?.get(key) ?? 0) + 1;
    this.#occurrences?.set(key, nth);
    // Noted even before the first history, which will repeat it.
    return !this.#told.repeats([key, nth]) || !this.#occurrences;
  }

  #tell(call: LoggedCall | undefined, result?: LoggedResult): void {
    if (call) {
      const asked = canonicalText([call.call_id, call.tool, call.input]);
      if (!result) this.#asked.set(call.call_id, asked);
      if (this.#isNew(asked)) this.#log.call(call, result);
    } else if (result) {
      // Ids are reused and histories trimmed, so a result is known by its call wherever that is in sight.
      const asked = this.#asked.get(result.call_id);
      this.#asked.delete(result.call_id);
      const newById = this.#isNew([result.call_id]);
      if (asked === undefined ? newById : this.#isNew({ answers: asked })) this.#log.result(result);
    }
  }

  #message(message: Json, model?: string, log_time?: string): void {
    const role = message.get("role").string();
    const content = message.get("content");
    if (role === "tool" || role === "function") {
      const call_id = idOf(message.get("tool_call_id"));
      this.#tell(undefined, { call_id, output: content, failed: false, tool: message.get("name").string(), log_time });
      return;
    }
    if (this.#log.talk && (role === "user" || role === "assistant")) {
      const text = textOf(content);
      if (this.#isNew([role, text])) this.#log.talk.message({ role, text, model, log_time });
    }
    for (const block of content.items()) {
      const kind = blockKind(block);
      if (kind === "call") this.#tell(callOf(block, log_time));
      else if (kind === "result") this.#tell(undefined, resultOf(block, log_time));
    }
    for (const call of message.get("tool_calls").items()) {
      this.#tell(chatCall(call.get("id"), call.get("function").or(call.get("custom")), log_time));
    }
    const legacyCall = message.get("function_call");
    if (legacyCall.present) this.#tell(chatCall(legacyCall.get("id"), legacyCall, log_time));
    const { call, result } = readItem(message, log_time);
    this.#tell(call, result);
  }
}

const chatCall = (id: Json, called: Json, log_time?: string): LoggedCall => ({
  call_id: idOf(id),
  tool: nameOf(called.get("name")),
  input: called.get("arguments").unwrap().or(called.get("input")),
  log_time,
});

function apiUsage(usage: Json): Usage {
  if (usage.has("cache_read_input_tokens")) return anthropicUsage(usage);
  return inclusiveUsageOf(
    usage.get("prompt_tokens").or(usage.get("input_tokens")),
    usage.get("completion_tokens").or(usage.get("output_tokens")),
    usage.get("prompt_tokens_details").or(usage.get("input_tokens_details")).get("cached_tokens"),
  );
}
