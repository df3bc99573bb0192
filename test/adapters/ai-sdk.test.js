import { generateText, simulateReadableStream, stepCountIs, streamText, ToolLoopAgent, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { withProof } from "runproof/ai-sdk";
import { expect, test } from "vitest";
import { z } from "zod";
import { collector } from "../support/frameworks.js";

const usage = { inputTokens: { total: 10, cacheRead: 4 }, outputTokens: { total: 2 } };
const inputSchema = z.object({ n: z.number() });

/** Makes the calls, and then says "Done." or throws. */
function scripted(calls, error) {
  function reply({ prompt }) {
    if (prompt.length > 1 && error) throw error;
    if (prompt.length > 1) return { content: [{ type: "text", text: "Done." }], finishReason: { unified: "stop" } };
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
    experimental_telemetry: { integrations: { onToolCallStart: () => heard.push("tool") } },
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
  const deaf = Object.assign(new ToolLoopAgent({ model }), { generate: (call) => generateText({ model, ...call }) });
  await withProof(deaf, options).generate({ prompt: "go" });
  expect(warnings).toEqual([expect.stringContaining("missed")]);
  expect(await all()).toMatchObject([{ header: { status: "failed" } }]);
  expect(() => withProof(Object.assign(deaf, { prepareCall: undefined }))).toThrow("has no prepareCall");
});
