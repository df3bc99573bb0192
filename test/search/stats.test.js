import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "csv-parse/sync";
import { importLog, redactRunProof } from "runproof";
import { expect, test } from "vitest";
import { fixture, jsonl, run, scratch } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";
import { ask, ran, seal } from "./support.js";

const SONNET = "claude-sonnet-4-5-20250929";
const randomId = (seed) => createHash("sha256").update(seed).digest("hex").slice(0, 24);
const statsOf = (env, ...args) => ask(env, "stats", ...args).answer;
const totalOf = (env, ...args) => statsOf(env, ...args).total;

/** A turn in Claude Code's log, a second for each record: a prompt, a response with only a call, its result, and a reply. */
function turn(
  name,
  start,
  { model = SONNET, failed = false, usage = { input_tokens: 1000, output_tokens: 100 } } = {},
) {
  const id = `toolu_${randomId(name)}`;
  const response = (part, block) => ({ role: "assistant", id: `msg_${name}${part}`, model, usage, content: [block] });
  return [
    { role: "user", content: `Do ${name}.` },
    response(1, { type: "tool_use", id, name: "Bash", input: { command: "make" } }),
    {
      role: "user",
      content: [{ type: "tool_result", tool_use_id: id, content: failed ? "Exit code 2" : "", is_error: failed }],
    },
    response(2, { type: "text", text: `Did ${name}.` }),
  ].map((message, n) => {
    const timestamp = new Date(Date.parse(start) + 1000 * n).toISOString();
    return { parentUuid: null, sessionId: "s", uuid: `${name}${n}`, type: message.role, timestamp, message };
  });
}

function sealed(records, options) {
  const log = join(scratch(), "log.jsonl");
  writeFileSync(log, jsonl(records));
  return importLog(log, options);
}

const first = turn("a", "2026-03-10T09:00:00Z", { failed: true });
const second = turn("b", "2026-03-11T09:00:00Z");
const third = turn("c", "2026-03-12T09:00:00Z");
/** At $3 and $15 for a million. */
const turns = (count) => ({
  calls: count,
  failures: 1,
  inputTokens: 2000 * count,
  outputTokens: 200 * count,
  cost: (9 * count) / 1000,
});

test("a run is cut by day, period and model, and counts once in the total", async () => {
  const env = ownHome();
  const haiku = turn("h", "2026-03-11T18:00:00Z", { model: "claude-haiku-4-5" });
  await sealed([...first, ...second, ...haiku], { project: "shop" });
  const { rows, total } = statsOf(env);
  expect(rows).toMatchObject([
    { day: "2026-03-10", runs: 1, ...turns(1) },
    { day: "2026-03-11", runs: 1, calls: 2, failures: 0, inputTokens: 4000, cost: 0.012 },
  ]);
  expect(total).toMatchObject({ runs: 1, calls: 3, cost: 0.021 });
  expect(statsOf(env, "--by", "week,model", "--by", "month,project,agent,signer").rows).toMatchObject([
    { week: "2026-03-09", model: "claude-haiku-4-5", month: "2026-03", project: "shop", calls: 1, cost: 0.003 },
    { model: SONNET, agent: "claude-code", signer: "this machine", ...turns(2) },
  ]);
  expect(totalOf(env, "--until", "2026-03-11T12:00")).toMatchObject(turns(2));
  expect(totalOf(env, "--since", "2026-03-11", "--model", "sonnet")).toMatchObject({ calls: 1, cost: 0.009 });
  expect(statsOf(env, "--project", "other")).toMatchObject({ rows: [], total: { runs: 0, cost: 0 } });
});

test("every agent's figures are those of show", async () => {
  const env = ownHome();
  // These streams are of the same sessions as their agents' logs.
  const names = readdirSync(fixture("logs")).filter((name) => !/^(cline|droid|opencode)-stream/.test(name));
  const out = scratch();
  for (const name of names) await importLog(fixture("logs", name), { project: name, out });
  const listed = ask(env, "list", "--all", "--in", out).answer;
  const { rows } = statsOf(env, "--in", out, "--by", "project");
  expect(rows.length).toBeGreaterThan(10);
  for (const { header, summary } of listed) {
    const { counts, tokens } = summary;
    expect(rows.find((row) => row.project === header.project)).toMatchObject({
      calls: counts.calls,
      failures: counts.failures,
      inputTokens: tokens.input_tokens,
      outputTokens: tokens.output_tokens,
      cacheReadTokens: tokens.cache_read_tokens,
      cacheWriteTokens: tokens.cache_write_tokens,
    });
  }
  expect(listed).toHaveLength(rows.length);
});

test("prices are those of the day, the cache's lifetime and one request's context", async () => {
  const env = ownHome();
  const cached = { cache_read_input_tokens: 100_000, cache_creation_input_tokens: 10_000 };
  const hour = { cache_creation_input_tokens: 10_000, cache_creation: { ephemeral_1h_input_tokens: 4000 } };
  const cases = [
    // Two such requests are under one reply, and together they are past the 200,000 tokens where prices double.
    ["cached", 2 * (0.03 + 0.0375), { usage: cached }],
    ["for an hour", 2 * (0.0225 + 0.024), { usage: hour }],
    ["long", 2 * 1.5, { usage: { input_tokens: 250_000 } }],
    ["through a gateway", 0.009, { model: "anthropic/claude-sonnet-4-5" }],
    ["on Bedrock", 0.009, { model: "global.anthropic.claude-sonnet-4-5-20250929-v1:0" }],
    ["before a cut", 0.028, { model: "o3" }, "2025-05-01"],
    ["after it", 0.0056, { model: "o3" }],
    ["unknown", 0, { model: "our-own-7b" }],
  ];
  for (const [project, , options, day = "2026-03-10"] of cases)
    await sealed(turn(project, `${day}T09:00:00Z`, options), { project });
  await seal(undefined, [ran("make")]);
  const { rows, unpriced, unseen } = statsOf(env, "--by", "project");
  for (const [project, cost] of cases)
    expect(rows.find((row) => row.project === project).cost, project).toBeCloseTo(cost, 9);
  expect(unpriced).toEqual([{ model: "our-own-7b", tokens: 2200 }]);
  expect(unseen.noTokens).toHaveLength(1);
  const { stdout } = run("runproof", ["stats"], { env });
  expect(stdout).toMatch(
    /^Total .* ≥\$3\.28\nThe cost is at least this: there is no price for our-own-7b\.\nNo tokens/m,
  );
});

test.each([
  ["that its log marks", { forkedFrom: { sessionId: "s" } }, { calls: 2, inputTokens: 2000 }],
  ["that it does not", {}, turns(2)],
])("a fork's history %s counts once, whichever runs are asked about", async (_, mark, alone) => {
  const env = ownHome();
  const original = await sealed(first, { project: "original" });
  await sealed([...first.map((record) => ({ ...record, ...mark })), ...second], { project: "fork" });
  expect(statsOf(env)).toMatchObject({ total: { runs: 2, ...turns(2) }, copiedEvents: 4 });
  expect(statsOf(env, "--project", "fork").rows).toMatchObject([{ day: "2026-03-11", calls: 1, inputTokens: 2000 }]);
  rmSync(original.path);
  expect(totalOf(env)).toMatchObject({ runs: 1, ...alone });
});

test("a fork that dates its copies anew leaves them on their own day", async () => {
  const env = ownHome();
  const item = (day, payload, type = "response_item") => ({ timestamp: `2026-03-${day}T09:00:00.000Z`, type, payload });
  const call = (day, name) =>
    item(day, { type: "function_call", name: "shell", arguments: "{}", call_id: `call_${randomId(name)}` });
  await sealed([item(10, { id: "a" }, "session_meta"), call(10, "old"), call(20, "later")]);
  await sealed([item(15, { id: "b", forked_from_id: "a" }, "session_meta"), call(15, "old"), call(15, "new")]);
  expect(statsOf(env).rows.map(({ day, calls }) => `${day} ${calls}`)).toEqual([
    "2026-03-10 1",
    "2026-03-15 1",
    "2026-03-20 1",
  ]);
});

thorough("a session counts once, wherever it was cut into stretches and however often it was sealed", async () => {
  const env = { ...ownHome(), HOME: scratch() };
  const records = [...first, ...second, ...third];
  const log = join(env.HOME, ".claude/projects/-shop/s.jsonl");
  mkdirSync(dirname(log), { recursive: true });
  // After a call whose result is to come, after that result, and in the middle of a later turn.
  for (const end of [2, 3, 10, 12]) {
    writeFileSync(log, jsonl(records.slice(0, end)));
    expect(run("runproof", ["import", "--all"], { env }).status).toBe(0);
  }
  expect(ask(env, "list").answer).toHaveLength(4);
  const whole = statsOf(env);
  expect(whole.total).toMatchObject({ runs: 1, ...turns(3) });
  await sealed(records);
  await sealed(records);
  expect(statsOf(env).rows).toEqual(whole.rows);
  for (let end = 2; end < records.length; end++) await sealed(records.slice(0, end));
  expect(totalOf(env)).toMatchObject(turns(3));
});

test("events that only look alike all count", async () => {
  const env = ownHome();
  const call = (call_id, input, time) => ({
    type: "tool_called",
    call_id,
    tool: "getCurrentWeatherReport",
    input,
    time,
  });
  const [noon, later] = ["2026-03-10T12:00:00Z", "2026-03-10T12:00:01Z"];
  const counters = ["1", "call_000000000000000000000001", "getCurrentWeatherReport1"];
  const logs = [
    counters.map((id) => call(id, "Oslo", noon)),
    counters.map((id) => call(id, "Rome", noon)),
    counters.map((id) => call(id, "Oslo", later)),
    [call("1", "Oslo"), call("2", "Rome")],
    [call("1", "Oslo"), call("2", "Bern")],
  ];
  for (const records of logs) await sealed(records);
  // A program that is given one cached response twice runs its tool twice.
  const cached = { type: "tool_called", call_id: `call_${randomId("cached")}`, tool: "pay", input: {} };
  for (const _ of [1, 2]) await proofOf((run) => run.record(cached), { out: undefined });
  expect(statsOf(env)).toMatchObject({ total: { runs: 7, calls: 15 }, copiedEvents: 0 });
  await sealed(logs.at(-1));
  expect(statsOf(env)).toMatchObject({ total: { runs: 7, calls: 15 }, copiedEvents: 2 });
});

test("an untrusted proof takes nothing from a trusted one, withheld content counts, and a proof that fails does not", async () => {
  const out = scratch();
  ownHome();
  const stranger = await sealed(first, { out, project: "stranger" });
  const env = ownHome();
  const own = await sealed([...first, ...second], { project: "own" });
  await redactRunProof(readFileSync(own.path), { all: true, out: join(out, "withheld.runproof.json") });
  const withheld = ask(env, "stats", "--in", out, "--project", "own", "--allow-withheld");
  expect(withheld).toMatchObject({ status: 0, answer: { total: turns(2), unseen: { withheld: [own.runId] } } });
  writeFileSync(join(out, "withheld.runproof.json"), readFileSync(own.path));
  expect(ask(env, "stats", "--in", out, "--by", "project")).toMatchObject({
    status: 3,
    answer: { rows: [{ project: "own", ...turns(2) }] },
  });
  writeFileSync(stranger.path, readFileSync(stranger.path, "utf8").replace('"input_tokens":2000', '"input_tokens":20'));
  const { status, stderr, answer } = ask(env, "stats", "--in", out);
  expect([status, answer.total.inputTokens]).toEqual([1, 4000]);
  expect(stderr).toContain(`${stranger.path} FAILS`);
});

test("names stay text in a terminal of any width, and in a spreadsheet", async () => {
  const env = ownHome();
  const model = `=cmd|"/c calc"!A1,\x1b[2J${"模型".repeat(30)}`;
  await sealed([...first, ...second, ...turn("x", "2026-03-12T09:00:00Z", { model })]);
  for (const columns of [50, 80, 140]) {
    const terminal = `--import=data:text/javascript,process.stdout.columns=${columns}`;
    const { stdout } = run("runproof", ["stats", "--by", "day,model"], { env: { ...env, NODE_OPTIONS: terminal } });
    expect(stdout).toMatch(/^2026-03-10 +claude-.*\$0\.01 {2}█{6}/m);
    expect(stdout.includes("Cache write")).toBe(columns === 140);
    expect(stdout).not.toContain("\x1b");
    for (const line of stdout.split("\n")) expect(line.replace(/[模型]/g, "..").length).toBeLessThanOrEqual(columns);
  }
  const { stdout, stderr } = run("runproof", ["stats", "--by", "model", "--csv"], { env });
  expect(parse(stdout, { bom: true, columns: true })).toMatchObject([
    { model: SONNET, runs: "1", input_tokens: "4000", cost: "0.018", unpriced_tokens: "0" },
    { model: expect.stringMatching(/^'=cmd/), cost: "0", unpriced_tokens: "2200" },
  ]);
  expect(stderr).toContain("there is no price for");
  for (const flags of ["--by colour", "--csv --json"])
    expect(run("runproof", ["stats", ...flags.split(" ")], { env }).status).toBe(2);
});

test("a project is one row, in whatever case its name is spelt", async () => {
  const env = ownHome();
  await seal(undefined, [ran("ls")], { project: "Shop", start: "2026-03-01T09:00:00Z" });
  await seal(undefined, [ran("ls")], { project: "shop" });
  expect(ask(env, "stats", "--by", "project").answer.rows).toMatchObject([{ runs: 2, calls: 2 }]);
});

test("a sub-agent's failure counts for its own model", async () => {
  const [env, log] = [ownHome(), join(scratch(), "log.jsonl")];
  const reply = (model, more) => ({ type: "message", role: "assistant", text: model, model, ...more });
  const records = [
    reply("large"),
    { type: "tool_called", call_id: "1", tool: "Task", input: { prompt: "Look" } },
    reply("small", { parent_call_id: "1" }),
    { type: "tool_called", call_id: "2", tool: "run_command", input: { command: "false" }, parent_call_id: "1" },
    { type: "tool_result", call_id: "2", output: "", exit_code: 1 },
    { type: "tool_result", call_id: "1", output: "Done" },
  ];
  writeFileSync(log, jsonl(records));
  await importLog(log);
  expect(statsOf(env, "--by", "model").rows).toMatchObject([
    { model: "large", calls: 1, failures: 0 },
    { model: "small", calls: 1, failures: 1 },
  ]);
});
