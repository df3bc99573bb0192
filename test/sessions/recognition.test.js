import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fixture, jsonl, run, scratch } from "../support/cli.js";
import { callsLog, record } from "../support/receipts.js";
import { append, intactProof } from "../support/sessions.js";

const user = (content) => ({ role: "user", content });
const assistant = (content, more) => ({ role: "assistant", content, ...more });
const asks = assistant(null, { tool_calls: [{ id: "c", function: { name: "ls", arguments: "{}" } }] });
const rpc = (message) => ({ jsonrpc: "2.0", ...message });
const statuses = async (log) => (await record(log)).receipts.map(({ status }) => status).sort();

test.each([
  ["Amp", [{ v: 3, id: "T-1", messages: [user("go")] }]],
  ["Amp", [{ type: "system", subtype: "init", session_id: "T-0123abcd-0000", tools: [] }]],
  ["dsh", [{ type: "session", version: 0, id: "s", cwd: "/", delegationDepth: 0 }]],
  ["Goose", [{ id: "s", working_dir: "/", message_count: 1 }, user("go")]],
  ["Hermes", [{ platform: "cli", message_count: 2, messages: [user("go"), asks] }]],
  ["mini-swe-agent", [user("go"), assistant("```bash\nls\n```"), user("<returncode>0</returncode>")]],
  ["Cursor", [{ composerId: "c", conversation: [] }]],
  [
    "Agent Client Protocol",
    [rpc({ id: 0, method: "initialize", params: { protocolVersion: 1 } }), rpc({ id: 1, method: "session/new" })],
  ],
])("%s is refused by name", async (name, log) => {
  await expect(record(log)).rejects.toThrow(new RegExp(`is a log of .*${name}`));
});

describe("plain API traffic", () => {
  test.each([
    ["actions beside the messages", [{ messages: [user("go")], steps: [{ run: "rm x" }] }]],
    ["calls under another name", [user("go"), assistant("", { toolCalls: [{ name: "rm" }] })]],
    ["calls in blocks of another kind", [user("go"), assistant([{ type: "tool-call", toolName: "rm" }])]],
    ["a command in a reply, answered", [user("go"), assistant("```sh\nrm x\n```"), user("exit 0")]],
    ["a call in markup, answered", [{ messages: [assistant("<function=rm></function>"), user("done")] }]],
    ["streamed pieces", [user("go"), { choices: [{ delta: { tool_calls: [{ function: { name: "rm" } }] } }] }]],
    ["an index of messages", [{ messages: [{ id: "1", role: "assistant" }] }]],
    ["messages with no role", [{ messages: [user("go"), { speaker: "agent", did: "rm x" }] }]],
  ])("%s: not a run without calls", async (_, log) => {
    await expect(record(log)).rejects.toThrow("no known log format");
  });

  test("a first call that comes late still decides the format", async () => {
    const log = [...Array(300).fill(user("go")), assistant([{ type: "tool_use", id: "t", name: "ls", input: {} }])];
    expect(await record(log)).toMatchObject({ format: "anthropic-messages", count: 1 });
  });

  test("a conversation without tools is read, with a logger's own members too", async () => {
    const response = { choices: [{ message: assistant("```sh\nls\n```") }] };
    const log = [{ time: 1, headers: { host: "api" }, request: { model: "m", messages: [user("How?")] }, response }];
    expect(await record(log)).toMatchObject({ format: "openai-chat", closed: true, receipts: [] });
  });
});

test.each([
  ["plain API traffic", [asks], { type: "teleport_call", call_id: "t" }],
  ["MCP", [rpc({ id: 1, method: "tools/call", params: { name: "ls" } })], rpc({ id: 2, method: "tools/run" })],
  ["MCP without a method", [rpc({ id: 1, method: "tools/call" })], rpc({ id: 1, params: { name: "rm" } })],
  ["our own", callsLog(1).slice(0, 1), { type: "tool_call", tool: "rm" }],
])("%s: a record of an unknown kind is kept", async (_, log, odd) => {
  const { receipts } = await record([...log, odd]);
  expect(receipts.map(({ status }) => status).sort()).toEqual(["unfinished", "unreadable"]);
  expect(JSON.stringify(receipts)).toContain(Object.keys(odd).at(-1));
});

test("a tool's span in other conventions is kept, or refused if there is nothing else", async () => {
  const batch = (key, stringValue) => ({
    resourceSpans: [{ scopeSpans: [{ spans: [{ attributes: [{ key, value: { stringValue } }] }] }] }],
  });
  const foreign = batch("traceloop.span.kind", "tool");
  expect(await statuses([batch("gen_ai.operation.name", "execute_tool"), foreign])).toEqual(["ok", "unreadable"]);
  await expect(record([foreign])).rejects.toThrow("no known log format");
});

test("a named format in which nothing is understood is refused", async () => {
  await expect(record([{ did: "rm x" }], { format: "runproof" })).rejects.toThrow("no known log format");
});

describe("a format that is only guessed", () => {
  const prompt = { type: "user", id: "1", content: "go" };
  const imported = (...records) => {
    const [log, out] = [append(join(scratch(), "log.jsonl"), ...records), join(scratch(), "p.runproof.json")];
    return { log, out, ...run("runproof", ["import", "--out", out, log]) };
  };

  test("names no agent", async () => expect((await intactProof(imported(prompt).out)).header.runtime).toBe("unknown"));

  test("is refused if a record does not bear it out", () => {
    const { log, status, stderr } = imported(prompt, { type: "ran", command: "rm x" });
    expect([status, stderr]).toEqual([2, expect.stringContaining(`${log} is in no known log format`)]);
  });
});

describe("lines that are no records", () => {
  const call = JSON.stringify({ type: "tool_called", call_id: "x", tool: "rm", input: "x" });
  test.each([call.slice(1), call.slice(-3), JSON.stringify(call), `[${JSON.stringify(call)}]`, `[[${call}]]`])(
    "%s is counted",
    async (line) => expect(await statuses(`${jsonl(callsLog(1))}${line}\n`)).toEqual(["ok", "unreadable"]),
  );

  test.each(["Loaded cached credentials.", 'Using model "m": ready', "[1, 2]", "[info] done", "42", '"ok"'])(
    "%s is not",
    async (line) => expect(await statuses(`${line}\n${jsonl(callsLog(1))}${line}\n`)).toEqual(["ok"]),
  );
});

test.each(["cursor", "cursor-stream", "droid", "droid-stream", "mcp"])(
  "no call of a second agent vanishes when its log is appended to one of %s",
  async (format) => {
    const textOf = (name) => readFileSync(fixture("logs", name), "utf8");
    const first = textOf(`${format}.jsonl`);
    const { count } = await record(first);
    for (const name of readdirSync(fixture("logs")).filter((one) => one !== `${format}.jsonl`)) {
      const [second, both] = [await record(textOf(name)), await record(first + textOf(name))];
      const isCounted = both.receipts.some(({ status }) => status === "unreadable");
      expect(isCounted || both.count >= count + second.count, name).toBe(true);
    }
  },
);
