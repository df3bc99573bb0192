import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fixture, jsonl, readJsonl, run, scratch } from "../support/cli.js";
import { imported } from "../support/imported-by-cli.js";
import { append, proofPaths } from "../support/sessions.js";

let count = 0;
const entry = (type, rest) => ({
  uuid: `u${++count}`,
  parentUuid: null,
  sessionId: "s",
  timestamp: new Date(1_790_000_000_000 + 1000 * count).toISOString(),
  type,
  ...rest,
});
const says = (type, parts, rest) => entry(type, { message: { parts }, ...rest });
const calls = (id, name, args) => says("assistant", [{ functionCall: { id, name, args } }]);
const answers = (id, output) => says("tool_result", [{ functionResponse: { id, response: { output } } }]);
const telemetry = (uiEvent) => entry("system", { subtype: "ui_telemetry", systemPayload: { uiEvent } });
const trailer = (code, signal = "(none)") => `\nExit Code: ${code}\nSignal: ${signal}\nProcess Group PGID: 7`;

test.each([
  ["qwen.jsonl", ["error 3", "error -", "ok 0"]],
  ["qwen-stream.ndjson", ["error 3", "error -", "ok -"]],
])("%s is Qwen Code's, whole", (name, outcomes) => {
  const proof = imported(fixture("logs", name));
  expect(proof).toMatchObject({ header: { runtime: "qwen-code", project: "project" }, outcomes });
  expect(proof.summary()).toMatchObject({
    counts: { calls: 3, commands: 2, unreadable: 0 },
    tokens: { input_tokens: 400, output_tokens: 80 },
  });
});

test.each([
  ["run_shell_command", { command: "rm -rf logs" }],
  ["monitor", { command: "rm -rf logs" }],
  ["tool_call", { name: "monitor", arguments: { command: "rm -rf logs" } }],
])("the gate sees the command of %s", (name, args) => {
  const { status, stdout } = imported([calls("c", name, args), answers("c", "")]).denying("rm");
  expect([status, stdout]).toEqual([1, expect.stringContaining("is denied")]);
});

test("an exit code is Qwen Code's own, not one that the command printed", () => {
  const outputs = [
    `Output: x${trailer(0)}\nError: (none)${trailer(2)}`,
    `Command was cancelled by user before it could complete.${trailer(0)}`,
    `Output: x${trailer(0, 9)}`,
  ];
  const log = outputs.flatMap((output, id) => [calls(id, "run_shell_command", { command: "x" }), answers(id, output)]);
  expect(
    imported(log)
      .of("tool_result")
      .map(({ exit_code }) => exit_code),
  ).toEqual([2, undefined, undefined]);
});

test("a call with no id gets its result", () => {
  const reply = { id: "glob-17", name: "glob", response: { output: "a.js" } };
  const log = [calls(undefined, "glob", { pattern: "*" }), says("tool_result", [{ functionResponse: reply }])];
  expect(imported(log).outcomes).toEqual(["ok -"]);
});

test("a session that Qwen Code moves to its archive is not sealed again", () => {
  const HOME = scratch();
  const [chats, out] = [join(HOME, ".qwen/projects/p/chats"), join(HOME, "proofs")];
  const archive = () => expect(run("runproof", ["import", "--all", "--out", out], { env: { HOME } }).status).toBe(0);
  append(join(chats, "s.jsonl"), ...readJsonl(fixture("logs", "qwen.jsonl")));
  archive();
  mkdirSync(join(chats, "archive"));
  renameSync(join(chats, "s.jsonl"), join(chats, "archive/s.jsonl"));
  archive();
  expect(proofPaths(out)).toHaveLength(1);
});

test("only what was typed is the user's, and a background command ends with its code", () => {
  const notice = "<task-notification>\n<task-id>bg_1</task-id>\n<status>failed</status>\n<exit-code>4</exit-code>";
  const proof = imported([
    says("user", [{ text: "Go." }, { text: "<qwen:user-prompt-submit-context>\nFrom a hook" }]),
    calls("c", "run_shell_command", { command: "npm test", is_background: true }),
    answers("c", "Background shell started.\nid: bg_1\npid: 7"),
    says("user", [{ text: "[Sent meanwhile] Stop." }], {
      subtype: "mid_turn_user_message",
      systemPayload: { displayText: "Stop." },
    }),
    says("user", [{ text: notice }], { subtype: "notification" }),
  ]);
  expect(proof.said).toEqual(["user: Go.", "user: Stop.", `system: ${notice}`]);
  expect(proof.outcomes).toEqual(["ok -", "error 4"]);
  expect(proof.of("tool_called")[1]).toMatchObject({ call_id: "c", parent_call_id: "c", inner: true });
});

test("a script's calls are read from telemetry", () => {
  const proof = imported([
    calls("c", "exec", { source: 'await tools["run_shell" + "_command"](next)' }),
    telemetry({
      source: "code_mode",
      call_id: "c:code:1",
      parent_call_id: "c",
      function_name: "run_shell_command",
      function_args: { command: "rm x" },
      success: false,
      error: `Output: no${trailer(1)}`,
    }),
    answers("c", ""),
  ]);
  expect(proof.outcomes).toEqual(["error 1", "ok -"]);
  expect(proof.denying("rm").stdout).toContain("is denied");
});

test("tokens count once, with helper models and reasoning, and without a fork's copied history", () => {
  const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 10, cachedContentTokenCount: 60 };
  const { summary } = imported([
    says("assistant", [{ text: "Old." }], { usageMetadata, forkedFrom: { sessionId: "other" } }),
    telemetry({ input_token_count: 100, output_token_count: 10, cached_content_token_count: 60 }),
    says("assistant", [{ text: "New." }], { usageMetadata }),
    telemetry({ model: "helper", input_token_count: 7, output_token_count: 1, total_token_count: 10 }),
  ]);
  expect(summary().tokens).toMatchObject({ input_tokens: 47, output_tokens: 13, cache_read_tokens: 60 });
});

test("the proof says what it lacks", () => {
  const proof = imported([
    calls("c", "run_shell_command", { command: "seq 99999" }),
    answers("c", "Tool output was too large and has been truncated.\nThe full output has been saved to: /t/a.output\n"),
    says("assistant", [{ executableCode: { code: "rm x" } }]),
    entry("system", { subtype: "managed_session_event_v1" }),
    { ...calls("d", "run_shell_command", { command: "rm x" }), type: "model" },
  ]);
  expect(proof.of("unreadable").map(({ cause }) => cause)).toEqual(["side_file", ...Array(3).fill("not_understood")]);
});

test("a stream that has lost its first line is still Qwen Code's", () => {
  const rest = readJsonl(fixture("logs", "qwen-stream.ndjson")).slice(2);
  expect(imported(rest).header.runtime).toBe("qwen-code");
});

test("the document of its first versions is refused by name, and not read as Gemini's", () => {
  const input = jsonl([{ sessionId: "s", projectHash: "h", messages: [{ id: "m", type: "qwen", content: "Hi." }] }]);
  expect(run("runproof", ["import", "-"], { input })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("Qwen Code"),
  });
});
