import { execFileSync, spawnSync } from "node:child_process";
import {
  appendFileSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { fixture, jsonl, run, scratch, start } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { describeIf } from "../support/needs.js";
import { append, claude, intactProof, proofPaths, stepsOf, stretchesIn } from "../support/sessions.js";
import { thorough, variants } from "../support/thorough.js";

const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 20 });

/** A home with nothing in it. */
function machine(more) {
  const home = scratch();
  const env = { HOME: home, RUNPROOF_HOME: join(home, "runproof"), ...more?.(home) };
  const journals = join(env.RUNPROOF_HOME, "journals");
  return {
    home,
    env,
    log: claude.log(home),
    store: join(env.RUNPROOF_HOME, "proofs"),
    archive: (...args) => run("runproof", ["import", "--all", ...args], { env }),
    journalled(text) {
      const read = () =>
        readdirSync(journals)
          .filter((name) => name.endsWith(".journal"))
          .map((name) => readFileSync(join(journals, name), "utf8"));
      return vi.waitFor(() => expect(read().join()).toContain(text), { timeout: 60_000 });
    },
    async watch(idle, ...args) {
      const child = start("runproof", ["watch", "--idle", idle, ...args], { env });
      await until(() => child.said.stderr.includes("watching"));
      child.stop = (signal = "SIGTERM") => child.kill(signal) && child.done;
      return child;
    },
  };
}

test("an import that is interrupted leaves nothing behind", async () => {
  const out = scratch();
  const child = start("runproof", ["import", "--out", out, "-"]);
  child.stdin.write(readFileSync(fixture("logs/pi.jsonl")));
  await until(() => readdirSync(out).length > 0);
  child.kill("SIGINT");
  expect([(await child.done).signal, readdirSync(out)]).toEqual(["SIGINT", []]);
});

describe("import --all", () => {
  test("finds each agent's logs, goes on past a bad one, and seals nothing twice", async () => {
    const { home, store, archive } = machine((home) => ({ CODEX_HOME: join(home, "elsewhere") }));
    cpSync(fixture("logs/claude-code.jsonl"), claude.log(home));
    cpSync(fixture("logs/codex.jsonl"), join(home, "elsewhere/sessions/2026/03/10/rollout-a.jsonl"));
    cpSync(fixture("logs/gemini.jsonl"), join(home, ".gemini/tmp/shop/chats/session-a.jsonl"));
    cpSync(fixture("logs/pi.jsonl"), join(home, ".pi/agent/sessions/--shop--/a.jsonl"));
    append(
      join(home, ".copilot/session-state/a/events.jsonl"),
      { type: "session.start", data: {}, parentId: null },
      { type: "user.message", data: { content: "hi" } },
    );
    writeFileSync(claude.log(home, "0-bad"), "not a log\n");
    writeFileSync(join(home, "elsewhere/sessions/rollout-b.jsonl.zst"), "packed");
    expect(archive()).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/0-bad.*no known.*rollout-b.*no known.*5 new proofs, 2 failed/s),
    });
    const runtimes = (await Promise.all(proofPaths(store).map(intactProof))).map(({ header }) => header.runtime);
    expect(new Set(runtimes).size).toBe(5);

    mkdirSync(join(home, "elsewhere/archived_sessions"));
    renameSync(
      join(home, "elsewhere/sessions/2026/03/10/rollout-a.jsonl"),
      join(home, "elsewhere/archived_sessions/rollout-a.jsonl"),
    );
    const warnings = /still not sealed.*0-bad.*still not sealed.*rollout-b/s;
    expect(archive()).toMatchObject({ status: 0, stdout: "", stderr: expect.stringMatching(warnings) });

    appendFileSync(claude.log(home, "0-bad"), "still not\n");
    expect(archive().status).toBe(2);
    cpSync(fixture("logs/claude-code.jsonl"), claude.log(home, "0-bad"));
    expect(archive()).toMatchObject({ status: 0, stderr: expect.stringContaining("1 new proof") });
  });

  thorough("fills each folder: a new one, an emptied one, and one that has lost part of a session", async () => {
    const { home, log, archive } = machine();
    const [first, second] = [join(home, "first"), join(home, "second")];
    const into = (out) => archive("--out", out).stdout.match(/.+/g) ?? [];
    const callsIn = async ([path]) =>
      (await intactProof(path)).trace.filter(({ type }) => type === "tool_called").map(({ call_id }) => call_id);
    const call = (id) => ({
      type: "assistant",
      uuid: id,
      parentUuid: null,
      sessionId: "s",
      message: { role: "assistant", content: [{ type: "tool_use", id, name: "Bash", input: { command: "ls" } }] },
    });

    append(log, call("a"));
    const early = into(first);
    append(log, call("b"));
    expect([await callsIn(early), await callsIn(into(first)), into(first)]).toEqual([["a"], ["b"], []]);
    expect([await callsIn(into(second)), into(second), into(first)]).toEqual([["a", "b"], [], []]);
    rmSync(early[0]);
    expect([await callsIn(into(first)), into(first), into(second)]).toEqual([["a", "b"], [], []]);
    rmSync(second, { recursive: true });
    expect([await callsIn(into(second)), into(second)]).toEqual([["a", "b"], []]);

    const [linked, moved] = [join(home, "linked"), join(home, "moved")];
    symlinkSync(second, linked);
    append(log, call("c"));
    expect([await callsIn(into(linked)), into(second)]).toEqual([["c"], []]);
    renameSync(second, moved);
    expect(into(moved)).toEqual([]);
    for (const path of proofPaths(moved)) writeFileSync(path, "");
    expect(await callsIn(into(moved))).toEqual(["a", "b", "c"]);
  });

  test.each(variants(["claude-code", "codex-code-mode", "gemini", "pi"]))(
    "%s, sealed at any byte, loses and repeats nothing",
    async (name) => {
      const bytes = readFileSync(fixture(`logs/${name}.jsonl`));
      async function substance(cuts) {
        const { log, store, archive } = machine();
        for (const cut of cuts) {
          writeFileSync(append(log), bytes.subarray(0, cut));
          archive();
        }
        const events = (await stretchesIn(store)).flatMap(({ trace }) => trace);
        const told = events.filter(({ type, content }) => !type.startsWith("run_") && content.text !== "");
        const tokens = events.reduce((sum, { usage }) => sum + (usage?.input_tokens ?? 0), 0);
        return {
          told: told.map(({ type, call_id, content: { salt, ...content } }) => ({ type, call_id, content })),
          tokens,
        };
      }
      const random = seeded(bytes.length);
      const cuts = Array.from({ length: 4 }, () => Math.floor(random() * bytes.length)).sort((a, b) => a - b);
      expect(await substance([...cuts, bytes.length])).toEqual(await substance([bytes.length]));
    },
  );

  test("an orphan result, with its failure, and a last line with no line feed, are sealed once", async () => {
    const { env, log, store, archive } = machine();
    const failure = (id) => {
      const record = claude.result(id, undefined, "Not allowed");
      record.message.content[0].is_error = true;
      return record;
    };
    appendFileSync(append(log, failure("lost"), claude.call("a")), JSON.stringify(claude.call("b")));
    archive();
    appendFileSync(log, `\n${jsonl([claude.result("a"), failure("b")])}`);
    archive();
    const stretches = await stretchesIn(store);
    expect(stretches.map(stepsOf)).toEqual([
      ["a", "b", "lost orphan"],
      ["a orphan", "b orphan"],
    ]);
    const failed = stretches.flatMap(({ trace }) => trace.filter(({ failed }) => failed));
    expect(failed.map(({ call_id, exit_code }) => [call_id, exit_code])).toEqual([
      ["lost", undefined],
      ["b", undefined],
    ]);
    expect(run("runproof", ["stats", "--json"], { env }).stdout).toMatch(/"failures": ?2/);
  });

  test("a log rewritten since it was sealed says so", async () => {
    const { log, store, archive } = machine();
    append(log, ...claude.pair("a"));
    archive();
    writeFileSync(log, jsonl(claude.pair("b")));
    archive();
    const [, second] = await stretchesIn(store);
    expect([second.trace[1].content.change, ...stepsOf(second)]).toEqual(["rewritten", "b", "b ok"]);
  });

  test("several at once seal each session once", async () => {
    const { home, env, store } = machine();
    for (let n = 0; n < 12; n++) append(claude.log(home, n), ...claude.pair(`c${n}`));
    await Promise.all([1, 2, 3].map(() => start("runproof", ["import", "--all"], { env }).done));
    const proofs = await Promise.all(proofPaths(store).map(intactProof));
    expect([proofs.length, new Set(proofs.map((proof) => stepsOf(proof)[0])).size]).toEqual([12, 12]);
  });
});

describe("watch", () => {
  thorough("seals a backlog as logged and what it saw as receipted, waiting for a running call", async () => {
    const { home, log, watch, archive } = machine();
    const team = join(home, "team");
    append(log, ...claude.pair("old"));
    // Still fresh when the watcher first looks, however long it takes to start.
    utimesSync(log, new Date(), new Date(Date.now() + 60_000));
    const watcher = await watch("0.5", "--out", team);
    await until(() => proofPaths(team).length === 1);
    append(log, claude.call("slow", {}, "Agent"));
    append(join(log, "../s1/subagents/agent-a.jsonl"), ...claude.pair("sub", { isSidechain: true, agentId: "a" }));
    await sleep(1500);
    append(log, claude.result("slow"));
    await until(() => proofPaths(team).length === 2);
    expect((await watcher.stop()).status).toBe(0);
    const proofs = await stretchesIn(team);
    expect(proofs.map(stepsOf)).toEqual([
      ["old", "old ok"],
      ["slow", "sub", "sub ok", "slow ok"],
    ]);
    expect(proofs.map(({ context }) => `${context.capture} ${context.ended_by}`)).toEqual([
      "logged idle",
      "receipted idle",
    ]);
    expect(proofs[1].trace[2].parent_call_id).toBe("slow");
    expect(archive("--out", team).stdout).toBe("");
  });

  thorough("after kills and a restart, every event is in exactly one proof", async () => {
    const { log, store, watch, journalled } = machine();
    for (const [id, signal] of [
      ["a", "SIGKILL"],
      ["b", "SIGKILL"],
      ["c", "SIGINT"],
    ]) {
      const watcher = await watch("60");
      append(log, ...claude.pair(id));
      await journalled(`"call_id":"${id}"`);
      await watcher.stop(signal);
      append(log, ...claude.pair(`after-${id}`));
    }
    await (await watch("60")).stop();
    const proofs = await stretchesIn(store);
    expect(proofs.map(({ header }) => header.status)).toEqual(["running", "running", "completed", "completed"]);
    expect(proofs.flatMap(stepsOf)).toEqual(
      ["a", "after-a", "b", "after-b", "c", "after-c"].flatMap((id) => [id, `${id} ok`]),
    );
  });

  test("a session that began just before it was stopped is sealed", async () => {
    const { log, store, watch } = machine();
    const watcher = await watch("60");
    append(log, ...claude.pair("a"));
    await watcher.stop();
    expect((await stretchesIn(store)).map(stepsOf)).toEqual([["a", "a ok"]]);
  });

  thorough("a rollout that Codex archives while it is followed is not sealed again", async () => {
    const { home, store, watch, journalled, archive } = machine();
    const [log, moved] = ["sessions", "archived_sessions"].map((name) => join(home, ".codex", name, "rollout-a.jsonl"));
    const watcher = await watch("60");
    cpSync(fixture("logs/codex.jsonl"), log);
    await journalled("tool_result");
    mkdirSync(join(moved, ".."));
    renameSync(log, moved);
    await watcher.stop();
    expect([archive().stdout, proofPaths(store).length]).toEqual(["", 1]);
  });

  test.each([
    ["cut", (log) => writeFileSync(log, "")],
    ["rewritten", (log) => writeFileSync(log, readFileSync(log, "utf8").replace("Read", "Look"), { flag: "r+" })],
    ["removed", (log) => renameSync(log, `${log}.gone`)],
  ])("a log that is %s under it keeps its events, and loses its grade", async (change, damage) => {
    const { log, store, watch, journalled } = machine();
    const watcher = await watch("60");
    append(log, ...claude.pair("a"), ...claude.pair("b"));
    await journalled('"call_id":"b"');
    damage(log);
    await watcher.stop();
    const [proof] = await stretchesIn(store);
    expect(proof.context.capture).toBe("logged");
    expect(proof.trace.find(({ type }) => type === "log_changed").content.change).toBe(change);
    expect(stepsOf(proof).slice(0, 4)).toEqual(["a", "a ok", "b", "b ok"]);
  });
});

describeIf(spawnSync("zstd", ["-V"]).status === 0, "zstd", "compressed logs", () => {
  thorough("archives a compressed rollout, and seals nothing twice when Codex packs, unpacks and goes on", async () => {
    const { home, store, archive } = machine();
    const log = append(join(home, ".codex/sessions/2026/03/10/rollout-a.jsonl"));
    const lines = readFileSync(fixture("logs/codex.jsonl"), "utf8").split(/(?<=\n)/);
    const half = Math.floor(lines.length / 2);
    const calls = async (folder) =>
      (await Promise.all(proofPaths(folder).map(intactProof)))
        .flatMap(({ trace }) => trace.filter(({ type }) => type === "tool_called" || type === "log_changed"))
        .map(({ call_id }) => call_id)
        .sort();
    const pack = (text) => {
      writeFileSync(`${log}.zst`, execFileSync("zstd", { input: text }));
      rmSync(log, { force: true });
    };

    pack(lines.slice(0, half).join(""));
    expect(archive().stderr).toContain("1 new proof");
    expect(archive().stderr).toContain("0 new proofs");
    rmSync(`${log}.zst`);
    writeFileSync(log, lines.join(""));
    expect(archive().stderr).toContain("1 new proof");
    pack(lines.join(""));
    expect(archive()).toMatchObject({ status: 0, stderr: expect.stringContaining("0 new proofs") });

    const [plain, piped] = [scratch(), scratch()];
    run("runproof", ["import", "--out", plain, fixture("logs/codex.jsonl")]);
    run("runproof", ["import", "--out", piped, "-"], { input: readFileSync(`${log}.zst`) });
    expect((await calls(plain)).length).toBeGreaterThan(1);
    expect(await calls(store)).toEqual(await calls(plain));
    expect(await calls(piped)).toEqual(await calls(plain));
    expect(run("runproof", ["verify", "--any-signer", "--log", `${log}.zst`, proofPaths(piped)[0]]).status).toBe(0);

    writeFileSync(`${log}.zst`, readFileSync(`${log}.zst`).subarray(0, -9));
    expect(run("runproof", ["import", `${log}.zst`])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/cut off/),
    });
  });
});
