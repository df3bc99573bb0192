import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, eventually, stage } from "../support/agents/stage.js";
import { bin, KEY, readJsonl, run, scratch } from "../support/cli.js";

/** Starts the documented pipeline in a shell. */
function sidecar(scene, follow, agent, log) {
  const receipts = join(scratch(), "receipts.jsonl");
  const pipeline = `tail ${follow} -n +1 --pid=$AGENT_PID "$LOG" | node "$EMIT"`;
  const env = {
    AGENT_PID: agent.pid,
    LOG: log,
    EMIT: bin("din-receipt-emit"),
    RECEIPT_HMAC_KEY: KEY,
    RECEIPTS_OUT: receipts,
  };
  return { receipts, done: scene.start(["sh", "-c", pipeline], { env }).done };
}

/** The last command waits for the file `go`, so that a test can look at the receipts while the agent is running. */
const WAIT = "until [ -e go ]; do sleep 0.1; done; cat sum.js";
const fixAndWait = (t) => [
  {
    prompt: "Fix sum.js.",
    turns: [
      turn(t.read("sum.js")),
      turn(t.shell("echo broken; exit 3")),
      turn(t.edit("sum.js", "a - b", "a + b")),
      turn(t.shell(WAIT)),
      { text: "Fixed." },
    ],
  },
];

describeAgents("the sidecar beside a real agent", () => {
  test.each([
    ["-F", "before the log exists"],
    ["-f", "once the log exists"],
  ])("tail %s records Claude Code live, started %s", async (follow) => {
    const sessionId = randomUUID();
    const scene = await stage("claude-code", fixAndWait, { sessionId });
    const log = join(scene.home, ".claude/projects", scene.project.replace(/[^a-z\d]/gi, "-"), `${sessionId}.jsonl`);
    const agent = scene.start(scene.commands[0]);
    if (follow === "-f") await eventually(() => existsSync(log));
    const { receipts, done } = sidecar(scene, follow, agent, log);

    await eventually(() => existsSync(receipts) && readFileSync(receipts, "utf8").split("\n").length > 3);
    expect(run("din-receipt-verify", [receipts])).toMatchObject({ status: 3, stdout: "OK-UNCLOSED 3\n" });
    writeFileSync(join(scene.project, "go"), "");

    expect(await agent.done).toMatchObject({ status: 0 });
    expect(await done).toMatchObject({ status: 0 });
    const verdict = run("din-receipt-verify", ["--strict", "--log", log, receipts]);
    expect(verdict).toMatchObject({ status: 0, stdout: "OK 4\n", stderr: "" });
    const file_path = join(scene.project, "sum.js");
    expect(readJsonl(receipts)).toMatchObject([
      { tool: "Read", input: { file_path }, status: "ok", output: expect.stringContaining("a - b") },
      { tool: "Bash", status: "error", exit_code: 3, output: expect.stringContaining("broken") },
      { tool: "Edit", input: { file_path, old_string: "a - b", new_string: "a + b" }, status: "ok" },
      { tool: "Bash", input: { command: WAIT }, exit_code: 0, output: readFileSync(file_path, "utf8").trim() },
    ]);
  });

  test.each(["codex", "codex-direct", "gemini", "pi"])("records the log that %s writes", async (name) => {
    const scene = await stage(name, "basic");
    expect(await scene.start(scene.commands[0]).done).toMatchObject({ status: 0 });
    expect(scene.mock.unusedTurns()).toBe(0);
    expect(readFileSync(join(scene.project, "sum.js"), "utf8")).toContain("a + b");

    const receipts = join(scratch(), "receipts.jsonl");
    const input = readFileSync(scene.logs()[0]);
    expect(run("din-receipt-emit", [], { input, env: { RECEIPTS_OUT: receipts } })).toMatchObject({ status: 0 });
    expect(run("din-receipt-verify", [receipts])).toMatchObject({ status: 0 });
    const calls = readJsonl(receipts).filter((receipt) => !receipt.inner);
    expect(calls.map((call) => call.status)).toEqual(["ok", "ok", "ok"]);
    expect(JSON.stringify(calls[2].output)).toContain("a + b");
  });
});
