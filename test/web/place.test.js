// The reader keeps their place among the steps, and can always see the focus and reach the search.
import { expect, test } from "vitest";
import { choose } from "../support/browser.js";
import { describePage } from "../support/page.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { focused, step } from "../support/steps.js";
import { thorough, variants } from "../support/thorough.js";
import { numbered } from "../support/told-run.js";

/** Call `n` is event `2n`. Every third is a read, and the others are commands with long outputs. */
async function calls(count) {
  ownHome();
  const { path } = await proofOf((run) => {
    for (let at = 1; at <= count; at++) {
      if (at % 3 === 0) run.tool("Read", () => "text")({ file_path: `file-${at}` });
      else run.tool("Bash", () => numbered(200).join("\n"))({ command: `job ${at}` });
    }
  });
  return path;
}

/** How far below the toolbar an element starts. */
const depthOf = (locator) =>
  locator.evaluate((element) =>
    Math.round(element.getBoundingClientRect().top - document.querySelector(".toolbar").getBoundingClientRect().bottom),
  );

/** Waits until the steps in and around the window have been read, and nothing moves any more. */
const settled = (page) =>
  page.waitForFunction(async () => {
    const state = () => `${scrollY} ${document.body.scrollHeight}`;
    const before = state();
    for (let frames = 0; frames < 6; frames++) await new Promise(requestAnimationFrame);
    const isNear = (gap) => {
      const { top, bottom } = gap.getBoundingClientRect();
      return bottom > -innerHeight && top < 2 * innerHeight;
    };
    const searching = document.querySelector(".toolbar").textContent.includes("Searching");
    return !searching && state() === before && ![...document.querySelectorAll(".unread")].some(isNear);
  });

describePage("the reader's place", ({ open }) => {
  /** The page, scrolled as by a wheel until that step is the first under the toolbar. */
  async function at(count, seq, options) {
    const page = await open(options);
    await choose(page, await calls(count));
    await step(page, 1).waitFor();
    await page.evaluate((seq) => location.assign(`#event-${seq}`), seq - 20);
    await focused(page, seq - 20);
    await settled(page);
    await step(page, seq).evaluate((step) => step.scrollIntoView());
    await settled(page);
    await page.evaluate((by) => scrollBy(0, by), await depthOf(step(page, seq)));
    await settled(page);
    return page;
  }

  async function staysAtTop(page, seq) {
    await settled(page);
    expect(Math.abs(await depthOf(step(page, seq)))).toBeLessThanOrEqual(1);
  }

  test.each(
    variants([
      [90, 82],
      [900, 1222],
    ]),
  )("among %i calls, a filter or a search leads back to it", async (count, seq) => {
    const page = await at(count, seq);
    // In Firefox, a locator's own click would scroll first.
    async function chip(name) {
      const { x, y } = await page.locator(".toolbar button", { hasText: name }).boundingBox();
      await page.mouse.click(x + 10, y + 10);
    }
    await chip("Commands");
    await staysAtTop(page, seq);
    await chip("Reads");
    await staysAtTop(page, seq + 2);
    await chip("All");
    await staysAtTop(page, seq);
    await page.keyboard.press("/");
    await page.keyboard.type("file-");
    await staysAtTop(page, 6);
    for (const _ of "file-") await page.keyboard.press("Backspace");
    await staysAtTop(page, seq);
  });

  thorough("j goes on from the step in view, and folding a step leaves it in view", async () => {
    const page = await at(90, 80);
    await page.keyboard.press("j");
    await focused(page, 80);
    await page.keyboard.press("j");
    await focused(page, 82);
    await page.keyboard.press("Enter");
    await step(page, 82).getByText("Show less").click();
    await step(page, 82).getByText("Show all").waitFor();
    await settled(page);
    expect(await depthOf(step(page, 82))).toSatisfy((depth) => depth >= 0 && depth < 400);
    await page.keyboard.press("j");
    await focused(page, 84);
  });

  thorough("Shift+Tab never leaves the focus under the toolbar", async () => {
    const page = await at(90, 80);
    await step(page, 80).getByText("Show all").focus();
    for (let presses = 0; presses < 12; presses++) {
      await page.keyboard.press("Shift+Tab");
      await settled(page);
      expect(await depthOf(page.locator(".step :focus"))).toBeGreaterThanOrEqual(0);
    }
  });

  test("on a phone, the search stays in reach and leaves room for the steps", async () => {
    const page = await at(90, 80, { viewport: { width: 360, height: 640 } });
    const { x, y, width } = await page.locator(".toolbar input").boundingBox();
    expect([y >= 0, width > 100, x + width <= 360]).toEqual([true, true, true]);
    expect((await page.locator(".toolbar").boundingBox()).height).toBeLessThan(110);
  });
});
