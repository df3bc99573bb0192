// Gemini CLI's chat file, as lines or as one document. A message is written again, whole, whenever it changes.
import type { CallId, Usage } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import { canonical, canonicalText, type Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { commandBy, idOf, inclusiveUsageOf, nameOf, textOf, timeOf } from "../fields.ts";
import type { Conversation, FormatReader, LogFormat, LogSink } from "../format.ts";
import { ReusedIds } from "../reused-ids.ts";
import { resultIn } from "./result.ts";
import { saidIn, TYPED_COMMAND, typedCommandIn } from "./talk.ts";

const MESSAGE_TYPES = new Set<string | undefined>(["user", "gemini", "info", "error", "warning"]);
const PARTS = ["text", "functionResponse", "functionCall", "inlineData", "fileData", "thought", "thoughtSignature"];

/** Forks of Gemini CLI keep its header, and give the model's messages their own name. */
function isOwnHeader(record: Json): boolean {
  if (!record.has("projectHash")) return false;
  const messages = record.get("messages").items();
  const types = messages.map((message) => message.get("type").string());
  return types.includes("gemini") || types.every((type) => MESSAGE_TYPES.has(type));
}

export const chatDocument: LogFormat = {
  name: "gemini-json",
  runtime: "gemini-cli",
  owns: (record) => record.has("messages") && isOwnHeader(record),
  reader,
};

export const chat: LogFormat = {
  name: "gemini",
  runtime: "gemini-cli",
  owns: (record) =>
    isOwnHeader(record) ||
    record.get("type").is("gemini") ||
    record.get("$set").has("lastUpdated") ||
    record.has("$rewindTo"),
  mayOwn: (record) =>
    record.has("$set") ||
    record.has("$patch") ||
    (record.get("type").is("user") && record.has("id") && record.has("content")),
  reader,
};

/** Reads them all, and says whether all were understood. */
const readAll = (list: Json[], read: (item: Json) => boolean): boolean =>
  list.reduce((understood, item) => read(item) && understood, true);

function partsOf(message: Json): Json[] {
  const content = message.get("content");
  return content.kind === "list" ? content.items() : content.present && !content.is("") ? [content] : [];
}

const isKnownPart = (part: Json): boolean => part.kind === "string" || PARTS.some((name) => part.has(name));

/** A message, or a change to one. `restated` history may have new message ids, and placeholders for results. */
type Place = { id: string | undefined; timestamp: Json; restated: boolean };

/** A call that has no result yet, and the id of the message that it is in. */
type OpenCall = { message: string | undefined; asked: Value; command: string | undefined };

/** An edit is often corrected before it is made, but a command that a hook rewrote is another command. */
function differs(earlier: OpenCall, input: Json, known: boolean, place: Place): boolean {
  const isSameMessage = earlier.message === place.id;
  if (!isSameMessage && known) return false;
  if (isSameMessage || earlier.command !== undefined) return earlier.command !== input.get("command").string();
  return canonicalText(earlier.asked) !== canonicalText(input);
}

function reader(log: LogSink): FormatReader {
  const seen = new Fingerprints();
  const ids = new ReusedIds();
  const open = new Map<CallId, OpenCall>();
  /** Results that were echoed to the model before their call was logged. */
  const early = new Set<CallId>();
  /** After a summary, the history that is kept is written again as if it were new. */
  let compacting = false;
  let isSubAgent = false;

  function read(record: Json): boolean {
    const patch = record.get("$patch");
    if (patch.kind === "object") {
      compacting = false;
      return readAll([patch, ...patch.get("updates").items()], readChange);
    }
    const set = record.get("$set");
    if (set.kind === "object") {
      compacting &&= !set.has("messages");
      return readAll(set.get("messages").items(), (message) => readMessage(message, true));
    }
    if (record.has("type") || !record.has("projectHash")) return record.has("$rewindTo") || readMessage(record, false);
    isSubAgent = record.get("kind").is("subagent");
    const cwd = record.get("directories").items()[0]?.string();
    log.conversation?.session({ id: record.get("sessionId").string(), cwd });
    return readAll(record.get("messages").items(), (message) => readMessage(message, false));
  }

  function readMessage(message: Json, restated: boolean): boolean {
    const place = { id: message.get("id").string(), timestamp: message.get("timestamp"), restated };
    const type = message.get("type").string();
    const parts = partsOf(message);
    const isCommand = type === "user" && parts[0]?.get("text").or(parts[0]).startsWith(TYPED_COMMAND);
    if (!(isCommand && readTypedCommand(message, place)) && log.conversation) {
      report(log.conversation, message, parts, place);
    }
    const calls = message.get("toolCalls");
    for (const [index, call] of calls.items().entries()) {
      const id = idOf(call.get("id"));
      const knownId = id !== null && seen.repeats(["call", id]);
      const knownHere = seen.repeats(["call", place.id ?? null, id ?? index]);
      readCall(call, knownHere || (knownId && restated), place);
    }
    for (const part of parts) {
      if (!calls.present) readRequest(part.get("functionCall"), place);
      readResponse(part, place);
    }
    return MESSAGE_TYPES.has(type) && parts.every(isKnownPart) && (!calls.present || calls.kind === "list");
  }

  /** Gemini shortens old results and makes up missing ones, so only a call that it names for the first time counts. */
  function readChange(change: Json): boolean {
    const parts = partsOf(change);
    const place = { id: change.get("id").string(), timestamp: change.get("timestamp"), restated: true };
    for (const part of parts) readRequest(part.get("functionCall"), place);
    const isKnownCall = (call: Json): boolean => !call.has("name") || seen.repeats(["call", idOf(call.get("id"))]);
    return parts.every(isKnownPart) && change.get("toolCalls").items().every(isKnownCall);
  }

  /** A call as the model made it. Most are in `toolCalls` too, and one with no id of its own cannot be told apart. */
  function readRequest(request: Json, place: Place): void {
    if (!request.present) return;
    const id = request.get("id").string();
    const hasOwnId = id !== undefined && !id.startsWith("synth_");
    if (!hasOwnId && (place.restated || compacting)) return;
    if (seen.repeats(hasOwnId ? ["call", id] : ["request", place.id ?? null, request])) return;
    if (hasOwnId) seen.repeats(["call", place.id ?? null, id]);
    readCall(request, false, place);
  }

  function readCall(call: Json, known: boolean, place: Place): void {
    const id = idOf(call.get("id"));
    const timestamp = call.get("timestamp").or(place.timestamp);
    const input = call.get("args");
    const status = call.get("status");
    const failed = status.is("error") || status.is("cancelled");
    const ended = failed || status.is("success");

    const earlier = open.get(id);
    const isOther = earlier !== undefined && id !== null && !place.restated && differs(earlier, input, known, place);
    if (isOther) ids.abandon(id);
    if (isOther || (!known && (!earlier || id === null))) {
      const asked = canonical(input);
      // Once a call has ended its timestamp is that of its end, so its start is dated by its message.
      const log_time = timeOf(ended ? place.timestamp : timestamp);
      log.call({ call_id: ids.current(id), tool: nameOf(call.get("name")), input: asked, log_time });
      if (!early.delete(id)) open.set(id, { message: place.id, asked, command: input.get("command").string() });
    }
    const agent = call.get("agentId").string();
    if (agent !== undefined) log.conversation?.spawned(agent, ids.current(id));
    if (ended && open.delete(id)) readResult(id, call.get("result"), failed, timestamp);
  }

  function readResponse(part: Json, { restated, timestamp }: Place): void {
    const reply = part.get("functionResponse");
    const id = idOf(reply.get("id"));
    if (id === null) return;
    const unknown = !restated && !seen.repeats(["call", id]);
    if (unknown) early.add(id);
    if (unknown || open.delete(id)) readResult(id, part, reply.get("response").get("error").present, timestamp);
  }

  function readResult(id: CallId, parts: Json, failed: boolean, timestamp: Json): void {
    const { output, exit_code, tool } = resultIn(parts, failed, log);
    log.result({ call_id: ids.current(id), output, failed, exit_code, tool, log_time: timeOf(timestamp) });
  }

  function readTypedCommand(message: Json, place: Place): boolean {
    const text = textOf(message.get("content"));
    const typed = typedCommandIn(text);
    if (typed && isNew(text, place)) {
      const { command, ...ending } = typed;
      const call_id = place.id ?? null;
      const log_time = timeOf(place.timestamp);
      log.call(commandBy("user", call_id, command, log_time), { call_id, ...ending, log_time });
    }
    return typed !== undefined;
  }

  function isNew(text: string, { id, restated }: Place): boolean {
    if (id !== undefined && seen.repeats(["text", id])) return false;
    return !(seen.repeats(text) && (restated || compacting));
  }

  function report(conversation: Conversation, message: Json, parts: Json[], place: Place): void {
    const model = message.get("model").string();
    const tokens = message.get("tokens");
    if (tokens.present) {
      conversation.usage(geminiUsage(tokens), model, place.id);
      compacting = false;
    }
    if (parts.length === 0) return;
    const said = saidIn(message, parts);
    if (said.length === 0 || !isNew(said[0]!.text, place)) return;
    for (const { role, text } of said) {
      conversation.message({
        role: isSubAgent && role === "user" ? "parent" : role,
        text,
        model,
        log_time: timeOf(place.timestamp),
      });
    }
    compacting ||= !place.restated && said[0]!.role === "system" && said[0]!.text.includes("<state_snapshot>");
  }

  return { read };
}

/** Thoughts are billed as output, and what the provider's own tools fetched as input. */
function geminiUsage(tokens: Json): Usage {
  const usage = inclusiveUsageOf(tokens.get("input"), tokens.get("output"), tokens.get("cached"));
  usage.input_tokens += tokens.get("tool").number() ?? 0;
  usage.output_tokens += tokens.get("thoughts").number() ?? 0;
  return usage;
}
