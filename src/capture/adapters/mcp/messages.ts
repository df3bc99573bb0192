// Reading one line of JSON-RPC, and noticing where another parser could read it differently.
import { isUtf8 } from "#platform";
import { concat, decode, encode } from "../../../lib/json/bytes.ts";
import { namesOf, sortedNames } from "../../../lib/json/canonical.ts";
import { type Json, tryParse } from "../../../lib/json/json.ts";
import { trim } from "../../../lib/json/lines.ts";
import { ENTRY, OPEN_OBJECT, SPAN, START } from "../../../lib/json/scan.ts";

export const CARRIAGE_RETURN = 0x0d;

export const ERROR = { parse: -32700, invalid: -32600, internal: -32603 } as const;

export interface RpcLine {
  /** As it came, with its line feed. */
  bytes: Uint8Array;
  messages: Json[];
  batch: boolean;
  /** Why the other side might not see in it what we see. */
  doubt?: string;
}

export function readLine(bytes: Uint8Array): RpcLine {
  const text = trim(bytes);
  const json = tryParse(text);
  if (!json) return { bytes, messages: [], batch: false, doubt: text.length > 0 ? "it is not JSON" : undefined };
  const batch = json.kind === "list";
  const messages = batch ? json.items() : [json];
  return { bytes, messages, batch, doubt: doubtAboutText(text, json) ?? messages.map(doubtAbout).find(Boolean) };
}

function doubtAboutText(text: Uint8Array, json: Json): string | undefined {
  if (!isUtf8(text)) return "it is not UTF-8";
  // White space to JSON, but the end of a line to Python, Java and Node's readline.
  if (text.includes(CARRIAGE_RETURN)) return "it holds a carriage return";
  return repeatsName(json) ? "it repeats a member name" : undefined;
}

function repeatsName({ text, entry }: Json): boolean {
  const { bytes, tape } = text;
  for (let at = entry; at < entry + tape[entry + SPAN]!; at += ENTRY) {
    const isObject = bytes[tape[at + START]!] === OPEN_OBJECT;
    if (isObject && sortedNames(text, at).length < namesOf(text, at).length) return true;
  }
  return false;
}

function doubtAbout(message: Json): string | undefined {
  if (message.kind !== "object") return "it is not a JSON-RPC message";
  const method = message.get("method");
  if (method.present && method.kind !== "string") return "its method is not a string";
  const names = (object: Json): string[] => object.members().map(([name]) => name);
  const misspelt =
    resembled(names(message), ["id", "method", "params", "result", "error"]) ??
    (method.is("tools/call")
      ? resembled(names(message.get("params")), ["name", "arguments"])
      : resembled([method.string() ?? ""], ["tools/call"]));
  if (misspelt) return `it has another spelling of "${misspelt}"`;
  return method.is("tools/call") && message.get("params").kind === "list" ? "its params are a list" : undefined;
}

/** Go and .NET match names whatever their case, and C ends a string at NUL. */
function resembled(texts: string[], words: string[]): string | undefined {
  return texts
    .filter((text) => !words.includes(text))
    .map((text) => text.split("\0", 1)[0]!.trim().toUpperCase().toLowerCase())
    .find((folded) => words.includes(folded));
}

export const isRequest = (message: Json): boolean => message.get("method").present && message.get("id").present;

export const isReply = (message: Json): boolean => !message.get("method").present && message.get("id").present;

/** An id, to match a reply by. A server may write a number back in another form, or rounded to a double. */
export type RequestKey = string | number;

export const keyOf = (id: Json): RequestKey => id.string() ?? Number(decode(id.source));

/** The id of the request that this message cancels, if it does. */
export function cancelledBy(message: Json): RequestKey | undefined {
  return message.get("method").is("notifications/cancelled")
    ? keyOf(message.get("params").get("requestId"))
    : undefined;
}

/** The line that answers those requests with an error of the proxy's own. A missing id is written as null. */
export function errorLine(requests: Json[], batch: boolean, code: number, reason: string): Uint8Array {
  const error = JSON.stringify({ code, message: `runproof: ${reason}` });
  const replies = requests.map((request) => `{"jsonrpc":"2.0","id":${idText(request)},"error":${error}}`);
  return encode(batch ? `[${replies.join(",")}]\n` : `${replies.join("\n")}\n`);
}

function idText(request: Json): string {
  const id = request.get("id");
  return id.kind === "string" || id.kind === "number" ? decode(id.source) : "null";
}

/** A request of the proxy's own, or without an id a notification. `params` is JSON text. */
export function ownLine(method: string, params?: string, id?: string): RpcLine {
  const head = JSON.stringify({ jsonrpc: "2.0", id, method });
  return readLine(encode(params ? `${head.slice(0, -1)},"params":${params}}\n` : `${head}\n`));
}

/** The line with some of its values, given in their order, replaced by JSON texts. Every other byte stays. */
export function edited(line: RpcLine, edits: [value: Json, text: string][]): RpcLine {
  if (edits.length === 0) return line;
  const parts: Uint8Array[] = [];
  let from = 0;
  for (const [{ source }, text] of edits) {
    const start = source.byteOffset - line.bytes.byteOffset;
    parts.push(line.bytes.subarray(from, start), encode(text));
    from = start + source.length;
  }
  return readLine(concat([...parts, line.bytes.subarray(from)]));
}
