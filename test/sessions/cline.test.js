import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { journalledIn } from "../faults/killing.js";
import { fixture, readJsonl, run, scratch, start } from "../support/cli.js";
import { imported } from "../support/imported-by-cli.js";
import { stretchesIn } from "../support/sessions.js";

let clock = 1_790_000_000_000;
const message = (role, ...content) => ({ id: `m${++clock}`, role, content, ts: clock });
const text = (text) => ({ type: "text", text });
const calls = (id, name, input) => message("assistant", { type: "tool_use", id, name, input });
const answers = (id, content, rest) => message("user", { type: "tool_result", tool_use_id: id, content, ...rest });
const ran = (id, command) => [
  calls(id, "run_commands", { commands: [command] }),
  answers(id, [{ query: command, result: "", success: true }]),
];
const documentOf = (messages, rest) => ({
  version: 1,
  updated_at: new Date(++clock).toISOString(),
  agent: "lead",
  sessionId: "s1",
  messages,
  ...rest,
});

test.each([
  ["cline.jsonl", 400],
  ["cline-stream.jsonl", 400],
  ["cline-task.ndjson", 0],
])("%s is Cline's, whole", (name, input_tokens) => {
  const proof = imported(fixture("logs", name));
  expect(proof).toMatchObject({ header: { runtime: "cline" }, outcomes: ["error 3", "error -", "ok 0"] });
  const { counts, tokens } = proof.summary();
  expect(counts).toMatchObject({ calls: 3, commands: 2, unreadable: 0 });
  expect(tokens?.input_tokens ?? 0).toBe(input_tokens);
});

describe("run_commands", () => {
  test.each([
    [{ commands: ["ls", "rm -rf logs"] }],
    [{ commands: "rm -rf logs" }],
    [{ commands: ["ls", { command: "rm", args: ["-rf", "my logs"] }] }],
    [["rm -rf logs", "ls"]],
    [{ cmd: "rm -rf logs" }],
  ])("the gate sees each command of %j, even with no result", (input) => {
    const { status, stdout } = imported([documentOf([calls("c", "run_commands", input)])]).denying("rm");
    expect([status, stdout]).toEqual([1, expect.stringContaining("is denied")]);
  });

  test("each command has its own outcome, and the call counts once", () => {
    const proof = imported([
      documentOf([
        calls("c", "run_commands", { commands: ["false", "true", "serve"] }),
        answers("c", [
          { query: "false", result: "", error: "Command exited with code 1", success: false },
          { query: "true", result: "[Command exited with code 9]", success: true },
          { query: "serve", result: "[Command is still running. Output will continue in x]", success: true },
        ]),
      ]),
    ]);
    expect(proof.outcomes).toEqual(["error 1", "ok 0", "ok -", "error -"]);
    expect(proof.summary().counts).toMatchObject({ calls: 1, commands: 3, failures: 1 });
    expect(proof.denying("rm").status).toBe(0);
  });
});

test("a rejected edit is a failure and changes no file, and a notice is not the user's", () => {
  const proof = imported([
    documentOf([
      message("user", text('<user_input mode="act">Fix it.</user_input>')),
      calls("c", "editor", { path: "a.js", old_text: "x", new_text: "y" }),
      answers("c", JSON.stringify({ query: "edit:a.js", result: "", error: "text not found", success: false })),
      message("user", text("[SYSTEM] Go on.")),
    ]),
  ]);
  expect(proof.summary().counts).toMatchObject({ failures: 1, filesChanged: 0 });
  expect(proof.said).toEqual(["user: Fix it.", "system: [SYSTEM] Go on."]);
});

describe("the older extension's history", () => {
  const [opening] = readJsonl(fixture("logs", "cline-task.ndjson"));
  const history = (reply, ...results) => [
    [opening, message("assistant", text(reply)), message("user", ...results.map(text))],
  ];

  test("a call written as XML is read, and tags in its text are not calls", () => {
    const content = "<execute_command><command>rm x</command></execute_command>";
    const proof = imported(
      history(
        `I use <read_file> later.\n<write_to_file>\n<path>a.md</path>\n<content>\n${content}\n</content>\n</write_to_file>`,
        "[write_to_file for 'a.md'] Result:\nThe user denied this operation.\n<feedback>\nNo.\n</feedback>",
      ),
    );
    expect(proof.of("tool_called").map((call) => call.content.input)).toEqual([{ path: "a.md", content }]);
    expect(proof.outcomes).toEqual(["error -"]);
    expect(proof.said).toEqual(["user: Try things that fail.", "assistant: I use <read_file> later.", "user: No."]);
  });

  test("a call of a tool that is not known, and its result, are not understood", () => {
    const proof = imported(history("<run_it><what>rm x</what></run_it>", "[run_it for 'rm x'] Result:\nDone"));
    expect(proof.of("unreadable")).toMatchObject([{ cause: "not_understood" }, { cause: "not_understood" }]);
  });

  test("Roo Code's is refused by name", () => {
    const input = JSON.stringify([opening]).replace("ACT MODE", "<slug>code</slug>");
    expect(run("runproof", ["import", "-"], { input }).stderr).toContain("Roo Code");
  });
});

describe("a document that Cline writes again", () => {
  function session() {
    const HOME = scratch();
    const [folder, out] = [join(HOME, ".cline/data/sessions/s1"), join(HOME, "proofs")];
    const path = join(folder, "s1.messages.json");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "s1.json"), JSON.stringify({ cwd: "/home/dev/kiln" }));
    const write = (messages, rest, name = "s1") =>
      writeFileSync(join(folder, `${name}.messages.json`), JSON.stringify(documentOf(messages, rest), null, 2));
    async function archive() {
      expect(run("runproof", ["import", "--all", "--out", out], { env: { HOME } })).toMatchObject({ status: 0 });
      return (await stretchesIn(out)).map(storyOf);
    }
    return { HOME, out, path, write, archive };
  }
  const storyOf = ({ trace }) =>
    trace.flatMap(({ type, call_id }) => (type === "tool_called" ? call_id : type === "log_changed" ? "changed" : []));

  test("is archived in stretches, and only a change to an earlier message is a change", async () => {
    const { write, archive } = session();
    const [first, second] = [ran("a", "ls"), ran("b", "pwd")];
    write(first);
    expect(await archive()).toEqual([["a"]]);
    write([...first.map((one) => ({ ...one, metrics: {} })), ...second]);
    expect(await archive()).toEqual([["a"], ["b"]]);
    expect(await archive()).toHaveLength(2);
    write([...ran("c", "id"), ...second]);
    expect((await archive())[2]).toEqual(["changed", "c", "b"]);
  });

  test("is followed by watch, past a half-written state", async () => {
    const { HOME, out, path, write } = session();
    const watcher = start("runproof", ["watch", "--out", out], {
      env: { HOME, RUNPROOF_HOME: join(HOME, "runproof") },
    });
    await vi.waitUntil(() => watcher.said.stderr.includes("watching"), { timeout: 60_000 });
    const first = ran("a", "ls");
    write(first);
    await vi.waitUntil(() => journalledIn(join(HOME, "runproof")).includes("a ok"), { timeout: 60_000 });
    writeFileSync(path, '{\n  "version": 1,');
    write([...first, ...ran("b", "pwd")]);
    watcher.kill("SIGTERM");
    expect(await watcher.done).toMatchObject({ status: 0 });
    expect((await stretchesIn(out)).flatMap(storyOf)).toEqual(["a", "b"]);
  });

  test("gives run only what a resumed session gains", async () => {
    const { HOME, out, path, write } = session();
    const first = ran("a", "ls");
    write([...first, ...ran("b", "pwd").map((one) => ({ ...one, ts: Date.now() + 60_000 }))]);
    const [later, program] = [join(HOME, "later.json"), join(HOME, "cline")];
    renameSync(path, later);
    write(first);
    writeFileSync(program, `#!/bin/sh\ncp '${later}' '${path}'\n`, { mode: 0o755 });
    const args = ["run", "--out", `${out}/`, "--", program, "--id", "s1"];
    expect(run("runproof", args, { env: { HOME }, cwd: HOME })).toMatchObject({ status: 0 });
    expect((await stretchesIn(out)).map(storyOf)).toEqual([["b"]]);
  });

  test("is refused if it stays half written", () => {
    const { HOME, out, path } = session();
    writeFileSync(path, '{\n  "version": 1,');
    const { status, stderr } = run("runproof", ["import", "--all", "--out", out], { env: { HOME } });
    expect(status).not.toBe(0);
    expect(stderr).toContain("is not a whole JSON document");
  });

  test("is sealed with its folder, its digest and its own sub-agents, each under its call", () => {
    const { path, write } = session();
    const spawns = [calls("p", "spawn_agent", { task: "One." }), calls("q", "spawn_agent", { task: "Two." })];
    const child = (name, task, id, parent) =>
      write(
        [message("user", text(task)), ...ran(id, "ls")],
        { agent: "subagent", sessionId: `${parent}__${name}` },
        name,
      );
    child("agent_1", "Two.", "x", "s1");
    child("agent_2", "One.", "y", "s1");
    child("agent_3", "One.", "z", "another");
    write([...spawns, answers("p", "Done."), answers("q", "Done.")]);
    const proof = imported(path);
    expect(proof.header.project).toBe("kiln");
    const parents = proof.of("tool_called").map(({ call_id, parent_call_id }) => `${parent_call_id ?? ""}/${call_id}`);
    expect(parents).toEqual(["/p", "/q", "q/x", "p/y"]);
    expect(JSON.stringify(proof.trace)).toContain(createHash("sha256").update(readFileSync(path)).digest("hex"));
  });
});
