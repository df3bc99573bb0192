import { setTimeout as sleep } from "node:timers/promises";
import {
  Agent,
  OpenAIProvider,
  Runner,
  run,
  setDefaultModelProvider,
  setTraceProcessors,
  setTracingDisabled,
  tool,
} from "@openai/agents";
import { withProof } from "runproof/openai-agents";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { startMock } from "../support/agents/mock-model.js";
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
