import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hasOpenssl, onCurve, record, stamped } from "../support/authority.js";
import { add, choose } from "../support/browser.js";
import { remove, saved, screenOf } from "../support/giving.js";
import { describeIf } from "../support/needs.js";
import { describePage } from "../support/page.js";
import { readProof } from "../support/proofs.js";
import { runproof } from "../support/reporting.js";
import { thorough, variants } from "../support/thorough.js";

const PSS = "-sha384 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:48";
const anchorsOn = (page) => page.locator(".facts > div", { hasText: "Anchors" }).locator("dd").textContent();
const trustOf = async (home) => saved("our-keys", readFileSync(join(home, "trusted-keys")));

describeIf(hasOpenssl, "openssl", "timestamps", () =>
  describePage("timestamps in the page", ({ open }) => {
    test.each(
      variants([
        ["RSA under P-384", { key: "rsa:2048", naming: "sha1", rootKey: onCurve("P-384") }],
        ["P-521 under RSA-PSS", { key: onCurve("P-521"), rootKey: "rsa:2048", issuerHas: PSS }],
        ["P-256 under Ed25519", { naming: "sha512", rootKey: "ed25519" }],
      ]),
    )("one by %s gets the command line's words, once its root is trusted", async (_, options) => {
      const { home, path, proof } = await stamped(options);
      const page = await open();
      await add(page, path);
      await page.fill("#key", proof.identity.signer.public_key);
      await page.locator("input[name=requireAnchor]").dispatchEvent("click");
      expect(await screenOf(page)).toMatchObject({ overall: "failed", banner: expect.stringContaining("no anchor") });
      await add(page, await trustOf(home));
      expect(await screenOf(page)).toMatchObject({ overall: "verified", tone: "good" });
      const [, words] = /Anchors +(existed by .*)/.exec((await runproof(home, "verify", path)).stdout);
      expect(await anchorsOn(page)).toBe(words);
      await page.locator("input[name=requireAnchor]").dispatchEvent("click");
      await remove(page, "our-keys");
      await screenOf(page);
      expect(await anchorsOn(page)).toBe("unchecked: rfc3161");
    });

    thorough("an edited one, or another proof's, gets the command line's verdict", async () => {
      const { home, proof } = await stamped();
      const token = Buffer.from(proof.anchors[0].token, "base64");
      const edits = Array.from({ length: 40 }, (_, n) => Math.floor(((n + 1) * (token.length - 1)) / 40));
      const tokens = edits.map((at) =>
        Buffer.from(token)
          .fill(token[at] ^ 1, at, at + 1)
          .toString("base64"),
      );
      const files = [
        ...[...tokens, `*${proof.anchors[0].token}`].map((token) => ({
          ...proof,
          anchors: [{ kind: "rfc3161", token }],
        })),
        { ...readProof(await record()), anchors: proof.anchors },
        proof,
      ].map((one, at) => saved(`edit-${at}.json`, JSON.stringify(one), home));
      const { stdout } = await runproof(home, "verify", "--json", "--require-anchor", ...files);
      const expected = JSON.parse(stdout).map(({ verdict }, at) => `${verdict} edit-${at}.json`);
      expect(expected.slice(-3)).toEqual(["failed edit-40.json", "failed edit-41.json", "verified edit-42.json"]);

      const page = await open();
      await add(page, await trustOf(home));
      await choose(page, ...files);
      await page.locator("input[name=requireAnchor]").dispatchEvent("click");
      await screenOf(page);
      const shown = await page.$$eval(".row", (rows) =>
        rows.map(
          (row) => `${row.firstChild.textContent.trim().toLowerCase()} ${row.querySelector(".name").textContent}`,
        ),
      );
      expect(shown.sort()).toEqual(expected.sort());
    });

    test("one that the browser cannot check leaves the proof unproven, and says why", async () => {
      const { home, path } = await stamped({ key: onCurve("brainpoolP256r1") });
      expect((await runproof(home, "verify", "--require-anchor", path)).status).toBe(0);
      const page = await open();
      await add(page, await trustOf(home));
      await add(page, path);
      await page.locator("input[name=requireAnchor]").dispatchEvent("click");
      const banner = expect.stringContaining("cannot be checked here: this browser does not know its kind of key");
      expect(await screenOf(page)).toMatchObject({ overall: "unproven", banner });
    });
  }),
);
