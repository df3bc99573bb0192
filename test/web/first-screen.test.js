import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { importLog } from "runproof";
import { expect, test } from "vitest";
import { add, verdictOf } from "../support/browser.js";
import { jsonl, scratch } from "../support/cli.js";
import { describePage } from "../support/page.js";
import { ownHome } from "../support/proofs.js";

/** Every answer has more than it shows unfolded. */
async function busyRun() {
  const [log, out] = ["log.jsonl", "run.json"].map((name) => join(scratch(), name));
  const call = (call_id, tool, input, result) => [
    { type: "tool_called", call_id, tool, input },
    { type: "tool_result", call_id, output: "…", ...result },
  ];
  const turns = [1, 2, 3, 4, 5].flatMap((n) => [
    { type: "message", role: "user", text: "Find out why the total is wrong, and mend it. ".repeat(30) },
    ...call(`test${n}`, "run_command", { command: "npm test" }, { exit_code: 1 }),
    ...call(`edit${n}`, "write_file", { path: `src/${n}.js`, content: "text" }),
    ...call(`push${n}`, "run_command", { command: "git push" }, { status: "error", output: "rejected by user" }),
  ]);
  writeFileSync(log, jsonl(turns));
  await importLog(log, { out });
  return out;
}

describePage("the first screen", ({ open }) => {
  test("has the verdict and all five answers on a laptop, and the answers before the key on a phone", async () => {
    ownHome();
    // What a browser's own bars leave of 1366 by 768.
    const page = await open({ viewport: { width: 1366, height: 650 } });
    await add(page, await busyRun());
    expect(await verdictOf(page)).toBe("unproven warn");
    const bottomOf = (selector) =>
      page.locator(selector).evaluate((one) => one.getBoundingClientRect().bottom + scrollY);
    for (const selector of [".banner", ".answers"]) expect(await bottomOf(selector), selector).toBeLessThan(650);

    await page.setViewportSize({ width: 390, height: 750 });
    const bottoms = [];
    for (const selector of [".banner", ".answers", "#key", ".toolbar"]) bottoms.push(await bottomOf(selector));
    expect(bottoms).toEqual(bottoms.toSorted((a, b) => a - b));
  });
});
