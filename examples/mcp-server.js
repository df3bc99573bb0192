// A very small MCP server on standard input and output, with one tool: `echo`.
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { message: { type: "string" } } };

const METHODS = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "echo", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools: [{ name: "echo", description: "Says the message back", inputSchema }] }),
  "tools/call": (params) => ({ content: [{ type: "text", text: String(params.arguments?.message) }] }),
};

createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = Object.hasOwn(METHODS, method)
    ? { result: METHODS[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
});
