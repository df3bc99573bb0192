// MCP's JSON-RPC messages, both directions in one log. Each side numbers its own requests, so ids collide.
import type { CallId } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, loggedCall } from "../fields.ts";
import type { FormatReader, LogFormat, LoggedCall, LoggedResult, LogSink } from "../format.ts";

export const format: LogFormat = {
  name: "mcp",
  runtime: "mcp",
  owns: (record) => isJsonRpc(record) && (isOnlyMcp(record) || isToolResult(record.get("result"))),
  mayOwn: (record) => isJsonRpc(record),
  reader,
};

const isJsonRpc = (record: Json): boolean => record.get("jsonrpc").is("2.0");

/** MCP's methods, but for two that other protocols have too. Only `tools/call` is an action. */
const METHOD =
  /^(tools\/(call|list)$|(notifications|resources|prompts|sampling|elicitation|roots|completion|logging|tasks|server|subscriptions)\/)/;

/** Other protocols on JSON-RPC open with `initialize` too, but MCP's versions are dates. */
const isOnlyMcp = (message: Json): boolean =>
  METHOD.test(message.get("method").string() ?? "") || message.get("params").get("protocolVersion").startsWith("20");

function isUnderstood(message: Json): boolean {
  const method = message.get("method").string();
  if (method === undefined) return message.has("id") && (message.has("result") || message.has("error"));
  return method === "initialize" || method === "ping" || METHOD.test(method);
}

export const callOf = (request: Json): LoggedCall =>
  loggedCall(request.get("id"), request.get("params").get("name"), request.get("params").get("arguments"));

export const resultOf = (reply: Json): LoggedResult => ({
  call_id: idOf(reply.get("id")),
  output: reply.get("error").or(reply.get("result")),
  failed: reply.get("error").present || reply.get("result").get("isError").is(true),
});

/** A sampling reply has `content` too, and an elicitation's is an object. */
const isToolResult = (result: Json): boolean =>
  (result.get("content").kind === "list" || result.has("structuredContent")) && !result.has("role");

function reader(log: LogSink): FormatReader {
  /** For each id, whether each unanswered request is a tool call, oldest first. */
  const pending = new Map<CallId, boolean[]>();

  /** If both sides await this id, the reply's shape says which it answers. An error answers the later request. */
  function answersCall(id: CallId, reply: Json): boolean {
    const requests = pending.get(id) ?? [];
    const shaped = isToolResult(reply.get("result"));
    const byShape = reply.has("error") ? -1 : requests.indexOf(shaped);
    const [isCall = shaped] = requests.splice(byShape, 1);
    if (requests.length === 0) pending.delete(id);
    return isCall;
  }

  return {
    read(message) {
      const id = idOf(message.get("id"));
      const method = message.get("method");
      if (method.is("initialize")) {
        log.restart();
        pending.clear();
      }
      if (method.is("tools/call")) log.call(callOf(message));
      const understood = isUnderstood(message);
      if (id === null || (!understood && !method.present)) return understood;
      if (method.present) {
        if (!pending.has(id)) pending.set(id, []);
        pending.get(id)!.push(method.is("tools/call"));
      } else if (answersCall(id, message)) {
        log.result(resultOf(message));
      }
      return understood;
    },
  };
}
