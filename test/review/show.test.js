import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cleanEnv, fixture, jsonl, run, scratch } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { details, PNG, parallelAgents, THREADED } from "../support/told-run.js";

function stored(log) {
  const env = { HOME: scratch() };
  const runproof = (...args) => run("runproof", args, { env });
  const path = typeof log === "string" ? log : join(env.HOME, "log.jsonl");
  if (path !== log) writeFileSync(path, jsonl(log));
  expect(runproof("import", path).status).toBe(0);
  return { runproof, json: (...args) => JSON.parse(runproof(...args, "--json").stdout) };
}

const called = (call_id, tool, input) => ({ type: "tool_called", call_id, tool, input });
const result = (call_id, output, exit_code) => ({ type: "tool_result", call_id, output, exit_code });

test("a run is found by its id, and nothing of it is shown once it is changed", () => {
  const { runproof, json } = stored(fixture("logs/codex-code-mode.jsonl"));
  const [{ file, header }] = json("list");
  const { summary, timeline } = json("show", header.run_id.slice(0, 10), "--failures");
  expect(summary.counts).toMatchObject({ calls: 3, commands: 3, failures: 2, unfinished: 0 });
  expect(timeline.map(({ depth, outcome }) => [depth, outcome.exitCode])).toEqual([
    [1, 3],
    [1, 1],
  ]);
  writeFileSync(file, readFileSync(file, "utf8").replace('"Done."', '"Fine."'));
  for (const args of [["show"], ["show", "--json"], ["list"], ["list", "--json"]]) {
    const { status, stdout } = runproof(...args);
    expect([status, /missing\.txt|completed/.test(stdout)]).toEqual([1, false]);
  }
});

test("hostile strings stay text", () => {
  const hostile = "\x1b[2J\r\nFAILED\n\x9b\u202e\u2028FAILED";
  const { runproof } = stored([
    called("1", hostile, hostile),
    result("1", hostile, 1),
    called("2", "Bash", { command: hostile }),
  ]);
  for (const flags of [[], ["--full"], ["--json"]]) {
    const { status, stdout } = runproof("show", ...flags);
    expect([status, stdout.includes("FAILED")]).toEqual([0, true]);
    expect(stdout).not.toMatch(/^FAILED|(?!\n)[\p{Cc}\u202e\u2028]/mu);
  }
});

test("a long run comes whole through the spool, with a late result as its own entry", () => {
  const calls = Array.from({ length: 1500 }, (_, id) => [called(id, "t", id), result(id, "x ".repeat(500))]);
  const { timeline } = stored([called("slow", "t", {}), ...calls.flat(), result("slow", "late")]).json(
    "show",
    "--tool",
    "t",
  );
  expect(timeline).toHaveLength(1502);
  expect([timeline[0].result, timeline.at(-1).answers]).toEqual(["later", 2]);
});

test("the context that Gemini injects is not shown as the user's", () => {
  const user = (id, text) => ({ id, type: "user", content: [{ text }] });
  const messages = [user("d04923d38bb0f6017037e74183378ef4", "Today's date is…")];
  const { timeline } = stored([{ projectHash: "p" }, { $set: { messages } }, user("1", "Fix it.")]).json("show");
  expect(timeline.filter(({ label }) => label === "user").map(({ text }) => text)).toEqual(["Fix it."]);
});

test("a slow Codex command that fails is one command and one failure", () => {
  const item = (payload) => ({ type: "response_item", payload });
  const call = (call_id, name, input) =>
    item({ type: "function_call", call_id, name, arguments: JSON.stringify(input) });
  const output = (call_id, state) =>
    item({
      type: "function_call_output",
      call_id,
      output: `Chunk ID: 1\nWall time: 1 seconds\nProcess ${state}\nOutput:\n`,
    });
  const end = { type: "exec_command_end", call_id: "a", process_id: "7", command: ["make"], exit_code: 2 };
  const { summary } = stored(
    [
      { type: "session_meta", payload: { id: "s", cwd: "/shop" } },
      call("a", "exec_command", { cmd: "make" }),
      output("a", "running with session ID 7"),
      call("b", "write_stdin", { session_id: 7, chars: "" }),
      { type: "event_msg", payload: end },
      output("b", "exited with code 2"),
    ].map((record) => ({ timestamp: "2026-03-10T08:00:00.000Z", ...record })),
  ).json("show");
  expect(summary.counts).toMatchObject({ calls: 2, commands: 1, failures: 1 });
  expect(summary.lists.failures).toMatchObject([{ text: "make", exitCode: 2 }]);
});

test.each([
  ["", ["a.js 1", "lib/a.js 0", "gone 0", "restored 0"]],
  ["lib", ["a.js 1", "lib/lib/a.js 0", "lib/gone 0", "lib/restored 0"]],
])("files that only git saw change are listed, and checks counted, in the folder %j", async (folder, expected) => {
  const cwd = join(scratch(), folder);
  const top = join(cwd, folder && "..");
  mkdirSync(join(cwd, "lib"), { recursive: true });
  const options = { cwd, env: cleanEnv(ownHome()) };
  const setUp = `git init -q ${top}; touch gone restored; git add .; git -c user.name=t -c user.email=t@t commit -qm t`;
  execFileSync("sh", ["-ec", `${setUp}; echo dirty >restored; touch untouched`], options);
  const [source, log] = [join(scratch(), "source"), join(scratch(), "log")];
  writeFileSync(source, jsonl([called("1", "Write", { file_path: "a.js", content: "" }), result("1", "")]));
  const agent = ["sh", "-c", `cp ${source} ${log}; touch a.js lib/a.js; rm gone; : >restored`];
  run("runproof", ["run", "--session", log, "--check", "true", "--check", "exit 3", "--", ...agent], options);
  const { lists } = JSON.parse(run("runproof", ["show", "--json"], options).stdout).summary;
  expect(lists.files.map(({ path, edits }) => `${path} ${edits}`).sort()).toEqual(expected.sort());
  expect(lists.checks).toMatchObject([{ status: "ok" }, { text: "exit 3", status: "error", exitCode: 3 }]);
  expect(run("runproof", ["show"], options).stdout).toMatch(/4 files changed, 1 check passed, 1 check FAILED/);
});

test("withheld content is marked where it was, and in the verdict", async () => {
  const env = ownHome();
  const { proof, path } = await proofOf((recording) => recording.tool("look", () => "private")("shown"));
  delete proof.trace[2].content;
  writeFileSync(path, JSON.stringify(proof));
  expect(run("runproof", ["show", "--full", path], { env })).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(/UNPROVEN.*look +shown +\[withheld\].*Withheld +the content of 1 event/s),
  });
});

test("an edit shows only what it changed, and every argument can be seen and searched", async () => {
  const env = ownHome();
  const { path } = await proofOf(details);
  const show = (...flags) => run("runproof", ["show", path, ...flags], { env }).stdout;
  const full = show("--full");
  expect(full.match(/┆ [-+].*/g)).toEqual(["┆ +the new line"]);
  expect(full.match(/(?<=^ +· ).*/gm)).toEqual(["replace_all: true", "glob: *.tsx", "dangerouslyDisableSandbox: true"]);
  const found = (text) => JSON.parse(show("--json", "--grep", text)).timeline.map(({ seq }) => seq);
  expect(["*.tsx", "Tests: 1 failed", "31m"].map(found)).toEqual([[4], [6], []]);
});

test("an argument is listed unless the step shows that very one", () => {
  const edits = [
    { old_string: "a", new_string: "b" },
    { old_string: "b", new_string: "c", replace_all: true },
  ];
  const { json } = stored([
    called("1", "MultiEdit", { file_path: "x", edits }),
    called("2", "Grep", { pattern: "x", glob: "x" }),
    called("3", "apply_patch", { input: "*** Add File: x\n+a\n", why: "one\nsandbox: on" }),
    called("4", "post", { content: [{ type: "text", text: "hi" }], to: "all" }),
  ]);
  const calls = json("show").timeline.filter(({ tool }) => tool);
  expect(calls.map((entry) => entry.arguments ?? entry.text)).toEqual([
    "edits[1].replace_all: true",
    "glob: x\npattern: x",
    "why: one\n  sandbox: on",
    expect.stringContaining('"to":"all"'),
  ]);
});

test("images are named, and saved only from a proof that holds", async () => {
  const env = ownHome();
  const { path, text } = await proofOf(details);
  const show = (...flags) => run("runproof", ["show", path, ...flags], { env });
  const { stdout, stderr } = show();
  expect(stdout.match(/▣.*/g)).toEqual(Array(2).fill(`▣ PNG image, ${PNG.length} bytes`));
  expect(stdout).toContain("data:image/svg+xml");
  expect(stderr).toMatch(/2 images.*--save-images/);
  const folder = join(scratch(), "images");
  expect(show("--save-images", folder).status).toBe(0);
  expect(readdirSync(folder)).toEqual(["event-10-1.png", "event-8-1.png"]);
  expect(readFileSync(join(folder, "event-10-1.png"))).toEqual(PNG);
  expect(show("--save-images", folder)).toMatchObject({ status: 2, stderr: expect.stringContaining("already exists") });
  writeFileSync(path, text.replace("input_image", "input_imago"));
  expect([show("--save-images", `${folder}2`).status, existsSync(`${folder}2`)]).toEqual([1, false]);
});

test("parallel sub-agents read as threads, and no person gave them their instructions", async () => {
  const env = ownHome();
  const { path } = await proofOf(parallelAgents);
  const { stdout } = run("runproof", ["show", path], { env });
  expect(
    stdout
      .match(/^ +\d+/gm)
      .slice(0, THREADED.length)
      .map(Number),
  ).toEqual(THREADED);
  expect(stdout.match(/\w+(?= +do [ab])/g)).toEqual(["parent", "parent"]);
});
