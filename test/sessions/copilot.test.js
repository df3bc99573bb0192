import { describe, expect, test } from "vitest";
import { fixture, jsonl, readJsonl, run } from "../support/cli.js";
import { judgedLog } from "../support/judged.js";

let events = 0;
const at = (second) => new Date(Date.UTC(2026, 9, 5, 9, 0, second)).toISOString();
const event = (type, data = {}, more) => ({ type, data, id: `e${++events}`, timestamp: at(events), ...more });
const start = (more) =>
  event("session.start", { sessionId: "s", copilotVersion: "1", context: { cwd: "/kiln" }, ...more });
const call = (toolCallId, toolName, input, content, ending, more) => [
  event("tool.execution_start", { toolCallId, toolName, arguments: input }, more),
  event("tool.execution_complete", { toolCallId, success: true, result: content && { content }, ...ending }, more),
];

describe("tokens", () => {
  const usage = (inputTokens, outputTokens, cacheReadTokens) => ({ inputTokens, outputTokens, cacheReadTokens });
  const reply = (outputTokens, model = "m") => event("assistant.message", { content: "Yes.", model, outputTokens });
  const exit = (...counts) => event("session.shutdown", { modelMetrics: { m: { usage: usage(...counts) } } });
  const record = (...counts) => event("session.usage_record", { usage: { model: "m", ...usage(...counts) } });
  const resume = () => event("session.resume");
  const first = () => [start(), reply(40), exit(9000, 40, 5000), resume()];
  const twice = (log) => [...log, ...log];
  const fork = (copied) => [start(), ...copied, resume(), record(100, 20), exit(1100, 70)];

  test.each([
    ["totals that start again", [...first(), reply(30), exit(6000, 30, 3000)], "7000/70/8000/0"],
    ["totals that start again, and are larger", [...first(), reply(50), exit(20000, 50, 6000)], "18000/90/11000/0"],
    ["totals that go on", [...first(), reply(30), exit(15000, 70, 8000)], "7000/70/8000/0"],
    ["a log that is replayed", twice([...first(), reply(30), exit(15000, 70, 8000)]), "7000/70/8000/0"],
    ["records after totals", [...first(), record(6000, 30, 3000), reply(30), exit(15000, 70, 8000)], "7000/70/8000/0"],
    ["records, and no exit", [start(), record(100, 20), reply(20)], "100/20/0/0"],
    ["replies that name no model", [start(), reply(40, null), exit(100, 45)], "100/45/0/0"],
    [
      "a summary",
      [
        start(),
        record(100, 20),
        event("session.compaction_complete", { compactionTokensUsed: usage(7, 3) }),
        exit(100, 20),
      ],
      "107/23/0/0",
    ],
    ["a fork", fork([record(1000, 50)]), "100/20/0/0"],
  ])("%s", async (_, log, tokens) => expect((await judgedLog(log)).tokens).toBe(tokens));
});

test("only what the person typed is the user's", async () => {
  const inSubAgent = { agentId: "a1" };
  const proof = await judgedLog([
    start(),
    event("user.message", { content: "Start." }),
    event("user.message", { content: "Faster.", delivery: "steering" }),
    event("user.message", { content: "Go on.", isAutopilotContinuation: true }),
    event("user.message", { content: "A skill.", source: "skill-pdf" }),
    event("subagent.started", { toolCallId: "t" }, inSubAgent),
    event("user.message", { content: "Count.", source: "agent-s" }, inSubAgent),
    event("user.message", { content: "Counted.", source: "agent-a1" }),
  ]);
  const others = ["system: Go on.", "system: A skill.", "parent: Count.", "system: Counted."];
  expect(proof.talk).toEqual(["user: Start.", "user: Faster.", ...others]);
  expect(proof.of("message")[4].parent_call_id).toBe("t");
});

test("the person's commands and the hooks are theirs", async () => {
  const proof = await judgedLog([
    start(),
    event("tool.user_requested", { toolCallId: "u", toolName: "local_shell", arguments: { command: "git push" } }),
    event("tool.execution_complete", { toolCallId: "u", success: false, shellExecution: { exitCode: 5 } }),
    event("hook.start", { hookInvocationId: "h", hookType: "sessionEnd" }),
    event("hook.end", { hookInvocationId: "h", success: false, error: { message: "Hook command failed" } }),
  ]);
  expect(proof.of("tool_called").map(({ by }) => by)).toEqual(["user", "hook"]);
  expect(proof.outcomes).toEqual(["u error 5", "h error -"]);
  expect(proof.gate("commands: {deny: [git push]}").stdout).toMatch(/git push.*denied/);
});

test.each([
  ["a notice", 0, "<command started in background with shellId: 2>"],
  ["a notice", 4, "so far\n<command with shellId: 2 is still running after 30 seconds. Use read_bash.>"],
  ["a poll", 4, "<command started in detached background with shellId: 2>"],
])("a background command ends with %s of exit %i", async (how, exitCode, begun) => {
  const began = [start(), ...call("b", "bash", { command: "npm test" }, begun)];
  const notice = event("system.notification", {
    content: "Ended.",
    kind: { type: "shell_completed", shellId: "2", exitCode },
  });
  const poll = call("p", "read_bash", { shellId: "2" }, `<shellId: 2 completed with exit code ${exitCode}>`);
  const proof = await judgedLog([...began, ...(how === "a notice" ? [notice] : []), ...poll]);
  expect(proof.outcomes).toEqual(["b ok -", `b ok ${exitCode}`, `p ok ${exitCode}`]);
  expect(proof.summary().counts).toMatchObject({ calls: 2, commands: 1, failures: exitCode ? 1 : 0 });
});

test("a patch that fails changes only the files that the log says it reached", async () => {
  const patch = "*** Begin Patch\n*** Add File: a.js\n+1\n*** Delete File: b.js\n*** End Patch";
  const failure = {
    success: false,
    error: { message: "No b.js" },
    fileEdits: [{ path: "/kiln/a.js", kind: "create" }],
  };
  const { counts } = (await judgedLog([start(), ...call("c", "apply_patch", patch, undefined, failure)])).summary();
  expect(counts).toMatchObject({ calls: 1, failures: 1, filesChanged: 1 });
});

test("a program's calls, and calls with no events, are in the proof", async () => {
  const child = { toolCallId: "c", programToolCallId: "p" };
  const proof = await judgedLog([
    start(),
    event("program.tool_execution_start", { ...child, toolName: "powershell", arguments: { command: "git push" } }),
    event("program.tool_execution_complete", { ...child, success: true, shellExecution: { exitCode: 0 } }),
    event("session.tool_outcomes_recorded", { toolCalls: [{ toolCallId: "f", toolName: "bash", success: false }] }),
  ]);
  expect(proof.outcomes).toEqual(["c ok 0", "f error -"]);
  expect(proof.of("tool_called")[0]).toMatchObject({ inner: true, parent_call_id: "p" });
  expect(proof.gate("commands: {deny: [git push]}").stdout).toMatch(/git push.*denied/);
});

test("what may hide a call is kept and counted, and so is an output that was moved", async () => {
  const hiding = ["session.journal_link", "session.import_legacy", "tool.execution_begin", undefined].map((t) =>
    event(t),
  );
  const moved = call(
    "c",
    "bash",
    { command: "seq 99999" },
    "Output too large to read at once (1 MB). Saved to: /tmp/a.txt",
  );
  const progress = event("assistant.message_delta", {}, { ephemeral: true });
  const proof = await judgedLog([start(), progress, ...hiding, ...moved]);
  const causes = proof.of("unreadable").map(({ cause }) => cause);
  expect(causes).toEqual([...Array(4).fill("not_understood"), "side_file"]);
});

test("all of a real log is understood", async () => {
  const proof = await judgedLog(readJsonl(fixture("logs/copilot.jsonl")));
  expect(proof.of("unreadable")).toEqual([]);
  expect(proof.tokens).toBe("400/80/0/0");
});

test("VS Code's transcript has its own name, and no command in it is a success", async () => {
  const proof = await judgedLog([
    start({ vscodeVersion: "1.119.0" }),
    ...call("e", "replace_string_in_file", { filePath: "/kiln/a.js", oldString: "1", newString: "2" }),
    ...call("t", "run_in_terminal", { command: "npm test", explanation: "Test" }),
    ...call("x", "run_in_terminal", { command: "ls", explanation: "List" }, undefined, { success: false }),
  ]);
  expect(proof.header.runtime).toBe("copilot-vscode");
  expect(proof.of("tool_called").map(({ result_logged }) => result_logged)).toEqual([undefined, false, undefined]);
  expect(proof.outcomes).toEqual(["e ok -", "x error -"]);
  expect(proof.summary().counts).toMatchObject({ commands: 2, filesChanged: 1 });
});

test("another agent's dotted events are refused", () => {
  const log = [event("session.started"), event("user.message", { text: "Hi." }), event("tool.call", { name: "rm" })];
  expect(run("runproof", ["import", "-"], { input: jsonl(log) }).status).toBe(2);
});
