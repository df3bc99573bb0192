// Reads what most logs have in common: ids, names, times, texts and token counts.
import type { CallId, Message, Usage } from "../format/events.ts";
import { toTime } from "../format/time.ts";
import type { Value } from "../lib/json/canonical.ts";
import type { Json } from "../lib/json/json.ts";
import type { LoggedCall } from "./format.ts";

export const idOf = (id: Json): CallId => id.string() ?? id.number() ?? null;

export const nameOf = (name: Json): string | null => name.string() ?? null;

export const roleOf = (role: Json, assistant = "assistant"): Message["role"] =>
  role.is("user") ? "user" : role.is(assistant) ? "assistant" : "system";

/** An ISO 8601 time, or Unix milliseconds. */
export const timeOf = (time: Json): string | undefined => toTime(time.string() ?? time.number());

export function loggedCall(id: Json, name: Json, input: Value, log_time?: string, parent_call_id?: CallId) {
  return { call_id: idOf(id), tool: nameOf(name), input, parent_call_id, log_time };
}

/** A shell command that the person or a hook ran. It has no tool in the log, so it gets RunProof's own. */
export function commandBy(by: LoggedCall["by"], call_id: CallId, command: Value, log_time?: string): LoggedCall {
  return { call_id, tool: "run_command", input: { command }, by, log_time };
}

/** The text of a string, or of the parts of a list that have any. */
export function textOf(content: Json): string {
  let joined = content.string();
  for (const part of content.items()) {
    const text = part.get("text").string();
    if (text !== undefined && !part.get("thought").is(true))
      joined = joined === undefined ? text : `${joined}\n${text}`;
  }
  return joined ?? "";
}

export const exitCodeIn = (text: string, pattern: RegExp): number | undefined => {
  const code = pattern.exec(text)?.[1];
  return code === undefined ? undefined : Number(code);
};

const tokens = (count: Json | undefined): number => count?.number() ?? 0;

/** For providers that count cached tokens apart from the input. */
export const usageOf = (input: Json, output: Json, cacheRead?: Json, cacheWrite?: Json): Usage => ({
  input_tokens: tokens(input),
  output_tokens: tokens(output),
  cache_read_tokens: tokens(cacheRead),
  cache_write_tokens: tokens(cacheWrite),
});

/** For providers whose input count includes the cached tokens. */
export const inclusiveUsageOf = (input: Json, output: Json, cacheRead?: Json, cacheWrite?: Json): Usage => ({
  ...usageOf(input, output, cacheRead, cacheWrite),
  input_tokens: Math.max(0, tokens(input) - tokens(cacheRead) - tokens(cacheWrite)),
});

/** A server's tool is named with its server, so that it is not taken for an agent's own tool of that name. */
export const servedBy = (server: Json, tool: string | null): string | null =>
  tool !== null && server.kind === "string" ? `mcp__${server.string()}__${tool}` : tool;

/** An id for a response that has none, so that a replay of it is counted once. An undated one is never a replay. */
export const responseAt = (time: string | undefined, ...marks: (string | number | undefined)[]): string | undefined =>
  time && [time, ...marks].join(" ");
