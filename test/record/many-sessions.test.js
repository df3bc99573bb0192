import { spawnSync } from "node:child_process";
import { copyFileSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { idsOf, recordsOf, saying, stepsFor } from "../faults/killing.js";
import { bin, cleanEnv, run, scratch, start } from "../support/cli.js";
import { append, claude, intactProof, proofPaths, stepsOf } from "../support/sessions.js";
import { thorough, variants } from "../support/thorough.js";

const IMPORT = ["import", "--all"];

/** Enough sessions, of unlike lengths, for the second thread to get a share. */
function machine() {
  const HOME = scratch();
  const env = { HOME, RUNPROOF_HOME: join(HOME, "runproof") };
  const calls = idsOf(150, "").map((n) => idsOf(n % 5 === 0 ? 100 : 1, `s${n}-`));
  const logs = calls.map((ids, n) => append(claude.log(HOME, `s${1000 + n}`), ...recordsOf(ids)));
  const store = join(env.RUNPROOF_HOME, "proofs");
  async function expectEachOnce() {
    const proofs = await Promise.all(proofPaths(store).map(intactProof));
    expect(proofs.map(stepsOf).sort()).toEqual(calls.map(stepsFor).sort());
  }
  return { env, calls, logs, store, expectEachOnce };
}

thorough("many sessions are reported in their order, with a fault in its place", async () => {
  const { env, calls, logs, expectEachOnce } = machine();
  const junk = claude.log(env.HOME, "s1100x");
  writeFileSync(junk, "no log\n");
  const { status, stdout } = run("runproof", [...IMPORT, "--json", "--project", "named"], { env });
  const results = JSON.parse(stdout);
  expect(status).not.toBe(0);
  expect(results.map(({ log }) => log)).toEqual(logs.toSpliced(101, 0, junk));
  expect(results.splice(101, 1)[0].error).toContain(junk);
  const proofs = await Promise.all(results.map(({ path }) => intactProof(path)));
  expect(proofs.map((proof) => [proof.header.project, stepsOf(proof)])).toEqual(
    calls.map((ids) => ["named", stepsFor(ids)]),
  );
  expect(run("runproof", IMPORT, { env })).toMatchObject({ status: 0, stdout: "" });
  await expectEachOnce();
});

thorough("two importers seal each session once", async () => {
  const { env, store, expectEachOnce } = machine();
  const ended = await Promise.all([1, 2].map(() => start("runproof", IMPORT, { env }).done));
  expect(ended.map(({ status }) => status)).toEqual([0, 0]);
  expect(ended.flatMap(({ stdout }) => stdout.match(/.+/g) ?? []).sort()).toEqual(proofPaths(store).sort());
  await expectEachOnce();
});

test.each(variants(["SIGINT", "SIGKILL"]))("after %s, the next import seals just the rest", async (signal) => {
  const { env, store, expectEachOnce } = machine();
  const child = start("runproof", IMPORT, { env });
  await saying(child, "stdout", "\n");
  child.stdout.on("data", () => child.said.stdout.split("\n").length > 50 && !child.killed && child.kill(signal));
  const { stdout } = await child.done;
  expect(proofPaths(store)).toEqual(expect.arrayContaining(stdout.match(/.+/g)));
  const drafts = () => readdirSync(store).filter((name) => name.endsWith(".tmp"));
  if (signal === "SIGINT") expect(drafts()).toEqual([]);
  expect(run("runproof", IMPORT, { env }).status).toBe(0);
  expect(drafts()).toEqual([]);
  await expectEachOnce();
});

test("to take up an interrupted session, it reads a proof that was renamed, and none that is named for another run", () => {
  const HOME = scratch();
  const env = { HOME, RUNPROOF_HOME: join(HOME, "runproof") };
  append(claude.log(HOME, "first"), ...recordsOf(["a"]));
  const named = run("runproof", IMPORT, { env }).stdout.trim();
  const renamed = join(env.RUNPROOF_HOME, "proofs/mine.runproof.json");
  copyFileSync(named, renamed);

  // There is room to note that the session is begun, but not for its proof.
  append(claude.log(HOME, "second"), ...recordsOf(["b"]));
  const limited = ["-c", 'ulimit -f 2; exec "$@"', "sh", process.execPath, bin("runproof"), ...IMPORT];
  expect(spawnSync("sh", limited, { env: cleanEnv(env) }).status).toBe(1);

  for (const path of [named, renamed]) utimesSync(path, 0, new Date());
  expect(run("runproof", IMPORT, { env }).stderr).toContain("1 new proof, 0 failed");
  const wasRead = (path) => statSync(path).atimeMs > 0;
  const wereRead = [named, renamed].map(wasRead);
  // Not every file system notes a read.
  copyFileSync(renamed, join(HOME, "copy"));
  expect(wereRead).toEqual([false, wasRead(renamed)]);
});
