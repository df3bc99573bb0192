import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { journalledIn } from "../faults/killing.js";
import { fixture, readJsonl, run, scratch, start } from "../support/cli.js";
import { LOGIN, openClawDatabase, openCodeDatabase } from "../support/databases.js";
import { seeded } from "../support/edits.js";
import { intactProof } from "../support/sessions.js";
import { thorough } from "../support/thorough.js";

const HOUR = 3_600_000;

/** A large output, and the two ways in which OpenCode cuts one. */
const WHOLE = Array.from({ length: 3000 }, (_, line) => `é ${line}`).join("\n");
const END = WHOLE.slice(-700);
const tailOf = (tail) => `...output truncated...\n\nFull output saved to: /data/tool_1\n\n${tail}`;
const headOf = (head, rest) =>
  `${head}\n\n...${rest} truncated...\n\nThe output was truncated. Full output saved to: /data/tool_1\nUse Grep.`;

/** A proof's events, a short line for each. */
function linesOf({ trace }) {
  const lines = trace.flatMap(({ type, role, tool, status, exit_code, by, cause, parent_call_id, content }) => {
    const indent = parent_call_id ? "  " : "";
    const { input, text } = content ?? {};
    if (type === "message") return text ? `${indent}${role}: ${text}` : [];
    if (type === "tool_called")
      return `${indent}${by ?? tool} ${input?.command ?? input?.prompt ?? input?.task ?? ""}`.trimEnd();
    if (type === "tool_result") return [status, exit_code].join(" ").trim();
    return /^run_/.test(type) ? [] : [type, cause ?? content.change].join(" ").trim();
  });
  expect(JSON.stringify(trace)).not.toContain(LOGIN);
  return lines;
}

const tokensIn = ({ trace }, kind) => trace.reduce((sum, { usage }) => sum + (usage?.[kind] ?? 0), 0);

async function imported(file, ...flags) {
  const out = join(scratch(), "proof.json");
  const { status, stderr } = run("runproof", ["import", file, "--out", out, ...flags]);
  expect(status, stderr).toBe(0);
  return intactProof(out);
}

function refusal(file, flags = [], options = {}) {
  const out = scratch();
  const { status, stderr } = run("runproof", ["import", file, "--out", `${out}/`, ...flags], options);
  expect([status, fs.readdirSync(out)], stderr).toEqual([2, []]);
  return stderr;
}

function archived(HOME) {
  const { status, stdout, stderr } = run("runproof", ["import", "--all"], { env: { HOME } });
  expect(status, stderr).toBe(0);
  return Promise.all(stdout.split("\n").filter(Boolean).map(intactProof));
}

describe("OpenCode's database", () => {
  test("gives who said and ran what, with sub-agents in their place", async () => {
    const db = openCodeDatabase(scratch());
    const main = db.session("ses_a");
    const prompt = main.message({ role: "user" });
    prompt.part({ type: "text", text: "Called the Read tool", synthetic: true });
    prompt.part({ type: "text", text: "Go." });
    main.bash("false", 1);
    main.bash("sleep 999", null);
    const ends = ["b", "c"].map((name) =>
      main.call("task", { prompt: name }, { metadata: { sessionId: `ses_${name}` } }),
    );
    const child = db.session("ses_c", { parent: "ses_a" });
    child.prompt("c");
    child.bash("ls");
    for (const end of ends) end();
    const typed = main.message({ role: "user" });
    typed.part({ type: "text", text: "The following tool was executed by the user", synthetic: true });
    main.call("bash", { command: "git push" }, { info: { parentID: typed.id } })();
    main.message({ summary: true }).part({ type: "text", text: "So far." });
    main.message().part({ type: "hologram" });
    main.message().part('{"type":"tool","state":\n{');
    main.call("bash", { command: "hang" });

    const proof = await imported(db.file);
    expect(linesOf(proof)).toEqual([
      ...["user: Go.", "bash false", "ok 1", "bash sleep 999", "error"],
      ...["task b", "task c", "  parent: c", "  bash ls", "ok 0", "ok", "ok"],
      ...["user git push", "ok", "system: So far.", "unreadable not_understood", "unreadable", "bash hang"],
    ]);
    const calls = proof.trace.filter(({ type }) => type === "tool_called");
    expect(calls[4].parent_call_id).toBe(calls[3].call_id);
  });

  test("counts each step's tokens once, with reasoning, and not those that a fork copied", async () => {
    const db = openCodeDatabase(scratch());
    const main = db.session("ses_a");
    const spend = (tokens, time) => {
      const { part } = main.message({ tokens, time: { created: Date.now() + 9, completed: Date.now() + 9, ...time } });
      return () => part({ type: "step-finish", tokens });
    };
    spend({ total: 1130, input: 100, output: 20, reasoning: 10, cache: { read: 1000, write: 0 } })();
    spend({ total: 125, input: 100, output: 20, reasoning: 10, cache: { read: 0, write: 5 } })();
    spend({ input: 7, output: 1 });
    spend({ input: 5000, output: 5000 }, { created: Date.now() - HOUR })();
    const proof = await imported(db.file);
    const kinds = ["input", "output", "cache_read", "cache_write"];
    expect(kinds.map((kind) => tokensIn(proof, `${kind}_tokens`))).toEqual([207, 51, 1000, 5]);
  });

  test("gives a large output whole, and no file from elsewhere", async () => {
    const home = scratch();
    const db = openCodeDatabase(home);
    const main = db.session("ses_a");
    const folder = join(dirname(db.file), "tool-output");
    fs.mkdirSync(folder);
    fs.writeFileSync(join(folder, "tool_1"), WHOLE);
    fs.writeFileSync(join(folder, "../auth.json"), LOGIN);
    for (const name of ["tool_1", "../auth.json"]) {
      main.call("bash", { command: "seq" })({ output: tailOf(END), metadata: { outputPath: `${folder}/${name}` } });
    }
    const proof = await imported(db.file);
    expect(linesOf(proof)).toContain("unreadable side_file");
    expect(proof.trace.flatMap(({ content }) => content?.output ?? [])).toEqual([WHOLE, tailOf(END)]);
  });

  test("takes a file from the shared folder only if the call's excerpt was cut from it", async () => {
    const db = openCodeDatabase(scratch());
    const main = db.session("ses_a");
    const outputPath = join(dirname(db.file), "tool-output/tool_1");
    fs.mkdirSync(dirname(outputPath));
    fs.writeFileSync(outputPath, WHOLE);
    const own = [
      headOf("é 0\né 1", "2998 lines"),
      headOf("é 0", `${Buffer.byteLength(WHOLE) - 4} bytes`),
      `${tailOf(END)}\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>`,
    ];
    const others = [
      "excerpt",
      "",
      headOf("a 0\na 1", "2998 lines"),
      headOf("", "7 bytes"),
      tailOf("9"),
      tailOf(`${END}0`),
    ];
    for (const output of [...own, ...others])
      main.call("bash", { command: "seq" })({ output, metadata: { outputPath } });
    const proof = await imported(db.file);
    expect(proof.trace.flatMap(({ content }) => content?.output ?? [])).toEqual([...own.map(() => WHOLE), ...others]);
    expect(linesOf(proof).join("\n")).toContain("system: The side file tool_1 is left out");
  });

  test("with several sessions lists them, and seals the one that is chosen", async () => {
    const db = openCodeDatabase(scratch(), "kilo");
    for (const id of ["ses_a", "ses_b"]) db.session(id).prompt(id);
    expect(refusal(db.file)).toMatch(/holds 2 sessions.*--session.*ses_b .*\/home\/user\/demo.*ses_a/s);
    expect(refusal(db.file, ["--session", "ses_z"])).toContain('no session "ses_z"');
    expect(refusal(fixture("logs/opencode.json"), ["--session", "ses_a"])).toContain("no database");
    const proof = await imported(db.file, "--session", "ses_b");
    expect([proof.header.runtime, linesOf(proof)]).toEqual(["kilo", ["user: ses_b"]]);
  });

  test.each([
    ["CREATE TABLE agent.session_v2 (id)", "OpenCode 2"],
    [`INSERT INTO session_message VALUES ('m', 'ses_a', 'assistant', ${Date.now() + HOUR}, '{}')`, "OpenCode 2"],
    ["ALTER TABLE part RENAME TO piece", "OpenCode"],
    ["DROP TABLE part; CREATE VIEW agent.part AS SELECT value AS data FROM credential", 'no table "part"'],
  ])("is refused, not read as stale, after %s", (change, said) => {
    const HOME = scratch();
    const db = openCodeDatabase(HOME);
    db.session("ses_a").prompt("Old.");
    db.sqlite.exec(change);
    expect(refusal(db.file)).toContain(said);
    expect(refusal("--all", [], { env: { HOME } })).toContain(said);
  });

  test("is never read as a log: not from a pipe, nor by its journal", () => {
    const db = openCodeDatabase(scratch());
    db.session("ses_a").prompt(`\n${fs.readFileSync(fixture("logs/pi.jsonl"))}`);
    expect(refusal(`${db.file}-wal`)).toContain("SQLite");
    db.close();
    expect(refusal("-", ["--format", "pi"], { input: fs.readFileSync(db.file) })).toContain("SQLite");
  });

  test("under `run`, is no log to name, and one that cannot be read fails the run by name", () => {
    const HOME = scratch();
    const db = openCodeDatabase(HOME);
    const agent = join(HOME, "opencode");
    fs.writeFileSync(agent, `#!/bin/sh\ncp "$HOME/next.db" "${db.file}"\n`, { mode: 0o755 });
    db.sqlite.exec("CREATE TABLE agent.session_v2 (id)");
    db.close();
    fs.renameSync(db.file, join(HOME, "next.db"));
    const ran = (...flags) => run("runproof", ["run", ...flags, "--", agent], { env: { HOME }, cwd: HOME });
    expect(ran("--session", db.file)).toMatchObject({ status: 2, stderr: expect.stringContaining("is a database") });
    expect(ran()).toMatchObject({ status: 1, stderr: expect.stringContaining("OpenCode 2") });
  });

  test("is left as it was, whether it is idle or in the middle of a write", async () => {
    const db = openCodeDatabase(scratch());
    const main = db.session("ses_a");
    main.prompt("Committed.");
    db.sqlite.exec("BEGIN IMMEDIATE");
    main.prompt("Not yet.");
    expect(linesOf(await imported(db.file))).toEqual(["user: Committed."]);
    db.sqlite.exec("COMMIT");
    db.close();
    const before = fs.readFileSync(db.file);
    expect(linesOf(await imported(db.file))).toHaveLength(2);
    expect(fs.readdirSync(dirname(db.file))).toEqual(["opencode.db"]);
    expect(fs.readFileSync(db.file).equals(before)).toBe(true);
  });

  test("is archived in stretches that hold each call and result once, however rows are updated", async () => {
    const [HOME, random] = [scratch(), seeded(12)];
    const db = openCodeDatabase(HOME);
    db.age = 5 * HOUR;
    const main = db.session("ses_a");
    const [running, ended, lines] = [[], [], []];
    for (let round = 0; round < 5; round++, db.age -= round % 2 ? HOUR : 0) {
      for (let step = 0; step < 300; step++) {
        if (random() < 0.5) running.push(main.call("bash", { command: `job ${round} ${step}` }));
        else ended.push(...running.splice(Math.floor(random() * running.length), 1).filter((end) => end() ?? true));
      }
      // OpenCode marks old outputs when it prunes them from the model's context.
      ended[round]({ title: "pruned" });
      lines.push(...(await archived(HOME)).flatMap(linesOf));
    }
    const calls = lines.filter((line) => line.startsWith("bash"));
    expect([calls.length, new Set(calls).size]).toEqual([running.length + ended.length, calls.length]);
    expect(lines.filter((line) => /^(ok|orphan)$/.test(line))).toHaveLength(lines.length - calls.length);
    expect(lines.length - calls.length).toBe(ended.length);
    expect(await archived(HOME)).toEqual([]);
  });

  test("says so when rows that were sealed are gone, or an old one is slipped in", async () => {
    const HOME = scratch();
    const db = openCodeDatabase(HOME);
    const main = db.session("ses_a");
    for (const text of ["One.", "Undone."]) main.prompt(text);
    await archived(HOME);
    db.sql("DELETE FROM part WHERE data LIKE '%Undone%'");
    main.prompt("Two.");
    expect((await archived(HOME)).flatMap(linesOf)).toEqual(["log_changed cut", "user: Two."]);
    db.age = HOUR;
    main.prompt("Late.");
    expect((await archived(HOME)).flatMap(linesOf)).toEqual(
      expect.arrayContaining(["log_changed rewritten", "user: Late."]),
    );
  });

  test("the spinner that Kilo deletes after a slow snapshot is no cut", async () => {
    const HOME = scratch();
    const db = openCodeDatabase(HOME, "kilo");
    const main = db.session("ses_a");
    main.prompt("One.");
    const metadata = { "kilocode.lifecycle": "transient" };
    main.message().part({ type: "text", text: "⠋ Initializing snapshot…", synthetic: true, metadata });
    await archived(HOME);
    db.sql("DELETE FROM part WHERE data LIKE '%Initializing%'");
    main.prompt("Two.");
    expect((await archived(HOME)).flatMap(linesOf)).toEqual(["user: Two."]);
  });

  thorough(
    "is watched live, with a sub-agent after its call, and the agent can empty its journal meanwhile",
    async () => {
      const HOME = scratch();
      const db = openCodeDatabase(HOME);
      const watcher = start("runproof", ["watch"], { env: { HOME } });
      const journalled = () => journalledIn(join(HOME, ".local/share/runproof"));
      const said = (stream, text) => vi.waitUntil(() => watcher.said[stream].includes(text), { timeout: 60_000 });
      await said("stderr", "watching");
      const main = db.session("ses_a");
      main.prompt("Go.");
      const task = main.message().part({ type: "tool", tool: "task", callID: "t", state: { status: "pending" } });
      db.session("ses_b", { parent: "ses_a" }).prompt("Look.");
      await setTimeout(700); // Time in which to take the sub-agent too early.
      const state = { status: "completed", input: { prompt: "Look." }, metadata: { sessionId: "ses_b" } };
      task({ type: "tool", tool: "task", callID: "t", state: { ...state, time: { end: Date.now() } } });
      main.bash("true");
      await expect.poll(journalled).toHaveLength(4);
      // The watcher may be reading at this very moment, but must not go on holding the journal.
      await expect
        .poll(() => db.sqlite.prepare("PRAGMA agent.wal_checkpoint(TRUNCATE)").all())
        .toMatchObject([{ busy: 0 }]);
      watcher.kill();
      await watcher.done;
      const proof = await intactProof(watcher.said.stdout.trim());
      expect(linesOf(proof)).toEqual(["user: Go.", "task Look.", "  parent: Look.", "ok", "bash true", "ok 0"]);
      expect(proof.context.capture).toBe("receipted");
    },
  );
});

describe("OpenCode's other logs", () => {
  const calls = [
    "read",
    "ok",
    "edit",
    "ok",
    "bash echo out; exit 3",
    "ok 3",
    "read",
    "error",
    "task Count lines.",
    "ok",
  ];

  test.each([
    ["opencode.json", ['user: "Do it all."']],
    ["opencode-stream.jsonl", []],
  ])("%s", async (name, prompts) => {
    const proof = await imported(fixture("logs", name));
    expect(linesOf(proof)).toEqual([...prompts, "assistant: Looking.", ...calls, "assistant: Fixed."]);
    expect(tokensIn(proof, "input_tokens")).toBe(600);
  });

  test("its old files, joined, are refused by name", () => {
    const input = JSON.stringify({ id: "prt_1", messageID: "msg_1", sessionID: "ses_1", type: "text", text: "Hi." });
    expect(refusal("-", [], { input })).toContain("OpenCode");
  });
});

describe("OpenClaw", () => {
  const message = (fields) => ({ type: "message", message: fields });
  const nested = (toolName, input, details) =>
    message({
      role: "custom",
      customType: "openclaw.nested-tool.v1",
      details: { parentToolCallId: "c0", toolCallId: toolName, toolName, input, result: { content: [], details } },
    });

  test("gives the same from rows, compressed or not, as from a file, with a background command's end", async () => {
    const db = openClawDatabase(scratch());
    const add = db.session("s1");
    for (const [index, record] of readJsonl(fixture("logs/openclaw.jsonl")).entries()) add(record, { zstd: index % 2 });
    const [rows, file] = [await imported(db.file), await imported(fixture("logs/openclaw.jsonl"))];
    expect(linesOf(rows)).toEqual(linesOf(file));
    expect([rows.header.runtime, file.header.runtime]).toEqual(["openclaw", "openclaw"]);
    const command = "exec sleep 2; echo bg; exit 4";
    expect(linesOf(rows).join("|")).toContain(`${command}|ok|process|ok 4|  ${command}|ok 4`);
  });

  test("gives nested calls, sub-agents, and notices that no person typed, without a column for compression", async () => {
    const db = openClawDatabase(scratch());
    const add = db.session("s1");
    add(message({ role: "user", content: "Heartbeat.", provenance: { kind: "internal_system" } }));
    add(nested("sessions_spawn", { task: "Look." }, { childSessionKey: "agent:main:s2" }));
    db.session("s2", { spawnedBy: "agent:main:s1" })(message({ role: "user", content: "Look." }));
    add(nested("exec", { command: "git push" }, { exitCode: 1 }));
    db.sql("ALTER TABLE transcript_events DROP COLUMN event_zstd");
    expect(linesOf(await imported(db.file))).toEqual([
      ...["system: Heartbeat.", "  sessions_spawn Look.", "ok"],
      ...["  parent: Look.", "  exec git push", "ok 1"],
    ]);
  });

  test("knows the failures and notices that older versions do not mark", async () => {
    const db = openClawDatabase(scratch());
    const add = db.session("s1");
    const exchange = (name, args, details) => {
      add(message({ role: "assistant", content: [{ type: "toolCall", id: name, name, arguments: args }] }));
      add(message({ role: "toolResult", toolCallId: name, toolName: name, content: [], isError: false, details }));
    };
    exchange("edit", { path: "a", oldText: "b", newText: "c" }, { status: "error" });
    exchange("exec", { command: "npm test" }, { status: "running", sessionId: "amber-falcon" });
    const event = "System: [2026-02-24 10:00:00 UTC] Exec failed (amber-fa, code 1) :: 2 failing";
    const notice = "[Tue 2026-02-24 10:01 UTC] [System Message] A task has ended.";
    for (const content of [`${event}\n\nAnd now?`, notice]) add(message({ role: "user", content }));
    expect(linesOf(await imported(db.file))).toEqual([
      ...["edit", "error", "exec npm test", "ok", `system: ${event}`, "user: And now?"],
      ...["  exec npm test", "ok 1", `system: ${notice}`],
    ]);
  });

  test("archives its database and its older files, and refuses a session in cold storage", async () => {
    const HOME = scratch();
    const db = openClawDatabase(HOME);
    db.session("s1")(message({ role: "user", content: "Hi." }));
    fs.cpSync(fixture("logs/openclaw.jsonl"), join(dirname(db.file), "../sessions/s0.jsonl"));
    expect((await archived(HOME)).map(({ header }) => header.runtime)).toEqual(["openclaw", "openclaw"]);
    db.sql("INSERT INTO session_transcript_cold_archives VALUES ('s1')");
    expect(refusal(db.file)).toContain("cold storage");
  });
});
