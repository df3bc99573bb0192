import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { emitReceipts, verifyReceiptsFile } from "runproof";
import { expect, test } from "vitest";
import { jsonl, KEY, scratch } from "../support/cli.js";
import { callsLog, record } from "../support/receipts.js";

test("a run that is stopped beside an empty close file is unclosed, not tampered", async () => {
  const folder = scratch();
  const out = join(folder, "receipts.jsonl");
  writeFileSync(join(folder, "receipts.close"), "");
  const stop = new AbortController();
  async function* log() {
    yield jsonl(callsLog(2));
    stop.abort();
  }
  await emitReceipts(log(), { key: KEY, out, signal: stop.signal });
  expect(await verifyReceiptsFile(out, { key: KEY })).toMatchObject({ verdict: "OK-UNCLOSED", count: 2 });
});

test("a torn record with too many NULs to spell is noted by its digest, and recording goes on", async () => {
  const torn = Buffer.alloc(100e6);
  torn[0] = 0x7b;
  torn[torn.length - 1] = 0x7d;
  const [call, result] = callsLog(1);
  const { receipts } = await record([Buffer.from(jsonl([call])), torn, Buffer.from(`\n${jsonl([result])}`)]);
  const sha256 = createHash("sha256").update(torn).digest("hex");
  expect(receipts).toMatchObject([{ status: "unreadable", output: { bytes: 100e6, sha256 } }, { status: "ok" }]);
});
