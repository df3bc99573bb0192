// The web verifier in Chromium: from choosing a proof to its verdict, and a search of the whole run.
import { statSync } from "node:fs";
import { join } from "node:path";
import { importLog } from "runproof";
import { launch, verdictOf, visit } from "../test/support/browser.js";
import { table } from "./table.js";
import { writeWorkload } from "./workload.js";

const PATIENCE_MS = 600_000;

async function secondsOf(act) {
  const start = performance.now();
  await act();
  return (performance.now() - start) / 1000;
}

async function timePage(browser, proof) {
  const page = await visit(browser);
  const verify = await secondsOf(async () => {
    await page.setInputFiles("input[type=file]", proof);
    if ((await verdictOf(page, PATIENCE_MS)) !== "unproven warn") throw new Error(`The page refused ${proof}.`);
  });
  await page.locator(".unread").first().waitFor();
  const search = await secondsOf(async () => {
    await page.getByRole("searchbox").fill("cannot merge the coupon");
    await page.getByText(/\d matching step/).waitFor({ timeout: PATIENCE_MS });
  });
  await page.close();
  return [verify, search];
}

export async function page(folder, { calls, seed, runs }) {
  process.env.RUNPROOF_HOME = join(folder, "page-home");
  const out = join(folder, "page.runproof.json");
  await importLog(writeWorkload(join(folder, "page.jsonl"), calls, seed), { out });
  const browser = await launch();
  const rows = [["Seconds", "Verify", "Search"]];
  for (let round = 1; round <= runs; round++) {
    rows.push([`Round ${round}`, ...(await timePage(browser, out)).map((seconds) => seconds.toFixed(2))]);
  }
  await browser.close();
  const size = Math.round(statSync(out).size / 1e6);
  return `The page in Chromium ${browser.version()}, on a proof of ${calls} calls (${size} MB):\n\n${table(rows)}`;
}
