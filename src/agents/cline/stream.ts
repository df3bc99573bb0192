// What `cline --json` prints. It has the sub-agents' events too, and no prompt.
import type { CallId } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, loggedCall, responseAt, timeOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { ClineCalls } from "./calls.ts";
import { usageIn } from "./messages.ts";
import { DELEGATING } from "./tools.ts";

export const stream: LogFormat = {
  name: "cline-stream",
  runtime: "cline",
  owns: (record) =>
    record.has("ts") &&
    ((record.get("type").is("agent_event") && record.has("event")) ||
      (record.get("type").is("hook_event") && record.has("hookEventName"))),
  reader,
};

const NO_ACTION = [
  "hook_event",
  "run_start",
  "run_result",
  "run_abort_requested",
  "run_aborted",
  "team_restored",
  "error",
];
const NO_ACTION_EVENTS = ["content_update", "iteration_start", "iteration_end", "notice", "done", "error"];

function reader(log: LogSink): FormatReader {
  const calls = new ClineCalls(log);
  /** The running calls that start a sub-agent, while none is known to be theirs. */
  const delegating = new Set<CallId>();
  const parents = new Map<string | undefined, CallId | undefined>();

  /** The stream does not say which call started a sub-agent. If several may have, none is named. */
  function parentOf(event: Json): CallId | undefined {
    if (event.get("parentAgentId").kind !== "string") return undefined;
    const agent = event.get("agentId").string();
    if (!parents.has(agent)) {
      const [only] = delegating.size === 1 ? delegating : [];
      parents.set(agent, only);
      if (only !== undefined) delegating.delete(only);
    }
    return parents.get(agent);
  }

  function readEvent(event: Json, log_time: string | undefined): boolean {
    const [type, content, id, name] = event.pick(["type", "contentType", "toolCallId", "toolName"]);
    const parent_call_id = parentOf(event);
    if (type.is("usage")) {
      const response = responseAt(log_time, event.get("agentId").string(), event.get("totalInputTokens").number());
      log.conversation?.usage(usageIn(event), undefined, response);
    } else if (!type.is("content_start") && !type.is("content_end")) {
      return NO_ACTION_EVENTS.includes(type.string() ?? "");
    } else if (!content.is("tool")) {
      if (type.is("content_end") && content.is("text")) {
        log.conversation?.message({
          role: "assistant",
          text: event.get("text").string() ?? "",
          parent_call_id,
          log_time,
        });
      }
      return content.is("text") || content.is("reasoning") || content.is("media");
    } else if (type.is("content_start")) {
      if (DELEGATING.includes(name.string() ?? "")) delegating.add(idOf(id));
      const input = event.get("input");
      calls.call({ ...loggedCall(id, name, input, log_time, parent_call_id), input });
    } else {
      delegating.delete(idOf(id));
      const [output, error] = event.pick(["output", "error"]);
      calls.result({
        call_id: idOf(id),
        output: output.or(error),
        failed: error.present,
        tool: name.string(),
        log_time,
      });
    }
    return true;
  }

  return {
    read(record) {
      const [type, event] = record.pick(["type", "event"]);
      const time = timeOf(record.get("ts"));
      if (type.is("agent_event")) return readEvent(event, time);
      // A teammate's own events are wrapped once more. The rest is the team's bookkeeping.
      if (type.is("team_event")) return !event.has("event") || readEvent(event.get("event"), time);
      return NO_ACTION.includes(type.string() ?? "") && !event.present;
    },
  };
}
