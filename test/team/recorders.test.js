// A push in the middle of a session: with `run`, with `watch`, and with no recorder.
import { generateKeyPairSync } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { jsonl, start } from "../support/cli.js";
import { dataOf, lines, onBranch, proofsOf, statementsOf } from "../support/local-runs.js";
import { thorough, variants } from "../support/thorough.js";

const POLICY = "statements: required\ncommands: {deny: [uname]}\n";
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });
const isRecording = (person) => readdirSync(join(dataOf(person), "state")).some((name) => name.endsWith(".live"));
const eventsOf = (file) => JSON.parse(readFileSync(file, "utf8")).trace;

/** `runproof run` around a command that only waits, while the test plays the agent. */
async function record(person, log, flags = [], env = {}) {
  const args = ["run", "--session", log, ...flags, "--", "cat"];
  const child = start("runproof", args, { cwd: person.clone, env: { ...person.env, ...env } });
  await eventually(() => expect(isRecording(person)).toBe(true));
  child.end = async () => {
    child.stdin.end();
    expect((await child.done).status).toBe(0);
  };
  return child;
}

/** A session that has written nothing yet. */
function newSession(person) {
  const session = person.session();
  writeFileSync(session.log, "");
  return session;
}

thorough("under `run`, a push states the calls so far, and the finished proof bears that out", async () => {
  const ann = onBranch(POLICY);
  const session = newSession(ann);
  session.log = join(ann.home, "unusual.jsonl");
  const out = join(ann.home, "run.json");
  const recorder = await record(ann, session.log, ["--out", out]);
  session.ask("Go").write("a.js", lines("a")).bash("uname").bash("git add -A; git commit -qm A; runproof push");

  const [{ commits, sessions, unread_logs }] = statementsOf(ann);
  const [{ runs, findings }] = sessions;
  expect([commits[0].added.agent, unread_logs, runs.length, findings.length]).toEqual([3, 0, 1, 1]);
  expect(runs[0]).toMatchObject({ grade: "receipted", counts: { calls: 3 } });
  expect(runs[0].proof_hash).toBeUndefined();

  // As after Ctrl-Z: the recorder cannot answer, and need not.
  session.write("b.js", lines("b"));
  ann.commit("B");
  await eventually(() => expect(ann.json("log HEAD^!")[0].runs).toHaveLength(1));
  recorder.kill("SIGSTOP");
  expect(ann.json("log HEAD^!")[0].runs[0].added).toBe(3);
  recorder.kill("SIGCONT");

  await recorder.end();
  expect(eventsOf(out)[runs[0].counts.events - 1].entry_hash).toBe(runs[0].entry_hash);
  ann.sh("runproof statement HEAD^ --out ../early.json");
  expect(ann.json(`verify ../early.json ${out}`)[0]).toMatchObject({
    errors: [],
    recomputed: { runs: 1, sessions: 1, commits: 1 },
  });
  ann.sh("runproof push");
  expect(statementsOf(ann).at(-1).sessions[0].runs).toMatchObject([
    { run_id: runs[0].run_id, proof_hash: JSON.parse(readFileSync(out, "utf8")).commitments.proof_hash },
  ]);
  expect([proofsOf(ann).length, isRecording(ann), readdirSync(join(dataOf(ann), "state/snapshots"))]).toEqual([
    1,
    false,
    [],
  ]);
});

thorough("under `watch --out`, a push has the earlier stretches too, and seals nothing again", async () => {
  const ann = onBranch(POLICY);
  const out = `${ann.home}/archive/`;
  const session = ann.session().write("a.js", lines("a"));
  ann.sh(`runproof import --all --out ${out}`);
  const watcher = start("runproof", ["watch", "--out", out], { env: ann.env });
  session.write("b.js", lines("b"));
  await eventually(() => expect(isRecording(ann)).toBe(true));
  session.write("c.js", lines("c")).bash("git add -A; git commit -qm A; runproof push");

  const [{ commits, sessions, unread_logs }] = statementsOf(ann);
  expect([commits[0].added.agent, unread_logs, sessions[0].findings]).toEqual([9, 0, []]);
  expect(sessions[0].runs.map((run) => [run.counts.calls, "proof_hash" in run])).toEqual([
    [1, true],
    [3, false],
  ]);
  watcher.kill("SIGTERM");
  await watcher.done;
  expect(
    ann
      .json("log HEAD^!")[0]
      .runs.map(({ added }) => added)
      .sort(),
  ).toEqual([3, 6]);
  expect([proofsOf(ann), readdirSync(out).length]).toEqual([[], 2]);
});

test("a session that began before `run` is credited whole", async () => {
  const ann = onBranch(POLICY);
  const session = ann.session().write("a.js", lines("a"));
  const recorder = await record(ann, session.log);
  session.write("b.js", lines("b")).bash("git add -A; git commit -qm A; runproof push");
  expect(statementsOf(ann)[0].commits[0].added.agent).toBe(6);
  await recorder.end();
});

test("a key that is hidden from the agent makes a loud gap", async () => {
  const ann = onBranch(POLICY);
  const session = newSession(ann);
  const RUNPROOF_SIGNING_KEY = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  const recorder = await record(ann, session.log, [], { RUNPROOF_SIGNING_KEY });
  session.ask("Go").write("a.js", lines("a")).bash("git add -A; git commit -qm A; runproof push");
  expect(session.said).toContain("hides RUNPROOF_SIGNING_KEY from the agent");
  expect([statementsOf(ann)[0].unread_logs, proofsOf(ann)]).toEqual([1, []]);

  await recorder.end();
  expect(ann.json("push").unread[0].reason).toContain("a key that is not trusted here");
  ann.sh("runproof push", { env: { ...ann.env, RUNPROOF_SIGNING_KEY } });
  expect(statementsOf(ann).at(-1)).toMatchObject({ unread_logs: 0, commits: [{ added: { agent: 3 } }] });
});

thorough("with no recorder, a call that spans two proofs leaves no rule undecided, even in a sub-agent", () => {
  const ann = onBranch(POLICY);
  const session = ann.session().write("a.js", lines("a")).bash("git add -A; git commit -qm A; runproof push");
  session.call("Agent", { prompt: "Go on" }, () => {
    const helper = newSession(ann);
    helper.log = session.log.replace(".jsonl", "/subagents/agent-a1.jsonl");
    mkdirSync(join(helper.log, ".."), { recursive: true });
    const call = JSON.parse(readFileSync(session.log, "utf8").trim().split("\n").at(-1)).message.content[1];
    writeFileSync(helper.log.replace(".jsonl", ".meta.json"), JSON.stringify({ toolUseId: call.id }));
    Object.assign(helper, { id: session.id, fields: { isSidechain: true, agentId: "a1" } });
    helper.ask("Go on").write("b.js", lines("b")).bash("git add -A; git commit -qm B; runproof push");
    // Only the sub-agent's log grows.
    helper.write("c.js", lines("c")).bash("git add -A; git commit -qm C; runproof push");
  });
  ann.sh("runproof push");
  const statements = statementsOf(ann);
  expect(statements.flatMap(({ sessions }) => sessions.flatMap(({ findings }) => findings))).toEqual([]);
  expect(statements.map(({ sessions }) => sessions.map(({ runs }) => runs.length))).toEqual([[1], [2], [3], [4]]);
  expect(statements.at(-1).commits.map(({ added }) => added.agent)).toEqual([3, 3, 3]);
  expect(ann.json("gate --base origin/main").passed).toBe(true);
});

thorough("an agent that names its session is given time to log the call that pushes", async () => {
  const ann = onBranch(POLICY);
  const session = ann.session();
  const before = readFileSync(session.log);
  session.bash(`cat > a.js <<EOF\n${lines("a")}EOF\ngit add -A; git commit -qm A`);
  const [call] = readFileSync(session.log, "utf8").slice(before.length).split("\n");
  writeFileSync(session.log, before);

  const push = start("runproof", ["push"], { cwd: ann.clone, env: { ...ann.env, AGENT_SESSION_ID: session.id } });
  await eventually(() => expect(existsSync(join(dataOf(ann), "proofs")) && proofsOf(ann).length).toBe(1));
  appendFileSync(session.log, jsonl([JSON.parse(call)]));
  await push.done;
  expect(statementsOf(ann)[0].commits[0].added.agent).toBe(3);
});

test.each(variants(["run.json", "folder/"]))(
  "a run with --out %s is stated once, whatever becomes of that copy",
  async (name) => {
    const ann = onBranch(POLICY);
    const session = newSession(ann);
    const recorder = await record(ann, session.log, ["--out", `../out/${name}`]);
    session.write("a.js", lines("a")).bash("uname");
    await recorder.end();
    ann.commit("A");
    ann.sh("runproof status");
    const [stored, ...others] = proofsOf(ann);
    expect(others).toEqual([]);
    ann.sh(`copy=$(find ../out -type f); cmp $copy ${stored}; : >$copy; rm -r ../out`);

    ann.try("runproof push");
    expect(proofsOf(ann)).toEqual([stored]);
    expect(statementsOf(ann)).toMatchObject([
      { sessions: [{ runs: [{ grade: "receipted" }], findings: [{ rule: "commands" }] }] },
    ]);
  },
);
