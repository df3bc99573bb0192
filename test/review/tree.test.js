import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DelegationError, startRun } from "runproof";
import { describe, expect, test, vi } from "vitest";
import { BatchRecorder } from "../../src/seal/batch-recorder.ts";
import { fixture, run, scratch } from "../support/cli.js";
import { ownHome, proofOf, readProof, VECTOR_SEED, VECTOR_SIGNER } from "../support/proofs.js";

/** Three levels in one folder. Parents read their children as content, so no file's name is bound. */
async function threeLevels() {
  const env = ownHome();
  const out = scratch();
  writeFileSync(join(out, "package.json"), "{}");
  const leaf = await proofOf(() => "found", { agentId: "leaf", out });
  const middle = await proofOf((recording) => recording.delegate(leaf.text).then(({ outputs }) => outputs), {
    agentId: "middle",
    out,
  });
  const root = await proofOf((recording) => recording.delegate(middle.text).then(({ outputs }) => outputs), {
    agentId: "root",
    out,
  });
  const verify = (...flags) => run("runproof", ["verify", "--tree", ...flags, root.path], { env });
  return { out, env, leaf, middle, root, verify };
}

test("three levels verify, and the signed result is passed up", async () => {
  const { root, middle, verify } = await threeLevels();
  expect(root.proof.outputs).toBe("found");
  expect(root.proof.trace[1]).toMatchObject({
    type: "delegation",
    agent_id: "middle",
    child_proof_hash: middle.proofHash,
  });
  expect(verify()).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/verified {2}root.*\n└─ ✓ verified {2}middle.*\n {3}└─ ✓ verified {2}leaf/),
  });
  expect(JSON.parse(verify("--json").stdout).children[0].children[0].result.verdict).toBe("verified");
});

describe.each(["leaf", "middle"])("the %s proof", (level) => {
  test("missing: unproven, even beside another run of that agent", async () => {
    const levels = await threeLevels();
    rmSync(levels[level].path);
    await proofOf(() => "other", { agentId: level, out: levels.out });
    expect(levels.verify()).toMatchObject({ status: 3, stdout: expect.stringContaining("was not found") });
  });

  test("replaced by another valid proof: failed", async () => {
    const levels = await threeLevels();
    copyFileSync((await proofOf(() => "nicer", { agentId: level })).path, levels[level].path);
    expect(levels.verify()).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("not the proof that the parent used"),
    });
  });

  test.each([undefined, VECTOR_SEED])(
    "sealed again under its run id and another name (key: %s): failed",
    async (key) => {
      const levels = await threeLevels();
      rmSync(levels[level].path);
      vi.stubEnv("RUNPROOF_SIGNING_KEY", key);
      const options = { agentId: level, out: join(levels.out, "x.json") };
      const setup = { runId: levels[level].runId, context: { capture: "logged" } };
      await (await BatchRecorder.start(options, setup)).seal({ status: "completed" });
      expect(levels.verify("--any-signer").status).toBe(1);
    },
  );

  test.each([(text) => text.replace("found", "faked"), (text) => text.slice(0, 200)])(
    "altered and renamed (%#): failed",
    async (alter) => {
      const levels = await threeLevels();
      writeFileSync(levels[level].path, alter(levels[level].text));
      renameSync(levels[level].path, join(levels.out, "x.json"));
      expect(levels.verify().status).toBe(1);
    },
  );
});

test("a child that was read from a file is known by that name", async () => {
  const env = ownHome();
  const [child, parent] = ((folder) => ["child.json", "parent.json"].map((name) => join(folder, name)))(scratch());
  await proofOf(() => {}, { out: child });
  await proofOf((recording) => recording.delegate(child).then(() => {}), { out: parent });
  copyFileSync((await proofOf(() => {})).path, child);
  expect(run("runproof", ["verify", "--tree", parent], { env }).status).toBe(1);
  expect(run("runproof", ["verify", parent], { env })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("not checked"),
  });
});

test("a stranger's child is refused, unless its key is named; the reader must then trust it too", async () => {
  const env = ownHome();
  const child = fixture("proofs/completed.json");
  const recording = await startRun();
  await expect(recording.delegate(child)).rejects.toBeInstanceOf(DelegationError);
  await expect(
    recording.delegate(readFileSync(fixture("proofs/content-changed.json")), { signers: "any" }),
  ).rejects.toThrow("failed");
  await recording.delegate(child, { signers: [VECTOR_SIGNER] });
  const { path } = await recording.end();
  expect(readProof(path).trace.filter(({ type }) => type === "delegation")).toHaveLength(1);

  const children = scratch();
  copyFileSync(child, join(children, "completed.json"));
  const status = (...flags) =>
    run("runproof", ["verify", "--tree", "--children", children, ...flags, path], { env }).status;
  const own = run("runproof", ["key"], { env }).stdout.trim();
  expect([status(), status("--signer", own), status("--signer", own, "--signer", VECTOR_SIGNER)]).toEqual([3, 1, 0]);
});

test("a broken link and a pipe in the folder are passed over", async () => {
  const { out, verify } = await threeLevels();
  symlinkSync("gone", join(out, "link.json"));
  execFileSync("mkfifo", [join(out, "pipe.json")]);
  expect(verify().status).toBe(0);
});

test("a child is missing, not replaced, if a sibling had the same name in another folder", async () => {
  const env = ownHome();
  const [here, there] = [scratch(), scratch()];
  const children = [join(here, "child.json"), join(there, "child.json"), join(here, "third.json")];
  for (const out of children) await proofOf(() => {}, { out });
  const { path } = await proofOf(
    (recording) => Promise.all(children.map((child) => recording.delegate(child))).then(() => {}),
    { out: here },
  );
  const status = () => run("runproof", ["verify", "--tree", path], { env }).status;
  expect(status()).toBe(3);
  copyFileSync(children[0], children[2]);
  expect(status()).toBe(1);
});
