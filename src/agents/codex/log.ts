// Codex's rollout file: Responses items in an envelope, and events that report what really ran.
import type { CallId } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, textOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LoggedCall, LoggedResult, LogSink } from "../format.ts";
import { isPlainItem, readItem } from "../model-apis/responses.ts";
import { ReusedIds } from "../reused-ids.ts";
import { conversationReader, type RolloutEntry } from "./conversation.ts";
import { copyDetector } from "./fork.ts";
import { HOSTED, PLAIN_EVENTS, PLAIN_RECORDS, RAN } from "./kinds.ts";
import { type Ending, endingOf, outputOf, readWrapper } from "./outcome.ts";
import { type Script, scriptThatRan } from "./script.ts";
import { TYPED_COMMAND, typedCommandReader } from "./typed-commands.ts";

export const rollout: LogFormat = {
  name: "codex",
  runtime: "codex",
  owns: (record) =>
    (record.get("payload").kind === "object" && OWN_ENVELOPES.test(record.get("type").string() ?? "")) ||
    record.get("record_type").is("state") ||
    isLegacyHeader(record),
  reader,
};

const OWN_ENVELOPES = /^(session_meta|response_item|event_msg|turn_context|token_usage_record)$/;
const OUTCOME_MEMBERS = ["status", "success", "exit_code", "duration", "error", "result"];
const OUTPUT_MEMBERS = ["aggregated_output", "formatted_output", "stdout", "stderr"];
const AGENT_ID = /"agent_id": ?"([\w-]+)"/;
const SCRIPTS_KEPT = 64;

const isLegacyHeader = (record: Json): boolean =>
  record.has("instructions") && record.has("id") && record.has("timestamp") && !record.has("type");

/** One of the model's calls that has no output yet. `ending` is there if its event came first. */
type OpenCall = { tool: string | null; time: string | undefined; turn: number; ending?: Ending };

function reader(log: LogSink): FormatReader {
  const conversation = log.conversation && conversationReader(log.conversation);
  const isCopy = copyDetector();
  const typed = typedCommandReader(log);
  const ids = new ReusedIds();
  const called = new Fingerprints();
  const open = new Map<CallId, OpenCall>();
  /** Calls that were answered while their command still ran. */
  const running = new Set<CallId>();
  /** The latest code-mode scripts, newest first. */
  const scripts: Script[] = [];
  let turn = 0;

  function read(record: Json): boolean {
    const payload = record.get("payload");
    const entry = entryOf(record, payload);
    entry.copied = isCopy(record, entry.envelope, payload);
    conversation?.readTokens(entry);
    if (entry.copied && log.subAgent) return true;
    conversation?.readTalk(entry);

    const { envelope, kind, body, timestamp } = entry;
    if (envelope === "event_msg") return readEvent(entry, payload);
    if (envelope === "response_item") return readResponseItem(body, timestamp);
    if (payload.present) return PLAIN_RECORDS.has(envelope);
    return readResponseItem(body, timestamp) || kind === "session_meta" || record.get("record_type").is("state");
  }

  function readResponseItem(item: Json, timestamp: Json): boolean {
    const time = timeOf(timestamp);
    const { call, result } = readItem(item, time);
    if (call) readCall(item, call, result);
    else if (result) readOutput(item, result);
    else if (item.get("role").is("user") && item.get("content").items()[0]?.get("text").startsWith(TYPED_COMMAND)) {
      return typed.message(textOf(item.get("content")), time) && isPlainItem(item);
    } else return isPlainItem(item);
    return true;
  }

  function readCall(item: Json, call: LoggedCall, result: LoggedResult | undefined): void {
    if (!result) {
      // A call that a killed process left open stays so, even if a later turn uses its id.
      const earlier = open.get(ids.current(call.call_id));
      if (earlier && earlier.turn !== turn && earlier.time !== call.log_time) {
        open.delete(ids.current(call.call_id));
        ids.abandon(call.call_id);
      }
      call.call_id = ids.current(call.call_id);
      open.set(call.call_id, { tool: call.tool, time: call.log_time, turn });
      const source = call.tool === "exec" ? item.get("input").string() : undefined;
      if (source !== undefined && scripts.unshift({ id: call.call_id, source }) > SCRIPTS_KEPT) scripts.pop();
    }
    called.repeats(call.call_id);
    log.call(call, result);
  }

  function readOutput(item: Json, result: LoggedResult): void {
    const call_id = ids.current(result.call_id);
    const { tool, ending } = open.get(call_id) ?? {};
    open.delete(call_id);
    const wrapped = readWrapper(item.get("output"), tool === "apply_patch" && !ending);
    if (wrapped.running && !ending) running.add(call_id);
    // Where no event ties a sub-agent to the call that started it, that call's output does.
    const child = tool === "spawn_agent" && AGENT_ID.exec(item.get("output").string() ?? "")?.[1];
    if (child) log.conversation?.spawned(child, call_id);
    const failed = result.failed || wrapped.failed || Boolean(ending?.failed);
    const exit_code = ending?.exit_code ?? wrapped.exit_code;
    log.result({ call_id, output: result.output, failed, exit_code, log_time: result.log_time });
  }

  function readEvent({ kind, body: item, timestamp }: RolloutEntry, event: Json): boolean {
    if (kind === "task_started") turn++;
    if (PLAIN_EVENTS.has(kind)) return true;
    const time = timeOf(timestamp);
    const call_id = ids.current(idOf(item.get("call_id").or(item.get("id"))));
    const asked = open.get(call_id);
    if (!RAN.has(kind) && !HOSTED.has(kind)) return asked !== undefined && Boolean(kind?.endsWith("_begin"));
    if (item.get("source").is("user_shell")) typed.event(item, time);
    else if (asked) asked.ending = endingOf(item);
    else if (RAN.has(kind) || String(call_id).startsWith("exec-")) {
      readInnerCall(call_id, kind!, item, timeOf(event.get("started_at_ms")) ?? time, time);
    }
    return true;
  }

  function readInnerCall(call_id: CallId, tool: string, item: Json, started?: string, log_time?: string): void {
    // The event of an answered call adds nothing, unless its command was still running then.
    const late = running.delete(call_id);
    if (called.repeats(call_id) && !late) return;
    const call: LoggedCall = {
      call_id,
      tool,
      input: item.without("type", "id", "call_id", "turn_id", ...OUTCOME_MEMBERS, ...OUTPUT_MEMBERS),
      inner: true,
      parent_call_id: late ? call_id : scriptThatRan(item, scripts, ({ id }) => open.has(id)),
      log_time: started,
    };
    const { failed, exit_code } = endingOf(item);
    log.call(call, { call_id, output: outputOf(item), failed, exit_code, log_time });
  }

  return { read };
}

function entryOf(record: Json, payload: Json): RolloutEntry {
  const type = record.get("type").string();
  const timestamp = record.get("timestamp");
  if (!payload.present) {
    const kind = isLegacyHeader(record) ? "session_meta" : type === "session_meta" ? undefined : type;
    return { envelope: undefined, kind, body: record, timestamp, copied: false };
  }
  if (type !== "event_msg" && type !== "response_item") {
    return { envelope: type, kind: type, body: payload, timestamp, copied: false };
  }
  const body = payload.get("type").is("item_completed") ? payload.get("item") : payload;
  const kind = body.get("type").string();
  return {
    envelope: type,
    kind: kind === "Extension" ? body.get("kind").string() : kind,
    body,
    timestamp,
    copied: false,
  };
}
