// Gemini CLI's chat file, as lines or as one document. A message is written again, whole, whenever it changes.
import type { CallId, Usage } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, inclusiveUsageOf, loggedCall, roleOf, textOf, timeOf } from "../fields.ts";
import type { Conversation, FormatReader, LogFormat, LogSink } from "../format.ts";

export const chatDocument: LogFormat = {
  name: "gemini-json",
  runtime: "gemini-cli",
  owns: (record) => record.has("projectHash") && record.has("messages"),
  reader,
};

export const chat: LogFormat = {
  name: "gemini",
  runtime: "gemini-cli",
  owns: (record) =>
    ["projectHash", "$set", "$patch", "$rewindTo"].some((name) => record.has(name)) || record.get("type").is("gemini"),
  mayOwn: (record) => record.get("type").is("user") && record.has("id") && record.has("content"),
  reader,
};

function reader(log: LogSink): FormatReader {
  const seen = new Fingerprints();
  const open = new Set<CallId>();
  /** Results that were echoed to the model before their call was logged. */
  const early = new Set<CallId>();

  function read(record: Json): void {
    if (record.has("projectHash")) {
      const cwd = record.get("directories").items()[0]?.string();
      log.conversation?.session({ id: record.get("sessionId").string(), cwd });
    }
    if (record.has("type")) readMessage(record, false);
    for (const message of record.get("messages").items()) readMessage(message, false);
    for (const message of record.get("$set").get("messages").items()) readMessage(message, true);
  }

  /** `restated` is history that `$set` writes again. It may have new message ids, and placeholders for results. */
  function readMessage(message: Json, restated: boolean): void {
    const time = timeOf(message.get("timestamp"));
    if (log.conversation) report(log.conversation, message, time);
    for (const [place, call] of message.get("toolCalls").items().entries()) {
      const call_id = idOf(call.get("id"));
      const knownId = call_id !== null && seen.repeats(["call", call_id]);
      const knownHere = seen.repeats(["call", message.get("id"), call_id ?? place]);
      readCall(call, call_id, knownHere || (knownId && restated), time);
    }
    for (const part of message.get("content").items()) {
      const reply = part.get("functionResponse");
      const call_id = idOf(reply.get("id"));
      if (call_id === null) continue;
      const unknown = !restated && !seen.repeats(["call", call_id]);
      if (unknown) early.add(call_id);
      if (unknown || open.delete(call_id)) readResult(call_id, part, reply.get("response").get("error").present, time);
    }
  }

  function readCall(call: Json, call_id: CallId, known: boolean, messageTime: string | undefined): void {
    const status = call.get("status");
    const failed = status.is("error") || status.is("cancelled");
    const ended = failed || status.is("success");
    // Once a call has ended its timestamp is that of its end, so its start is dated by its message.
    const time = timeOf(call.get("timestamp")) ?? messageTime;
    if (!known && !open.has(call_id)) {
      log.call(loggedCall(call.get("id"), call.get("name"), call.get("args"), ended ? messageTime : time));
      if (!early.delete(call_id)) open.add(call_id);
    }
    const agent = call.get("agentId").string();
    if (agent !== undefined) log.conversation?.spawned(agent, call_id);
    if (ended && open.delete(call_id)) readResult(call_id, call.get("result"), failed, time);
  }

  function readResult(call_id: CallId, parts: Json, failed: boolean, log_time: string | undefined): void {
    const [first = parts, ...others] = parts.items();
    const wrapper = first.get("functionResponse");
    const response = wrapper.get("response");
    const alone = response.present && others.length === 0 && !wrapper.has("parts");
    const only = response.members().length === 1 ? response.get("output").or(response.get("error")) : response;
    log.result({
      call_id,
      output: alone ? only.or(response) : parts,
      failed,
      exit_code: ({ tool }) => (tool === "run_shell_command" ? exitCode(response, failed) : undefined),
      tool: wrapper.get("name").string(),
      log_time,
    });
  }

  function report(conversation: Conversation, message: Json, log_time: string | undefined): void {
    const id = message.get("id");
    const model = message.get("model").string();
    if (message.get("tokens").present) conversation.usage(geminiUsage(message.get("tokens")), model, id.string());
    const text = textOf(message.get("content"));
    const injected = id.is(CONTEXT_ID) || text.startsWith("<session_context>");
    if (text === "" || injected || seen.repeats(["text", id])) return;
    conversation.message({ role: roleOf(message.get("type"), "gemini"), text, model, log_time });
  }

  return { read };
}

/** The start of the SHA-256 of `environment-context`: the id of the context that Gemini logs as a user message. */
const CONTEXT_ID = "d04923d38bb0f6017037e74183378ef4";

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
