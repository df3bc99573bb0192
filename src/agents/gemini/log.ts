// Gemini CLI's chat file, as lines or as one document. A message is written again, whole, whenever it changes.
import type { CallId, Usage } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, inclusiveUsageOf, type Log, type LogFormat, nameOf, type Reader, textOf, timeOf } from "../format.ts";

const reader = (log: Log): Reader => new ChatReader(log);

export const geminiJson: LogFormat = {
  name: "gemini-json",
  runtime: "gemini-cli",
  marks: (record) => record.has("projectHash") && record.has("messages"),
  reader,
};

export const gemini: LogFormat = {
  name: "gemini",
  runtime: "gemini-cli",
  marks: (record) =>
    ["projectHash", "$set", "$patch", "$rewindTo"].some((name) => record.has(name)) || record.get("type").is("gemini"),
  opens: (record) => record.get("type").is("user") && record.has("id") && record.has("content"),
  reader,
  place: {
    roots: (home, env) => [`${env.GEMINI_CLI_HOME || home}/.gemini/tmp`],
    logs: /\/chats\/(session-[^/]+\.jsonl?|[^/]+\/[^/]+\.jsonl)$/,
    project: /([^/]+)\/chats\/[^/]+$/,
    subAgents: {
      logs: /\/chats\/[^/]+\/[^/]+\.jsonl$/,
      tools: ["invoke_agent"],
      own: ({ folder, id }) => [`${folder}/${id.replace(/[^\w-]/g, "_")}`],
    },
  },
};

class ChatReader implements Reader {
  readonly #log: Log;
  readonly #seen = new Fingerprints();
  readonly #open = new Set<CallId>();
  /** Results that were echoed to the model before their call was logged. */
  readonly #early = new Set<CallId>();

  constructor(log: Log) {
    this.#log = log;
  }

  read(record: Json): void {
    if (record.has("projectHash")) {
      const cwd = record.get("directories").items()[0]?.string();
      this.#log.talk?.session({ id: record.get("sessionId").string(), cwd });
    }
    if (record.has("type")) this.#message(record, false);
    for (const message of record.get("messages").items()) this.#message(message, false);
    for (const message of record.get("$set").get("messages").items()) this.#message(message, true);
  }

  /** Restated history may come under new message ids, with its results masked. */
  #message(message: Json, restated: boolean): void {
    const time = timeOf(message.get("timestamp"));
    if (this.#log.talk) this.#tell(message, time);
    for (const [place, call] of message.get("toolCalls").items().entries()) {
      const call_id = idOf(call.get("id"));
      const knownId = call_id !== null && this.#seen.repeats(["call", call_id]);
      const knownHere = this.#seen.repeats(["call", message.get("id"), call_id ?? place]);
      this.#toolCall(call, call_id, knownHere || (knownId && restated), time);
    }
    for (const part of message.get("content").items()) {
      const call_id = idOf(part.get("functionResponse").get("id"));
      if (call_id === null) continue;
      const unknown = !restated && !this.#seen.repeats(["call", call_id]);
      if (unknown) this.#early.add(call_id);
      if (unknown || this.#open.delete(call_id)) this.#result(call_id, part, hasError(part), time);
    }
  }

  #toolCall(call: Json, call_id: CallId, known: boolean, messageTime: string | undefined): void {
    const status = call.get("status");
    const failed = status.is("error") || status.is("cancelled");
    const ended = failed || status.is("success");
    // A call's own time moves to its end once it has ended.
    const time = timeOf(call.get("timestamp")) ?? messageTime;
    if (!known && !this.#open.has(call_id)) {
      const log_time = ended ? messageTime : time;
      this.#log.call({ call_id, tool: nameOf(call.get("name")), input: call.get("args"), log_time });
      if (!this.#early.delete(call_id)) this.#open.add(call_id);
    }
    const agent = call.get("agentId").string();
    if (agent !== undefined) this.#log.talk?.spawned(agent, call_id);
    if (ended && this.#open.delete(call_id)) this.#result(call_id, call.get("result"), failed, time);
  }

  #result(call_id: CallId, parts: Json, failed: boolean, log_time: string | undefined): void {
    const [first = parts, ...others] = parts.items();
    const wrapper = first.get("functionResponse");
    const response = wrapper.get("response");
    const alone = response.present && others.length === 0 && !wrapper.has("parts");
    const only = response.members().length === 1 ? response.get("output").or(response.get("error")) : response;
    this.#log.result({
      call_id,
      output: alone ? only.or(response) : parts,
      failed,
      exit_code: ({ tool }) => (tool === "run_shell_command" ? exitCode(response, failed) : undefined),
      tool: wrapper.get("name").string(),
      log_time,
    });
  }

  #tell(message: Json, log_time: string | undefined): void {
    const talk = this.#log.talk!;
    const id = message.get("id");
    const model = message.get("model").string();
    if (message.get("tokens").present) talk.usage(geminiUsage(message.get("tokens")), model, id.string());
    const text = textOf(message.get("content"));
    const injected = id.is(CONTEXT_ID) || text.startsWith("<session_context>");
    if (text === "" || injected || this.#seen.repeats(["text", id])) return;
    const type = message.get("type");
    talk.message({
      role: type.is("gemini") ? "assistant" : type.is("user") ? "user" : "system",
      text,
      model,
      log_time,
    });
  }
}

/** The start of the SHA-256 of `environment-context`: Gemini's id for the context that it puts in the user's mouth. */
const CONTEXT_ID = "d04923d38bb0f6017037e74183378ef4";

const hasError = (part: Json): boolean => part.get("functionResponse").get("response").get("error").present;

function geminiUsage(tokens: Json): Usage {
  const usage = inclusiveUsageOf(tokens.get("input"), tokens.get("output"), tokens.get("cached"));
  return { ...usage, output_tokens: usage.output_tokens + (tokens.get("thoughts").number() ?? 0) };
}

/** Gemini's own last lines, after whatever the command printed. Newer versions leave out a code of 0. */
const TRAILER =
  /(?:\nExit Code: (.*))?(?:\nSignal: (.*))?(?:\nBackground PIDs: .*)?\nProcess Group PGID: .*(?:\n<\/untrusted_context>)?$/;

function exitCode(response: Json, failed: boolean): number | undefined {
  const text = response.get("output").or(response.get("error")).string() ?? "";
  const trailer = TRAILER.exec(text.slice(-4096));
  // A cancelled command has no trailer, so what looks like one is its own output.
  if (!trailer || /^(<untrusted_context>\n)?Command was /.test(text)) return undefined;
  const [, code, signal = "0"] = trailer;
  // In a terminal, a command that a signal ended is given code 0.
  if (signal !== "0" && signal !== "(none)") return Number(code) || undefined;
  if (code !== undefined) return /^-?\d+$/.test(code) ? Number(code) : undefined;
  return failed ? undefined : 0;
}
