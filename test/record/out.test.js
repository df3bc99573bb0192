import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fixture, run, scratch } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";

test.each([
  ["below a file", "file/out"],
  ["below a link to nowhere", "link/out"],
  ["too long a name", "x".repeat(300)],
  ["empty", ""],
])("an --out that is %s is a usage error in every command", async (_, out) => {
  const [env, cwd] = [ownHome(), scratch()];
  const { path } = await proofOf(() => "done");
  writeFileSync(join(cwd, "file"), "x");
  symlinkSync("nowhere/at/all", join(cwd, "link"));
  for (const [command, ...args] of [
    ["import", fixture("logs/codex-code-mode.jsonl")],
    ["run", "--", "true"],
    ["mcp", "--", "true"],
    ["export", "--format", "csv", path],
    ["report", path],
    ["redact", "--all", path],
  ]) {
    const { status, stderr } = run("runproof", [command, "--out", out, ...args], { env, cwd });
    expect([command, status]).toEqual([command, 2]);
    expect(stderr).not.toMatch(/\bE[A-Z]{4,}:/);
  }
});
