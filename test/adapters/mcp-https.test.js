// The official client, through the proxy, to the official server over HTTPS: sessions expire, and servers go away.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import { redirectOf } from "../../src/capture/adapters/mcp/http-endpoint.ts";
import { hasOpenssl } from "../support/authority.js";
import { run, scratch, start } from "../support/cli.js";
import { startMcpServer } from "../support/mcp-server.js";
import { describeIf } from "../support/needs.js";
import { ownHome, readProof } from "../support/proofs.js";
import { expectPaired } from "../support/sessions.js";
import { thorough, variants } from "../support/thorough.js";

const until = (read) => expect.poll(read);
const methods = ({ got }) => got.map(({ method }) => method);
const listening = (mcp, index) => until(() => methods(mcp.sessions[index] ?? { got: [] })).toContain("GET");
const resumable = () => ({ eventStore: new InMemoryEventStore(), retryInterval: 10 });
const never = () => new Promise(() => {});

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

function proxy(mcp, args = ["--url", mcp.url], trust = { NODE_EXTRA_CA_CERTS: mcp.certificate }) {
  const [env, out] = [{ ...ownHome(), ...trust }, join(scratch(), "proof.json")];
  const child = start("runproof", ["mcp", "--out", out, ...args], { env });
  return { child, out, env };
}

async function connect(mcp, ...how) {
  const { child, out, env } = proxy(mcp, ...how);
  const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
  const [heard, errors] = [[], []];
  client.fallbackNotificationHandler = async ({ method, params }) => void heard.push(params?.data ?? method);
  client.onerror = (error) => errors.push(error.message);
  // It is the SDK's transport over two given streams, whichever side uses it.
  const output = child.stdout.map((text) => Buffer.from(text));
  await client.connect(new StdioServerTransport(output, child.stdin));
  const echo = (message, options) =>
    client.callTool({ name: "echo", arguments: { message } }, undefined, options).then(
      ({ content }) => content[0].text,
      (error) => error.message,
    );

  /** The proof's calls, as `message: status`. The client must have seen nothing that it did not expect. */
  async function end(status = "completed") {
    child.stdin.end();
    await child.done;
    expect(errors).toEqual([]);
    expect(run("runproof", ["verify", out], { env }).status).toBe(0);
    const proof = readProof(out);
    expectPaired(proof);
    expect(proof.header.status).toBe(status);
    const resultsOf = ({ seq }) => proof.trace.filter(({ call_seq }) => call_seq === seq).map(({ status }) => status);
    const calls = proof.trace.filter(({ type }) => type === "tool_called");
    return calls.map((call) => `${call.content.input.message}: ${resultsOf(call)}`);
  }
  return { client, child, out, heard, echo, end };
}

describeIf(hasOpenssl, "openssl", "an expired session", () => {
  test.for(
    variants([
      ["404", {}],
      ["400, as the reference server says it", { unknown: 400 }],
      ["404 from a server that answers in JSON", { enableJsonResponse: true }],
    ]),
  )("%s: calls in flight share one new session, which is set up like the old", async ([, options]) => {
    const mcp = await startMcpServer(options);
    const { client, heard, echo, end } = await connect(mcp);
    for (const level of ["debug", "error"]) await client.setLoggingLevel(level);
    for (const uri of ["a:kept", "a:dropped"]) await client.subscribeResource({ uri });
    await client.unsubscribeResource({ uri: "a:dropped" });
    const slow = gate();
    mcp.onCall = (message) => (message === "slow" ? slow : undefined);
    const running = echo("slow");
    await until(() => mcp.ran).toEqual(["slow"]);
    await listening(mcp, 0);

    mcp.forget();
    // No refusal leaves until all the calls have come, so that each has to be sent again.
    const words = Array.from({ length: 12 }, (_, index) => `call ${index}`);
    const all = gate();
    let come = 0;
    mcp.intercept = ({ method }) => {
      if (method === "tools/call" && ++come === words.length) all.open();
      return all;
    };
    expect(await Promise.all(words.map((word) => echo(word)))).toEqual(words.map((word) => `heard ${word}`));
    slow.open();
    expect(await running).toBe("heard slow");
    expect(mcp.ran.toSorted()).toEqual([...words, "slow"].sort());

    const [old, renewed, ...more] = mcp.sessions;
    expect(more).toEqual([]);
    expect(renewed.got.slice(0, 2)).toMatchObject([
      { method: "initialize", params: old.got[0].params },
      { method: "notifications/initialized" },
    ]);
    const beforeCalls = renewed.got.slice(2, methods(renewed).indexOf("tools/call"));
    expect(beforeCalls.flatMap(({ params }) => params?.level ?? params?.uri ?? []).sort()).toEqual(["a:kept", "error"]);
    await listening(mcp, 1);
    await renewed.server.sendResourceUpdated({ uri: "a:kept" });
    await until(() => heard).toEqual(["notifications/tools/list_changed", "notifications/resources/updated"]);
    expect(await end()).toEqual(["slow", ...words].map((word) => `${word}: ok`));
    expect(methods(renewed).at(-1)).toBe("DELETE");
  });

  thorough("is found on the GET stream, so that a client that only listens hears on", async () => {
    const mcp = await startMcpServer();
    const { client, heard, end } = await connect(mcp);
    await client.subscribeResource({ uri: "a:b" });
    await listening(mcp, 0);
    await mcp.expire();
    await until(() => heard).toEqual(["notifications/tools/list_changed"]);
    expect(methods(mcp.sessions[1])).toContain("resources/subscribe");
    await mcp.sessions[1].server.sendResourceUpdated({ uri: "a:b" });
    await until(() => heard).toContain("notifications/resources/updated");
    await end();
  });

  test("does not run again a call that the server had taken", async () => {
    const mcp = await startMcpServer(resumable());
    const { echo, end } = await connect(mcp);
    const told = gate();
    mcp.onCall = async (message, { sendNotification, _meta }) => {
      if (message !== "taken") return;
      await sendNotification({ method: "notifications/progress", params: { ..._meta, progress: 1 } });
      await never();
    };
    const taken = echo("taken", { onprogress: told.open });
    await told;
    await mcp.expire();
    expect(await taken).toContain("may have run");
    expect(await echo("next")).toBe("heard next");
    expect(mcp.ran).toEqual(["taken", "next"]);
    expect(await end()).toEqual(["taken: error", "next: ok"]);
  });

  thorough("is found by a cancellation, which the new session is not sent", async () => {
    const mcp = await startMcpServer();
    const { heard, echo, end } = await connect(mcp);
    await listening(mcp, 0);
    const cancel = new AbortController();
    mcp.onCall = () => {
      mcp.forget();
      cancel.abort("enough");
      return never();
    };
    await echo("a", cancel);
    await until(() => heard).toEqual(["notifications/tools/list_changed"]);
    await end();
    expect(methods(mcp.sessions[1])).toEqual(["initialize", "notifications/initialized", "GET", "DELETE"]);
  });

  thorough("does not send a call that was cancelled while it waited", async () => {
    const mcp = await startMcpServer();
    const { echo, end } = await connect(mcp);
    await listening(mcp, 0);
    mcp.forget();
    const [cancel, handshake] = [new AbortController(), gate()];
    mcp.intercept = ({ method }) => method === "initialize" && (cancel.abort("enough") ?? handshake);
    expect(await echo("refused", cancel)).toContain("enough");
    const later = new AbortController();
    const queued = [echo("first in line", later), echo("second in line", later)];
    later.abort("enough");
    await Promise.all(queued);
    await sleep(300);
    handshake.open();
    expect(await echo("next")).toBe("heard next");
    expect(mcp.ran).toEqual(["next"]);
    expect(await end()).toEqual(["refused: ", "first in line: ", "second in line: ", "next: ok"]);
  });

  test("does not take the answer to its question for the answer to the new session's", async () => {
    const mcp = await startMcpServer();
    const { client, echo, end } = await connect(mcp);
    const answers = { old: gate(), new: gate() };
    const asked = [];
    client.setRequestHandler(types.ElicitRequestSchema, ({ params }) => {
      asked.push(params.message);
      return answers[params.message];
    });
    // A client may answer before it reads that the question is withdrawn.
    client.setNotificationHandler(types.CancelledNotificationSchema, () => asked.push("withdrawn"));
    mcp.onCall = async (message, { sendRequest }) => {
      const params = { message, requestedSchema: { type: "object", properties: {} } };
      return (await sendRequest({ method: "elicitation/create", params }, types.ElicitResultSchema)).action;
    };
    const old = echo("old");
    await until(() => asked).toEqual(["old"]);
    await mcp.expire();
    await old;
    const renewed = echo("new");
    await until(() => asked).toEqual(["old", "withdrawn", "new"]);
    answers.old.open({ action: "accept" });
    await client.ping();
    answers.new.open({ action: "decline" });
    expect(await renewed).toBe("decline");
    expect(mcp.sessions[1].got.filter(({ result }) => result)).toMatchObject([
      { id: 0, result: { action: "decline" } },
    ]);
    expect(await end()).toEqual(["old: error", "new: ok"]);
  });

  thorough("a server that refuses every call is tried twice, and one that opens no session once", async () => {
    const mcp = await startMcpServer();
    const { client, child, echo, end } = await connect(mcp);
    await client.subscribeResource({ uri: "a:b" });
    const refused = [];
    const refusing = (what, status) => (message, response) =>
      message.method === what && refused.push(what) && response.writeHead(status).end();
    mcp.intercept = refusing("tools/call", 404);
    expect(await echo("a")).toContain("HTTP 404");
    mcp.intercept = refusing("initialize", 503);
    expect(await echo("b")).toContain("no new one could be opened: HTTP 503");
    mcp.intercept = refusing("resources/subscribe", 500);
    expect(await echo("c")).toBe("heard c");
    expect(refused).toEqual(["tools/call", "tools/call", "initialize", "resources/subscribe"]);
    expect(await end()).toEqual(["a: error", "b: error", "c: ok"]);
    expect(child.said.stderr).toContain("did not accept resources/subscribe");
  });

  thorough("a server that ends each session at once is not asked for new ones without end", async () => {
    const mcp = await startMcpServer();
    mcp.intercept = ({ method }, response) => {
      const session = mcp.sessions.at(-1);
      if (method !== "GET" || session.opened) return false;
      session.opened = true;
      mcp.forget();
      return response.writeHead(200, { "content-type": "text/event-stream" }).end("retry: 100\n\n");
    };
    const { echo, end } = await connect(mcp);
    await until(() => mcp.refused.filter((method) => method === "ping")).toHaveLength(4);
    await sleep(500);
    expect(mcp.sessions).toHaveLength(4);
    mcp.intercept = undefined;
    expect(await echo("a")).toBe("heard a");
    await end();
  });

  test("is not what every 400, 404 or 5xx means", async () => {
    const mcp = await startMcpServer();
    const tried = [];
    mcp.intercept = ({ id, method, params }, response) => {
      if (method === "GET") return response.writeHead(404).end("Cannot GET /mcp");
      const [status, message] = params?.arguments?.message.split("/") ?? [];
      if (!Number(status)) return false;
      tried.push(params.arguments.message);
      const answer = message && JSON.stringify({ jsonrpc: "2.0", id, error: { code: 1, message } });
      return response.writeHead(Number(status)).end(answer);
    };
    const { echo, end } = await connect(mcp);
    const cases = ["400", "404/no such ticket", "404/no such browser session", "401", "429", "500", "503"];
    for (const one of cases) expect(await echo(one)).toContain(one.split("/")[1] ?? `HTTP ${one}`);
    expect(await echo("fine")).toBe("heard fine");
    expect([tried, mcp.sessions.length]).toEqual([cases, 1]);
    await end();
  });
});

describeIf(hasOpenssl, "openssl", "the connection", () => {
  thorough("a call waits for a server that is restarting", async () => {
    const mcp = await startMcpServer();
    const { echo, end } = await connect(mcp);
    await echo("before");
    mcp.stop();
    await sleep(500);
    const during = echo("during");
    await sleep(500);
    await mcp.restart();
    expect(await during).toBe("heard during");
    expect(mcp.ran).toEqual(["before", "during"]);
    expect(await end()).toEqual(["before: ok", "during: ok"]);
  });

  thorough("the GET stream outlasts an outage, an event that is forgotten and a redirect", async () => {
    const mcp = await startMcpServer();
    const SSE = { "content-type": "text/event-stream" };
    const notice = JSON.stringify({ jsonrpc: "2.0", method: "notifications/message", params: { data: "back" } });
    const steps = [
      (response) => response.writeHead(200, SSE).end("retry: 1\nid: e1\ndata:\n\n"),
      ...[502, 503, 409, 429, 504].map((status) => (response) => response.writeHead(status).end()),
      (response) => response.destroy(),
      (response) => response.writeHead(400).end("Invalid event ID"),
      (response) => response.writeHead(302, { location: "/events" }).end(),
      (response) => response.writeHead(200, SSE).write(`data: ${notice}\n\n`),
    ];
    const seen = [];
    mcp.intercept = ({ method }, response) => {
      if (method !== "GET") return false;
      seen.push(`${response.req.url} ${response.req.headers["last-event-id"] ?? "-"}`);
      steps.shift()(response);
      return true;
    };
    const { heard, end } = await connect(mcp);
    await until(() => heard).toEqual(["back"]);
    expect(seen).toEqual(["/mcp -", ...Array(7).fill("/mcp e1"), "/mcp -", "/events -"]);
    expect(mcp.sessions).toHaveLength(1);
    await end();
  });

  thorough("a reply whose stream the server closes is fetched, and the call runs once", async () => {
    const mcp = await startMcpServer({ ...resumable(), retryInterval: 200 });
    const { echo, end } = await connect(mcp);
    mcp.onCall = async (_, { closeSSEStream }) => {
      // The example store orders events by the millisecond.
      await sleep(5);
      closeSSEStream();
    };
    expect(await echo("a")).toBe("heard a");
    expect([mcp.ran, await end()]).toEqual([["a"], ["a: ok"]]);
  });

  thorough("a certificate that is not trusted gets no request", async () => {
    const mcp = await startMcpServer();
    await expect(connect(mcp, undefined, {})).rejects.toThrow(/self.signed certificate/);
    expect([mcp.sessions, mcp.refused]).toEqual([[], []]);
  });

  test("secrets in the URL and headers reach the server, but not the proof or the log when it quotes them", async () => {
    const [inPath, inHeader] = ["Pq7Lx2Vb9Nc4Rt8Wz3Km5Hd1", "Hh7Lx2Vb9Nc4Rt8Wz"];
    const mcp = await startMcpServer();
    const args = ["--url", `${mcp.url}/${inPath}`, "--header", `X-Key: ${inHeader}`];
    const { child, out, echo, end } = await connect(mcp, args);
    const quoting = (padding) => (_, response) => {
      const { url, headers } = response.req;
      return response.writeHead(401).end(`${" .".repeat(padding)}${url} ${headers["x-key"]} ${headers["user-agent"]}`);
    };
    mcp.intercept = quoting(0);
    expect(await echo("whole")).toContain(`${inPath} ${inHeader} runproof`);
    // Half a secret would not be recognised, so a long body must not be cut anywhere.
    for (let padding = 0; padding < 4200; padding += padding < 250 || padding > 4050 ? 4 : 200) {
      mcp.intercept = quoting(padding);
      await echo("cut");
    }
    await end("failed");
    for (const secret of [inPath, inHeader]) {
      expect(readFileSync(out, "utf8") + child.said.stderr).not.toContain(secret.slice(0, 10));
    }
  });
});

test.each([
  ["POST", 307, "https://u:p@a.test/mcp", "https://a.test/mcp/", "https://u:p@a.test/mcp/"],
  ["POST", 308, "http://a.test/mcp", "https://a.test/mcp", "https://a.test/mcp"],
  ["GET", 301, "https://a.test/mcp", "/new", "https://a.test/new"],
  ["POST", 301, "https://a.test/mcp", "/new", undefined],
  ["POST", 307, "https://a.test/mcp", "http://a.test/mcp", undefined],
  ["POST", 307, "https://a.test/mcp", "https://b.test/mcp", undefined],
  ["POST", 307, "http://a.test:8080/mcp", "https://a.test/mcp", undefined],
  ["POST", 307, "https://a.test/mcp", "https://[", undefined],
  ["POST", 307, "https://a.test/mcp", undefined, undefined],
])("%s, answered %i at %s with %s, goes to %s", (method, statusCode, from, location, to) => {
  expect(redirectOf(new URL(from), method, { statusCode, headers: { location } })?.href).toBe(to);
});
