import { ToolMessage } from "@langchain/core/messages";
import { RunCollectorCallbackHandler } from "@langchain/core/tracers/run_collector";
import { Command, END, InMemoryStore, MemorySaver } from "@langchain/langgraph";
import { createAgent, createMiddleware, humanInTheLoopMiddleware, tool, toolRetryMiddleware } from "langchain";
import { withProof } from "runproof/langgraph";
import { expect, test } from "vitest";
import { z } from "zod";
import { collector, expectRewrapped } from "../support/frameworks.js";
import { drain, Scripted } from "../support/langchain.js";

const act = (name, work) => tool(work, { name, description: name, schema: z.object({ n: z.number() }) });
const echo = act("echo", ({ n }) => `said ${n}`);
const echoing = (numbers, more) =>
  createAgent({ model: new Scripted(numbers.map((n) => ["echo", { n }])), tools: [echo], ...more });
const go = { messages: ["go"] };
const thread = { configurable: { thread_id: "t" } };
const byNumber = (calls) => calls.toSorted((a, b) => a.input.n - b.input.n);

const WAYS = {
  invoke: (agent) => agent.invoke(go),
  stream: (agent) => drain(agent.stream(go, { streamMode: ["messages", "updates"] })),
  withConfig: (agent) =>
    agent
      .withConfig({ tags: ["x"] })
      .withConfig({ tags: ["y"] })
      .invoke(go),
  graph: (agent) => agent.graph.invoke(go),
  "streamEvents v2": (agent) => drain(agent.streamEvents(go, { version: "v2" })),
  "streamEvents v3": async (agent) => {
    const run = await agent.streamEvents(go, { version: "v3" });
    // LangChain 1.5.0 leaves a failed call's promise unhandled.
    for await (const { output } of run.toolCalls) output.catch(() => {});
    await drain(run);
  },
};

test.each([...Object.keys(WAYS).map((way) => [way, "v2"]), ["invoke", "v1"]])(
  "%s of a %s agent records what its tools did",
  async (way, version) => {
    const { options, only } = collector();
    const model = new Scripted([
      ["echo", { n: 1 }],
      ["crash", { n: 2 }],
      ["missing", { n: 3 }],
      ["echo", { n: "4" }],
    ]);
    const tools = [echo, act("crash", () => Promise.reject(new Error("boom")))];
    await WAYS[way](withProof(createAgent({ model, tools, version }), options));
    const proof = await only();
    // Older versions tell the model of invalid arguments as if that were a result.
    const isMarked = (await echoing(["x"]).invoke(go)).messages[2].status === "error";
    const invalid = isMarked && { status: "error", output: expect.stringContaining("expected schema") };
    expect(byNumber(proof.calls)).toEqual([
      { tool: "echo", input: { n: 1 }, status: "ok", output: "said 1" },
      { tool: "crash", input: { n: 2 }, status: "error", output: { name: "Error", message: "boom" } },
      { tool: "missing", input: { n: 3 }, status: "error", output: expect.stringContaining("not a valid tool") },
      { tool: "echo", input: { n: "4" }, ...invalid },
    ]);
    expect(proof.of("message")).toMatchObject([{ model: "scripted-1" }, { text: "Done." }]);
    expect(proof.of("decision").at(-1)).toMatchObject({ node: "model_request", choice: END });
    expect(proof.outputs.messages).toHaveLength(7);
  },
);

test("middleware is a node, and a call is recorded as it ran, or as middleware answered it", async () => {
  const { options, only } = collector();
  const answer = ({ id }, status) => new ToolMessage({ content: "no", tool_call_id: id, status });
  const guard = createMiddleware({
    name: "guard",
    beforeModel: () => {},
    wrapToolCall({ toolCall, ...request }, next) {
      if (toolCall.args.n === 1) return next({ ...request, toolCall: { ...toolCall, args: { n: 0 } } });
      return answer(toolCall, toolCall.args.n === 2 ? "error" : undefined);
    },
  });
  await withProof(echoing([1, 2, 3], { middleware: [guard] }), options).invoke(go);
  const { calls, nodes } = await only();
  expect(nodes[0]).toBe("guard.before_model ok");
  expect(byNumber(calls)).toEqual([
    { tool: "echo", input: { n: 0 }, status: "ok", output: "said 0" },
    { tool: "echo", input: { n: 2 }, status: "error", output: "no" },
    { tool: "echo", input: { n: 3 } },
  ]);
});

test("a call that middleware stops by throwing is an error", async () => {
  const { options, only } = collector();
  const middleware = [createMiddleware({ name: "guard", wrapToolCall: () => Promise.reject(new Error("forbidden")) })];
  await expect(withProof(echoing([1], { middleware }), options).invoke(go)).rejects.toThrow("forbidden");
  expect((await only()).calls).toMatchObject([{ tool: "echo", status: "error", output: { message: "forbidden" } }]);
});

test("each attempt of a retried tool is a call", async () => {
  const { options, only } = collector();
  let attempts = 0;
  const tools = [act("echo", async () => (attempts++ ? "up" : Promise.reject(new Error("down"))))];
  const middleware = [toolRetryMiddleware({ initialDelayMs: 1, jitter: false })];
  await withProof(echoing([1], { tools, middleware }), options).invoke(go);
  const { of } = await only();
  expect([of("tool_called").length, of("tool_result").map(({ status }) => status)]).toEqual([2, ["error", "ok"]]);
});

test.each([
  [{ type: "approve" }, { input: { n: 1 }, status: "ok" }],
  [
    { type: "edit", editedAction: { name: "echo", args: { n: 2 } } },
    { input: { n: 2 }, status: "ok" },
  ],
  [
    { type: "reject", message: "no" },
    { input: { n: 1 }, status: "error" },
  ],
])("a call awaits a person in one proof, and the next shows: %o", async (decision, call) => {
  const { options, all, warnings } = collector();
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { echo: true } })];
  const agent = withProof(echoing([1], { middleware, checkpointer: new MemorySaver() }), options);
  await agent.invoke(go, thread);
  await agent.invoke(new Command({ resume: { decisions: [decision] } }), thread);
  const [first, second] = await all();
  expect(first).toMatchObject({
    calls: [],
    outputs: { __interrupt__: [{ value: { actionRequests: [{ name: "echo" }] } }] },
  });
  expect([second.calls, warnings]).toMatchObject([[call], []]);
  expect(second.of("memory_op")[0].key).toEqual(first.of("memory_op").at(-1).key);
});

test.each(["v1", "v2"])("an agent in a tool of a %s agent joins the proof, beside a refused call", async (version) => {
  const { options, only } = collector();
  const inner = withProof(echoing([1]), options);
  const ask = act("ask", async () => (await inner.invoke(go)).messages.at(-1).content);
  const model = new Scripted([
    ["ask", { n: 0 }],
    ["missing", { n: 2 }],
  ]);
  await withProof(createAgent({ model, tools: [ask], version }), options).invoke(go);
  const { of } = await only();
  expect(byNumber(of("tool_called")).map(({ tool, parent_call_id }) => [tool, parent_call_id])).toEqual([
    ["ask", undefined],
    ["echo", "c0"],
    ["missing", undefined],
  ]);
});

test("concurrent runs each have their own metadata, and a store that was set afterwards", async () => {
  const { options, all } = collector();
  const note = act("echo", (_, { store, metadata }) => store.put(["users"], metadata.user, {}));
  const plain = Object.assign(echoing([1], { tools: [note] }), { store: new InMemoryStore() });
  const agent = withProof(plain, options).withConfig({ tags: ["desk"] });
  await Promise.all(["a", "b", "c"].map((user) => agent.invoke(go, { metadata: { user } })));
  const proofs = await all();
  expect(proofs.map(({ events }) => events[0].metadata.user).sort()).toEqual(["a", "b", "c"]);
  for (const { events, of } of proofs) {
    const [{ key }] = of("memory_op");
    expect([events[0].metadata, events[0].tags]).toEqual([{ user: key[1] }, ["desk"]]);
  }
});

test("a tracer gets the runs that it did before, and the original agent stays unrecorded", async () => {
  const { options, only } = collector();
  const shape = ({ name, tags, extra, child_runs }) => [name, tags, Object.keys(extra.metadata), child_runs.map(shape)];
  async function traced(agent) {
    const tracer = Object.assign(new RunCollectorCallbackHandler(), { awaitHandlers: true });
    await agent.invoke(go, { callbacks: [tracer], tags: ["given"] });
    return tracer.tracedRuns.map(shape);
  }
  const agent = echoing([1]);
  const plain = await traced(agent);
  expect(JSON.stringify(plain)).toContain("echo");
  expect(await traced(withProof(agent, options))).toEqual(plain);
  expect(await traced(agent)).toEqual(plain);
  await only();
});

/** An agent whose one tool does `work`. */
const delegating = (work) =>
  createAgent({ model: new Scripted([["delegate", { n: 0 }]]), tools: [act("delegate", work)] });

test("a wrapped agent in a tool has a proof of its own if it is given other callbacks", async () => {
  const { options, all } = collector();
  const inner = withProof(echoing([1]), options);
  await withProof(
    delegating(() => inner.invoke(go, { callbacks: [] }).then(() => "done")),
    options,
  ).invoke(go);
  expect((await all()).map(({ calls }) => calls)).toMatchObject([[{ tool: "echo" }], [{ tool: "delegate" }]]);
});

test.each([
  ["cancels", (stream) => stream.next().then(() => stream.return())],
  ["stops reading", (stream) => stream.next()],
])("the proof is sealed although a tool %s a wrapped agent's stream", async (_, leave) => {
  const { options, eventually } = collector();
  const inner = withProof(echoing([1, 2, 3, 4, 5]), options);
  const outer = delegating(async () => void (await leave(await inner.stream(go))));
  await withProof(outer, options).invoke(go);
  expect((await eventually()).header.status).toBe("completed");
});

/** Runs an agent whose tool leaves another waiting in the background, and gives what lets that one finish. */
async function leaveRunning(wrap, options) {
  let begun, release, job;
  const waiting = new Promise((resolve) => (begun = resolve));
  const released = new Promise((resolve) => (release = resolve));
  const wait = createMiddleware({ name: "wait", beforeAgent: () => begun() ?? released });
  const outer = delegating(() => {
    job = wrap(echoing([1], { middleware: [wait] })).invoke(go);
    return waiting.then(() => "queued");
  });
  await withProof(outer, options).invoke(go);
  return () => release() ?? job;
}

test("a wrapped agent that is left running stays in the proof, without delaying the caller", async () => {
  const { options, only } = collector();
  const finish = await leaveRunning((agent) => withProof(agent, options), options);
  await finish();
  const proof = await only();
  expect(proof.header.status).toBe("completed");
  expect(proof.of("tool_result")).toMatchObject([{ output: "queued" }, { tool: "echo", output: "said 1" }]);
});

test("an unwrapped agent that is left running makes the proof failed", async () => {
  const { options, only } = collector();
  const warnings = [];
  const finish = await leaveRunning((agent) => agent, { ...options, onWarning: (text) => warnings.push(text) });
  await finish();
  expect((await only()).header.status).toBe("failed");
  expect(warnings[0]).toContain("still running");
});

test.each([
  ["an agent", () => echoing([1])],
  ["a graph", () => echoing([1]).graph],
])("%s that is wrapped again leaves one proof", (_, plain) =>
  expectRewrapped(withProof, plain(), (wrapped) => wrapped.withConfig({}).invoke(go)),
);
