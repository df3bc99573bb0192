import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { importLog, redactRunProof } from "runproof";
import { expect, test } from "vitest";
import { choose, verdictOf } from "../support/browser.js";
import { jsonl, scratch } from "../support/cli.js";
import { describePage } from "../support/page.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";

async function sharing(page, path) {
  await choose(page, path);
  await verdictOf(page);
  await page.getByText("Share with content withheld").click();
  const share = page.locator(".share");
  const save = share.getByRole("link", { name: "Save the copy" });
  return {
    share,
    async preview(fields) {
      for (const [label, value] of Object.entries(fields)) await share.getByLabel(label, { exact: true }).fill(value);
      await expect.poll(() => save.count()).toBe(0);
      await share.getByRole("button", { name: "Preview" }).click();
      return share.locator("[aria-live] > *").innerText();
    },
    /** The saved copy, which is what the library writes for this selection. */
    async expectSaved(selection) {
      const [download] = await Promise.all([page.waitForEvent("download"), save.click()]);
      const out = join(scratch(), "expected.json");
      await redactRunProof(readFileSync(path), { ...selection, out });
      const saved = readFileSync(await download.path(), "utf8");
      expect(saved).toBe(readFileSync(out, "utf8"));
      return saved;
    },
  };
}

async function sealed(records) {
  const [log, out] = ["log.jsonl", "run.json"].map((name) => join(scratch(), name));
  writeFileSync(log, jsonl(records));
  await importLog(log, { out });
  return out;
}

const say = (role, text, parent_call_id) => ({ type: "message", role, text, parent_call_id });

describePage("sharing from the page", ({ open }) => {
  thorough("previews, points out repeats, and saves what the library writes", async () => {
    ownHome();
    const { path } = await proofOf(async (run) => {
      await run.tool("lookup", () => "<b>jane@example.org</b>")("Jane");
      await run.tool("mail", () => "sent")("jane@example.org");
      return { summary: "done" };
    });
    const { share, preview, expectSaved } = await sharing(await open(), path);

    expect(await preview({ Tools: "look" })).toContain("Its tools: lookup, mail");
    const shown = await preview({ Tools: "lookup" });
    expect(shown).toContain("<b>jane@example.org</b>");
    expect(shown).toContain('"jane@example.org", withheld in event 3, remains in event 4');
    await expectSaved({ tools: ["lookup"] });

    expect(await preview({ Tools: "", Pattern: "(" })).toContain("The pattern is not a regular expression");
    expect(await preview({ Events: "2", Pattern: "@example" })).not.toContain("remains");
    await expectSaved({ events: [[2, 5]] });

    await share.getByLabel("Everything").check();
    expect(await preview({ Events: "", Pattern: "" })).toContain("and the outputs");
    await expectSaved({ all: true });
  });

  test("a text takes its built-in copies with it, and every whole repeat is named", async () => {
    ownHome();
    const [task, answer, reply] = ["Audit the payroll export.", "Two salaries are wrong.", "I mended both rows."];
    const aside = "Keep this from the board.";
    const path = await sealed([
      say("user", aside),
      { type: "tool_called", call_id: "a", tool: "Agent", input: { prompt: task, suite: "integration" } },
      say("user", task, "a"),
      say("assistant", answer, "a"),
      { type: "tool_result", call_id: "a", output: [{ type: "text", text: answer }] },
      ...Array.from({ length: 12 }, () => say("user", `About the integration: ${aside}`)),
      say("assistant", reply),
    ]);
    const { share, preview, expectSaved } = await sharing(await open(), path);

    for (const [seq, text, copy] of [
      [19, reply, "The outputs a copy: the same text as event 19"],
      [3, task, "#4 a copy: the same task as event 3"],
      [5, answer, "#6 a copy: the same answer as event 5"],
    ]) {
      const shown = await preview({ Events: `#${seq}` });
      expect(shown).toContain(copy);
      expect(shown).not.toContain("remain");
      expect(await expectSaved({ events: [[seq, seq]] })).not.toContain(text);
    }

    expect(await preview({ Events: "#2, #18 - #19" })).toContain(`"${aside}", withheld in event 2, remains in event 7`);
    await share.getByRole("button", { name: "and 1 more" }).first().click();
    const places = () =>
      share
        .locator(".share-repeats li")
        .filter({ hasText: `"${aside}"` })
        .locator("a")
        .allInnerTexts();
    await expect.poll(places).toEqual(Array.from({ length: 11 }, (_, at) => `event ${7 + at}`));
  });
});
