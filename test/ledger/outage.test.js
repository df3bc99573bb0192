import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { PrivateKey } from "../../src/store/keys.ts";
import { jsonl, scratch, start } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { readProof } from "../support/proofs.js";
import { kindsAt, runproof, waitingIn } from "../support/reporting.js";
import { claude, proofPaths } from "../support/sessions.js";
import { thorough } from "../support/thorough.js";

/** Resolves to the proof of an agent that logs one call. */
async function record({ home, url }, env) {
  const cwd = scratch();
  const agent = ["sh", "-c", 'printf %s "$0" > log', jsonl(claude.pair("c1"))];
  const args = ["run", "--ledger", url, "--session", "log", "--out", "p.json", "--", ...agent];
  await start("runproof", args, { cwd, env: { RUNPROOF_HOME: home, ...env } }).done;
  return join(cwd, "p.json");
}

thorough("after an outage, anchor sends the reports first, and verify and a gate see how late they were", async () => {
  const ledger = await startLedger();
  const { url, home } = ledger;
  await ledger.stop();
  const path = await record(ledger);
  const text = readFileSync(path, "utf8");
  const copy = join(scratch(), "copy.json");
  const anchor = () => runproof(home, "anchor", "--ledger", url, "--out", copy, path);
  expect(await anchor()).toMatchObject({ status: 1, stderr: expect.stringContaining("cannot be reached") });
  await sleep(1000);
  await startLedger(ledger);

  expect(await anchor()).toMatchObject({ status: 0 });
  expect((await kindsAt(url)).join(" ")).toMatch(/^start (head )*seal$/);
  expect([waitingIn(home), readFileSync(path, "utf8")]).toEqual([[], text]);
  expect(await anchor()).toMatchObject({ status: 2, stderr: expect.stringContaining("never overwritten") });

  expect(await runproof(home, "anchor", "--ledger", url, path)).toMatchObject({ status: 0, stderr: "" });
  expect(proofPaths(join(home, "proofs")).map((stored) => readProof(stored).anchors.length)).toEqual([1]);

  const { header, anchors } = readProof(copy);
  const late = Math.ceil((Date.parse(anchors[0].entry.heard.first_at) - Date.parse(header.started_at)) / 1000);
  expect((await runproof(home, "verify", copy)).stdout).toContain(`at most ${late} s late`);
  const gate = (max_late_seconds) => {
    writeFileSync(join(home, "policy.yaml"), JSON.stringify({ ledger: { max_late_seconds } }));
    return runproof(home, "gate", "--policy", "policy.yaml", copy);
  };
  expect(await gate(late - 1)).toMatchObject({ status: 1, stdout: expect.stringContaining("not reported live") });
  expect(await gate(late)).toMatchObject({ status: 0 });
});

test("reports that the ledger refuses from another key are kept, and stop no proof from being anchored", async () => {
  const ledger = await startLedger();
  const { url, home } = ledger;
  await ledger.stop();
  await record(ledger, { RUNPROOF_SIGNING_KEY: PrivateKey.generate().toPem() });
  const refused = waitingIn(home);
  const path = await record(ledger);
  await startLedger(ledger);
  expect(await runproof(home, "anchor", "--ledger", url, path)).toMatchObject({ status: 0 });
  expect(readProof(path).anchors[0].entry.heard.reports).toBeGreaterThan(0);
  expect(waitingIn(home)).toEqual(refused);
});
