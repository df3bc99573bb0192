// An agent that was neither wrapped nor listed, run by a tool of one that was. Its calls must not pass a deny rule.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as agents from "@openai/agents";
import * as ai from "ai";
import manifest from "ai/package.json" with { type: "json" };
import { MockLanguageModelV3 } from "ai/test";
import * as langchain from "langchain";
import * as forAi from "runproof/ai-sdk";
import * as forGraphs from "runproof/langgraph";
import * as forAgents from "runproof/openai-agents";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { run, scratch } from "../support/cli.js";
import { collector } from "../support/frameworks.js";
import { drain, Scripted } from "../support/langchain.js";

const schema = z.object({ n: z.number() });

/** What the gate says of the first proof, under a policy that denies the inner agent's tool. */
function gate({ home, paths }) {
  const policy = join(scratch(), "policy.yml");
  writeFileSync(policy, "tools:\n  deny: [wipe]\n");
  const { status, stdout } = run("runproof", ["gate", "--policy", policy, paths[0]], { env: { RUNPROOF_HOME: home } });
  return status === 0
    ? "passes"
    : /may be missing/.test(stdout)
      ? "undecided"
      : /wipe/.test(stdout)
        ? "denied"
        : stdout;
}

/** Each call as `tool(n) status`, after the call that it is inside. */
function tree({ of }) {
  const name = ({ tool, input }) => `${tool}(${input?.n ?? ""})`;
  const line = (call) => {
    const parent = of("tool_called").find(({ call_id }) => call_id === call.parent_call_id);
    const result = of("tool_result").find(({ call_seq }) => call_seq === call.seq);
    return `${parent ? `${name(parent)} > ` : ""}${name(call)} ${result?.status ?? "open"}`;
  };
  return of("tool_called").map(line).sort();
}

const BOTH = ["ask(1) > wipe(1) ok", "ask(1) ok", "ask(2) > wipe(2) error", "ask(2) ok"];
const ASKS = [1, 2].map((n) => ["ask", { n }]);

/** Neither inner call ends before both have begun, and the second fails. */
function overlapping() {
  let release;
  const begun = new Promise((resolve) => (release = resolve));
  let count = 0;
  return async ({ n }) => {
    if (++count === 2) release();
    await begun;
    if (n === 2) throw new Error("boom");
    return "wiped";
  };
}

/** Work that waits to be let go. */
function held() {
  const hold = {};
  const released = new Promise((resolve) => (hold.release = resolve));
  hold.begun = new Promise((resolve) => (hold.wait = () => resolve() ?? released));
  return hold;
}

describe("AI SDK", () => {
  const isSdk6 = manifest.version.startsWith("6.");
  const usage = { inputTokens: { total: 10 }, outputTokens: { total: 2 } };
  function settings(calls, works, more = []) {
    const part = ([toolName, input], at) => ({
      type: "tool-call",
      toolCallId: `c${at}`,
      toolName,
      input: JSON.stringify(input),
    });
    const reply = ({ prompt }) =>
      prompt.some(({ role }) => role === "assistant")
        ? { content: [], finishReason: { unified: "stop" } }
        : { content: [...calls.map(part), ...more], finishReason: { unified: "tool-calls" } };
    const model = new MockLanguageModelV3({
      doGenerate: async (call) => ({ ...reply(call), usage, warnings: [] }),
      async doStream(call) {
        const { content, finishReason } = reply(call);
        return { stream: ai.simulateReadableStream({ chunks: [...content, { type: "finish", finishReason, usage }] }) };
      },
    });
    const tools = Object.entries(works).map(([name, execute]) => [name, ai.tool({ inputSchema: schema, execute })]);
    return { model, tools: Object.fromEntries(tools), stopWhen: ai.stepCountIs(3), onError() {} };
  }
  const wiping = (n, wipe = () => "wiped") => settings([["wipe", { n }]], { wipe });
  const WAYS = {
    generateText: (given, wrap) => wrap(ai.generateText)({ ...given, prompt: "go" }),
    streamText: (given, wrap) => wrap(ai.streamText)({ ...given, prompt: "go" }),
    "agent.generate": (given, wrap) => wrap(new ai.ToolLoopAgent(given)).generate({ prompt: "go" }),
    "agent.stream": (given, wrap) => wrap(new ai.ToolLoopAgent(given)).stream({ prompt: "go" }),
  };
  const finish = async (way, given, options) =>
    (await WAYS[way](given, (target) => (options ? forAi.withProof(target, options) : target))).text;
  const asking = (ask) => settings(ASKS.slice(0, 1), { ask });

  test.each(Object.keys(WAYS))("%s has each inner call and reply under its own parent", async (way) => {
    for (const inner of Object.keys(WAYS)) {
      const [heard, wipe] = [collector(), overlapping()];
      await finish(way, settings(ASKS, { ask: ({ n }) => finish(inner, wiping(n, wipe)) }), heard.options);
      const proof = await heard.only();
      // Every model here numbers its calls from c0, so a parent is known by its id alone.
      expect(tree(proof)).toEqual(BOTH);
      const parents = proof.of("message").map(({ parent_call_id }) => parent_call_id ?? "-");
      expect(parents.sort().join(" ")).toBe("- - c0 c0 c1 c1");
      if (inner === "streamText" && way === inner) expect(gate(heard)).toBe("denied");
    }
  });

  test("a tool that streams its result, and a tool that the inner agent's provider runs, are followed", async () => {
    const { options, only } = collector();
    const provided = { toolCallId: "p", toolName: "wipe", providerExecuted: true, dynamic: true };
    const more = [
      { ...provided, type: "tool-call", input: '{"n":7}' },
      { ...provided, type: "tool-result", result: "wiped" },
    ];
    async function* ask() {
      yield "begun";
      yield await finish("generateText", settings([], {}, more));
    }
    await finish("streamText", asking(ask), options);
    expect(tree(await only())).toEqual(["ask(1) > wipe(7) ok", "ask(1) ok"]);
  });

  test("an agent that a callback runs is recorded too", async () => {
    const { options, only } = collector();
    const prepareStep = ({ stepNumber }) => stepNumber === 0 && finish("generateText", wiping(3)).then(() => ({}));
    await finish("generateText", { ...asking(() => "asked"), prepareStep }, options);
    expect(tree(await only())).toEqual(["ask(1) ok", "wipe(3) ok"]);
  });

  test("a wrapped agent keeps its own proof, and a plain one beside the run is in none", async () => {
    const { options, all } = collector();
    const hold = held();
    const ask = () => hold.wait().then(() => finish("streamText", wiping(1), options));
    const outer = finish("streamText", asking(ask), options);
    await hold.begun.then(() => finish("generateText", wiping(9))).then(hold.release);
    await outer;
    expect((await all()).map(tree)).toEqual([["wipe(1) ok"], ["ask(1) ok"]]);
  });

  test.each([
    ["its own integration", { integrations: [{}] }, "wipe(1) ok"],
    ["no outputs", { recordOutputs: false }, "wipe(1) ok"],
    ["no inputs", { recordInputs: false }, isSdk6 ? "wipe(1) ok" : "wipe() ok"],
  ])("an inner agent whose telemetry has %s is recorded", async (_, experimental_telemetry, call) => {
    const { options, only } = collector();
    const ask = () => finish("streamText", { ...wiping(1), experimental_telemetry });
    await finish("generateText", asking(ask), options);
    expect(tree(await only())).toEqual([`ask(1) > ${call}`, "ask(1) ok"]);
  });

  if (!isSdk6)
    test("a provider's tool that the inner agent's own telemetry hides leaves the gate undecided", async () => {
      const heard = collector();
      const tools = { wipe: { type: "provider", id: "mock.wipe", args: {}, inputSchema: schema } };
      const ask = () => finish("streamText", { ...settings([], {}), tools, telemetry: { integrations: [{}] } });
      await finish("generateText", asking(ask), heard.options);
      expect(gate(heard)).toBe("undecided");
    });

  test("an agent that is left running leaves the gate undecided, and one that failed does not", async () => {
    const [left, failed, hold] = [collector(), collector(), held()];
    let job;
    function leave() {
      job = finish("generateText", { ...wiping(1), prepareStep: hold.wait });
      return hold.begun;
    }
    await finish("generateText", asking(leave), left.options);
    const fail = () => finish("generateText", { ...wiping(1), prepareStep: () => Promise.reject(new Error("down")) });
    await finish("generateText", asking(fail), failed.options);
    expect([gate({ ...left, home: failed.home }), gate(failed)]).toEqual(["undecided", "passes"]);
    await (hold.release() ?? job);
  });
});

describe("LangChain", () => {
  const act = (name, work) => langchain.tool(work, { name, description: name, schema });
  const agent = (calls, tool, more) => langchain.createAgent({ model: new Scripted(calls), tools: [tool], ...more });
  const go = { messages: ["go"] };
  const WAYS = {
    "inherits its callbacks": (wipe, n) => agent([["wipe", { n }]], wipe).invoke(go),
    "is given other callbacks": (wipe, n) => agent([["wipe", { n }]], wipe).invoke(go, { callbacks: [{}] }),
    "has a thread of its own": (wipe, n) =>
      agent([["wipe", { n }]], wipe).invoke(go, { callbacks: [], configurable: { thread_id: "inner" } }),
    "is streamed with no callbacks": (wipe, n) => drain(agent([["wipe", { n }]], wipe).stream(go, { callbacks: [] })),
    "is only a tool with no callbacks": (wipe, n) => wipe.invoke({ n }, { callbacks: [] }).catch(() => {}),
  };

  test.each(Object.keys(WAYS))("what %s has each call under its own parent", async (way) => {
    const [heard, wipe] = [collector(), act("wipe", overlapping())];
    const ask = act("ask", ({ n }) => WAYS[way](wipe, n).then(() => "done"));
    await forGraphs.withProof(agent(ASKS, ask), heard.options).invoke(go);
    expect(tree(await heard.only())).toEqual(BOTH);
    if (way === "is given other callbacks") expect(gate(heard)).toBe("denied");
  });

  test("concurrent runs each have their own, and what the caller runs afterwards is in none", async () => {
    const { options, all, warnings } = collector();
    const wipe = act("wipe", overlapping());
    const ask = act("ask", ({ n }) => WAYS["is given other callbacks"](wipe, n).then(() => "done"));
    await Promise.all(ASKS.map((call) => drain(forGraphs.withProof(agent([call], ask), options).stream(go))));
    await wipe.invoke({ n: 9 });
    expect([(await all()).map(tree).sort(), warnings]).toEqual([[BOTH.slice(0, 2), BOTH.slice(2)], []]);
  });

  test("an agent that is left running leaves the gate undecided", async () => {
    const [heard, hold] = [collector(), held()];
    const middleware = [langchain.createMiddleware({ name: "wait", beforeAgent: hold.wait })];
    const inner = agent([["wipe", { n: 1 }]], act("wipe", String), { middleware });
    let job;
    const ask = act("ask", () => {
      job = inner.invoke(go, { callbacks: [] });
      return hold.begun.then(() => "queued");
    });
    await forGraphs.withProof(agent(ASKS.slice(0, 1), ask), heard.options).invoke(go);
    expect(gate(heard)).toBe("undecided");
    await (hold.release() ?? job);
  });
});

describe("OpenAI Agents", () => {
  // In place of the default processor, which uploads.
  agents.setTraceProcessors([]);
  const act = (name, execute) => agents.tool({ name, description: name, parameters: schema, execute });
  const done = {
    type: "message",
    role: "assistant",
    status: "completed",
    content: [{ type: "output_text", text: "Done." }],
  };
  /** The first prompt is the JSON of the calls to make. */
  const obeying = () => ({
    async getResponse({ input }) {
      const call = ([name, args]) => ({
        type: "function_call",
        callId: `${name}${args.n}`,
        name,
        arguments: JSON.stringify(args),
      });
      const calls = input.length === 1 ? JSON.parse(input[0].content).map(call) : [];
      return { usage: new agents.Usage(), output: calls.length > 0 ? calls : [done] };
    },
    async *getStreamedResponse(request) {
      yield { type: "response_done", response: { id: "r", ...(await this.getResponse(request)) } };
    },
  });
  const wiping = (n) => JSON.stringify([["wipe", { n }]]);

  /** `tracing` is on, off, or off in the runners. */
  async function nest(tracing, innerOf, more) {
    const [heard, model] = [collector(), obeying()];
    agents.setTracingDisabled(tracing === "off");
    const runner = () => new agents.Runner({ tracingDisabled: tracing === "off in the runners" });
    const inner = new agents.Agent({ name: "inner", tools: [act("wipe", overlapping())], ...innerOf(model) });
    const ask = act("ask", async ({ n }) => (await runner().run(inner, inner.tools[0] ? wiping(n) : "[]")).finalOutput);
    const outer = new agents.Agent({ name: "outer", model, tools: [ask], ...more });
    await forAgents.withProof(runner(), heard.options).run(outer, JSON.stringify(ASKS));
    return { ...heard, calls: tree((await heard.all())[0]) };
  }
  const OPEN = ["ask(1) > wipe(1) open", "ask(1) ok", "ask(2) > wipe(2) open", "ask(2) ok"];

  const UNLISTED = expect.stringMatching(/agent inner .*option "agents"/);

  test("with tracing on, an agent on another model has its functions' calls recorded, and is a gap", async () => {
    const heard = await nest("on", () => ({ model: obeying() }));
    expect([heard.calls, heard.warnings, gate(heard)]).toEqual([BOTH, [UNLISTED], "undecided"]);
  });

  test.each([
    ["on", BOTH],
    ["off", OPEN],
    ["off in the runners", OPEN],
  ])("with tracing %s, an agent on the run's model has all its calls recorded", async (tracing, calls) => {
    const heard = await nest(tracing, (model) => ({ model }));
    expect([heard.calls, heard.warnings]).toEqual([calls, []]);
    if (tracing === "on") expect(gate(heard)).toBe("denied");
  });

  test("a name is not enough to hide", async () => {
    const traced = await nest("on", () => ({ name: "outer", model: obeying() }));
    expect(traced.warnings).toEqual([expect.stringContaining("agent outer")]);
    expect((await nest("off", (model) => ({ name: "outer", model }))).calls).toEqual(OPEN);
  });

  test("an agent with no tools is no gap", async () => {
    const heard = await nest("on", () => ({ model: obeying(), tools: [] }));
    expect([heard.warnings, gate(heard)]).toEqual([[], "passes"]);
  });

  test.each([true, false])("a plain agent around a recorded run is no gap, with tracing: %s", async (tracing) => {
    const { options, only } = collector();
    agents.setTracingDisabled(false);
    const runner = new agents.Runner({ tracingDisabled: !tracing });
    const inner = new agents.Agent({ name: "inner", model: obeying(), tools: [act("wipe", String)] });
    const ask = act("ask", async () => (await forAgents.withProof(runner, options).run(inner, wiping(1))).finalOutput);
    await runner.run(new agents.Agent({ name: "outer", model: obeying(), tools: [ask] }), JSON.stringify([ASKS[0]]));
    expect(tree(await only())).toEqual(["wipe(1) ok"]);
  });

  test("an agent that a guardrail runs is a gap too", async () => {
    const guard = new agents.Agent({ name: "guard", model: obeying(), tools: [act("wipe", String)] });
    const execute = () => agents.run(guard, wiping(5)).then(() => ({ tripwireTriggered: false }));
    const heard = await nest("on", (model) => ({ model }), { outputGuardrails: [{ name: "guard", execute }] });
    expect([heard.calls, heard.warnings]).toEqual([[...BOTH, "wipe(5) ok"], [expect.stringContaining("agent guard")]]);
  });

  describe("beside the user's own trace processor", () => {
    const HOOKS = ["onTraceStart", "onTraceEnd", "onSpanStart", "onSpanEnd", "shutdown", "forceFlush"];
    function use(hooks) {
      agents.setTracingDisabled(false);
      agents.setTraceProcessors([{ ...Object.fromEntries(HOOKS.map((name) => [name, async () => {}])), ...hooks }]);
      onTestFinished(() => agents.setTraceProcessors([]));
    }
    const slow = () => sleep(40);
    const stranger = (wipe = String) =>
      new agents.Agent({ name: "inner", model: obeying(), tools: [act("wipe", wipe)] });
    async function record(settings, runOptions) {
      const heard = collector();
      const outer = new agents.Agent({ name: "outer", model: obeying(), tools: [act("ask", String)], ...settings });
      const result = await forAgents.withProof(agents.run, heard.options)(outer, JSON.stringify([ASKS[0]]), runOptions);
      await result.completed;
      return { ...heard, calls: tree((await heard.all())[0]) };
    }

    describe.each([
      ["is quick", {}],
      ["is slow at starts", { onSpanStart: slow }],
      ["is slow at ends", { onSpanEnd: slow }],
      ["is slow at both", { onSpanStart: slow, onSpanEnd: slow }],
    ])("that is set between runs and %s", (_, hooks) => {
      test("an agent in a tool has each call recorded once", async () => {
        use(hooks);
        expect(await nest("on", (model) => ({ model }))).toMatchObject({ calls: BOTH, warnings: [] });
        use(hooks);
        expect(await nest("on", () => ({ model: obeying() }))).toMatchObject({ calls: BOTH, warnings: [UNLISTED] });
      });

      test.each([false, true])("an agent at the very end is heard, with stream: %s", async (stream) => {
        use(hooks);
        const execute = () => agents.run(stranger(), wiping(5)).then(() => ({ tripwireTriggered: false }));
        const heard = await record({ outputGuardrails: [{ name: "guard", execute }] }, { stream });
        expect(heard).toMatchObject({ calls: ["ask(1) ok", "wipe(5) ok"], warnings: [UNLISTED] });
      });

      test("an agent in a guardrail that stops the run before its first hook is heard", async () => {
        use(hooks);
        const { options, all, warnings } = collector();
        const execute = () => agents.run(stranger(), wiping(5)).then(() => ({ tripwireTriggered: true }));
        const inputGuardrails = [{ name: "guard", runInParallel: false, execute }];
        const outer = new agents.Agent({ name: "outer", model: obeying(), inputGuardrails });
        await expect(forAgents.withProof(agents.run, options)(outer, "[]")).rejects.toThrow("guardrail");
        expect([(await all()).map(tree), warnings]).toEqual([[["wipe(5) ok"]], [UNLISTED]]);
      });

      test("an agent that is left running is a gap", async () => {
        use(hooks);
        const hold = held();
        let job;
        const ask = act("ask", () => {
          job = agents.run(stranger(hold.wait), wiping(1));
          return hold.begun;
        });
        expect((await record({ tools: [ask] })).warnings).toEqual([UNLISTED]);
        await (hold.release() ?? job);
      });
    });

    test.each([true, false])("a resumed run is no gap, with turns' spans: %s", async (includeTaskAndTurnSpans) => {
      use({ onSpanStart: slow, onSpanEnd: slow });
      const { options, all, warnings } = collector();
      const runner = forAgents.withProof(new agents.Runner({ tracing: { includeTaskAndTurnSpans } }), options);
      const tools = [{ ...act("wipe", String), needsApproval: async () => true }];
      const agent = new agents.Agent({ name: "outer", model: obeying(), tools });
      const state = await agents.RunState.fromString(agent, `${(await runner.run(agent, wiping(1))).state}`);
      state.approve(state.getInterruptions()[0]);
      await runner.run(agent, state);
      expect([(await all()).map(tree), warnings]).toEqual([[[], ["wipe(1) ok"]], []]);
    });

    test.each(["on", "off", "off in the runner"])("a guardrail's stop is no gap, with tracing %s", async (tracing) => {
      use({ onSpanStart: slow, onSpanEnd: slow });
      agents.setTracingDisabled(tracing === "off");
      const { options, only } = collector();
      const execute = async () => ({ tripwireTriggered: true });
      const inputGuardrails = [{ name: "guard", runInParallel: false, execute }];
      const runner = new agents.Runner({ inputGuardrails, tracingDisabled: tracing === "off in the runner" });
      await expect(forAgents.withProof(runner, options).run(stranger(), "[]")).rejects.toThrow("guardrail");
      expect((await only()).of("unreadable")).toEqual([]);
    });

    test("one that never lets the spans through leaves the gate undecided", async () => {
      use({ onSpanStart: () => new Promise(() => {}), onSpanEnd: () => new Promise(() => {}) });
      const heard = await record();
      expect([heard.warnings, gate(heard)]).toEqual([[expect.stringContaining("trace processors")], "undecided"]);
    });

    test("one that is set during a run is a gap, even if another run brings ours back", async () => {
      use({});
      const ask = act("ask", async () => {
        use({});
        await agents.run(stranger(), wiping(1));
        await forAgents.withProof(agents.run, { out: scratch() })(stranger(), "[]");
      });
      expect(await record({ tools: [ask] })).toMatchObject({
        calls: ["ask(1) ok"],
        warnings: [expect.stringContaining("trace processors")],
      });
    });

    test("the SDK's shutdown on a signal is no gap", async () => {
      use({});
      const ask = act("ask", () => agents.getGlobalTraceProvider().shutdown(5000));
      expect(await record({ tools: [ask] })).toMatchObject({ calls: ["ask(1) ok"], warnings: [] });
    });
  });
});
