import * as ai from "ai";
import { generateText, simulateReadableStream, stepCountIs, streamText, ToolLoopAgent, tool } from "ai";
import manifest from "ai/package.json" with { type: "json" };
import { MockLanguageModelV3 } from "ai/test";
import { withProof } from "runproof/ai-sdk";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { collector, expectRewrapped } from "../support/frameworks.js";

const isSdk6 = manifest.version.startsWith("6.");
const usage = { inputTokens: { total: 10, cacheRead: 4 }, outputTokens: { total: 2 } };
const inputSchema = z.object({ n: z.number() });

/** Makes the calls, and then says "Done." or throws. */
function scripted(calls, error) {
  function reply({ prompt }) {
    const hasCalled = prompt.some(({ role }) => role === "assistant");
    if (hasCalled && error) throw error;
    if (hasCalled) return { content: [{ type: "text", text: "Done." }], finishReason: { unified: "stop" } };
    const content = calls.map(([toolName, input], index) => ({
      type: "tool-call",
      toolCallId: `c${index}`,
      toolName,
      input: JSON.stringify(input),
    }));
    return { content, finishReason: { unified: "tool-calls" } };
  }
  const streamed = (part) =>
    part.type === "text"
      ? [
          { type: "text-start", id: "t" },
          ...[...part.text].map((delta) => ({ type: "text-delta", id: "t", delta })),
          { type: "text-end", id: "t" },
        ]
      : part;
  return new MockLanguageModelV3({
    modelId: "scripted-1",
    doGenerate: async (call) => ({ ...reply(call), usage, warnings: [] }),
    async doStream(call) {
      const { content, finishReason } = reply(call);
      return {
        stream: simulateReadableStream({
          chunks: [...content.flatMap(streamed), { type: "finish", finishReason, usage }],
        }),
      };
    },
  });
}

const ON_TOOL = isSdk6 ? "onToolCallStart" : "onToolExecutionStart";
const common = { stopWhen: stepCountIs(3), onError() {} };
const agent = (settings, options) => withProof(new ToolLoopAgent({ ...common, ...settings }), options);
const WAYS = {
  generateText: (settings, options) => withProof(generateText, options)({ ...common, ...settings, prompt: "go" }),
  streamText: (settings, options) => withProof(streamText, options)({ ...common, ...settings, prompt: "go" }),
  "agent.generate": (settings, options) => agent(settings, options).generate({ prompt: "go" }),
  "agent.stream": (settings, options) => agent(settings, options).stream({ prompt: "go" }),
};
const textOf = async (result) => (await result).text;

function toolsThatTell(did) {
  const draw = async (input) =>
    did[did.push({ tool: "draw", input, status: "ok", output: { drew: Math.random() } }) - 1].output;
  const crash = async (input) => {
    did.push({ tool: "crash", input, status: "error", output: { name: "Error", message: "boom" } });
    throw new Error("boom");
  };
  return { draw: tool({ inputSchema, execute: draw }), crash: tool({ inputSchema, execute: crash }) };
}

test.each(Object.keys(WAYS))("%s records what the tools did, and keeps the caller's callbacks", async (way) => {
  const { options, only } = collector();
  const [did, heard] = [[], []];
  const settings = {
    model: scripted([
      ["draw", { n: 1 }],
      ["crash", { n: 2 }],
      ["missing", { n: 3 }],
      ["draw", { n: "x" }],
    ]),
    tools: toolsThatTell(did),
    onStepFinish: () => heard.push("step"),
    experimental_telemetry: { integrations: { [ON_TOOL]: () => heard.push("tool") } },
  };
  expect(await textOf(WAYS[way](settings, options))).toBe("Done.");
  const proof = await only();
  expect(heard).toEqual(["tool", "tool", "step", "step"]);
  expect(proof.calls).toHaveLength(4);
  expect(proof.calls).toEqual(
    expect.arrayContaining([
      ...did,
      { tool: "missing", input: { n: 3 }, status: "error", output: expect.stringContaining("unavailable tool") },
      { tool: "draw", input: { n: "x" }, status: "error", output: expect.stringContaining("Invalid input") },
    ]),
  );
  const reply = { model: "scripted-1", usage: { input_tokens: 6, output_tokens: 2, cache_read_tokens: 4 } };
  expect(proof.of("message")).toMatchObject([reply, { ...reply, text: "Done." }]);
  expect(proof.header).toMatchObject({ runtime: "ai-sdk", status: "completed" });
  expect(proof.outputs).toEqual({ text: "Done." });
});

test.each(Object.keys(WAYS))("%s fails the run when the model does", async (way) => {
  const { options, only } = collector();
  const did = [];
  const settings = { model: scripted([["draw", { n: 1 }]], new Error("down")), tools: toolsThatTell(did) };
  await Promise.allSettled([textOf(WAYS[way](settings, options))]);
  expect(did).toHaveLength(1);
  expect(await only()).toMatchObject({ calls: did, header: { status: "failed" }, error: { message: "down" } });
});

test.each(Object.keys(WAYS))("%s shows a call that awaits approval as pending, not as made", async (way) => {
  const { options, only } = collector();
  const tools = { ask: tool({ inputSchema, needsApproval: true, execute: async () => "ran" }) };
  await textOf(WAYS[way]({ model: scripted([["ask", { n: 1 }]]), tools }, options));
  expect(await only()).toMatchObject({ calls: [], outputs: { pending: [{ tool: "ask", input: { n: 1 } }] } });
});

test("an aborted stream is a failed run, though nobody reads on", async () => {
  const { options, eventually } = collector();
  const controller = new AbortController();
  const result = WAYS.streamText({ model: scripted([]), abortSignal: controller.signal }, options);
  for await (const _ of result.fullStream) break;
  controller.abort(new Error("stop"));
  expect(await eventually()).toMatchObject({ header: { status: "failed" }, error: { message: "stop" } });
});

test("concurrent calls never mix", async () => {
  const { options, all } = collector();
  const did = [];
  const [stream, tools] = [withProof(streamText, options), toolsThatTell(did)];
  await Promise.all(
    [0, 1, 2].map((n) => stream({ ...common, model: scripted([["draw", { n }]]), tools, prompt: `${n}` }).text),
  );
  const proofs = await all();
  expect(proofs).toHaveLength(3);
  for (const { events, calls } of proofs)
    expect(calls).toEqual(did.filter(({ input }) => `${input.n}` === events[0].input));
});

test.each(Object.keys(WAYS))("%s takes an MCP tool's isError for an error", async (way) => {
  const { options, only } = collector();
  const output = { content: [{ type: "text", text: "denied" }], isError: true };
  const tools = { ask: tool({ inputSchema, execute: async () => output }) };
  await textOf(WAYS[way]({ model: scripted([["ask", { n: 1 }]]), tools }, options));
  expect((await only()).calls).toMatchObject([{ status: "error", output }]);
});

test.each([generateText, streamText])("a call that runs on approval is in the next proof (%#)", async (target) => {
  const { options, all } = collector();
  const did = [];
  const tools = { draw: { ...toolsThatTell(did).draw, needsApproval: true } };
  const messages = [{ role: "user", content: "go" }];
  const ask = () => withProof(target, options)({ model: scripted([["draw", { n: 1 }]]), tools, messages });
  const first = await ask();
  const { approvalId } = (await first.content).find(({ type }) => type === "tool-approval-request");
  const approval = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
  messages.push(...(await first.response).messages, approval);
  await textOf(ask());
  expect(did).toHaveLength(1);
  expect((await all()).map(({ calls }) => calls)).toEqual([[], did]);
});

test("an agent that the adapter cannot hear gives a warning, and no completed proof", async () => {
  const { options, all, warnings } = collector();
  const model = scripted([]);
  const generate = ({ prompt }) => generateText({ model, prompt });
  const deaf = Object.assign(new ToolLoopAgent({ model }), { generate });
  await withProof(deaf, options).generate({ prompt: "go" });
  expect(warnings).toEqual([expect.stringContaining("missed")]);
  expect(await all()).toMatchObject([{ header: { status: "failed" } }]);
});

const drawing = (did = []) => ({ model: scripted([["draw", { n: 1 }]]), tools: toolsThatTell(did) });

test.each(Object.keys(WAYS))("%s records instructions, and only the metadata meant for telemetry", async (way) => {
  const { options, only } = collector();
  const name = isSdk6 && !way.startsWith("agent") ? "system" : "instructions";
  const labelled = isSdk6
    ? { experimental_telemetry: { functionId: "help", metadata: { user: "u_1" } }, experimental_context: { db: "x" } }
    : {
        telemetry: { functionId: "help", includeRuntimeContext: { user: true } },
        runtimeContext: { user: "u_1", db: "x" },
      };
  const prepareStep = ({ stepNumber }) => (stepNumber === 1 ? { system: "Sum up." } : undefined);
  const own = { ...options, tags: ["prod"], metadata: { region: "eu", user: "nobody" } };
  await textOf(WAYS[way]({ ...drawing(), ...labelled, [name]: "Be brief.", prepareStep }, own));
  const { events, of } = await only();
  expect(events[0]).toMatchObject({ input: { system: "Be brief.", prompt: "go" }, tags: ["prod"] });
  expect(events[0].metadata).toEqual({ functionId: "help", region: "eu", user: "u_1" });
  expect(of("message").filter(({ role }) => role === "system")).toMatchObject([{ text: "Sum up." }]);
});

test.each(Object.keys(WAYS))("%s records alike under any telemetry, which hears what it did before", async (way) => {
  const heard = [];
  const listener = (name) => ({ [ON_TOOL]: ({ toolCall }) => void heard.push([name, toolCall.input]) });
  (ai.registerTelemetry ?? ai.registerTelemetryIntegration)(listener("registered"));
  onTestFinished(() => void globalThis.AI_SDK_TELEMETRY_INTEGRATIONS.pop());
  const hidden = { recordInputs: false, recordOutputs: false };
  for (const telemetry of [undefined, { isEnabled: false }, hidden, { integrations: [listener("own")] }]) {
    const { options, only } = collector();
    const [did, setting] = [[], { [isSdk6 ? "experimental_telemetry" : "telemetry"]: telemetry }];
    await generateText({ ...common, ...drawing(), ...setting, prompt: "go" });
    const unwrapped = heard.splice(0);
    if (!telemetry) expect(unwrapped).toEqual([["registered", { n: 1 }]]);
    await textOf(WAYS[way]({ ...drawing(did), ...setting }, options));
    expect(heard.splice(0)).toEqual(unwrapped);
    expect(await only()).toMatchObject({
      calls: [{ input: { n: 1 }, output: did[0].output }],
      outputs: { text: "Done." },
    });
  }
});

test.each(["agent.generate", "agent.stream"])("%s is heard though prepareCall replaces its settings", async (way) => {
  const { options, only } = collector();
  const did = [];
  const prepareCall = ({ model, tools, prompt, stopWhen }) => ({
    model,
    tools,
    prompt,
    stopWhen,
    instructions: "New.",
  });
  await textOf(WAYS[way]({ ...drawing(did), instructions: "Old.", prepareCall }, options));
  const { calls, events } = await only();
  expect([calls.length, calls, events[0].input.system]).toEqual([1, did, "New."]);
});

test.each([generateText, streamText])("a call that the SDK refuses at once is a failed run (%#)", async (target) => {
  const { options, eventually } = collector();
  await Promise.allSettled([textOf(withProof(target, options)({ ...common, model: scripted([]), messages: [] }))]);
  expect(await eventually()).toMatchObject({ header: { status: "failed" }, error: { name: "AI_InvalidPromptError" } });
});

test("a stream that the caller's transform stops is sealed at once", async () => {
  const { options, only } = collector();
  const experimental_transform = ({ stopStream }) =>
    new TransformStream({ transform: (part, out) => (part.type === "text-delta" ? stopStream() : out.enqueue(part)) });
  await WAYS.streamText({ ...drawing(), experimental_transform }, options).consumeStream();
  expect((await only()).calls).toHaveLength(1);
});

// SDK 6 has none of what follows, so there is nothing to skip.
const waysOfSdk7 = isSdk6 ? [] : Object.keys(WAYS);

for (const way of waysOfSdk7) {
  test(`${way} records the calls that a tool makes of other tools`, async () => {
    const { options, only } = collector();
    const did = [];
    async function* execute() {
      yield "half";
      yield "whole";
    }
    const script = (tools) => async () => {
      await tools.draw.execute({ n: 2 }, { toolCallId: "i1" });
      await tools.crash.execute({ n: 3 }, { toolCallId: "i2" }).catch(() => {});
      for await (const _ of tools.slow.execute({ n: 4 }, { toolCallId: "i3" }));
      return "ran";
    };
    const bind = (tools) => tool({ inputSchema, execute: script(tools) });
    const code = ai.experimental_toolCaller(bind({}), { type: "local", bind });
    const settings = {
      model: scripted([
        ["code", { n: 0 }],
        ["draw", { n: 1 }],
      ]),
      tools: { ...toolsThatTell(did), slow: tool({ inputSchema, execute }), code },
      experimental_toolCallers: { draw: ["code", "AI_SDK_DIRECT_TOOL_CALL"], crash: ["code"], slow: ["code"] },
    };
    await textOf(WAYS[way](settings, options));
    const { calls, of } = await only();
    expect([did.length, calls.length]).toEqual([3, 5]);
    expect(calls).toEqual(
      expect.arrayContaining([...did, { tool: "slow", input: { n: 4 }, status: "ok", output: "whole" }]),
    );
    const inner = of("tool_called").filter(({ parent_call_id }) => parent_call_id === "c0");
    expect(inner.map(({ call_id }) => call_id)).toEqual(["i1", "i2", "i3"]);
  });

  test(`${way} shows a call that toolApproval denies as an error, not as pending`, async () => {
    const { options, only } = collector();
    await textOf(WAYS[way]({ ...drawing(), toolApproval: { draw: { type: "denied", reason: "no" } } }, options));
    const { calls, outputs } = await only();
    expect(calls).toEqual([{ tool: "draw", input: { n: 1 }, status: "error", output: { denied: true, reason: "no" } }]);
    expect(outputs).toEqual({ text: "Done." });
  });
}

for (const target of isSdk6 ? [] : [generateText, streamText]) {
  test(`${target.name} records a steering message, and is heard though the caller's callback throws`, async () => {
    const { options, only } = collector();
    const experimental_steering = ai.experimental_createSteering();
    function onToolExecutionStart() {
      experimental_steering.steer("Stop there.");
      throw new Error("the caller's own fault");
    }
    const settings = { ...common, ...drawing(), prompt: "go", experimental_steering, onToolExecutionStart };
    await textOf(withProof(target, options)(settings));
    const { calls, of } = await only();
    expect(calls).toMatchObject([{ status: "ok" }]);
    expect(of("message").map(({ role, text }) => `${role}: ${text}`)).toEqual([
      "assistant: ",
      "user: Stop there.",
      "assistant: Done.",
    ]);
  });
}

if (!isSdk6) {
  test("a stream that is retried is one run, without the text of the failed attempt", async () => {
    const { options, only } = collector();
    const [did, healthy] = [[], drawing().model];
    const broken = [
      { type: "text-start", id: "t" },
      { type: "text-delta", id: "t", delta: "Hm" },
      { type: "error", error: Object.assign(new Error("cut"), { isRetryable: true }) },
    ];
    let attempts = 0;
    const doStream = (call) =>
      attempts++ ? healthy.doStream(call) : { stream: simulateReadableStream({ chunks: broken }) };
    const settings = { ...drawing(did), model: new MockLanguageModelV3({ doStream }), streamRetries: 1 };
    expect(await WAYS.streamText(settings, options).text).toBe("Done.");
    const { calls, of, header } = await only();
    expect([attempts, calls, header.status]).toEqual([3, did, "completed"]);
    expect(of("message").map(({ text }) => text)).toEqual(["", "Done."]);
  });
}

test("an agent or a function that is wrapped again leaves one proof", async () => {
  const settings = { ...common, model: scripted([["draw", { n: 1 }]]), tools: toolsThatTell([]) };
  await expectRewrapped(withProof, new ToolLoopAgent(settings), (wrapped) => wrapped.generate({ prompt: "go" }));
  await expectRewrapped(withProof, streamText, (wrapped) => wrapped({ ...settings, prompt: "go" }).text);
});
