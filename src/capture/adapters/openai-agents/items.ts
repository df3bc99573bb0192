// Reading the SDK's items.
import type { protocol } from "@openai/agents";
import type { CallId } from "../../../format/events.ts";
import type { FrameworkCall } from "../event-writer.ts";
import { parsedIfJson } from "../framework-run.ts";

export function idOf(item: object): CallId {
  const { callId, id } = item as { callId?: string; id?: string };
  return callId ?? id ?? null;
}

/** A function has JSON arguments; the shell has an action, the computer one or several, a patch an operation, a program code. */
export function callOf(item: object): FrameworkCall {
  const call = item as Record<string, string | undefined>;
  const action = call.actions?.length ? call.actions : call.action;
  const input =
    call.arguments === undefined
      ? (action ?? call.operation ?? call.code ?? call.providerData)
      : parsedIfJson(call.arguments);
  return { call_id: idOf(item), tool: String(call.name ?? call.type?.replace(/_call$/, "")), input };
}

export function textOf(item: protocol.ModelItem): string {
  if (!("role" in item) || item.role !== "assistant") return "";
  return item.content.map((part) => ("text" in part ? part.text : "refusal" in part ? part.refusal : "")).join("");
}

/** What a model was told of a call. */
export function outputOf(item: object): unknown {
  const { output } = item as { output?: { type?: string; text?: string } };
  return output?.type === "text" ? output.text : output;
}
