// Spans as each framework's source writes them.
import { describe, expect, test } from "vitest";
import { labelsOf } from "../../src/agents/otlp/labels.ts";
import { readSpans } from "../../src/agents/otlp/span.ts";
import { inspect } from "../../src/lib/json/canonical.ts";
import { run } from "../support/cli.js";
import { batch, imported, proofPlace, span } from "../support/spans.js";
import { variants } from "../support/thorough.js";

const SUDO = { command: "sudo ls" };
const NO_SUDO = { commands: { deny: ["sudo"] } };
const FAILED = { status: { code: 2, message: "broken" } };
const prefixed = (prefix, attributes) =>
  Object.fromEntries(Object.entries(attributes).map(([name, value]) => [`${prefix}.${name}`, value]));
const genAi = (operation, attributes) => prefixed("gen_ai", { "operation.name": operation, ...attributes });
const said = (role, content) => [{ role, parts: [{ type: "text", content }] }];
const TOKENS = { "usage.input_tokens": 10, "usage.output_tokens": 3 };
const TALK = { "input.messages": said("user", "Go."), "output.messages": said("assistant", "Done."), ...TOKENS };
const chat = span("chat", genAi("chat", { ...TALK, "request.model": "m" }));

function tool(name, id, input, output, more) {
  const call = prefixed("tool.call", { id, arguments: input, result: output });
  return span(`execute_tool ${name}`, genAi("execute_tool", { "tool.name": name, ...call }), more);
}
const agent = (inside, more) => span("agent", genAi("invoke_agent", { "agent.name": "worker", ...more }), { inside });

function adkTool(name, id, tool_call_args, tool_response, more) {
  const own = prefixed("gcp.vertex.agent", { tool_call_args, tool_response, llm_request: {}, llm_response: {} });
  return span(`execute_tool ${name}`, { ...tool(name, id).attributes, ...own }, more);
}
const adkRequest = (inside) => {
  const llm_request = { contents: [{ role: "user", parts: [{ text: "Go." }] }] };
  const content = { role: "model", parts: [{ text: "Hm.", thought: true }, { text: "Done." }] };
  const usage_metadata = { prompt_token_count: 10, candidates_token_count: 2, thoughts_token_count: 1 };
  const own = prefixed("gcp.vertex.agent", { llm_request, llm_response: { content, usage_metadata } });
  return span("call_llm", { ...own, "gen_ai.request.model": "m" }, { inside });
};
const adkCalls = [
  adkTool("bash", "c1", SUDO, { result: "notes.txt" }),
  adkTool("clock", "<not specified>", {}, { result: "<not specified>" }, FAILED),
  adkTool("(merged tools)", "event", "N/A", "<not serializable>"),
];

const NODE = { langgraph_node: "worker", langgraph_checkpoint_ns: "worker:1" };
const MESSAGE = { type: "tool", content: "notes.txt", tool_call_id: "c1", status: "success" };
const inference = (kind, name, attributes, more) =>
  span(name, { "openinference.span.kind": kind, metadata: NODE, ...attributes }, more);
const inferenceTool = (name, input, more) => inference("TOOL", name, { "tool.name": name, "input.value": input }, more);
const OPEN_INFERENCE = inference(
  "CHAIN",
  "worker",
  {},
  {
    inside: [
      inference("TOOL", "bash", {
        ...inferenceTool("bash", "{'command': 'sudo ls'}").attributes,
        ...prefixed("output", { value: { type: "tool", data: MESSAGE }, mime_type: "application/json" }),
      }),
      inferenceTool("clock", "{}", FAILED),
      inference(
        "LLM",
        "model",
        prefixed("llm", {
          ...prefixed("input_messages.10.message", { role: "user", content: "Go." }),
          ...prefixed("input_messages.9.message", { role: "assistant", content: "Earlier." }),
          ...prefixed("output_messages.0.message", { role: "assistant", "contents.0.message_content.text": "Done." }),
          model_name: "m",
          ...prefixed("token_count", { prompt: 10, completion: 3 }),
        }),
      ),
    ],
  },
);

const smith = (kind, name, prompt, completion, more) => {
  const bytes = (value) => value && Buffer.from(JSON.stringify(value));
  const content = { prompt: bytes(prompt), completion: bytes(completion), "request.model": "m" };
  const own = prefixed("langsmith", { "span.kind": kind, ...prefixed("metadata", NODE) });
  return span(name, { ...own, ...prefixed("gen_ai", content) }, more);
};
const reply = { lc: 1, kwargs: { content: "Done.", usage_metadata: { input_tokens: 10, output_tokens: 3 } } };
const LANG_SMITH = smith(
  "chain",
  "worker",
  {},
  {},
  {
    inside: [
      smith("tool", "bash", SUDO, { output: MESSAGE }),
      smith("tool", "clock", { input: "{}" }, {}, FAILED),
      smith(
        "llm",
        "model",
        { messages: [[{ type: "human", content: "Go." }]] },
        { generations: [[{ message: reply }]] },
      ),
    ],
  },
);

const bash = (more) => tool("bash", "c1", SUDO, "notes.txt", more);
const clock = (input = {}) => tool("clock", "c2", input, undefined, FAILED);
const olderTool = (name, attributes, more) => span("running tool", { "gen_ai.tool.name": name, ...attributes }, more);
const mcpClient = span("tools/call bash", { ...tool("bash").attributes, "mcp.method.name": "tools/call" });

describe("the same run", () => {
  const older = [
    olderTool("bash", { "gen_ai.tool.call.id": "c1", tool_arguments: SUDO, tool_response: "notes.txt" }),
    olderTool("clock", { tool_arguments: {} }, FAILED),
  ];
  const olderRun = span(
    "agent run",
    { agent_name: "worker" },
    { inside: [span("running tools", {}, { inside: older }), chat] },
  );
  test.each([
    ["OpenInference", "langgraph", [batch("openinference", [OPEN_INFERENCE])]],
    ["LangSmith, in bytes", "langgraph", [batch("langsmith", [LANG_SMITH])]],
    ["both at once", "langgraph", [batch("openinference", [OPEN_INFERENCE], 50), batch("langsmith", [LANG_SMITH])]],
    ["Pydantic AI", "pydantic-ai", [batch("pydantic-ai", [agent([bash(), clock(), chat])])]],
    ["Pydantic AI's version 2", "pydantic-ai", [batch("pydantic-ai", [olderRun])]],
    [
      "Agent Framework, with an MCP tool",
      "agent-framework",
      [batch("agent_framework", [agent([bash({ inside: [mcpClient] }), clock("None"), chat], TALK)])],
    ],
    ["ADK", "google-adk", [batch("gcp.vertex.agent", [agent([adkRequest(adkCalls)])])]],
    [
      "ADK, with its client's span",
      "google-adk",
      [batch("gcp.vertex.agent", [agent([adkRequest([chat, ...adkCalls])])])],
    ],
  ])("is read once from %s", (_, runtime, batches) => {
    const proof = imported(...batches);
    expect(proof.header().runtime).toBe(runtime);
    expect(proof.of("tool_called", "tool_result", "unreadable")).toMatchObject([
      { call_id: "c1", tool: "bash", input: SUDO },
      { status: "ok", output: runtime === "google-adk" ? { result: "notes.txt" } : "notes.txt" },
      { tool: "clock", input: expect.toSatisfy((input) => JSON.stringify(input) === "{}") },
      { status: "error", output: "broken" },
    ]);
    expect(proof.of("node_started", "node_ended")).toMatchObject([
      { node: "worker" },
      { node: "worker", status: "ok" },
    ]);
    expect(proof.of("message")).toMatchObject([
      { role: "user", text: "Go." },
      { role: "assistant", text: "Done.", model: "m", usage: { input_tokens: 10, output_tokens: 3 } },
    ]);
  });
});

test("calls are twins only if two instrumentations give them the same time, id and arguments", () => {
  const callsIn = (...batches) => imported(...batches).of("tool_called").length;
  const one = batch("a", [bash()]);
  expect(callsIn(one, batch("b", [bash()], 1000))).toBe(1);
  expect(callsIn(one, batch("a", [bash()], 1000))).toBe(2);
  expect(callsIn(one, batch("b", [bash()], 5000))).toBe(2);
  expect(callsIn(one, batch("b", [tool("bash", "c9", SUDO)], 1000))).toBe(2);
  expect(callsIn(one, batch("b", [tool("bash", "c1", { command: "ls" })], 1000))).toBe(2);
});

test("a pause is neither a failure nor a result", () => {
  const paused = { status: { code: 2, message: "GraphInterrupt((Interrupt(value='May I?'),))" } };
  const graph = smith("chain", "worker", {}, {}, { ...paused, inside: [smith("tool", "bash", SUDO, {}, paused)] });
  const deferred = span("t", { ...bash().attributes, "pydantic_ai.tool.deferral.name": "ApprovalRequired" });
  const proof = imported(batch("langsmith", [graph]), batch("pydantic-ai", [deferred], 1e6));
  expect(proof.of("tool_called", "tool_result")).toMatchObject([{ result_logged: false }, { result_logged: false }]);
  expect(proof.of("node_ended")).toMatchObject([{ status: "interrupted" }]);
});

test("labels are the program's own, without those that LangGraph adds", () => {
  const ofSmith = {
    ...prefixed("metadata", { request_id: 7, ls_provider: "p", ...NODE }),
    "span.tags": "seq:step:1, a",
  };
  const ofInference = { metadata: { request_id: 7, ...NODE }, "tag.tags": ["a"], "user.id": "u", "session.id": "s" };
  const spans = readSpans(inspect(batch("any", [span("a", prefixed("langsmith", ofSmith)), span("b", ofInference)])));
  expect(spans.map(labelsOf)).toEqual([
    { metadata: { request_id: 7 }, tags: ["a"] },
    { metadata: { request_id: 7, user_id: "u", session_id: "s" }, tags: ["a"] },
  ]);
});

describe("what cannot be seen", () => {
  const LS = { command: "ls" };
  const ALLOWED = { ...NO_SUDO, tools: { allow: ["*", "bash"] } };
  const proofOf = (one) => imported(batch("any", [chat]), batch("any", [one], 1e6));

  test("a whole call passes the policy that the others do not", () => {
    expect(proofOf(tool("bash", "c1", LS)).gate(ALLOWED)).toMatchObject({ status: 0 });
  });

  test.each(
    variants(
      [
        ["no name", tool(undefined, "c1", LS), "a call has no name"],
        ["no arguments", tool("bash", "c1"), "were not recorded"],
        ["ADK's content turned off", adkTool("bash", "c1", {}, {}), "were not recorded"],
        ["inputs hidden from OpenInference", inferenceTool("bash", "__REDACTED__"), "were not recorded"],
        ["inputs hidden from LangSmith", smith("tool", "bash", {}, {}), "were not recorded"],
        ["a bare text", inferenceTool("bash", "sudo ls"), "cannot be read"],
        ["arguments cut short", tool("other", "c1", '{"command":"ls; su'), "not understood"],
        ["Python's arguments cut short", inferenceTool("other", "{'command': 'ls {}"), "not understood"],
        ["dropped attributes", tool("bash", "c1", LS, "", { droppedAttributesCount: 1 }), "not understood"],
        ["its very kind dropped", span("bash", {}, { droppedAttributesCount: 9 }), "not understood"],
        ["another dialect's kind", span("bash", { "mlflow.span.type": "TOOL" }), "not understood"],
        ["another dialect's name", span("bash", { "acme.tool_name": "bash" }), "not understood"],
      ],
      3,
    ),
  )("a call with %s is undecided", (_, one, reason) => {
    expect(proofOf(one).gate(ALLOWED)).toMatchObject({ status: 1, stdout: expect.stringContaining(reason) });
  });

  test("a tool that touches no file can be vouched for without its arguments", () => {
    const proof = proofOf(tool("web_search", "c1"));
    expect(proof.gate(NO_SUDO)).toMatchObject({ status: 1, stdout: expect.stringContaining("were not recorded") });
    expect(proof.gate({ ...NO_SUDO, tools: { allow: ["web_search"] } })).toMatchObject({ status: 0 });
  });

  test("a call with no name or arguments is said to be so, and may be a denied tool or a command", () => {
    const proof = proofOf(tool(undefined, "c1"));
    expect(proof.show()).toMatch(/\(no name\) +\(no arguments recorded\)/);
    expect(proof.show()).toContain("1 call with no name, 1 call with no arguments recorded");
    expect(proof.gate({ tools: { deny: ["bash"] } })).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("no name"),
    });
    expect(proof.gate({ limits: { commands: 0 } })).toMatchObject({ status: 1 });
  });
});

describe("a command's environment", () => {
  function given(inherited) {
    const { env, out } = proofPlace();
    const { stdout } = run("runproof", ["otlp", "--out", out, "--", "env"], { env: { ...env, ...inherited } });
    const ours = stdout.matchAll(/^(?:LANGSMITH_(\w+)|(ENABLE_SENSITIVE_DATA))=(.*)/gm);
    return Object.fromEntries([...ours].map(([, name, other, value]) => [name ?? other, value]));
  }
  const ON = { ENABLE_SENSITIVE_DATA: "true" };
  const RUNS_ENDPOINTS = expect.stringMatching(/^{"http:\/\/127\.0\.0\.1:/);

  test.each([
    [
      { LANGSMITH_TRACING_MODE: "langsmith" },
      { ...ON, TRACING_V2: "true", OTEL_ENABLED: "true", OTEL_ONLY: "true", RUNS_ENDPOINTS },
    ],
    [{ LANGCHAIN_TRACING_V2: "true" }, { ...ON, OTEL_ENABLED: "1" }],
    [
      { LANGSMITH_TRACING: "true", LANGSMITH_TRACING_MODE: "otel" },
      { ...ON, TRACING: "true", TRACING_MODE: "otel" },
    ],
    [{ LANGCHAIN_ENDPOINT: "theirs", ENABLE_SENSITIVE_DATA: "false" }, { ENABLE_SENSITIVE_DATA: "false" }],
  ])("with %j leaves a vendor what it had", (inherited, expected) => {
    expect(given(inherited)).toEqual(expected);
  });
});
