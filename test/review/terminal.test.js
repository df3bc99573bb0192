import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { run, scratch } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";

const COMMAND = /^\s*::|##\[/m;
const ORDERS = "::stop-commands::x ##[error]";

async function hostile(input) {
  const env = ownHome();
  const { path } = await proofOf((recording) => recording.tool(ORDERS, async (text) => text)(input), {
    agentId: ORDERS,
    project: ORDERS,
  });
  return { path, runproof: (...args) => run("runproof", args, { env }) };
}

test("nothing that is printed for a person is a command to GitHub's runner", async () => {
  const { path, runproof } = await hostile(`${ORDERS}\n${ORDERS}\n  ${ORDERS}`);
  for (const args of [
    ["show", path],
    ["show", "--full", path],
    ["verify", path],
    ["list", dirname(path)],
    ["redact", "--all", "--preview", path],
    ["verify", join(scratch(), ORDERS)],
    ["gate", join(scratch(), ORDERS)],
    ["verify", `--${ORDERS}`],
  ]) {
    const { stdout, stderr } = runproof(...args);
    expect(stdout + stderr, args.join(" ")).toContain("stop-com");
    expect(stdout + stderr, args.join(" ")).not.toMatch(COMMAND);
  }
});

test("data is left as it is", async () => {
  const { path, runproof } = await hostile("x");
  for (const args of [
    ["show", "--json"],
    ["verify", "--json"],
    ["export", "--format", "csv"],
    ["export", "--format", "otlp"],
  ]) {
    expect(runproof(...args, path).stdout, args.join(" ")).toContain(ORDERS);
  }
});

test("an escape does not push a line past the edge, where the terminal would wrap it", async () => {
  const { path, runproof } = await hostile(`${"##[".repeat(200)}\n${":".repeat(600)}`);
  const { stdout } = runproof("show", "--full", path);
  const lines = stdout.split("\n").filter((line) => /u005b.*u005b.*u005b|:{20}/.test(line));
  expect(lines.length).toBeGreaterThan(10);
  expect(lines.filter((line) => line.length > 120 || COMMAND.test(line))).toEqual([]);
});
