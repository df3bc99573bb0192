// The proxy, line by line: what it forwards, what it refuses, and how it ends.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { bin, cleanEnv, jsonl, root, run, scratch, start } from "../support/cli.js";
import { ownHome, readProof, VECTOR_SEED } from "../support/proofs.js";
import { expectPaired } from "../support/sessions.js";
import { thorough } from "../support/thorough.js";

const ECHO = ["--", process.execPath, join(root, "examples/mcp-server.js")];
const script = (code) => ["--", process.execPath, "-e", code];
const sayingAtEnd = (said) =>
  script(`process.stdin.resume().on("end", () => process.stdout.write(${JSON.stringify(said)}))`);
const rpc = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });
const call = (id, message = "hi") => rpc(id, "tools/call", { name: "echo", arguments: { message } });
const reply = (id, result) => ({ jsonrpc: "2.0", id, result });
const parsed = (lines) =>
  lines
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const until = (read) => expect.poll(read);

function proxy(args, env = ownHome()) {
  const out = join(scratch(), "proof.json");
  const child = start("runproof", ["mcp", "--out", out, ...args], { env });
  const ended = async () => {
    const result = await child.done;
    expect(run("runproof", ["verify", out], { env }).status).toBe(0);
    const proof = readProof(out);
    expectPaired(proof);
    return { ...result, proof, events: proof.trace.slice(1, -1) };
  };
  return { child, ended };
}

function through(args, input, env) {
  const { child, ended } = proxy(args, env);
  child.stdin.end(input);
  return ended();
}

describe("forwarding", () => {
  test("bytes pass unchanged in both directions", async () => {
    const values = fc.sample(fc.json(), { seed: 4, numRuns: 200 });
    const lines = values.map(
      (value, id) => `{"method":"tools\\/call", "id":${id},"params":{"arguments":${value}}} \r\n`,
    );
    const input = `${lines.join("")}\n${jsonl([call("big", "é".repeat(2 ** 21))])}{"method":"x","params":[1.0,1e999]}`;
    const { stdout, events } = await through(["--", "cat"], input);
    expect(stdout === input).toBe(true);
    expect(events.map(({ type }) => type)).toEqual(Array(201).fill("tool_called"));
  });

  test("a server that does not read holds the client back", async () => {
    const { child, ended } = proxy(script("setInterval(() => {}, 1000); console.log('up')"));
    child.stdin.write(jsonl(Array.from({ length: 200 }, (_, id) => call(id, "a ".repeat(50_000)))));
    await until(() => child.said.stdout).toBe("up\n");
    await new Promise((resolve) => setTimeout(resolve, 300));
    child.kill();
    expect((await ended()).events.length).toBeLessThan(20);
  });

  test("replies are paired by direction and by the type of their id, in batches too", async () => {
    const said = jsonl([rpc(1, "roots/list"), [reply("1", { content: ["text"] }), reply(1, { isError: true })]]);
    const { stdout, events } = await through(
      sayingAtEnd(said),
      jsonl([[call(1), call("1")], reply(1, { content: ["forged"] })]),
    );
    expect(stdout).toBe(said);
    expect(events.slice(2)).toMatchObject([
      { call_id: "1", status: "ok", content: { output: { content: ["text"] } } },
      { call_id: 1, status: "error" },
    ]);
  });

  test("a call that becomes a task gets the task's result, once", async () => {
    const done = { taskId: "a", status: "completed", result: { content: ["done"] } };
    const said = jsonl([
      reply(1, { resultType: "task", taskId: "a", status: "working" }),
      reply(2, { task: { taskId: "b", status: "working" } }),
      reply(3, { task: { taskId: "c", status: "working" } }),
      rpc(undefined, "notifications/tasks", done),
      reply(4, done),
      reply(5, { taskId: "b", status: "cancelled" }),
    ]);
    const asked = [
      call(1),
      call(2),
      call(3),
      rpc(4, "tasks/get", { taskId: "a" }),
      rpc(5, "tasks/cancel", { taskId: "b" }),
    ];
    const { events } = await through(sayingAtEnd(said), jsonl(asked));
    expect(events.slice(3)).toMatchObject([
      { call_id: 1, status: "ok", content: { output: done.result } },
      { call_id: 2, status: "error", content: { output: { status: "cancelled" } } },
    ]);
  });

  test("a call is in the journal when the server reads it, and the server has no keys", async () => {
    const server = `read line; cat "$RUNPROOF_HOME"/*/*.journal; env`;
    const env = { ...ownHome(), RUNPROOF_SIGNING_KEY: VECTOR_SEED };
    const { stdout } = await through(["--", "sh", "-c", server], jsonl([call(1, "first of all")]), env);
    expect(stdout).toMatch(/first of all[\s\S]*RUNPROOF_HOME=/);
    expect(stdout).not.toMatch(/RUNPROOF_SIGNING_KEY|RECEIPT_HMAC_KEY/);
  });
});

describe("refusing", () => {
  test("a line that a server could read differently is answered, noted and not forwarded", async () => {
    const hidden = JSON.stringify(call(9));
    const lines = [
      [null, '{"id":1,"method":"tools/call","params":{"name":"a","arguments":{"n":NaN}}}'],
      [null, `{}${hidden}`],
      [null, `[[${hidden}]]`],
      [2, '{"id":2,"method":"tools/call","m\\u0065thod":"ping"}'],
      [3, '{"id":3,"method":"tools/call","params":{"name":"a","arguments":[{"p":1,"p":2}]}}'],
      [4, '{"id":4,"method":"ping","Method":"tools/call"}'],
      [5, '{"id":5,"method":"tools/call","params":{"name":"a","argumentſ":{}}}'],
      [6, `{"id":6,"method":"ping","x":\r${hidden}\r}`],
      [7, '{"id":7,"method":["tools/call"]}'],
      [8, '{"id":8,"method":"tools/call\\u0000"}'],
      [0, '{"id":0.0,"method":"ping"}'],
    ];
    const received = join(scratch(), "received");
    const input = jsonl([call(0)]) + lines.map(([, line]) => `${line}\n`).join("");
    const { stdout, events } = await through(["--", "sh", "-c", `cat > ${received}`], input);
    expect(readFileSync(received, "utf8")).toBe(jsonl([call(0)]));
    expect(parsed(stdout)).toMatchObject(
      lines.map(([id]) => ({ id, error: { message: expect.stringContaining("not forwarded") } })),
    );
    expect(events.slice(1).map(({ content }) => content.text)).toEqual(lines.map(([, line]) => line));
  });

  test.each([
    [64, 1],
    [128, null],
  ])("a call over %i MiB is refused, and the next is served", async (mebibytes, id) => {
    const { stdout, events } = await through(ECHO, jsonl([call(1, "a".repeat(mebibytes << 20)), call(2)]));
    expect(parsed(stdout)).toMatchObject([{ id, error: { code: -32600 } }, reply(2, {})]);
    expect(events.map(({ type }) => type)).toEqual(["unreadable", "tool_called", "tool_result"]);
  });

  test("a server's line over 128 MiB is noted and not passed on, and its next one is", async () => {
    const [before, after] = jsonl([reply(1, { text: "…" }), reply(2, {})]).split("…");
    const said = `${JSON.stringify(before)} + "a".repeat(128 << 20) + ${JSON.stringify(after)}`;
    const server = script(`process.stdin.resume().on("end", () => process.stdout.write(${said}))`);
    const { stdout, events } = await through(server, jsonl([call(1), call(2)]));
    expect(parsed(stdout)).toMatchObject([{ id: null, error: { code: -32603 } }, reply(2, {})]);
    expect(events.slice(2)).toMatchObject([{ type: "unreadable" }, { type: "tool_result", call_id: 2 }]);
  });

  test("once the journal cannot be written, no call is forwarded and no proof is complete", () => {
    const [env, out] = [ownHome(), scratch()];
    const command = [process.execPath, bin("runproof"), "mcp", "--out", out, ...ECHO];
    const input = jsonl([call(1, "a ".repeat(50_000)), call(2), rpc(3, "ping")]);
    const options = { input, env: cleanEnv(env), encoding: "utf8" };
    const { stdout, status } = spawnSync("sh", ["-c", 'ulimit -f 16; exec "$@"', "sh", ...command], options);
    expect(parsed(stdout)).toMatchObject([...[1, 2].map((id) => ({ id, error: { code: -32603 } })), reply(3, {})]);
    expect([status, readdirSync(out)]).toEqual([1, []]);
  });

  test.each([
    [[], 2, "name one server"],
    [["--url", "ftp://127.0.0.1"], 2, "--url takes"],
    [["--url", "http://127.0.0.1", "--header", "A: $RECEIPT_HMAC_KEY"], 2, "own keys"],
    [["--", "no-such-server"], 127, "no such command"],
  ])("%j exits %i", (args, status, message) => {
    const stderr = expect.stringContaining(message);
    expect(run("runproof", ["mcp", ...args])).toMatchObject({ status, stdout: "", stderr });
  });
});

describe("ending", () => {
  test.each(["SIGINT", "SIGTERM", "SIGHUP"])("%s seals, and ends even a server that ignores it", async (signal) => {
    const stubborn = "trap '' INT TERM HUP; read line; echo $$; exec sleep 60";
    const { child, ended } = proxy(["--", "sh", "-c", stubborn]);
    child.stdin.write(jsonl([call(1)]));
    await until(() => child.said.stdout).toMatch(/\n/);
    child.kill(signal);
    // The server shares the proxy's standard error, so this also waits for it to go.
    const { status, proof, events } = await ended();
    expect([status, proof.header.status, events.length]).toEqual([0, "completed", 1]);
  });

  test.each([
    ["exit 3", 3],
    ["kill -9 $$", 137],
    ["exit 0", 1],
  ])("a server that does `%s` fails the run", async (death, expected) => {
    const { child, ended } = proxy(["--", "sh", "-c", `read line; ${death}`]);
    child.stdin.write(jsonl([call(1)]));
    const { status, proof } = await ended();
    expect([status, proof.header.status]).toEqual([expected, "failed"]);
  });

  test("a server that leaves after the client has not failed, even in the middle of a call", async () => {
    const { status, proof } = await through(["--", "sh", "-c", "cat >/dev/null"], jsonl([call(1)]));
    expect([status, proof.header.status]).toEqual([0, "completed"]);
  });

  test("a restart keeps the first proof, and seals what a killed proxy left", async () => {
    const [env, folder] = [ownHome(), scratch()];
    const args = ["mcp", "--out", join(folder, "proof.json"), ...ECHO];
    run("runproof", args, { env, input: jsonl([call(1)]) });
    const killed = start("runproof", args, { env });
    killed.stdin.write(jsonl([call(2)]));
    await until(() => killed.said.stdout).toMatch(/hi/);
    killed.kill("SIGKILL");
    await killed.done;
    expect(run("runproof", args, { env, input: jsonl([call(3)]) }).status).toBe(0);
    const proofs = readdirSync(folder).map((name) => readProof(join(folder, name)));
    const facts = proofs.map(({ header, trace }) => `${trace[1].call_id} ${header.status}`);
    expect(facts.sort()).toEqual(["1 completed", "2 running", "3 completed"]);
    expect(readProof(join(folder, "proof.json")).trace[1].call_id).toBe(1);
  });
});

describe("over HTTP", () => {
  const HANDSHAKE = [rpc(0, "initialize", {}), rpc(undefined, "notifications/initialized")];
  const SSE = { "content-type": "text/event-stream" };

  /** A server with a session. `answer` gets its calls and resumptions. */
  async function serve(answer) {
    const requests = [];
    const server = createServer(async (request, response) => {
      if (request.url.startsWith("/old")) return response.writeHead(307, { location: "/mcp" }).end();
      const message = JSON.parse((await text(request)) || "{}");
      requests.push({ ...request.headers, what: message.method ?? request.method });
      if (message.method === "initialize") {
        response.writeHead(200, { "content-type": "application/json", "mcp-session-id": "s1" });
        response.end(JSON.stringify(reply(0, { protocolVersion: "2025-06-18" }), null, 2));
      } else if (message.method === "tools/call" || request.headers["last-event-id"]) answer(message, response);
      else response.writeHead(request.method === "GET" ? 405 : 202).end();
    }).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    return { requests, origin: `http://127.0.0.1:${server.address().port}` };
  }

  test("it keeps the session, resumes a broken stream, and ends with DELETE", async () => {
    const { requests, origin } = await serve(({ id }, response) => {
      if (id) response.writeHead(200, SSE).write("id: e1\nretry: 5\ndata:\n\ndata: {", () => response.destroy());
      else response.writeHead(200, SSE).write('data: {"id":1,\r\ndata: "result":{"content":[]}}\r\n\r\n');
    });
    const args = ["--url", `${origin}/old?k=private`, "--header", "Authorization: Bearer $PASS"];
    const { stdout, proof } = await through(args, jsonl([...HANDSHAKE, call(1)]), { ...ownHome(), PASS: "private" });
    expect(parsed(stdout)).toMatchObject([{ id: 0 }, { id: 1, result: { content: [] } }]);
    const session = { authorization: "Bearer private", "mcp-session-id": "s1", "mcp-protocol-version": "2025-06-18" };
    for (const request of requests.slice(1)) expect(request).toMatchObject(session);
    expect(requests.filter(({ what }) => what === "tools/call")).toHaveLength(1);
    expect(requests.slice(-2)).toMatchObject([{ "last-event-id": "e1" }, { what: "DELETE" }]);
    expect(proof.header.status).toBe("completed");
    expect(JSON.stringify(proof)).not.toContain("private");
  });

  test.each([
    ["HTTP 500 <h1>", (response) => response.writeHead(500).end("<h1>")],
    ["HTTP 403", (response) => response.writeHead(403).end()],
    ["HTTP 307", (response) => response.writeHead(307, { location: `https://${response.req.headers.host}` }).end()],
    ["it sent no reply", (response) => response.writeHead(200, SSE).end()],
    ["socket hang up", (response) => response.destroy()],
  ])("%s reaches the client and the proof as an error", async (reason, fail) => {
    const { origin } = await serve((_, response) => fail(response));
    const { stdout, events, proof } = await through(["--url", origin], jsonl([...HANDSHAKE, call(1)]));
    const error = { code: -32603, message: expect.stringContaining(reason) };
    expect(parsed(stdout)[1]).toMatchObject({ id: 1, error });
    expect(events[1]).toMatchObject({ status: "error", content: { output: error } });
    expect(proof.header.status).toBe("failed");
  });
});

thorough("the benchmark reports the time added in process and through the proxy", () => {
  const args = [join(root, "bench/run.js"), "--overhead", "--calls", "20", "--runs", "1"];
  const { stdout } = spawnSync(process.execPath, args, { encoding: "utf8", env: cleanEnv() });
  expect(stdout.match(/^\| `(run\.tool|runproof mcp)` +(\| +-?[\d.]+ ){5}\|$/gm)).toHaveLength(2);
});
