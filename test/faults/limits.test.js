// Input past a limit, in a process whose memory is capped. Most of it never ends, so only a refusal ends the test.
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { gzipSync } from "node:zlib";
import { verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { blockOf } from "../../src/format/embedded.ts";
import { fixture, jsonl, readJsonl, scratch, start } from "../support/cli.js";
import { ownHome, proofOf, readProof } from "../support/proofs.js";
import { callsLog, inPieces } from "../support/receipts.js";
import { scale } from "./scale.js";

const MiB = 2 ** 20;
const MAX_HEAP_MIB = 64;
const MAX_RESIDENT_MIB = 512;
const PROOF = fixture("proofs/completed.json");
const RECEIPTS = fixture("receipts/closed/receipts.jsonl");

const PROBE = 'process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS >> 10))';
const NODE_OPTIONS = `--max-old-space-size=${MAX_HEAP_MIB} --import=data:text/javascript,${encodeURIComponent(PROBE)}`;

function* repeating(head, unit, times = Infinity, tail = "") {
  const chunk = Buffer.from(unit.repeat(Math.ceil(MiB / unit.length)));
  yield head;
  for (let time = 0; time < times; time++) yield chunk;
  yield tail;
}

async function capped(what, [name, ...args], input = [], cwd = scratch()) {
  const child = start(name, args, { cwd, env: { NODE_OPTIONS } });
  pipeline(input, child.stdin).catch(() => {}); // a refusal closes the pipe
  const { status, stdout, stderr } = await child.done;
  const peak = Number(/^peak (\d+)$/m.exec(stderr)?.[1]);
  expect(peak, stderr).toBeLessThan(MAX_RESIDENT_MIB);
  scale(() => {}, console.log)(`${what}: at most ${peak} MiB`);
  return { status, said: stdout + stderr };
}

const inReport = (text) => blockOf("proof", gzipSync(text).toString("base64"));

const ENDLESS = [
  ["a list of small values in an event", '{"trace":[{"content":[', "0,", "longer than 128 MiB"],
  ["nesting", '{"trace":[', "[", "nested too deeply"],
  ...scale(
    [],
    [
      ["a string in an event", '{"trace":[{"content":"', '\\"', "longer than 128 MiB"],
      ["a number", '{"outputs":', "1", "longer than 128 MiB"],
      ["a name", '{"', "x", "longer than 128 MiB"],
      ["an object outside the trace", '{"header":{', '"":0,', "longer than 128 MiB"],
    ],
  ),
];

test.each(ENDLESS)("a proof with %s that never ends", async (what, head, unit, message) => {
  const refused = await capped(
    what,
    ["runproof", "verify", "-"],
    repeating(`{"schema_version":"runproof/v2",${head.slice(1)}`, unit),
  );
  expect(refused).toEqual({ status: 1, said: expect.stringContaining(message) });
});

if (scale(false, true))
  test("a small report that unpacks past the limit", async () => {
    const report = inReport('{"trace":[[') + inReport("0,".repeat(MiB)).repeat(1000);
    const refused = await capped("a report", ["runproof", "verify", "-"], [report]);
    expect(refused).toEqual({ status: 1, said: expect.stringContaining("longer than 128 MiB") });
  });

test.each([
  ["receipts", ["din-receipt-verify", "/dev/zero"], 1, "this is not receipts"],
  ["a close record", ["din-receipt-verify", "--close", "/dev/zero", RECEIPTS], 2, "too large"],
  ["a trust file", ["runproof", "verify", "--trust", "/dev/zero", PROOF], 2, "too large"],
  ["a policy", ["runproof", "gate", "--policy", "/dev/zero", PROOF], 2, "too large"],
])("a file that never ends, as %s", async (what, command, status, message) => {
  expect(await capped(what, command)).toEqual({ status, said: expect.stringContaining(message) });
});

test.each([
  ["an indented record of a million lines", "{\n", " 0,\n", 4],
  ...scale(
    [],
    [
      ["a line past the limit", '{"a":[', "0,", 600],
      ["an indented record past the limit", "{\n", " 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,\n", 200],
    ],
  ),
])("%s is noted as unreadable, and recording goes on", async (what, head, unit, times) => {
  const [call, result] = callsLog(1);
  const cwd = scratch();
  const log = repeating(jsonl([call]) + head, unit, times, `\n${jsonl([result])}`);
  expect((await capped(what, ["din-receipt-emit"], log, cwd)).status).toBe(0);
  expect(readJsonl(join(cwd, "receipts.jsonl")).map(({ status }) => status)).toEqual(["unreadable", "ok"]);
});

test("a long event within the limit verifies in pieces, and damage to it is named as it is when read whole", async () => {
  ownHome();
  const { text } = await proofOf((run) => run.decision('a "b" \\ ]} é\n'.repeat(600_000)), { mask: false });
  const bytes = Buffer.from(text);
  const verify = () => verifyRunProof(inPieces(bytes, () => 65_537));
  expect((await verify()).verdict).toBe("verified");
  bytes[bytes.lastIndexOf('\\"')] = 0x20;
  expect((await verify()).errors).toEqual((await verifyRunProof(bytes)).errors);
  expect((await verify()).verdict).toBe("failed");
});

test("sixteen anchors are the most", async () => {
  const withAnchors = (count) => ({ ...readProof(PROOF), anchors: Array(count).fill({ kind: "notary" }) });
  const verdictOn = async (count) => (await verifyRunProof(withAnchors(count), { signers: "any", trust: [] })).verdict;
  expect([await verdictOn(16), await verdictOn(17)]).toEqual(["verified", "failed"]);
});
