import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import fc from "fast-check";
import Sqlite from "libsql";
import { expect, test, vi } from "vitest";
import { interleaved, proofsIn, requestTrace } from "../../bench/traces.js";
import { root, run, scratch, start } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { describeMinio } from "../support/minio.js";
import { readProof } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";

const SOON = { timeout: 60_000, interval: 25 };
const NEVER = ["--wait", "600"];

/** A machine, on which receivers are started for one folder. */
function machine(env = { RUNPROOF_HOME: scratch() }) {
  const out = join(scratch(), "proofs");
  const inboxes = join(env.RUNPROOF_HOME, "journals/spans");
  async function serve(flags = ["--wait", "0.05"], more = {}) {
    const child = start("runproof", ["otlp", "--port", "0", "--out", out, ...flags], { env: { ...env, ...more } });
    const port = await vi.waitUntil(() => /:(\d+)\/v1\/traces/.exec(child.said.stderr)?.[1], SOON);
    const url = `http://127.0.0.1:${port}/v1/traces`;
    const post = (body, headers) =>
      new Promise((resolve, reject) => {
        const options = { method: "POST", headers: { "content-type": "application/json", ...headers } };
        request(url, options, (answer) => resolve(answer.resume().statusCode))
          .on("error", reject)
          .end(body);
      });
    const send = (spans, headers) => post(JsonTraceSerializer.serializeRequest(spans), headers);
    const stop = (signal = "SIGTERM") => child.kill(signal) && child.done;
    return { url, said: child.said, post, send, stop };
  }
  const sealed = (count) => vi.waitUntil(() => proofsIn(out).length >= count && proofsIn(out), SOON);
  const runproof = (...args) => run("runproof", args, { env });
  return { out, inboxes, serve, sealed, runproof, proofs: () => proofsIn(out) };
}

const whole = ({ id, calls, reply }) => ({ id, calls, reply, status: "completed", gaps: [], continues: undefined });
const byId = (a, b) => a.id.localeCompare(b.id);

test("each of many clients' traces is its own proof, sealed while the receiver runs", async () => {
  const here = machine();
  const { url, send, stop, said } = await here.serve();
  const clients = [0, 1, 2, 3].map((client) => [0, 1, 2, 3, 4].map((at) => requestTrace(client * 5 + at)));
  await Promise.all(
    clients.map(async (traces) => {
      const exporter = new OTLPTraceExporter({ url: traces === clients[0] ? new URL("/", url).href : url });
      for (const batch of interleaved(traces, 7))
        expect(await new Promise((done) => exporter.export(batch, done))).toEqual({ code: 0 });
    }),
  );
  // A health check tells of no agent.
  await send(requestTrace(0).spans.slice(-1));
  expect((await here.sealed(20)).sort(byId)).toMatchObject(clients.flat().map(whole).sort(byId));
  expect(await stop()).toMatchObject({ status: 0 });
  expect(said.stdout.trim().split("\n").sort()).toEqual(
    here
      .proofs()
      .map(({ path }) => path)
      .sort(),
  );
  expect(here.runproof("verify", here.out).status).toBe(0);

  const { header, trace } = readProof(here.proofs().find(({ id }) => id === clients[1][2].id).path);
  expect(header).toMatchObject({ agent_id: "support", project: "support" });
  expect(trace[0].content.metadata).toEqual({ trace_id: clients[1][2].id, user_id: "customer-7" });
  expect(Date.parse(header.ended_at) - Date.parse(header.started_at)).toBe(2 * clients[1][2].spans.length - 1);
});

test("a late span continues its trace's proof, with its secrets still masked, and a repeat adds nothing", async () => {
  const here = machine();
  const trace = requestTrace(2);
  const [reads, late] = [trace.spans[0], trace.spans[2]];
  Object.assign(reads.attributes, {
    "gen_ai.tool.name": "bash",
    "gen_ai.tool.call.arguments": '{"command":"cat .env"}',
    "gen_ai.tool.call.result": "DB_PASSWORD=correct-horse-9\n",
  });
  late.attributes["gen_ai.tool.call.result"] = "signed in with correct-horse-9";
  const first = await here.serve();
  await first.send(trace.spans.filter((span) => span !== late));
  const [earlier] = await here.sealed(1);
  await first.stop();

  const second = await here.serve();
  for (let times = 0; times < 2; times++) expect(await second.send(trace.spans)).toBe(200);
  const later = (await here.sealed(2)).find(({ continues }) => continues);
  expect(later).toMatchObject({ id: trace.id, continues: earlier.hash, status: "completed", calls: [trace.calls[2]] });
  expect(readFileSync(later.path, "utf8")).toContain("signed in with [masked");
  expect(here.runproof("gate", later.path).stdout).toContain(earlier.hash);
  expect(JSON.parse(here.runproof("list", here.out, "--meta", `trace_id=${trace.id}`, "--json").stdout)).toHaveLength(
    2,
  );
  await second.send(trace.spans);
  await second.stop();
  expect(here.proofs()).toHaveLength(2);
});

test("a trace that has not ended is sealed as running, at a stop or in time, and its end follows", async () => {
  const here = machine();
  const [stopped, slow] = [requestTrace(1), requestTrace(2)];
  const first = await here.serve();
  await first.send(stopped.spans.slice(0, -1));
  await first.stop();
  const second = await here.serve(["--wait", "0.05", "--timeout", "0.2"]);
  await second.send(slow.spans.slice(0, 1));
  const running = await here.sealed(2);
  expect(running.map(({ status }) => status)).toEqual(["running", "running"]);
  expect(here.runproof("verify", running[0].path).status).toBe(3);

  await second.send([...stopped.spans.slice(-1), ...slow.spans.slice(1)]);
  const all = await here.sealed(4);
  for (const { id, calls } of [stopped, slow]) {
    const [one, two] = all.filter((proof) => proof.id === id).sort((a, b) => !b.continues - !a.continues);
    expect(two).toMatchObject({ continues: one.hash, status: "completed", gaps: [] });
    expect([...one.calls, ...two.calls]).toEqual(calls);
  }
});

test("a trace through two services is one proof, and one whose caller sends nothing here still ends", async () => {
  const here = machine();
  const { send, stop } = await here.serve();
  const caller = requestTrace(1);
  const called = requestTrace(8, { service: "orders", parent: caller.spans[1].spanContext() });
  const alone = requestTrace(3, { parent: { traceId: "ab".repeat(16), spanId: "cd".repeat(8), traceFlags: 1 } });
  await send([caller.spans[0], ...called.spans]);
  await send(alone.spans);
  expect(await here.sealed(1)).toMatchObject([whole(alone)]);
  await send(caller.spans.slice(1));
  const joined = (await here.sealed(2)).find(({ id }) => id === caller.id);
  expect([joined.calls.length, joined.continues, readProof(joined.path).header.agent_id]).toEqual([
    3,
    undefined,
    "support",
  ]);
  await stop();
  expect(here.proofs()).toHaveLength(2);
});

test("spans that may be missing are a gap in the proof, which the gate refuses", async () => {
  const here = machine();
  const { send, post } = await here.serve();
  const [sound, holed, failed, open] = [1, 2, 3, 4].map((number) => requestTrace(number));
  failed.spans.at(-1).status = { code: 2, message: "the request timed out" };
  await send([...sound.spans, ...failed.spans, ...holed.spans.toSpliced(-2, 1)]);
  await here.sealed(3);
  expect(await post("", { "content-length": 64 * 2 ** 20 + 1, connection: "close" })).toBe(413);
  await send(open.spans);
  const proofs = await here.sealed(4);
  const policy = join(scratch(), "policy.yml");
  writeFileSync(policy, "commands:\n  deny: [sudo]\n");
  const facts = ({ id }) => {
    const { status, gaps, path } = proofs.find((proof) => proof.id === id);
    return [status, gaps.join(), /events may be missing/.test(here.runproof("gate", path, "--policy", policy).stdout)];
  };
  expect([sound, failed, holed, open].map(facts)).toEqual([
    ["completed", "", false],
    ["failed", "", false],
    ["completed", expect.stringContaining("1 span that others name"), true],
    ["completed", expect.stringContaining("too large"), true],
  ]);
});

test("a span that could not be stored is a gap, unless it is sent again", async () => {
  const here = machine();
  const { send, stop, said } = await here.serve(NEVER);
  const [dropped, resent, other] = [1, 2, 3].map((number) => requestTrace(number));
  const file = readdirSync(here.inboxes).find((name) => name.endsWith(".sqlite"));
  const database = new Sqlite(join(here.inboxes, file), { timeout: 60_000 });
  database.exec("CREATE TRIGGER no_room BEFORE INSERT ON pieces BEGIN SELECT raise(ABORT, 'the disk is full'); END");
  expect(await send([dropped.spans[0], resent.spans[0]])).toBe(503);
  database.exec("DROP TRIGGER no_room");
  database.close();
  await send([...dropped.spans.slice(1), ...resent.spans, ...other.spans]);
  await stop();
  expect(said.stderr).toContain(`cannot be stored in ${here.inboxes}`);
  const gapped = { id: dropped.id, gaps: [expect.stringMatching(/^1 span .* could not be stored/)] };
  expect(here.proofs().sort(byId)).toMatchObject([gapped, whole(resent), whole(other)].sort(byId));
});

test("spans with no trace id are a gap, and so is a batch that cannot be decoded", async () => {
  const here = machine();
  const { send, post, stop } = await here.serve();
  const nameless = requestTrace(1);
  const body = Buffer.from(JsonTraceSerializer.serializeRequest(nameless.spans)).toString();
  await post(body.replaceAll(nameless.id, "0".repeat(32)));
  expect(await here.sealed(1)).toMatchObject([{ gaps: [expect.stringContaining("no trace id")] }]);
  const cut = requestTrace(2);
  expect(await post(body.slice(0, -9))).toBe(400);
  await send(cut.spans);
  await stop();
  expect(here.proofs().find(({ id }) => id === cut.id).gaps).toEqual([expect.stringContaining("not be decoded")]);
});

test("another call with a span's id and times is kept, and the late part of a failed trace has failed", async () => {
  const here = machine();
  const { send, stop, said } = await here.serve(["--wait", "0.05", "--json"]);
  const { id, spans, calls } = requestTrace(1);
  const [first, late, ...outer] = spans;
  const attributes = { ...first.attributes, "gen_ai.tool.call.arguments": '{"order":"other"}' };
  outer.at(-1).status = { code: 2, message: "the request timed out" };
  await send([first, Object.create(first, { attributes: { value: attributes } }), first, ...outer]);
  expect((await here.sealed(1))[0].calls).toEqual([calls[0], { ...calls[0], input: { order: "other" } }]);
  await send([late]);
  await stop();
  expect(said.stdout.trim().split("\n").map(JSON.parse)).toMatchObject(
    Array(2).fill({ traceId: id, status: "failed" }),
  );
});

test("odd ids and a second root are sealed truly, and spans under other names are refused", async () => {
  const here = machine();
  const { post, stop } = await here.serve(NEVER);
  const { id, spans, calls } = requestTrace(1);
  spans.at(-1).status = { code: 2 };
  const batch = JSON.parse(Buffer.from(JsonTraceSerializer.serializeRequest(spans)));
  const sent = batch.resourceSpans[0].scopeSpans[0].spans;
  sent.push({ traceId: id, spanId: "ab".repeat(8), endTimeUnixNano: `${Date.now()}000000` });
  const body = JSON.stringify(batch);
  for (const odd of ["a\\u0000b", "a\\u0000c", "\\ud800"]) expect(await post(body.replaceAll(id, odd))).toBe(200);
  expect(await post(body.replace("resourceSpans", "resource_spans"))).toBe(400);
  expect(await post(body.replace("scopeSpans", "instrumentationLibrarySpans"))).toBe(400);
  expect(await stop()).toMatchObject({ status: 0 });
  expect(here.proofs()).toMatchObject(Array(3).fill({ status: "failed", calls }));
});

thorough(
  "through kills at any moment, every acknowledged call is in exactly one proof",
  { timeout: 900_000 },
  async () => {
    const seed = Number(process.env.RUNPROOF_SEED ?? 1);
    const rounds = fc.sample(fc.nat(60), { seed, numRuns: process.env.RUNPROOF_FAULTS === "long" ? 40 : 4 });
    const here = machine();
    const traces = Array.from({ length: 20 * rounds.length }, (_, number) => requestTrace(number));
    const batches = rounds.flatMap((_, at) => interleaved(traces.slice(20 * at, 20 * at + 20), 9));
    let next = 0;
    for (const [round, pause] of rounds.entries()) {
      const { send, stop } = await here.serve(["--wait", "0.001"]);
      // The last batch may be taken and never answered, so it is sent again.
      for (const until = ((round + 0.9) * batches.length) / rounds.length; next < until; next++)
        expect(await send(batches[next])).toBe(200);
      const cutOff = send(batches[next] ?? []).catch(() => {});
      await new Promise((resolve) => setTimeout(resolve, 2 * pause));
      await Promise.all([stop("SIGKILL"), cutOff]);
    }
    const { send, stop } = await here.serve();
    for (const batch of batches.slice(next)) await send(batch);
    expect(await stop()).toMatchObject({ status: 0 });
    expect(here.proofs().sort(byId)).toMatchObject(traces.map(whole).sort(byId));
    expect(readdirSync(here.out).filter((name) => name.startsWith("."))).toEqual([]);
    expect(here.runproof("verify", here.out).status).toBe(0);
  },
);

test("what a killed receiver held is unreadable on the disk, goes to its own folder, and is not signed if altered", async () => {
  const home = { RUNPROOF_HOME: scratch() };
  const [here, other] = [machine(home), machine(home)];
  const [kept, altered] = [requestTrace(1), requestTrace(2)];
  const first = await here.serve(NEVER);
  await first.send([...kept.spans, ...altered.spans]);
  await first.stop("SIGKILL");
  const files = readdirSync(here.inboxes).filter((name) => !name.startsWith("."));
  const stored = files.map((name) => readFileSync(join(here.inboxes, name), "latin1")).join();
  expect([stored.includes(kept.id), /order|customer/.test(stored)]).toEqual([true, false]);
  const database = new Sqlite(
    join(
      here.inboxes,
      files.find((name) => name.endsWith(".sqlite")),
    ),
  );
  database.exec(`UPDATE pieces SET bytes = substr(bytes, 2) WHERE trace = '${altered.id}'`);
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  database.close();

  const { stderr } = await (await other.serve()).stop();
  expect(stderr).toMatch(/were altered.*not signed.*1 trace could not be sealed/s);
  expect([here.proofs(), other.proofs()]).toMatchObject([[whole(kept)], []]);
});

test("while the folder cannot be written, spans are still taken, and sealed afterwards", async () => {
  const here = machine();
  const { send, said, stop } = await here.serve();
  const trace = requestTrace(1);
  renameSync(here.out, `${here.out}-away`);
  writeFileSync(here.out, "");
  expect(await send(trace.spans)).toBe(200);
  await vi.waitUntil(() => said.stderr.includes("The spans are kept"), SOON);
  rmSync(here.out);
  mkdirSync(here.out);
  expect(await stop()).toMatchObject({ status: 0 });
  expect(here.proofs()).toMatchObject([whole(trace)]);
});

test("beyond loopback it needs a token, which no proof holds", async () => {
  const here = machine();
  const token = "tangerine-otter-lamp-42";
  for (const env of [{}, { RUNPROOF_OTLP_TOKEN: "" }, { RUNPROOF_OTLP_TOKEN: "short" }])
    expect(run("runproof", ["otlp", "--port", "0", "--host", "0.0.0.0"], { env, timeout: 60_000 })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("RUNPROOF_OTLP_TOKEN"),
    });
  const { send, stop } = await here.serve(NEVER, { RUNPROOF_OTLP_TOKEN: `${token}\n` });
  const [trace, stranger] = [requestTrace(1), requestTrace(2)];
  trace.spans[0].attributes["gen_ai.tool.call.result"] = `it was ${token}`;
  const bearer = { authorization: `Bearer ${token}`, host: "spans.example" };
  for (const authorization of ["", `Bearer ${token}x`, token])
    expect(await send(stranger.spans, { authorization })).toBe(401);
  expect(await send(stranger.spans, { ...bearer, origin: "https://page.example" })).toBe(403);
  expect(await send(trace.spans, bearer)).toBe(200);
  expect(await stop()).toMatchObject({ status: 0 });
  expect(here.proofs()).toMatchObject([whole(trace)]);
  expect(readFileSync(here.proofs()[0].path, "utf8")).not.toContain(token);
});

test("a ledger hears of each proof, and anchors it", async () => {
  const { url, home } = await startLedger();
  const here = machine({ RUNPROOF_HOME: home });
  const { send, stop } = await here.serve(["--ledger", url]);
  await send([...requestTrace(1).spans, ...requestTrace(2).spans]);
  await stop();
  expect([here.proofs().length, here.runproof("verify", "--require-anchor", here.out).status]).toEqual([2, 0]);
});

describeMinio("a bucket", (minio) => {
  test("gets each trace's proof while the receiver runs", async () => {
    const [here, bucket] = [machine({ RUNPROOF_HOME: scratch(), ...minio.env }), await minio.bucket()];
    const { send, stop } = await here.serve(["--wait", "0.05", "--out", bucket]);
    await send([...requestTrace(1).spans, ...requestTrace(2).spans]);
    await vi.waitUntil(async () => (await minio.paths(bucket)).length === 2, SOON);
    expect([(await stop()).status, here.runproof("verify", bucket).status]).toEqual([0, 0]);
  });
});

test("a command gives one proof, unless each trace is asked for", () => {
  const twice = ["--", "sh", "-c", '"$0" "$1" && "$0" "$1"', process.execPath, join(root, "examples/otlp-agent.js")];
  for (const [flags, count] of [
    [[], 1],
    [["--per-trace"], 2],
  ]) {
    const here = machine();
    expect(here.runproof("otlp", "--out", `${here.out}/`, ...flags, ...twice)).toMatchObject({ status: 0, stdout: "" });
    expect(readdirSync(here.out)).toHaveLength(count);
  }
  const here = machine();
  expect(here.runproof("otlp", "--per-trace", "--", "true")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no spans came"),
  });
  for (const flags of [
    ["--per-trace", "--out", "a.json"],
    ["--wait", "1", "--", "true"],
    ["--host", "::1", "--", "true"],
  ])
    expect(here.runproof("otlp", ...flags).status).toBe(2);
});
