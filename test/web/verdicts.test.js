import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as inBrowser from "../../src/lib/platform/browser.ts";
import * as inNode from "../../src/lib/platform/node.ts";
import { add, choose, verdictOf } from "../support/browser.js";
import { fixture, KEY, readTable } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { logsIn } from "../support/logs.js";
import { describeOutside, outside } from "../support/needs.js";
import { describePage } from "../support/page.js";
import { optionsOf, ownHome, proofOf } from "../support/proofs.js";
import { sampled, thorough } from "../support/thorough.js";

const COMPLETED = fixture("proofs/completed.json");

test("the browser's platform gives Node's answers", () => {
  expect(Object.keys(inBrowser).sort()).toEqual(Object.keys(inNode).sort());
  const text = fc.oneof(fc.string({ maxLength: 400, size: "max" }), fc.string({ unit: "binary" }));
  const pieces = fc.array(fc.oneof(text, fc.uint8Array({ maxLength: 3 })), { maxLength: 4 });
  const agree = (parts, string) => {
    const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
    const answers = ({ sha256, isUtf8, decode }) => [sha256(bytes), sha256(string), isUtf8(bytes), decode(bytes)];
    expect(answers(inBrowser)).toEqual(answers(inNode));
  };
  fc.assert(fc.property(pieces, text, agree), { seed: 1, numRuns: 1000 });
});

describePage("verdicts", ({ open, shared, isChromium }) => {
  const some = (rows) => sampled(rows, (_, at) => isChromium || at % 4 === 0);

  /** Ticks the options that stand for a command's flags. */
  async function tick(page, flags) {
    for (const [flag] of flags.matchAll(/(?<=--)(?!signer)[\w-]+/g)) {
      const name = flag.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
      await page.evaluate((selector) => document.querySelector(selector)?.click(), `input[name=${name}]`);
    }
  }

  async function proofHolds({ path, flags, exit }) {
    const page = await shared();
    await choose(page, path);
    await verdictOf(page);
    const { signers } = optionsOf(flags);
    if (Array.isArray(signers) && (await page.locator("#key").count())) await page.fill("#key", signers[0]);
    await tick(page, flags);
    const passed = /--any-signer|--allow/.test(flags) ? "verified warn" : "verified good";
    expect(await verdictOf(page)).toBe({ 0: passed, 1: "failed bad", 3: "unproven warn" }[exit]);
    if (exit === "1") expect(await page.locator(".run, .step").count()).toBe(0);
    else await page.locator(".step").first().waitFor();
  }

  test.each(some(logsIn(fixture("proofs/EXPECTED.tsv"))))("proof $file $flags", proofHolds);

  describeOutside("Substr8's proofs", () => {
    const rows = logsIn(join(outside, "vectors/proofs/EXPECTED.tsv"));
    test.each(rows.filter(({ file }) => file.startsWith("substr8")))("$file $flags", proofHolds);
  });

  test.each(some(readTable(fixture("receipts/EXPECTED.tsv"))))(
    "receipts $folder $flags",
    async ({ folder, flags, exit, verdict }) => {
      const page = await shared();
      await choose(
        page,
        ...["receipts.jsonl", "receipts.close"].map((name) => fixture("receipts", folder, name)).filter(existsSync),
      );
      await verdictOf(page);
      await tick(page, flags);
      await page.fill("#secret", KEY);
      await page.keyboard.press("Enter");
      const [word, count] = verdict.split(" ");
      expect(await verdictOf(page)).toBe(
        `${word} ${{ 0: flags.includes("gaps") ? "warn" : "good", 1: "bad", 3: "warn" }[exit]}`,
      );
      if (count) expect(await page.textContent(".banner")).toContain(`${count} receipts`);
    },
  );

  thorough(
    "an anchor's time is shown once the reader trusts its ledger, and another proof's anchor fails",
    async () => {
      const { url, key, home } = await startLedger({ home: ownHome().RUNPROOF_HOME });
      const [{ path, proof }, other] = [await proofOf(() => {}, { ledger: url }), await proofOf(() => {})];
      const page = await open();
      await choose(page, path);
      await verdictOf(page);
      expect(await page.textContent("main")).toContain("unchecked: ledger");

      writeFileSync(join(home, "ledgers"), `ledger ${key} ours\n`);
      await add(page, join(home, "ledgers"));
      await page.getByText(`existed by ${proof.anchors[0].entry.received_at} (ledger ours)`).waitFor();
      expect(await verdictOf(page)).toBe("unproven warn");

      writeFileSync(other.path, JSON.stringify({ ...other.proof, anchors: proof.anchors }));
      await choose(page, other.path);
      expect(await verdictOf(page)).toBe("failed bad");
    },
  );

  test("a proof can be dropped or pasted", async () => {
    const page = await open();
    await page.evaluate(
      (text) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "dropped"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
      },
      readFileSync(COMPLETED, "utf8"),
    );
    expect(await verdictOf(page)).toBe("unproven warn");
    await page.evaluate(
      (text) => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text/plain", text);
        document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
      },
      readFileSync(fixture("proofs/content-changed.json"), "utf8"),
    );
    await page.getByText("pasted.json").first().waitFor();
    expect(await verdictOf(page)).toBe("failed bad");
  });

  test("the sample holds, and the tampered one points at the changed event", async () => {
    const page = await open();
    await page.getByText("Try a sample").click();
    await page.fill("#key", await page.textContent("code.key"));
    expect(await verdictOf(page)).toBe("verified good");
    await page.getByText("Close", { exact: true }).click();
    await page.getByText("Try a tampered sample").click();
    expect(await verdictOf(page)).toBe("failed bad");
    expect(await page.textContent(".break")).toContain("The first bad event is number 4.");
  });
});
