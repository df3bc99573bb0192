import { readdirSync, readFileSync } from "node:fs";
import { verifyReceipts } from "runproof";
import { describe, expect, test } from "vitest";
import { fixture, jsonl, KEY } from "../support/cli.js";
import { pathsIn, seeded } from "../support/edits.js";
import { record, substance } from "../support/receipts.js";

const logText = (name) => readFileSync(fixture("logs", name), "utf8");
const recordsOf = (name) => logText(name).trim().split("\n").map(JSON.parse);
const receiptsOf = async (log) => (await record(log)).receipts;
const outcomes = async (log) => (await receiptsOf(log)).map(({ status, exit_code }) => `${status} ${exit_code ?? "-"}`);
const LOGS = readdirSync(fixture("logs"));

describe("exit codes", () => {
  // Each agent ran `exit 3`, read a missing file, and ran `echo`.
  test.each([
    ["claude-code.jsonl", ["error 3", "error -", "ok 0", "unfinished -"]],
    ["codex.jsonl", ["error 3", "error 1", "ok 0"]],
    ["codex-code-mode.jsonl", ["error 3", "ok -", "error 1", "ok -", "ok 0", "ok -"]],
    ["codex-exec.jsonl", ["error 3", "error 1", "ok 0"]],
    ["gemini.jsonl", ["ok 3", "error -", "ok 0"]],
    ["gemini-stream.jsonl", ["ok -", "error -", "ok -"]],
    ["copilot.jsonl", ["ok 3", "error -", "ok 0"]],
    ["pi.jsonl", ["error 3", "error -", "ok 0"]],
    ["pi-stream.jsonl", ["error 3", "error -", "ok 0"]],
  ])("%s", async (name, expected) => expect(await outcomes(logText(name))).toEqual(expected));

  test.each([
    [{ command: "npm test", run_in_background: true }, "Started", {}],
    [{ command: "npm test" }, "", { backgroundTaskId: "b1" }],
    [{ command: "npm test" }, "Command running in background with ID: b1", undefined],
    [{ command: "npm test" }, "", { interrupted: true }],
    [{ command: "grep x y" }, "", { returnCodeInterpretation: "No matches found" }],
    [{ command: "cat y | grep x" }, "", undefined],
  ])("Claude Code implies none for %j, %j, %j", async (input, content, toolUseResult) => {
    const call = { type: "tool_use", id: "t", name: "Bash", input };
    const log = [
      {
        parentUuid: null,
        type: "user",
        toolUseResult,
        message: { content: [{ type: "tool_result", tool_use_id: "t", content }] },
      },
      { parentUuid: null, type: "assistant", message: { content: [call] } },
    ];
    expect(await outcomes(log)).toEqual(["ok -"]);
  });

  test.each([
    ["Output: Exit Code: 0\nProcess Group PGID: 1\nExit Code: 2\nProcess Group PGID: 9", "ok 2"],
    ["Output: x\nExit Code: 0\nSignal: 9\nProcess Group PGID: 9", "ok -"],
    ["Output: x\nExit Code: 0\nSignal: 0\nProcess Group PGID: 9", "ok 0"],
    ["Output: x\nSignal: 9\nProcess Group PGID: 9", "ok -"],
    ["Command moved to background (PID: 9). Output hidden.", "ok -"],
    ["Command was automatically cancelled. Below is the output:\nx\nProcess Group PGID: 9", "ok -"],
    ["Command: x\nOutput: y\nExit Code: 0\nSignal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 9", "ok 0"],
  ])("Gemini's own trailer decides: %j", async (output, expected) => {
    const result = [{ functionResponse: { response: { output } } }];
    const toolCalls = [{ id: "t", name: "run_shell_command", args: {}, status: "success", result }];
    expect(await outcomes([{ id: "m", type: "gemini", toolCalls }])).toEqual([expected]);
  });
});

describe("Codex", () => {
  const item = (payload) => ({ timestamp: "2027-01-02T08:00:00.000Z", type: "response_item", payload });
  const event = (payload) => ({ timestamp: "2027-01-02T08:00:20.000Z", type: "event_msg", payload });
  const call = item({ type: "function_call", call_id: "c", name: "exec_command", arguments: '{"cmd":"npm test"}' });
  const output = (text) => item({ type: "function_call_output", call_id: "c", output: text });
  const ended = event({ type: "item_completed", item: { type: "CommandExecution", id: "c", exit_code: 1 } });

  test("a command's own text is not its header", async () => {
    const text =
      "Wall time: 1 seconds\nProcess running with session ID 1\nOutput:\nWall time\nProcess exited with code 0\n";
    expect(await outcomes([call, output(text)])).toEqual(["ok -"]);
  });

  test.each(["Output:", "Wall time: 1 seconds\nProcess exited with code 0"])(
    "a command that spells %j is not the header either",
    async (line) => {
      const command = `Command: sh -c 'cat <<E\n${line}\nE'`;
      const header = "Chunk ID: b5a9ac\nWall time: 0.1000 seconds\nProcess exited with code 2\nOutput:";
      expect(await outcomes([call, output(`${command}\n${header}\n${line}\n`)])).toEqual(["error 2"]);
    },
  );

  test("the late end of a slow command gets an inner receipt; that of a finished one does not", async () => {
    const running = output("Wall time: 10 seconds\nProcess running with session ID 1\nOutput:\n");
    const [, late] = await receiptsOf([call, running, ended]);
    expect(late).toMatchObject({ inner: true, tool: "CommandExecution", parent_call_id: "c", exit_code: 1 });
    expect(await outcomes([call, output("Exit code: 1\nOutput:\n"), ended])).toEqual(["error 1"]);
  });

  test("an id that starts again in a new process does not answer the old call", async () => {
    const run = (command) => ({ id: "item_0", type: "command_execution", command, exit_code: 0 });
    const started = { type: "thread.started", thread_id: "t" };
    const log = [
      started,
      { type: "item.started", item: run("old") },
      started,
      { type: "item.completed", item: run("new") },
    ];
    expect(await receiptsOf(log)).toMatchObject([
      { input: { command: "new" }, status: "ok" },
      { input: { command: "old" }, status: "unfinished" },
    ]);
  });
});

describe("other formats", () => {
  test("a sub-agent's calls name the call that started it", async () => {
    const receipts = await receiptsOf(logText("claude-stream.jsonl"));
    const agent = receipts.find(({ tool }) => tool === "Agent").call_id;
    expect(receipts.map(({ parent_call_id }) => parent_call_id)).toEqual([agent, agent, undefined, undefined]);
  });

  test("Claude Code: a call of which only the start was logged is unfinished, and a start is no second call", async () => {
    const started = (toolUseId) => ({ type: "call-started", sessionId: "s", toolUseId, name: "Bash", input: {} });
    const turn = (id) => ({ type: "assistant", message: { content: [{ type: "tool_use", id, name: "Bash" }] } });
    const receipts = await receiptsOf([started("a"), turn("a"), turn("b"), started("b"), started("c")]);
    expect(receipts).toMatchObject([{ call_id: "a" }, { call_id: "b" }, { call_id: "c", status: "unfinished" }]);
  });

  test("AutoGen's tool spans are joined with their arguments and results", async () => {
    expect(await receiptsOf(logText("autogen.otlp.json"))).toMatchObject([
      { input: { a: 6, b: 0 }, output: "division by zero", status: "error" },
      { input: { a: 6, b: 3 }, output: "2.0", status: "ok" },
    ]);
  });

  test('MCP: the server\'s own request with the same id is no result, and 1 is not "1"', async () => {
    const log = [
      { id: 1, method: "tools/call", params: { name: "number" } },
      { id: "1", method: "tools/call", params: { name: "string" } },
      { id: 1, method: "sampling/createMessage" },
      { id: 1, result: { role: "assistant", content: [] } },
      { id: "1", error: { code: -32602 } },
      { id: 1, result: { content: [] } },
    ].map((message) => ({ jsonrpc: "2.0", ...message }));
    expect(await receiptsOf(jsonl([log.slice(0, 2), ...log.slice(2)]))).toMatchObject([
      { call_id: "1", tool: "string", status: "error" },
      { call_id: 1, tool: "number", output: { content: [] }, status: "ok" },
    ]);
  });

  test("whole requests repeat their history, and each call still counts once", async () => {
    const asks = { role: "assistant", tool_calls: [{ id: "ls:0", function: { name: "ls", arguments: "{not json" } }] };
    const history = [{ role: "user", content: "go" }, asks, { role: "tool", tool_call_id: "ls:0", content: "a" }];
    const again = [...history, asks, { role: "tool", tool_call_id: "ls:0", content: "b" }];
    const reply = { choices: [{ message: asks }] };
    const log = [{ messages: history.slice(0, 1) }, reply, { messages: history }, reply, { messages: again }];
    expect(await receiptsOf(log)).toMatchObject([{ input: "{not json", output: "a" }, { output: "b" }]);
  });

  test("whole requests: an id that is reused after the history was trimmed keeps its result", async () => {
    const turn = (path) => [
      { role: "assistant", tool_calls: [{ id: "ls:0", function: { name: "ls", arguments: { path } } }] },
      { role: "tool", tool_call_id: "ls:0", content: `in ${path}` },
    ];
    const histories = [turn("a"), turn("b"), [...turn("b"), ...turn("c")], turn("c").slice(1)];
    expect(await receiptsOf(histories.map((messages) => ({ messages })))).toMatchObject(
      ["a", "b", "c"].map((path) => ({ input: { path }, output: `in ${path}`, status: "ok" })),
    );
  });

  test("whole requests: a call logged before the first history is not counted again in it", async () => {
    const call = { type: "function_call", call_id: "c", name: "ls", arguments: "{}" };
    const result = { type: "function_call_output", call_id: "c", output: "a" };
    const log = [{ input: "go" }, { output: [call] }, { input: [{ role: "user", content: "go" }, call, result] }];
    expect(await outcomes(log)).toEqual(["ok -"]);
  });

  test("many open calls with one id are answered oldest first, and the rest stay in order", async () => {
    const call = (input) => ({ type: "tool_called", call_id: "c", tool: "work", input });
    const result = (output) => ({ type: "tool_result", call_id: "c", output });
    const log = [call(1), call(2), result(1), call(3), result(2), call(4), call(5), result(3)];
    const pairs = (await receiptsOf(log)).map(({ input, output }) => `${input} ${output}`);
    expect(pairs).toEqual(["1 1", "2 2", "3 3", "4 null", "5 null"]);
  });

  test("a span's nested attribute stays within the depth that a verifier reads", async () => {
    let value = { odd: JSON.parse(`${"[".repeat(197)}${"]".repeat(197)}`) };
    for (let depth = 0; depth < 64; depth++) value = { arrayValue: { values: [value] } };
    const attributes = [
      { key: "gen_ai.operation.name", value: { stringValue: "execute_tool" } },
      { key: "gen_ai.tool.call.result", value },
    ];
    const { receipts, close } = await record([{ resourceSpans: [{ scopeSpans: [{ spans: [{ attributes }] }] }] }]);
    const reordered = receipts.map(({ sig, ...rest }) => ({ sig, ...rest }));
    expect((await verifyReceipts(jsonl(reordered), { key: KEY, close })).verdict).toBe("OK");
  });

  test("hosted tools of the Responses and Messages APIs", async () => {
    const responses = await record([
      { role: "user", content: "go" },
      { type: "web_search_call", status: "failed", action: { query: "q" } },
      { type: "local_shell_call", call_id: "s", action: { command: ["ls"] } },
      { type: "function_call_output", call_id: "s", output: "a" },
    ]);
    expect(responses).toMatchObject({
      format: "openai-responses",
      receipts: [
        { tool: "web_search", call_id: null, status: "error" },
        { tool: "local_shell", output: "a" },
      ],
    });
    const content = [
      { type: "server_tool_use", id: "w", name: "web_search", input: {} },
      { type: "web_search_tool_result", tool_use_id: "w", content: { type: "web_search_tool_result_error" } },
    ];
    expect(await outcomes([{ role: "assistant", content }])).toEqual(["error -"]);
  });

  test("Copilot: a request that never started is unfinished", async () => {
    const toolRequests = ["a", "b"].map((toolCallId) => ({ toolCallId, name: "bash", arguments: {} }));
    const result = { content: "<shellId: 0 completed with exit code 1>" };
    const log = [
      { type: "assistant.message", data: { toolRequests } },
      { type: "tool.execution_start", data: { toolCallId: "a", toolName: "bash", arguments: {} } },
      { type: "tool.execution_complete", data: { toolCallId: "a", success: true, result } },
    ];
    expect(await outcomes(log)).toEqual(["ok 1", "unfinished -"]);
  });
});

describe.each(LOGS)("%s", (name) => {
  const substanceOf = async (log) => (await receiptsOf(log)).map(substance);

  test("reads the same however it was saved", async () => {
    const expected = await substanceOf(logText(name));
    const records = recordsOf(name);
    const variants = [
      `\ufeff${logText(name).replaceAll("\n", "\r\n\r\n")}`,
      logText(name).trimEnd(),
      records.map((one) => JSON.stringify(one, null, 2)).join("\n"),
      JSON.stringify(records, null, "\t"),
      `Loaded cached credentials.\n${logText(name)}`,
    ];
    for (const variant of variants) expect(await substanceOf(variant)).toEqual(expected);
  });

  test("is recognised without its first line", async () => {
    const records = recordsOf(name);
    expect((await record(records.slice(records.length > 1 ? 1 : 0))).format).toBe((await record(records)).format);
  });

  test("never fails the recorder, whatever its members hold", async () => {
    const random = seeded(name.length);
    const pick = (list) => list[Math.floor(random() * list.length)];
    const { format } = await record(logText(name));
    const log = Array.from({ length: 30 }, () => recordsOf(name)).flat();
    for (const one of log) {
      const path = pick(pathsIn(one));
      const holder = path.slice(0, -1).reduce((value, member) => value[member], one);
      holder[path.at(-1)] = pick([null, [], {}, "", 1e300, -1, true, [null], "\ud800", [[]]]);
    }
    const { text, close } = await record(log, { format });
    expect((await verifyReceipts(text, { key: KEY, close })).verdict).toBe("OK");
  });
});
