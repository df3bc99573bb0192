import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { verifyRunProof } from "runproof";
import { describe, expect, test } from "vitest";
import { SessionEvents } from "../../src/capture/logs/session-events.ts";
import { plain } from "../../src/lib/json/canonical.ts";
import { gate } from "../../src/review/gate/gate.ts";
import { fixture, jsonl, run, scratch } from "../support/cli.js";
import { append, claude, intactProof, stretchesIn } from "../support/sessions.js";

const KINDS = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"];
const tokensIn = (events) => KINDS.map((kind) => events.reduce((sum, { usage }) => sum + (usage?.[kind] ?? 0), 0));

function viewOf(events) {
  const of = (type) => events.filter((event) => event.type === type);
  const said = (role) => events.filter((event) => event.role === role).map(({ text }) => text);
  return { of, said, calls: of("tool_called"), results: of("tool_result"), tokens: tokensIn(events) };
}

/** The events of a log, and of its sub-agents' logs. */
function read(...logs) {
  const events = [];
  const session = new SessionEvents({ event: (event) => events.push(plain(event)) });
  const [format] = logs.map((records, index) => {
    const { reader } = session.open({ subAgent: index > 0 });
    reader.push(Buffer.from(jsonl(records)));
    return reader.end()?.format;
  });
  session.end();
  return { format, ...viewOf(events) };
}

const example = (name) => imported(fixture("misread-logs", `claude-${name}.jsonl`));

function sealed(records) {
  const log = join(scratch(), "session.jsonl");
  writeFileSync(log, jsonl(records));
  return imported(log);
}

async function imported(log) {
  const env = { HOME: scratch() };
  const out = join(env.HOME, "proof.json");
  run("runproof", ["import", "--out", out, log], { env });
  const { trace } = await intactProof(out);
  const { counts } = JSON.parse(run("runproof", ["verify", "--json", out], { env }).stdout).summary;
  const verify = (file, listen) => verifyRunProof(readFileSync(file), { signers: "any" }, listen);
  const passes = async (policy) => (await gate([out], policy, verify)).passed;
  const view = viewOf(trace.map((event) => ({ ...event, ...event.content })));
  expect(view.of("unreadable")).toEqual([]);
  return { ...view, counts, passes };
}

describe("the examples", () => {
  test("a prompt typed mid-turn", async () => {
    const { said } = await example("queued-prompt");
    expect(said("user")).toEqual(["Tidy the schedules.", "Leave the bisque schedule alone."]);
  });

  test("a background command's end in an attachment", async () => {
    const { results } = await example("background-end-queued");
    expect(results.findLast(({ call_id }) => call_id === "toolu_1").exit_code).toBe(0);
  });

  test("a background command's failure", async () => {
    const { counts, results } = await example("background-failure");
    expect(counts).toMatchObject({ calls: 1, commands: 1, failures: 1, unfinished: 0 });
    expect(results.at(-1)).toMatchObject({ status: "error", exit_code: 3 });
  });

  test("an output in a side file", async () => {
    const whole = readFileSync(fixture("misread-logs/claude-persisted-output/tool-results/bq7.txt"), "utf8");
    expect((await example("persisted-output")).results).toMatchObject([{ output: whole, exit_code: 0 }]);
  });

  test("a hook that failed", async () => {
    const { calls, results } = await example("hook-result");
    expect(calls[1]).toMatchObject({ by: "hook", input: { command: "./tools/reformat --all" } });
    expect(results[1]).toMatchObject({ status: "error", exit_code: 1, output: "formatter gave up on line 1" });
  });

  test("PowerShell", async () => {
    const { counts, passes } = await example("powershell");
    expect(counts.commands).toBe(1);
    expect(await passes({ commands: { deny: ["git push"] } })).toBe(false);
    expect(await passes({ commands: { deny: ["npm publish"] } })).toBe(true);
  });

  test("Claude Code's own notices", async () => {
    expect((await example("harness-text-as-user")).said("user")).toEqual(["/model", "List the glazes."]);
  });

  test("the stream's output tokens", async () => {
    expect((await example("stream-result-usage")).tokens).toEqual([8, 950, 900, 100]);
  });

  test("a command that the person typed", async () => {
    const { calls, said } = await example("bang-command");
    expect(calls[1]).toMatchObject({ by: "user", input: { command: "sed -i s/1222/900/ glaze.js" } });
    expect(said("user")).toEqual(["Test."]);
  });
});

let serial = 0;
const record = (type, more) => ({
  type,
  parentUuid: null,
  userType: "external",
  sessionId: "s1",
  cwd: "/home/user/shop",
  uuid: `u${++serial}`,
  timestamp: new Date(Date.UTC(2026, 0, 1, 0, 0, serial)).toISOString(),
  ...more,
});
const user = (content, more) => record("user", { message: { content }, ...more });
const attached = (attachment) => record("attachment", { attachment });
const queued = (content) => record("queue-operation", { operation: "enqueue", content });
const texts = (...all) => all.map((text) => ({ type: "text", text }));
const exchange = (id, name, input, content, toolUseResult) => [
  record("assistant", { message: { content: [{ type: "tool_use", id, name, input }] } }),
  user([{ type: "tool_result", tool_use_id: id, content }], { toolUseResult }),
];
const streamed = (type, more) => ({ type, session_id: "s1", ...more });
const init = streamed("system", { subtype: "init", claude_code_version: "2.1.200" });

describe("recognition", () => {
  const reply = (model) =>
    streamed("assistant", { parent_tool_use_id: null, message: { model, content: texts("Hi") } });

  test("a stream is Claude Code's only if it says so, or if Claude answers", () => {
    const bare = streamed("system", { subtype: "init" });
    expect(read([init, reply("other-model")]).format).toBe("claude-stream");
    expect(read([bare, reply("claude-sonnet-4")]).format).toBe("claude-stream");
    expect(read([bare, reply("other-model")]).format).toBeUndefined();
  });

  test("its envelope around another agent's message is not enough", () => {
    const log = [{ type: "user", parentUuid: null, sessionId: "s1", message: { segments: [] } }];
    expect(read(log).format).toBeUndefined();
  });

  test("a result with none of its calls is refused", () => {
    const result = streamed("result", { num_turns: 9, total_cost_usd: 1, modelUsage: {} });
    expect(() => read([result])).toThrow("Claude Code that RunProof cannot read");
  });

  const [call] = exchange("c1", "Bash", { command: "ls" }, "");
  test.each([
    ["record", record("new-kind")],
    ["record with no type", { ...call, type: undefined }],
    ["turn under a harmless type", { ...call, type: "summary" }],
    ["turn with no content", record("assistant", { message: { parts: [] } })],
    ["block", user([{ type: "new_kind" }])],
    ["call under a harmless type", user([{ type: "text", name: "Bash", input: {} }])],
    ["attachment", attached({ type: "new_kind" })],
    ["system record", record("system", { subtype: "new_kind" })],
    ["progress", record("progress", { data: { type: "repl_tool_call" } })],
  ])("an unknown %s is counted", (_, odd) => {
    expect(read([user("Hi"), odd]).of("unreadable")).toMatchObject([{ cause: "not_understood" }]);
  });
});

describe("who spoke", () => {
  test.each([
    [user(texts("<ide_opened_file>a.js</ide_opened_file>", "Fix it.")), ["Fix it."]],
    [user("<system-reminder>Be brief.</system-reminder>\nFix it."), ["Fix it."]],
    [user("Fix it.\n<system-reminder>\nBe brief.\n</system-reminder>"), ["Fix it."]],
    [user(texts("Fix it.<ide_selection>a</ide_selection><system-reminder>b</system-reminder>")), ["Fix it."]],
    [user("Fix it.\n\n<system-reminder>Be brief.</system-reminder>\n\nThen stop."), ["Fix it.\nThen stop."]],
    [user("Is <system-reminder>a</system-reminder> mine?"), ["Is <system-reminder>a</system-reminder> mine?"]],
    [user("Explain\n<system-reminder>"), ["Explain\n<system-reminder>"]],
    [user("<div>is broken</div>"), ["<div>is broken</div>"]],
    [
      user("<command-message>x</command-message><command-name>/x</command-name><command-args>y</command-args>"),
      ["/x y"],
    ],
    [record("system", { subtype: "local_command", content: "<command-name>/usage</command-name>" }), ["/usage"]],
    [attached({ type: "queued_command", prompt: texts("Stop."), commandMode: "prompt" }), ["Stop."]],
    [attached({ type: "queued_command", prompt: "Stop.", origin: { kind: "coordinator" } }), []],
    [user(texts("[Request interrupted by user for tool use]")), []],
    [user('<teammate-message teammate_id="a">Done</teammate-message>'), []],
    [user("Go on.", { origin: { kind: "auto-continuation" } }), []],
    [user("Summary", { isSynthetic: true }), []],
    [user("Warmup", { isSidechain: true }), []],
  ])("%#", (one, typed) => expect(read([one, one]).said("user")).toEqual(typed));

  test("a typed command has its output and exit code, and counts once when it is replayed", () => {
    const log = [
      user("<bash-input>make <in</bash-input>"),
      user("<bash-stdout>a</bash-stdout><bash-stderr>b</bash-stderr><bash-exit-code>2</bash-exit-code>"),
    ];
    const { calls, results } = read([...log, ...log]);
    expect(calls).toMatchObject([{ by: "user", input: { command: "make <in" } }]);
    expect(results).toMatchObject([{ output: "a\nb", status: "error", exit_code: 2 }]);
  });
});

describe("a background command ends once", () => {
  const start = exchange("c1", "Bash", { command: "make" }, "Command running in background with ID: b1.");
  const notice = (status, summary) =>
    `<task-notification><task-id>b1</task-id><status>${status}</status><summary>${summary}</summary></task-notification>`;
  const summary = 'Background command "exit code 0" failed with exit code 3';
  const failure = notice("failed", summary);
  const poll = (text) => exchange("c2", "TaskOutput", { task_id: "b1" }, text);
  const failedPoll = poll("<status>failed</status><exit_code>3</exit_code>");

  test.each([
    ["in the queue", [queued(failure)], ["error 3"]],
    [
      "in the stream",
      [streamed("system", { subtype: "task_notification", task_id: "b1", status: "failed", summary })],
      ["error 3"],
    ],
    ["in a poll", failedPoll, ["error 3"]],
    ["everywhere", [queued(failure), user(failure), ...failedPoll], ["error 3"]],
    ["killed", [user(notice("killed", 'Background command "exit code 0" was stopped'))], ["ok undefined"]],
    ["stopped", exchange("c2", "TaskStop", { task_id: "b1" }, "Stopped"), ["ok undefined"]],
    ["not by what it prints", poll("<status>running</status><output><exit_code>0</exit_code></output>"), []],
  ])("%s", (_, records, ends) => {
    const results = read([...start, ...records]).results.filter(({ call_id }) => call_id === "c1");
    expect(results.slice(1).map(({ status, exit_code }) => `${status} ${exit_code}`)).toEqual(ends);
  });
});

describe("a file that is attached", () => {
  const filename = "/home/dev/p/.env";
  const file = () => attached({ type: "file", filename, content: { type: "text", file: { content: "A=1" } } });

  test("is the person's read, once, and a rule on reads sees it", async () => {
    const log = [user("See @.env"), file()];
    const { calls, results, counts, passes } = await sealed([...log, ...log]);
    expect(calls).toMatchObject([{ by: "user", tool: "Read", input: { file_path: filename } }]);
    expect(results).toMatchObject([{ status: "ok", output: "A=1" }]);
    expect(counts.calls).toBe(0);
    expect(await passes({ reads: { deny: [".env"] } })).toBe(false);
    expect(await passes({ reads: { deny: ["*.pem"] } })).toBe(true);
  });

  test("is not the person's if Claude Code restores it after a compaction", () => {
    const compacted = [user("We read @.env", { isCompactSummary: true }), user("/compact"), file()];
    expect(read(compacted).calls).toEqual([]);
    expect(read([...compacted, user("See @.env"), file()]).calls).toHaveLength(1);
  });
});

describe("hooks", () => {
  const ran = (command, more) =>
    attached({ type: "hook_success", hookName: "Stop", toolUseID: "h1", command, stdout: "", exitCode: 0, ...more });
  const commandsOf = ({ calls }) => calls.map(({ input }) => input.command);

  test("a summary adds the silent ones, and leaves out those that only ask a model", () => {
    const hookInfos = [{ command: "lint" }, { command: "notify" }, { command: "Done?", promptText: "Done?" }];
    const log = [ran("lint"), record("system", { subtype: "stop_hook_summary", toolUseID: "h1", hookInfos })];
    const view = read([...log, ...log]);
    expect(commandsOf(view)).toEqual(["lint", "notify"]);
    expect(view.calls.map(({ result_logged }) => result_logged)).toEqual([undefined, false]);
    expect(view.said("system")).toEqual([]);
  });

  const started = (command, hookName = "Stop") =>
    record("progress", { toolUseID: "h1", data: { type: "hook_progress", hookName, command } });
  const listed = (command) =>
    record("system", { subtype: "stop_hook_summary", toolUseID: "h1", hookInfos: [{ command }] });
  const reply = (id) => record("assistant", { message: { id, content: texts(id) } });

  test.each([
    ["its start", [started("npm publish", "PostToolUse:Bash")]],
    ["a summary", [listed("npm publish")]],
    ["both", [started("npm publish"), listed("npm publish")]],
  ])("one with only %s is a call that a deny rule sees", async (_, records) => {
    const tests = exchange("c1", "Bash", { command: "npm test" }, "ok");
    const { calls, passes } = await sealed([...tests, ...records]);
    expect(calls.slice(1)).toMatchObject([{ by: "hook", input: { command: "npm publish" }, result_logged: false }]);
    expect(await passes({ commands: { deny: ["npm publish*"] } })).toBe(false);
    expect(await passes({ commands: { deny: ["git push*"] } })).toBe(true);
  });

  test("an outcome is awaited until the model's next response, and is a notice after that", () => {
    const failed = ran("lint", { exitCode: 1, stderr: "bad" });
    expect(read([reply("a"), started("lint"), reply("a"), failed]).results).toMatchObject([{ exit_code: 1 }]);
    const late = read([reply("a"), started("lint"), reply("b"), failed]);
    expect(commandsOf(late)).toEqual(["lint"]);
    expect(late.said("system")).toEqual(["A Stop hook failed with exit code 1: bad"]);
  });

  test("the stream has only a hook's name and how it ended", () => {
    const hook = { hook_id: "h1", hook_name: "Stop", hook_event: "Stop" };
    const started = streamed("system", { subtype: "hook_started", ...hook });
    const ended = streamed("system", { subtype: "hook_response", ...hook, stderr: "bad", exit_code: 2 });
    expect(read([started, ended]).said("system")).toEqual(["A Stop hook failed with exit code 2: bad"]);
  });

  test("one whose start is logged counts once, and its failure is kept", () => {
    const data = { type: "hook_progress", hookName: "Stop", command: "lint" };
    const failed = ran("lint", { type: "hook_non_blocking_error", exitCode: 1, stderr: "bad" });
    const view = read([record("progress", { toolUseID: "h1", data }), failed]);
    expect(commandsOf(view)).toEqual(["lint"]);
    expect(view.results).toMatchObject([{ status: "error", output: "bad" }]);
  });

  test("version 1.0 has only the line that it showed", () => {
    const content = "\x1b[1mStop\x1b[22m [lint] failed with non-blocking status code 4: bad";
    const { calls, results } = read([record("system", { content })]);
    expect(calls).toMatchObject([{ by: "hook", input: { command: "lint" } }]);
    expect(results).toMatchObject([{ status: "error", exit_code: 4, output: "bad" }]);
  });
});

describe("tokens", () => {
  const figures = (count) => ({ input_tokens: count, output_tokens: count });
  const message = (id, usage) => ({ id, model: "claude-large", content: texts(id), usage });
  const response = (id, count, more) => record("assistant", { message: message(id, figures(count)), ...more });
  const modelUsage = (counts) =>
    Object.fromEntries(Object.entries(counts).map(([model, n]) => [model, { inputTokens: n, outputTokens: n }]));
  const cost = (counts) => ({ type: "cost-state", sessionId: "s1", startTime: 1, modelUsage: modelUsage(counts) });
  const result = (turn, total, more) =>
    streamed("result", { usage: figures(turn), modelUsage: modelUsage({ "claude-large": total }), ...more });
  const parents = response("old", 500);
  const event = (inner) => streamed("stream_event", { event: inner });

  test.each([
    ["a helper model and a compaction", 17, [response("a", 10), cost({ "claude-large[1m]": 14, "claude-small": 3 })]],
    ["a response after the last total", 34, [response("a", 10), cost({ "claude-large": 14 }), response("b", 20)]],
    ["a total under another name", 12, [response("a", 10), cost({ "arn:profile": 12 })]],
    ["a sub-agent, once", 17, [response("a", 10), cost({ "claude-large": 17 })], [response("b", 5)]],
    ["a fork", 10, [queued("Go"), parents, response("a", 10), cost({ "claude-large": 910 })]],
    ["a branch", 10, [response("old", 500, { forkedFrom: { sessionId: "s0" } }), response("a", 10)]],
    ["two turns of a stream", 35, [init, result(10, 12), result(20, 35)]],
    ["two processes in one stream", 33, [init, result(10, 12), init, result(20, 21)]],
    ["a resumed stream", 11, [init, result(10, 900, { model_usage_since_last_result: modelUsage({ m: 11 }) })]],
    [
      "a stream that was killed",
      9,
      [
        init,
        event({ type: "message_start", message: message("a") }),
        response("a", 1),
        event({ type: "message_delta", usage: figures(9) }),
      ],
    ],
    [
      "an advisor",
      13,
      [
        record("assistant", {
          message: message("a", {
            ...figures(10),
            iterations: [
              { type: "message", ...figures(10) },
              { type: "advisor_message", model: "claude-wise", ...figures(3) },
            ],
          }),
        }),
      ],
    ],
  ])("%s", (_, total, ...logs) => expect(read(...logs).tokens).toEqual([total, total, 0, 0]));

  test("cache writes that are given only by lifetime", () => {
    const cache_creation = { ephemeral_5m_input_tokens: 2, ephemeral_1h_input_tokens: 5 };
    const usageWith = (written) => ({ cache_creation_input_tokens: written, cache_creation });
    for (const written of [0, 7])
      expect(read([record("assistant", { message: message("a", usageWith(written)) })]).tokens).toEqual([0, 0, 0, 7]);
  });

  test("a session's stretches add up to its total", async () => {
    const env = { HOME: scratch() };
    const out = join(env.HOME, "archive");
    for (const total of [14, 30]) {
      append(claude.log(env.HOME), response(`r${total}`, 10), cost({ "claude-large": total }));
      run("runproof", ["import", "--all", "--out", out], { env });
    }
    expect((await stretchesIn(out)).map(({ trace }) => tokensIn(trace)[0])).toEqual([14, 16]);
  });
});
