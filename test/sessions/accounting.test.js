// Nothing in a log is lost without a word: not by a reader, a view or the gate.
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { SessionEvents } from "../../src/capture/logs/session-events.ts";
import { UsageError } from "../../src/lib/errors.ts";
import { bash, call, fileWith, sealed } from "../gate/support.js";
import { fixture, jsonl, run, scratch } from "../support/cli.js";
import { pathsIn, seeded } from "../support/edits.js";
import { outsideLogs } from "../support/logs.js";
import { describeOutside } from "../support/needs.js";
import { ownHome } from "../support/proofs.js";
import { claude, intactProof } from "../support/sessions.js";
import { thorough } from "../support/thorough.js";

/** How many calls a log gives, and how many notes of something missing. Undefined if it is refused. */
function tally(records) {
  const counts = { calls: 0, gaps: 0 };
  const events = new SessionEvents({
    event({ type, status }) {
      if (type === "tool_called") counts.calls++;
      else if (type === "unreadable" || status === "orphan") counts.gaps++;
    },
  });
  const { reader } = events.open();
  try {
    reader.push(Buffer.from(jsonl(records)));
    if (!reader.end()) return undefined;
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
  events.end();
  return counts;
}

const parsed = (text) => {
  try {
    return [JSON.parse(text)];
  } catch {
    return [];
  }
};

function recordsIn(path) {
  const text = readFileSync(path, "utf8");
  const whole = parsed(text);
  return whole.length > 0 ? whole : text.split("\n").flatMap(parsed);
}

const KIND_MEMBERS = ["type", "role", "subtype", "kind", "method"];
const holderOf = (records, path) => path.slice(0, -1).reduce((value, name) => value[name], records);

/** Renames or drops a kind of record or block, in one place or in all, as a new version of an agent might. */
function losesNoCallSilently(path, rounds) {
  const records = recordsIn(path).slice(0, 300);
  const before = tally(records);
  const random = seeded(Number(process.env.RUNPROOF_SEED ?? 1) + statSync(path).size);
  const places = {};
  for (const at of pathsIn(records)) {
    const kind = KIND_MEMBERS.includes(at.at(-1)) && holderOf(records, at)[at.at(-1)];
    const name = `${at.filter((step) => !/^\d+$/.test(step)).join(".")}=${kind}`;
    if (typeof kind === "string") places[name] = [...(places[name] ?? []), at];
  }
  const kinds = Object.keys(places).sort(() => random() - 0.5);
  const silent = [];
  for (const kind of before ? kinds.slice(0, rounds) : []) {
    for (const everywhere of [true, false]) {
      const all = places[kind];
      const chosen = everywhere ? all : [all[Math.floor(random() * all.length)]];
      const value = random() < 0.5 ? "renamed" : undefined;
      const changed = structuredClone(records);
      for (const at of chosen) holderOf(changed, at)[at.at(-1)] = value;
      const after = tally(changed);
      if (after && after.calls < before.calls && after.gaps <= before.gaps) silent.push({ kind, value, everywhere });
    }
  }
  expect(silent).toEqual([]);
  return before;
}

describe("when a kind of record is renamed or dropped, no call goes without a count", () => {
  test.each(readdirSync(fixture("logs")).filter((name) => /\.jsonl?$/.test(name)))("%s", (name) => {
    expect(losesNoCallSilently(fixture(`logs/${name}`), 60).calls).toBeGreaterThan(0);
  });

  thorough("nor when one log is appended to another", () => {
    const logs = readdirSync(fixture("logs")).map((name) => ({ name, records: recordsIn(fixture(`logs/${name}`)) }));
    const silent = logs.flatMap((first) =>
      logs.flatMap((second) => {
        const [alone, both] = [tally(first.records), tally([...first.records, ...second.records])];
        const isSilent = both && both.gaps === alone.gaps && both.calls === alone.calls;
        const { calls } = tally(second.records) ?? {};
        // Some of these are one session's log and its stream, and their calls are then known as repeats.
        const isOneAgent = first.name.slice(0, 2) === second.name.slice(0, 2);
        return isSilent && calls > 0 && !isOneAgent ? [`${first.name} + ${second.name}`] : [];
      }),
    );
    expect(silent).toEqual([]);
    const [cline, task] = ["cline.jsonl", "cline-task.ndjson"].map((name) => recordsIn(fixture(`logs/${name}`)));
    expect(tally([...cline, ...task]).gaps).toBe(task.length);
  });

  describeOutside("in real logs", () => {
    const real = outsideLogs().filter(({ path }) => /sessions.(public|captured)/.test(path));
    test.each(real)("$file", ({ path }) => void losesNoCallSilently(path, 6));
  });
});

describe("a record that is not understood", () => {
  const strange = { type: "teleported", command: "rm -rf src" };
  const log = () => fileWith(jsonl([strange, ...bash("ls"), strange]), "log.jsonl");

  test("is kept, even before the format is known, and every view says so", async () => {
    const env = { HOME: scratch() };
    const out = join(scratch(), "p.runproof.json");
    const imported = run("runproof", ["import", "--out", out, log()], { env });
    expect(imported).toMatchObject({ status: 0, stderr: expect.stringMatching(/warning: .*2 records not understood/) });
    const kept = (await intactProof(out)).trace.filter(({ type }) => type === "unreadable");
    expect(kept).toMatchObject(Array(2).fill({ cause: "not_understood", content: { text: strange } }));
    for (const command of [["verify"], ["show"], ["export", "--format", "markdown"]]) {
      expect(run("runproof", [...command, out], { env }).stdout).toContain("2 records not understood");
    }
  });

  test("is the same by way of receipts", async () => {
    const [cwd, env] = [scratch(), { HOME: scratch(), RECEIPT_HMAC_KEY: "0123456789abcdef0123456789abcdef" }];
    run("din-receipt-emit", [], { cwd, env, input: readFileSync(log()) });
    const { stdout } = run("runproof", ["import", "--json", "receipts.jsonl"], { cwd, env });
    expect(JSON.parse(stdout)[0].unread).toEqual({
      unreadable: 2,
      notUnderstood: 2,
      tooLong: 0,
      sideFiles: 0,
      missing: 0,
    });
  });
});

describe("the gate", () => {
  const record = [{ type: "unreadable", cause: "not_understood", text: { type: "teleported" } }];
  const unknown = call("mcp__shell__run", { line: "git push" });
  const typed = call("run_command", { command: "git push" }, { exit_code: 0 }, { by: "user" });
  const DENY = 'commands: {deny: ["git push"]}';

  test.each([
    [record, DENY, 1, "cannot be decided: a record of the log is not understood"],
    [record, "reads: {deny: [.env]}", 1, "cannot be decided"],
    [record, "tools: {deny: [WebFetch]}", 1, "cannot be decided"],
    [record, "limits: {commands: 1}", 1, "2 commands"],
    [record, "status: completed", 0, "1 record not understood"],
    [[{ type: "unreadable", cause: "side_file", text: "it is gone" }], DENY, 0, "every command is allowed"],
    [call("grep", { pattern: "KEY", paths: [".env"] }), "reads: {deny: [.env]}", 1, '".env" is denied'],
    [bash("cat .env; if then ("), "reads: {deny: [.env]}", 1, "has a syntax error"],
    [unknown, DENY, 1, 'what "mcp__shell__run" does is not known'],
    [unknown, "tools: {deny: [edit]}", 1, "cannot be decided"],
    [unknown, "tools: {deny: [WebFetch]}", 0, "every tool is allowed"],
    [unknown, `${DENY}\ntools: {allow: ["*"]}`, 1, "cannot be decided"],
    [unknown, `${DENY}\ntools: {allow: ["*", "mcp__shell__*"]}`, 0, "every command is allowed"],
    [typed, DENY, 1, 'is denied by "git push"'],
    [typed, "tools: {allow: [Bash]}\nlimits: {calls: 1}", 0, "1 call, of at most 1"],
  ])("case %#", async (events, policy, status, says) => {
    const env = ownHome();
    const proof = await sealed([bash("npm test"), events]);
    const result = run("runproof", ["gate", "--json", "--policy", fileWith(policy), proof], { env });
    expect(result.stdout).toContain(JSON.stringify(says).slice(1, -1));
    expect(result.status).toBe(status);
  });
});

test("show tells who ran a command, who spoke, and a result that is not logged", async () => {
  const env = ownHome();
  const proof = await sealed([
    call("run_command", { command: "make lint" }, { exit_code: 2 }, { by: "hook" }),
    { type: "message", role: "parent", text: "Count the lines." },
    { type: "tool_called", call_id: "q", tool: "Bash", input: { command: "npm test" }, result_logged: false },
  ]);
  const { stdout } = run("runproof", ["show", proof], { env });
  expect(stdout).toMatch(/hook ran +\$ make lint.*parent +Count the lines.*npm test +\[result not logged\]/s);
  expect(stdout).toMatch(/1 call, 2 commands, 1 failure.*Gaps +1 result not logged\n/s);
});

test.each([
  "claude --no-session-persistence",
  "codex exec --ephemeral",
  "pi --no-session",
  "qwen --chat-recording false",
])("run refuses %s before it starts", (command) => {
  const [folder, [program, ...args]] = [scratch(), command.split(" ")];
  writeFileSync(join(folder, program), "#!/bin/sh\ntouch started\n", { mode: 0o755 });
  const result = run("runproof", ["run", "--", `./${program}`, ...args], { cwd: folder, env: { HOME: scratch() } });
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("log off") });
  expect(readdirSync(folder)).toEqual([program]);
});

test("a command that the person typed has a receipt, and is theirs in the proof of that", async () => {
  const typed = (uuid, content) => ({ ...claude.result(uuid), uuid, message: { role: "user", content } });
  const input = jsonl([
    typed("a", "<bash-input>git push</bash-input>"),
    typed("b", "<bash-stdout>done</bash-stdout><bash-stderr></bash-stderr>"),
  ]);
  const [cwd, env] = [scratch(), { HOME: scratch(), RECEIPT_HMAC_KEY: "0123456789abcdef0123456789abcdef" }];
  run("din-receipt-emit", [], { cwd, env, input });
  const receipt = JSON.parse(readFileSync(join(cwd, "receipts.jsonl")));
  expect(receipt).toMatchObject({ by: "user", inner: true, input: { command: "git push" } });
  const { trace } = await intactProof(run("runproof", ["import", "receipts.jsonl"], { cwd, env }).stdout.trim());
  expect([trace[1].by, trace[1].inner]).toEqual(["user", undefined]);
});

test("a log that could be pi's is OpenClaw's if it is named so", async () => {
  const { stdout } = run("runproof", ["import", "--out", scratch(), "--format", "openclaw", fixture("logs/pi.jsonl")]);
  expect((await intactProof(stdout.trim())).header.runtime).toBe("openclaw");
});
