import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const PAGE = join(import.meta.dirname, "../../dist/verifier.html");

const onPath = (...names) =>
  process.env.PATH.split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(existsSync);

export const chromiumPath = onPath("chromium", "chromium-browser", "google-chrome");
export const firefoxPath = onPath("firefox-esr", "firefox");

export const launch = () =>
  chromium.launch({ executablePath: chromiumPath, args: ["--disable-gpu", "--disable-quic"] });

/** An empty tab. `page.trouble` collects every request that a page in it makes, console message and uncaught error. */
export async function newTab(browser, options = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  page.trouble = [];
  page.on("request", (request) => {
    if (![page.opened, "blob:"].some((own) => request.url().startsWith(own))) page.trouble.push(request.url());
  });
  page.on("console", (message) => page.trouble.push(message.text()));
  page.on("pageerror", (error) => page.trouble.push(error.message));
  return page;
}

/** Opens a page from disk in an empty tab. */
export async function load(page, { path = PAGE, hash = "" } = {}) {
  page.opened = pathToFileURL(path).href;
  await page.goto(page.opened + hash);
  await page.locator("h1").waitFor();
  return page;
}

export const visit = async (browser, { path, hash, ...options } = {}) =>
  load(await newTab(browser, options), { path, hash });

/** Presses Close, if anything is open. Only trust files stay. */
export async function closeAll(page) {
  await page.evaluate(() => document.querySelector(".bar button + button")?.click());
  await page.waitForFunction(() => document.querySelector(".welcome"), undefined, { polling: 5 });
}

/** Chooses files beside what is open, and waits until the page has taken them in. */
export async function add(page, ...files) {
  const before = await page.evaluate(() => document.querySelector("main").innerHTML);
  await page.setInputFiles("input[type=file]", files);
  const taken = (html) => (document.querySelector("main[aria-busy=false]")?.innerHTML ?? html) !== html;
  await page.waitForFunction(taken, before, { polling: 10 });
}

/** Chooses files in place of what is open. */
export async function choose(page, ...files) {
  await closeAll(page);
  await add(page, ...files);
}

/** The verdict as the command line words it, and its colour, once the page has settled. */
export async function verdictOf(page, timeout) {
  const settled = () => {
    const banner = document.querySelector("[aria-busy=false] > [aria-busy=false] > .verdict > [data-verdict]");
    return banner && `${banner.dataset.verdict} ${banner.dataset.tone}`;
  };
  return (await page.waitForFunction(settled, undefined, { timeout, polling: 10 })).jsonValue();
}
