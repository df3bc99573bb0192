import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { verifyProof } from "runproof/verify";
import { expect, test } from "vitest";
import { bin, fixture, run, scratch } from "../support/cli.js";

const log = readFileSync(fixture("logs/pi.jsonl"));

test("a proof and its log may each be a Blob, a Response or an ArrayBuffer", async () => {
  const proof = readFileSync(run("runproof", ["import", "--out", scratch(), fixture("logs/pi.jsonl")]).stdout.trim());
  for (const wrap of [
    (bytes) => new Blob([bytes]),
    (bytes) => new Response(bytes),
    (bytes) => Uint8Array.from(bytes).buffer,
  ]) {
    expect((await verifyProof(wrap(proof), { signers: "any", log: wrap(log) })).errors).toEqual([]);
    expect((await verifyProof(wrap(proof), { signers: "any", log: wrap(log.subarray(1)) })).verdict).toBe("failed");
  }
});

test.each(["signers", "trust"])("%s must be a list", (name) =>
  expect(verifyProof("{}", { [name]: "text" })).rejects.toThrow(`the option ${name} must be a list`),
);

test("an empty object is JSON, and is no proof", async () => {
  const { verdict, errors } = await verifyProof("{}");
  expect([verdict, errors[0].code]).toEqual(["failed", "SCHEMA"]);
  expect(errors[0].message).toContain("this is some other JSON, not a proof");
});

test("help that nobody reads is no crash", () => {
  const script = '(sleep 0.2; "$0" "$1" redact --help) | true';
  expect(spawnSync("sh", ["-c", script, process.execPath, bin("runproof")], { encoding: "utf8" }).stderr).toBe("");
});
