// OpenClaw's records are pi's, with some additions of its own.
import { canonical, type Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, loggedCall, textOf, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LoggedCall, LogSink } from "../format.ts";
import { sessionFile } from "../pi/log.ts";

/** The type of the record that stands for a session's own row in the database. */
export const OPENING = "openclaw-session";

const NESTED_CALL = "openclaw.nested-tool.v1";

/** What has happened since the last turn goes before the next prompt. */
const SYSTEM_EVENTS = /^System(?: \(untrusted\))?: \[\d{4}-.*?(?:\n\n|$)/s;
/** It names a process by the start of its id. */
const COMMAND_ENDED = /^System[^:\n]*: \[[^\]\n]*\] Exec \w+ \(([\w-]+), (?:code (\d+)|signal \w+)\)(?: :: (.*))?/gm;
/** How OpenClaw's own prompts begin, after a time, where it has not noted their origin. */
const NOTICE = new RegExp(
  `^(?:\\[\\w{3} \\d{4}-[^\\]]*\\] )?(?:${[
    String.raw`\[(?:System Message\]|Subagent Context\]|OpenClaw heartbeat poll\]|cron:)`,
    "Read HEARTBEAT.md if it exists",
    "A new session was started via",
    "A scheduled reminder has been triggered",
    "An async command you ran earlier",
    "Pre-compaction memory flush",
  ].join("|")})`,
);

export const transcript: LogFormat = {
  name: "openclaw",
  runtime: "openclaw",
  owns: (record) =>
    record.get("type").is(OPENING) ||
    record.get("customType").is("model-snapshot") ||
    record.get("customType").startsWith("openclaw") ||
    record.get("message").has("__openclaw"),
  resembles: sessionFile,
  reader,
};

function reader(log: LogSink): FormatReader {
  /** What the record being read says of its call's outcome. pi's reader knows only the flag. */
  let failed = false;
  const pi = sessionFile.reader({
    ...log,
    result: (result) => log.result({ ...result, failed: result.failed || failed }),
  });
  /** The commands that await their result, by their call's id, and those that went on after it, by their process's. */
  const commands = new Map<unknown, LoggedCall>();
  const background = new Map<string, LoggedCall>();
  let isSubAgent = false;

  function read(record: Json): boolean {
    const type = record.get("type");
    if (type.is(OPENING)) return open(record);
    // These say where the conversation goes on from, after a rewind or a reset.
    if ((type.is("leaf") || type.is("reset")) && !record.has("message")) return true;
    const message = record.get("message");
    const [role, log_time] = [message.get("role"), timeOf(record.get("timestamp"))];
    if (type.is("message") && message.get("customType").is(NESTED_CALL)) return nested(message.get("details"));
    if (type.is("message") && role.is("user") && !isSubAgent && prompted(message, log_time)) return true;
    failed = hasFailed(message.get("details"));
    const understood = pi.read(record) === true;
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

  /** Reports a prompt in which OpenClaw itself speaks, and says whether this was one. */
  function prompted(message: Json, log_time: string | undefined): boolean {
    const blocks = message.get("content").items();
    if (!blocks.every((block) => block.get("type").is("text") || block.get("type").is("image"))) return false;
    const text = textOf(message.get("content"));
    const origin = message.get("provenance").get("kind");
    const events = SYSTEM_EVENTS.exec(text)?.[0] ?? "";
    const rest = text.slice(events.length);
    const isNotice = origin.present ? !origin.is("external_user") : NOTICE.test(rest);
    if (!events && !isNotice) return false;
    log.conversation?.message({ role: "system", text: isNotice ? text : events.trimEnd(), log_time });
    if (!isNotice) log.conversation?.message({ role: "user", text: rest, log_time });
    for (const [, start = "", code, output = ""] of events.matchAll(COMMAND_ENDED)) {
      const [process, other] = [...background.keys()].filter((id) => id.startsWith(start));
      if (process && !other) ended(process, output, code === undefined ? undefined : Number(code), log_time);
    }
    return true;
  }

  /** A call made through `tool_call`, or by a script. It is logged once it has ended. */
  function nested(made: Json): boolean {
    const [id, parent, result] = [made.get("toolCallId"), made.get("parentToolCallId"), made.get("result")];
    const [started, log_time] = [timeOf(made.get("startedAt")), timeOf(made.get("timestamp"))];
    const call = loggedCall(id, made.get("toolName"), made.get("input"), started, parent.string());
    const exit_code = result.get("details").get("exitCode").number();
    const failed = made.get("isError").is(true) || hasFailed(result.get("details"));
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
    if (process && head.get("toolName").is("process") && details.has("exitCode")) {
      ended(process, details.get("aggregated").or(result.get("content")), details.get("exitCode").number(), log_time);
    }
  }

  /** A command that a signal ended has no exit code. */
  function ended(process: string, output: Value, exit_code: number | undefined, log_time: string | undefined): void {
    const command = background.get(process);
    if (!command) return;
    background.delete(process);
    const { call_id } = command;
    const result = { call_id, output, failed: exit_code === undefined, exit_code, log_time };
    log.call({ ...command, inner: true, parent_call_id: call_id, log_time }, result);
  }

  return { read, end: () => pi.end?.() };
}

/** Most of its tools return their error as a result, and then older versions do not flag it. */
const hasFailed = (details: Json): boolean =>
  /^(error|failed|forbidden|timeout)$/.test(details.get("status").string() ?? "");
