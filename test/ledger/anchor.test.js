import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startRun, verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { signReport } from "../../src/format/ledger-entry.ts";
import { LedgerClient } from "../../src/ledger/client.ts";
import { signingKey } from "../../src/store/own-key.ts";
import { scratch } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { ownHome, readProof } from "../support/proofs.js";
import { runproof } from "../support/reporting.js";

const LENIENT = { signers: "any", allowRunning: true, allowWithheld: true };
const ledgerAtHome = () => startLedger({ home: ownHome().RUNPROOF_HOME });
const record = async (options) => (await (await startRun(options)).end("done")).path;
const codesOf = async (proof, options) => (await verifyRunProof(proof, options)).errors.map(({ code }) => code);

test("anchor adds one anchor, changes nothing else, and only for the signer of a sound proof", async () => {
  const { url, home } = await ledgerAtHome();
  const path = await record({});
  const before = readProof(path);
  expect(await codesOf(before, { requireAnchor: true })).toEqual(["ANCHOR_MISSING"]);
  expect((await runproof(scratch(), "anchor", "--ledger", url, path)).stderr).toContain("did not sign it");

  expect((await runproof(home, "anchor", "--ledger", url, path)).stdout).toContain("only its seal was reported");
  const text = readFileSync(path, "utf8");
  const { anchors, ...rest } = JSON.parse(text);
  expect([anchors.length, rest]).toEqual([1, before]);
  const shown = `existed by ${anchors[0].entry.received_at}`;
  expect((await runproof(home, "anchor", "--ledger", url, path)).stdout).toContain(shown);
  expect(readFileSync(path, "utf8")).toBe(text);
  expect(await runproof(home, "verify", "--require-anchor", path)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(shown),
  });

  writeFileSync(path, text.replace('"done"', '"gone"'));
  expect((await runproof(home, "anchor", "--ledger", url, path)).stderr).toContain("fails verification");
});

function* leavesOf(value) {
  for (const [name, inner] of Object.entries(value)) {
    if (typeof inner === "object") yield* leavesOf(inner);
    else yield [value, name];
  }
}

test("an edited anchor, or another proof's, fails; an unknown ledger's is unchecked", async () => {
  const { url } = await ledgerAtHome();
  const other = readProof(await record({ ledger: url }));
  const proof = readProof(await record({ ledger: url }));
  const { received_at, heard } = proof.anchors[0].entry;
  expect((await verifyRunProof(proof)).anchors).toMatchObject([
    { checked: true, existedBy: received_at, firstHeardAt: heard.first_at, endsLater: false },
  ]);
  const stranger = await verifyRunProof(proof, { ...LENIENT, trust: [] });
  expect([stranger.valid, stranger.anchors]).toEqual([true, [{ kind: "ledger", checked: false }]]);
  expect(await codesOf(proof, { ...LENIENT, trust: [], requireAnchor: true })).toEqual(["ANCHOR_MISSING"]);

  for (const options of [{}, LENIENT, { ...LENIENT, trust: [] }]) {
    expect(await codesOf({ ...proof, anchors: other.anchors }, options)).toEqual(["ANCHOR"]);
    const signature = { ...proof.commitments.signature, value: proof.anchors[0].entry.report.sig };
    const withReportSignature = { ...proof, anchors: [], commitments: { ...proof.commitments, signature } };
    expect(await codesOf(withReportSignature, options)).toEqual([expect.stringContaining("SIGNATURE")]);
    expect(await codesOf({ ...proof, anchors: Array(17).fill(proof.anchors[0]) }, options)).toEqual(["ANCHOR"]);
    for (const [holder, name] of leavesOf(proof.anchors[0])) {
      if (holder === proof.anchors[0] && name === "kind") continue;
      const value = holder[name];
      const changed = typeof value === "number" ? value + 1 : value.replace(/\d(?=\D*$)/, (digit) => digit ^ 1);
      for (const edit of [null, undefined, name === "checkpoint" || changed === value ? "x" : changed]) {
        holder[name] = edit;
        expect(await codesOf(proof, options), `${name}: ${edit}`).toEqual(["ANCHOR"]);
      }
      holder[name] = value;
    }
  }
  const [text, line] = proof.anchors[0].checkpoint.split("\n\n");
  proof.anchors[0].checkpoint = `${text}\nunsigned line\n\n${line}`;
  expect(await codesOf(proof)).toEqual(["ANCHOR"]);
});

test("a gate can require an anchor, and that the run was reported live", async () => {
  const { url, home } = await ledgerAtHome();
  const proofs = [await record({}), await record({}), await record({ ledger: url })];
  await runproof(home, "anchor", "--ledger", url, proofs[1]);
  const policy = `${scratch()}/policy.yaml`;
  const statusesUnder = (rule) => {
    writeFileSync(policy, `ledger: ${rule}`);
    return Promise.all(proofs.map(async (path) => (await runproof(home, "gate", "--policy", policy, path)).status));
  };
  expect(await statusesUnder("{}")).toEqual([1, 0, 0]);
  expect(await statusesUnder("{ max_late_seconds: 600 }")).toEqual([1, 1, 0]);
});

test("a start that is reported only just before the seal counts as late", async () => {
  const { url, home } = await ledgerAtHome();
  const run = await startRun({});
  await sleep(1500);
  const { path } = await run.end("done");
  const { run_id } = readProof(path).header;
  const start = { kind: "start", run_id, at: new Date().toISOString() };
  await new LedgerClient(url).add(await signReport(start, await signingKey()));
  await runproof(home, "anchor", "--ledger", url, path);
  const [{ firstHeardAt, lateMs }] = (await verifyRunProof(readProof(path))).anchors;
  expect(lateMs).toBeGreaterThanOrEqual(Date.parse(firstHeardAt) - Date.parse(readProof(path).header.started_at));
});
