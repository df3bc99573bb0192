import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { chromiumPath, closeAll, firefoxPath, launch, load, newTab } from "./browser.js";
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

async function emptied(page) {
  await page.goto("about:blank");
  page.trouble.length = 0;
  return page;
}

const describeIn = ({ name, present, missing, start }, title, suite) =>
  describeIf(present, missing, `${title}, in ${name}`, () => {
    // A new tab takes more work than most tests, so a plain one is used again, for a page that is loaded afresh.
    // A test that changes the tab itself, as by emulating paper, changes it back.
    // Only the newest tab will do, since in Firefox nothing in an older one has the focus.
    const taken = [];
    let [reusable, spare] = [];
    let browser;
    let common;
    beforeAll(async () => {
      browser = await start();
    });
    afterAll(() => browser.close());
    afterEach(async ({ task }) => {
      const trouble = [common, ...taken].flatMap((page) => page?.trouble.splice(0) ?? []);
      for (const page of taken.splice(0)) {
        if (page === reusable && !page.isClosed() && task.result.state === "pass") spare = await emptied(page);
        else await page.close();
      }
      expect(trouble).toEqual([]);
    });
    async function tab(options = {}) {
      const [left, isPlain] = [spare, Object.keys(options).length === 0];
      spare = undefined;
      if (left && isPlain) return left;
      await left?.close();
      const page = await newTab(browser, options);
      reusable = isPlain ? page : undefined;
      return page;
    }
    suite({
      isChromium: name === "Chromium",
      async open({ path, hash, ...options } = {}) {
        const page = await tab(options);
        taken.push(page);
        return load(page, { path, hash });
      },
      async shared() {
        common ??= await load(await tab({ viewport: { width: 480, height: 320 } }));
        await closeAll(common);
        return common;
      },
    });
  });
