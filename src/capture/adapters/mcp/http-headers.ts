// The headers that Streamable HTTP asks for and a stdio client cannot send, worked out from the messages.
import type { Json } from "../../../lib/json/json.ts";

export type HttpHeaders = Record<string, string>;

/** An argument that a tool's schema wants repeated as a header. */
type Mirrored = { header: string; path: string[] };

const MAX_PATH = 32;

export class ProtocolHeaders {
  readonly #mirrored = new Map<string | undefined, Mirrored[]>();

  /** Learns from the result of a request with that method. */
  learn(method: Json, result: Json): void {
    if (!method.is("tools/list")) return;
    for (const tool of result.get("tools").items()) {
      this.#mirrored.set(tool.get("name").string(), mirroredIn(tool.get("inputSchema"), []));
    }
  }

  /** From revision 2026-07-28 there is no session: each request names its version, and repeats parts of itself. */
  of(message: Json): HttpHeaders | undefined {
    const version = versionOf(message);
    if (version === undefined) return undefined;
    const method = message.get("method").string() ?? "";
    const params = message.get("params");
    const name = params.get("name").or(params.get("uri")).or(params.get("taskId")).string();
    const headers: HttpHeaders = { "mcp-protocol-version": version, "mcp-method": method };
    if (name !== undefined) headers["mcp-name"] = headerValue(name);
    for (const { header, path } of (method === "tools/call" && this.#mirrored.get(name)) || []) {
      const value = path.reduce((parent, member) => parent.get(member), params.get("arguments"));
      const text = value.kind === "boolean" ? value.is(true) : (value.string() ?? value.number());
      if (text !== undefined) headers[`mcp-param-${header}`] = headerValue(String(text));
    }
    return headers;
  }
}

export const versionOf = (message: Json): string | undefined =>
  message.get("params").get("_meta").get("io.modelcontextprotocol/protocolVersion").string();

function mirroredIn(schema: Json, path: string[]): Mirrored[] {
  const header = schema.get("x-mcp-header").string();
  if (header !== undefined) return [{ header, path }];
  const properties = path.length < MAX_PATH ? schema.get("properties").members() : [];
  return properties.flatMap(([name, property]) => mirroredIn(property, [...path, name]));
}

function headerValue(text: string): string {
  const plain = /^[\t -~]+$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/.test(text);
  return plain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}
