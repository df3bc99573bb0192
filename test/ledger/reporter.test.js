import { chmodSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateText } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { startRun, verifyRunProof } from "runproof";
import { withProof } from "runproof/ai-sdk";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { FrameworkRun } from "../../src/capture/adapters/framework-run.ts";
import { jsonl, scratch, start } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { describeIf } from "../support/needs.js";
import { ownHome, proofOf, readProof } from "../support/proofs.js";
import {
  eventually,
  inFrontOf,
  kindsAt,
  reportsAt,
  runproof,
  serve,
  startEndlessRun,
  waitingIn,
} from "../support/reporting.js";
import { append, claude, proofPaths } from "../support/sessions.js";
import { thorough } from "../support/thorough.js";

const storedIn = (home) => proofPaths(join(home, "proofs"));

/** `runproof run` of an agent that logs one call. */
function runOnce(home, url, ...more) {
  const log = join(scratch(), "log.jsonl");
  const agent = ["sh", "-c", 'printf %s "$1" > "$0"', log, jsonl(claude.pair("c1"))];
  return runproof(home, "run", "--ledger", url, "--session", log, ...more, "--", ...agent);
}

describe("a ledger that answers", () => {
  test("hears a run's start, head and seal, with no content, and the proof has its anchor", async () => {
    const { url, home } = await startLedger({ home: ownHome().RUNPROOF_HOME });
    const warnings = [];
    const run = await startRun({ ledger: `${url}/`, input: "plum", onWarning: (text) => warnings.push(text) });
    run.tool("plum", () => "plum")();
    await eventually(async () => expect(await kindsAt(url)).toEqual(["start", "head"]));
    const { path, document } = await run.end("plum");

    const proof = readProof(path);
    const reports = await reportsAt(url);
    expect(reports).toMatchObject([
      { kind: "start", run_id: run.runId, at: proof.header.started_at },
      { kind: "head", event_count: 3, entry_hash: proof.trace[2].entry_hash },
      { kind: "seal", event_count: 4, proof_hash: proof.commitments.proof_hash },
    ]);
    expect(JSON.stringify(reports)).not.toContain("plum");
    expect(proof.anchors).toMatchObject([{ index: 2, entry: { report: reports[2], heard: { reports: 2 } } }]);
    expect(document.anchors).toEqual(proof.anchors);
    expect((await verifyRunProof(proof)).errors).toEqual([]);
    expect([warnings, waitingIn(home)]).toEqual([[], []]);
  });

  test("anchors a run's proof in the store, and its copy for --out", async () => {
    const { url, home } = await startLedger();
    const out = join(scratch(), "copy.json");
    await runOnce(home, url, "--out", out);
    expect([out, ...storedIn(home)].map((path) => readProof(path).anchors.length)).toEqual([1, 1]);
  });

  thorough("hears of run, mcp, otlp and watch, and their proofs pass an audit", async () => {
    const { url, home } = await startLedger();
    const env = { RUNPROOF_HOME: home, HOME: scratch() };
    const watcher = start("runproof", ["watch", "--ledger", url], { env });
    const proxy = start("runproof", ["mcp", "--ledger", url, "--", "cat"], { env });
    proxy.stdin.end();
    const receiver = start("runproof", ["otlp", "--no-per-trace", "--ledger", url, "--port", "0"], { env });
    const spans = await eventually(() => /http:\S+traces/.exec(receiver.said.stderr)[0]);
    const span = { traceId: "1".repeat(32), spanId: "2".repeat(16), name: "execute_tool ls", endTimeUnixNano: "1" };
    span.attributes = [{ key: "gen_ai.operation.name", value: { stringValue: "execute_tool" } }];
    const body = JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] });
    await fetch(spans, { method: "POST", headers: { "content-type": "application/json" }, body });
    await eventually(() => expect(watcher.said.stderr).toContain("watching"));
    append(claude.log(env.HOME), ...claude.pair("c1"));
    await eventually(async () => expect(await kindsAt(url)).toContain("head"));
    watcher.kill("SIGINT");
    receiver.kill("SIGINT");
    const ended = await Promise.all([runOnce(home, url), proxy.done, receiver.done, watcher.done]);
    expect(ended.map(({ stderr }) => stderr).join()).not.toContain("ledger");

    expect(storedIn(home).map((path) => readProof(path).anchors[0].entry.heard.reports > 0)).toEqual(
      Array(4).fill(true),
    );
    const audit = await runproof(home, "ledger", "audit", "--ledger", url, "--json", "proofs");
    expect(JSON.parse(audit.stdout)).toMatchObject({ findings: [], runs: Array(4).fill({ state: "sealed" }) });
    expect(readdirSync(join(home, "journals"))).toEqual([]);
  });

  test("hears of a framework's run", async () => {
    const { url, home } = await startLedger({ home: ownHome().RUNPROOF_HOME });
    const reply = { content: [{ type: "text", text: "plum" }], finishReason: { unified: "stop" }, warnings: [] };
    const model = new MockLanguageModelV3({ doGenerate: { ...reply, usage: { inputTokens: {}, outputTokens: {} } } });
    await withProof(generateText, { ledger: url })({ model, prompt: "plum" });
    expect(JSON.stringify(await reportsAt(url))).not.toContain("plum");
    expect(readProof(storedIn(home)[0]).anchors).toHaveLength(1);
    expect(await runproof(home, "ledger", "audit", "--ledger", url, "proofs")).toMatchObject({ status: 0 });
  });

  thorough("keeps hearing of a run that is idle, so that it does not look hidden", async () => {
    const { url, home } = await startLedger({ home: ownHome().RUNPROOF_HOME });
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => vi.useRealTimers());
    const run = await startRun({ ledger: url });
    await eventually(async () => expect(await kindsAt(url)).toEqual(["start", "head"]));
    vi.advanceTimersByTime(30 * 60_000);
    await eventually(async () => expect(await kindsAt(url)).toEqual(["start", "head", "head"]));
    const { path } = await run.end();
    expect(vi.getTimerCount()).toBe(0);
    expect(await runproof(home, "ledger", "audit", "--ledger", url, path)).toMatchObject({ status: 0 });
  });

  test("does not spoil a proof that was changed while its anchor was awaited", async () => {
    const { url } = await startLedger({ home: ownHome().RUNPROOF_HOME });
    const out = join(scratch(), "runproof.json");
    const ledger = await inFrontOf(url, (path) => {
      if (path === "/checkpoint") writeFileSync(out, JSON.stringify({ ...readProof(out), anchors: [] }));
    });
    const warnings = [];
    await (await startRun({ ledger, out, onWarning: (text) => warnings.push(text) })).end();
    expect(warnings).toEqual([expect.stringContaining("has changed since it was sealed")]);
    expect((await verifyRunProof(readProof(out))).errors).toEqual([]);
  });

  test("is not left with an open run when the agent cannot start", async () => {
    const { url, home } = await startLedger();
    const ended = await runproof(home, "run", "--ledger", url, "--session", "log", "--out", "p.json", "--", "./none");
    expect(ended.status).toBe(127);
    expect(await reportsAt(url)).toMatchObject([{ kind: "start" }, { kind: "seal", status: "failed" }]);
    expect(readdirSync(home)).not.toContain("p.json");
    expect(storedIn(home)).toHaveLength(1);
  });

  test("is waited for when it asks for a short pause", async () => {
    const { url } = await startLedger({ home: ownHome().RUNPROOF_HOME });
    let asked = 0;
    const limited = await inFrontOf(url, () => (asked++ === 0 ? [429, "", { "retry-after": "0.2" }] : undefined));
    const { proof } = await proofOf(() => {}, { ledger: limited, onWarning() {} });
    expect(proof.anchors).toHaveLength(1);
    expect(await kindsAt(url)).toEqual(["start", "seal"]);
  });
});

describeIf(process.getuid?.() === 0, "root", "an agent that runs as another user", () => {
  test("is witnessed, and cannot touch the reports that wait", async () => {
    const ledger = await startLedger();
    const { url, home } = ledger;
    const cwd = scratch();
    chmodSync(cwd, 0o777);
    chmodSync(home, 0o755);
    await ledger.stop();
    const script = 'printf %s "$1" > log; rm -rf "$0/state/outbox"; true';
    const args = ["run", "--as", "nobody", "--ledger", url, "--session", "log", "--", "sh", "-c", script, home];
    const record = () => start("runproof", [...args, jsonl(claude.pair("c1"))], { cwd, env: { RUNPROOF_HOME: home } });
    expect(await record().done).toMatchObject({ status: 0, stderr: expect.stringContaining("Permission denied") });
    await startLedger(ledger);
    rmSync(join(cwd, "log"));
    expect(await record().done).toMatchObject({ status: 0 });
    expect(storedIn(home).map((path) => readProof(path).context.isolated)).toEqual([true, true]);
    const audit = await runproof(home, "ledger", "audit", "--ledger", url, "--json", "proofs");
    expect(JSON.parse(audit.stdout)).toMatchObject({ findings: [], runs: Array(2).fill({ state: "sealed" }) });
  });
});

describe("an outage", () => {
  thorough("that ends during the run loses nothing, and the anchor says how late the reports were", async () => {
    const ledger = await startLedger({ home: ownHome().RUNPROOF_HOME });
    await ledger.stop();
    const warnings = [];
    const run = await startRun({ ledger: ledger.url, onWarning: (text) => warnings.push(text) });
    await eventually(() => expect(waitingIn(ledger.home)).toHaveLength(2));
    await startLedger(ledger);
    await eventually(() => expect(warnings).toHaveLength(2));
    expect(warnings).toEqual([expect.stringContaining("cannot be reached"), expect.stringContaining("now has every")]);
    const { document } = await run.end();
    expect(await kindsAt(ledger.url)).toEqual(["start", "head", "seal"]);
    expect(document.anchors[0].entry.heard.longest_delay_ms).toBeGreaterThanOrEqual(2000);
  });

  thorough("and a kill lose nothing: a later command that names the ledger sends it all, in order", async () => {
    const ledger = await startLedger();
    const { url, home } = ledger;
    await ledger.stop();
    const killed = startEndlessRun(home, url);
    await eventually(() => expect(waitingIn(home)).toHaveLength(2));
    await killed.kill();
    await startLedger(ledger);
    expect((await runproof(home, "list")).stderr).toContain("with the first command that names it");
    expect(await kindsAt(url)).toEqual([]);
    const [recovered] = storedIn(home);

    writeFileSync(join(home, `${waitingIn(home)[0].slice(0, -1)}.report`), "half a rep");
    expect((await runOnce(home, url)).stderr).toContain("is not a report");
    expect((await kindsAt(url)).join(" ")).toMatch(/^start (head )+seal start (head )*seal$/);
    expect(waitingIn(home)).toEqual([]);
    const audit = await runproof(home, "ledger", "audit", "--ledger", url, "--json", "--allow-running", recovered);
    expect(JSON.parse(audit.stdout)).toMatchObject({ findings: [], runs: [{ state: "stopped" }, { state: "sealed" }] });
  });

  test.each([
    ["hangs", () => serve(() => {}), "did not answer in time"],
    ["is unwell", () => serve((_, response) => response.writeHead(503).end()), "503"],
    ["is no ledger", () => serve((_, response) => response.end("<html>")), "something other than the entry"],
    ["answers without end", () => serve((_, response) => response.write(Buffer.alloc(1 << 20))), "more than"],
    ["has not enrolled the signer", async () => (await startLedger()).url, "403"],
  ])("or a ledger that %s costs the run only its anchor", async (_, address, reason) => {
    const home = scratch();
    const ended = await runOnce(home, await address());
    expect(ended).toMatchObject({ status: 0, stderr: expect.stringContaining(reason) });
    expect(ended.stderr).toContain("Later, run: runproof anchor --ledger");
    expect(waitingIn(home).length).toBeGreaterThanOrEqual(2);
    expect(await verifyRunProof(readProof(storedIn(home)[0]), { signers: "any" })).toMatchObject({ valid: true });
  });
});

test("a redirect is not followed", async () => {
  let visits = 0;
  const elsewhere = await serve((_, response) => response.end(String(++visits)));
  const url = await serve((_, response) => response.writeHead(307, { location: `${elsewhere}/add` }).end());
  expect((await runOnce(scratch(), url)).stderr).toContain("a redirect, which is not followed");
  expect(visits).toBe(0);
});

test.each([
  ["/tile/0", (body) => body.fill(7), "cannot prove"],
  ["/checkpoint", (body) => body.fill("A", body.length - 30, body.length - 10), "signature is not valid"],
])("an anchor made from a bad %s is kept out of the proof", async (prefix, change, reason) => {
  const { url } = await startLedger({ home: ownHome().RUNPROOF_HOME });
  const ledger = await inFrontOf(url, (path, body) => (path.startsWith(prefix) ? change(body) : undefined));
  const warnings = [];
  const { proof } = await proofOf(() => {}, { ledger, onWarning: (text) => warnings.push(text) });
  expect([proof.anchors, warnings]).toEqual([undefined, [expect.stringContaining(reason)]]);
});

test("a bad address is refused before the agent starts, and is not quoted", async () => {
  const ended = await runOnce(scratch(), "http://me:hunter2@127.0.0.1:1");
  expect(ended).toMatchObject({ status: 2, stderr: expect.stringContaining("no user, password or query") });
  expect(ended.stderr).not.toContain("hunter2");
});

test("an adapter that is given a bad address says so, and still records", async () => {
  const { RUNPROOF_HOME: home } = ownHome();
  const warnings = [];
  const recording = await FrameworkRun.start("custom", null, {
    ledger: "ledger",
    onWarning: (text) => warnings.push(text),
  });
  await recording.end(null);
  expect([storedIn(home).length, warnings]).toEqual([1, [expect.stringContaining("No ledger hears of this run")]]);
});
