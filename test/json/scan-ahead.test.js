import { openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { findIn, scanLines } from "../../src/lib/json/scan-ahead.ts";
import { soundDigestOf } from "../../src/verify/examine.ts";
import { MAX_EVENT_DEPTH } from "../../src/verify/reader.ts";
import { verifyProof } from "../../src/verify/verify.ts";
import { fixture, jsonl, readJsonl, run, scratch } from "../support/cli.js";
import { everyEdit } from "../support/edits.js";
import { record, substance } from "../support/receipts.js";
import { thorough, variants } from "../support/thorough.js";

const SECRET = ["ghp", "R4nd0mT0k3nV4lu3F0rT3st1ngOnly123456"].join("_");

/** Long enough for a second thread, with every kind of line that it must leave to the first. */
function largeLog() {
  const values = fc.sample(fc.jsonValue({ stringUnit: "binary" }), { seed: 2, numRuns: 3000 });
  const odd = [
    '{"torn":\n',
    "{}{}\n",
    " {}\r\n",
    `{"type":"tool_called","input":${"[".repeat(300)}${"]".repeat(300)}}\n`,
    "\n",
  ];
  const lines = values.map((input, n) => {
    const output =
      "é\n".repeat({ 1500: 700_000, 2000: 2_200_000 }[n] ?? (n % 500 === 0 ? 300_000 : 1800)) +
      (n % 100 === 0 ? SECRET : "");
    return (
      jsonl([
        { type: "tool_called", call_id: n, input },
        { type: "tool_result", call_id: n, output },
      ]) + (odd[n % 50] ?? "")
    );
  });
  return Buffer.concat([
    Buffer.from(lines.join("")),
    Buffer.from('{"type":"tool_called","input":"\xff"}\n{"last', "latin1"),
  ]);
}

thorough("a file that is shared between threads gives what the same bytes give in one thread", async () => {
  const cwd = scratch();
  const log = largeLog();
  expect(log.length).toBeGreaterThan(25 * 2 ** 20);
  writeFileSync(join(cwd, "log"), log);

  expect(run("din-receipt-emit", [], { cwd, stdio: [openSync(join(cwd, "log")), "pipe", "pipe"] }).status).toBe(0);
  const expected = await record(log);
  expect(readJsonl(join(cwd, "receipts.jsonl")).map(substance)).toEqual(expected.receipts.map(substance));
  expect(readJsonl(join(cwd, "receipts.close"))[0].source).toEqual(JSON.parse(expected.close).source);

  expect(run("runproof", ["import", "--out", "proof", "log"], { cwd }).status).toBe(0);
  const proof = readFileSync(join(cwd, "proof"), "latin1");
  expect([proof.includes(SECRET), proof.match(/"masked":1,/g).length]).toEqual([false, 30]);
  const edits = [
    '"call_id":2900,',
    '"call_id":2901,',
    '"call_id":2900,"call_id":2900,',
    '"call_id":"\xff",',
    '"call_id":2900,]',
  ];
  for (const [index, edit] of variants(edits, 2).entries()) {
    const bytes = Buffer.from(proof.replace(edits[0], edit), "latin1");
    writeFileSync(join(cwd, "proof"), bytes);
    const { verdict, errors } = await verifyRunProof(bytes, { signers: "any", trust: [] });
    expect(verdict).toBe(index === 0 ? "verified" : "failed");
    const { stdout } = run("runproof", ["verify", "--json", "--any-signer", "proof"], { cwd });
    expect(JSON.parse(stdout)).toMatchObject(JSON.parse(JSON.stringify({ verdict, errors })));
  }
});

test("whichever thread examines an event, every edit gets the same result", async () => {
  const proof = JSON.stringify(JSON.parse(readFileSync(fixture("proofs/completed.json"))));
  let noted = 0;
  for (const { text, what } of [{ text: proof }, ...everyEdit(proof)]) {
    const bytes = Buffer.from(text.replace(/(?<="trace":\[|\},)(?=\{")|(?=,"outputs")/g, "\n"));
    const scanned = scanLines(bytes, MAX_EVENT_DEPTH, soundDigestOf);
    noted += scanned.notes.filter(Boolean).length;
    const shared = await verifyProof(bytes, { signers: "any" }, undefined, { scanOf: findIn(scanned) });
    expect(shared, what).toEqual(await verifyProof(bytes, { signers: "any" }));
  }
  expect(noted).toBeGreaterThan(1000);
});
