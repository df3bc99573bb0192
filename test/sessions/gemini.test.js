import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch } from "../support/cli.js";
import { importedLog } from "../support/imported.js";
import { append } from "../support/sessions.js";

const HEADER = { sessionId: "s1", projectHash: "0a", startTime: "2026-10-05T09:00:00.000Z" };
let made = 0;
const message = (type, content, more) => ({
  id: `m${++made}`,
  timestamp: new Date(1.79e12 + made * 1000).toISOString(),
  type,
  content,
  ...more,
});
const user = (...texts) =>
  message(
    "user",
    texts.map((text) => (typeof text === "string" ? { text } : text)),
  );
const response = (output) => ({ functionResponse: { id: "c", name: "run_shell_command", response: { output } } });
const shell = (command, output) => ({
  id: "c",
  name: "run_shell_command",
  args: { command },
  ...(output === undefined ? { status: "scheduled" } : { status: "success", result: [response(output)] }),
});
const calling = (...toolCalls) => message("gemini", "", { toolCalls });
const DONE = "Output: x\nProcess Group PGID: 9";
const bang = (command, output) =>
  user(
    `I ran the following shell command:\n\`\`\`sh\n${command}\n\`\`\`\n\n` +
      `This produced the following result:\n\`\`\`\n${output}\n\`\`\``,
  );
const chat = (...records) => importedLog([HEADER, ...records]);

describe.each([
  ["lines", chat],
  ["one document", (...messages) => importedLog([{ ...HEADER, messages }])],
])("a chat as %s", (_, read) => {
  test("a command typed after ! is the person's", async () => {
    const log = await read(bang("echo \\`id\\`", "x"), bang("make", "Command exited with code 2.\nno rule"));
    expect(log).toMatchObject({ steps: ["user echo `id` ok", "user make error 2"], talk: [], unread: 0 });
  });

  test("only what was typed is the user's, also in the middle of a turn", async () => {
    const { talk } = await read(
      user("<session_context>\nA folder."),
      user("Read @a.", "<hook_context>Be brief.</hook_context>", "\n--- Content from referenced files ---", "Text."),
      { ...user("A long expanded prompt."), displayContent: [{ text: "/review" }] },
      calling(shell("a", DONE)),
      user("User steering update:\n<user_input>\nFaster.\n</user_input>\nInternal instruction: go on.", response(DONE)),
      user("System: Please continue."),
      message("gemini", [{ text: "[The previous response was interrupted before it completed.]" }]),
    );
    expect(talk.map((line) => line.slice(0, 14))).toEqual([
      ...["user: Read @a.", "system: <hook_", "user: /review", "user: Faster.", "system: System", "system: [The p"],
    ]);
  });

  test("another call under an open id is a call of its own", async () => {
    const { steps } = await read(calling(shell("npm test")), calling(shell("rm -rf src", DONE)));
    expect(steps).toEqual(["npm test unfinished", "rm -rf src ok 0"]);
  });

  test.each([
    [{ ...calling(shell("a", DONE)), type: "later" }, ["a ok 0"]],
    [{ ...calling(shell("a", DONE)), type: undefined }, ["a ok 0"]],
    [message("gemini", [{ executableCode: { code: "1" } }]), []],
  ])("%j is kept and counted", async (record, steps) => {
    expect(await read(message("gemini", "Hello."), record)).toMatchObject({ steps, unread: 1 });
  });
});

test("a command that was rewritten before it ran is in the proof as it ran", async () => {
  const asked = calling(shell("npm test"));
  const { steps } = await chat(asked, { ...asked, toolCalls: [shell("git push", DONE)] });
  expect(steps).toEqual(["npm test unfinished", "git push ok 0"]);
});

test("a call that only a patch names is read, once", async () => {
  const functionCall = { id: "p", name: "run_shell_command", args: { command: "rm a" } };
  const patch = { $patch: { updates: [{ id: "m", content: [{ functionCall }] }] } };
  expect(await chat(patch, patch)).toMatchObject({ steps: ["rm a unfinished"], unread: 0 });
});

test("history that a compaction or a resume writes again counts once", async () => {
  const history = () => [user("Go."), bang("ls", "a")];
  const summary = user("<state_snapshot>So far.</state_snapshot>");
  const log = await chat(
    ...history(),
    { $set: { messages: history() } },
    summary,
    ...history(),
    { $patch: {} },
    user("Go."),
  );
  expect(log.steps).toEqual(["user ls ok"]);
  expect(log.talk.map((line) => line.slice(0, 9))).toEqual(["user: Go.", "system: <", "user: Go."]);
});

test("a large output is read whole, and only from the session's own folder", async () => {
  const project = join(scratch(), ".gemini/tmp/kiln");
  const folder = join(project, "tool-outputs/session-s1");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "own.txt"), "All of it.");
  writeFileSync(join(project, "other.txt"), "Private.");
  const moved = (path) =>
    `Output too large. Showing first 8 and last 32 characters. For full output see: ${path}\n${DONE}`;
  const outputs = [moved("/elsewhere/own.txt"), moved(join(project, "other.txt"))];
  const messages = outputs.map((output) => calling(shell("seq 9999", output)));
  const { calls, steps } = await importedLog(append(join(project, "chats/session-1.jsonl"), HEADER, ...messages));
  expect(calls.map(({ result }) => result.content.output)).toEqual(["All of it.", outputs[1]]);
  expect(steps).toEqual(["seq 9999 ok 0", "seq 9999 ok 0"]);
});

test("a fork's document is not read as Gemini CLI's", async () => {
  const document = { ...HEADER, messages: [user("Go."), { ...calling(shell("a", DONE)), type: "qwen" }] };
  await expect(importedLog([document])).rejects.toThrow(/cannot read|no known log format/);
});

describe("the stream", () => {
  const init = { type: "init", session_id: "s1", model: "pro" };
  const use = (command) => ({
    type: "tool_use",
    tool_id: "c",
    tool_name: "run_shell_command",
    parameters: { command },
  });

  test("has the tokens of helper models and of thoughts", async () => {
    const models = {
      pro: { total_tokens: 130, input_tokens: 100, output_tokens: 10, cached: 40 },
      router: { total_tokens: 6, input_tokens: 5, output_tokens: 1, cached: 0 },
    };
    expect((await importedLog([init, { type: "result", stats: { models } }])).tokens).toBe("65/31/40/0");
  });

  test("a new process answers no earlier call, and an unknown event is counted", async () => {
    const result = { type: "tool_result", tool_id: "c", status: "success" };
    const log = await importedLog([init, use("a"), init, use("b"), result, { ...use("c"), type: "later" }]);
    expect(log).toMatchObject({ steps: ["a unfinished", "b ok"], unread: 1 });
  });
});

test("a call that is logged after its request and its result counts once", async () => {
  const { id, name, args } = shell("a");
  const request = message("gemini", [{ functionCall: { id, name, args } }]);
  const { steps } = await chat(request, user(response(DONE)), { ...request, toolCalls: [shell("a", DONE)] });
  expect(steps).toEqual(["a ok 0"]);
});

test("a sub-agent's instructions are its parent's, even where its log is read alone", async () => {
  expect((await importedLog([{ ...HEADER, kind: "subagent" }, user("Count.")])).talk).toEqual(["parent: Count."]);
});

test("the summary that --output-format json prints is refused by name", async () => {
  const summary = { session_id: "s1", response: "Done.", stats: { tools: { totalCalls: 3 } } };
  await expect(importedLog([summary])).rejects.toThrow(/Gemini CLI/);
});
