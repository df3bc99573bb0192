import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { exportRunProof, importLog, redactRunProof } from "runproof";
import { beforeEach, expect, test } from "vitest";
import { choose, verdictOf } from "../support/browser.js";
import { fixture, jsonl, run, scratch } from "../support/cli.js";
import { describePage } from "../support/page.js";
import { ownHome, proofOf } from "../support/proofs.js";

beforeEach(() => void ownHome());

let ids = 0;
const call = (tool, input, result) => [
  { type: "tool_called", call_id: `c${++ids}`, tool, input },
  ...(result ? [{ type: "tool_result", call_id: `c${ids}`, output: "…", ...result }] : []),
];
const ran = (command, exit_code) => call("run_command", { command }, { exit_code });
const wrote = (path) => call("write_file", { path, content: "text" }, {});
const asked = (text) => ({ type: "message", role: "user", text });

async function imported(log) {
  const out = join(scratch(), "run.json");
  await importLog(log, { out });
  return out;
}

function sealed(...records) {
  const log = join(scratch(), "log.jsonl");
  writeFileSync(log, jsonl(records.flat()));
  return imported(log);
}

async function without(path, selection) {
  const out = join(scratch(), "copy.json");
  await redactRunProof(readFileSync(path), { ...selection, out });
  return out;
}

const shown = (path) =>
  Object.fromEntries(
    [...run("runproof", ["show", path]).stdout.matchAll(/^(Asked|Changed|Failed|Checked|Lacks) +(.*)/gm)].map((line) =>
      line.slice(1),
    ),
  );

test.each([
  [
    "The last test command passed. (event 4: cd web && CI=1 npx vitest run)",
    ran("pytest", 1),
    ran("cd web && CI=1 npx vitest run", 0),
    ran("echo npm test; npx eslint .; pytest --version; test -f test.sh", 0),
  ],
  ["exited 0, but the rest of the command could hide a failure", ran("make -C api test | tail -5", 0)],
  ["failed with exit code 2", ran("npm test", 0), ran(`cat > a <<E\n${"line\n".repeat(200)}E\nbash ./run-tests.sh`, 2)],
  ["has no exit code, so it is unknown", ran("go test ./...")],
  ["has no result, so it is unknown", call("run_command", { command: "pnpm --filter api test" })],
  ["No test is recognised in the run's 1 command.", ran("ls test", 0)],
  [
    "No test is recognised in the last 1,000 commands.",
    ran("npm test", 0),
    Array.from({ length: 1000 }, () => ran("ls", 0)).flat(),
  ],
])("what was checked: %s", async (words, ...records) => {
  expect(shown(await sealed(...records)).Checked).toContain(words);
});

test("an exit code of 0 is a pass only where a test ran and nothing could hide its failure", async () => {
  const forms = {
    passed: [
      "npm run test:unit 2>&1",
      "(cd api && uv run pytest -q > out.txt) && echo done",
      "cd api; timeout 60 python3 -m pytest # once | more\n",
      `bash -lc 'cargo test --all'`,
      "pnpm exec vitest run \\\n  --grep 'a|b'",
      "./gradlew :app:test",
      "node --test",
      "mise run test:integration -- -run Reset 2>&1",
      "deno task test",
    ],
    "could hide": [
      "npm test || true",
      "npm test; echo $?",
      "npm test\nls",
      "npm test &",
      "! npm test",
      "true || npm test",
      "echo $(npm test)",
      "if npm test; then ls; fi",
      `sh -c "npm test | tail"`,
    ],
    "No test": [
      "git commit -m 'Mend it; npm test passes'",
      "cat > a <<'E'\nnpm test\nE",
      "npm install jest",
      "cat test.js",
      "mise tasks info test",
    ],
  };
  for (const [words, commands] of Object.entries(forms)) {
    for (const command of commands) {
      const markdown = await Readable.from(
        exportRunProof(readFileSync(await sealed(ran(command, 0))), "markdown"),
      ).toArray();
      expect(/\*\*Checked\*\*.*/.exec(Buffer.concat(markdown))[0], command).toContain(words);
    }
  }
});

test("a pass is put in doubt by whatever may have changed files after it", async () => {
  const checked = async (...records) => {
    const markdown = await Readable.from(exportRunProof(readFileSync(await sealed(...records)), "markdown")).toArray();
    return /A later (\w+) may have changed files/.exec(Buffer.concat(markdown))?.[1];
  };
  const after = (...records) => checked(ran("npm test", 0), ...records);
  const changers = [
    "sed -i s/a/b/ a.js",
    "cat b >a.js",
    "ls && git checkout .",
    'echo "$(rm a.js)"',
    "cat <<E | sh\nls\nE",
    "find . -exec rm {} +",
    "command rm a.js",
    "eslint --fix .",
    "./build.sh",
  ];
  const readers = [
    "sed -n 1,5p a.js 2>/dev/null | grep 'a > b; rm c'",
    "npm run lint 2>&1",
    `git add . && git commit -m "$(cat <<'EOF'\nDon't (ever) rm\nEOF\n)"`,
  ];
  for (const command of changers) expect(await after(ran(command, 0)), command).toBe("command");
  for (const command of readers) expect(await after(ran(command, 0)), command).toBeUndefined();
  expect(await checked(ran("npm test && rm a.js", 0))).toBe("command");
  expect(await checked(ran("rm a.js", 0), ran("rm b.js && npm test", 0))).toBeUndefined();
  expect(await after(call("write_file", { path: "a", content: "" }))).toBe("edit");
  const denied = { status: "error", output: { denied: true } };
  expect(await after(call("run_command", { command: "rm a.js" }, denied))).toBeUndefined();
});

test("each kind of unknown outcome is named as its steps are, and none has a tick", async () => {
  const path = await sealed(ran("ls"), ran("pwd"), call("run_command", { command: "date" }));
  expect(shown(path).Failed).toBe(
    "No failure is recorded. The outcome is unknown for 1 call with no result and 2 commands with no exit code.",
  );
  expect(run("runproof", ["show", path]).stdout.match(/\? .*\[no exit code\]/g)).toHaveLength(2);
});

const noticed = (text) => ({ type: "message", role: "system", text });
const replied = (text) => ({ type: "message", role: "assistant", text });

test.each([
  [
    "The work began from this, which nobody typed: Follow the plan. (and 1 later prompt)",
    [noticed("Interrupted."), noticed("Follow the plan."), wrote("a"), noticed("Compacted."), asked("Commit it.")],
  ],
  ["The work began from this, which nobody typed: Follow the plan.", [noticed("Follow the plan."), replied("Done.")]],
  ["Mend it.", [noticed("Be brief."), asked("Mend it."), noticed("A hook ran."), wrote("a")]],
  ["Mend it.", [asked("/clear"), asked("/model opus"), noticed("Set the model."), asked("Mend it."), wrote("a")]],
  ["/review (and 1 later prompt)", [asked("/review"), replied("Fine."), asked("Mend it.")]],
  ["Unknown: the proof holds no prompt.", [wrote("a"), noticed("Compacted."), replied("Done.")]],
])("what was asked: %s", async (words, records) => {
  expect(shown(await sealed(...records)).Asked).toBe(words);
});

test("what was asked is the input's prompt, not its instructions or a message that steered the work", async () => {
  function steered(run) {
    run.message("assistant", "On it.");
    run.message("user", "Stop there.");
  }
  const { path } = await proofOf(steered, { input: { system: "Be brief.", prompt: "Refund it." } });
  expect(shown(path).Asked).toBe("Refund it. (and 1 later prompt)");
});

describePage("the first screen", ({ open }) => {
  test("has the run's tags and metadata, as text", async () => {
    const { path } = await proofOf(() => {}, { tags: ["prod"], metadata: { user: { id: "<b>u_42</b>" } } });
    const page = await open();
    await choose(page, path);
    await page.getByText("Tags: prod", { exact: true }).waitFor();
    expect(await page.locator(".run").textContent()).toContain("Metadata: user.id=<b>u_42</b>");
  });

  /** Each answer's text. Its sentences must be those that the command line prints. */
  async function answersIn(page, path) {
    await choose(page, path);
    await verdictOf(page);
    await page.locator(".answers").waitFor();
    const answers = await page.locator(".answers > div").evaluateAll((all) =>
      all.map((one) => [
        one.dataset.question,
        // biome-ignore lint/performance/useDomNodeTextContent: it is what a reader sees, without the folded rows
        one.querySelector("dd").innerText.replace(/\s+/g, " "),
        one.querySelector("dd > p")?.textContent ?? "",
      ]),
    );
    const printed = shown(path);
    for (const [question, , sentences] of answers) expect(printed[question].slice(0, sentences.length)).toBe(sentences);
    return Object.fromEntries(answers);
  }

  const LONG = `packages/${"a-long-folder/".repeat(12)}invoice.ts`;
  const work = () =>
    sealed(
      asked("Mend the <b>invoice</b> total."),
      ran("npm test", 1),
      wrote(LONG),
      ran("npm test -- invoice", 0),
      asked("Now note it."),
      wrote("NOTES.md"),
      call("run_command", { command: "git push" }),
    );

  test("says what was asked, changed, failed and checked, and what the proof lacks", async () => {
    const page = await open({ viewport: { width: 390, height: 800 } });
    expect(await answersIn(page, await work())).toEqual({
      Asked: "Mend the <b>invoice</b> total. Now note it.",
      Changed: expect.stringMatching(/^2 files\. packages.*invoice\.ts written NOTES\.md written$/),
      Failed: "1 step failed. The outcome is unknown for 1 call with no result. npm test exit 1",
      Checked: "The last test command passed. Files were edited after it. npm test -- invoice exit 0",
      Lacks: expect.stringMatching(/^Gaps in the record: 1 call with no result\. This is the agent's own log/),
    });

    const isWhole = (name) =>
      name.scrollWidth <= name.clientWidth &&
      name.getBoundingClientRect().right <= Math.min(innerWidth, name.parentElement.getBoundingClientRect().right + 1);
    expect(await page.locator(".answers").getByText("/invoice.ts").evaluate(isWhole)).toBe(true);
    await page.locator("[data-question=Checked] a").click();
    expect(await page.textContent(".step:focus")).toContain("npm test -- invoice");
  });

  test("what is withheld or unknown never reads as none", async () => {
    const [page, path] = [await open(), await work()];
    expect(await answersIn(page, await without(path, { all: true }))).toMatchObject({
      Asked: expect.stringMatching(/^The request is withheld\./),
      Changed: "Unknown: the content of 5 calls is withheld.",
      Failed: expect.stringMatching(/^1 step failed\..* run_command withheld exit 1$/),
      Checked: "It is unknown whether the agent ran tests: calls are withheld.",
      Lacks: expect.stringMatching(/^Withheld: the content of \d+ events/),
    });
    expect(
      await answersIn(
        page,
        await without(path, {
          events: [
            [7, 7],
            [10, 10],
          ],
        }),
      ),
    ).toMatchObject({
      Changed: expect.stringMatching(/^At least 1 file: the content of 2 calls is withheld\./),
      Checked: expect.stringMatching(/failed with exit code 1\..*A later call is withheld/),
    });
    expect(await answersIn(page, await sealed(call("write_file", { path: "a", content: "" })))).toMatchObject({
      Asked: "Unknown: the proof holds no prompt.",
      Changed: "Unknown: 1 edit has no result.",
      Failed: "No failure is recorded. The outcome is unknown for 1 call with no result.",
    });
  });

  test("a filter counts commands and failures as the summary does, where a slow command is told twice", async () => {
    const log = join(scratch(), "rollout.jsonl");
    const record = (type, payload) => ({ timestamp: "2026-04-08T22:26:00.000Z", type, payload });
    const called = (call_id, name, input) =>
      record("response_item", { type: "function_call", call_id, name, arguments: JSON.stringify(input) });
    const answered = (call_id, state) =>
      record("response_item", {
        type: "function_call_output",
        call_id,
        output: `Chunk ID: 1\nWall time: 1.0 seconds\n${state}\nOutput:\n`,
      });
    const end = { call_id: "a", process_id: "7", command: ["sh", "-lc", "make"], aggregated_output: "", exit_code: 1 };
    writeFileSync(
      log,
      jsonl([
        record("session_meta", { id: "s", cwd: "/project", cli_version: "0.118.0" }),
        called("a", "exec_command", { cmd: "make" }),
        answered("a", "Process running with session ID 7"),
        called("b", "write_stdin", { session_id: 7, chars: "" }),
        record("event_msg", { type: "exec_command_end", ...end }),
        answered("b", "Process exited with code 1"),
      ]),
    );
    const page = await open();
    expect((await answersIn(page, await imported(log))).Failed).toBe("1 step failed. make exit 1");
    expect(await page.textContent(".figures")).toContain("Commands1Failures1");
    for (const name of ["Commands 1", "Failed 1"]) {
      await page.getByRole("button", { name, exact: true }).click();
      await page.getByText("2 matching steps").waitFor();
    }
  });

  test("the recorder's checks have a filter of their own, and are not among the commands", async () => {
    const page = await open();
    await page.getByRole("button", { name: "Try a sample" }).click();
    await page.getByRole("button", { name: "Checks 1" }).click();
    await page.getByText("1 matching step").waitFor();
    expect(await page.textContent(".figures")).toContain("Commands3");
    expect(await page.textContent(".toolbar")).toContain("Commands 3");
  });

  test("a hook is not counted as a call, a lone result is named, and a long duration keeps to a line", async () => {
    const log = join(scratch(), "session.jsonl");
    const record = (day, members) => ({
      sessionId: "s",
      uuid: `u${day}`,
      cwd: "/project",
      timestamp: `2026-01-${day}T00:00:00.000Z`,
      ...members,
    });
    const result = { type: "tool_result", tool_use_id: "lost", content: "No.", is_error: true };
    writeFileSync(
      log,
      jsonl([
        record(10, { type: "user", message: { role: "user", content: "Go on." } }),
        record(11, { type: "user", message: { role: "user", content: [result] } }),
        record(30, { type: "system", subtype: "stop_hook_summary", hookInfos: [{ command: "notify" }] }),
      ]),
    );
    const page = await open({ viewport: { width: 390, height: 800 } });
    expect((await answersIn(page, await imported(log))).Failed).toBe(
      "1 step failed. The outcome is unknown for 1 hook whose result is not logged. a result with no call failed",
    );
    const tiles = page.locator(".figures dd");
    expect(await tiles.first().textContent()).toBe("20 d 0 h");
    expect(new Set(await tiles.evaluateAll((all) => all.map((tile) => tile.offsetHeight))).size).toBe(1);
  });

  test("colour codes in a structured result are not shown, and split neither a search nor a pattern", async () => {
    const output = { log: "Tests: \x1b[31m1 failed\x1b[0m", source: String.raw`red = "\u001b[31m"` };
    const [page, path] = [await open(), await sealed(call("run_suite", {}, { output }))];
    await answersIn(page, path);
    await page.getByPlaceholder("Search the run").fill("Tests: 1 failed");
    await page.getByText("1 matching step").waitFor();
    await page.locator(".step mark").waitFor();
    expect(await page.textContent(".step")).toContain(JSON.stringify({ ...output, log: "Tests: 1 failed" }));
    expect(readFileSync(await without(path, { patterns: [/Tests: 1 failed/] }), "utf8")).not.toContain("1 failed");
  });

  test("says that a call has no name and no arguments", async () => {
    const page = await open();
    const { Lacks } = await answersIn(page, await sealed(call(null, null, {})));
    expect(Lacks).toContain("1 call with no name, 1 call with no arguments recorded");
    await page.locator(".step", { hasText: /\(no name\).*\(no arguments recorded\)/ }).waitFor();
  });

  test("says of real agents' logs what the command line says", async () => {
    const page = await open();
    for (const log of ["claude-code.jsonl", "codex-code-mode.jsonl"]) {
      const path = await imported(fixture("logs", log));
      const prompt = JSON.parse(readFileSync(path)).trace.find(({ role }) => role === "user");
      expect((await answersIn(page, path)).Asked).toContain(prompt.content.text);
    }
  });
});
