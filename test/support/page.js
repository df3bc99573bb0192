import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { chromiumPath, closeAll, firefoxPath, launch, visit } from "./browser.js";
import { launchFirefox } from "./firefox.js";
import { describeIf } from "./needs.js";
import { sampled } from "./thorough.js";

const BROWSERS = [
  { name: "Chromium", present: chromiumPath, missing: "Chromium", start: launch },
  {
    name: "Firefox",
    present: process.env.RUNPROOF_TEST_FIREFOX && firefoxPath,
    missing: "Firefox, and the time for a second browser (set RUNPROOF_TEST_FIREFOX)",
    start: launchFirefox,
  },
];

const ALWAYS_IN_FIREFOX = [
  "verdicts",
  "what is given",
  "reading a run",
  "the steps of a run",
  "timestamps in the page",
];

/**
 * A suite that runs in each real browser, and whose every test fails on a request or a console message.
 * `open` gives a test a page of its own; `shared`, which is quicker, an emptied one.
 * A test of what only Chromium can be driven to do, such as printing a PDF, goes under `if (isChromium)`.
 */
export function describePage(title, suite) {
  const isKept = ({ name }) => name === "Chromium" || ALWAYS_IN_FIREFOX.includes(title);
  for (const browser of sampled(BROWSERS, isKept)) describeIn(browser, title, suite);
}

const describeIn = ({ name, present, missing, start }, title, suite) =>
  describeIf(present, missing, `${title}, in ${name}`, () => {
    const pages = [];
    let browser;
    let common;
    beforeAll(async () => {
      browser = await start();
    });
    afterAll(() => browser.close());
    afterEach(async () => {
      const trouble = [common, ...pages].flatMap((page) => page?.trouble.splice(0) ?? []);
      for (const page of pages.splice(0)) await page.close();
      expect(trouble).toEqual([]);
    });
    suite({
      isChromium: name === "Chromium",
      async open(options) {
        pages.push(await visit(browser, options));
        return pages.at(-1);
      },
      async shared() {
        common ??= await visit(browser, { viewport: { width: 480, height: 320 } });
        await closeAll(common);
        return common;
      },
    });
  });
