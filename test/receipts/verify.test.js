import { createHmac } from "node:crypto";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import canonicalize from "canonicalize";
import { verifyReceipts } from "runproof";
import { describe, expect, test } from "vitest";
import { fixture, jsonl, KEY, readTable, run, scratch } from "../support/cli.js";
import { everyEdit, seeded } from "../support/edits.js";
import { callsLog, inPieces, record } from "../support/receipts.js";

const vector = (folder, file = "receipts.jsonl") => fixture("receipts", folder, file);
const verify = (args, env) => run("din-receipt-verify", args, { env });
const verdictOf = async (text, close, options) => (await verifyReceipts(text, { key: KEY, close, ...options })).verdict;
const realRun = () => record(readFileSync(fixture("logs/codex-code-mode.jsonl")));

describe("the conformance vectors", () => {
  test.each(readTable(fixture("receipts/EXPECTED.tsv")))("$folder $flags", ({ folder, flags, exit, verdict }) => {
    const { status, stdout } = verify([...(flags === "-" ? [] : flags.split(" ")), vector(folder)]);
    expect(status).toBe(Number(exit));
    expect(stdout).toMatch(new RegExp(`^${verdict}\\s`));
    if (status === 1) expect(stdout).toMatch(/^(TAMPERED .*\n)*FAILED .*\n$/);
  });
});

describe("a failure names the line and the reason", () => {
  test.each([
    ["input-changed", /^TAMPERED line \d: the signature does not match\nFAILED/],
    ["duplicate-escaped-member", /^TAMPERED line \d: a member name is repeated\nFAILED/],
    ["gap", /^TAMPERED line 3: receipt 3 is missing before it\nFAILED/],
    ["tail-cut", /^TAMPERED line 5: the end is cut off: receipt 5 is missing/],
    ["close-of-another-run", /^TAMPERED the close record is of another run .*\nFAILED/],
    ["close-is-empty", /^TAMPERED close record: it is empty\nFAILED/],
    ["empty", /^FAILED there are no receipts/],
  ])("%s", (folder, expected) => expect(verify([vector(folder)]).stdout).toMatch(expected));

  test("the wrong key is the headline, and programs still get their verdict", () => {
    const check = (...flags) => verify([...flags, vector("closed")], { RECEIPT_HMAC_KEY: "another" });
    expect(check()).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^din-receipt-verify: The key does not match\./),
      stdout: expect.stringMatching(/^TAMPERED line 1: only if .*wrong key\nFAILED the key does not match\n$/),
    });
    expect(JSON.parse(check("--json").stdout)).toMatchObject({ verdict: "TAMPERED", errors: [{ code: "WRONG_KEY" }] });
  });

  test("signatures removed", async () => {
    const text = readFileSync(vector("closed"), "utf8").replace(/,"sig":"\w{64}"/g, "");
    expect((await verifyReceipts(text, { key: KEY })).errors[0].message).toBe("it has no signature");
  });
});

describe("the command", () => {
  test.each([
    ["no key", [vector("closed")], { RECEIPT_HMAC_KEY: "" }, "RECEIPT_HMAC_KEY"],
    ["no file", [], {}, "name one receipts file"],
    ["a missing file", ["nowhere.jsonl"], {}, "cannot read nowhere.jsonl"],
    ["a folder", [fixture("logs")], {}, "cannot read"],
    ["a missing close record", ["--close", "nowhere", vector("closed")], {}, "cannot read nowhere"],
    ["a missing RECEIPTS_CLOSE", [vector("closed")], { RECEIPTS_CLOSE: "nowhere" }, "cannot read nowhere"],
    ["an unknown option", ["--stict", vector("closed")], {}, "--stict"],
  ])("exits 2 on %s", (_, args, env, message) => {
    expect(verify(args, env)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  });

  test("--close and --run-id", () => {
    const args = ["--close", vector("closed", "receipts.close"), vector("unclosed")];
    expect(verify([...args, "--run-id", "run_a"])).toMatchObject({ status: 0, stdout: "OK 5\n" });
    expect(verify([...args, "--run-id", "run_b"]).stdout).toBe("FAILED the receipts are of run_a, not run_b\n");
  });

  test("--log fails on a log that was changed or goes on, and where it cannot be checked", async () => {
    const log = join(scratch(), "log.jsonl");
    writeFileSync(log, jsonl(callsLog(2)));
    const { out } = await record(readFileSync(log));
    expect(verify(["--log", log, out]).status).toBe(0);
    appendFileSync(log, "{}\n");
    expect(verify(["--log", log, out]).stdout).toMatch(/^FAILED the log goes on for 3 bytes/);
    writeFileSync(log, jsonl(callsLog(2, "DONE")));
    expect(verify(["--log", log, out]).stdout).toMatch(/^FAILED the log does not match/);
    expect(verify(["--log", log, vector("unclosed")]).status).toBe(1);
  });

  test("warns of a log that was not read live, under any time zone and locale", async () => {
    const result = verify(["--json", (await realRun()).out], { TZ: "Asia/Kathmandu", LC_ALL: "tr_TR.UTF-8" });
    expect(result.stderr).toContain("not read live");
    expect(JSON.parse(result.stdout)).toMatchObject({ verdict: "OK", count: 6, warnings: [{ code: "NOT_LIVE" }] });
  });
});

describe("no edit verifies", () => {
  const lenient = { allowGaps: true, allowEmpty: true };

  test("of any member of any receipt, or of the close record", async () => {
    const { text, close } = await realRun();
    const lines = text.trimEnd().split("\n");
    for (const [index, line] of lines.entries()) {
      for (const edit of everyEdit(line)) {
        expect(await verdictOf(lines.with(index, edit.text).join("\n"), undefined, lenient), edit.what).toBe(
          "TAMPERED",
        );
      }
    }
    for (const edit of everyEdit(close)) expect(await verdictOf(text, edit.text, lenient), edit.what).toBe("TAMPERED");
  });

  test("of the lines: deleted, duplicated, moved, junk, or from another run", async () => {
    const { text, close } = await realRun();
    const lines = text.trimEnd().split("\n");
    const foreign = (await realRun()).text.split("\n");
    for (const from of lines.keys()) {
      const edits = [lines.toSpliced(from, 1), lines.slice(0, from), lines.with(from, foreign[from])];
      for (let to = 0; to <= lines.length; to++) {
        for (const line of [lines[from], foreign[from], "junk"]) edits.push(lines.toSpliced(to, 0, line));
        if (to !== from && to < lines.length) edits.push(lines.toSpliced(from, 1).toSpliced(to, 0, lines[from]));
      }
      for (const edited of edits) expect(await verdictOf(edited.join("\n"), close)).toBe("TAMPERED");
    }
  });

  test("a cut at any byte", async () => {
    const { text, close } = await record(callsLog(2));
    for (let end = 0; end < text.length - 1; end++)
      expect(await verdictOf(text.slice(0, end), close, lenient)).toBe("TAMPERED");
    for (let end = 0; end < close.length - 1; end++)
      expect(await verdictOf(text, close.slice(0, end))).toBe("TAMPERED");
  });

  test.each([
    ["empty", () => '""'],
    ["short", (sig) => `"${sig.slice(1)}"`],
    ["long", (sig) => `"${sig}00"`],
    ["in capitals", (sig) => `"${sig.toUpperCase()}"`],
    ["padded", (sig) => `"${sig} "`],
    ["a list", (sig) => `["${sig}"]`],
  ])("a signature that is %s", async (_, spell) => {
    const { text } = await record(callsLog(1));
    expect(await verdictOf(text.replace(/"(\w{64})"}\n/, (_, sig) => `${spell(sig)}}`))).toBe("TAMPERED");
  });
});

test("damaged bytes get one result, in pieces of any size, whether or not the receipts are handed on", async () => {
  const { text, close } = await realRun();
  const random = seeded(7);
  for (let round = 0; round < 500; round++) {
    const bytes = Buffer.from(text);
    if (round > 0) bytes[Math.floor(random() * bytes.length)] = Math.floor(random() * 256);
    const general = await verifyReceipts(bytes, { key: KEY, close }, () => {});
    const pieces = inPieces(bytes, () => Math.ceil(random() * 2000));
    expect(await verifyReceipts(pieces, { key: KEY, close })).toEqual(general);
  }
});

test.each([
  ["no further members", {}],
  ["a further member among those that place it", { reason: "x", sequel: { seq: 9 }, zone: [] }],
  ["a long name of a tool", { tool: "t".repeat(500) }],
  ["an id with escapes", { run_id: 'run "é"\n' }],
  ["another receipt as its output", { zz: { prev_sig: null, run_id: "run_b", schema: "receipt/1", seq: 7 } }],
])("a receipt with %s is placed by its own members", async (_, more) => {
  const signed = (members) => {
    const text = canonicalize({ schema: "receipt/1", run_id: "run_a", status: "ok", tool: null, ...members, ...more });
    return `${text.slice(0, -1)},"sig":"${createHmac("sha256", KEY).update(text).digest("hex")}"}`;
  };
  const first = signed({ seq: 1, prev_sig: null });
  const verdictAfterFirst = async (members, options) => {
    const { runId, errors } = await verifyReceipts(`${first}\n${signed(members)}`, { key: KEY, ...options });
    return [runId, ...errors.map(({ code }) => code)];
  };
  const [runId, prev_sig] = [more.run_id ?? "run_a", JSON.parse(first).sig];
  expect(await verdictAfterFirst({ seq: 2, prev_sig })).toEqual([runId]);
  expect(await verdictAfterFirst({ seq: 2, prev_sig: "0".repeat(64) })).toEqual([runId, "CHAIN_BROKEN"]);
  expect(await verdictAfterFirst({ seq: 2, prev_sig: null })).toEqual([runId, "CHAIN_BROKEN"]);
  expect(await verdictAfterFirst({ seq: 3, prev_sig })).toEqual([runId, "MISSING"]);
  expect(await verdictAfterFirst({ seq: 2 })).toEqual([runId]);
  expect(await verdictAfterFirst({ seq: 2 }, { strict: true })).toEqual([runId, "NO_PREV_SIG"]);
  expect(await verdictAfterFirst({ seq: 1.5, prev_sig })).toEqual([runId, "NOT_A_RECEIPT"]);
});
