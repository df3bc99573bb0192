import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gunzipSync, gzipSync } from "node:zlib";
import { verifyRunProof } from "runproof";
import { expect, test, vi } from "vitest";
import { fixture, root, run, scratch } from "../support/cli.js";
import { ownHome, proofOf, VECTOR_SIGNER } from "../support/proofs.js";
import { inPieces } from "../support/receipts.js";

const blocks = (html, part) =>
  [...html.matchAll(new RegExp(`data-part="${part}">([\\w+/=]+)</`, "g"))].map(([, text]) => text);
const partOf = (html, part) => Buffer.concat(blocks(html, part).map((text) => gunzipSync(Buffer.from(text, "base64"))));

function reportOf(proof, env) {
  const out = join(scratch(), "report.html");
  return {
    ...run("runproof", ["report", "--out", out, proof], { env }),
    out,
    html: existsSync(out) && readFileSync(out, "utf8"),
  };
}

test("a report is the page and the proof, byte for byte, with none of the sender's trust", async () => {
  const env = ownHome();
  const { path, text } = await proofOf((recording) => recording.decision("</script>".repeat(200_000)));
  const { status, html, out } = reportOf(path, env);
  expect([status, html.startsWith(readFileSync(join(root, "dist/verifier.html"), "utf8"))]).toEqual([0, true]);
  expect([String(partOf(html, "proof")) === text, blocks(html, "local")]).toEqual([true, []]);
  expect(run("runproof", ["verify", out], { env })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("only the proof in it"),
  });
  expect(run("runproof", ["report", "--out", out, path], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("never overwritten"),
  });
});

test("a proof that fails is refused; one that is unproven is said to be", () => {
  expect(reportOf(fixture("proofs/content-changed.json"))).toMatchObject({ status: 1, html: false });
  expect(reportOf(fixture("proofs/completed.json"))).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("is unproven"),
  });
});

test("a report verifies however it was saved or read, and not once its proof is changed", async () => {
  const { html } = reportOf(fixture("proofs/completed.json"));
  const verdict = async (input) => (await verifyRunProof(input, { signers: [VECTOR_SIGNER], trust: [] })).verdict;
  expect(await verdict(inPieces(Buffer.from(`\ufeff${html.replaceAll("\n", "\r\n")}`), () => 7))).toBe("verified");
  const [block] = blocks(html, "proof");
  const edited = gzipSync(readFileSync(fixture("proofs/content-changed.json"))).toString("base64");
  const edits = [
    html.replace(block, edited),
    html.replace(block, block.slice(0, -20)),
    html + html,
    html.replace(block, "!"),
  ];
  for (const changed of edits) expect(await verdict(changed)).toBe("failed");
});

test("view opens the latest stored proof, privately, with this machine's trust", async () => {
  const env = ownHome();
  const { text } = await proofOf(() => {}, { out: undefined });
  const [browser, opened] = ["browser", "opened"].map((name) => join(scratch(), name));
  writeFileSync(browser, `#!/bin/sh\necho "$1 $RECEIPT_HMAC_KEY" > ${opened}\n`, { mode: 0o755 });
  const path = run("runproof", ["view"], { env: { ...env, BROWSER: browser } }).stdout.trim();
  await vi.waitFor(() => expect(readFileSync(opened, "utf8")).toBe(`${pathToFileURL(path)} \n`), 60_000);
  const html = readFileSync(path, "utf8");
  expect([String(partOf(html, "proof")), statSync(path).mode & 0o777]).toEqual([text, 0o600]);
  expect(JSON.parse(partOf(html, "local")).trust).toBe(run("runproof", ["trust", "list"], { env }).stdout.trim());
  expect(run("runproof", ["view"], { env: { ...env, BROWSER: "no-such-browser" } }).stderr).toContain("open that file");
  // The system's opener is there, and finds no browser.
  const openers = scratch();
  for (const name of ["xdg-open", "open"]) writeFileSync(join(openers, name), "#!/bin/sh\nexit 3\n", { mode: 0o755 });
  const PATH = `${openers}:${process.env.PATH}`;
  expect(run("runproof", ["view"], { env: { ...env, PATH, BROWSER: "" } }).stderr).toContain("open that file");
});
