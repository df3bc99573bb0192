// The official SDK's server over HTTPS, with sessions that a test can expire.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";
import { EC } from "./authority.js";
import { scratch } from "./cli.js";
import { freePort } from "./port.js";

function certificate() {
  const cwd = scratch();
  const names = "-subj /CN=mcp -addext subjectAltName=IP:127.0.0.1";
  const line = `req -x509 -newkey ${EC} -nodes -days 1 ${names} -keyout key.pem -out cert.pem`;
  execFileSync("openssl", line.split(" "), { cwd, stdio: "pipe" });
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => readFileSync(join(cwd, name)));
  return { key, cert, path: join(cwd, "cert.pem") };
}

/**
 * Its one tool, `echo`, notes each message in `ran` and then awaits `onCall(message, extra)`, which may give another text.
 * `intercept(message, response)` may answer a request in the server's place. `unknown` is the status for a session that
 * it does not know, and `address` a Unix socket in place of a loopback port.
 */
export async function startMcpServer({ unknown = 404, address, ...transportOptions } = {}) {
  const { path, ...tls } = certificate();
  const live = new Map();
  const mcp = { certificate: path, ran: [], sessions: [], refused: [] };

  async function open() {
    const capabilities = { tools: { listChanged: true }, resources: { subscribe: true }, logging: {} };
    const server = new Server({ name: "expiring", version: "1" }, { capabilities });
    const inputSchema = { type: "object", properties: { message: { type: "string" } } };
    const tools = [{ name: "echo", inputSchema, annotations: { readOnlyHint: true } }];
    server.setRequestHandler(types.ListToolsRequestSchema, () => ({ tools }));
    server.setRequestHandler(types.ListResourcesRequestSchema, () => ({ resources: [] }));
    server.setRequestHandler(types.SubscribeRequestSchema, () => ({}));
    server.setRequestHandler(types.UnsubscribeRequestSchema, () => ({}));
    server.setRequestHandler(types.CallToolRequestSchema, async ({ params: { arguments: input } }, extra) => {
      mcp.ran.push(input.message);
      return {
        content: [{ type: "text", text: (await mcp.onCall?.(input.message, extra)) ?? `heard ${input.message}` }],
      };
    });
    const id = randomUUID();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => id, ...transportOptions });
    await server.connect(transport);
    const session = { server, transport, got: [] };
    live.set(id, session);
    mcp.sessions.push(session);
    return session;
  }

  const https = createServer(tls, async (request, response) => {
    const body = await text(request).catch(() => "");
    const message = body ? JSON.parse(body) : { method: request.method };
    if (await mcp.intercept?.(message, response)) return;
    const id = request.headers["mcp-session-id"];
    const session = !id && message.method === "initialize" ? await open() : live.get(id);
    if (!session) {
      mcp.refused.push(message.method);
      const error = { code: -32000, message: "No valid session ID provided" };
      return response.writeHead(id ? unknown : 400).end(JSON.stringify({ jsonrpc: "2.0", id: null, error }));
    }
    session.got.push(message);
    await session.transport.handleRequest(request, response, body ? message : undefined);
  });
  const listen = (where) => once(https.listen(where), "listening");
  await listen(address ?? { host: "127.0.0.1", port: await freePort() });
  const { port } = https.address();

  /** Forgets every session, and leaves their streams open. */
  mcp.forget = () => live.clear();
  /** Forgets every session, and ends their streams. */
  mcp.expire = () => {
    mcp.forget();
    return Promise.all(mcp.sessions.map(({ transport }) => transport.close()));
  };
  mcp.stop = () => {
    mcp.forget();
    https.close();
    https.closeAllConnections();
  };
  mcp.restart = () => listen({ host: "127.0.0.1", port });
  onTestFinished(mcp.stop);
  return Object.assign(mcp, { url: `https://127.0.0.1:${port}/mcp` });
}
