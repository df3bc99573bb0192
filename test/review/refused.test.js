import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { importLog } from "runproof";
import { beforeEach, expect, test } from "vitest";
import { choose, verdictOf } from "../support/browser.js";
import { jsonl, run, scratch } from "../support/cli.js";
import { describePage } from "../support/page.js";
import { ownHome } from "../support/proofs.js";

beforeEach(() => void ownHome());

const REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected.";

/** A proof of commands, each with its result. */
async function proofWith(...calls) {
  const [log, out] = ["log.jsonl", "run.json"].map((name) => join(scratch(), name));
  const records = calls.flatMap(([command, result], call_id) => [
    { type: "tool_called", call_id, tool: "run_command", input: { command } },
    { type: "tool_result", call_id, status: "error", ...result },
  ]);
  writeFileSync(log, jsonl(records));
  await importLog(log, { out });
  return out;
}

const failedThenRefused = () =>
  proofWith(["npm test", { output: "1 failed", exit_code: 1 }], ["npm test -- -u", { output: REJECTED }]);

test("each agent's refusal is told from a failure", async () => {
  const refusals = [
    REJECTED,
    "Permission to use Bash with command cd a &&\nls has been denied.",
    "PreToolUse:Bash hook error: [guard.sh]: no",
    "<tool_use_error>Sibling tool call errored</tool_use_error>",
    "<tool_use_error>Cancelled: parallel tool call Bash(ls nope) errored</tool_use_error>",
    "<tool_use_error>File is in a directory that is denied by your permission settings.</tool_use_error>",
    "[execute_command for 'ls'] Result:\nThe user denied this operation.",
    "[Operation Cancelled] Reason: User denied execution.",
    'Qwen Code requires permission to use "run_shell_command", but that permission was declined.',
    "The user rejected permission to use this specific tool call.",
    "Permission denied and could not request permission from user",
    { rejected: { reason: "no" } },
    { denied: true, reason: "no" },
  ].map((output) => ({ output }));
  refusals.push({ output: "exec command rejected by user", exit_code: -1 });
  const failures = [
    { output: REJECTED, exit_code: 1 },
    { output: `It printed: ${REJECTED}` },
    { output: "Permission denied" },
    { output: "patch rejected: empty patch" },
    { output: "[Request interrupted by user for tool use]" },
  ];
  const proof = await proofWith(
    ...[...refusals, ...failures, { output: REJECTED, status: "ok" }].map((one) => ["ls", one]),
  );
  const { summary, timeline } = JSON.parse(run("runproof", ["show", "--json", proof]).stdout);
  expect(timeline.flatMap(({ outcome }) => (outcome ? `${outcome.status} ${outcome.refused}` : []))).toEqual([
    ...refusals.map(() => "error true"),
    ...failures.map(() => "error undefined"),
    "ok undefined",
  ]);
  // Statements sign this count, so it must stay what it was.
  expect(summary.counts).toMatchObject({ failures: refusals.length + failures.length, refusals: refusals.length });
});

test("show counts a refused call apart, and lets it hide no failed test", async () => {
  const { stdout } = run("runproof", ["show", await failedThenRefused()]);
  expect(stdout).toMatch(/⊘ .*npm test -- -u +\[refused\]/);
  expect(stdout).toMatch(/^Failures\n +2 +✗ exit 1 +npm test\n\nRefused\n +4 +⊘ refused +npm test -- -u\n/m);
  expect(stdout).toMatch(/^Failed +1 step failed\. 1 call was refused\.$/m);
  expect(stdout).toMatch(/^Checked +The last test command failed with exit code 1\./m);
  expect(stdout).toMatch(/^Did +2 calls, 2 commands, 1 failure, 1 call refused$/m);
  const alone = run("runproof", ["show", await proofWith(["npm test", { output: REJECTED }])]).stdout;
  expect(alone).toMatch(
    /^Failed +No failure is recorded\. 1 call was refused\.\nChecked +The last test command was refused/m,
  );
});

const CUT_OFF =
  "[Tool call interrupted: the session ended before this call's result was recorded, so its outcome is unknown.]";

test.each([
  ["Claude Code", CUT_OFF],
  [
    "Gemini CLI",
    { output: "It may have executed partially or completed", error: "Operation interrupted or cancelled." },
  ],
])("a call whose outcome %s does not know is no failure, but stays in the signed count", async (_, output) => {
  const proof = await proofWith(["npm test", { output }]);
  const { stdout } = run("runproof", ["show", proof]);
  expect(stdout).toMatch(/\? .*npm test +\[cut off\]/);
  expect(stdout).toMatch(/^Failed +No failure is recorded\. The outcome is unknown for 1 call that was cut off\.$/m);
  expect(stdout).toMatch(/^Checked +The last test command was cut off, so it is unknown whether it passed\./m);
  expect(stdout).not.toMatch(/✗|^Failures/m);
  const { summary } = JSON.parse(run("runproof", ["show", "--json", proof]).stdout);
  expect(summary.counts).toMatchObject({ failures: 1, cutOff: 1, refusals: 0 });
});

describePage("a refused call", ({ open }) => {
  test("is drawn apart in the timeline, as is one that was cut off", async () => {
    const page = await open();
    const results = [{ status: "ok", exit_code: 0 }, { exit_code: 1 }, { output: REJECTED }, { output: CUT_OFF }];
    await choose(page, await proofWith(...results.map((result) => ["ls", result])));
    await verdictOf(page);
    await page.locator(".lane a").first().waitFor();
    const looks = await page
      .locator(".lane a")
      .evaluateAll((bars) => bars.map((bar) => getComputedStyle(bar).background));
    expect(new Set(looks).size).toBe(4);
    expect(await page.textContent(".key-to-colours")).toBe("CommandsFailedRefusedCut off");
    expect(await page.innerText('[data-seq="8"] .head .badge')).toBe("cut off");
  });

  test("has its own mark, count and filter", async () => {
    const page = await open();
    await choose(page, await failedThenRefused());
    await verdictOf(page);
    expect(await page.innerText("[data-question=Failed] p")).toBe("1 step failed. 1 call was refused.");
    expect(await page.innerText('[data-seq="4"] .head .badge')).toBe("refused");
    expect(await page.innerText(".toolbar .chips")).toMatch(/Failed\s+1\s+Refused\s+1/);
    await page.click(".toolbar .chips button:has-text('Refused')");
    await expect
      .poll(() => page.locator(".step:visible").evaluateAll((all) => all.map((one) => one.dataset.seq)))
      .toEqual(["4"]);
  });
});
