import { expect, test } from "vitest";
import { fixture, jsonl, readJsonl, run } from "../support/cli.js";
import { judgedLog } from "../support/judged.js";

let entries = 0;
const at = (second) => new Date(Date.UTC(2026, 9, 5, 9, 0, second)).toISOString();
const entry = (type, more) => ({ type, id: `e${++entries}`, parentId: null, timestamp: at(entries), ...more });
const header = (more) => entry("session", { version: 3, cwd: "/home/dev/kiln", ...more });
const message = (role, more) => entry("message", { message: { role, ...more } });
const usage = (input, output, cacheRead = 0, cacheWrite = 0) => ({ input, output, cacheRead, cacheWrite });
const reply = (content, used) =>
  message("assistant", { api: "a", stopReason: "stop", model: "m", content, usage: used });
const calls = (id, name, input) => reply([{ type: "toolCall", id, name, arguments: input }]);
const result = (toolCallId, toolName, more) => message("toolResult", { toolCallId, toolName, content: [], ...more });
const script = (nestedCalls, more) => [
  header(),
  calls("s", "codemode", { code: "await tools[name](input)" }),
  result("s", "codemode", { nestedCalls, ...more }),
];
const DENY = "commands: {deny: [git push]}";

test("a command typed after ! is the person's, and no prompt", async () => {
  const typed = message("bashExecution", { command: "sed -i s/1222/900/ glaze.js", output: "", exitCode: 0 });
  const cancelled = message("bashExecution", { command: "sleep 9", output: "", cancelled: true });
  const test = [calls("c", "bash", { command: "npm test" }), result("c", "bash")];
  const proof = await judgedLog([header(), ...test, { ...typed, timestamp: at(9000) }, cancelled]);
  expect(proof.of("tool_called").map(({ by }) => by)).toEqual([undefined, "user", "user"]);
  expect(proof.outcomes).toEqual(["c ok 0", `${typed.id} ok 0`, `${cancelled.id} error -`]);
  expect(proof.talk).toEqual([]);
  expect(proof.gate("commands: {deny: [sed]}")).toMatchObject({ status: 1, stdout: expect.stringContaining("denied") });
});

test("a script's calls are judged as any others are", async () => {
  const push = { id: "s/1", name: "powershell", arguments: { command: "git push" }, status: "error" };
  const read = { id: "s/2", name: "read", arguments: { path: ".env" }, status: "ok" };
  const proof = await judgedLog(
    script({ calls: [{ ...push, error: "no\n\nCommand exited with code 3" }, read], complete: true }),
  );
  expect(proof.outcomes).toEqual(["s/1 error 3", "s/2 ok -", "s ok -"]);
  expect(proof.of("tool_called")[1]).toMatchObject({ inner: true, parent_call_id: "s" });
  expect(proof.gate(DENY).stdout).toMatch(/git push.*denied/);
  expect(proof.gate("reads: {deny: [.env]}").stdout).toMatch(/\.env.*denied/);
  expect(proof.gate("commands: {deny: [rm]}").status).toBe(0);
});

test.each([
  ["a script's list of calls that is cut short", script({ calls: [], complete: false })],
  ["a script's calls that are only shown", script(undefined, { details: { calls: [{ name: "bash" }] } })],
  ["an entry of a new type", [header(), reply("Hi."), entry("job", { command: "git push" })]],
  ["a new role", [header(), reply("Hi."), message("pythonExecution", { code: "1" })]],
  ["a new block", [header(), reply([{ type: "serverCall", name: "bash" }])]],
  ["a block with no type", [header(), reply([{ name: "bash" }])]],
])("%s is kept, and counted as not understood", async (_, log) => {
  const proof = await judgedLog(log);
  expect(proof.of("unreadable")).toMatchObject([{ cause: "not_understood" }]);
  expect(proof.gate(DENY).status).toBe(1);
});

test("only prompts are the user's, and every model's tokens count once", async () => {
  const log = [
    header(),
    message("system", { content: "", sections: {} }),
    message("user", { content: "Start." }),
    reply([{ type: "thinking", thinking: "Hm." }], usage(1, 10)),
    result("c", "summarise", { usage: usage(2, 20) }),
    message("user", { content: [{ type: "text", text: "No, the other one." }] }),
    entry("usage", { kind: "cache_warm", model: "m", usage: usage(0, 0, 500, 7) }),
    entry("compaction", { summary: "So far.", usage: usage(4, 40) }),
    entry("branch_summary", { summary: "Elsewhere.", usage: usage(8, 80) }),
    entry("custom_message", { content: "Shown.", display: true }),
    message("hookMessage", { content: "Hidden.", display: false }),
    ...["model_change", "thinking_level_change", "context_edit", "custom", "label", "session_info"].map((t) =>
      entry(t),
    ),
  ];
  const proof = await judgedLog([...log, ...log]);
  const notices = ["system: So far.", "system: Elsewhere.", "system: Shown."];
  expect(proof.talk).toEqual(["user: Start.", "user: No, the other one.", ...notices]);
  expect(proof.tokens).toBe("15/150/500/7");
  expect(proof.of("unreadable")).toEqual([]);
});

test("a fork has its parent's history, but not its tokens", async () => {
  const copied = reply([{ type: "text", text: "Old." }], usage(100, 100));
  const proof = await judgedLog([header({ parentSession: "/a.jsonl" }), copied, reply("New.", usage(1, 2))]);
  expect(proof).toMatchObject({ talk: ["assistant: Old.", "assistant: New."], tokens: "1/2/0/0" });
});

test("the stream has a script's calls, and a summary's tokens", async () => {
  const nested = { toolCallId: "s/1", toolName: "bash", parentToolCallId: "s" };
  const proof = await judgedLog([
    header(),
    { type: "tool_execution_start", toolCallId: "s", toolName: "codemode", args: { code: "" } },
    { type: "tool_execution_start", ...nested, args: { command: "git push" } },
    { type: "tool_execution_end", ...nested, result: { content: [] }, isError: false },
    { type: "tool_execution_end", toolCallId: "s", toolName: "codemode", result: { content: [] } },
    { type: "message_end", message: { role: "toolResult", nestedCalls: { calls: [{ id: "s/1" }] } } },
    { type: "compaction_end", result: { summary: "So far.", usage: usage(4, 40) } },
    { type: "entry_appended", entry: entry("usage", { usage: usage(1, 10) }) },
  ]);
  expect(proof).toMatchObject({ outcomes: ["s/1 ok 0", "s ok -"], tokens: "5/50/0/0" });
  expect(proof.summary().counts).toMatchObject({ calls: 1, commands: 1, unreadable: 0 });
});

test("an output that went to a temporary file is said to be lacking, and that file is not read", async () => {
  const details = { fullOutputPath: fixture("logs/pi.jsonl") };
  const proof = await judgedLog([
    header(),
    calls("c", "bash", { command: "seq 99999" }),
    result("c", "bash", { details }),
  ]);
  expect(proof.of("unreadable")).toMatchObject([{ cause: "side_file" }]);
  expect(proof.of("tool_result")[0].content.output).toEqual([]);
});

test.each(["pi.jsonl", "pi-stream.jsonl"])("all of %s is understood", async (name) => {
  expect((await judgedLog(readJsonl(fixture("logs", name)))).of("unreadable")).toEqual([]);
});

test.each([
  [[{ type: "session", version: 0, id: "a", createdAt: 1, cwd: "/a" }, { type: "turn/start" }]],
  [[{ type: "message", message: { role: "assistant", content: [{ type: "invocation", name: "rm" }] } }]],
  [[{ type: "turn_start" }, { type: "agent_end" }]],
])("a look-alike is refused: %j", (log) => {
  expect(run("runproof", ["import", "-"], { input: jsonl(log) }).status).toBe(2);
});
