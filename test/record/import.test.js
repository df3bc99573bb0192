import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { importLog } from "runproof";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { fixture, jsonl, run, scratch } from "../support/cli.js";
import { countsOf, logsIn, outsideLogs } from "../support/logs.js";
import { describeOutside, outside } from "../support/needs.js";
import { callsLog, record } from "../support/receipts.js";
import { append, claude, intactProof, stepsOf } from "../support/sessions.js";
import { thorough } from "../support/thorough.js";

beforeEach(() => void vi.stubEnv("RUNPROOF_HOME", scratch()));

const imported = async (log, options) => intactProof((await importLog(log, options)).path);
const at = (second) => ({ timestamp: `2026-03-10T08:10:${10 + second}.000Z` });

/** Each call with its result's status, and the results and lines that stand alone. */
function outcomesOf({ trace }) {
  const outcomes = [];
  for (const { type, call_id, tool, status, inner, by } of trace) {
    if (type === "tool_called") outcomes.push({ call_id, tool, inner, by, status: "unfinished" });
    else if (type === "unreadable" || status === "orphan") outcomes.push({ status: status ?? type });
    else if (type === "tool_result") {
      outcomes.find((call) => call.call_id === call_id && call.tool === tool && call.status === "unfinished").status =
        status;
    }
  }
  return outcomes.filter(({ inner, by }) => !inner && !by);
}

async function holdsItsCounts(row) {
  const alone = join(scratch(), "log");
  copyFileSync(row.path, alone);
  const proof = await imported(alone);
  // These logs name a side file, which the copy lacks, and the proof must say so.
  const unreadable = /^((claude-code|pi)\/large\/|gemini\/large\/project)/.test(row.file)
    ? "1"
    : (row.unreadable ?? "0");
  expect({ ...row, unreadable }).toMatchObject(countsOf(outcomesOf(proof)));
  expect(proof.context).toMatchObject({ capture: "logged", ended_by: "end of log" });
  expect(proof.header.started_at <= proof.header.ended_at).toBe(true);
}

describe("odd logs", () => test.each(logsIn(fixture("odd-logs/EXPECTED.tsv")))("$file", holdsItsCounts));

describeOutside("real logs", () => {
  test.each(outsideLogs())("$file", holdsItsCounts);

  // The scripted model reports 100 tokens in and 20 out for each response.
  test.each([
    ["claude-code", /projects\/[^/]+\/[^/]+\.jsonl$/, "Agent", ["Read", "Bash"], 6],
    ["codex", /414f.*\.jsonl$/, "spawn_agent", ["exec", "exec"], 7],
    ["gemini", /session-.*\.jsonl$/, "invoke_agent", ["read_file", "run_shell_command", "complete_task"], 6],
  ])(
    "%s: a sub-agent's calls sit at its call, and every token counts once",
    async (agent, main, tool, tools, responses) => {
      const folder = join(outside, "sessions/captured", agent, "subagent");
      const { trace, header, outputs } = await imported(
        join(
          folder,
          readdirSync(folder, { recursive: true }).find((name) => main.test(name)),
        ),
      );
      const calls = trace.filter(({ type, inner }) => type === "tool_called" && !inner);
      expect(calls[0].tool).toBe(tool);
      expect(calls.filter((call) => call.parent_call_id === calls[0].call_id).map((call) => call.tool)).toEqual(tools);
      expect(calls.at(-1).parent_call_id).toBeUndefined();
      const sum = (name) => trace.reduce((total, { usage }) => total + (usage?.[name] ?? 0), 0);
      expect([sum("input_tokens"), sum("output_tokens")]).toEqual([100 * responses, 20 * responses]);
      expect([header.project, outputs, trace.at(-1).content.sources.length]).toEqual([
        "project",
        { summary: "Done." },
        2,
      ]);
    },
  );
});

describe("sub-agents", () => {
  test.each(["agent-a1.jsonl", "s1/subagents/agent-a1.jsonl", "s1/subagents/workflows/w/agent-a1.jsonl"])(
    "%s is merged in, and its copies in the parent count once",
    async (name) => {
      const side = (second) => ({ ...at(second), isSidechain: true, agentId: "a1" });
      const copy = (message) => ({ type: "progress", parentToolUseID: "t", data: { type: "agent_progress", message } });
      const log = append(
        claude.log(scratch()),
        claude.call("t", at(0), "Task"),
        copy(claude.call("c", at(2))),
        copy(claude.result("c", at(4))),
        claude.result("t", { ...at(7), toolUseResult: { agentId: "a1" } }),
      );
      append(
        join(log, "..", name),
        claude.call("c", side(1)),
        claude.result("c", side(3)),
        ...claude.pair("d", side(5)),
      );
      append(join(log, "../agent-other.jsonl"), claude.call("x", { ...side(1), agentId: "other", sessionId: "s2" }));
      const proof = await imported(log);
      expect(stepsOf(proof)).toEqual(["t", "c", "c ok", "d", "d ok", "t ok"]);
      expect(proof.trace.find(({ call_id }) => call_id === "d").parent_call_id).toBe("t");
    },
  );

  test("Codex: nested, on later days, and without the history that a fork copied", async () => {
    const root = scratch();
    const item = (type, call_id) => ({
      type: "response_item",
      payload: { type, call_id, name: "shell", arguments: "{}", output: "" },
    });
    const pair = (id) => [item("function_call", id), item("function_call_output", id)];
    const meta = (payload) => ({ type: "session_meta", payload });
    const rollout = (day, second, ...records) =>
      append(
        join(root, `2026/03/${day}/rollout-${day}.jsonl`),
        ...records.map((one, ordinal) => ({ ...one, ordinal, ...at(second) })),
      );
    const log = rollout(10, 0, meta({ id: "p" }), ...pair("a"));
    const fork = { id: "c", parent_thread_id: "p", subagent_history_start_ordinal: 4 };
    rollout(11, 1, meta(fork), meta({ id: "p" }), ...pair("a"), ...pair("b"));
    rollout(12, 2, meta({ id: "g", parent_thread_id: "c" }), ...pair("c"));
    expect(stepsOf(await imported(log))).toEqual(["a", "a ok", "b", "b ok", "c", "c ok"]);
  });
});

describe("the command", () => {
  test("reads standard input, masks secrets, and prints the proof's path", async () => {
    const secret = "correct-horse-battery-9";
    const input = jsonl([claude.call("c"), claude.result("c", {}, `it is ${secret}`)]);
    const options = { input, env: { DEPLOY_TOKEN: secret } };
    const { status, stdout, stderr } = run("runproof", ["import", "--agent-id", "bot", "-"], options);
    expect([status, stderr]).toEqual([0, expect.stringContaining("1 secret masked")]);
    const proof = await intactProof(stdout.trim());
    expect(proof.header).toMatchObject({ agent_id: "bot", project: "shop", runtime: "claude-code" });
    expect(JSON.stringify(proof)).not.toContain(secret);
    expect(readFileSync(run("runproof", ["import", "--no-mask", "-"], options).stdout.trim(), "utf8")).toContain(
      secret,
    );
  });

  test("names each bad file and its fault, and seals the rest", () => {
    const cwd = scratch();
    const files = {
      empty: "",
      prose: "hello\n",
      packed: Buffer.from("28b52ffd00", "hex"),
      quiet: jsonl([{ type: "summary", leafUuid: "u" }]),
    };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
    const { status, stdout } = run("runproof", ["import", "--json", "--out", "out/", "gone", ...Object.keys(files)], {
      cwd,
    });
    const faults = ["cannot read gone", "empty is empty", "prose is in no known", "packed is damaged or cut off"];
    expect(JSON.parse(stdout)).toMatchObject([
      ...faults.map((text) => ({ error: expect.stringContaining(text) })),
      { events: 2 },
    ]);
    expect([status, readdirSync(join(cwd, "out")).length]).toEqual([2, 1]);
  });

  test.each([
    [[], "name the logs"],
    [["--all", "a"], "name the logs"],
    [["--out", "one.json", "a", "b"], "must be a folder"],
    [["--out", fixture("logs/pi.jsonl"), fixture("logs/pi.jsonl")], "never overwritten"],
    [["--format", "codex", fixture("logs/pi.jsonl")], "not codex"],
    [[fixture("proofs/completed.json")], "a proof already"],
  ])("refuses %j", (args, message) => {
    expect(run("runproof", ["import", ...args], { cwd: scratch() })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

describe("receipts", () => {
  function seal({ out: receipts }, env) {
    const out = join(scratch(), "proof.json");
    return { out, ...run("runproof", ["import", "--out", out, receipts], { env }) };
  }

  test.each([
    ["receipted", () => claude.pair("c0")],
    ["logged", () => claude.pair("c0", at(0))],
    ["logged", () => callsLog(1)],
  ])("are graded by the sidecar's times: %s", async (capture, log) => {
    const receipts = await record(log());
    const proof = await intactProof(seal(receipts).out);
    expect(proof).toMatchObject({
      header: { status: "completed" },
      context: { capture, receipts_run_id: receipts.runId },
    });
    expect(proof.header.run_id).not.toBe(receipts.runId);
    expect(stepsOf(proof)).toEqual(["c0", "c0 ok"]);
  });

  test("that are not closed give a running proof", async () => {
    const receipts = await record(callsLog(2));
    rmSync(receipts.closePath);
    expect((await intactProof(seal(receipts).out)).header.status).toBe("running");
  });

  test.each([
    ["edited", (text) => text.replace('"n":1', '"n":7')],
    ["cut short", (text) => text.slice(0, text.indexOf("\n") + 1)],
  ])("that were %s are not sealed", async (_, damage) => {
    const receipts = await record(callsLog(3));
    writeFileSync(receipts.out, damage(receipts.text));
    const { status, stderr, out } = seal(receipts);
    expect([status, stderr, existsSync(out)]).toEqual([1, expect.stringContaining("fails verification"), false]);
  });

  thorough("have their key masked to the end of a run that is long enough for a second thread", async () => {
    const key = "a quiet phrase that no rule would find";
    const receipts = await record(callsLog(3000, `${"filler ".repeat(2000)}${key}`), { key });
    const { path, masked } = await importLog(receipts.out, { key });
    expect([masked, readFileSync(path).includes(key)]).toEqual([3000, false]);
    expect(stepsOf(await intactProof(path))).toHaveLength(6000);
  });

  test("need their key", async () => {
    const result = seal(await record(callsLog(1)), { RECEIPT_HMAC_KEY: "" });
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("Set RECEIPT_HMAC_KEY") });
  });
});
