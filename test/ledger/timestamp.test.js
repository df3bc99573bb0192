import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { startRun, verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { scratch } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { ownHome, readProof } from "../support/proofs.js";
import { runproof, serve } from "../support/reporting.js";
import { thorough, variants } from "../support/thorough.js";

const EC = "ec -pkeyopt ec_paramgen_curve:P-256";
const record = async () => (await (await startRun({})).end("done")).path;
const codesOf = async (proof, options) => (await verifyRunProof(proof, options)).errors.map(({ code }) => code);

/** An `openssl ts` authority on loopback, under a root and one issuer. `answer(reply)` may change what it says. */
async function startAuthority({ key = EC, naming = "sha256", issuer = "critical,CA:TRUE", answer = (r) => r } = {}) {
  const cwd = scratch();
  const openssl = (line) => execFileSync("openssl", line.split(" "), { cwd, stdio: "pipe" }).toString();
  const issue = (name, kind, more) =>
    openssl(`req -x509 -newkey ${kind} -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`);
  issue("root", EC, "-days 9");
  issue("issuer", EC, `-CA root.pem -CAkey root.key -addext basicConstraints=${issuer}`);
  const use = "-addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=critical,timeStamping";
  issue("tsa", key, `-CA issuer.pem -CAkey issuer.key ${use}`);
  const settings = `[tsa] default_tsa=t [t] serial=serial signer_cert=tsa.pem signer_key=tsa.key certs=issuer.pem
    signer_digest=sha384 default_policy=1.2.3.4.1 digests=sha256 accuracy=secs:2 ess_cert_id_alg=${naming}`;
  writeFileSync(join(cwd, "tsa.cnf"), `${settings.split(/\s+/).join("\n")}\n`);
  const url = await serve(async (request, response) => {
    writeFileSync(join(cwd, "query"), await buffer(request));
    openssl("ts -reply -config tsa.cnf -queryfile query -out reply");
    response.end(answer(readFileSync(join(cwd, "reply"))));
  });
  return { url, root: join(cwd, "root.pem"), cwd, openssl };
}

async function stamped(options) {
  const home = ownHome().RUNPROOF_HOME;
  const authority = await startAuthority(options);
  const path = await record();
  expect(await runproof(home, "trust", "add", authority.root)).toMatchObject({ status: 0 });
  expect(await runproof(home, "anchor", "--tsa", authority.url, path)).toMatchObject({ status: 0, stderr: "" });
  return { ...authority, home, path, proof: readProof(path) };
}

describeIf(spawnSync("openssl", ["version"]).status === 0, "openssl", "timestamps", () => {
  test.each(
    variants([
      [EC, "sha256"],
      ["rsa:2048", "sha1"],
      [EC, "sha512"],
    ]),
  )("one signed with %s, its certificate named by %s, verifies here and in OpenSSL", async (key, naming) => {
    const { home, path, proof, cwd, openssl } = await stamped({ key, naming });
    const { header, identity, commitments, anchors } = proof;
    const stated = {
      proof_hash: commitments.proof_hash,
      public_key: identity.signer.public_key,
      run_id: header.run_id,
      schema: "anchor/1",
      signature: commitments.signature.value,
    };
    writeFileSync(join(cwd, "data"), JSON.stringify(stated));
    writeFileSync(join(cwd, "token"), Buffer.from(anchors[0].token, "base64"));
    expect(openssl("ts -verify -data data -in token -token_in -CAfile root.pem")).toContain("Verification: OK");
    const [, time] = /Time stamp: (.*)/.exec(openssl("ts -reply -in reply -text"));
    const existedBy = new Date(Date.parse(time) + 2000).toISOString();
    expect((await verifyRunProof(proof)).anchors).toEqual([
      { kind: "rfc3161", checked: true, by: "root", existedBy, endsLater: false },
    ]);
    expect((await runproof(home, "verify", "--require-anchor", path)).stdout).toContain(`existed by ${existedBy}`);
  });

  test("no edit of a token changes the time that is shown, and another proof's token fails", async () => {
    const { proof } = await stamped();
    const honest = (await verifyRunProof(proof)).anchors;
    const token = Buffer.from(proof.anchors[0].token, "base64");
    let failures = 0;
    for (let at = 0; at < token.length; at += at < 200 ? 1 : 7) {
      const edited = Buffer.from(token).fill(token[at] ^ 1, at, at + 1);
      const result = await verifyRunProof({
        ...proof,
        anchors: [{ kind: "rfc3161", token: edited.toString("base64") }],
      });
      if (result.anchors[0]?.checked) expect(result.anchors).toEqual(honest);
      if (!result.valid) failures++;
    }
    expect(failures).toBeGreaterThan(250);
    const other = { ...readProof(await record()), anchors: proof.anchors };
    expect(await codesOf(other, { signers: "any", trust: [] })).toEqual(["ANCHOR"]);
    expect(await codesOf({ ...proof, anchors: [{ ...proof.anchors[0], time: "2001" }] })).toEqual(["ANCHOR"]);
  });

  test("a gate can require one; an unknown or revoked root's is unchecked", async () => {
    const { home, path } = await stamped();
    const stranger = await record();
    await runproof(home, "anchor", "--tsa", (await startAuthority()).url, stranger);
    expect((await verifyRunProof(readProof(stranger))).anchors).toEqual([{ kind: "rfc3161", checked: false }]);
    const policy = join(scratch(), "policy.yaml");
    const statusUnder = async (rule, file) => {
      writeFileSync(policy, rule);
      return (await runproof(home, "gate", "--policy", policy, file)).status;
    };
    expect(await statusUnder("timestamp: true", path)).toBe(0);
    expect(await statusUnder("timestamp: true", stranger)).toBe(1);
    expect(await statusUnder("ledger: {}", path)).toBe(1);
    await runproof(home, "trust", "revoke", "root");
    expect(await statusUnder("timestamp: true", path)).toBe(1);
  });

  test("one issued under a certificate that is no authority's is unchecked", async () => {
    const { proof } = await stamped({ issuer: "critical,CA:FALSE" });
    expect(await codesOf(proof, { requireAnchor: true })).toEqual(["ANCHOR_MISSING"]);
  });

  thorough("a replayed, refused or senseless answer leaves the proof as it was", async () => {
    let change = (reply) => reply;
    const { home, url, path, cwd } = await stamped({ answer: (reply) => change(reply) });
    const [before, first] = [readFileSync(path), readFileSync(join(cwd, "reply"))];
    for (const [answer, reason] of [
      [first, "another request"],
      [Buffer.from("30053003020102", "hex"), "status 2"],
      ["<html>", "gave no timestamp"],
      [Buffer.alloc(2 ** 20), "is over"],
    ]) {
      change = () => answer;
      const { status, stderr } = await runproof(home, "anchor", "--tsa", url, path);
      expect([status, stderr]).toEqual([1, expect.stringContaining(reason)]);
    }
    expect(readFileSync(path)).toEqual(before);
  });
});
