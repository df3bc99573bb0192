// What `codex exec --json` prints: undated items, once when they start and again when they complete.
import type { CallId } from "../../format/events.ts";
import { canonicalText, type Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, nameOf, servedBy } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";
import { ReusedIds } from "../reused-ids.ts";
import { usageSince } from "./tokens.ts";

const ITEM_EVENT = /^item\.(started|updated|completed)$/;

export const stream: LogFormat = {
  name: "codex-exec",
  runtime: "codex",
  owns: (record) =>
    (record.get("type").is("thread.started") && record.has("thread_id")) ||
    (ITEM_EVENT.test(record.get("type").string() ?? "") && record.get("item").kind === "object"),
  mayOwn: (record) => /^turn\.(started|completed|failed)$/.test(record.get("type").string() ?? ""),
  reader,
};

/** `asked` is the part of an item that stays the same from its start to its end. */
type ToolItem = { input: Value; output: Value; asked: Value };

const TOOLS = new Map<string | undefined, (item: Json) => ToolItem>([
  [
    "command_execution",
    (item) => ({
      input: { command: item.get("command") },
      output: item.get("aggregated_output"),
      asked: item.get("command").string() ?? item.get("command"),
    }),
  ],
  ["file_change", (item) => ({ input: { changes: item.get("changes") }, output: null, asked: changesIn(item) })],
  [
    "mcp_tool_call",
    (item) => ({
      input: item.get("arguments"),
      output: item.get("error").or(item.get("result")),
      asked: [item.get("server"), item.get("arguments")],
    }),
  ],
  [
    "web_search",
    (item) => ({
      input: item.without("id", "type", "status", "results"),
      output: item.get("results"),
      asked: item.get("query"),
    }),
  ],
  [
    "collab_tool_call",
    (item) => ({
      input: item.without("id", "type", "tool", "status", "agents_states"),
      output: item.get("agents_states"),
      asked: item.get("prompt"),
    }),
  ],
]);

const changesIn = (item: Json): string =>
  item
    .get("changes")
    .items()
    .map((change) => `${change.get("kind").string()} ${change.get("path").string()}`)
    .sort()
    .join("\0");

const REPLIES = new Set<string | undefined>(["agent_message", "assistant_message", "plan"]);
const NO_ACTION = new Set<string | undefined>(["reasoning", "todo_list", "error"]);

function reader(log: LogSink): FormatReader {
  const open = new Map<CallId, { tool: string; asked: string; turn: number }>();
  let ids = new ReusedIds();
  let turn = 0;
  let thread: string | undefined;
  const sinceLastTurn = usageSince();

  function readItem(item: Json, event: Json): boolean {
    const type = item.get("type").string() ?? item.get("item_type").string();
    const completed = event.is("item.completed");
    const read = TOOLS.get(type);
    if (!read) {
      if (completed && REPLIES.has(type)) log.conversation?.message({ role: "assistant", text: item.get("text") });
      return REPLIES.has(type) || NO_ACTION.has(type);
    }
    // A search starts before its query is known, so it is read when it completes.
    if (type === "web_search" && !completed && !item.get("query").string()) return true;

    const { input, output, asked: request } = read(item);
    const id = idOf(item.get("id"));
    const tool = servedBy(item.get("server"), nameOf(item.get("tool"))) ?? type!;
    const asked = typeof request === "string" ? request : canonicalText(request);
    const earlier = open.get(id);
    const goesOn =
      earlier?.tool === tool && earlier.asked === asked && (earlier.turn === turn || !event.is("item.started"));
    if (earlier && !goesOn) ids.abandon(id);
    const call_id = ids.current(id);
    if (!goesOn) {
      log.call({ call_id, tool, input });
      open.set(id, { tool, asked, turn });
    }
    if (completed) {
      open.delete(id);
      const failed = item.get("status").is("failed") || item.get("status").is("declined");
      log.result({ call_id, output, failed, exit_code: item.get("exit_code").number() });
    }
    return true;
  }

  function read(record: Json): boolean {
    const type = record.get("type");
    if (type.is("item.completed") || type.is("item.started") || type.is("item.updated")) {
      return readItem(record.get("item"), type);
    }
    switch (type.string()) {
      case "thread.started":
      case "session.created":
        thread = record.get("thread_id").or(record.get("session_id")).string();
        log.conversation?.session({ id: thread });
        log.restart();
        open.clear();
        ids = new ReusedIds();
        return true;
      case "turn.started":
        turn++;
        return true;
      case "turn.completed":
        log.conversation?.usage(sinceLastTurn(record.get("usage"), thread), undefined);
        return true;
      case "turn.failed":
        log.conversation?.message({ role: "system", text: record.get("error").get("message").string() ?? "" });
        return true;
      default:
        return type.is("error");
    }
  }

  return { read };
}
