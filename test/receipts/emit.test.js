import { spawnSync } from "node:child_process";
import { createHash, createHmac } from "node:crypto";
import fs, { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import canonicalize from "canonicalize";
import { emitReceipts, verifyReceipts, verifyReceiptsFile } from "runproof";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bin, cleanEnv, jsonl, KEY, readJsonl, run, scratch, start } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { callsLog, inPieces, record } from "../support/receipts.js";
import { thorough } from "../support/thorough.js";

const LOG = jsonl(callsLog(3));
const emit = (cwd, input, { args, env } = {}) => run("din-receipt-emit", args, { cwd, input, env });
const verify = (cwd) => run("din-receipt-verify", ["receipts.jsonl"], { cwd }).stdout;
const until = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 5 });

async function startEmitter(cwd) {
  const emitter = start("din-receipt-emit", [], { cwd });
  await until(() => emitter.said.stderr.includes("recording"));
  return emitter;
}

describe("what is written", () => {
  test("canonical lines that another implementation signs alike, in private files", () => {
    const cwd = scratch();
    const { status, stdout, stderr } = emit(cwd, LOG);
    expect([status, stdout]).toEqual([0, ""]);
    expect(readdirSync(cwd)).toEqual(["receipts.close", "receipts.jsonl"]);
    for (const name of readdirSync(cwd)) {
      expect(statSync(join(cwd, name)).mode & 0o777).toBe(0o600);
      for (const line of readFileSync(join(cwd, name), "utf8").trimEnd().split("\n")) {
        const { sig, ...signed } = JSON.parse(line);
        const text = canonicalize(signed);
        expect(line).toBe(`${text.slice(0, -1)},"sig":"${createHmac("sha256", KEY).update(text).digest("hex")}"}`);
        expect(stderr).toContain(signed.run_id);
      }
    }
    const sha256 = createHash("sha256").update(LOG).digest("hex");
    expect(readJsonl(join(cwd, "receipts.close"))[0].source).toEqual({ format: "runproof", bytes: LOG.length, sha256 });
  });

  test("times are the sidecar's own, and `live` says whether the log's agree", async () => {
    const before = new Date().toISOString();
    const dated = (time) => callsLog(1).map((line) => ({ ...line, time }));
    const old = await record(dated("2020-01-01T01:00:00+01:00"));
    expect(old.receipts[0].log_called_at).toBe("2020-01-01T00:00:00.000Z");
    expect(old.receipts[0].called_at >= before).toBe(true);
    const live = async (log) => JSON.parse((await record(log)).close).live;
    expect([JSON.parse(old.close).live, await live(dated(before)), await live(LOG)]).toEqual([false, true, undefined]);
  });

  test("RECEIPTS_OUT and RECEIPTS_CLOSE may name folders that are not there yet", () => {
    const cwd = scratch();
    const env = { RECEIPTS_OUT: "a b/r.jsonl", RECEIPTS_CLOSE: "elsewhere/end" };
    expect(emit(cwd, LOG, { env }).status).toBe(0);
    expect(run("din-receipt-verify", ["a b/r.jsonl"], { cwd, env }).stdout).toBe("OK 3\n");
  });

  test("a line past 128 MiB, and a receipt that would be, are noted by length and digest", async () => {
    const huge = Buffer.alloc(128 * 2 ** 20 + 1, "{");
    const swelling = Buffer.alloc(22 * 2 ** 20, "\x01").fill("{", 0, 1);
    const newline = Buffer.from("\n");
    const { receipts, out } = await record([huge, newline, swelling, newline, Buffer.from(LOG)]);
    expect(receipts.map(({ status }) => status)).toEqual(["unreadable", "unreadable", "ok", "ok", "ok"]);
    expect(receipts[0].output).toEqual({ bytes: huge.length, sha256: createHash("sha256").update(huge).digest("hex") });
    expect((await verifyReceiptsFile(out, { key: KEY })).verdict).toBe("OK");
    expect((await verifyReceipts(huge, { key: KEY })).errors).toMatchObject([{ message: "it is longer than 128 MiB" }]);
  });

  test("an input nested 100,000 deep is kept as text", async () => {
    const deep = "[".repeat(100_000) + "]".repeat(100_000);
    expect((await record(`{"type":"tool_called","input":${deep}}`)).receipts).toMatchObject([{ input: deep }]);
  });
});

describe("warnings", () => {
  test("the key in the log, even escaped and split between reads", async () => {
    const key = 'a "quoted" key of good length';
    const log = Buffer.from(jsonl(callsLog(2, `KEY=${key}`)));
    const { warnings } = await record(
      inPieces(log, () => 7),
      { key },
    );
    expect(warnings).toEqual([expect.stringContaining("the key itself is in the log")]);
    expect((await record(log)).warnings).toEqual([]);
  });

  test("a short key", () => {
    const result = emit(scratch(), LOG, { env: { RECEIPT_HMAC_KEY: "hunter2" } });
    expect(result).toMatchObject({ status: 0, stderr: expect.stringContaining("under 16 bytes") });
    expect(result.stderr).not.toContain("hunter2");
  });
});

describe("refusals", () => {
  test("a wrong --format does not pass for a run with no calls", () => {
    const cwd = scratch();
    const result = emit(cwd, LOG, { args: ["--format", "codex"] });
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("in the format runproof, not codex") });
    expect(emit(cwd, LOG, { args: ["--format", "runproof"] }).status).toBe(0);
  });

  test("no key: nothing is written", () => {
    const cwd = scratch();
    expect(emit(cwd, LOG, { env: { RECEIPT_HMAC_KEY: "" } }).status).toBe(2);
    expect(readdirSync(cwd)).toEqual([]);
  });

  test.each([
    ["", "tail -F"],
    ['plain text\n{"some":"object"}\n{torn\n', "no known log format"],
    [Buffer.from(`\ufeff${LOG}`, "utf16le"), "UTF-16"],
  ])("no log: no close record, and the folder can be used again (%#)", (input, message) => {
    const cwd = scratch();
    expect(emit(cwd, input)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
    expect(emit(cwd, LOG).status).toBe(0);
  });

  test.each(["receipts.jsonl", "receipts.close"])("%s in the way: nothing changes", (name) => {
    const cwd = scratch();
    writeFileSync(join(cwd, name), "evidence");
    expect(emit(cwd, LOG)).toMatchObject({ status: 2, stderr: expect.stringContaining("never overwritten") });
    expect([readdirSync(cwd), readFileSync(join(cwd, name), "utf8")]).toEqual([[name], "evidence"]);
  });

  test("an empty file is no obstacle, and becomes private", () => {
    const cwd = scratch();
    for (const name of ["receipts.jsonl", "receipts.close"]) writeFileSync(join(cwd, name), "", { mode: 0o644 });
    expect(emit(cwd, LOG).status).toBe(0);
    expect(statSync(join(cwd, "receipts.jsonl")).mode & 0o777).toBe(0o600);
  });

  test("of eight emitters on one file, one records", async () => {
    const cwd = scratch();
    const emitters = Array.from({ length: 8 }, () => start("din-receipt-emit", [], { cwd }));
    await until(() => emitters.every(({ said }) => said.stderr !== ""));
    for (const emitter of emitters) emitter.stdin.end(LOG);
    const statuses = (await Promise.all(emitters.map(({ done }) => done))).map(({ status }) => status);
    expect([statuses.sort(), verify(cwd)]).toEqual([[0, 2, 2, 2, 2, 2, 2, 2], "OK 3\n"]);
  });

  test("a killed emitter does not block the next", async () => {
    const cwd = scratch();
    const emitter = await startEmitter(cwd);
    emitter.kill("SIGKILL");
    await emitter.done;
    expect([emit(cwd, LOG).status, readdirSync(cwd)]).toEqual([0, ["receipts.close", "receipts.jsonl"]]);
  });
});

describe("faults", () => {
  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ])("a receipt is in the file at once; %s adds the open calls and no close record", async (signal, status) => {
    const cwd = scratch();
    const emitter = await startEmitter(cwd);
    emitter.stdin.write(jsonl(callsLog(2).slice(0, 3)));
    await until(() => statSync(join(cwd, "receipts.jsonl")).size > 0);
    emitter.kill(signal);
    expect((await emitter.done).status).toBe(status);
    expect(readJsonl(join(cwd, "receipts.jsonl"))).toMatchObject([{ status: "ok" }, { status: "unfinished" }]);
    expect(verify(cwd)).toBe("OK-UNCLOSED 2\n");
  });

  thorough(
    "after kill -9 at a random moment, whole receipts verify, the file is never OK, and is never reopened",
    async () => {
      const random = seeded(9);
      const log = jsonl(callsLog(5000, "x".repeat(3000)));
      for (let round = 0; round < 10; round++) {
        const cwd = scratch();
        const path = join(cwd, "receipts.jsonl");
        const emitter = await startEmitter(cwd);
        emitter.stdin.write(log);
        await until(() => statSync(path).size > 0);
        await sleep(random() * 100);
        emitter.kill("SIGKILL");
        await emitter.done;

        const text = readFileSync(path, "utf8");
        const whole = text.slice(0, text.lastIndexOf("\n") + 1);
        expect(await verifyReceipts(whole, { key: KEY, allowEmpty: true })).toMatchObject({ errors: [] });
        expect(verify(cwd)).toMatch(/^(OK-UNCLOSED|TAMPERED) /);
        expect([emit(cwd, LOG).status, readFileSync(path, "utf8") === text]).toEqual([2, true]);
      }
    },
  );

  test("a write that stops short, as on a full disk: exit 1 and no close record", () => {
    const cwd = scratch();
    const limited = ['ulimit -f 4; exec "$@"', "sh", process.execPath, bin("din-receipt-emit")];
    const result = spawnSync("sh", ["-c", ...limited], {
      cwd,
      input: jsonl(callsLog(50)),
      env: cleanEnv(),
      encoding: "utf8",
    });
    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining("cannot write receipts.jsonl") });
    expect(readdirSync(cwd)).toEqual(["receipts.jsonl"]);
  });

  test("receipts are synced while the log is idle, and a failed sync leaves no close record", async () => {
    const sync = vi
      .spyOn(fs, "fdatasync")
      .mockImplementationOnce((_, done) => done(new Error("EIO: i/o error, fdatasync")));
    syncBuiltinESMExports();
    onTestFinished(() => {
      sync.mockRestore();
      syncBuiltinESMExports();
    });
    async function* idleUntilSynced() {
      yield LOG;
      await until(() => sync.mock.calls.length > 0);
    }
    const folder = scratch();
    await expect(emitReceipts(idleUntilSynced(), { key: KEY, out: join(folder, "r") })).rejects.toThrow("i/o error");
    expect(readdirSync(folder)).toEqual(["r"]);
  });

  test("a file that is removed under the emitter is not closed", async () => {
    const cwd = scratch();
    const emitter = await startEmitter(cwd);
    rmSync(join(cwd, "receipts.jsonl"));
    emitter.stdin.end(LOG);
    expect(await emitter.done).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("changed, moved or removed"),
    });
    expect(existsSync(join(cwd, "receipts.close"))).toBe(false);
  });

  test("input that breaks off keeps its open calls, unclosed", async () => {
    async function* breaking() {
      yield jsonl(callsLog(1).slice(0, 1));
      throw new Error("connection reset");
    }
    const out = join(scratch(), "receipts.jsonl");
    await expect(emitReceipts(breaking(), { key: KEY, out })).rejects.toThrow("connection reset");
    expect(await verifyReceiptsFile(out, { key: KEY })).toMatchObject({ verdict: "OK-UNCLOSED", count: 1 });
  });
});
