import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { canMeasure } from "../bench/measure.js";
import { statementSizes } from "../bench/team.js";
import { writeWorkload } from "../bench/workload.js";
import { bin, root, scratch } from "./support/cli.js";
import { describeIf } from "./support/needs.js";
import { thorough } from "./support/thorough.js";

const bench = (...args) => execFileSync(process.execPath, [join(root, "bench/run.js"), ...args], { encoding: "utf8" });

test("the workload never changes, so figures from different days describe the same bytes", () => {
  const bytes = readFileSync(writeWorkload(join(scratch(), "session.jsonl"), 500, 7));
  expect(createHash("sha256").update(bytes).digest("hex")).toBe(
    "eef55516b989b542c2920a7c05ca49244e18747dc02173f20e1ddda74e9c5991",
  );
});

thorough("the ledger's benchmark reports two sizes of log", () => {
  expect(
    bench("--ledger", "--entries", "1500", "--runs", "1").match(/^\| SQLite( +\| +[\d.,]+){7} \|$/gm),
  ).toHaveLength(2);
});

describeIf(canMeasure(), "GNU time and Linux network namespaces", "the benchmark", () => {
  thorough("reports writing, verifying on two cores and on one, and start-up", () => {
    const report = bench("--calls", "200", "--runs", "1", "--only", "receipts,floor");
    expect(report.match(/^\| receipts +\| +[\d.]+ \|/gm)).toHaveLength(4);
  });

  thorough("holds ours against another checkout's own commands", () => {
    const dist = join(scratch(), "dist");
    mkdirSync(dist);
    for (const name of ["runproof", "din-receipt-emit", "din-receipt-verify"]) {
      // The same program with 200 MiB of ballast: unlike time, memory is the same on a busy machine.
      const program = `globalThis.ballast = Buffer.alloc(200 << 20, 1); import(${JSON.stringify(bin(name))});`;
      writeFileSync(join(dist, `${name}.js`), program);
    }
    const report = bench("--calls", "200", "--runs", "1", "--only", "receipts", "--against", join(dist, ".."));
    expect(report.match(/^\| receipts: (write|verify)( +\| +[\d.]+){2} +\| +0\.[1-4]\d \|$/gm)).toHaveLength(4);
  });

  thorough("finds that a statement is small", () => {
    const [plain, generated] = statementSizes(scratch())
      .match(/\d+(?= \|$)/gm)
      .map(Number);
    expect(plain).toBeLessThanOrEqual(30_000);
    expect(generated).toBeLessThan(1000);
  });

  thorough("finds that receipts catch every edit", () => {
    expect(bench("--edits", "--only", "receipts")).toMatch(/Caught, of 14 +\| +14 \|/);
  });
});
