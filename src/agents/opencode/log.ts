// OpenCode's sessions are messages made of parts. `opencode export` prints one as a document, the database's rows are
// put in the same shape, and `opencode run --format json` prints each finished part on a line.
import type { Usage } from "../../format/events.ts";
import { ABSENT, type Json } from "../../lib/json/json.ts";
import { idOf, loggedCall, timeOf, usageOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { isExcerptOf } from "./outputs.ts";

const STREAM_EVENTS = new Set(["step_start", "step_finish", "text", "reasoning", "tool_use"]);
/** A `patch` lists the files that the step's calls changed, and a `file` or an `agent` is a mention in a prompt. */
const NO_ACTION = new Set(["step-start", "reasoning", "snapshot", "patch", "file", "agent", "retry", "compaction"]);
/** OpenCode logs a command that the person typed as this prompt, and a reply that calls the shell. */
const TYPED_COMMAND = "The following tool was executed by the user";

export const reader: LogFormat["reader"] = (log) => new PartsReader(log);

export const session: LogFormat = {
  name: "opencode",
  runtime: "opencode",
  owns: (record) => record.get("info").has("projectID") && record.get("messages").kind === "list",
  reader,
};

export const stream: LogFormat = {
  name: "opencode-stream",
  runtime: "opencode",
  owns: (record) =>
    record.has("sessionID") && record.has("timestamp") && (record.get("part").has("messageID") || isError(record)),
  reader,
};

const isError = (record: Json): boolean => record.get("type").is("error") && record.get("error").has("name");

class PartsReader implements FormatReader {
  readonly #log: LogSink;
  /** The ids of the parts whose call has been reported, and whose result has not. */
  readonly #running = new Set<string | undefined>();
  /** The ids of the unfinished messages whose tokens a step has given. */
  readonly #metered = new Set<string | undefined>();
  /** The ids of the prompts that stand for a typed command which is still to come. */
  readonly #typed = new Set<string | undefined>();
  #created = 0;

  constructor(log: LogSink) {
    this.#log = log;
  }

  read(record: Json): boolean {
    if (record.has("sessionID")) return this.#streamed(record);
    const messages = record.get("messages");
    if (messages.kind !== "list") return this.#message(record, record.get("parts").items().length === 0);
    const info = record.get("info");
    this.#created = info.get("time").get("created").number() ?? 0;
    this.#log.conversation?.session({
      id: info.get("id").string(),
      parentId: info.get("parentID").string(),
      cwd: info.get("directory").string(),
    });
    return all(messages.items(), (message) => this.#message(message, true));
  }

  #streamed(record: Json): boolean {
    const time = timeOf(record.get("timestamp"));
    this.#log.conversation?.session({ id: record.get("sessionID").string() });
    if (isError(record)) this.#error(record.get("error"), time);
    else return STREAM_EVENTS.has(record.get("type").string() ?? "") && this.#part(record.get("part"), ABSENT, time);
    return true;
  }

  #message(message: Json, isOver: boolean): boolean {
    const [info, parts] = [message.get("info"), message.get("parts")];
    const time = timeOf(info.get("time").get("created"));
    const understood = all(parts.items(), (part) => this.#part(part, info, time));
    if (isOver) {
      if (!this.#metered.delete(info.get("id").string())) this.#use(info.get("tokens"), info, info.get("id"));
      this.#error(info.get("error"), timeOf(info.get("time").get("completed")) ?? time);
    }
    return understood && parts.kind === "list" && (info.get("role").is("user") || info.get("role").is("assistant"));
  }

  /** In the stream a part has no `info`, and is always the assistant's. */
  #part(part: Json, info: Json, messageTime: string | undefined): boolean {
    const type = part.get("type").string() ?? "";
    if (type === "tool") return this.#tool(part, info, messageTime);
    if (type === "text" || type === "subtask") return this.#text(part, info, messageTime);
    if (type !== "step-finish") return NO_ACTION.has(type) && !part.has("callID");
    if (info.present) this.#metered.add(info.get("id").string());
    this.#use(part.get("tokens"), info, part.get("id"));
    return !part.has("callID");
  }

  #text(part: Json, info: Json, messageTime: string | undefined): boolean {
    const text = part.get("text").or(part.get("prompt"));
    if (text.kind !== "string") return false;
    const isPrompt = info.get("role").is("user");
    // Synthetic text is what OpenCode adds: attached files, reminders and notices.
    if (part.get("synthetic").is(true)) {
      if (isPrompt && text.is(TYPED_COMMAND)) this.#typed.add(info.get("id").string());
      return true;
    }
    // Plug-ins show their notices as text that the model is not sent.
    const isNotice = part.get("ignored").is(true) || info.get("summary").is(true);
    this.#log.conversation?.message({
      role: isNotice ? "system" : isPrompt ? "user" : "assistant",
      text,
      model: info.get("modelID").string(),
      log_time: timeOf(part.get("time").get("end")) ?? messageTime,
    });
    return true;
  }

  #tool(part: Json, info: Json, messageTime: string | undefined): boolean {
    const [id, state] = [part.get("id").string(), part.get("state")];
    const status = state.get("status").string();
    // The model was still writing the call, so nothing ran.
    if (status === "pending") return true;
    const [callId, metadata] = [part.get("callID"), state.get("metadata")];
    if (!this.#running.delete(id)) {
      const time = timeOf(state.get("time").get("start")) ?? messageTime;
      const call = loggedCall(callId, part.get("tool"), state.get("input"), time);
      const isTyped = part.get("tool").is("bash") && this.#typed.delete(info.get("parentID").string());
      this.#log.call(isTyped ? { ...call, by: "user" } : call);
    }
    const subAgent = metadata.get("sessionId").string();
    if (subAgent && part.get("tool").is("task")) this.#log.conversation?.spawned(subAgent, idOf(callId));
    if (status === "running") this.#running.add(id);
    if (status !== "completed" && status !== "error") return status === "running";

    const log_time = timeOf(state.get("time").get("end"));
    if (part.get("tool").is("execute")) this.#scripted(metadata.get("toolCalls"), callId, log_time);
    const exit = metadata.get("exit");
    const output = state.get("error").or(state.get("output"));
    this.#log.result({
      call_id: idOf(callId),
      output: this.#wholeOf(output, metadata.get("outputPath"), log_time) ?? output,
      // A command that was killed, for its time limit or by the person, is `completed` with a null for its code.
      failed: status === "error" || metadata.get("error").is(true) || (metadata.has("exit") && !exit.present),
      exit_code: exit.number(),
      log_time,
    });
    return true;
  }

  #wholeOf(excerpt: Json, path: Json, log_time: string | undefined): string | undefined {
    const name = path.string()?.split(/[/\\]/).at(-1);
    const whole = name ? this.#log.sideFile?.(name) : undefined;
    if (whole === undefined || isExcerptOf(excerpt.string() ?? "", whole)) return whole;
    const text = `The side file ${name} is left out, since the call's excerpt does not show that it is this call's output.`;
    this.#log.conversation?.message({ role: "system", text, log_time });
    return undefined;
  }

  /** Of the calls that a script makes, OpenCode logs the input and whether each failed, but no output. */
  #scripted(calls: Json, script: Json, log_time: string | undefined): void {
    for (const [index, made] of calls.items().entries()) {
      const call_id = `${idOf(script)}/${index + 1}`;
      const call = loggedCall(ABSENT, made.get("tool"), made.get("input"), log_time, idOf(script));
      const status = made.get("status");
      const result = { call_id, output: null, failed: !status.is("completed"), log_time };
      this.#log.call({ ...call, call_id, inner: true }, status.is("running") ? undefined : result);
    }
  }

  #use(tokens: Json, info: Json, id: Json): void {
    // A fork begins with copies of older messages, whose tokens the original session spent.
    const isCopied = (info.get("time").get("created").number() ?? Infinity) < this.#created;
    if (!tokens.present || isCopied) return;
    this.#log.conversation?.usage(usageIn(tokens), info.get("modelID").string(), id.string());
  }

  #error(error: Json, log_time: string | undefined): void {
    const text = error.get("data").get("message").or(error.get("name"));
    if (text.present) this.#log.conversation?.message({ role: "system", text, log_time });
  }
}

/** Unlike `every`, it goes on after a failure. */
const all = (items: Json[], read: (item: Json) => boolean): boolean => !items.map(read).includes(false);

/** Whether `output` includes the reasoning depends on the version and the provider. The total shows which. */
function usageIn(tokens: Json): Usage {
  const cache = tokens.get("cache");
  const usage = usageOf(tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write"));
  const [reasoning, total] = [tokens.get("reasoning").number() ?? 0, tokens.get("total").number()];
  const sum = usage.input_tokens + usage.output_tokens + usage.cache_read_tokens! + usage.cache_write_tokens!;
  const isApart = reasoning > usage.output_tokens || (total !== undefined && total >= sum + reasoning);
  return isApart ? { ...usage, output_tokens: usage.output_tokens + reasoning } : usage;
}
