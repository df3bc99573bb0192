import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "rolldown";
import { verifyProof, verifyReceipts } from "runproof/verify";
import { expect, test } from "vitest";
import { fixture, KEY, readTable, root, scratch } from "../support/cli.js";
import { describePage } from "../support/page.js";
import { optionsOf } from "../support/proofs.js";

/** A page of a user's own, which has the package installed and bundles `runproof/verify` for a browser. */
async function pageWithVerifier() {
  const folder = scratch();
  const [input, path] = ["main.js", "page.html"].map((name) => join(folder, name));
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/runproof"));
  writeFileSync(
    input,
    'import * as all from "runproof/verify"; window.runproof = all; document.body.innerHTML = "<h1>Ready</h1>";',
  );
  const { output } = await build({ input, platform: "browser", write: false, output: { codeSplitting: false } });
  expect(output.flatMap(({ imports }) => imports)).toEqual([]);
  writeFileSync(path, `<meta charset="utf-8"><body><script type="module">${output[0].code}</script>`);
  return path;
}

const asJson = (value) => JSON.parse(JSON.stringify(value));

describePage("runproof/verify, bundled for a browser", ({ open }) => {
  test("gives Node's result for every vector of a proof, and for receipts", async () => {
    const page = await open({ path: await pageWithVerifier() });
    const verdicts = new Set();
    for (const { file, flags } of readTable(fixture("proofs/EXPECTED.tsv"))) {
      const [bytes, options] = [readFileSync(fixture("proofs", file)), optionsOf(flags)];
      const inBrowser = await page.evaluate(
        ([codes, options]) => window.runproof.verifyProof(Uint8Array.from(codes), options),
        [[...bytes], options],
      );
      expect(asJson(inBrowser), file).toEqual(asJson(await verifyProof(bytes, options)));
      verdicts.add(inBrowser.verdict);
    }
    expect([...verdicts].sort()).toEqual(["failed", "unproven", "verified"]);

    const [text, close] = ["jsonl", "close"].map((end) =>
      readFileSync(fixture(`receipts/closed/receipts.${end}`), "utf8"),
    );
    const receipts = await page.evaluate(
      (args) => window.runproof.verifyReceipts(...args),
      [text, { key: KEY, close }],
    );
    expect([receipts.verdict, asJson(receipts)]).toEqual([
      "OK",
      asJson(await verifyReceipts(text, { key: KEY, close })),
    ]);
  });
});
