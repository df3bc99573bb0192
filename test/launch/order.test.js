// Several logs of one run. The agent here only waits, and the test writes the sessions in its folder.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SessionEvents } from "../../src/capture/logs/session-events.ts";
import { LogFiles } from "../../src/capture/sessions/log-files.ts";
import { journalledIn } from "../faults/killing.js";
import { seed } from "../faults/scale.js";
import { jsonl, scratch, start } from "../support/cli.js";
import { openCodeDatabase } from "../support/databases.js";
import { append, claude, intactProof } from "../support/sessions.js";

const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 10 });

/** For each way to keep a session: how to begin one, which gives how to make a call, which gives how to end that. */
const KEEPERS = {
  pi: (home) => (id) => {
    const write = (record) =>
      append(join(home, `.pi/agent/sessions/project/${id}.jsonl`), { timestamp: new Date().toISOString(), ...record });
    const say = (message) => write({ type: "message", message });
    write({ type: "session", id, cwd: home });
    return (command) => {
      say({ role: "assistant", content: [{ type: "toolCall", id: command, name: "bash", arguments: { command } }] });
      return () => say({ role: "toolResult", toolCallId: command, toolName: "bash", content: [] });
    };
  },
  opencode(home) {
    const db = openCodeDatabase(home);
    onTestFinished(db.close);
    return (id) => {
      const session = db.session(id, { cwd: home });
      return (command) => session.call("bash", { command });
    };
  },
  cline: (home) => (id) => {
    const [folder, messages] = [join(home, ".cline/data/sessions", id), []];
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${id}.json`), JSON.stringify({ session_id: id, cwd: home }));
    function say(role, block) {
      messages.push({ id: `m${messages.length}`, role, content: [block], ts: Date.now() });
      const document = { version: 1, updated_at: new Date().toISOString(), agent: "lead", sessionId: id, messages };
      writeFileSync(join(folder, `${id}.messages.json`), JSON.stringify(document));
    }
    return (command) => {
      say("assistant", { type: "tool_use", id: command, name: "bash", input: { command } });
      return () => say("user", { type: "tool_result", tool_use_id: command, content: "" });
    };
  },
};

async function recording(agent) {
  const home = realpathSync(scratch());
  const [program, state, out] = [agent, "state", "proof.json"].map((name) => join(home, name));
  const begin = KEEPERS[agent](home);
  writeFileSync(program, "#!/bin/sh\ntouch began; read line; touch ended\n", { mode: 0o755 });
  const env = { HOME: home, RUNPROOF_HOME: state };
  const recorder = start("runproof", ["run", "--out", out, "--", program], { cwd: home, env });
  await until(() => existsSync(join(home, "began")));
  const written = [];
  /** No two records have the same time, for then either order would be right. */
  async function step(name, write) {
    await sleep(8);
    written.push(name);
    return write();
  }
  return {
    recorder,
    session(id) {
      const call = begin(id);
      return async (command) => {
        const end = await step(command, () => call(command));
        return () => step(`${command} ended`, end);
      };
    },
    caughtUp: () => until(() => journalledIn(state).length === written.length),
    async endAgent() {
      recorder.stdin.end();
      await until(() => existsSync(join(home, "ended")));
    },
    async expectWrittenOrder() {
      const { status, stderr } = await recorder.done;
      expect(status, stderr).toBe(0);
      const { trace } = await intactProof(out);
      const steps = trace.filter(({ type }) => type.startsWith("tool_"));
      const nameOf = ({ call_seq, content }) =>
        call_seq ? `${nameOf(trace[call_seq - 1])} ended` : content.input.command;
      expect(steps.map(nameOf)).toEqual(written);
    },
  };
}

describe.each(Object.keys(KEEPERS))("sessions of %s", (agent) => {
  test("are recorded in the order of their writing, however much one poll finds", async () => {
    const run = await recording(agent);
    const parent = run.session("parent");
    const endFirst = await parent("start a child");
    const child = run.session("child");
    const endWork = await child("work");
    await run.caughtUp();

    // A recorder that is stopped finds at one look what several logs gained, and logs that it did not know.
    run.recorder.kill("SIGSTOP");
    await endWork();
    await endFirst();
    const endSecond = await parent("start another");
    await (await run.session("another")("more work"))();
    await endSecond();
    run.recorder.kill("SIGCONT");
    await run.caughtUp();

    run.recorder.kill("SIGSTOP");
    const endLast = await parent("resume the child");
    await (await child("last work"))();
    await endLast();
    await run.endAgent();
    run.recorder.kill("SIGCONT");
    await run.expectWrittenOrder();
  });
});

test("logs that are begun and written while they are being read keep their order", async () => {
  const run = await recording("pi");
  const sessions = [];
  for (const [index, which] of fc.sample(fc.nat(7), { seed, numRuns: 30 }).entries()) {
    sessions[which] ??= run.session(`s${which}`);
    await (await sessions[which](`c${index}`))();
  }
  await run.endAgent();
  await run.expectWrittenOrder();
});

test("a sub-agent's last line comes before its parent's next, though both are written during a reading", async () => {
  const main = append(claude.log(scratch()), claude.call("spawn", {}, "Agent"));
  const sub = append(main.replace(".jsonl", "/subagents/agent-a.jsonl"), claude.call("work", { isSidechain: true }));
  const results = [];
  const events = new SessionEvents({ event: ({ type, call_id }) => type === "tool_result" && results.push(call_id) });
  let meanwhile;
  const through = (chunks) => meanwhile?.() ?? chunks;
  const reader = new LogFiles(main).open(events, { live: true, through });
  await reader.read("whole");

  append(main, claude.call("other"));
  meanwhile = () => {
    meanwhile = undefined;
    append(sub, claude.result("work", { isSidechain: true, timestamp: new Date(Date.now() - 1).toISOString() }));
    append(main, claude.result("spawn"));
  };
  await reader.read("whole");
  await reader.read("whole");
  expect(results).toEqual(["work", "spawn"]);
});

test("a log that is begun afresh just after its earlier part was checked is read whole, and that is noted", async () => {
  const call = (call_id) => ({ type: "tool_called", call_id, tool: "t", input: "" });
  const log = append(join(scratch(), "log"), call("old"));
  const before = readFileSync(log);
  const cursor = { [log]: { bytes: before.length, sha256: createHash("sha256").update(before).digest("hex") } };
  const seen = [];
  function through(chunks) {
    if (seen.length === 0) writeFileSync(log, jsonl([call("one"), call("two")]));
    return chunks;
  }
  const events = new SessionEvents({ event: ({ call_id }) => seen.push(call_id) });
  const onChange = (_, change) => seen.push(change);
  await new LogFiles(log).open(events, { cursor, live: true, through, onChange }).read("whole");
  expect(seen).toEqual(["rewritten", "one", "two"]);
});
