// A stock Firefox, which Playwright drives through WebDriver BiDi.
import { mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { firefox } from "playwright-core";
import { firefoxPath } from "./browser.js";

const PREFERENCES = {
  // Playwright turns the other background services off. No name is looked up, in case one is left.
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "network.dns.disabled": true,
  // Playwright would let a page on disk do more than it can in a user's Firefox.
  "security.fileuri.strict_origin_policy": true,
  // As in headless Chromium, a scrollbar takes no width from the page.
  "ui.useOverlayScrollbars": 1,
};

async function start(HOME, colorScheme) {
  const browser = await firefox.launch({
    channel: "moz-firefox",
    executablePath: firefoxPath,
    env: { PATH: process.env.PATH, HOME, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" },
    firefoxUserPrefs: {
      ...PREFERENCES,
      "layout.css.prefers-color-scheme.content-override": colorScheme === "dark" ? 0 : 1,
    },
  });
  // Playwright sets each new context's colour scheme with a command that Firefox 153 lacks. The preference has set it.
  const session = browser._connection.toImpl(browser)._browserSession;
  const send = session.send.bind(session);
  session.send = async (method, params) =>
    method === "emulation.setMediaFeaturesOverride" ? {} : send(method, params);
  return browser;
}

/** Playwright passes over a download that has no id, as in Firefox 153, and looks for it under its suggested name. */
function reportDownloads(page) {
  const session = page._connection.toImpl(page).delegate._session;
  const names = new Map();
  session.prependListener("browsingContext.downloadWillBegin", (event) => {
    event.download ??= event.url;
    names.set(event.url, event.suggestedFilename);
  });
  session.prependListener("browsingContext.downloadEnd", (event) => {
    event.download ??= event.url;
    if (event.filepath) renameSync(event.filepath, join(dirname(event.filepath), names.get(event.url)));
  });
}

/** Firefox gives a paste that a test makes up an empty clipboard, whatever the test put in it. */
function keepClipboardData() {
  window.ClipboardEvent = class extends ClipboardEvent {
    constructor(type, options) {
      super(type, options);
      if (options?.clipboardData) Object.defineProperty(this, "clipboardData", { value: options.clipboardData });
    }
  };
}

/** Has a browser's `newPage` and `close`. Each colour scheme gets a Firefox of its own, with a throw-away home. */
export function launchFirefox() {
  const home = mkdtempSync(join(tmpdir(), "runproof-test-"));
  const browsers = {};
  return {
    async newPage({ colorScheme = "light", ...options }) {
      browsers[colorScheme] ??= start(home, colorScheme);
      const page = await (await browsers[colorScheme]).newPage(options);
      await page.addInitScript(keepClipboardData);
      reportDownloads(page);
      return page;
    },
    async close() {
      for (const browser of Object.values(browsers)) await (await browser).close();
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
