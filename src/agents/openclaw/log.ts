// OpenClaw's records are pi's, with some additions of its own.
import { canonical } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, loggedCall, textOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LoggedCall, LogSink } from "../format.ts";
import { sessionFile } from "../pi/log.ts";

/** The type of the record that stands for a session's own row in the database. */
export const OPENING = "openclaw-session";

const NESTED_CALL = "openclaw.nested-tool.v1";

export const transcript: LogFormat = {
  name: "openclaw",
  runtime: "openclaw",
  owns: (record) =>
    record.get("type").is(OPENING) ||
    record.get("customType").is("model-snapshot") ||
    record.get("customType").startsWith("openclaw") ||
    record.get("message").has("__openclaw"),
  reader,
};

function reader(log: LogSink): FormatReader {
  const pi = sessionFile.reader(log);
  /** The commands that await their result, by their call's id, and those that went on after it, by their process's. */
  const commands = new Map<unknown, LoggedCall>();
  const background = new Map<unknown, LoggedCall>();
  let isSubAgent = false;

  function read(record: Json): boolean {
    const type = record.get("type");
    if (type.is(OPENING)) return open(record);
    // These say where the conversation goes on from, after a rewind or a reset.
    if ((type.is("leaf") || type.is("reset")) && !record.has("message")) return true;
    const message = record.get("message");
    const [role, log_time] = [message.get("role"), timeOf(record.get("timestamp"))];
    if (type.is("message") && message.get("customType").is(NESTED_CALL)) return nested(message.get("details"));
    if (type.is("message") && role.is("user") && !isSubAgent && isFromNoPerson(message)) {
      log.conversation?.message({ role: "system", text: textOf(message.get("content")), log_time });
      return true;
    }
    const understood = pi.read(record) !== false;
    if (role.is("toolResult")) follow(message, message, log_time);
    for (const block of role.is("assistant") ? message.get("content").items() : []) {
      if (block.get("name").is("exec")) note(loggedCall(block.get("id"), block.get("name"), block.get("arguments")));
    }
    return understood;
  }

  function open(record: Json): true {
    const parentId = record.get("spawnedBy").string();
    isSubAgent = parentId !== undefined;
    if (isSubAgent) log.conversation?.session({ id: record.get("key").string(), parentId });
    return true;
  }

  /** A call made through `tool_call`, or by a script. It is logged once it has ended. */
  function nested(made: Json): boolean {
    const [id, parent, result] = [made.get("toolCallId"), made.get("parentToolCallId"), made.get("result")];
    const [started, log_time] = [timeOf(made.get("startedAt")), timeOf(made.get("timestamp"))];
    const call = loggedCall(id, made.get("toolName"), made.get("input"), started, parent.string());
    const exit_code = result.get("details").get("exitCode").number();
    const failed = made.get("isError").is(true);
    log.call(
      { ...call, inner: true },
      { call_id: call.call_id, output: result.get("content"), failed, exit_code, log_time },
    );
    if (call.tool === "exec") note(call);
    follow(made, result, log_time);
    return call.tool !== null;
  }

  function note(call: LoggedCall): void {
    commands.set(call.call_id, { ...call, input: canonical(call.input) });
  }

  /** Links a result to the sub-agent that it names, or to the command whose end it reports. */
  function follow(head: Json, result: Json, log_time: string | undefined): void {
    const [id, details] = [idOf(head.get("toolCallId")), result.get("details")];
    const child = details.get("childSessionKey").string();
    if (child) log.conversation?.spawned(child, id);

    const [command, process] = [commands.get(id), details.get("sessionId").string()];
    commands.delete(id);
    if (details.get("status").is("running")) {
      if (command && process) background.set(process, command);
      return;
    }
    const ended = head.get("toolName").is("process") && details.has("exitCode") && background.get(process);
    if (!ended) return;
    background.delete(process);
    const { call_id } = ended;
    const output = details.get("aggregated").or(result.get("content"));
    const exit_code = details.get("exitCode").number();
    const late = { call_id, output, failed: exit_code === undefined, exit_code, log_time };
    log.call({ ...ended, inner: true, parent_call_id: call_id, log_time }, late);
  }

  return { read, end: () => pi.end?.() };
}

/** Heartbeats, notices, and what other sessions send all have the role `user`. */
function isFromNoPerson(message: Json): boolean {
  const kind = message.get("provenance").get("kind");
  return kind.present && !kind.is("external_user");
}
