import { createHash } from "node:crypto";
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { describeIf } from "../support/needs.js";
import { hasPostgres, sql, startPostgres } from "../support/postgres.js";
import { thorough } from "../support/thorough.js";
import { describeReleases } from "./stored.js";
import { DATA, ORIGINS } from "./story.js";

const audit = ({ json }, { url }, ...args) => json("ledger", "audit", "--ledger", url, ...args);

/** A ledger's old entries must match the anchors in the old proofs, and it must add to the same log. */
async function expectToGoOn(stored, ledger, { origin, proofs }) {
  const files = proofs.map((name) => `${name}.runproof.json`);
  const size = 2 * proofs.length;
  expect(await audit(stored, ledger, "--full", ...files)).toMatchObject({
    status: 0,
    log: { origin, size, entriesRead: size },
    runs: files.map((file) => ({ runId: stored.read(file).header.run_id, state: "sealed", shown: true })),
  });
  await stored.runproof("import", "--out", "new.json", "session.jsonl");
  expect((await stored.runproof("anchor", "--ledger", ledger.url, "new.json")).status).toBe(0);
  // A seal that the log already holds is not added again.
  const { anchors, ...bare } = stored.read(files[0]);
  writeFileSync(stored.path("bare.json"), JSON.stringify(bare));
  expect((await stored.runproof("anchor", "--ledger", ledger.url, "bare.json")).status).toBe(0);
  expect(await audit(stored, ledger, "new.json", ...files)).toMatchObject({
    status: 0,
    log: { size: size + 1, lastSize: size },
  });
}

describeReleases("the ledgers", (open) => {
  thorough("SQLite serves its entries and takes new ones", async () => {
    const stored = open();
    await expectToGoOn(stored, await stored.serve(), { origin: ORIGINS.sqlite, proofs: ["anchored", "unaudited"] });
  });

  describeIf(hasPostgres, "PostgreSQL", "PostgreSQL", () => {
    thorough("serves its entries and takes new ones", async () => {
      const stored = open();
      const postgres = await startPostgres();
      onTestFinished(() => postgres.remove());
      const db = await postgres.create();
      await sql(db, readFileSync(stored.path("postgres.sql"), "utf8"));
      await expectToGoOn(stored, await stored.serve("--db", db), { origin: ORIGINS.postgres, proofs: ["postgres"] });
    });
  });

  test("an audit reads only what is new since the last, and knows the runs before it", async () => {
    const stored = open();
    expect(await audit(stored, await stored.serve(), "anchored.runproof.json")).toMatchObject({
      status: 0,
      log: { size: 4, lastSize: 2, entriesRead: 2 },
      runs: [
        { state: "sealed", shown: true },
        { state: "sealed", shown: false },
      ],
    });
  });

  test("an audit notices another log of the same size under the same name and key", async () => {
    const stored = open();
    const ledger = await stored.serve("--db", stored.path("other.sqlite"), "--origin", ORIGINS.sqlite);
    for (const name of ["postgres", "unsent"]) {
      expect((await stored.runproof("anchor", "--ledger", ledger.url, `${name}.runproof.json`)).status).toBe(0);
    }
    expect(await audit(stored, ledger)).toMatchObject({ status: 1, findings: [{ code: "FORK" }] });
  });

  test("the outbox is delivered whole and in order by the next command that names its ledger", async () => {
    const stored = open();
    const ledger = await stored.serve();
    // The old port may be taken, so the reports are filed as the release would have filed them for this one.
    const outboxOf = (url) =>
      stored.path(DATA, "state/outbox", createHash("sha256").update(url).digest("hex").slice(0, 16));
    const outbox = outboxOf(ledger.url);
    renameSync(outboxOf(stored.read("urls.json").sqlite), outbox);
    const waiting = readdirSync(outbox).map((name) => JSON.parse(readFileSync(`${outbox}/${name}`)));
    expect(waiting.map(({ kind }) => kind)).toEqual(["start", "head", "seal"]);

    expect((await stored.runproof("anchor", "--ledger", ledger.url, "unsent.runproof.json")).status).toBe(0);
    const bundle = await (await fetch(`${ledger.url}/tile/entries/000.p/7`)).arrayBuffer();
    expect(reportsIn(Buffer.from(bundle)).slice(4)).toEqual(waiting);
    expect(await audit(stored, ledger, "unsent.runproof.json")).toMatchObject({
      status: 0,
      log: { size: 7 },
      proofs: [{ verdict: "verified", heads: 1 }],
    });
  });
});

/** In a bundle, each entry follows its length in two bytes. */
function reportsIn(bundle) {
  if (bundle.length === 0) return [];
  const end = 2 + bundle.readUInt16BE();
  return [JSON.parse(bundle.subarray(2, end)).report, ...reportsIn(bundle.subarray(end))];
}
