import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fixture, jsonl, run, scratch } from "../support/cli.js";

function stored(log) {
  const env = { HOME: scratch() };
  const runproof = (...args) => run("runproof", args, { env });
  const path = typeof log === "string" ? log : join(env.HOME, "log.jsonl");
  if (path !== log) writeFileSync(path, jsonl(log));
  expect(runproof("import", path).status).toBe(0);
  return { runproof, json: (...args) => JSON.parse(runproof(...args, "--json").stdout) };
}

const called = (call_id, tool, input) => ({ type: "tool_called", call_id, tool, input });
const result = (call_id, output, exit_code) => ({ type: "tool_result", call_id, output, exit_code });

test("a run is found by its id, and nothing of it is shown once it is changed", () => {
  const { runproof, json } = stored(fixture("logs/codex-code-mode.jsonl"));
  const [{ file, header }] = json("list");
  const { summary, timeline } = json("show", header.run_id.slice(0, 10), "--failures");
  expect(summary.counts).toMatchObject({ calls: 3, commands: 3, failures: 2, unfinished: 0 });
  expect(timeline.map(({ depth, outcome }) => [depth, outcome.exitCode])).toEqual([
    [1, 3],
    [1, 1],
  ]);
  writeFileSync(file, readFileSync(file, "utf8").replace('"Done."', '"Fine."'));
  for (const args of [["show"], ["show", "--json"], ["list"], ["list", "--json"]]) {
    const { status, stdout } = runproof(...args);
    expect([status, /missing\.txt|completed/.test(stdout)]).toEqual([1, false]);
  }
});

test("hostile strings stay text", () => {
  const hostile = "\x1b[2J\r\nFAILED\n\x9b\u202e\u2028FAILED";
  const { runproof } = stored([
    called("1", hostile, hostile),
    result("1", hostile, 1),
    called("2", "Bash", { command: hostile }),
  ]);
  for (const flags of [[], ["--full"], ["--json"]]) {
    const { status, stdout } = runproof("show", ...flags);
    expect([status, stdout.includes("FAILED")]).toEqual([0, true]);
    expect(stdout).not.toMatch(/^FAILED|(?!\n)[\p{Cc}\u202e\u2028]/mu);
  }
});

test("a long run comes whole through the spool, with a late result as its own entry", () => {
  const calls = Array.from({ length: 1500 }, (_, id) => [called(id, "t", id), result(id, "x ".repeat(500))]);
  const { timeline } = stored([called("slow", "t", {}), ...calls.flat(), result("slow", "late")]).json(
    "show",
    "--tool",
    "t",
  );
  expect(timeline).toHaveLength(1502);
  expect([timeline[0].result, timeline.at(-1).answers]).toEqual(["later", 2]);
});
