import { createHash } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { verifyBundle } from "../../src/audit/bundle/verify.ts";
import { signedAs } from "../../src/seal/envelope.ts";
import { readTrust } from "../../src/store/trust-file.ts";
import { chromiumPath, launch, visit } from "../support/browser.js";
import { scratch } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { thorough } from "../support/thorough.js";
import { company, SECRET } from "./support.js";

const MANIFEST = "bundle-manifest.sigstore.json";
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());

/** Two runs with proofs, and one that is lost and explained. */
async function bundled(...more) {
  const all = await company();
  const { ann, bob, folder, store, ledger, seal, explain, json } = all;
  const runs = [await seal(ann, { agentId: "<img src=x onerror=alert(1)>" }), await seal(bob), await seal(bob)];
  renameSync(runs[0].path, join(store, `${SECRET}.runproof.json`));
  rmSync(runs[1].path);
  await explain(ann, runs[1].runId, "--reason", "<script>alert(1)</script> The disk died");
  const write = (out, ...flags) => json(ann, ["bundle", store, "--ledger", ledger.url, "--out", out, ...flags]);
  const bundle = join(folder, "march");
  expect(await write(bundle, ...more)).toMatchObject({ status: 0, path: bundle });

  /** The result for a copy that was changed. */
  const after = async (change) => {
    const copy = join(scratch(), "copy");
    cpSync(bundle, copy, { recursive: true });
    await change((...name) => join(copy, ...name));
    const result = await verifyBundle(copy, { trust: await readTrust(all.trust) });
    return { ...result, codes: result.findings.map(({ code }) => code) };
  };
  return { ...all, runs, bundle, write, after };
}

/** What the bundle's own signer can do: vouch for whatever the folder now holds. */
async function signAgain(at, key) {
  const files = filesIn(at()).filter((name) => name !== MANIFEST);
  const subject = files.map((name) => ({
    name,
    digest: {
      sha256: createHash("sha256")
        .update(readFileSync(at(name)))
        .digest("hex"),
    },
  }));
  const manifest = { signed_at: new Date().toISOString(), evidence: "ledger" };
  writeFileSync(at(MANIFEST), await signedAs("manifest", manifest, subject, key));
}

test("a bundle verifies offline, and fails if anything is taken out, changed or added", async () => {
  const { eve, store, ledger, bundle, as, json, after } = await bundled();
  await ledger.stop();
  rmSync(store, { recursive: true });
  const { status, stdout } = await as(eve, ["verify", bundle], { RUNPROOF_HOME: scratch() });
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/3: 2 with a proof, 1 explained.*never reported.*disk died/s),
  ]);
  expect(await json(eve, ["verify", join(bundle, MANIFEST)])).toMatchObject({ status: 3 });

  const files = filesIn(bundle);
  expect(files).toHaveLength(7);
  const changes = [
    ...[...files, "bundled-proofs"].map((name) => (at) => rmSync(at(name), { recursive: true })),
    ...files.map((name) => (at) => appendFileSync(at(name), "\n")),
    ...["note.txt", ".hidden", "bundled-proofs/more.runproof.json"].map((name) => (at) => writeFileSync(at(name), "")),
    (at) => mkdirSync(at("more")),
    (at) => {
      rmSync(at("index.html"));
      symlinkSync(join(bundle, "index.html"), at("index.html"));
    },
  ];
  expect(await after(() => {})).toMatchObject({ verdict: "verified" });
  for (const change of changes) expect((await after(change)).verdict, String(change)).toBe("failed");

  for (const name of [MANIFEST, "index.html", "bundled-evidence", "bundled-explanations"])
    rmSync(join(bundle, name), { recursive: true });
  expect(await json(eve, ["verify", bundle])).toMatchObject({ status: 1, codes: ["MANIFEST"] });
  expect(await json(eve, ["verify", "."])).toMatchObject({ status: 1, 0: { findings: [{ code: "MANIFEST" }] } });
  expect(await json(eve, ["verify", join(bundle, "bundled-proofs")])).toMatchObject({ status: 0 });
});

test("the manifest's word is not taken: completeness is worked out again from the ledger's entries", async () => {
  const { ann, eve, runs, ledger, bundle, seal, after } = await bundled();
  const proof = filesIn(bundle).find((name) => name.includes("-clerk-"));
  const signed = (key, change) =>
    after((at) => {
      change(at);
      return signAgain(at, key);
    });
  expect(await signed(ann, () => {})).toMatchObject({ verdict: "verified" });
  expect(await signed(eve, () => {})).toMatchObject({ verdict: "unproven", codes: ["MANIFEST"] });
  expect(await signed(ann, (at) => rmSync(at(proof)))).toMatchObject({
    findings: [{ code: "MISSING", runId: runs[2].runId }],
  });

  const entries = "bundled-evidence/entries.jsonl";
  const lines = readFileSync(join(bundle, entries), "utf8").split(/(?<=\n)/);
  const withoutItsEntries = (at) => {
    rmSync(at(proof));
    writeFileSync(at(entries), lines.filter((line) => !line.includes(runs[2].runId)).join(""));
  };
  expect(await signed(ann, withoutItsEntries)).toMatchObject({ verdict: "failed", codes: ["TILES"] });

  const newer = await seal(ann);
  expect(newer.document.anchors[0].checkpoint).toContain(ledger.key.split("+")[0]);
  const withOldCheckpoint = (at) => cpSync(newer.path, at("bundled-proofs/newer.runproof.json"));
  expect(await signed(ann, withOldCheckpoint)).toMatchObject({ verdict: "failed", codes: ["FORK"] });
});

thorough("an audit of a bundle's folder checks its manifest and files too", async () => {
  const { ann, runs, bundle, audit, explain } = await bundled();
  expect(await audit(bundle)).toMatchObject({ status: 0, stderr: "" });
  expect(await explain(ann, runs[1].runId, "--in", bundle)).toMatchObject({ status: 2 });
  const [page, renamed] = [join(bundle, "index.html"), join(bundle, "page.html")];
  renameSync(page, renamed);
  const findings = [page, renamed].map((path) => ({ code: "BUNDLE_DIFFERS", path }));
  expect(await audit(bundle)).toMatchObject({ status: 1, findings });
  rmSync(join(bundle, MANIFEST));
  expect(await audit(dirname(bundle))).toMatchObject({ status: 1, codes: ["MANIFEST"] });
});

test("a withheld bundle has no content in any file or name, and says that it is withheld", async () => {
  const { eve, bundle, json } = await bundled("--withhold");
  for (const name of filesIn(bundle)) expect(name + readFileSync(join(bundle, name), "utf8")).not.toContain("Initech");
  expect(await json(eve, ["verify", bundle])).toMatchObject({ status: 3, codes: ["PROOF", "PROOF"] });
  expect(await json(eve, ["verify", bundle, "--allow-withheld"])).toMatchObject({ status: 0 });
});

thorough(
  "a bundle overwrites nothing, holds only its period, admits a gap, and is not made of a failing proof",
  async () => {
    const { ann, eve, folder, bundle, runs, seal, write, json } = await bundled();
    const before = readFileSync(join(bundle, MANIFEST), "utf8");
    expect(await write(bundle)).toMatchObject({ status: 2, stderr: expect.stringContaining("never overwritten") });
    expect(readFileSync(join(bundle, MANIFEST), "utf8")).toBe(before);

    const since = new Date().toISOString();
    const [kept, lost] = [await seal(ann), await seal(ann)];
    rmSync(lost.path);
    expect(await write("april", "--since", since)).toMatchObject({ status: 3, codes: ["MISSING"] });
    expect(await json(eve, ["verify", "april"])).toMatchObject({
      status: 3,
      since,
      proofs: [{ runId: kept.runId }],
      findings: [{ runId: lost.runId }],
    });
    expect(readFileSync(join(folder, "april/index.html"), "utf8")).toMatch(/Not proven.*Missing/s);

    writeFileSync(runs[2].path, readFileSync(runs[2].path, "utf8").replace("Initech", "Hooli"));
    expect(await write("may")).toMatchObject({ status: 1 });
    expect(readdirSync(folder).filter((name) => name.includes("may"))).toEqual([]);
  },
);

describeIf(chromiumPath, "Chromium", "the index page", () => {
  test("lists each run, links to its proof, and keeps others' text inert", async () => {
    const { bundle, runs } = await bundled();
    const browser = await launch();
    try {
      const page = await visit(browser, { path: join(bundle, "index.html") });
      const rows = await page.locator("tr:has(td)").allInnerTexts();
      expect(rows).toEqual(runs.map(({ runId }) => expect.stringContaining(runId)));
      expect(rows.join()).toMatch(
        /<img src=x.*ann.*bob.*<script>alert\(1\)<\/script> The disk died.*Explained by ann/s,
      );
      expect([await page.locator("script, img").count(), page.trouble]).toEqual([0, []]);
      const links = await page.locator("a").evaluateAll((all) => all.map((link) => link.getAttribute("href")));
      expect(links.map((link) => existsSync(join(bundle, link)))).toEqual([true, true]);
    } finally {
      await browser.close();
    }
  });
});
