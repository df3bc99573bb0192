import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Point } from "@noble/ed25519";
import { verifyRunProof } from "runproof";
import { describe, expect, test } from "vitest";
import { fixture, run, scratch } from "../support/cli.js";
import { everyEdit } from "../support/edits.js";
import { ownHome, proofOf, readProof, VECTOR_SIGNER } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";

const H = (text) => `sha256:${createHash("sha256").update(text).digest("hex")}`;
const vector = (name) => fixture("proofs", `${name}.json`);
const lenient = { signers: "any", trust: [], allowRunning: true, allowWithheld: true };
const verify = (...args) => run("runproof", ["verify", ...args]);

function merkleRoot(level) {
  if (level.length === 1) return level[0];
  return merkleRoot(level.flatMap((left, i) => (i % 2 ? [] : H(left + (level[i + 1] ?? left)))));
}

describe("no edit verifies", () => {
  thorough("at any path of a real agent's proof, but for withholding", async () => {
    const out = join(scratch(), "proof.json");
    expect(run("runproof", ["import", "--out", out, fixture("logs/codex-code-mode.jsonl")]).status).toBe(0);
    for (const text of [out, vector("completed")].map((path) => readFileSync(path, "utf8"))) {
      expect((await verifyRunProof(text, lenient)).valid).toBe(true);
      for (const edit of everyEdit(text)) {
        const withholds = /^delete at trace\.\d+\.content$/.test(edit.what);
        const { verdict } = await verifyRunProof(edit.text, { ...lenient, allowWithheld: false });
        expect(verdict, edit.what).toBe(withholds ? "unproven" : "failed");
      }
    }
  });

  test("a cut at any byte", async () => {
    const bytes = readFileSync(vector("running"));
    for (let end = 0; end < bytes.length - 1; end++)
      expect((await verifyRunProof(bytes.subarray(0, end), lenient)).intact).toBe(false);
  });

  test("the last event repeated, at every size: the chain and the signed count each catch it", async () => {
    ownHome();
    for (let decisions = 0; decisions < 32; decisions++) {
      const { proof } = await proofOf((recording) =>
        Array.from({ length: decisions }, (_, n) => recording.decision(n)),
      );
      expect(proof.commitments.event_root).toBe(merkleRoot(proof.trace.map(({ entry_hash }) => entry_hash)));
      proof.trace.push(proof.trace.at(-1));
      expect((await verifyRunProof(proof)).checks).toMatchObject({ chain: false, merkle: false });
    }
  });

  test.each([
    ["empty", () => ""],
    ["short", (text) => text.slice(0, -1)],
    ["long", (text) => `${text}0`],
    ["in capitals", (text) => text.toUpperCase()],
    ["padded", (text) => ` ${text}`],
    ["followed by a line feed", (text) => `${text}\n`],
    ["with spare bits set", (text) => text.replace(/g==$/, "h==").replace(/:/, ":0")],
  ])("a hash, key or signature that is %s", async (_, spell) => {
    for (const path of [
      "commitments.proof_hash",
      "commitments.signature.value",
      "commitments.signature.public_key",
      "trace.1.entry_hash",
    ]) {
      const proof = readProof(vector("completed"));
      const names = path.split(".");
      const holder = names.slice(0, -1).reduce((value, name) => value[name], proof);
      holder[names.at(-1)] = spell(holder[names.at(-1)]);
      expect((await verifyRunProof(proof, lenient)).verdict, path).toBe("failed");
    }
  });

  test("a signature whose R is the identity, which OpenSSL accepts", async () => {
    const proof = readProof(vector("completed"));
    const toNumber = (bytes) => BigInt(`0x${Buffer.from(bytes).reverse().toString("hex")}`);
    const sha512 = (...parts) => createHash("sha512").update(Buffer.concat(parts)).digest();
    const secret = (toNumber(sha512(Buffer.alloc(32, 1)).subarray(0, 32)) & (2n ** 254n - 8n)) | (2n ** 254n);
    const R = Point.ZERO.toBytes();
    const challenge = toNumber(
      sha512(R, Buffer.from(VECTOR_SIGNER.slice(8), "hex"), Buffer.from(proof.commitments.proof_hash)),
    );
    const S = Buffer.from(((challenge * secret) % Point.CURVE().n).toString(16).padStart(64, "0"), "hex").reverse();
    proof.commitments.signature.value = Buffer.concat([R, S]).toString("base64");
    expect((await verifyRunProof(proof, lenient)).checks).toEqual({
      schema: true,
      chain: true,
      merkle: true,
      signature: false,
    });
  });
});

describe("the library", () => {
  const cyclic = {};
  cyclic.self = cyclic;

  test.each([undefined, null, 7, "", "[]", "{}", {}, cyclic, { n: 1n }, Buffer.from("{}", "utf16le")])(
    "what is no proof fails, and does not throw (%#)",
    async (input) => {
      expect(await verifyRunProof(input, lenient)).toMatchObject({
        valid: false,
        intact: false,
        errors: [{ code: "SCHEMA" }],
      });
    },
  );

  test("a parsed object or a string is not repaired into what was signed", async () => {
    ownHome();
    expect((await verifyRunProof(readProof(vector("null-to-overflow")), lenient)).verdict).toBe("failed");
    const { text } = await proofOf(() => "\ufffd");
    expect((await verifyRunProof(text)).verdict).toBe("verified");
    expect((await verifyRunProof(text.replace("\ufffd", "\ud800"))).verdict).toBe("failed");
  });

  test("a failure names the event and the member, and passes on nothing that the file says", async () => {
    const result = await verifyRunProof(readFileSync(vector("content-changed")), lenient);
    expect(result.errors).toMatchObject([{ code: "CHAIN", event: 4, member: "content" }]);
    expect([result.proof, result.signer]).toEqual([undefined, undefined]);
  });

  test("an event past 128 MiB is refused without reading on", async () => {
    let read = 0;
    async function* endless() {
      yield '{"schema_version":"runproof/v2","trace":[{"content":"';
      for (const chunk = Buffer.alloc(2 ** 20, "x"); ; read++) yield chunk;
    }
    expect((await verifyRunProof(endless(), lenient)).errors).toMatchObject([
      { message: "event 1: a value is longer than 128 MiB" },
    ]);
    expect(read).toBeLessThan(130);
  });
});

describe("the command", () => {
  test("a stranger's proof says how to trust a signer, and offers no command with the file's key", () => {
    const { status, stdout } = verify(vector("completed"));
    expect(status).toBe(3);
    expect(stdout).toMatch(/UNPROVEN[\s\S]*Ask the signer[\s\S]*runproof trust add/);
    expect(stdout).not.toContain(VECTOR_SIGNER.slice(8));
  });

  test("with --any-signer, text and JSON both say that the signer was not checked", () => {
    expect(verify("--any-signer", vector("completed")).stdout).toContain("the signer was not checked");
    expect(JSON.parse(verify("--json", "--any-signer", vector("completed")).stdout).signer.trust).toBe("unchecked");
  });

  test("of several proofs, the worst verdict is the exit status", () => {
    const status = (...names) => verify("--any-signer", ...names.map(vector)).status;
    expect([
      status("completed", "failed-run"),
      status("running", "completed"),
      status("running", "truncated", "absent"),
    ]).toEqual([0, 3, 1]);
  });

  test.each([
    [["nowhere.json"], "cannot read nowhere.json"],
    [[fixture("logs")], "there are no proofs in"],
    [["--signer", "abc", vector("completed")], "a public key is"],
    [["--trust", "nowhere", vector("completed")], "cannot read nowhere"],
    [["--any-signer", "--signer", VECTOR_SIGNER, vector("completed")], "cannot be used with"],
  ])("exits 2 on %j", (args, message) => {
    expect(verify(...args)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  });

  test("--run-id and --log tie a proof to a run", () => {
    const [log, out] = ["log.jsonl", "proof.json"].map((name) => join(scratch(), name));
    const text = readFileSync(fixture("logs/pi.jsonl"), "utf8");
    writeFileSync(log, text);
    run("runproof", ["import", "--out", out, log]);
    const status = (...args) => verify("--any-signer", ...args, out).status;
    expect([status("--log", log, "--run-id", readProof(out).header.run_id), status("--run-id", "run_other")]).toEqual([
      0, 1,
    ]);
    writeFileSync(log, text.replace("exit 3", "exit 0"));
    expect(status("--log", log)).toBe(1);
    expect(verify("--any-signer", "--log", log, vector("completed")).status).toBe(1);
  });
});

test.each(["verify", "show", "list"])(
  "%s takes a path that cannot be read for a usage error, not a verdict",
  (name) => {
    for (const path of [`${process.execPath}/x`, `${process.execPath}/x/`, "a".repeat(300)]) {
      expect(run("runproof", [name, path]).status).toBe(2);
    }
  },
);

test("a log that is given in place of a proof is told apart from a proof with text after it", async () => {
  const { status, stdout } = verify(fixture("logs/codex-code-mode.jsonl"));
  expect([status, stdout]).toEqual([1, expect.stringContaining("`runproof import` seals it")]);
  const { errors } = await verifyRunProof(`${readFileSync(vector("completed"), "utf8")}{}`, lenient);
  expect(JSON.stringify(errors)).toContain("text follows the proof");
});
