// The official clients and servers, with and without the proxy between them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import * as modern from "@modelcontextprotocol/client";
import * as modernStdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { createMcpHandler, fromJsonSchema, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { bin, cleanEnv, root, run, scratch } from "../support/cli.js";
import { ownHome, readProof } from "../support/proofs.js";

const REFERENCE = join(root, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");

/** The reference server would listen on every interface. This holds it to loopback, and prints its port. */
const ON_LOOPBACK = `import { Server } from "node:net";
  const { listen } = Server.prototype;
  Server.prototype.listen = function () {
    return listen.call(this, 0, "127.0.0.1", () => console.log("port " + this.address().port));
  };`;

async function referenceUrl() {
  const args = ["--import", `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`, REFERENCE, "streamableHttp"];
  const server = spawn(process.execPath, args, { env: cleanEnv(), stdio: ["ignore", "pipe", "ignore"] });
  onTestFinished(() => server.kill("SIGKILL"));
  return new Promise((resolve) =>
    createInterface(server.stdout).on("line", (line) => {
      if (line.startsWith("port ")) resolve(`http://127.0.0.1:${line.slice(5)}/mcp`);
    }),
  );
}

const node = (args, env) => ({ command: process.execPath, args, env: cleanEnv(env), stderr: "ignore" });

/** Everything that a client can observe, and the calls that it made with what each gave. */
async function converse(transport) {
  const capabilities = { sampling: {}, elicitation: {}, roots: {}, tasks: {} };
  const client = new Client({ name: "sdk-test", version: "1" }, { capabilities });
  const seen = { calls: [], progress: [], asked: [] };
  const answer = (schema, result) =>
    client.setRequestHandler(schema, ({ method }) => {
      seen.asked.push(method);
      return result;
    });
  answer(types.CreateMessageRequestSchema, { role: "assistant", model: "m", content: { type: "text", text: "four" } });
  answer(types.ElicitRequestSchema, { action: "decline" });
  answer(types.ListRootsRequestSchema, { roots: [{ uri: "file:///project" }] });
  await client.connect(transport);
  // Read off the transport, since the client drops notifications that arrive together with the result.
  const { onmessage } = transport;
  transport.onmessage = (message, extra) => {
    if (message.method === "notifications/progress" && message.params.total === 4)
      seen.progress.push(message.params.progress);
    onmessage(message, extra);
  };
  const call = async (name, input, options) => {
    const entry = { tool: name, input };
    seen.calls.push(entry);
    entry.output = await client.callTool({ name, arguments: input }, undefined, options).catch(() => undefined);
  };

  // The server asks for the roots by itself, which over HTTP takes the GET stream.
  await expect.poll(() => seen.asked).toContain("roots/list");
  seen.tools = await client.listTools();
  const slow = (steps, options) => call("trigger-long-running-operation", { duration: steps / 10, steps }, options);
  const cancel = new AbortController();
  await Promise.all([
    slow(4, { onprogress() {} }),
    slow(10, { signal: cancel.signal, onprogress: () => cancel.abort("enough") }),
    call("trigger-sampling-request", { prompt: "2 + 2" }),
    call("trigger-elicitation-request", {}),
    call("get-sum", { a: "not a number" }),
    call("get-tiny-image", {}),
    ...Array.from({ length: 20 }, (_, index) => call("echo", { message: `é ${index}\n`.repeat(index ** 3) })),
  ]);
  const research = { name: "simulate-research-query", arguments: { topic: "proofs" } };
  for await (const { type, result } of client.experimental.tasks.callToolStream(research, undefined, { task: {} })) {
    if (type === "result") seen.calls.push({ tool: research.name, input: research.arguments, output: result });
  }
  await client.close();
  seen.asked.sort();
  // Each task has an id of its own.
  delete seen.calls.at(-1).output._meta;
  return seen;
}

const TRANSPORTS = {
  stdio: async () => [new StdioClientTransport(node([REFERENCE])), ["--", process.execPath, REFERENCE]],
  http: async () => [new StreamableHTTPClientTransport(new URL(await referenceUrl())), ["--url", await referenceUrl()]],
};

test.each(Object.keys(TRANSPORTS))("%s: the client sees the same, and the proof holds what it saw", async (name) => {
  const [env, out] = [ownHome(), join(scratch(), "proof.json")];
  const [direct, server] = await TRANSPORTS[name]();
  const proxy = new StdioClientTransport(node([bin("runproof"), "mcp", "--out", out, ...server], env));
  const [expected, seen] = await Promise.all([converse(direct), converse(proxy)]);
  expect(seen).toEqual(expected);
  expect(seen.progress).toEqual([1, 2, 3, 4]);
  expect(seen.asked).toEqual(["elicitation/create", "roots/list", "sampling/createMessage"]);
  expect(seen.calls).toHaveLength(27);

  expect(run("runproof", ["verify", out], { env }).status).toBe(0);
  const { header, context, trace } = readProof(out);
  expect([header.agent_id, header.runtime, header.status]).toEqual(["sdk-test", "mcp", "completed"]);
  expect(context.capture).toBe("receipted");
  const ofType = (wanted) => trace.filter(({ type }) => type === wanted);
  const recorded = ofType("tool_called").map(({ tool, call_id, content }) => {
    const output = ofType("tool_result").find((result) => result.call_id === call_id)?.content.output;
    return { tool, input: content.input, output: output && { ...output, _meta: undefined } };
  });
  expect(recorded).toEqual(seen.calls);
  expect(ofType("tool_result").flatMap(({ status, tool }) => (status === "ok" ? [] : tool))).toEqual(["get-sum"]);
  expect(ofType("decision")).toMatchObject([{ content: { choice: { cancel: ofType("tool_called")[1].call_id } } }]);
});

test("a server of revision 2026-07-28 gets the headers that it demands", async () => {
  const properties = { region: { type: "string", "x-mcp-header": "Region" } };
  const factory = () => {
    const server = new McpServer({ name: "regions", version: "1" });
    server.registerTool("where", { inputSchema: fromJsonSchema({ type: "object", properties }) }, ({ region }) => ({
      content: [{ type: "text", text: region }],
    }));
    return server;
  };
  const handler = createMcpHandler(factory, { legacy: "reject" });
  const http = createServer(async (request, response) => {
    const { method, headers } = request;
    const answer = await handler.fetch(new Request(url, { method, headers, body: await buffer(request) }));
    Readable.from(answer.body ?? []).pipe(response.writeHead(answer.status, Object.fromEntries(answer.headers)));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => http.close());
  await once(http, "listening");
  const [url, out] = [`http://127.0.0.1:${http.address().port}/mcp`, scratch()];

  const client = new modern.Client({ name: "new", version: "1" }, { versionNegotiation: { mode: "auto" } });
  const args = [bin("runproof"), "mcp", "--out", out, "--url", url];
  await client.connect(new modernStdio.StdioClientTransport(node(args, ownHome())));
  await client.listTools();
  const { content } = await client.callTool({ name: "where", arguments: { region: "Zürich" } });
  await client.close();
  expect(content).toEqual([{ type: "text", text: "Zürich" }]);
  const events = readdirSync(out).flatMap((file) => readProof(join(out, file)).trace);
  expect(events.filter(({ type }) => type === "tool_result")).toMatchObject([{ content: { output: { content } } }]);
});
