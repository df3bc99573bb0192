import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Agent,
  applyPatchTool,
  computerTool,
  MCPServerStdio,
  OpenAIProvider,
  Runner,
  RunState,
  run,
  setDefaultModelProvider,
  setTraceProcessors,
  setTracingDisabled,
  shellTool,
  tool,
  Usage,
} from "@openai/agents";
import { withProof } from "runproof/openai-agents";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { startMock } from "../support/agents/mock-model.js";
import { root } from "../support/cli.js";
import { collector } from "../support/frameworks.js";

// In place of the default processor, which uploads.
const spans = [];
const nothing = async () => {};
const onSpanEnd = async (span) => void spans.push(span);
setTraceProcessors([
  {
    onTraceStart: nothing,
    onTraceEnd: nothing,
    onSpanStart: nothing,
    onSpanEnd,
    shutdown: nothing,
    forceFlush: nothing,
  },
]);

async function scripted(scripts, tracing = false) {
  const mock = await startMock({ scripts });
  onTestFinished(mock.close);
  setTracingDisabled(!tracing);
  const modelProvider = new OpenAIProvider({ apiKey: "dummy-key", baseURL: `${mock.url}/v1` });
  return { modelProvider, model: "scripted-1" };
}

const calls = (...list) => ({ calls: list.map(([name, args]) => ({ name, args })) });
const act = (name, execute, more) =>
  tool({ name, description: name, parameters: z.object({ n: z.number() }), execute, ...more });
const draw = (did, more) =>
  act(
    "draw",
    async (input) => did[did.push({ tool: "draw", input, status: "ok", output: { drew: Math.random() } }) - 1].output,
    more,
  );

describe.each([false, true])("stream: %s", (stream) => {
  async function finish(runner, agent, input) {
    const result = await runner.run(agent, input, { stream });
    await result.completed;
    return result;
  }

  test.each(["on", "off", "off in the runner"])("records what the tools did, with tracing %s", async (tracing) => {
    const { options, only } = collector();
    const turn = calls(["draw", { n: 1 }], ["crash", { n: 2 }], ["missing", { n: 3 }], ["draw", { n: "x" }]);
    const config = await scripted(
      { go: [turn, calls(["transfer_to_closer", {}]), { text: "Closed." }] },
      tracing !== "off",
    );
    const [did, heard] = [[], []];
    spans.length = 0;
    const crash = act("crash", () => Promise.reject(new Error("boom")), { errorFunction: (_, error) => error.message });
    const tools = [draw(did, { timeoutMs: 60_000 }), crash];
    const invokes = tools.map(({ invoke }) => invoke);
    const agent = new Agent({ name: "opener", tools, handoffs: [new Agent({ name: "closer", tools })] });
    const tracingDisabled = tracing === "off in the runner";
    const runner = withProof(
      new Runner({ ...config, tracingDisabled, toolNotFoundBehavior: "return_error_to_model" }),
      options,
    );
    runner.on("agent_handoff", (_, __, to) => heard.push(to.name));
    const result = await finish(runner, agent, "go");

    const proof = await only();
    expect(heard).toEqual(["closer"]);
    expect(tools.map(({ invoke }) => invoke)).toEqual(invokes);
    expect(proof.events.slice(1, 4).map(({ type }) => type)).toEqual(["node_started", "message", "tool_called"]);
    expect(spans.some(({ spanData, error }) => spanData.name === "crash" && error)).toBe(tracing === "on");
    expect(proof.calls).toHaveLength(4);
    expect(proof.calls).toEqual(
      expect.arrayContaining([
        did[0],
        { tool: "crash", input: { n: 2 }, status: "error", output: "boom" },
        { tool: "missing", input: { n: 3 }, status: "error", output: expect.stringContaining("not found") },
        { tool: "draw", input: { n: "x" }, status: "error", output: expect.any(String) },
      ]),
    );
    expect(proof.nodes).toEqual(["opener ok", "closer ok"]);
    expect(proof.of("decision")).toMatchObject([{ node: "opener", choice: "closer", reason: "handoff" }]);
    const replies = proof.of("message");
    expect(replies.at(-1)).toMatchObject({ text: "Closed.", model: "scripted-1" });
    const counted = replies.reduce((sum, { usage }) => sum + usage.input_tokens + (usage.cache_read_tokens ?? 0), 0);
    expect(counted).toBe(result.state.usage.inputTokens);
    expect(proof).toMatchObject({ header: { runtime: "openai-agents" }, outputs: { output: "Closed." } });
  });

  test("an unknown tool fails the run by default", async () => {
    const { options, only } = collector();
    const runner = withProof(new Runner(await scripted({ go: [calls(["missing", { n: 1 }])] })), options);
    await expect(finish(runner, new Agent({ name: "a", tools: [draw([])] }), "go")).rejects.toThrow("missing");
    expect(await only()).toMatchObject({
      header: { status: "failed" },
      nodes: ["a error"],
      calls: [{ tool: "missing", status: "error" }],
    });
  });

  test.each(["approve", "reject"])("a call awaits approval in one proof, and the next shows: %s", async (answer) => {
    const { options, all } = collector();
    const runner = withProof(new Runner(await scripted({ go: [calls(["draw", { n: 1 }])] })), options);
    const did = [];
    const agent = new Agent({ name: "a", tools: [draw(did, { needsApproval: true })] });
    const { state, interruptions } = await finish(runner, agent, "go");
    state[answer](interruptions[0]);
    await finish(runner, agent, state);
    const [first, second] = await all();
    expect(first).toMatchObject({ calls: [], nodes: ["a interrupted"], outputs: { pending: [{ tool: "draw" }] } });
    expect(second.calls).toMatchObject(answer === "approve" ? [did[0]] : [{ tool: "draw", status: "error" }]);
    expect(second.of("message")).toHaveLength(1);
  });
});

test("`run` records concurrent runs apart, and the calls of an agent used as a tool", async () => {
  const { options, all } = collector();
  const script = (n) => [
    [`outer${n}`, [calls(["helper", { input: `inner${n}` }])]],
    [`inner${n}`, [calls(["draw", { n }])]],
  ];
  setDefaultModelProvider((await scripted(Object.fromEntries([1, 2].flatMap(script)))).modelProvider);
  const did = [];
  const helper = new Agent({ name: "inner", tools: [draw(did)] }).asTool({
    toolName: "helper",
    toolDescription: "helps",
  });
  const agent = new Agent({ name: "outer", tools: [helper] });
  await Promise.all([1, 2].map((n) => withProof(run, options)(agent, `outer${n}`)));
  const proofs = await all();
  expect(proofs).toHaveLength(2);
  for (const { events, calls, of, nodes } of proofs) {
    expect(calls).toMatchObject([
      { tool: "helper", status: "ok" },
      did.find(({ input }) => `outer${input.n}` === events[0].input),
    ]);
    expect(of("tool_called")[1].parent_call_id).toBe(of("tool_called")[0].call_id);
    expect(nodes).toEqual(["inner ok", "outer ok"]);
    expect(of("message").map((message) => "parent_call_id" in message)).toEqual([false, true, true, false]);
  }
});

test("a call that a guardrail rejects is an error, and its sibling is not", async () => {
  const { options, only } = collector();
  const runner = withProof(
    new Runner(await scripted({ go: [calls(["draw", { n: 1 }], ["draw", { n: 2 }])] })),
    options,
  );
  const guard = async ({ toolCall }) => ({
    behavior: toolCall.arguments.includes("1") ? { type: "rejectContent", message: "no" } : { type: "allow" },
  });
  const did = [];
  await runner.run(
    new Agent({ name: "a", tools: [draw(did, { inputGuardrails: [{ name: "guard", run: guard }] })] }),
    "go",
  );
  expect((await only()).calls).toEqual([{ tool: "draw", input: { n: 1 }, status: "error", output: "no" }, did[0]]);
});

test("a tool that times out is an error", async () => {
  const { options, only } = collector();
  const runner = withProof(new Runner(await scripted({ go: [calls(["slow", { n: 1 }])] })), options);
  await runner.run(new Agent({ name: "a", tools: [act("slow", () => sleep(2000), { timeoutMs: 1 })] }), "go");
  expect((await only()).calls).toMatchObject([{ status: "error", output: expect.stringContaining("timed out") }]);
});

test.each(["break", "abort"])("a stream ended by %s is a failed run", async (how) => {
  const { options, eventually } = collector();
  const runner = withProof(new Runner(await scripted({ go: [calls(["slow", { n: 1 }])] })), options);
  const controller = new AbortController();
  const agent = new Agent({ name: "a", tools: [act("slow", () => sleep(200))] });
  for await (const _ of await runner.run(agent, "go", { stream: true, signal: controller.signal })) {
    if (how === "break") break;
    controller.abort();
  }
  expect((await eventually()).header.status).toBe("failed");
});

/** Runs an agent whose model gives these items, and then says "Done.". */
async function proofAfter(items, settings, then = (result) => result) {
  const { options, all, warnings } = collector();
  const done = {
    type: "message",
    role: "assistant",
    status: "completed",
    content: [{ type: "output_text", text: "Done." }],
  };
  const turns = [items.map((item, index) => ({ callId: `c${index}`, status: "completed", ...item }))];
  const model = { getResponse: async () => ({ usage: new Usage(), output: turns.shift() ?? [done] }) };
  const agent = new Agent({ name: "a", model, ...settings });
  const runner = withProof(new Runner({ tracingDisabled: true }), options);
  const result = await then(await runner.run(agent, "go"), (state) => runner.run(agent, state));
  expect(result.finalOutput).toBe("Done.");
  const proof = (await all()).at(-1);
  return { ...proof, warnings, statuses: proof.calls.map(({ status }) => status) };
}

describe("the SDK's own tools", () => {
  const command = (text) => ({ type: "shell_call", action: { commands: [text] } });
  const exited = (exitCode) => [{ stdout: "", stderr: "", outcome: { type: "exit", exitCode } }];
  const shell = { run: async ({ commands: [text] }) => ({ output: exited(JSON.parse(text)) }) };

  test("a shell call fails if the shell throws or a command does not exit 0", async () => {
    const { calls, statuses } = await proofAfter(["0", "3", "throws"].map(command), { tools: [shellTool({ shell })] });
    expect(statuses).toEqual(["ok", "error", "error"]);
    expect(calls[1]).toMatchObject({ tool: "shell", input: { commands: ["3"] }, output: exited(3) });
  });

  test("a shell call that is not approved is an error", async () => {
    const tools = [shellTool({ shell, needsApproval: true })];
    const { calls } = await proofAfter([command("0")], { tools }, ({ state, interruptions }, resume) => {
      state.reject(interruptions[0]);
      return resume(state);
    });
    expect(calls).toMatchObject([{ tool: "shell", input: { commands: ["0"] }, status: "error" }]);
  });

  test("calls that the provider ran have their arguments and outcome", async () => {
    const providerData = { type: "mcp_call", name: "find", arguments: "{}", error: "down" };
    const { calls } = await proofAfter(
      [
        command("3"),
        { type: "shell_call_output", callId: "c0", output: exited(3) },
        { type: "hosted_tool_call", name: "mcp_call", providerData },
      ],
      { tools: [shellTool({ environment: { type: "container_auto" } })] },
    );
    expect(calls).toEqual([
      { tool: "shell", input: { commands: ["3"] }, status: "error", output: exited(3) },
      { tool: "mcp_call", input: providerData, status: "error", output: "down" },
    ]);
  });

  test("a patch fails if its editor throws or says so", async () => {
    const editor = {
      createFile: async () => {},
      updateFile: async () => ({ status: "failed", output: "no such line" }),
      deleteFile: () => Promise.reject(new Error("read-only")),
    };
    const patch = (verb) => ({ type: "apply_patch_call", operation: { type: `${verb}_file`, path: "a", diff: "+a" } });
    const tools = [applyPatchTool({ editor })];
    const { statuses } = await proofAfter(["create", "update", "delete"].map(patch), { tools });
    expect(statuses).toEqual(["ok", "error", "error"]);
    expect(tools[0].editor).toBe(editor);
  });

  test("the computer's actions are all recorded, and fail if one throws", async () => {
    const computer = {
      environment: "browser",
      dimensions: [1, 1],
      screenshot: async () => "iVBORw0KGgoAAAANSUhEUg==",
      ...Object.fromEntries(
        ["click", "doubleClick", "drag", "keypress", "move", "scroll", "wait"].map((name) => [name, nothing]),
      ),
      type: () => Promise.reject(new Error("no keyboard")),
    };
    const actions = [{ type: "wait" }, { type: "type", text: "a" }];
    const { calls } = await proofAfter(
      [
        { type: "computer_call", action: actions[0] },
        { type: "computer_call", actions },
      ],
      { tools: [computerTool({ computer })] },
    );
    expect(calls).toMatchObject([
      { input: actions[0], status: "ok" },
      { input: actions, status: "error" },
    ]);
  });
});

test("an MCP tool that answers with isError is an error", async () => {
  const server = new MCPServerStdio({
    command: process.execPath,
    args: [join(root, "node_modules/.bin/mcp-server-everything")],
  });
  await server.connect();
  onTestFinished(() => server.close());
  const echo = (message) => ({ type: "function_call", name: "echo", arguments: JSON.stringify({ message }) });
  expect((await proofAfter([echo(1), echo("hi")], { mcpServers: [server] })).statuses).toEqual(["error", "ok"]);
});

test("an agent that a guardrail runs neither ends the guarded one nor lends it its model", async () => {
  const { options, only } = collector();
  const config = await scripted({ go: [() => sleep(100, calls(["missing", {}]))], check: [{ text: "Fine." }] });
  const execute = async () => {
    await sleep(20);
    await new Runner(config).run(new Agent({ name: "guard", model: "small" }), "check");
    return { tripwireTriggered: false };
  };
  const agent = new Agent({ name: "a", tools: [draw([])], inputGuardrails: [{ name: "guard", execute }] });
  await expect(withProof(new Runner(config), options).run(agent, "go")).rejects.toThrow("missing");
  const { nodes, of } = await only();
  expect(nodes).toEqual(["guard ok", "a error"]);
  expect(
    of("message")
      .map(({ model }) => model)
      .sort(),
  ).toEqual(["scripted-1", "small"]);
});

test("where the adapter cannot follow, the agent goes on and the proof is not completed", async () => {
  const did = [];
  const { header, warnings } = await proofAfter([{ type: "function_call", name: "draw", arguments: '{"n":1}' }], {
    tools: [Object.freeze(draw(did))],
  });
  expect([did.length, header.status, warnings]).toEqual([1, "failed", [expect.stringContaining("missed")]]);
});

test("a second copy of the SDK, and a version without the inner methods, are refused", () => {
  const copy = createRequire(import.meta.url)("@openai/agents");
  for (const target of [copy.run, new copy.Runner()]) expect(() => withProof(target)).toThrow("not required");
  const { setCurrentAgentSpan } = RunState.prototype;
  onTestFinished(() => void Object.assign(RunState.prototype, { setCurrentAgentSpan }));
  delete RunState.prototype.setCurrentAgentSpan;
  expect(() => withProof(run)).toThrow("has no setCurrentAgentSpan");
});
