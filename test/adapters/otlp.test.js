import { existsSync, readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { BinaryReader, BinaryWriter } from "@bufbuild/protobuf/wire";
import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { fixture, root, run, scratch, start } from "../support/cli.js";
import { readProof } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";

const [JSON_TYPE, PROTOBUF] = ["application/json", "application/x-protobuf"];
const CAPTURE = fixture("logs", "autogen.otlp.json");
const captured = JSON.parse(readFileSync(CAPTURE, "utf8")).resourceSpans.flatMap(({ scopeSpans }) =>
  scopeSpans.flatMap(({ spans }) => spans),
);
const batchOf = (spans) => JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] }, null, 1);

const send = (url, body, { method = "POST", ...headers } = {}) =>
  new Promise((resolve, reject) => {
    request(url, { method, headers: { "content-type": JSON_TYPE, ...headers } }, async (response) => {
      resolve({
        status: response.statusCode,
        headers: response.headers,
        body: Buffer.concat(await response.toArray()),
      });
    })
      .on("error", reject)
      .end(body);
  });

/** The events between a proof's first and last, with their content and without their salts and hashes. */
const eventsOf = (path) =>
  readProof(path)
    .trace.filter(({ type }) => !type.startsWith("run_"))
    .map(({ content, ...event }) => Object.entries({ ...event, ...content }))
    .map((members) => Object.fromEntries(members.filter(([name]) => !/^salt$|_hash$/.test(name))));

function place() {
  return { env: { RUNPROOF_HOME: scratch() }, out: join(scratch(), "runproof.json") };
}

async function receiver({ env, out } = place()) {
  const child = start("runproof", ["otlp", "--port", "0", "--out", out], { env });
  const url = await vi.waitUntil(() => /http:\S+traces/.exec(child.said.stderr)?.[0], { timeout: 60_000 });
  async function stop(signal = "SIGTERM") {
    child.kill(signal);
    return child.done;
  }
  return { url, env, out, stop };
}

describe("the official exporters", () => {
  const said = (...messages) =>
    JSON.stringify(messages.map(([role, content]) => ({ role, parts: [{ type: "text", content }] })));

  /** An agent that hands work to another through a tool. The spans come as they end. */
  function nestedRun() {
    const memory = new InMemorySpanExporter();
    const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(memory)] }).getTracer("test");
    let time = Date.UTC(2026, 0, 1);
    function span(parent, operation, given, inside) {
      const attributes = Object.fromEntries(Object.entries(given).map(([name, value]) => [`gen_ai.${name}`, value]));
      attributes["gen_ai.operation.name"] = operation;
      const context = parent ? trace.setSpan(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
      const made = tracer.startSpan(operation, { attributes, startTime: new Date(time++) }, context);
      inside?.(made);
      made.end(new Date(time++));
    }
    const tool = (parent, id, result, inside) => {
      const given = { "tool.name": "work", "tool.call.id": id, "tool.call.arguments": `{"for":"${id}é"}` };
      span(parent, "execute_tool", { ...given, "tool.call.result": result }, inside);
    };
    const talk = { "input.messages": said(["user", "Go."]), "output.messages": said(["assistant", "Done."]) };
    span(undefined, "invoke_agent", { "agent.name": "lead", ...talk }, (lead) => {
      span(lead, "chat", { "input.messages": said(["system", "Be brief."], ["user", "Go."]) });
      tool(lead, "outer", [1.5, -2], (outer) =>
        span(outer, "invoke_agent", { "agent.name": "aide" }, (aide) => {
          tool(aide, "good", false);
          tool(aide, "bad", undefined, (bad) => bad.setStatus({ code: SpanStatusCode.ERROR, message: "no" }));
        }),
      );
      const history = said(["user", "Go."], ["tool", "…"]);
      const cost = { "request.model": "m", "usage.input_tokens": 7, "usage.output_tokens": 2 };
      span(lead, "chat", { ...talk, "input.messages": history, ...cost });
    });
    return memory.getFinishedSpans();
  }

  thorough("give the same proof in both encodings, whole or span by span, gzipped or not", async () => {
    const spans = nestedRun();
    const proofs = [];
    for (const [Exporter, compression, batches] of [
      [JsonExporter, "none", [spans]],
      [JsonExporter, "gzip", spans.map((span) => [span])],
      [ProtobufExporter, "gzip", [spans, spans]],
      [ProtobufExporter, "none", spans.map((span) => [span])],
    ]) {
      const { url, out, env, stop } = await receiver();
      const exporter = new Exporter({ url, compression });
      for (const batch of batches)
        expect(await new Promise((done) => exporter.export(batch, done))).toEqual({ code: 0 });
      await exporter.shutdown();
      expect(await stop("SIGINT")).toMatchObject({ status: 0 });
      expect(run("runproof", ["verify", out], { env })).toMatchObject({ status: 0 });
      expect(readProof(out)).toMatchObject({ context: { capture: "logged" }, header: { runtime: "opentelemetry" } });
      proofs.push(eventsOf(out));
    }
    expect(proofs[0]).toMatchObject([
      { type: "node_started", node: "lead" },
      { role: "user", text: "Go." },
      { type: "tool_called", call_id: "outer", input: { for: "outeré" } },
      { type: "node_started", node: "aide" },
      { type: "tool_called", call_id: "good", parent_call_id: "outer" },
      { call_id: "good", output: false, status: "ok" },
      { type: "tool_called", call_id: "bad", parent_call_id: "outer" },
      { call_id: "bad", output: "no", status: "error" },
      { type: "node_ended", node: "aide", status: "ok" },
      { call_id: "outer", output: [1.5, -2] },
      { role: "assistant", text: "Done.", model: "m", usage: { input_tokens: 7, output_tokens: 2 } },
      { type: "node_ended", node: "lead" },
    ]);
    for (const proof of proofs.slice(1)) expect(proof).toEqual(proofs[0]);
  });

  test("damaged protobuf is answered with 200 or 400, and the proof still verifies", async () => {
    const valid = ProtobufTraceSerializer.serializeRequest(nestedRun());
    const { url, out, env, stop } = await receiver();
    const position = fc.nat(valid.length - 1);
    const damaged = fc
      .tuple(
        fc.array(fc.tuple(position, fc.nat(255)), { maxLength: 4 }),
        fc.option(position, { freq: 2, nil: undefined }),
      )
      .map(([edits, cut]) => Object.assign(Uint8Array.from(valid), Object.fromEntries(edits)).subarray(0, cut));
    const statuses = new Set();
    for (const body of fc.sample(fc.oneof(damaged, fc.uint8Array()), { seed: 4318, numRuns: 600 })) {
      statuses.add((await send(url, body, { "content-type": PROTOBUF })).status);
    }
    expect([...statuses].sort()).toEqual([200, 400]);
    expect((await stop()).stderr).not.toContain("order in which they came");
    expect(JSON.parse(run("runproof", ["verify", "--json", out], { env }).stdout)).toMatchObject({ intact: true });
  });
});

describe("AutoGen", () => {
  const CALLS = [
    { type: "tool_called", call_id: "call_1", tool: "divide", input: { a: 6, b: 0 } },
    { type: "tool_result", call_id: "call_1", output: "division by zero", status: "error" },
    { type: "tool_called", call_id: "call_2", tool: "divide", input: { a: 6, b: 3 } },
    { type: "tool_result", call_id: "call_2", output: "2.0", status: "ok" },
  ];
  const turn = (node, ...inside) => [{ type: "node_started", node }, ...inside, { type: "node_ended", node }];
  const callsIn = (path) => eventsOf(path).filter(({ type }) => type.startsWith("tool_"));

  test.each([1, 2, 3])("becomes the proof that `import` makes, from batches in any order (seed %i)", async (seed) => {
    const [shuffled] = fc.sample(fc.shuffledSubarray(captured, { minLength: captured.length }), { seed, numRuns: 1 });
    const { url, out, env, stop } = await receiver();
    while (shuffled.length > 0) {
      const batch = batchOf(shuffled.splice(0, seed * seed));
      for (const again of [batch, batch]) expect(await send(url, again)).toMatchObject({ status: 200 });
    }
    expect(await stop()).toMatchObject({ status: 0 });
    expect(readProof(out).header).toMatchObject({ runtime: "autogen", status: "completed" });
    expect(eventsOf(out).filter(({ text }) => text !== "")).toMatchObject([
      { role: "user", text: "Divide 6 by 3." },
      ...turn("worker", ...CALLS.slice(0, 2)),
      ...turn("reviewer", { text: "Try again." }),
      ...turn("worker", ...CALLS.slice(2)),
      ...turn("reviewer", { text: "APPROVE" }),
    ]);
    const imported = join(scratch(), "imported.json");
    run("runproof", ["import", "--out", imported, CAPTURE], { env });
    expect(eventsOf(out)).toEqual(eventsOf(imported));
  });

  test("a call is joined across the end of what can be held back", async () => {
    const { url, out, stop } = await receiver();
    const inOrder = captured.toSorted((a, b) => a.endTimeUnixNano.localeCompare(b.endTimeUnixNano));
    const rest = inOrder.splice(inOrder.findIndex(({ name }) => name.startsWith("execute_tool")) + 1);
    const filler = [{ name: "x".repeat(17 * 2 ** 20) }];
    for (const spans of [inOrder, filler, filler, rest]) await send(url, batchOf(spans));
    expect(await stop()).toMatchObject({ status: 0 });
    expect(callsIn(out)).toMatchObject(CALLS);
  });

  test("outside a team, its calls have no content but keep their errors", async () => {
    const { url, out, stop } = await receiver();
    await send(url, batchOf(captured.filter(({ name }) => !name.startsWith("autogen "))));
    await stop();
    expect(callsIn(out)).toMatchObject([
      { call_id: "call_1", input: null },
      { status: "error", output: expect.stringContaining("division by zero") },
      { call_id: "call_2", input: null },
      { status: "ok", output: null },
    ]);
  });

  test("what was acknowledged survives a killed receiver", async () => {
    const where = place();
    const { url, stop } = await receiver(where);
    await send(url, batchOf(captured));
    await stop("SIGKILL");
    const { stderr } = await (await receiver(where)).stop();
    const recovered = /as running, in (\S+)/.exec(stderr)[1];
    expect(readProof(recovered).header).toMatchObject({ runtime: "autogen", status: "running" });
    expect(callsIn(recovered)).toMatchObject(CALLS);
  });
});

describe("answers", () => {
  const huge = Buffer.alloc(64 * 2 ** 20 + 1, " ");
  const wrap = (number, bytes) => new BinaryWriter().tag(number, 2).bytes(bytes).finish();
  const path = [1, 2, 2, 9, 2, ...Array(200).fill([5, 1]).flat()];
  const nested = path.reduceRight((bytes, number) => wrap(number, bytes), new Uint8Array());

  function messageOf({ headers, body }) {
    if (headers["content-type"] === JSON_TYPE) return JSON.parse(body).message;
    const reader = new BinaryReader(body);
    expect(reader.tag()).toEqual([2, 2]);
    return reader.string();
  }

  test.each([JSON_TYPE, PROTOBUF])("a refusal in %s has a Status, and fails the run", async (type) => {
    const { url, out, stop } = await receiver();
    const gzip = { "content-encoding": "gzip" };
    for (const [status, body, headers, to = url] of [
      [400, "{"],
      [400, type === PROTOBUF ? nested : '{"resourceSpans":[{"scopeSpans":{}}]}'],
      [400, "{}", gzip],
      [413, huge],
      [413, huge, { "transfer-encoding": "chunked" }],
      [413, gzipSync(huge), gzip],
      [415, "{}", { "content-encoding": "br" }],
      [405, undefined, { method: "GET" }],
      [404, "{}", {}, new URL("/v1/spans", url)],
    ]) {
      const answer = await send(to, body, { "content-type": type, ...headers });
      expect(answer).toMatchObject({ status, headers: { "content-type": type } });
      expect(messageOf(answer)).toMatch(/\w+ \w+/);
    }
    expect(await send(url, "{}", { "content-type": "text/plain" })).toMatchObject({ status: 415 });
    expect(await send(url, batchOf(captured))).toMatchObject({ status: 200 });
    expect(await stop()).toMatchObject({ status: 1, stderr: expect.stringContaining("spans are missing") });
    expect(readProof(out).header.status).toBe("failed");
  });

  test("a batch that is cut off by the end of the run fails it", async () => {
    const { url, out, stop } = await receiver();
    const slow = request(url, { method: "POST", headers: { "content-type": JSON_TYPE } }).on("error", () => {});
    await new Promise((resolve) => slow.write("{", resolve));
    expect(await send(url, batchOf(captured))).toMatchObject({ status: 200 });
    expect(await stop()).toMatchObject({ status: 1, stderr: expect.stringContaining("spans are missing") });
    expect(readProof(out).header.status).toBe("failed");
  });

  test("empty batches, metrics and logs succeed; a web page is refused; none of them is a run", async () => {
    const { url, out, stop } = await receiver();
    for (const to of ["traces", "metrics", "logs"].map((signal) => new URL(signal, url))) {
      const json = await send(to, "{}", { "content-type": `${JSON_TYPE}; charset=utf-8` });
      expect(json).toMatchObject({ status: 200, body: Buffer.from("{}") });
      expect(await send(to, "", { "content-type": PROTOBUF })).toMatchObject({ status: 200, body: Buffer.alloc(0) });
    }
    for (const page of [{ origin: "http://localhost:3000" }, { host: "page.example" }]) {
      expect(await send(url, batchOf(captured), page)).toMatchObject({ status: 403 });
    }
    const { status, stderr } = await stop();
    expect([status, stderr.includes("no spans came"), stderr.includes("refused")]).toEqual([1, true, false]);
    expect(eventsOf(out)).toEqual([]);
  });

  test("a port in use is a usage error", async () => {
    const { url } = await receiver();
    const second = run("runproof", ["otlp", "--port", new URL(url).port]);
    expect(second).toMatchObject({ status: 2, stderr: expect.stringContaining("in use") });
  });
});

describe("with a command", () => {
  const EXAMPLE = join(root, "examples/otlp-agent.js");

  function around(script, inherited) {
    const { env, out } = place();
    const command = script ? ["sh", "-c", script, process.execPath, EXAMPLE] : ["no-such-program"];
    const result = run("runproof", ["otlp", "--out", out, "--", ...command], { env: { ...env, ...inherited } });
    expect(readdirSync(join(env.RUNPROOF_HOME, "journals"))).toEqual([]);
    return { ...result, out };
  }

  test("inherited settings lose no span, and our keys stay out", () => {
    const { status, stdout, out } = around('"$0" "$1" && env', {
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "nowhere",
      OTEL_TRACES_SAMPLER: "always_off",
      OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT: "3",
    });
    expect(status).toBe(0);
    expect(stdout).toContain("CAPTURE_MESSAGE_CONTENT=SPAN_ONLY");
    expect(stdout).not.toContain("RECEIPT_HMAC_KEY");
    expect(eventsOf(out).filter(({ tool }) => tool)).toMatchObject([
      { input: { a: 6, b: 0 } },
      { output: "division by zero", status: "error" },
      { input: { a: 6, b: 3 } },
      { output: 2, status: "ok" },
    ]);
  });

  test.each([
    ['"$0" "$1"; exit 7', 7, "exited with 7"],
    ["true", 1, "no spans came"],
  ])("%s fails the run", (script, code, reason) => {
    const { status, stderr, out } = around(script);
    expect([status, readProof(out).header.status]).toEqual([code, "failed"]);
    expect(stderr).toContain(reason);
  });

  test("one that cannot start leaves no proof", () => {
    const { status, out } = around(undefined);
    expect([status, existsSync(out)]).toEqual([127, false]);
  });
});
