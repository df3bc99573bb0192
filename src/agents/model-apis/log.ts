// Plain API traffic of OpenAI and Anthropic: a message, a whole response or a whole request on each line.
// All three open with `{"role":…}`, so one reader serves them.
import type { CallId, Usage } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import { canonicalText, type Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, inclusiveUsageOf, loggedCall, textOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LoggedCall, LoggedResult, LogSink } from "../format.ts";
import { anthropicUsage, blockKind, callOf, resultOf } from "./anthropic.ts";
import { mayHideCall, writesCall } from "./doubts.ts";
import { isToolItem, readItem } from "./responses.ts";

const holds = (test: (message: Json) => boolean) => (record: Json) =>
  historyIn(record).some(test) || newMessagesIn(record).some(test);

export const openaiChat: LogFormat = {
  name: "openai-chat",
  runtime: "openai",
  owns: holds((message) => ["tool_calls", "tool_call_id", "function_call"].some((name) => message.get(name).present)),
  mayOwn: holds((message) => message.has("role") && !message.has("message")),
  reader,
};

export const openaiResponses: LogFormat = {
  name: "openai-responses",
  runtime: "openai",
  owns: holds(isToolItem),
  reader,
};

export const anthropicMessages: LogFormat = {
  name: "anthropic-messages",
  runtime: "anthropic",
  owns: holds((message) => message.has("role") && message.get("content").items().some(blockKind)),
  reader,
};

/** The history that a whole request repeats. */
function historyIn(record: Json): Json[] {
  const request = record.get("request").or(record);
  return request.has("type") ? [] : request.get("messages").or(request.get("input")).items();
}

const isMessage = (json: Json): boolean => json.has("role") || json.has("type");

function newMessagesIn(record: Json): Json[] {
  const response = record.get("response").or(record);
  if (isMessage(response)) return [response];
  const choices = response.get("choices").items();
  return [...choices.map((choice) => choice.get("message")), ...response.get("output").items()];
}

const ROLE = /^(user|assistant|system|developer)$/;
const NO_ACTION_ITEM = /^(reasoning|compaction|item_reference|mcp_list_tools|mcp_approval_(request|response)|error)$/;
const NO_ACTION_BLOCK =
  /^((input_|output_)?(text|image|audio|file)|image_url|document|refusal|(redacted_)?thinking|search_result|compaction|container_upload)$/;

/** Whether a record has the shape of a message, a request or a response, and nothing around it that may be a call. */
function isEnvelope(record: Json): boolean {
  const [request, response] = [record.get("request").or(record), record.get("response").or(record)];
  if (request === response && isMessage(record)) return true;
  const lists = [request.get("messages"), response.get("choices"), response.get("output")];
  const isText = (side: Json): boolean => side !== record && side.kind === "string";
  const fits =
    lists.some((list) => list.kind === "list") ||
    /^(list|string)$/.test(request.get("input").kind) ||
    response.get("error").present ||
    isMessage(response);
  // A response that is a message is checked as one.
  const wrappers = [...new Set([record, request, response])].filter((one) => one !== response || !isMessage(one));
  return fits && !isText(request) && !isText(response) && !wrappers.some(mayHideCall);
}

function reader(log: LogSink): FormatReader {
  const seen = new Fingerprints();
  /** How often each thing has occurred in the request being read. Undefined until a log shows whole requests. */
  let occurrences: Map<string, number> | undefined;
  /** The latest call with each id, as text, until its result is read. */
  const latestCalls = new Map<CallId, string>();
  let usesTools = false;
  /** The latest reply wrote a call in its text. If anything answers it, that may be the call's result. */
  let wroteCall = false;

  function read(record: Json): boolean {
    const history = historyIn(record);
    let understood = isEnvelope(record);
    if (history.length > 0) {
      occurrences = new Map();
      wroteCall = false;
    }
    for (const message of history) understood = readMessage(message) && understood;

    const response = record.get("response").or(record);
    const model = response.get("model").string();
    const usage = response.get("usage");
    if (usage.present) log.conversation?.usage(apiUsage(usage), model, response.get("id").string());
    const log_time = timeOf(record.get("timestamp"));
    for (const message of newMessagesIn(record)) understood = readMessage(message, model, log_time) && understood;
    return understood;
  }

  /** Each request repeats the history. So the third equal call in one is new only if no earlier request had three. */
  function isNew(thing: Value): boolean {
    const key = canonicalText(thing);
    const nth = (occurrences?.get(key) ?? 0) + 1;
    occurrences?.set(key, nth);
    // Until a log shows whole requests everything is new, but it is noted, since the first request will repeat it.
    return !seen.repeats([key, nth]) || !occurrences;
  }

  function report(call: LoggedCall | undefined, result?: LoggedResult): void {
    if (call) {
      usesTools = true;
      const asked = canonicalText([call.call_id, call.tool, call.input]);
      if (!result) latestCalls.set(call.call_id, asked);
      if (isNew(asked)) log.call(call, result);
    } else if (result) {
      // Ids are reused and histories trimmed, so a repeated result is recognised by its call, if that was seen.
      const asked = latestCalls.get(result.call_id);
      latestCalls.delete(result.call_id);
      const newById = isNew([result.call_id]);
      if (asked === undefined ? newById : isNew({ answers: asked })) log.result(result);
    }
  }

  function readMessage(message: Json, model?: string, log_time?: string): boolean {
    const role = message.get("role").string();
    const content = message.get("content");
    if (role === "tool" || role === "function") {
      const call_id = idOf(message.get("tool_call_id"));
      report(undefined, {
        call_id,
        output: content,
        failed: false,
        tool: message.get("name").string(),
        log_time,
      });
      return true;
    }
    const answersText = wroteCall && role !== "assistant";
    let understood = !answersText && content.kind !== "object";
    const isSpoken = role === "user" || role === "assistant";
    const text = isSpoken && (log.conversation || !usesTools) ? textOf(content) : "";
    if (isSpoken && log.conversation && isNew([role, text])) log.conversation.message({ role, text, model, log_time });
    for (const block of content.items()) {
      const kind = blockKind(block);
      if (kind === "call") report(callOf(block, log_time));
      else if (kind === "result") report(undefined, resultOf(block, log_time));
      else understood &&= NO_ACTION_BLOCK.test(block.get("type").string() ?? "");
    }
    const calls = message.get("tool_calls").unwrap();
    understood &&= calls.kind === "list" || !calls.present;
    for (const call of calls.items()) {
      report(chatCall(call.get("id"), call.get("function").or(call.get("custom")), log_time));
    }
    const legacyCall = message.get("function_call");
    if (legacyCall.present) report(chatCall(legacyCall.get("id"), legacyCall, log_time));
    const { call, result } = readItem(message, log_time);
    report(call, result);
    wroteCall = !usesTools && role === "assistant" && writesCall(text);
    if (call || result) return true;
    if (role === undefined) return NO_ACTION_ITEM.test(message.get("type").string() ?? "");
    const isWhole = message.has("content") || calls.present || legacyCall.present;
    return understood && isWhole && ROLE.test(role) && !mayHideCall(message);
  }

  return { read };
}

const chatCall = (id: Json, called: Json, log_time?: string): LoggedCall =>
  loggedCall(id, called.get("name"), called.get("arguments").unwrap().or(called.get("input")), log_time);

function apiUsage(usage: Json): Usage {
  if (usage.has("cache_read_input_tokens")) return anthropicUsage(usage);
  return inclusiveUsageOf(
    usage.get("prompt_tokens").or(usage.get("input_tokens")),
    usage.get("completion_tokens").or(usage.get("output_tokens")),
    usage.get("prompt_tokens_details").or(usage.get("input_tokens_details")).get("cached_tokens"),
  );
}
