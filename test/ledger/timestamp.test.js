import { X509Certificate } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { readBer } from "../../src/lib/ber.ts";
import { isSignedBy } from "../../src/lib/pki/node.ts";
import { certificateOf, leadsTo } from "../../src/verify/timestamps/certificate.ts";
import { EC, hasOpenssl, record, stamped, startAuthority } from "../support/authority.js";
import { scratch } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { readProof } from "../support/proofs.js";
import { runproof } from "../support/reporting.js";
import { thorough, variants } from "../support/thorough.js";

const codesOf = async (proof, options) => (await verifyRunProof(proof, options)).errors.map(({ code }) => code);

test("every root certificate that Node ships is read as Node reads it, and holds under its own key", async () => {
  expect(rootCertificates.length).toBeGreaterThan(100);
  for (const theirs of rootCertificates.map((pem) => new X509Certificate(pem))) {
    const ours = certificateOf(readBer(theirs.raw));
    const [from, until] = [theirs.validFrom, theirs.validTo].map(Date.parse);
    expect([from - 1, from, until, until + 1].map(ours.isValidAt), theirs.subject).toEqual([false, true, true, false]);
    expect([ours.room > 0, ours.issuer], theirs.subject).toEqual([theirs.ca, ours.subject]);
    expect(await isSignedBy(ours.key, ours.scheme, ours.signed, ours.signature), theirs.subject).toBe(true);
  }
});

describeIf(hasOpenssl, "openssl", "timestamps", () => {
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

  test.each([
    ["is no authority's", { issuer: "critical,CA:FALSE" }, false],
    ...variants([
      ["may not sign certificates", { issuerHas: "-addext keyUsage=critical,digitalSignature" }, false],
      ["is for another purpose", { issuerHas: "-addext extendedKeyUsage=serverAuth" }, false],
      ["its root has no room for", { rootHas: "-addext basicConstraints=critical,CA:TRUE,pathlen:0" }, false],
      ["its root just has room for", { rootHas: "-addext basicConstraints=critical,CA:TRUE,pathlen:1" }, true],
      ["may issue no other authority", { issuer: "critical,CA:TRUE,pathlen:0" }, true],
    ]),
  ])("one issued under a certificate that %s: checked, or not", async (_, options, checked) => {
    const { proof } = await stamped(options);
    expect(await codesOf(proof, { requireAnchor: true })).toEqual(checked ? [] : ["ANCHOR_MISSING"]);
  });

  test("a chain holds only at a time when all of it was valid", async () => {
    const { cwd } = await startAuthority({ rootHas: "-days 9", issuerHas: "-days 3" });
    const [root, issuer, tsa] = ["root", "issuer", "tsa"].map((name) =>
      certificateOf(readBer(new X509Certificate(readFileSync(join(cwd, `${name}.pem`))).raw)),
    );
    const after = (days) => leadsTo(root, tsa, [tsa, issuer], Date.now() + days * 86_400_000);
    expect(await Promise.all([-1, 1, 5, 10].map(after))).toEqual([false, true, false, false]);
    expect(await leadsTo(root, tsa, [tsa], Date.now())).toBe(false);
  });

  test("a token in BER, with open lengths and its content in pieces, is the same timestamp", async () => {
    const { proof } = await stamped();
    const open = (tag, parts) => Buffer.concat([Buffer.of(tag, 0x80), ...parts, Buffer.alloc(2)]);
    const piece = (bytes) => Buffer.concat([Buffer.of(4, 0x82, bytes.length >> 8, bytes.length), bytes]);
    /** Opens the elements along a path, and cuts the string at its end in two. */
    const opened = ({ tag, parts, content }, [next, ...path]) =>
      next === undefined
        ? open(0x24, [content.subarray(0, 9), content.subarray(9)].map(piece))
        : open(
            tag,
            parts.map((part, at) => (at === next ? opened(part, path) : part.bytes)),
          );
    const token = opened(readBer(Buffer.from(proof.anchors[0].token, "base64")), [1, 0, 2, 1, 0]).toString("base64");
    const { anchors } = await verifyRunProof({ ...proof, anchors: [{ kind: "rfc3161", token }] });
    expect([anchors[0].checked, anchors]).toEqual([true, (await verifyRunProof(proof)).anchors]);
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
