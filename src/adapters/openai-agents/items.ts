// Reading the SDK's items.
import type { protocol } from "@openai/agents";
import type { CallId } from "../../events/event.ts";
import { type Call, parsedIfJson } from "../recording.ts";

export function idOf(item: object): CallId {
  const { callId, id } = item as { callId?: string; id?: string };
  return callId ?? id ?? null;
}

/** A function has JSON arguments; the shell and the computer have an action, and a patch an operation. */
export function callOf(item: object): Call {
  const { type, name, arguments: json, action, operation } = item as Record<string, string | undefined>;
  const input = json === undefined ? (action ?? operation) : parsedIfJson(json);
  return { call_id: idOf(item), tool: String(name ?? type), input };
}

export function textOf(item: protocol.ModelItem): string {
  if (!("role" in item) || item.role !== "assistant") return "";
  return item.content.map((part) => ("text" in part ? part.text : "refusal" in part ? part.refusal : "")).join("");
}
