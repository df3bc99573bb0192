// Real LangGraph, in Python, with a scripted model.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { fixture, root, scratch, start } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { batch, imported, proofPlace, span } from "../support/spans.js";
import { thorough } from "../support/thorough.js";

const PYTHON = join(root, ".cache/langgraph/bin/python");
const NO_SUDO = { commands: { deny: ["sudo"] } };

/** Stands for LangSmith's service, or for a proxy on the way to it, and notes what is asked of it. */
async function vendor() {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(`${request.method} ${request.url}`);
    request.resume().on("end", () => response.end("{}"));
  }).on("connect", (request, socket) => {
    asked.push(`CONNECT ${request.url}`);
    socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { asked, url: `http://127.0.0.1:${server.address().port}` };
}

async function agent(shell, settings = () => ({})) {
  const [proof, { asked, url }] = [proofPlace(), await vendor()];
  const env = { ...proof.env, HTTPS_PROXY: url, LANGSMITH_API_KEY: "made-up", ...settings(url) };
  const command = [PYTHON, fixture("python", "langgraph_agent.py"), shell];
  return {
    ...proof,
    asked,
    ...(await start("runproof", ["otlp", "--out", proof.out, "--", ...command], { env }).done),
  };
}

describeIf(existsSync(PYTHON), "LangGraph in .cache/langgraph (see .ci/run)", "LangGraph in Python", () => {
  test("gives its calls, nodes, messages and tokens, and sends nothing to LangSmith", async () => {
    const proof = await agent("bash");
    expect(proof).toMatchObject({ status: 0, asked: [] });
    expect(proof.header()).toMatchObject({ runtime: "langgraph", status: "completed" });
    const calls = proof.of("tool_called").map(({ seq, call_id, tool, input, parent_call_id }) => {
      const { output, status } = proof.of("tool_result").find(({ call_seq }) => call_seq === seq);
      return [call_id.startsWith("call_") ? call_id : "none", tool, input, output, status, parent_call_id];
    });
    expect(calls.sort(([a], [b]) => a.localeCompare(b))).toEqual([
      ["call_1", "bash", { command: "sudo ls" }, "notes.txt", "ok", undefined],
      ["call_2", "divide", { a: 6, b: 0 }, "division by zero", "error", undefined],
      ["call_3", "divide", { a: 6, b: 3 }, "2.0", "ok", undefined],
      ["call_4", "ask_aide", { task: "What time is it?" }, "It is noon.", "ok", undefined],
      ["call_5", "clock", {}, "noon", "ok", "call_4"],
      ["none", "crash", { why: "disk full" }, expect.stringContaining("ValueError('disk full')"), "error", undefined],
    ]);
    const nodes = proof.of("node_started").map(({ node }) => node);
    expect(nodes.join(" ")).toBe("work model tools model tools tools model tools model tools model model tidy");
    expect(proof.of("message").filter(({ text }) => text)).toMatchObject([
      { role: "user", text: "List the files." },
      { text: "What time is it?", parent_call_id: "call_4" },
      { role: "assistant", text: "It is noon.", parent_call_id: "call_4" },
      { role: "assistant", text: "Déjà fait.", model: "scripted-1" },
    ]);
    expect(proof.summary().tokens).toMatchObject({ input_tokens: 36, cache_read_tokens: 24, output_tokens: 18 });
    expect(proof.gate(NO_SUDO)).toMatchObject({ status: 1, stdout: expect.stringMatching(/sudo ls. is denied/) });
    const others = { allow: ["bash", "divide", "ask_aide", "clock", "crash"] };
    expect(proof.gate({ commands: { deny: ["curl"] }, tools: others })).toMatchObject({ status: 0 });
  }, 120_000);

  thorough(
    "with its own name for the shell, is refused; and LangSmith keeps a user's traces",
    async () => {
      const proof = await agent("do_it", (url) => ({ LANGSMITH_TRACING: "true", LANGSMITH_ENDPOINT: url }));
      expect(proof.asked.filter((one) => one.startsWith("POST /runs"))).not.toEqual([]);
      expect(proof.of("tool_called")).toHaveLength(6);
      expect(proof.gate(NO_SUDO)).toMatchObject({
        status: 1,
        stdout: expect.stringMatching(/do_it. does is not known/),
      });
    },
    120_000,
  );

  test("arguments are read as Python writes them", () => {
    const text = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.string(),
      fc.constantFrom("'", '"', "'\"\\", "None", "\\x41"),
    );
    const value = fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null), fc.constantFrom(1.5, 1e-7));
    const members = (item) => fc.dictionary(text, item, { maxKeys: 4, noNullPrototype: true });
    const inputs = fc.sample(members(fc.oneof(value, fc.array(value), members(value))), { seed: 7, numRuns: 300 });
    const file = join(scratch(), "inputs.json");
    writeFileSync(file, JSON.stringify(inputs));
    const script = "import json, sys; print(json.dumps([str(one) for one in json.load(open(sys.argv[1], 'rb'))]))";
    const spans = JSON.parse(execFileSync(PYTHON, ["-c", script, file], { env: {} })).map((input) =>
      span("t", { "langsmith.span.kind": "tool", "gen_ai.prompt": { input } }),
    );
    const calls = imported(batch("langsmith", spans)).of("tool_called");
    expect(calls.map(({ input }) => input)).toEqual(inputs);
  });
});
