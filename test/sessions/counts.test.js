import { readFileSync } from "node:fs";
import { join } from "node:path";
import { verifyReceiptsFile } from "runproof";
import { describe, expect, test } from "vitest";
import { fixture, KEY } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { countsOf, logsIn, outsideLogs } from "../support/logs.js";
import { describeOutside, outside } from "../support/needs.js";
import { inPieces, record, substance } from "../support/receipts.js";

async function givesItsCounts(row) {
  const log = readFileSync(row.path);
  const { receipts, text, out, format } = await record(log);
  expect({ unreadable: "0", ...row }).toMatchObject(countsOf(receipts.filter(({ inner }) => !inner)));
  expect(format).toMatch(new RegExp(`^${row.format}(-chat|-messages)?$`));
  if (row.must_contain) expect(text).toContain(row.must_contain);
  const options = { key: KEY, strict: true, allowEmpty: row.calls === "0", log: row.path };
  expect(await verifyReceiptsFile(out, options)).toMatchObject({ verdict: "OK", count: receipts.length });

  const random = seeded(log.length);
  const pieces = inPieces(log, () => (log.length < 5000 ? 1 : Math.ceil(random() ** 3 * 3000)));
  expect((await record(pieces)).receipts.map(substance)).toEqual(receipts.map(substance));
}

describe("odd logs, whole and in pieces", () => {
  test.each(logsIn(fixture("odd-logs/EXPECTED.tsv")))("$file", givesItsCounts);
});

describeOutside("real logs, whole and in pieces", () => {
  test.each(outsideLogs())("$file", givesItsCounts);

  const rollouts = logsIn(join(outside, "sessions/captured/EXPECTED-codex-items.tsv"));
  test.each(rollouts)("only a script's commands are inner: $file", async (row) => {
    const inner = (await record(readFileSync(row.path))).receipts.filter((receipt) => receipt.inner);
    if (row.file.startsWith("codex-direct")) expect(inner).toEqual([]);
    else expect({ unreadable: "0", ...row }).toMatchObject(countsOf(inner));
    for (const receipt of inner) expect(receipt.parent_call_id).toMatch(/^call_/);
  });
});
