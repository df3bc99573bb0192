// The items of OpenAI's Responses API, which Codex logs inside an envelope.
import type { Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, nameOf, servedBy } from "../fields.ts";
import type { LoggedCall, LoggedResult } from "../format.ts";

interface ItemKind {
  input(item: Json): Value;
  /** Only for a hosted tool, whose call and result are one item. */
  output?(item: Json): Value;
}

const member = (name: string) => (item: Json) => item.get(name);
const parsedArguments = (item: Json): Json => item.get("arguments").unwrap();

const CALLS = new Map<string, ItemKind>([
  ["function_call", { input: parsedArguments }],
  ["custom_tool_call", { input: member("input") }],
  ["local_shell_call", { input: member("action") }],
  ["shell_call", { input: member("action") }],
  ["apply_patch_call", { input: member("operation") }],
  ["computer_call", { input: (item) => item.get("action").or(item.get("actions")) }],
  ["tool_search_call", { input: parsedArguments }],
  // A hosted search need not say what it did. It can run nothing, so that is no call whose arguments were lost.
  [
    "web_search_call",
    { input: (item) => (item.get("action").present ? item.get("action") : {}), output: member("results") },
  ],
  ["file_search_call", { input: member("queries"), output: member("results") }],
  ["code_interpreter_call", { input: member("code"), output: member("outputs") }],
  ["image_generation_call", { input: member("revised_prompt"), output: member("result") }],
  ["mcp_call", { input: parsedArguments, output: (item) => item.get("error").or(item.get("output")) }],
]);

const isResult = (type: string): boolean => type.endsWith("_call_output") || type === "tool_search_output";

export const isToolItem = (item: Json): boolean => {
  const type = item.get("type").string() ?? "";
  return CALLS.has(type) || isResult(type);
};

/** Talk, reasoning, tool lists and Codex's own markers. */
const PLAIN_ITEM =
  /^(message|agent_message|reasoning|compaction(_summary|_trigger)?|context_compaction|additional_tools|configuration_update|ghost_snapshot|mcp_list_tools|item_reference)$/;
const PLAIN_PART = /^((input|output)_(text|image|audio|file)|(reasoning_|summary_)?text|refusal|encrypted_content)$/;

/** Whether an item, and every part of it, is of a kind known to carry no action. */
export const isPlainItem = (item: Json): boolean =>
  PLAIN_ITEM.test(item.get("type").string() ?? "") &&
  !item.has("call_id") &&
  item
    .get("content")
    .items()
    .every((part) => PLAIN_PART.test(part.get("type").string() ?? ""));

/** The namespaces whose tools Codex also offers, and logs, under their bare names. */
const BARE_NAMESPACE = /^(functions|collaboration|multi_agent_v1|)$/;

/** A namespace is part of the name: a server's `send_message` is not the agent's own. */
function toolOf(item: Json): string | null {
  const name = servedBy(item.get("server_label"), nameOf(item.get("name")));
  const namespace = item.get("namespace").string();
  if (name === null || namespace === undefined || BARE_NAMESPACE.test(namespace)) return name;
  return namespace.startsWith("mcp__") ? `${namespace.replace(/__$/, "")}__${name}` : `${namespace}.${name}`;
}

/** The call, the result or both that an item holds. A call's own `completed` says only that it was written whole. */
export function readItem(item: Json, log_time?: string): { call?: LoggedCall; result?: LoggedResult } {
  const type = item.get("type").string() ?? "";
  const kind = CALLS.get(type);
  if (!kind && !isResult(type)) return {};
  const call_id = idOf(item.get("call_id").or(item.get("id")));
  const failed = item.get("status").is("failed") || item.get("error").present;
  if (!kind) return { result: { call_id, output: item.get("output").or(item.get("tools")), failed, log_time } };
  const tool = toolOf(item) ?? type.replace(/_call$/, "");
  return {
    call: { call_id, tool, input: kind.input(item), log_time },
    result: kind.output && { call_id, output: kind.output(item), failed, log_time },
  };
}
