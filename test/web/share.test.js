import { readFileSync } from "node:fs";
import { join } from "node:path";
import { redactRunProof } from "runproof";
import { expect, onTestFinished, test } from "vitest";
import { choose, chromiumPath, launch, verdictOf, visit } from "../support/browser.js";
import { scratch } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { ownHome, proofOf } from "../support/proofs.js";

describeIf(chromiumPath, "Chromium", "sharing from the page", () => {
  test("previews, points out repeats, and saves what the library writes", async () => {
    ownHome();
    const { path, text } = await proofOf(async (run) => {
      await run.tool("lookup", () => "<b>jane@example.org</b>")("Jane");
      await run.tool("mail", () => "sent")("jane@example.org");
      return { summary: "done" };
    });
    const browser = await launch();
    onTestFinished(() => browser.close());
    const page = await visit(browser);
    await choose(page, path);
    await verdictOf(page);
    await page.getByText("Share with content withheld").click();
    const share = page.locator(".share");
    const save = share.getByRole("link", { name: "Save the copy" });

    async function preview(fields) {
      for (const [label, value] of Object.entries(fields)) await share.getByLabel(label, { exact: true }).fill(value);
      await expect.poll(() => save.count()).toBe(0);
      await share.getByRole("button", { name: "Preview" }).click();
      return share.locator("[aria-live] > *").innerText();
    }

    async function expectSaved(selection) {
      const [download] = await Promise.all([page.waitForEvent("download"), save.click()]);
      const out = join(scratch(), "expected.json");
      await redactRunProof(text, { ...selection, out });
      expect(readFileSync(await download.path(), "utf8")).toBe(readFileSync(out, "utf8"));
    }

    expect(await preview({ Tools: "look" })).toContain("Its tools: lookup, mail");
    const shown = await preview({ Tools: "lookup" });
    expect(shown).toContain("<b>jane@example.org</b>");
    expect(shown).toContain('"jane@example.org", withheld in event 3, remains in event 4');
    await expectSaved({ tools: ["lookup"] });

    expect(await preview({ Tools: "", Pattern: "(" })).toContain("Invalid regular expression");
    expect(await preview({ Events: "2", Pattern: "@example" })).not.toContain("remains");
    await expectSaved({ events: [[2, 5]] });

    await share.getByLabel("Everything").check();
    expect(await preview({ Events: "", Pattern: "" })).toContain("and the outputs");
    await expectSaved({ all: true });
    expect(page.trouble).toEqual([]);
  });
});
