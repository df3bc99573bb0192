import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import canonicalize from "canonicalize";
import fc from "fast-check";
import { startRun, verifyRunProof } from "runproof";
import { describe, expect, test } from "vitest";
import { cleanEnv, root, run, scratch } from "../support/cli.js";
import { ownHome, proofOf, readProof } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";

const inner = ({ trace }) => trace.slice(1, -1);

/** Runs a program that has a started `run` in a process of its own. `limit` caps its files, in blocks. */
function program(code, env, { out, limit = "unlimited" } = {}) {
  const source = `const run = await (await import("runproof")).startRun({ out: ${JSON.stringify(out)} }); ${code}`;
  const command = [`ulimit -f ${limit}; exec "$@"`, "sh", process.execPath, "--input-type=module", "-e", source];
  return spawnSync("sh", ["-c", ...command], { cwd: root, env: cleanEnv(env), encoding: "utf8" });
}

describe("startRun", () => {
  test("records tools, nodes, decisions, memory and messages, and changes nothing for the agent", async () => {
    ownHome();
    const failure = new TypeError("no such order");
    const { proof, text, path } = await proofOf(async (recording) => {
      const add = recording.tool("add", (a, b) => a + b);
      expect(await recording.node("plan", async (n) => add(n, 2))(1)).toBe(3);
      await expect(recording.tool("order", () => Promise.reject(failure))({ id: 7 })).rejects.toBe(failure);
      recording.decision("stop", { reason: "no order", node: "plan" });
      recording.memory("write", "total", 3);
      recording.message("assistant", "Done.", { model: "m" });
      return { summary: "3" };
    });
    expect(inner(proof)).toMatchObject([
      { type: "node_started", node: "plan", content: { input: 1 } },
      { type: "tool_called", tool: "add", content: { input: [1, 2] } },
      { type: "tool_result", tool: "add", status: "ok", content: { output: 3 } },
      { type: "node_ended", status: "ok", content: { output: 3 } },
      { type: "tool_called", content: { input: { id: 7 } } },
      { type: "tool_result", status: "error", content: { output: { name: "TypeError", message: "no such order" } } },
      { type: "decision", node: "plan", content: { choice: "stop", reason: "no order" } },
      { type: "memory_op", op: "write", content: { key: "total", value: 3 } },
      { type: "message", role: "assistant", model: "m", content: { text: "Done." } },
    ]);
    expect(await verifyRunProof(text)).toMatchObject({
      valid: true,
      proof: { grade: "logged", outputs: { summary: "3" } },
    });
    expect(statSync(path).mode & 0o777).toBe(0o600);
  });

  test("a snapshot is running and unproven; the run goes on, and can fail", async () => {
    ownHome();
    const recording = await startRun({ out: join(scratch(), "runproof.json") });
    recording.decision("a");
    const taking = recording.snapshot();
    const [snapshot, end] = await Promise.all([taking, recording.fail(new Error("gave up"))]);
    expect((await verifyRunProof(readProof(snapshot.path))).errors).toMatchObject([{ code: "RUNNING" }]);
    expect(await verifyRunProof(readProof(end.path))).toMatchObject({
      valid: true,
      proof: { header: { status: "failed" } },
    });
    expect(readProof(end.path).trace.slice(0, 2)).toEqual(readProof(snapshot.path).trace);
    expect(await recording.end()).toBe(end);
  });

  test("never overwrites: not a file that is there at the start, nor one that appears", async () => {
    ownHome();
    const out = join(scratch(), "runproof.json");
    const [first, second] = await Promise.all([startRun({ out }), startRun({ out })]);
    const sealed = await Promise.all([first.end(), second.end()]);
    expect(sealed.map(({ path }) => readProof(path).header.run_id)).toEqual([first.runId, second.runId]);
    await expect(startRun({ out })).rejects.toThrow("never overwritten");
  });

  test("if the agent wrecks the proof's folder and removes the journal, the store takes the proof", async () => {
    const { RUNPROOF_HOME } = ownHome();
    const out = join(scratch(), "proofs/");
    const warnings = [];
    const recording = await startRun({ out, onWarning: (text) => warnings.push(text) });
    for (const folder of [out, join(RUNPROOF_HOME, "journals")]) rmSync(folder, { recursive: true });
    writeFileSync(out.slice(0, -1), "");
    expect((await recording.end()).path).toContain(RUNPROOF_HOME);
    expect(warnings).toEqual([expect.stringContaining("goes to the store")]);
  });

  test("secrets are masked in events and outputs, and counted, unless that is turned off", async () => {
    ownHome();
    const secret = ["ghp", "R4nd0mT0k3nV4lu3F0rT3st1ngOnly123456"].join("_");
    const leak = (recording) => recording.tool("echo", (text) => text)(`use ${secret}`);
    const { text, masked } = await proofOf(leak);
    expect([text.includes(secret), masked, (await verifyRunProof(text)).valid]).toEqual([false, 3, true]);
    expect((await proofOf(leak, { mask: false })).text).toContain(secret);
  });

  test("withheld content cannot be guessed", async () => {
    ownHome();
    const { proof } = await proofOf((recording) => [1, 2].map(() => recording.decision("4821")));
    const [a, b] = inner(proof);
    expect(a.content_hash).not.toBe(b.content_hash);
    for (const event of [a, b]) delete event.content;
    const hash = (value) => createHash("sha256").update(canonicalize(value)).digest("hex");
    for (const guess of ["4821", { choice: "4821" }]) expect(JSON.stringify(proof)).not.toContain(hash(guess));
    expect((await verifyRunProof(proof, { allowWithheld: true })).valid).toBe(true);
  });
});

describe("values that are not plain JSON", () => {
  const cyclic = { name: "loop" };
  cyclic.self = cyclic;
  const throwing = Object.defineProperty({}, "x", { enumerable: true, get: () => JSON.parse("") });
  const { proxy: revoked, revoke } = Proxy.revocable({}, {});
  revoke();

  test("are recorded as documented", async () => {
    ownHome();
    const table = [
      [new Date(0), "1970-01-01T00:00:00.000Z"],
      [
        Object.assign(new Error("a", { cause: "b" }), { code: 1 }),
        { name: "Error", message: "a", cause: "b", code: 1 },
      ],
      [Buffer.from("hi"), { utf8: "hi" }],
      [Buffer.of(0xff), { base64: "/w==" }],
      [new Map([[1, 2]]), [[1, 2]]],
      [(async function* () {})(), "[Stream]"],
      [2n ** 64n, "18446744073709551616"],
      [
        [Number.NaN, -Infinity, undefined],
        ["NaN", "-Infinity", null],
      ],
      [{ gone: undefined, f: function go() {} }, { f: "[Function go]" }],
      [new Map([["k", new Set([1])]]), { k: [1] }],
      [cyclic, { name: "loop", self: "[Circular]" }],
      [
        [throwing, revoked],
        [{ x: "[Unreadable]" }, "[Unreadable]"],
      ],
      [{ "\ud800": "\udc00" }, { "\ufffd": "\ufffd" }],
      [JSON.parse('{"__proto__":1}'), JSON.parse('{"__proto__":1}')],
    ];
    const { proof, path } = await proofOf((recording) => table.map(([value]) => recording.decision(value)));
    expect(inner(proof).map(({ content }) => content.choice)).toEqual(table.map(([, recorded]) => recorded));
    const env = { RUNPROOF_HOME: process.env.RUNPROOF_HOME, TZ: "Asia/Kathmandu", LC_ALL: "tr_TR.UTF-8" };
    expect(run("runproof", ["verify", path], { env }).status).toBe(0);
  });

  thorough("whatever they are, the proof verifies", async () => {
    ownHome();
    const all = {
      withBigInt: true,
      withBoxedValues: true,
      withDate: true,
      withMap: true,
      withSet: true,
      withTypedArray: true,
      withSparseArray: true,
      withNullPrototype: true,
      stringUnit: "binary",
    };
    const deep = Array.from({ length: 5000 }).reduce((nested) => [nested], 0);
    const doubling = Array.from({ length: 100 }).reduce((half) => [half, half], 0);
    const values = [...fc.sample(fc.anything(all), { seed: 3, numRuns: 500 }), deep, doubling, new Array(2 ** 31)];
    const { text, events } = await proofOf((recording) => values.map((value) => recording.decision(value)) && deep);
    expect([events, (await verifyRunProof(text)).errors]).toEqual([values.length + 2, []]);
  });
});

describe("a crash loses nothing", () => {
  const crash = 'run.decision("one"); run.decision("two"); process.kill(process.pid, "SIGKILL");';
  const stored = (env) =>
    readdirSync(join(env.RUNPROOF_HOME, "proofs")).map((name) => join(env.RUNPROOF_HOME, "proofs", name));
  const journalOf = (env) =>
    join(
      env.RUNPROOF_HOME,
      "journals",
      readdirSync(join(env.RUNPROOF_HOME, "journals")).find((name) => name.endsWith(".journal")),
    );

  test("the next start seals it as running, in the store and in the folder that it was meant for", async () => {
    const env = ownHome();
    const out = scratch();
    program(crash, env, { out });
    writeFileSync(journalOf(env), '{"event":{"seq":4,"type":"deci', { flag: "a" });
    expect(run("runproof", ["list"], { env }).stderr).toContain("sealed, as running");
    const proof = readProof(stored(env)[0]);
    expect(proof.trace.map(({ content }) => content.choice)).toEqual([undefined, "one", "two"]);
    expect((await verifyRunProof(proof)).errors).toMatchObject([{ code: "RUNNING" }]);
    expect(readdirSync(out).map((name) => readProof(join(out, name)))).toEqual([proof]);
    expect(readdirSync(join(env.RUNPROOF_HOME, "journals"))).toEqual([]);
  });

  test("a live run's journal is left alone", async () => {
    const env = ownHome();
    const recording = await startRun();
    expect(run("runproof", ["list"], { env }).stderr).not.toContain("sealed");
    expect((await recording.end()).status).toBe("completed");
  });

  test.each([
    ["edited", (lines) => lines.map((line) => line.replace('"one"', '"uno"'))],
    ["stripped of content", (lines) => lines.map((line) => line.replace(/"content":\{"choice":"one"[^}]*},/, ""))],
    ["missing a line", (lines) => lines.toSpliced(-2, 1)],
    ["added to", (lines) => [...lines, lines.at(-1)]],
    ["raised in grade", (lines) => lines.map((line) => line.replace("logged", "receipted"))],
  ])("a journal that was %s is kept and reported, never signed", (_, alter) => {
    const env = ownHome();
    program(crash, env);
    const journal = journalOf(env);
    const altered = alter(readFileSync(journal, "utf8").trimEnd().split("\n")).join("\n");
    writeFileSync(journal, altered);
    expect(run("runproof", ["list"], { env }).stderr).toContain("was altered");
    expect([readFileSync(journal, "utf8"), stored(env)]).toEqual([altered, []]);
  });

  test("a journal that is altered during the run is not signed either", async () => {
    const env = ownHome();
    const recording = await startRun();
    recording.decision("one");
    writeFileSync(journalOf(env), readFileSync(journalOf(env), "utf8").replace('"one"', '"uno"'));
    await expect(recording.end()).rejects.toThrow("altered during the run");
    expect(stored(env)).toEqual([]);
  });

  test("on a full disk the tool still runs, the user hears of it, and no proof claims to be complete", () => {
    const env = ownHome();
    const code =
      'console.log(run.tool("t", (text) => text.length)("x".repeat(50_000))); await run.end().catch(() => console.log("rejected"));';
    expect(program(code, env, { limit: 20 })).toMatchObject({
      stdout: "50000\nrejected\n",
      stderr: expect.stringContaining("could not record"),
    });
    run("runproof", ["list"], { env });
    expect(stored(env).map((path) => readProof(path).header.status)).toEqual(["running"]);
  });
});
