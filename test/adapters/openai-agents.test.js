import { createRequire } from "node:module";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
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
  webSearchTool,
  withTrace,
} from "@openai/agents";
import { withProof } from "runproof/openai-agents";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { startMock } from "../support/agents/mock-model.js";
import { collector, expectRewrapped } from "../support/frameworks.js";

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

const done = {
  type: "message",
  role: "assistant",
  status: "completed",
  content: [{ type: "output_text", text: "Done." }],
};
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
    args: [createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js")],
  });
  await server.connect();
  onTestFinished(() => server.close());
  const echo = (message) => ({ type: "function_call", name: "echo", arguments: JSON.stringify({ message }) });
  expect((await proofAfter([echo(1), echo("hi")], { mcpServers: [server] })).statuses).toEqual(["error", "ok"]);
});

test("an agent that a guardrail runs neither ends the guarded one nor lends it its model", async () => {
  const { options, only } = collector();
  const config = await scripted({ go: [() => sleep(100, calls(["missing", {}]))], check: [{ text: "Fine." }] });
  const guard = new Agent({ name: "guard", model: "small" });
  const execute = async () => {
    await sleep(20);
    await new Runner(config).run(guard, "check");
    return { tripwireTriggered: false };
  };
  const agent = new Agent({ name: "a", tools: [draw([])], inputGuardrails: [{ name: "guard", execute }] });
  const runner = withProof(new Runner(config), { ...options, agents: [guard] });
  await expect(runner.run(agent, "go")).rejects.toThrow("missing");
  const { nodes, of } = await only();
  expect(nodes).toEqual(["guard ok", "a error"]);
  expect(
    of("message")
      .map(({ model }) => model)
      .sort(),
  ).toEqual(["scripted-1", "small"]);
});

const calling = (name, args) => ({ type: "function_call", callId: "c0", name, arguments: JSON.stringify(args) });
const search = { type: "hosted_tool_call", id: "w0", name: "web_search_call", status: "completed", output: "found" };

/** Gives these items to a new conversation, and then says "Done.". Its state is private, as a real model's is. */
class Says {
  #items;
  constructor(...items) {
    this.#items = items;
  }
  async getResponse({ input }) {
    await sleep(Math.random() * 5);
    return { usage: new Usage(), output: input.length === 1 ? structuredClone(this.#items) : [done] };
  }
}

const asTool = (agent, more) => agent.asTool({ toolName: "helper", toolDescription: "helps", ...more });
const asking = (helper) =>
  new Agent({ name: "outer", model: new Says(calling("helper", { input: "x" })), tools: [helper] });
const untraced = (options, config) => withProof(new Runner({ tracingDisabled: true, ...config }), options);
const outcomes = (proof) =>
  proof
    .of("tool_called")
    .map(({ tool, seq }) => `${tool} ${proof.of("tool_result").find(({ call_seq }) => call_seq === seq)?.status}`);

describe("an agent inside a tool", () => {
  test.each([true, false])("has its failed, refused and hosted calls recorded, with tracing: %s", async (tracing) => {
    const { options, only } = collector();
    setTracingDisabled(!tracing);
    const model = new Says(search, calling("crash", { n: 1 }), { ...calling("missing", {}), callId: "c1" });
    const inner = new Agent({ name: "inner", model, tools: [act("crash", () => Promise.reject(new Error("boom")))] });
    const runner = withProof(new Runner({ toolNotFoundBehavior: "return_error_to_model" }), options);
    await runner.run(asking(asTool(inner)), "go");
    expect(outcomes(await only())).toEqual(["helper ok", "web_search_call ok", "crash error", "missing error"]);
  });

  test.each(["approve", "reject"])("awaits approval, and a state that was stored shows: %s", async (answer) => {
    const { options, all, warnings } = collector();
    const model = new Says({ ...calling("draw", { n: 1 }), callId: "c1" });
    const agent = asking(asTool(new Agent({ name: "inner", model, tools: [draw([], { needsApproval: true })] })));
    const state = await RunState.fromString(agent, (await untraced(options).run(agent, "go")).state.toString());
    state[answer](state.getInterruptions()[0]);
    await untraced(options).run(agent, state);
    const [first, second] = await all();
    expect([outcomes(first), first.outputs.pending, warnings]).toMatchObject([["helper ok"], [{ tool: "draw" }], []]);
    expect(outcomes(second)).toEqual(["helper ok", answer === "approve" ? "draw ok" : "draw error"]);
  });

  test.each([
    ["listed", "draw ok"],
    ["not listed", "draw undefined"],
  ])("that your own code runs, and that is %s, gives: %s", async (how, outcome) => {
    const { options, only } = collector();
    const config = await scripted({ go: [calls(["ask", { n: 1 }])], inside: [calls(["draw", { n: 2 }])] });
    const inner = new Agent({ name: "inner", tools: [draw([])] });
    const ask = act("ask", async () => (await new Runner(config).run(inner, "inside")).finalOutput);
    const runner = withProof(new Runner(config), { ...options, agents: how === "listed" ? [inner] : [] });
    await runner.run(new Agent({ name: "outer", tools: [ask] }), "go");
    expect(outcomes(await only())).toEqual(["ask ok", outcome]);
  });

  test("that cannot be found fails the proof, until it is listed", async () => {
    const { options, all, warnings } = collector();
    const inner = new Agent({ name: "inner", model: new Says(calling("draw", { n: 1 })), tools: [draw([])] });
    const agent = asking({ ...asTool(inner) });
    for (const agents of [[], [inner]]) await untraced({ ...options, agents }).run(agent, "go");
    const [first, second] = await all();
    expect([first.header.status, warnings]).toEqual(["failed", [expect.stringContaining('option "agents"')]]);
    expect([second.header.status, outcomes(second)]).toEqual(["completed", ["helper ok", "draw ok"]]);
  });

  test("that cannot be found is recorded from its spans, and is no gap on the run's model", async () => {
    const { options, only } = collector();
    const config = await scripted({ go: [calls(["helper", { input: "in" }])], in: [calls(["draw", { n: 1 }])] }, true);
    const helper = { ...asTool(new Agent({ name: "inner", tools: [draw([])] })) };
    await withProof(new Runner(config), options).run(new Agent({ name: "outer", tools: [helper] }), "go");
    expect(outcomes(await only())).toEqual(["helper ok", "draw ok"]);
  });

  test("whose hosted tools run on a provider of its own fails the proof", async () => {
    const { options, all, warnings } = collector();
    const runConfig = { modelProvider: { getModel: () => new Says(search, done) } };
    const inner = new Agent({ name: "inner", tools: [webSearchTool()] });
    await untraced(options).run(asking(asTool(inner, { runConfig })), "go");
    expect([(await all())[0].header.status, warnings]).toEqual(["failed", [expect.stringContaining("hosted tools")]]);
  });
});

test("a hosted call is kept when the next request fails, and once when a model passes its request on", async () => {
  const { options, only } = collector();
  const real = new Says(search, calling("draw", { n: 1 }));
  const getResponse = (request) =>
    request.input.length > 1 ? Promise.reject(new Error("down")) : real.getResponse(request);
  const agent = new Agent({ name: "a", model: { getResponse }, tools: [draw([])] });
  await expect(untraced(options, { model: real }).run(agent, "go")).rejects.toThrow("down");
  expect(outcomes(await only())).toEqual(["web_search_call ok", "draw ok"]);
});

test("recorded and plain runs share an agent at once, and leave its model and provider as they were", async () => {
  const { options, all, warnings } = collector();
  const model = new Says(calling("whose", { n: 0 }));
  const whose = act("whose", async (_, { context }) => {
    await sleep(Math.random() * 10);
    if (context % 3 === 0) throw new Error("no");
    return context;
  });
  const agent = new Agent({ name: "a", model: "named", tools: [whose] });
  const modelProvider = { getModel: () => model };
  const { getModel } = modelProvider;
  const plain = new Runner({ modelProvider, tracingDisabled: true });
  const runners = [withProof(plain, options), plain];
  await Promise.all(Array.from({ length: 24 }, (_, n) => runners[n % 2].run(agent, `${n}`, { context: n })));
  const proofs = await all();
  expect([proofs.length, warnings]).toEqual([12, []]);
  for (const { events, calls, of } of proofs) {
    const n = Number(events[0].input);
    expect(calls).toMatchObject([n % 3 === 0 ? { status: "error" } : { status: "ok", output: n }]);
    expect(of("message")).toMatchObject([{ model: "named" }, { model: "named" }]);
  }
  expect([Reflect.ownKeys(model), modelProvider.getModel]).toEqual([[], getModel]);
});

test("what a plain run's tool does never goes to a call that a guardrail rejected in a recorded one", async () => {
  const { options, all } = collector();
  const turn = {
    getResponse: async ({ input }) => ({
      usage: new Usage(),
      output: [input.length > 1 ? done : calling("whose", { n: 0 })],
    }),
  };
  // The two calls start in one turn of the event loop, with each small lag between them.
  for (let lag = 0; lag < 4; lag++) {
    let [waiting, release] = [0];
    const both = new Promise((resolve) => (release = resolve));
    async function guard({ context: { context } }) {
      if (++waiting === 2) release();
      await both;
      if (context === "recorded") return { behavior: { type: "rejectContent", message: "no" } };
      for (let tick = 0; tick < lag; tick++) await null;
      return { behavior: { type: "allow" } };
    }
    const whose = act("whose", async (_, { context }) => context, {
      inputGuardrails: [{ name: "g", run: guard }],
      // Holds back the end of the rejected call until the other has its result.
      customDataExtractor: () => setImmediate(),
    });
    const agent = new Agent({ name: "a", model: turn, tools: [whose] });
    const plain = new Runner({ tracingDisabled: true });
    await Promise.all([
      withProof(plain, options).run(agent, "go", { context: "recorded" }),
      plain.run(agent, "go", { context: "plain" }),
    ]);
  }
  for (const { calls } of await all()) expect(calls).toMatchObject([{ status: "error", output: "no" }]);
});

test("the user's trace processors get the spans that they did before", async () => {
  const { options } = collector();
  setTracingDisabled(false);
  const crash = act("crash", () => Promise.reject(new Error("boom")));
  const agent = asking(
    asTool(new Agent({ name: "inner", model: new Says(calling("crash", { n: 1 })), tools: [crash] })),
  );
  async function traced(runner) {
    spans.length = 0;
    await runner.run(agent, "go");
    return spans.map(({ spanData, error, parentId }) => [
      spanData,
      error,
      spans.findIndex(({ spanId }) => spanId === parentId),
    ]);
  }
  const plain = await traced(new Runner());
  expect(plain.some(([, error]) => error)).toBe(true);
  expect(await traced(withProof(new Runner(), options))).toEqual(plain);
});

test("the trace's metadata, group and workflow are the run's", async () => {
  const { options, all } = collector();
  setTracingDisabled(false);
  const agent = new Agent({ name: "a", model: new Says(done) });
  await untraced(options, { traceMetadata: { user: "u7" }, groupId: "chat", workflowName: "Desk" }).run(agent, "go");
  await withTrace("Around", () => withProof(run, options)(agent, "go"), { groupId: "g", metadata: { request: "r1" } });
  await untraced(options).run(agent, "go");
  expect((await all()).map(({ events }) => events[0].metadata)).toEqual([
    { user: "u7", group_id: "chat", workflow_name: "Desk" },
    { request: "r1", group_id: "g", workflow_name: "Around" },
    undefined,
  ]);
});

test("where the adapter cannot follow, the agent goes on and the proof is not completed", async () => {
  const did = [];
  const { header, warnings } = await proofAfter([{ type: "function_call", name: "draw", arguments: '{"n":1}' }], {
    tools: [Object.freeze(draw(did))],
  });
  expect([did.length, header.status, warnings]).toEqual([1, "failed", [expect.stringContaining("missed")]]);
});

test("a second copy of the SDK is refused", () => {
  const copy = createRequire(import.meta.url)("@openai/agents");
  for (const target of [copy.run, new copy.Runner()]) expect(() => withProof(target)).toThrow("not required");
});

test("a runner or `run` that is wrapped again leaves one proof", async () => {
  const call = { type: "function_call", callId: "c0", name: "draw", arguments: '{"n":1}' };
  const getResponse = async ({ input }) => ({ output: [input.length > 1 ? done : call], usage: new Usage() });
  const agent = new Agent({ name: "drawer", model: { getResponse }, tools: [draw([])] });
  const input = [{ role: "user", content: "go" }];
  await expectRewrapped(withProof, new Runner(), (wrapped) => wrapped.run(agent, input));
  await expectRewrapped(withProof, run, (wrapped) => wrapped(agent, input));
});
