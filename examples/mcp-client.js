// The official MCP client, unchanged but for the command that it starts.
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const server = ["node", fileURLToPath(new URL("mcp-server.js", import.meta.url))];
const args = ["mcp", "--out", "mcp.runproof.json", "--", ...server];

const client = new Client({ name: "example-client", version: "1.0.0" });
await client.connect(new StdioClientTransport({ command: "runproof", args, env: process.env }));
const { content } = await client.callTool({ name: "echo", arguments: { message: "hello" } });
console.log(content[0].text);
await client.close();
