import { copyFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { fixture, readJsonl, run, scratch, start } from "../support/cli.js";
import { record } from "../support/receipts.js";
import { append, intactProof, proofPaths, stepsOf } from "../support/sessions.js";
import { thorough } from "../support/thorough.js";

const recordsOf = (name) => readJsonl(fixture("logs", name));
const said = ({ trace }) => trace.filter(({ type, text }) => type === "message" && text).map(({ role }) => role);
const callsOf = ({ trace }) => trace.filter(({ type }) => type === "tool_called");

/** Seals one proof in a home of its own, and gives it with what `verify` makes of it. */
async function sealed(args, home = scratch()) {
  const [out, env] = [scratch(), { HOME: home }];
  expect(run("runproof", ["import", ...args, "--out", out], { env })).toMatchObject({ status: 0 });
  const paths = proofPaths(out);
  expect(paths).toHaveLength(1);
  const { summary } = JSON.parse(run("runproof", ["verify", "--json", paths[0]], { env }).stdout);
  const proof = await intactProof(paths[0]);
  return { ...proof, ...summary, trace: proof.trace.map((event) => ({ ...event, ...event.content })) };
}

function place(name, path) {
  mkdirSync(dirname(path), { recursive: true });
  copyFileSync(fixture("logs", name), path);
}

describe("Cursor", () => {
  test("a transcript is archived with its sub-agents, and no call is said to have succeeded", async () => {
    const home = scratch();
    const folder = join(home, ".cursor/projects/home-dev-kiln/agent-transcripts/s1");
    place("cursor.jsonl", join(folder, "s1.jsonl"));
    append(
      join(folder, "subagents/s2.jsonl"),
      { role: "user", message: { content: [{ type: "text", text: "<user_query>\nTidy up.\n</user_query>" }] } },
      { role: "assistant", message: { content: [{ type: "tool_use", name: "Shell", input: { command: "rm x" } }] } },
    );
    const proof = await sealed(["--all"], home);
    expect(proof.header).toMatchObject({ runtime: "cursor", project: "home-dev-kiln" });
    expect(proof.counts).toMatchObject({ calls: 4, commands: 2, notLogged: 4, unfinished: 0, notUnderstood: 0 });
    expect(proof.trace.filter(({ type }) => type === "tool_result")).toEqual([]);
    expect(said(proof)).toEqual(["user", "assistant", "system", "assistant", "parent"]);
    expect(proof.trace.slice(1, 3)).toMatchObject([{ text: "Fix the kiln's timer." }, { text: "Looking." }]);
  });

  test("an older transcript, which leaves its calls out, does not pass for a run without any", async () => {
    const says = (role, text) => ({ role, message: { content: [{ type: "text", text }] } });
    const log = [says("user", "Fix it."), says("assistant", "Running the tests."), says("assistant", "Fixed.")];
    expect((await sealed([append(join(scratch(), "old.jsonl"), ...log)])).counts.notUnderstood).toBe(1);
  });

  test("the stream has results, exit codes, a sub-agent's steps and tokens", async () => {
    const proof = await sealed([fixture("logs/cursor-stream.jsonl")]);
    expect(stepsOf(proof)).toEqual(["c1", "c1 error", "c2", "c2 error", "c3", "c3/0", "c3/0 ok", "c3 ok"]);
    expect(proof.trace.flatMap(({ exit_code }) => exit_code ?? [])).toEqual([3, 0]);
    expect(proof.counts).toMatchObject({ commands: 2, subAgents: 1, filesChanged: 0, notUnderstood: 0 });
    expect(Object.values(proof.tokens)).toEqual([10, 20, 300, 40]);
    expect(said(proof)).toEqual(["user", "assistant", "assistant"]);
  });

  test("the `json` output has no calls in it, so its proof says that it lacks something", async () => {
    const proof = await sealed([append(join(scratch(), "out.json"), recordsOf("cursor-stream.jsonl").at(-1))]);
    expect(proof).toMatchObject({ outputs: { summary: "Not fixed." }, counts: { calls: 0, notUnderstood: 1 } });
    expect(proof.tokens.output_tokens).toBe(20);
  });
});

thorough("watch follows both agents' folders", async () => {
  const [home, out] = [scratch(), scratch()];
  const watcher = start("runproof", ["watch", "--idle", "1", "--out", out], { env: { HOME: home } });
  await vi.waitUntil(() => watcher.said.stderr.includes("watching"), { timeout: 60_000 });
  place("cursor.jsonl", join(home, ".cursor/projects/kiln/agent-transcripts/s1/s1.jsonl"));
  place("droid.jsonl", join(home, ".factory/sessions/kiln/s1.jsonl"));
  await vi.waitUntil(() => proofPaths(out).length === 2, { timeout: 60_000 }).finally(() => watcher.kill());
  await watcher.done;
  const proofs = await Promise.all(proofPaths(out).map(intactProof));
  const found = proofs.map((proof) => `${proof.header.runtime} ${callsOf(proof).length}`);
  expect(found.sort()).toEqual(["cursor 3", "droid 4"]);
});

describe("Droid", () => {
  test("a session is archived with its hooks, the person's commands and its sub-agents", async () => {
    const home = scratch();
    const [header] = recordsOf("droid.jsonl");
    const log = join(home, ".factory/sessions/-home-dev-kiln", `${header.id}.jsonl`);
    place("droid.jsonl", log);
    const says = (role, timestamp, block) => ({ type: "message", timestamp, message: { role, content: [block] } });
    append(log, says("assistant", "2027-01-02T08:01:00Z", { type: "tool_use", id: "t3", name: "Task", input: {} }));
    append(
      join(dirname(log), "child.jsonl"),
      { ...header, id: "child", callingSessionId: header.id, callingToolUseId: "t3" },
      says("user", "2027-01-02T08:01:01Z", { type: "text", text: "Tidy up." }),
      says("assistant", "2027-01-02T08:01:02Z", { type: "tool_use", id: "t4", name: "LS", input: {} }),
    );
    const proof = await sealed(["--all"], home);
    expect(proof.header).toMatchObject({ runtime: "droid", project: "kiln" });
    expect(callsOf(proof)).toMatchObject([
      { tool: "Execute" },
      { tool: "Edit" },
      { by: "hook", input: { command: "npm run lint" } },
      { by: "user", input: { command: "git status" } },
      { tool: "Task" },
      { tool: "LS", parent_call_id: "t3" },
    ]);
    expect(proof.trace.flatMap(({ exit_code }) => exit_code ?? [])).toEqual([3, 1, 0]);
    expect(proof.counts).toMatchObject({ commands: 3, filesChanged: 1, notUnderstood: 0 });
    expect(said(proof)).toEqual(["system", "user", "assistant", "parent"]);
  });

  test("the stream has exit codes and tokens", async () => {
    const proof = await sealed([fixture("logs/droid-stream.jsonl")]);
    expect(proof.trace.find(({ type }) => type === "tool_result")).toMatchObject({ status: "error", exit_code: 3 });
    expect(Object.values(proof.tokens)).toEqual([10, 20, 300, 40]);
  });
});

test.each(["cursor", "cursor-stream", "droid", "droid-stream"])("%s is not taken for its cousin", async (name) => {
  expect((await record(recordsOf(`${name}.jsonl`))).format).toBe(name);
});
