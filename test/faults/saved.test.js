// Evidence as editors, shells and mail leave it. Logs, keys and policies have such tests beside their own.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { verifyReceipts, verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { fixture, KEY, run, scratch } from "../support/cli.js";

const [proof, receipts, close] = [
  "proofs/completed.json",
  "receipts/closed/receipts.jsonl",
  "receipts/closed/receipts.close",
].map((name) => readFileSync(fixture(name), "utf8"));
const verifyProof = (bytes) => verifyRunProof(bytes, { signers: "any", trust: [] });

test.each([
  ["with a byte order mark and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["with CRLF converted twice", (text) => text.replaceAll("\n", "\r\r\n")],
  ["with blank lines and trailing blanks", (text) => `\n\n${text.replaceAll("\n", " \t\n\n")}`],
  ["indented in a message", (text) => `    ${text.replaceAll("\n", "\n    ")}`],
  ["with no last line feed", (text) => text.trimEnd()],
  ["in ASCII", (text) => text.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)],
])("saved %s, it verifies", async (_, save) => {
  expect((await verifyProof(Buffer.from(save(proof)))).errors).toEqual([]);
  expect((await verifyReceipts(save(receipts), { key: KEY, close: save(close) })).verdict).toBe("OK");
});

test.each([
  ["as UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["as big-endian UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ["as Latin-1", (text) => Buffer.from(text.replace(/[^\0-\xff]/g, "?"), "latin1")],
  ["compressed", (text) => gzipSync(text)],
])("saved %s, it fails and says how to save it", async (_, save) => {
  for (const { valid, errors } of [
    await verifyProof(save(proof)),
    await verifyReceipts(save(receipts), { key: KEY, close }),
  ])
    expect([valid, errors[0].message]).toEqual([false, expect.stringMatching(/UTF-8|Unpack it/)]);
});

test("odd file names", () => {
  const cwd = scratch();
  const name = "./-é 'a' \"b\" $c *%20#\n(1)";
  mkdirSync(join(cwd, name));
  cpSync(fixture("receipts/closed"), join(cwd, name), { recursive: true });
  cpSync(fixture("logs/pi.jsonl"), join(cwd, `${name}.LOG`));
  writeFileSync(join(cwd, `${name}.txt`), proof);
  const commands = [
    ["din-receipt-verify", `${name}/receipts.jsonl`],
    ["runproof", "import", "--out", `${name}/${name}`, `${name}.LOG`],
    ["runproof", "verify", "--any-signer", `${name}/${name}`, `${name}.txt`],
  ];
  for (const [command, ...args] of commands) expect(run(command, args, { cwd })).toMatchObject({ status: 0 });
});
