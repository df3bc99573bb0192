import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { verifyProof } from "runproof/verify";
import { expect, test } from "vitest";
import { add, choose } from "../support/browser.js";
import { fixture, KEY, root, run, scratch } from "../support/cli.js";
import { askForTrust, JPEG, PNG, paste, remove, STRANGER, saved, screenOf } from "../support/giving.js";
import { describePage } from "../support/page.js";
import { ownHome, proofOf, VECTOR_SIGNER } from "../support/proofs.js";
import { callsLog, record } from "../support/receipts.js";
import { variants } from "../support/thorough.js";

const vector = (name) => fixture("proofs", `${name}.json`);
const receipts = (folder) => ["jsonl", "close"].map((end) => fixture("receipts", folder, `receipts.${end}`));
const [GOOD, EDITED] = [vector("completed"), readFileSync(vector("content-changed"), "utf8")];
const fenced = (text) => `\`\`\`json\n${text}\n\`\`\``;

const ASK = /Ask its sender for the run's \.runproof\.json/;
const WRONG_FILES = [
  [
    "receipts.jsonl",
    readFileSync(fixture("logs/claude-code.jsonl")),
    /is a log, not a proof\. `?runproof import`? seals it/,
  ],
  ["photo.jpg", JPEG, /is an image, not a proof/],
  ["proof.json", PNG, ASK],
  ["README.md", readFileSync(join(root, "README.md")), ASK],
  ["package.json", readFileSync(join(root, "package.json")), /is some other JSON, not a proof/],
  ["index.html", "<!doctype html><p>Sign in to download", /is a web page, not a report with a proof in it/],
  ["proof.json.gz", gzipSync(readFileSync(GOOD)), /is a packed file, not a proof\. Unpack it/],
  ["wide.json", Buffer.from(`\ufeff${readFileSync(GOOD)}`, "utf16le"), /Save it as UTF-8/],
];

test("no page of the manual, and no agent's log, is taken for a changed proof", async () => {
  for (const folder of [join(root, "docs"), fixture("logs")])
    for (const name of readdirSync(folder, { recursive: true }).filter((path) => path.includes(".")))
      expect((await verifyProof(readFileSync(join(folder, name)))).wrongFile, name).toMatch(/^(other|image|log|json)$/);
});

test.each([
  [fixture("logs/codex.jsonl"), "this is a log, not receipts. `runproof import` seals it"],
  [GOOD, "this is a proof, not receipts. `runproof verify` checks it"],
  [join(root, "docs/guides/receipts.md"), "this is not receipts. Ask its sender for receipts.jsonl and receipts.close"],
])("`din-receipt-verify` does not say that a wrong file was tampered with: %#", (path, reason) => {
  expect(run("din-receipt-verify", [path])).toMatchObject({ status: 1, stdout: `FAILED ${reason}\n` });
});

describePage("what is given", ({ open, shared }) => {
  /** The shared page, with no trust file left from another test. */
  async function opened(...files) {
    const page = await shared();
    for (const name of (await screenOf(page)).names) await remove(page, name);
    await add(page, ...files);
    await screenOf(page);
    return page;
  }

  async function green() {
    const page = await opened(GOOD);
    await page.fill("#key", VECTOR_SIGNER);
    expect(await screenOf(page)).toMatchObject({ overall: "verified", tone: "good" });
    return page;
  }

  async function enterSecret(page, secret) {
    await page.fill("#secret", secret);
    await page.keyboard.press("Enter");
    return screenOf(page);
  }

  test("a revocation holds whatever else is given, until it is removed", async () => {
    const page = await opened(saved("revoked-keys", `revoked ${VECTOR_SIGNER}\n`));
    await add(page, GOOD);
    await page.fill("#key", VECTOR_SIGNER);
    const red = { overall: "failed", banner: expect.stringContaining("The key that signed it is revoked") };
    expect(await screenOf(page)).toMatchObject(red);
    const others = { "photo.png": PNG, "more-keys": VECTOR_SIGNER, "revoked-keys": STRANGER, torn: "ed25519:8a88" };
    for (const [name, content] of Object.entries(others)) {
      await add(page, saved(name, content));
      expect(await screenOf(page), name).toMatchObject(red);
    }
    await choose(page, GOOD);
    expect(await screenOf(page)).toMatchObject({
      ...red,
      names: ["2/revoked-keys", "completed.json", "more-keys", "revoked-keys"],
    });
    await remove(page, "revoked-keys");
    expect(await screenOf(page)).toMatchObject({ overall: "verified", tone: "good" });
  });

  test.each([
    ["after an option is ticked", EDITED, "input[name=allowRunning]"],
    ["in a Markdown fence", fenced(EDITED), "body"],
    ["in a message", `Here it is:\n\n${fenced(EDITED)}\n\nThanks`, "body"],
    ["into the key field", EDITED, "#key"],
    ["in a fence into the key field", fenced(EDITED), "#key"],
    ["into the search field", EDITED, "input[type=search]"],
  ])("an edited proof that is pasted %s is red", async (_, text, target) => {
    const page = await green();
    await page.locator(target).waitFor({ state: "attached" });
    if (target.includes("allow")) await page.locator(target).dispatchEvent("click");
    await paste(page, text, target);
    expect(await screenOf(page)).toMatchObject({
      overall: "failed",
      title: "Failed",
      file: expect.stringContaining("pasted.json"),
      banner: expect.stringContaining("its content is not what was sealed"),
      keys: VECTOR_SIGNER,
    });
  });

  test("a paste that is nothing of use leaves no green verdict standing", async () => {
    const page = await green();
    await paste(page, "see the attachment", "body");
    expect(await screenOf(page)).toMatchObject({ title: "No verdict", refusals: [expect.stringMatching(ASK)] });
    await remove(page, "pasted.json");
    expect(await screenOf(page)).toMatchObject({ title: "Verified" });
  });

  test("every entry of the key field counts, beside a trust file too", async () => {
    const page = await opened(saved("team-keys", `${VECTOR_SIGNER} ann\n`));
    await add(page, GOOD);
    for (const [keys, overall] of [
      [`${STRANGER} bob`, "failed"],
      [`${VECTOR_SIGNER} Ann Lee # laptop`, "verified"],
      [`${STRANGER}, ${VECTOR_SIGNER.toUpperCase()}`, "verified"],
      [`${STRANGER} bob\n${VECTOR_SIGNER} ann`, "verified"],
      [`revoked ${VECTOR_SIGNER}`, "failed"],
      [`${VECTOR_SIGNER} ann revoked ${VECTOR_SIGNER}`, "undecided"],
      [STRANGER.slice(0, -1), "undecided"],
      [`bob ${STRANGER}`, "undecided"],
      [`# ${STRANGER}`, "undecided"],
      ["", "verified"],
    ]) {
      await page.fill("#key", keys);
      expect((await screenOf(page)).overall, keys).toBe(overall);
      expect(await page.getAttribute("#key", "aria-invalid"), keys).toBe(`${overall === "undecided"}`);
    }
  });

  test("several proofs have an overall result, one key field, and a choice that stays", async () => {
    const page = await green();
    await add(page, vector("running"), vector("withheld"));
    const amber = { overall: "unproven", tone: "warn", keys: VECTOR_SIGNER };
    expect(await screenOf(page)).toMatchObject({ ...amber, file: "running.json", title: "Unproven" });
    await page.getByRole("button", { name: "Accept a run that had not ended" }).click();
    expect(await screenOf(page)).toMatchObject({ ...amber, file: "running.json", title: "Verified, but incomplete" });
    await page.locator(".row", { hasText: "completed.json" }).click();
    expect(await screenOf(page)).toMatchObject({ ...amber, file: "completed.json", title: "Verified" });
    expect([await page.title(), await page.textContent(".overall strong")]).toEqual([
      "Unproven · RunProof",
      " Overall: Unproven",
    ]);
    await page.fill("#key", STRANGER);
    expect(await screenOf(page)).toMatchObject({ overall: "failed", file: "completed.json" });
  });

  test.each([
    ["running", "allowRunning", "Accept a run that had not ended", "had not ended when it was sealed"],
    ["withheld", "allowWithheld", "Accept withheld content", "Withheld: the content of"],
  ])("an amber verdict leads to what accepts it, and stays amber: %s", async (name, option, label, reason) => {
    const page = await opened(vector(name));
    await page.getByText("Enter their key").click();
    await page.keyboard.insertText(VECTOR_SIGNER);
    expect((await screenOf(page)).overall).toBe("unproven");
    await page.locator(".banner").getByRole("button", { name: label }).click();
    const { banner, ...screen } = await screenOf(page);
    expect(screen).toMatchObject({ overall: "verified", tone: "warn", options: { [option]: true } });
    expect(banner).toMatch(new RegExp(`^Verified, but incomplete.*${reason}.*You accepted that`));
    expect(await page.textContent(".options summary")).toContain(label.toLowerCase());
  });

  test.each(variants(WRONG_FILES, 5))(
    "%s is told by its content, in the command line's words",
    async (name, content, words) => {
      const path = saved(name, content);
      const { status, stdout } = run("runproof", ["verify", path]);
      expect([status, stdout]).toEqual([1, expect.stringMatching(/^FAILED\n- this is .*\n$/)]);
      expect(stdout).toMatch(words);
      const page = await opened(path);
      const { overall = "undecided", refusals, banner } = await screenOf(page);
      expect([overall, await page.locator("main .bad:not(.legend-cards *), #secret").count()]).toEqual([
        "undecided",
        0,
      ]);
      expect(refusals[0] ?? banner).toContain(`T${stdout.slice("FAILED\n- t".length, -1).replaceAll("`", "")}`);
    },
  );

  test("a proof is told whatever it is named, and whatever it begins with or holds", async () => {
    ownHome();
    const { proof } = await proofOf(() => ({ schema: "receipt/1", padding: "x".repeat(100_000) }));
    const page = await opened(saved("notes.txt", JSON.stringify({ outputs: proof.outputs, ...proof })));
    await add(page, saved("b.jsonl", JSON.stringify({ context: proof.context, ...proof })));
    await page.fill("#key", proof.identity.signer.public_key);
    expect(await screenOf(page)).toMatchObject({ overall: "verified", names: ["b.jsonl", "notes.txt"] });
  });

  test("a mistyped secret is not called tampering, and can be typed again", async () => {
    const page = await opened(...receipts("closed"));
    const wrong = await enterSecret(page, `${KEY}x`);
    expect(wrong).toMatchObject({ title: "The key does not match", tone: "warn" });
    expect(await page.textContent("main")).not.toMatch(/tamper|npm test/i);
    expect(await enterSecret(page, KEY)).toMatchObject({ title: "Receipts verified", tone: "good" });
    await page.keyboard.type("x");
    expect(await screenOf(page)).toMatchObject({ title: "Receipts need their key" });
  });

  test.each([
    ["a torn revocation", `${VECTOR_SIGNER}\nrevoked ${VECTOR_SIGNER.slice(0, 40)}\n`, /line 2: a public key is/],
    ["an image", PNG, /not a trust file/],
  ])("a bad trust file is an error by its button, and the proof stays: %s", async (_, content, words) => {
    const page = await green();
    await askForTrust(page);
    await add(page, saved("keys", content));
    expect(await screenOf(page)).toMatchObject({ title: "No verdict", file: "completed.json", keys: VECTOR_SIGNER });
    expect(await page.textContent(".signer .refused")).toMatch(words);
    await remove(page, "keys");
    expect(await screenOf(page)).toMatchObject({ title: "Verified" });
  });

  test("a trust file that comes among proofs is not taken", async () => {
    const page = await opened(GOOD, saved("keys", VECTOR_SIGNER));
    expect(await screenOf(page)).toMatchObject({
      overall: "undecided",
      refusals: [expect.stringContaining("by itself")],
    });
  });

  test("receipts show their calls once they hold, and only then", async () => {
    const page = await opened(...receipts("closed"));
    await enterSecret(page, KEY);
    await page.locator(".step", { hasText: "npm test" }).waitFor();
    expect(await page.textContent(".step:has(.went-wrong)")).toMatch(/npm test.*failed.*1 failed/s);
    await page.fill("input[type=search]", "édité");
    await page.getByText("1 matching step").waitFor();
    await enterSecret(page, "another");
    expect(await page.locator(".step").count()).toBe(0);
    await choose(page, ...receipts("input-changed"));
    expect((await enterSecret(page, KEY)).title).toBe("Receipts tampered with");
    expect(await page.locator(".conversation, .step").count()).toBe(0);
  });

  test("the calls of receipts are the steps of the proof that `import` makes of them", async () => {
    const { out, closePath } = await record(readFileSync(fixture("logs/claude-code.jsonl")));
    const proof = join(scratch(), "proof.json");
    expect(run("runproof", ["import", "--no-mask", "--out", proof, out]).status).toBe(0);
    const stepsOf = async (page) => {
      await page.locator(".step").first().waitFor();
      await page.locator(".unread").first().waitFor({ state: "detached" });
      return page.locator(".step").allTextContents();
    };
    const sealed = await stepsOf(await opened(proof));
    const page = await opened(out, closePath);
    await enterSecret(page, KEY);
    expect([sealed.length > 5, await stepsOf(page)]).toEqual([true, sealed.slice(0, -1)]);
  });

  test("the last call of megabytes of receipts is found", async () => {
    const { out, closePath } = await record(callsLog(1500, "long ".repeat(400)));
    const page = await opened(out, closePath);
    await enterSecret(page, KEY);
    await page.fill("input[type=search]", "1499");
    await page.locator('.step[data-seq="3000"]').waitFor();
  });

  test("on a phone there is a field to paste into, before and after a proof is open", async () => {
    const page = await open({ viewport: { width: 360, height: 640 } });
    // Some keyboards put the clipboard in as typing.
    await page.getByLabel("Paste here").fill(readFileSync(GOOD, "utf8"));
    expect((await screenOf(page)).overall).toBe("unproven");
    await page.getByLabel("Paste here").fill(VECTOR_SIGNER);
    expect((await screenOf(page)).overall).toBe("verified");
    await paste(page, EDITED, ".paste");
    expect((await screenOf(page)).overall).toBe("failed");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });
});
