import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sealReportOf } from "../../src/format/ledger-entry.ts";
import { BatchRecorder } from "../../src/seal/batch-recorder.ts";
import { STAND_IN_NOTE } from "../../src/store/inside.ts";
import { scratch } from "../support/cli.js";
import { proofOf } from "../support/proofs.js";
import { inFrontOf } from "../support/reporting.js";
import { thorough } from "../support/thorough.js";
import { company } from "./support.js";

const hash = (digit) => `sha256:${digit.repeat(64)}`;

thorough("a store that lacks one person's proofs is not proven, and nor is an emptied one", async () => {
  const { ann, bob, eve, store, ledger, seal, audit, as } = await company();
  const [kept, lost] = [await seal(ann), await seal(bob)];
  const whole = await audit(store);
  expect(whole).toMatchObject({ status: 0, runs: [{ proof: kept.path }, { proof: lost.path, signerName: "bob" }] });

  rmSync(lost.path);
  const { status, stdout } = await as(eve, ["audit", "--ledger", ledger.url, "--in", store]);
  expect(status).toBe(3);
  expect(stdout).toMatch(RegExp(`${lost.runId} of bob .* has no proof here; it was sealed at ${whole.runs[1].at}`));
  expect(await audit(kept.path)).toMatchObject({ status: 0 });

  rmSync(kept.path);
  expect(await audit(store)).toMatchObject({ status: 3, codes: ["MISSING", "MISSING"] });
});

test("a snapshot or an edited proof is no proof of its run, and a snapshot beside the proof does no harm", async () => {
  const { ann, store, begin, audit } = await company();
  const run = await begin(ann);
  run.decision("go");
  await run.snapshot();
  const { path } = await run.end();
  expect(readdirSync(store)).toHaveLength(2);
  expect(await audit(store)).toMatchObject({ status: 0 });

  writeFileSync(path, readFileSync(path, "utf8").replace('"go"', '"no"'));
  expect(await audit(store)).toMatchObject({ status: 1, codes: expect.arrayContaining(["MISSING", "PROOF"]) });
  rmSync(path);
  expect(await audit(store, "--allow-running")).toMatchObject({ status: 3, codes: ["MISSING", "PARTIAL"] });
});

test("a run that is sealed while the store is being read is not taken for missing", async () => {
  const { ann, eve, store, ledger, seal, json } = await company();
  const { path, proof } = await proofOf(() => {}, { signer: ann, ledger: ledger.url });
  await seal(ann);
  const url = await inFrontOf(ledger.url, () => void cpSync(path, join(store, "late.runproof.json")));
  const result = await json(eve, ["audit", "--ledger", url, store]);
  expect(result).toMatchObject({ status: 0, runs: [{ runId: proof.header.run_id, shown: true }, { shown: true }] });
});

test("a period goes by when the ledger heard the seal, or else by the proof's date, and each run is in exactly one", async () => {
  const { ann, bob, store, seal, begin, say, audit } = await company();
  const long = await begin(ann);
  const early = await seal(ann);
  const { document } = await proofOf(() => {}, { signer: bob });
  const { entry } = await say(bob, { ...sealReportOf(document), at: "2020-01-01T00:00:00.000Z" });
  await long.end();
  cpSync((await proofOf(() => {}, { signer: ann })).path, join(store, "unreported.runproof.json"));
  const idsOf = ({ runs }) => runs.map(({ runId }) => runId).sort();
  const justBefore = new Date(Date.parse(entry.received_at) - 1).toISOString();

  const before = await audit(store, "--until", justBefore);
  expect([before.status, idsOf(before), before.proofs.length]).toEqual([0, [early.runId], 1]);
  const after = await audit(store, "--since", entry.received_at);
  expect([after.codes, idsOf(after)]).toEqual([
    ["MISSING", "NOT_WITNESSED"],
    [long.runId, document.header.run_id].sort(),
  ]);
  expect(await audit(store, "--until", "2020")).toMatchObject({ status: 0, runs: [] });
});

thorough("an explanation is shown and accepted only while its key is trusted, and only for its own run", async () => {
  const { ann, bob, eve, store, trust, ledger, seal, audit, explain, as } = await company();
  const [kept, lost, other] = [await seal(ann), await seal(bob), await seal(bob)];
  rmSync(lost.path);
  expect(await explain(eve, lost.runId)).toMatchObject({ status: 1, stderr: expect.stringContaining("not trusted") });
  expect(await explain(ann, kept.runId)).toMatchObject({ status: 1, stderr: expect.stringContaining("is not lost") });
  expect(await explain(ann, "run_typo")).toMatchObject({ status: 2 });
  expect(await explain(ann, "run_")).toMatchObject({ status: 2, stderr: expect.stringContaining("fits 3 runs") });
  const path = (await explain(ann, lost.runId.slice(0, 12))).stdout.trim();

  const shown = await as(eve, ["ledger", "audit", "--ledger", ledger.url, store]);
  expect(shown).toMatchObject({ status: 0, stdout: expect.stringMatching(/ann .* signed at 2\S+Z: The disk died/) });
  for (const command of [
    ["verify", store],
    ["list", "--in", store],
    ["search", "news", "--in", store],
  ]) {
    const { status, stdout, stderr } = await as(eve, command);
    expect([status, stdout + stderr]).toEqual([0, expect.not.stringMatching(/skipped|fail/i)]);
  }

  rmSync(other.path);
  expect((await audit(store)).findings).toMatchObject([{ code: "MISSING", runId: other.runId }]);
  const keys = readFileSync(trust, "utf8");
  for (const [role, why] of [
    ["#", "not trusted"],
    ["retired", "retired"],
    ["revoked", "revoked"],
  ]) {
    writeFileSync(trust, `${role} ${keys}`);
    const { findings } = await audit(store);
    expect(findings.find(({ runId }) => runId === lost.runId)).toMatchObject({
      runId: lost.runId,
      message: expect.stringMatching(`excuses nothing.* is ${why}`),
    });
  }
  writeFileSync(trust, keys);
  const envelope = JSON.parse(readFileSync(path, "utf8"));
  envelope.dsseEnvelope.payload = btoa(atob(envelope.dsseEnvelope.payload).replaceAll(lost.runId, other.runId));
  writeFileSync(path, JSON.stringify(envelope));
  expect(await audit(store)).toMatchObject({ status: 1, codes: ["STATEMENT", "MISSING", "MISSING"] });
});

thorough(
  "a revoked key's proofs are passed over once their run is explained, unless something else fails them",
  async () => {
    const { ann, bob, eve, folder, store, trust, ledger, begin, audit, explain, as, json } = await company();
    const run = await begin(bob);
    run.decision("go");
    await run.snapshot();
    const { path, runId } = await run.end();
    appendFileSync(trust, `revoked ${bob.publicKey}\n`);
    const refused = await audit(store);
    expect(refused).toMatchObject({ status: 1, runs: [{ revokedProofs: expect.arrayContaining([path]) }] });
    expect(refused.findings[0].message).toContain("has a proof here, but the key that signed it is revoked");

    await explain(ann, runId);
    expect(await as(eve, ["audit", "--ledger", ledger.url, store])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`passed over, since its key is revoked: ${path}`),
    });
    expect(await json(ann, ["bundle", store, "--ledger", ledger.url, "--out", "new"])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining(`${path} is left out`),
    });
    expect(readdirSync(join(folder, "new"))).not.toContain("bundled-proofs");

    const out = join(store, "retold.runproof.json");
    const retold = await BatchRecorder.start({ out, signer: bob }, { runId, context: { capture: "logged" } });
    await retold.seal({ status: "completed" });
    writeFileSync(path, readFileSync(path, "utf8").replace('"go"', '"no"'));
    const { status, codes, findings } = await audit(store);
    expect([status, codes]).toEqual([1, expect.arrayContaining(["SEAL_DIFFERS"])]);
    expect(new Set(findings.map(({ path }) => path))).toEqual(new Set([path, out]));
  },
);

thorough(
  "a run that was never sealed is open in every later period until it is explained, as far as it then went",
  async () => {
    const { ann, bob, store, say, audit, explain } = await company();
    const run_id = "run_cut_off";
    await say(bob, { kind: "head", run_id, event_count: 2, entry_hash: hash("a") });
    const later = () => audit(store, "--recent", "0", "--since", "2999");
    expect(await later()).toMatchObject({ status: 3, codes: ["UNSEALED"] });
    expect(await explain(ann, run_id)).toMatchObject({ status: 1, stderr: expect.stringContaining("still running") });
    await explain(ann, run_id, "--recent", "0");
    expect(await later()).toMatchObject({ status: 0, runs: [{ explanation: { signer: { name: "ann" } } }] });

    await say(bob, { kind: "head", run_id, event_count: 3, entry_hash: hash("b") });
    expect(await later()).toMatchObject({ status: 3, codes: ["UNSEALED"] });
    await explain(ann, run_id, "--recent", "0");
    const { document } = await proofOf(() => {});
    const seal = { ...sealReportOf(document), run_id, event_count: 3 };
    await say(bob, seal);
    expect(await audit(store)).toMatchObject({ status: 3, codes: ["MISSING"] });

    await explain(ann, run_id);
    await say(bob, { ...seal, proof_hash: hash("c") });
    expect(await audit(store)).toMatchObject({ status: 1, codes: ["TWO_HISTORIES"] });
    expect(await explain(ann, run_id)).toMatchObject({ status: 1, stderr: expect.stringContaining("two histories") });
  },
);

test("nothing is explained or bundled inside a shield", async () => {
  const { ann, store, ledger, as } = await company();
  const RUNPROOF_HOME = scratch();
  writeFileSync(join(RUNPROOF_HOME, STAND_IN_NOTE), "");
  for (const command of [
    ["explain", "run_1", "--reason", "gone"],
    ["bundle", "--out", "new"],
  ]) {
    const result = await as(ann, [...command, "--ledger", ledger.url, "--in", store], { RUNPROOF_HOME });
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("inside a shielded run") });
  }
});
