import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import { tool } from "@langchain/core/tools";
import {
  Annotation,
  Command,
  END,
  InMemoryStore,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  Send,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { withProof } from "runproof/langgraph";
import { expect, test } from "vitest";
import { z } from "zod";
import { collector } from "../support/frameworks.js";
import { drain, Scripted } from "../support/langchain.js";

const State = Annotation.Root({ log: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }) });
const says = (word) => () => ({ log: [word] });
const single = (node, options) => new StateGraph(State).addNode("work", node, options).addEdge(START, "work");
const thread = { configurable: { thread_id: "t" } };

const schema = z.object({ n: z.number() });

const WAYS = {
  invoke: (graph, input) => graph.invoke(input),
  stream: (graph, input) => drain(graph.stream(input, { streamMode: ["messages", "updates"] })),
  batch: (graph, input) => graph.batch([input]),
  withConfig: (graph, input) => graph.withConfig({ tags: ["x"] }).invoke(input),
  pipe: (graph, input) =>
    drain(
      RunnableLambda.from((same) => same)
        .pipe(graph)
        .stream(input),
    ),
  "streamEvents v2": (graph, input) => drain(graph.streamEvents(input, { version: "v2" })),
  "streamEvents v3": (graph, input) => drain(graph.streamEvents(input, { version: "v3" })),
};

test.each(
  Object.keys(WAYS).flatMap((way) => [
    [way, "v1"],
    [way, "v2"],
  ]),
)("%s of a %s agent records what its tools did", async (way, version) => {
  const { options, only } = collector();
  const did = [];
  const act = (name, work) =>
    tool(
      async (input) => {
        const entry = { tool: name, input };
        did.push(entry);
        return work(input, entry);
      },
      { name, description: name, schema },
    );
  const tools = [
    act("draw", (_, entry) => Object.assign(entry, { status: "ok", output: `drew ${Math.random()}` }).output),
    act("crash", (_, entry) => {
      Object.assign(entry, { status: "error", output: { name: "Error", message: "boom" } });
      throw new Error("boom");
    }),
  ];
  const llm = new Scripted([
    ["draw", { n: 1 }],
    ["draw", { n: 2 }],
    ["crash", { n: 3 }],
    ["missing", { n: 4 }],
    ["draw", { n: "x" }],
  ]);
  await WAYS[way](withProof(createReactAgent({ llm, tools, version }), options), { messages: ["go"] });

  const proof = await only();
  expect(did).toHaveLength(3);
  expect(proof.calls).toHaveLength(5);
  expect(proof.calls).toEqual(
    expect.arrayContaining([
      ...did,
      { tool: "missing", input: { n: 4 }, status: "error", output: expect.stringContaining("not found") },
      { tool: "draw", input: { n: "x" }, status: "error", output: expect.stringContaining("expected schema") },
    ]),
  );
  const usage = { input_tokens: 6, output_tokens: 2, cache_read_tokens: 4 };
  expect(proof.of("message")).toMatchObject([
    { model: "scripted-1", usage },
    { text: "Done.", usage },
  ]);
  expect(proof.of("decision").at(-1)).toMatchObject({ node: "agent", choice: END });
  expect(proof.header).toMatchObject({ runtime: "langgraph", status: "completed" });
  expect(proof.outputs.messages).toHaveLength(8);
});

test("edges, Sends and Commands are decisions, and a node's own runnables are not", async () => {
  const { options, only } = collector();
  const graph = new StateGraph(State)
    .addNode("plan", RunnableLambda.from(says("plan")))
    .addNode("part", ({ n }) => ({ log: [n] }))
    .addNode("pick", () => new Command({ goto: "last" }), { ends: ["last"] })
    .addNode("last", says("last"))
    .addConditionalEdges(START, () => "yes", { yes: "plan" })
    .addConditionalEdges("plan", () => [1, 2].map((n) => new Send("part", { n })))
    .addEdge("part", "pick");
  const state = await withProof(graph.compile(), options).invoke({});
  const proof = await only();
  expect(proof.of("decision").map(({ node, choice, reason }) => [node, choice, reason])).toEqual([
    [START, "plan", "conditional edge"],
    ["plan", ["part", "part"], "conditional edge"],
    ["pick", "last", "Command"],
  ]);
  expect(proof.of("node_started").map(({ input }) => input?.n)).toEqual([undefined, 1, 2, undefined, undefined]);
  expect(proof.outputs).toEqual(state);
});

test.each(["as a node", "from a node"])("a wrapped subgraph run %s joins the outer proof", async (how) => {
  const { options, only } = collector();
  const save = async (_, { store }) => void (await store.put(["a"], "k", { v: 1 }));
  const inner = withProof(single(save).compile(), options);
  const outer = new StateGraph(State).addNode("sub", how === "as a node" ? inner : (state) => inner.invoke(state));
  await withProof(outer.addEdge(START, "sub").compile({ store: new InMemoryStore() }), options).invoke({});
  const proof = await only();
  expect(proof.nodes).toEqual(["work ok", "sub ok"]);
  expect(proof.of("memory_op")).toHaveLength(1);
});

test("a Command to the parent graph is no error", async () => {
  const { options, only } = collector();
  const inner = single(() => new Command({ graph: Command.PARENT, goto: "next" })).compile();
  const outer = new StateGraph(State).addNode("sub", inner, { ends: ["next"] }).addNode("next", says("next"));
  await withProof(outer.addEdge(START, "sub").compile(), options).invoke({});
  const proof = await only();
  expect(proof.nodes).toEqual(["work ok", "sub ok", "next ok"]);
  expect(proof.of("decision")).toMatchObject([{ node: "sub", choice: "next" }]);
});

test("each attempt is a step, and the last error fails the run", async () => {
  const { options, only } = collector();
  const retryPolicy = { maxAttempts: 2, initialInterval: 1, jitter: false, logWarning: false };
  const graph = single(() => Promise.reject(new Error("down")), { retryPolicy }).compile();
  await expect(withProof(graph, options).invoke({})).rejects.toThrow("down");
  expect(await only()).toMatchObject({
    nodes: ["work error", "work error"],
    header: { status: "failed" },
    error: { message: "down" },
  });
});

test("an interrupt and its resume are two proofs, joined by a checkpoint", async () => {
  const { options, all } = collector();
  const graph = withProof(
    single(() => ({ log: [interrupt("sure?")] })).compile({ checkpointer: new MemorySaver() }),
    options,
  );
  await graph.invoke({}, thread);
  const { config } = await graph.getState(thread);
  await graph.invoke(new Command({ resume: "yes" }), thread);
  const [first, second] = await all();
  expect(first).toMatchObject({ nodes: ["work interrupted"], outputs: { __interrupt__: [{ value: "sure?" }] } });
  expect(second).toMatchObject({ nodes: ["work ok"], outputs: { log: ["yes"] } });
  expect(first.of("memory_op").at(-1)).toMatchObject({ op: "checkpoint_write", key: config.configurable });
  expect(second.of("memory_op")[0]).toMatchObject({ op: "checkpoint_read", key: config.configurable });
});

test("concurrent runs keep their tools and store operations apart", async () => {
  const { options, all } = collector();
  const echo = tool(({ n }) => sleep(20 - 3 * n, { n }), { name: "echo", description: "echo", schema });
  const graph = single(async ({ log: [n] }, { store }) => {
    await store.put(["runs"], `${n}`, await echo.invoke({ n }));
    await store.get(["runs"], `${n}`);
    await store.delete(["runs"], `${n}`);
  }).compile({ store: new InMemoryStore() });
  await withProof(graph, options).batch([0, 1, 2, 3, 4].map((n) => ({ log: [n] })));
  const proofs = await all();
  expect(proofs).toHaveLength(5);
  for (const { outputs, calls, of } of proofs) {
    const [n] = outputs.log;
    const key = ["runs", `${n}`];
    expect(calls).toEqual([{ tool: "echo", input: { n }, status: "ok", output: { n } }]);
    expect(of("memory_op")).toMatchObject([
      { op: "write", key, value: { n } },
      { op: "read", key, value: { n } },
      { op: "delete", key },
    ]);
  }
});

test.each(["break", "cancel", "abort"])("a graph stopped by its stream's %s is a failed run", async (how) => {
  const { options, eventually } = collector();
  const graph = single(says("one"))
    .addNode("slow", () => sleep(300, {}))
    .addEdge("work", "slow");
  const controller = new AbortController();
  const stream = await withProof(graph.compile(), options).stream({}, { signal: controller.signal });
  if (how === "break") for await (const _ of stream) break;
  else if (how === "cancel") await stream.cancel();
  else {
    controller.abort();
    await expect(drain(stream)).rejects.toThrow();
  }
  const { header, nodes } = await eventually();
  // Older versions run a graph to its end when a reader breaks off.
  expect(header.status).toBe(how === "break" && nodes.includes("slow ok") ? "completed" : "failed");
});

test("the caller's callbacks hear what they did before, and the original graph stays unrecorded", async () => {
  const { options, only } = collector();
  async function heard(wrap) {
    const names = [];
    const listener = (who) => [{ awaitHandlers: true, handleChainStart: (...args) => names.push(`${who} ${args[7]}`) }];
    await wrap(
      single(says("a"))
        .compile()
        .withConfig({ callbacks: listener("bound") }),
    ).invoke({}, { callbacks: listener("given") });
    return names;
  }
  const plain = await heard((graph) => withProof(graph, options) && graph);
  expect(plain).toEqual(expect.arrayContaining(["bound work", "given work"]));
  expect(await heard((graph) => withProof(graph, options))).toEqual(plain);
  await only();
});

test("a file that exists is kept, and the proof goes to the store", async () => {
  const { options, paths, warnings, home } = collector();
  const graph = withProof(single(says("a")).compile(), { ...options, out: join(options.out, "one.json") });
  await graph.invoke({});
  await graph.invoke({});
  expect(paths).toEqual([join(options.out, "one.json"), expect.stringContaining(home)]);
  expect(warnings).toEqual([expect.stringContaining("store instead")]);
});

test("when recording fails the agent goes on, the user hears of it, and there is no proof", async () => {
  const { options, paths, warnings, home } = collector();
  const graph = single(() => {
    const journal = readdirSync(home, { recursive: true }).find((name) => name.endsWith(".journal"));
    writeFileSync(join(home, journal), "damaged\n");
    return { log: ["a"] };
  });
  expect(await withProof(graph.compile(), options).invoke({})).toEqual({ log: ["a"] });
  expect(warnings).toEqual([expect.stringContaining("could not seal")]);
  expect([paths, readdirSync(options.out)]).toEqual([[], []]);
});

test("a graph that is not compiled is refused", () => {
  expect(() => withProof(single(says("a")))).toThrow("compile()");
});

test("a search of the store and a list of its namespaces are recorded with what they found", async () => {
  const { options, only } = collector();
  const store = new InMemoryStore();
  await store.put(["notes"], "k", { v: 1 });
  const graph = single(async (_, config) => {
    await config.store.search(["notes"], { filter: { v: 1 } });
    // LangGraph's own batching cannot list, so a node has to reach behind it.
    await expect(config.store.listNamespaces()).rejects.toThrow("not implemented");
    await config.store.store.listNamespaces({ limit: 5 });
  });
  await withProof(graph.compile({ store }), options).invoke({});
  expect((await only()).of("memory_op")).toMatchObject([
    { op: "search", key: { namespacePrefix: ["notes"], filter: { v: 1 } }, value: [{ key: "k", value: { v: 1 } }] },
    { op: "list", key: { limit: 5 }, value: [["notes"]] },
  ]);
});

const decisionsOf = (proof) => proof.of("decision").map(({ node, choice, reason }) => [node, choice, reason]);

test("a node's edges are told from its own chains of the same name, and from each other", async () => {
  const { options, only } = collector();
  const lookalike = RunnableLambda.from(() => "left");
  const named = Object.assign(
    RunnableLambda.from(() => ["b"]),
    { name: "second" },
  ).withConfig({ runName: "renamed" });
  const graph = single(async () => ({ log: [await lookalike.invoke({})] }))
    .addNode("left", says("left"))
    .addNode("right", says("right"))
    .addConditionalEdges("work", () => true, { true: "right", false: "left" })
    .addConditionalEdges("work", named, { a: "left", b: END })
    .addConditionalEdges("right", () => []);
  expect(await withProof(graph.compile(), options).invoke({})).toEqual({ log: ["left", "right"] });
  expect(decisionsOf(await only())).toEqual([
    ["work", "right", "conditional edge"],
    ["work", END, "conditional edge"],
    ["right", [], "conditional edge"],
  ]);
});

test.each([
  ["as a node", (inner) => inner, true],
  ["wrapped, from a node", (inner) => (state) => withProof(inner).invoke(state), true],
  ["unwrapped, from a node", (inner) => (state) => inner.invoke(state), false],
])("the edges of a subgraph run %s are read by its own builder or not at all", async (_, nodeOf, seen) => {
  const { options, only } = collector();
  const routed = (node, to) =>
    single(node)
      .addNode(to, says(to))
      .addConditionalEdges("work", () => "on", { on: to })
      .compile();
  await withProof(routed(nodeOf(routed(says("a"), "in")), "out"), options).invoke({});
  expect(decisionsOf(await only()).map(([, choice]) => choice)).toEqual(seen ? ["in", "out"] : ["out"]);
});

test("the edge after a subgraph's Command is a decision, and no step", async () => {
  const { options, only } = collector();
  const inner = single(() => new Command({ graph: Command.PARENT, goto: "next" })).compile();
  const outer = new StateGraph(State)
    .addNode("sub", inner, { ends: ["next"] })
    .addNode("next", says("next"))
    .addConditionalEdges("sub", () => END);
  await withProof(outer.addEdge(START, "sub").compile(), options).invoke({});
  const proof = await only();
  expect(proof.nodes).toEqual(["work ok", "sub ok", "next ok"]);
  expect(decisionsOf(proof)).toEqual([
    ["sub", "next", "Command"],
    ["sub", END, "conditional edge"],
  ]);
});

test("a call that runs in one node and is answered in another is recorded once", async () => {
  const { options, only } = collector();
  const echo = tool(({ n }) => `${n}`, { name: "echo", description: "echo", schema });
  const call = { type: "tool_call", id: "c", name: "echo", args: { n: 1 } };
  const answers = [];
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("run", async () => void answers.push(await echo.invoke(call)))
    .addNode("tell", () => ({ messages: answers }))
    .addEdge(START, "run")
    .addEdge("run", "tell");
  await withProof(graph.compile(), options).invoke({ messages: [new AIMessage({ content: "", tool_calls: [call] })] });
  expect((await only()).calls).toEqual([{ tool: "echo", input: { n: 1 }, status: "ok", output: "1" }]);
});

test("the config's metadata, tags and thread are the run's, with secrets masked", async () => {
  const { options, only } = collector();
  const compiled = single(says("a")).compile();
  const graph = withProof(compiled.withConfig({ tags: ["bound"], metadata: { service: "desk" } }), options);
  const secret = `ghp_${"a1B2c3".repeat(6)}`;
  await graph.invoke({}, { ...thread, tags: ["given"], metadata: { user: "u7", token: secret } });
  const [{ metadata, tags }] = (await only()).events;
  expect(metadata).toEqual({ thread_id: "t", service: "desk", user: "u7", token: expect.not.stringContaining(secret) });
  expect(tags).toEqual(["bound", "given"]);
});

test("an onWarning that throws does not reach the agent", async () => {
  const { options, paths } = collector();
  const onWarning = () => expect.unreachable();
  const graph = withProof(single(says("a")).compile(), { ...options, out: join(options.out, "one.json"), onWarning });
  for (const _ of [1, 2]) expect(await graph.invoke({})).toEqual({ log: ["a"] });
  expect(paths).toHaveLength(2);
});

test("a tool that answers with a Command has its message's status", async () => {
  const { options, only } = collector();
  const answer = ({ n }, { toolCall }) => {
    const message = new ToolMessage({ content: "said", tool_call_id: toolCall.id, status: n ? "error" : "success" });
    return new Command({ update: { messages: [message] } });
  };
  const tools = [tool(answer, { name: "answer", description: "answer", schema })];
  const llm = new Scripted([0, 1].map((n) => ["answer", { n }]));
  await withProof(createReactAgent({ llm, tools }), options).invoke({ messages: ["go"] });
  expect((await only()).calls.map(({ input, status }) => [input.n, status])).toEqual([
    [0, "ok"],
    [1, "error"],
  ]);
});
