import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { verifyReceiptsFile, verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { VECTOR_SIGNER } from "../support/proofs.js";
import { describeReleases } from "./stored.js";
import { CALLS, CONFIG, ENV } from "./story.js";

const signerOf = (proof) => proof.identity.signer.public_key;
const codesOf = ({ errors }) => errors.map(({ code }) => code);
const edit = (path, from, to) => writeFileSync(path, readFileSync(path, "utf8").replace(from, to));

/** Each call with its result, as the CSV export has them. */
const callsIn = (csv) =>
  parse(csv, { bom: true, columns: true })
    .filter(({ type }) => type === "tool_called")
    .map(({ name, status, output }) => [name, status, output]);
const EXPECTED = CALLS.map(({ tool, failed, output }) => [tool, failed ? "error" : "ok", output]);

describeReleases("the evidence", (open) => {
  test("receipts verify with their close record and log, and become a proof of the same calls", async () => {
    const { path, command, runproof } = open();
    const verify = () => command("din-receipt-verify", "--require-close", "--log", "session.jsonl", ENV.RECEIPTS_OUT);
    expect(await verify()).toMatchObject({ status: 0, stdout: "OK 3\n" });
    const result = await verifyReceiptsFile(path(ENV.RECEIPTS_OUT), { key: ENV.RECEIPT_HMAC_KEY });
    expect(result).toMatchObject({ valid: true, count: 3 });
    expect((await runproof("import", "--out", "new.json", ENV.RECEIPTS_OUT)).status).toBe(0);
    expect(callsIn((await runproof("export", "--format", "csv", "new.json")).stdout)).toEqual(EXPECTED);
    edit(path(ENV.RECEIPTS_OUT), "6 is not 5", "5 is not 6");
    expect(await verify()).toMatchObject({ status: 1, stdout: expect.stringContaining("TAMPERED line 3") });
  });

  test.each(["plain.runproof.json", "report.html"])("%s verifies, and shows its calls and results", async (name) => {
    const { path, read, runproof } = open();
    expect((await runproof("verify", "--log", "session.jsonl", name)).status).toBe(0);
    const result = await verifyRunProof(readFileSync(path(name)), { trust: path(CONFIG, "trusted-keys") });
    const { header, commitments } = read("plain.runproof.json");
    expect(result).toMatchObject({ verdict: "verified", proof: { header, commitments } });
    expect(callsIn((await runproof("export", "--format", "csv", name)).stdout)).toEqual(EXPECTED);
    expect((await runproof("show", "--full", name)).stdout).toMatch(
      /✓ Read +sum\.js\s+│ a - b \/\/ «naïve» 🧮.*✓ Edit.*\+a \* b.*has been updated.*✗ Bash +\$ npm test +\[exit 1\].*6 is not 5/s,
    );
  });

  test("a proof can be put in a new report, and fails once it is edited", async () => {
    const { path, runproof } = open();
    expect((await runproof("report", "--out", "new.html", "plain.runproof.json")).status).toBe(0);
    expect(callsIn((await runproof("export", "--format", "csv", "new.html")).stdout)).toEqual(EXPECTED);
    edit(path("plain.runproof.json"), "6 is not 5", "5 is not 6");
    expect((await runproof("verify", "plain.runproof.json")).status).toBe(1);
  });

  test("a withheld proof is unproven until that is allowed, and shows the rest", async () => {
    const { runproof } = open();
    expect((await runproof("verify", "withheld.runproof.json")).status).toBe(3);
    const { status, stdout } = await runproof(
      "export",
      "--format",
      "csv",
      "--allow-withheld",
      "withheld.runproof.json",
    );
    expect([status, ...callsIn(stdout)]).toEqual([
      0,
      ["Read", "ok", expect.not.stringContaining("naïve")],
      ...EXPECTED.slice(1),
    ]);
  });

  test("a ledger's anchor and a timestamp are checked, however long ago the certificates expired", async () => {
    const { read, json } = open();
    const { status, anchors } = await json("verify", "--require-anchor", "anchored.runproof.json");
    expect([status, ...anchors]).toMatchObject([
      0,
      { kind: "ledger", checked: true, by: "this machine's ledger" },
      { kind: "rfc3161", checked: true, by: "throw-away-root" },
    ]);
    const ended = Date.parse(read("anchored.runproof.json").header.ended_at);
    for (const { existedBy } of anchors) expect(Math.abs(Date.parse(existedBy) - ended)).toBeLessThan(60_000);
  });

  test("the key still signs, and the retired one can be taken up again", async () => {
    const { path, read, runproof } = open();
    const [current, retired] = ["anchored", "plain"].map((name) => signerOf(read(`${name}.runproof.json`)));
    await runproof("import", "--out", "current.json", "session.jsonl");
    const file = readdirSync(path(CONFIG)).find((name) => name.includes("retired"));
    await runproof("key", "import", path(CONFIG, file));
    await runproof("import", "--out", "retired.json", "session.jsonl");
    expect([signerOf(read("current.json")), signerOf(read("retired.json"))]).toEqual([current, retired]);
    expect((await runproof("verify", "current.json", "retired.json")).status).toBe(0);
  });

  test("a team's trust file names one key and revokes another, also after an edit", async () => {
    const { json, runproof } = open();
    expect((await runproof("trust", "add", "--trust", "team-keys", VECTOR_SIGNER, "new")).status).toBe(0);
    const verify = (name) => json("verify", "--trust", "team-keys", `${name}.runproof.json`);
    expect(await verify("anchored")).toMatchObject({ status: 0, signer: { name: "nightly CI" } });
    const revoked = await verify("plain");
    expect([revoked.status, ...codesOf(revoked)]).toEqual([1, "SIGNER_REVOKED"]);
  });

  test.each([
    ["policy.yml", "anchored", []],
    ["policy.yml", "plain", ["ledger", "limits", "timestamp", "tools"]],
    ["starter.yml", "plain", ["grade", "tests"]],
  ])("%s refuses the %s proof for %j", async (policy, proof, rules) => {
    const { status, findings } = await open().json("gate", "--policy", policy, `${proof}.runproof.json`);
    const refused = findings.filter(({ outcome }) => outcome !== "held").map(({ rule }) => rule);
    expect([status, refused.sort()]).toEqual([rules.length > 0 ? 1 : 0, rules]);
  });
});
