import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { actionOf } from "../../src/agents/actions.ts";
import { canonical, inspect } from "../../src/lib/json/canonical.ts";
import { fixture, run, scratch } from "../support/cli.js";
import { importedLog } from "../support/imported.js";
import { append } from "../support/sessions.js";

const example = (...name) => fixture("misread-logs", ...name);
const countsIn = ({ path }) => JSON.parse(run("runproof", ["verify", "--json", path]).stdout).summary.counts;

describe("codex exec --json", () => {
  const thread = (thread_id = "t") => ({ type: "thread.started", thread_id });
  const turn = { type: "turn.started" };
  const item = (event, command, more) => ({
    type: `item.${event}`,
    item: { id: "item_0", type: "command_execution", command, ...more },
  });
  const start = (command) => item("started", command);
  const end = (command) => item("completed", command, { exit_code: 0, status: "completed" });
  const total = (input_tokens, output_tokens, more) => ({
    type: "turn.completed",
    usage: { input_tokens, output_tokens, ...more },
  });

  test.each([
    ["a start in a later turn", [start("a"), { type: "turn.failed" }, turn, start("b"), end("b")], "b"],
    ["a start in the same turn", [start("a"), start("b"), end("b")], "b"],
    ["a start in a new process", [start("a"), thread(), start("b"), end("b")], "b"],
    ["a completion", [start("a"), end("b")], "b"],
    ["an update", [start("a"), item("updated", "b"), end("b")], "b"],
    ["the same command in a later turn", [start("a"), turn, start("a"), end("a")], "a"],
  ])("%s under an open id is a call of its own", async (_, records, second) => {
    const { steps } = await importedLog([thread(), turn, ...records, start("c"), end("c")]);
    expect(steps).toEqual(["a unfinished", `${second} ok 0`, "c ok 0"]);
  });

  test("a command may end in a later turn", async () => {
    expect((await importedLog([thread(), start("a"), turn, end("a")])).steps).toEqual(["a ok 0"]);
  });

  test("a thread's total counts once through resumes", async () => {
    expect((await importedLog(example("codex-exec-resume-total.jsonl"))).tokens).toBe("3300/60/0/0");
    const cache = { cached_input_tokens: 5, cache_write_input_tokens: 3 };
    const log = [thread("a"), total(100, 10), thread("b"), total(200, 20), thread("a"), total(150, 15, cache)];
    expect((await importedLog(log)).tokens).toBe("342/35/5/3");
    expect((await importedLog([thread(), total(100, 10), thread(), total(40, 4)])).tokens).toBe("140/14/0/0");
  });

  test("unknown events and items are kept and counted", async () => {
    const log = [thread(), { type: "item.began", item: start("a").item }, item("completed", "b", { type: "process" })];
    expect(await importedLog(log)).toMatchObject({ steps: [], unread: 2 });
  });
});

describe("a rollout", () => {
  const dated = (records, from = 0, step = 1000) =>
    records.map((record, index) => ({ timestamp: new Date(1.79e12 + from + index * step).toISOString(), ...record }));
  const header = (payload) => ({ type: "session_meta", payload: { id: "main", cwd: "/kiln", ...payload } });
  const rollout = (...records) => importedLog(dated([header(), ...records]));
  const event = (type, more) => ({ type: "event_msg", payload: { type, ...more } });
  const item = (type, more) => ({ type: "response_item", payload: { type, ...more } });
  const told = (text) => item("message", { role: "user", content: [{ type: "input_text", text }] });
  const prompt = (message) => event("user_message", { message });
  const call = (name, args, more) => item("function_call", { call_id: "c", name, arguments: args, ...more });
  const shell = (cmd) => call("exec_command", { cmd });
  const output = (text) => item("function_call_output", { call_id: "c", output: text });
  const exited = (code, text = "") => output(`Exit code: ${code}\nWall time: 0 seconds\nOutput:\n${text}`);
  const count = (total, last) =>
    event("token_count", {
      info: { total_token_usage: { total_tokens: total }, last_token_usage: { input_tokens: last } },
    });
  const bang = (command, code) =>
    told(
      `<user_shell_command>\n<command>\n${command}\n</command>\n<result>\nExit code: ${code}\n` +
        "Duration: 0.0100 seconds\nOutput:\nsaid\n</result>\n</user_shell_command>",
    );

  test("a command typed after ! is the person's, once", async () => {
    const ran = { type: "CommandExecution", id: "u", source: "user_shell", command: ["/bin/bash", "-lc", "ls"] };
    const completed = event("item_completed", { item: { ...ran, exit_code: 0 } });
    const read = await rollout(bang("git push\nexit 3", 3), completed, bang("ls", 0), bang("ls", 0));
    expect(read.steps).toEqual(["user git push\nexit 3 error 3", "user ls ok 0", "user ls ok 0"]);
    expect(read.calls[0].result.content.output).toBe("said");
    expect(read).toMatchObject({ talk: [], unread: 0 });
    expect((await rollout(told("<user_shell_command>rm x"))).unread).toBe(1);
  });

  test("only what was typed is the user's, also in the middle of a turn", async () => {
    const { talk } = await rollout(
      ...[told("<environment_context>x"), told("Go."), prompt("Go."), shell("a"), prompt("Faster."), exited(0)],
      ...[told('<hook_prompt hook_run_id="h">Test it.</hook_prompt>'), prompt("<heartbeat>Check.</heartbeat>")],
      ...[event("entered_review_mode"), prompt("Review."), event("exited_review_mode"), prompt("Thanks.")],
    );
    expect(talk.map((line) => line.slice(0, 14))).toEqual([
      ...["user: Go.", "user: Faster.", "system: <hook_", "system: <heart", "system: Review", "user: Thanks."],
    ]);
    const helper = await importedLog(dated([header({ source: { subagent: "review" } }), prompt("Review.")]));
    expect(helper.talk).toEqual(["system: Review."]);
  });

  test("a rejected patch is a failure and changes no file", async () => {
    const read = await importedLog(example("codex-failed-patch.jsonl"));
    expect(countsIn(read)).toMatchObject({ failures: 1, filesChanged: 0 });
  });

  test.each([
    ["apply_patch", "patch rejected by user", "error"],
    ["apply_patch", "Some sentence of a later version", "error"],
    ["apply_patch", "Success. Updated the following files:\nM a", "ok"],
    ["shell", "patch rejected: empty patch", "error"],
    ["exec_command", "apply_patch verification failed: no such lines", "error"],
    ["exec_command", "Command blocked by PreToolUse hook: no", "error"],
    ["exec_command", "Wall time: 2.0 seconds\naborted by user", "error"],
    ["exec_command", "Exit code: 0\nWall time: 0 seconds\nOutput:\npatch rejected by user", "ok"],
  ])("%s answered with %j is %s", async (name, text, status) => {
    expect((await rollout(call(name, {}), output(text))).calls[0].result.status).toBe(status);
  });

  test("a later turn's call does not answer one that a killed process left open", async () => {
    const { steps } = await rollout(shell("npm test"), event("task_started"), shell("rm -rf src"), exited(0));
    expect(steps).toEqual(["npm test unfinished", "rm -rf src ok 0"]);
  });

  test("a script's search is a call, and the model's own is not doubled", async () => {
    const search = (id) => event("item_completed", { item: { type: "Extension", kind: "web.search", id, query: "q" } });
    const { steps } = await rollout(search("ws_1"), item("web_search_call", { action: {} }), search("exec-1"));
    expect(steps).toEqual(["web_search ok", "web.search ok"]);
  });

  test("a server's tool is not taken for Codex's own", async () => {
    const { calls } = await rollout(call("update_plan", {}, { namespace: "mcp__tracker" }));
    expect(calls[0].tool).toBe("mcp__tracker__update_plan");
  });

  test.each([
    { type: "later_record", payload: {} },
    { payload: shell("a").payload },
    item("later_call", { call_id: "c" }),
    item("reasoning", { call_id: "c" }),
    item("message", { role: "assistant", content: [{ type: "tool_use" }] }),
    event("item_completed", { item: { type: "Extension", kind: "later.tool" } }),
    event("exec_command_begin", { call_id: "unseen", command: ["rm"] }),
    event("hook_completed"),
  ])("%j is kept and counted", async (record) => {
    expect((await rollout(record)).unread).toBe(1);
  });

  test("a compaction's tokens count", async () => {
    expect((await importedLog(example("codex-compaction-usage.jsonl"))).tokens).toBe("186000/3150/0/0");
  });

  test("a session that a newer version resumed has the tokens of both", async () => {
    const record = { type: "token_usage_record", payload: { response_id: "r", usage: { input_tokens: 20 } } };
    expect((await rollout(count(10, 10), count(10, 10), record, count(30, 20))).tokens).toBe("30/0/0/0");
  });

  test("a sub-agent's copy of its parent's history counts once", async () => {
    const [parent] = readdirSync(example("codex-subagent-replay")).sort();
    const { tokens, talk, steps } = await importedLog(example("codex-subagent-replay", parent));
    expect(tokens).toBe("23000/180/0/0");
    expect(talk.filter((line) => line.includes("Survey"))).toEqual(["user: Survey the kilns."]);
    expect(steps).toEqual(["spawn_agent ok", "ls kilns ok 0"]);
  });

  describe("of a fork", () => {
    const uuid = (time) => `019e03b2-000${time}-7000-8000-000000000000`;
    const turn = (time) => event("task_started", { turn_id: uuid(time) });
    const parent = [header({ id: uuid(1) }), turn(2), prompt("Old."), shell("old"), exited(0), count(100, 100)];
    const own = [turn(4), count(100, 100), prompt("New."), shell("new"), count(107, 7)];

    test("keeps the history that it copied, but not those tokens", async () => {
      const read = await importedLog(
        dated([header({ id: uuid(3), forked_from_id: uuid(1) }), ...parent, ...own], 0, 1),
      );
      expect(read).toMatchObject({ tokens: "7/0/0/0", steps: ["old ok 0", "new unfinished"] });
    });

    test("read with its parent, has only its own turns, however soon they begin", async () => {
      const folder = scratch();
      const child = header({ id: uuid(3), forked_from_id: uuid(1), parent_thread_id: uuid(1) });
      append(join(folder, `rollout-b-${uuid(3)}.jsonl`), ...dated([child, ...parent, ...own], 60_000, 1));
      const read = await importedLog(append(join(folder, `rollout-a-${uuid(1)}.jsonl`), ...dated(parent)));
      expect(read).toMatchObject({ tokens: "107/0/0/0", talk: ["user: Old.", "parent: New."] });
      expect(read.steps).toEqual(["old ok 0", "new unfinished"]);
    });
  });
});

test.each([
  [{ id: 1, method: "initialize", params: { capabilities: { experimentalApi: false } } }],
  [{ jsonrpc: "2.0", method: "item/started", params: { item: { type: "commandExecution", command: "ls" } } }],
  [{ dir: "in", msg: { method: "turn/started", params: {} } }],
  [{ id: "0", msg: { type: "exec_command_begin", command: ["ls"] } }],
])("Codex's own protocol is refused by name: %j", async (record) => {
  await expect(importedLog([record])).rejects.toThrow(/Codex/);
});

test("another program's envelope is not taken for a rollout", async () => {
  const record = { timestamp: "2026-10-05T09:00:00Z", type: "tool.call", payload: { name: "bash" } };
  await expect(importedLog([record])).rejects.toThrow(/no known log format/);
});

test.each([
  ["send_message", { target: "/root/a", message: "Go." }, "fileless"],
  ["send_message", { channel: "general", message: "Go." }, "unknown"],
  ["clock.sleep", {}, "fileless"],
  ["ImageView", { path: "a.png" }, "read"],
  ["unified_exec", { input: ["bash", "-lc", "ls"] }, "command"],
  ["js_repl", "1 + 1", "unknown"],
])("%s with %j is %s", (tool, input, kind) => expect(actionOf(tool, inspect(canonical(input))).kind).toBe(kind));

test.each([
  ['await tools["exec_" + "command"]({ cmd })', true],
  ["const { exec_command: run } = tools;", true],
  ["await Promise.all(jobs.map(tools.exec_command))", true],
  ['const said = await tools.exec_command({ cmd: "ls tools" })', false],
])("whether the script %j may hide a command is %s", (source, opaque) => {
  expect(actionOf("exec", inspect(canonical(source))).opaque).toBe(opaque);
});
