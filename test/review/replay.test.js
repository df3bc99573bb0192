import { join } from "node:path";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Command, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import * as modern from "@modelcontextprotocol/client";
import * as modernStdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import fc from "fast-check";
import { openReplay } from "runproof";
import { replayTools, withProof } from "runproof/langgraph";
import { beforeEach, expect, test } from "vitest";
import { z } from "zod";
import { bin, cleanEnv, jsonl, root, run, scratch } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";

let env;
beforeEach(() => {
  env = ownHome();
});

const inTurn = (...inputs) =>
  proofOf((recording) => {
    for (const input of inputs) recording.tool("echo", () => input)(input);
  });

test("any values come back, with parallel calls in any order", async () => {
  const values = fc.array(fc.jsonValue({ maxDepth: 2 }), { maxLength: 6 });
  const property = fc.asyncProperty(values, async (inputs) => {
    const { path } = await proofOf((recording) =>
      Promise.all(inputs.map((input) => recording.tool("echo", async (x) => [x])(input))),
    );
    const replay = await openReplay(path, { patienceMs: 0 });
    for (const input of inputs.toReversed())
      expect(await replay.tool("echo")(input)).toEqual(JSON.parse(JSON.stringify([input])));
    replay.end();
  });
  await fc.assert(property, { seed: 6, numRuns: 30 });
});

test("a recorded error is raised again, and a repeated call gets its own result", async () => {
  const { text } = await proofOf(async (recording) => {
    await recording
      .tool("get", () => Promise.reject(Object.assign(new TypeError("busy"), { code: 7 })))()
      .catch(() => {});
    recording.tool("get", () => "done")();
  });
  const get = (await openReplay(text)).tool("get");
  await expect(get()).rejects.toMatchObject({ name: "TypeError", message: "busy", code: 7 });
  expect(await get()).toBe("done");
  await expect(get()).rejects.toThrow("after the last recorded call");
});

test("it stops at the first call that differs, shows how, and stays stopped", async () => {
  const replay = await openReplay((await inTurn({ text: "a\nb" })).path);
  const error = await replay
    .tool("echo")({ text: "a\n\x1b[2J" })
    .catch((thrown) => thrown);
  expect(error).toMatchObject({
    code: "DIFFERS",
    expected: { event: 2, input: { text: "a\nb" } },
    actual: { tool: "echo" },
  });
  expect(error.message).toContain("-  b\n  +  \\u{1b}[2J");
  await expect(replay.tool("echo")({ text: "a\nb" })).rejects.toBe(error);
  expect(() => replay.end()).toThrow(error);
});

test("a call may overtake another, but not skip it; and calls that are left are told", async () => {
  const { path } = await inTurn(1, 2, 3);
  const replay = await openReplay(path);
  expect(await Promise.all([2, 1].map((n) => replay.tool("echo")(n)))).toEqual([2, 1]);
  expect(() => replay.end()).toThrow("1 recorded call was never made, starting with echo (event 6)");
  await expect((await openReplay(path, { patienceMs: 1 })).tool("echo")(2)).rejects.toThrow("too early");
});

test("masked arguments match, and a stop shows no secret", async () => {
  const input = (url) => ({
    password: "hunter2-Xy81",
    command: `curl -H "Authorization: Bearer a1b2c3d4e5f6g7h8" ${url}`,
  });
  const { path, text } = await inTurn(input("/a"));
  expect(text).not.toMatch(/hunter2|a1b2c3d4e5/);
  await (await openReplay(path)).tool("echo")(input("/a"));
  const error = await (await openReplay(path))
    .tool("echo")(input("/b"))
    .catch((thrown) => thrown);
  expect(error.code).toBe("DIFFERS");
  expect(error.message + JSON.stringify(error)).not.toMatch(/hunter2|a1b2c3d4e5/);
});

test.each([1, 2])("withheld content in event %i is a stop", async (index) => {
  const { proof } = await inTurn(1);
  delete proof.trace[index].content;
  const replay = await openReplay(proof, { allowWithheld: true });
  await expect(replay.tool("echo")(1)).rejects.toMatchObject({ code: "WITHHELD" });
});

test("calls inside a call are expected only if it stays real, and one without a result is a stop", async () => {
  const { path } = await proofOf((recording) => {
    recording.record({ type: "tool_called", call_id: 1, tool: "agent", input: null });
    recording.record({ type: "tool_called", call_id: 2, parent_call_id: 1, tool: "read", input: null });
  });
  expect((await openReplay(path)).toolNames).toEqual(["agent"]);
  await expect((await openReplay(path, { only: ["read"] })).tool("read")()).rejects.toMatchObject({
    code: "NO_RESULT",
  });
});

test("a proof that fails is refused, and so is an unproven one unless that is allowed", async () => {
  const { text } = await inTurn("one");
  await expect(openReplay(text.replace('"one"', '"two"'), { allowUnproven: true })).rejects.toThrow("fails");
  await expect(openReplay(text, { trust: [] })).rejects.toThrow("is unproven");
  const warnings = [];
  await openReplay(text, { trust: [], allowUnproven: true, onWarning: (message) => warnings.push(message) });
  expect(warnings).toHaveLength(1);
});

function agent(tools, turns) {
  const model = ({ messages }) => {
    const turn = messages.filter(AIMessage.isInstance).length;
    const tool_calls = (turns[turn] ?? []).map(([name, args], index) => ({ id: `${turn}.${index}`, name, args }));
    return { messages: [new AIMessage({ content: "", tool_calls })] };
  };
  return new StateGraph(MessagesAnnotation)
    .addNode("model", model)
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile();
}

test("a LangGraph agent reaches the same state, and no tool runs", async () => {
  let ran = 0;
  const schema = z.object({ n: z.number(), unit: z.string().default("m") });
  const define = (name, act, more) => tool((...args) => ++ran && act(...args), { name, schema, ...more });
  const message = ({ toolCall }, more) =>
    new ToolMessage({ content: "no", name: toolCall.name, tool_call_id: toolCall.id, ...more });
  const tools = [
    define("object", (input) => input),
    define("throws", () => Promise.reject(new Error("down"))),
    define("artifact", () => ["text", { rows: [1] }], { responseFormat: "content_and_artifact" }),
    define("refuses", (_, config) => message(config, { status: "error" })),
    define("command", (_, config) => new Command({ update: { messages: [message(config)] } })),
  ];
  const turns = [
    tools.map(({ name }) => [name, { n: 1 }]),
    [
      ["unknown", {}],
      ["object", { n: "invalid" }],
    ],
    [["object", { n: 2 }]],
  ];
  const stateOf = ({ messages }) =>
    messages.map((one) => ["content", "status", "artifact", "name", "tool_call_id"].map((name) => one[name]));
  const [out, input] = [join(scratch(), "proof.json"), { messages: ["Go."] }];
  const recorded = stateOf(await withProof(agent(tools, turns), { out }).invoke(input));
  expect(ran).toBe(6);

  for (const given of [tools, undefined]) {
    const replay = await openReplay(out);
    expect(stateOf(await agent(replayTools(replay, given), turns).invoke(input))).toEqual(recorded);
    replay.end();
  }
  expect(ran).toBe(6);

  // A ToolNode hands errors to the model.
  const swallowed = await openReplay(out);
  await agent(replayTools(swallowed, tools), [[["object", { n: 3 }]]]).invoke(input);
  expect(() => swallowed.end()).toThrow("+n: 3");
});

test("the official MCP clients see the same from a proof as from the server", async () => {
  const out = join(scratch(), "proof.json");
  const server = join(root, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  const command = (args) => ({
    command: process.execPath,
    args: [bin("runproof"), "mcp", ...args],
    env: cleanEnv(env),
    stderr: "ignore",
  });
  async function converse(client, transport) {
    await client.connect(transport);
    const call = (name, input) => client.callTool({ name, arguments: input });
    const seen = [await client.ping(), await client.listTools()];
    seen.push(
      await Promise.all([call("echo", { message: "é" }), call("get-tiny-image", {}), call("get-sum", { a: "x" })]),
    );
    await client.close();
    return seen;
  }
  const info = { name: "test", version: "1" };
  const real = await converse(
    new Client(info),
    new StdioClientTransport(command(["--out", out, "--", process.execPath, server])),
  );
  expect(await converse(new Client(info), new StdioClientTransport(command(["--replay", out])))).toEqual(real);
  const newer = new modern.Client(info, { versionNegotiation: { mode: "auto" } });
  expect((await converse(newer, new modernStdio.StdioClientTransport(command(["--replay", out]))))[2]).toEqual(real[2]);
});

test("over MCP, protocol errors come back, and a stop or a call left over exits 1", () => {
  const out = join(scratch(), "proof.json");
  const request = (id, n) => ({ jsonrpc: "2.0", id, method: "tools/call", params: { name: "t", arguments: { n } } });
  const reply = { jsonrpc: "2.0", id: 1, error: { code: -32602, message: "no" } };
  const mcp = (args, ...requests) => run("runproof", ["mcp", ...args], { env, input: jsonl(requests) });
  mcp(["--out", out, "--", "sh", "-c", `read line; echo '${JSON.stringify(reply)}'; cat`], request(1, 1));
  expect(mcp(["--replay", out], request(9, 1))).toMatchObject({ status: 0, stdout: jsonl([{ ...reply, id: 9 }]) });
  const stopped = mcp(["--replay", out], request(1, 2), request(2, 1));
  expect([stopped.status, stopped.stdout.match(/\+n: 2/g).length]).toEqual([1, 2]);
  expect(mcp(["--replay", out])).toMatchObject({ status: 1, stderr: expect.stringContaining("never made") });
  expect(mcp(["--replay", out, "--", "server"]).status).toBe(2);
});
