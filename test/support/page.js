import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { chromiumPath, launch, visit } from "./browser.js";
import { describeIf } from "./needs.js";

/**
 * A suite in real Chromium, whose every test fails on a request or a console message.
 * `open` gives a test a page of its own; `shared`, which is quicker, an emptied one.
 */
export const describePage = (name, suite) =>
  describeIf(chromiumPath, "Chromium", name, () => {
    const pages = [];
    let browser;
    let common;
    beforeAll(async () => {
      browser = await launch();
    });
    afterAll(() => browser.close());
    afterEach(async () => {
      const trouble = [common, ...pages].flatMap((page) => page?.trouble.splice(0) ?? []);
      for (const page of pages.splice(0)) await page.close();
      expect(trouble).toEqual([]);
    });
    suite({
      async open(options) {
        pages.push(await visit(browser, options));
        return pages.at(-1);
      },
      async shared() {
        common ??= await visit(browser, { viewport: { width: 480, height: 320 } });
        await common.evaluate(() => document.querySelector(".bar button + button")?.click());
        return common;
      },
    });
  });
