import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { generateText } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { importLog, runAgent, startRun, verifyRunProof } from "runproof";
import { withProof } from "runproof/ai-sdk";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { cleanEnv, fixture, root, run, scratch } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { ownHome, readProof } from "../support/proofs.js";
import { entriesOf } from "../support/reports.js";
import { proofPaths } from "../support/sessions.js";
import { signerOf } from "../support/signers.js";

const filesIn = (home, pattern) =>
  readdirSync(home, { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => join(home, name));
const journalsIn = (home) => filesIn(home, /\.journal$/);
const storedIn = (home) => proofPaths(join(home, "proofs"));
const errorsOf = async (path, { publicKey }) =>
  (await verifyRunProof(readFileSync(path), { signers: [publicKey], allowRunning: true })).errors;

/** Runs a program, in a process of its own, that has started a `run` with `signerOf(...signer)`. */
function program(home, signer, code) {
  const support = JSON.stringify(pathToFileURL(join(root, "test/support/signers.js")));
  const source = `import { startRun } from "runproof"; import { signerOf } from ${support};
    const run = await startRun({ signer: signerOf(...${JSON.stringify(signer)}), onWarning: console.log }); ${code}`;
  const options = { cwd: root, env: cleanEnv({ RUNPROOF_HOME: home }), encoding: "utf8" };
  return spawnSync(process.execPath, ["--input-type=module", "-e", source], options).stdout;
}

const CRASH = 'run.decision("one"); process.kill(process.pid, "SIGKILL");';
const LOG = fixture("logs/claude-code.jsonl");

function generate(options) {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const answer = { content: [{ type: "text", text: "hi" }], finishReason: { unified: "stop" }, usage, warnings: [] };
  return withProof(generateText, options)({ model: new MockLanguageModelV3({ doGenerate: answer }), prompt: "hello" });
}

test.each([
  ["startRun", async (signer) => (await startRun({ signer })).end()],
  ["importLog", (signer) => importLog(LOG, { signer })],
  ["runAgent", (signer) => runAgent(["cp", LOG, join(scratch(), "copy")], { signer, session: join(scratch(), "log") })],
  ["withProof", (signer) => generate({ signer })],
])("%s signs with a program's signer, and makes no key", async (_, record) => {
  const [{ RUNPROOF_HOME: home }, signer] = [ownHome(), signerOf(1)];
  await record(signer);
  expect(await Promise.all(storedIn(home).map((path) => errorsOf(path, signer)))).toEqual([[]]);
  expect(filesIn(home, /\.(pem|seed|journal)$|trusted-keys/)).toEqual([]);
});

test("the signer is not asked for each event", async () => {
  ownHome();
  const signer = signerOf(1);
  const sign = vi.spyOn(signer, "sign");
  const recording = await startRun({ signer });
  for (let event = 0; event < 100; event++) recording.decision(event);
  await recording.end();
  expect(sign).toHaveBeenCalledTimes(3);
});

describe.each([
  ["repeats its signatures", false],
  ["randomises", true],
])("a killed run whose signer %s", (_, randomised) => {
  test("is left alone by other signers, and sealed once by its own", async () => {
    const home = scratch();
    program(home, [1, randomised], CRASH);
    const [journal] = journalsIn(home);
    const journalled = readFileSync(journal);
    expect(program(home, [2, randomised], "")).toBe("");
    expect(run("runproof", ["list"], { env: { RUNPROOF_HOME: home } }).stderr).not.toContain("journal");
    expect([readFileSync(journal), storedIn(home)]).toEqual([journalled, []]);

    const restart = () => program(home, [1, randomised], "await run.end();");
    const recovered = () => storedIn(home).filter((path) => readProof(path).header.status === "running");
    expect(restart()).toContain("sealed, as running");
    const proof = readProof(recovered()[0]);
    expect([await errorsOf(recovered()[0], signerOf(1)), proof.trace[1].content.choice]).toEqual([[], "one"]);
    // As if that recovery had been killed just before it removed the journal.
    writeFileSync(journal, journalled);
    restart();
    expect([recovered().map(readProof), existsSync(journal), filesIn(home, /\.pem$/)]).toEqual([[proof], false, []]);
  });

  test("is not sealed from an edited journal", () => {
    const home = scratch();
    program(home, [1, randomised], CRASH);
    const [journal] = journalsIn(home);
    writeFileSync(journal, readFileSync(journal, "utf8").replace('"one"', '"uno"'));
    expect(program(home, [1, randomised], "")).toContain("was altered");
    expect([existsSync(journal), storedIn(home)]).toEqual([true, []]);
  });
});

test("a kept seed that the signer did not make is refused", async () => {
  const { RUNPROOF_HOME: home } = ownHome();
  await (await startRun({ signer: signerOf(1, true) })).end();
  writeFileSync(filesIn(home, /\.seed$/)[0], Buffer.alloc(64, 1));
  await expect(startRun({ signer: signerOf(1, true) })).rejects.toThrow("was not made by the signer");
});

test("a signer with no proper public key is refused, and spoils no later run", async () => {
  ownHome();
  for (const signer of [{}, null, { publicKey: "../x" }, { publicKey: `ed25519:${"00".repeat(32)}` }])
    await expect(startRun({ signer })).rejects.toThrow("publicKey");
  expect((await (await startRun()).end()).status).toBe("completed");
});

function hang() {
  queueMicrotask(() => vi.advanceTimersByTime(30_000));
  return new Promise(() => {});
}

describe.each([
  ["rejects", () => Promise.reject(new Error("no access")), "no access"],
  ["throws", () => null.sign, "failed"],
  ["returns nothing", async () => {}, "failed"],
  ["returns garbage", async () => new Uint8Array(64), "not that key's signature"],
  ["uses another key", signerOf(2).sign, "not that key's signature"],
  ["hangs", hang, "did not answer within 30 s"],
])("a signer that %s", (_, fault, reason) => {
  /** It fails on the texts that its `failsOn` matches. */
  function faulty(failsOn) {
    if (fault === hang) vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const { publicKey, sign } = signerOf(1);
    const signer = { publicKey, failsOn };
    signer.sign = (message) => (signer.failsOn?.test(Buffer.from(message).toString()) ? fault : sign)(message);
    return signer;
  }

  test("from the start is an error, or for an adapter one warning", async () => {
    const [{ RUNPROOF_HOME: home }, signer, onWarning] = [ownHome(), faulty(/./), vi.fn()];
    await expect(startRun({ signer })).rejects.toThrow(reason);
    await expect(importLog(LOG, { signer })).rejects.toThrow(reason);
    expect((await generate({ signer, onWarning, out: scratch() })).text).toBe("hi");
    expect(onWarning.mock.calls).toEqual([[expect.stringContaining(reason)]]);
    expect(readdirSync(join(home, "proofs"))).toEqual([]);
  });

  test("at the seal leaves the journal for the next start", async () => {
    const [{ RUNPROOF_HOME: home }, signer, out] = [ownHome(), faulty(/^sha256:/), scratch()];
    const recording = await startRun({ signer, out });
    recording.decision("one");
    await expect(recording.end()).rejects.toThrow(reason);
    expect([readdirSync(out), journalsIn(home).length]).toEqual([[], 1]);
    signer.failsOn = undefined;
    await (await startRun({ signer, onWarning() {} })).end();
    expect([await errorsOf(proofPaths(out)[0], signer), journalsIn(home)]).toEqual([[], []]);
  });

  test("on reports sends the ledger nothing, and the next start reports the seal", async () => {
    const [{ RUNPROOF_HOME: home }, signers, warnings] = [ownHome(), join(scratch(), "signers"), []];
    writeFileSync(signers, signerOf(1).publicKey);
    const ledger = await startLedger({ args: ["--signers", signers] });
    const signer = faulty(/ledger-report/);
    const { path, runId } = await (
      await startRun({ signer, ledger: ledger.url, onWarning: (text) => warnings.push(text) })
    ).end();
    vi.useRealTimers();
    expect(warnings.at(-1)).toMatch(new RegExp(`${reason}.*The journal is kept`));
    expect([await errorsOf(path, signer), await entriesOf(ledger), journalsIn(home).length]).toEqual([[], [], 1]);

    signer.failsOn = undefined;
    const next = await (await startRun({ signer, ledger: ledger.url, onWarning() {} })).end();
    const reports = (await entriesOf(ledger)).map((entry) => JSON.parse(entry).report);
    expect(reports.filter(({ run_id }) => run_id === runId).map(({ kind }) => kind)).toEqual(["head", "seal"]);
    expect([storedIn(home).length, journalsIn(home), next.document.anchors.length]).toEqual([2, [], 1]);
  });
});
