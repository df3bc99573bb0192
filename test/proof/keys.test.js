import { generateKeyPairSync } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { verifyRunProof } from "runproof";
import { describe, expect, test } from "vitest";
import { fixture, run, scratch, start } from "../support/cli.js";
import { ownHome, proofOf, VECTOR_SEED, VECTOR_SIGNER } from "../support/proofs.js";

const COMPLETED = fixture("proofs/completed.json");
const VECTOR_DER = Buffer.from(`302e020100300506032b657004220420${VECTOR_SEED}`, "hex").toString("base64");
const VECTOR_PEM = ["-----BEGIN PRIVATE", ` KEY-----\n${VECTOR_DER}\n-----END PRIVATE`, " KEY-----\n"].join("");
const inHome =
  (env) =>
  (...args) =>
    run("runproof", args, { env });

function saved(content) {
  const path = join(scratch(), "file");
  writeFileSync(path, content);
  return path;
}

describe("the signing key", () => {
  test("is made once, privately, even by eight processes at once", async () => {
    const env = ownHome();
    const results = await Promise.all(Array.from({ length: 8 }, () => start("runproof", ["key"], { env }).done));
    expect(new Set(results.map(({ stdout }) => stdout)).size).toBe(1);
    expect(results[0].stdout).toMatch(/^ed25519:[0-9a-f]{64}\n$/);
    const made = readdirSync(env.RUNPROOF_HOME).filter((name) => name !== "state");
    expect(made).toEqual(["signing-key.pem", "trusted-keys"]);
    expect(statSync(join(env.RUNPROOF_HOME, "signing-key.pem")).mode & 0o777).toBe(0o600);
  });

  test("is not made unless it can be trusted too", () => {
    const RUNPROOF_HOME = scratch();
    writeFileSync(join(RUNPROOF_HOME, "trusted-keys"), "no key\n");
    expect(inHome({ RUNPROOF_HOME })("key").stderr).toContain("line 1");
    expect(readdirSync(RUNPROOF_HOME)).toEqual(["trusted-keys"]);
  });

  test("is not made by verifying", () => {
    const RUNPROOF_HOME = join(scratch(), "home");
    expect([inHome({ RUNPROOF_HOME })("verify", COMPLETED).status, existsSync(RUNPROOF_HOME)]).toEqual([3, false]);
  });

  test.each([
    ["PEM", VECTOR_PEM],
    ["PEM saved on Windows", `\ufeff${VECTOR_PEM.replaceAll("\n", "\r\n")}`],
    ["PEM flattened by a CI setting", VECTOR_PEM.replaceAll("\n", "\\n")],
    ["base64", VECTOR_DER],
    ["a seed", VECTOR_SEED],
  ])("comes as %s, by import or from the environment, and is then trusted here", (_, text) => {
    const runproof = inHome(ownHome());
    expect(runproof("key", "import", saved(text)).stdout).toBe(`${VECTOR_SIGNER}\n`);
    expect(runproof("verify", COMPLETED).status).toBe(0);
    expect(inHome({ RUNPROOF_SIGNING_KEY: text })("verify", COMPLETED).status).toBe(0);
  });

  test.each([
    [
      generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "pem", type: "pkcs8" }),
      "not Ed25519",
    ],
    [VECTOR_SIGNER, "public key"],
    ["hunter2hunter2", "not a PKCS#8"],
    ["", "is empty"],
  ])("a wrong one is refused, and not shown (%#)", (RUNPROOF_SIGNING_KEY, message) => {
    const result = inHome({ RUNPROOF_SIGNING_KEY })("key");
    expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
    expect(result.stderr).not.toContain("hunter2");
  });

  test("rotation keeps the old key's file, and its proofs verifiable until it is revoked", async () => {
    const env = ownHome();
    const runproof = inHome(env);
    const before = await proofOf(() => {});
    const oldKey = runproof("key").stdout.trim();
    const oldFile = readFileSync(join(env.RUNPROOF_HOME, "signing-key.pem"), "utf8");
    expect(runproof("key", "rotate").stdout).not.toContain(oldKey);
    const retired = readdirSync(env.RUNPROOF_HOME).find((name) => name.includes("retired"));
    expect(readFileSync(join(env.RUNPROOF_HOME, retired), "utf8")).toBe(oldFile);

    const after = await proofOf(() => {});
    expect(runproof("verify", before.path, after.path).status).toBe(0);
    runproof("trust", "revoke", oldKey);
    expect(runproof("verify", after.path).status).toBe(0);
    for (const flags of [[], ["--any-signer"], ["--signer", oldKey]])
      expect(runproof("verify", ...flags, before.path).status).toBe(1);
    expect((await verifyRunProof(before.text, { signers: [oldKey] })).errors).toMatchObject([
      { code: "SIGNER_REVOKED" },
    ]);
    expect(runproof("trust", "add", oldKey).status).toBe(2);
  });
});

describe("trust", () => {
  test("add, list and remove", () => {
    const runproof = inHome(ownHome());
    expect(runproof("trust", "add", VECTOR_SIGNER, "release", "bot").status).toBe(0);
    expect(runproof("trust", "list").stdout).toBe(`${VECTOR_SIGNER} release bot\n`);
    expect(runproof("verify", COMPLETED)).toMatchObject({ status: 0, stdout: expect.stringContaining("release bot") });
    expect(runproof("trust", "remove", "release bot").status).toBe(0);
    expect([runproof("verify", COMPLETED).status, runproof("trust", "remove", "release bot").status]).toEqual([3, 2]);
  });

  test("a team's file replaces the store, keeps its comments, and may be saved on Windows", async () => {
    const runproof = inHome(ownHome());
    const { path } = await proofOf(() => {});
    const team = saved(`\ufeff# Reviewed keys\r\n\r\n  ${VECTOR_SIGNER}\tCI  # since March\r\n`);
    expect([COMPLETED, path].map((proof) => runproof("verify", "--trust", team, proof).status)).toEqual([0, 3]);
    runproof("trust", "add", "--trust", team, runproof("key").stdout, "laptop\nrevoked");
    expect(runproof("verify", "--trust", team, path).status).toBe(0);
    expect(readFileSync(team, "utf8")).toMatch(/^# Reviewed keys\n\n.*# since March\ned25519:\w+ laptop revoked\n$/);
  });

  test.each([
    [`${VECTOR_SIGNER}\nrevokd ${VECTOR_SIGNER}\n`, "line 2"],
    [Buffer.from(`\ufeff${VECTOR_SIGNER}\n`, "utf16le"), "UTF-16"],
  ])("a line that cannot be read is an error, since it may be a revocation (%#)", (content, message) => {
    const result = run("runproof", ["verify", "--trust", saved(content), COMPLETED]);
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });
});
