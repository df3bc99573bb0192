// What a ledger promises, on each database.
import { join } from "node:path";
import canonicalize from "canonicalize";
import Sqlite from "libsql";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openNote, parseNoteKey } from "../../src/format/tlog/note.ts";
import { scratch } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { hasPostgres, sql, startPostgres } from "../support/postgres.js";
import { checkpointOf, covers, entriesOf, sizeOf, team } from "../support/reports.js";
import { thorough } from "../support/thorough.js";

describe("on SQLite", () =>
  contract({
    create: () => join(scratch(), "ledger.sqlite"),
    execute: (file, text) => new Sqlite(file).exec(text),
    refuseHeads: "CREATE TRIGGER fault BEFORE UPDATE ON ledger_head BEGIN SELECT RAISE(FAIL, 'disk full'); END",
    allowHeads: "DROP TRIGGER fault",
    most: 1,
  }));

describeIf(hasPostgres, "Debian's postgresql", "on PostgreSQL", () => {
  let postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.remove());
  contract({
    create: () => postgres.create(),
    execute: sql,
    refuseHeads: "ALTER TABLE ledger_head ADD CONSTRAINT fault CHECK (false) NOT VALID",
    allowHeads: "ALTER TABLE ledger_head DROP CONSTRAINT fault",
    most: 8,
  });
});

function contract({ create, execute, refuseHeads, allowHeads, most }) {
  async function started() {
    const db = await create();
    const ours = team(db);
    return { ...ours, ledger: await ours.serve(), execute: (text) => execute(db, text) };
  }

  test("an acknowledged report is under the signed checkpoint, once, even after a kill", async () => {
    const { ledger, serve, report } = await started();
    expect(covers(await checkpointOf(ledger), [])).toBe(true);
    const start = report("start", "one");
    const answers = await Promise.all([1, 2, 3, 4].map(() => ledger.add(start)));
    const { entry } = answers[0];
    expect(entry).toEqual({ schema: "ledger-entry/1", received_at: expect.any(String), report: start });
    await ledger.stop("SIGKILL");

    const again = await serve();
    answers.push(await again.add(`${JSON.stringify(start, null, 2)}\r\n`));
    for (const answer of answers) expect(answer).toMatchObject({ status: 200, index: 0, entry });
    expect(await entriesOf(again)).toEqual([canonicalize(entry)]);
    const checkpoint = await checkpointOf(again);
    expect(covers(checkpoint, [canonicalize(entry)])).toBe(true);
    expect((await openNote(checkpoint, [parseNoteKey(ledger.key)])).status).toBe("verified");
  });

  test("a seal says what was heard of its signer's run, and conflicting reports are all kept", async () => {
    const { ledger, report } = await started();
    const anHourAgo = new Date(Date.now() - 3_600_000).toISOString();
    const first = await ledger.add(report("start", "one"));
    const late = await ledger.add(report("head", "one", { at: anHourAgo }));
    await ledger.add(report("head", "one", { entry_hash: `sha256:${"0".repeat(64)}` }));
    const heard = {
      first_at: first.entry.received_at,
      reports: 3,
      longest_delay_ms: Date.parse(late.entry.received_at) - Date.parse(anHourAgo),
    };
    expect(late.entry.heard).toBeUndefined();
    expect((await ledger.add(report("seal", "one"))).entry.heard).toEqual(heard);
    expect((await ledger.add(report("seal", "one", { status: "failed" }))).entry.heard).toEqual({
      ...heard,
      reports: 4,
    });
    expect((await ledger.add(report("seal", "two"))).entry.heard).toBeUndefined();

    // Those that share a transaction count each other.
    const seals = await Promise.all(
      Array.from({ length: 20 }, (_, event_count) => ledger.add(report("seal", "three", { event_count }))),
    );
    for (const { index, entry } of seals) expect(entry.heard?.reports ?? 0).toBe(index - 6);
  });

  test("health fails while nothing can be written, with or without a report, and recovers by itself", async () => {
    const { ledger, report, execute } = await started();
    const expectHealth = (status) => expect.poll(async () => (await fetch(`${ledger.url}/health`)).status).toBe(status);
    const first = report("start", "one");
    await ledger.add(first);
    const before = await checkpointOf(ledger);
    await execute(refuseHeads);
    await expectHealth(503);
    // A report that is there already needs no write, and so shows nothing.
    expect((await ledger.add(first)).status).toBe(200);
    expect((await fetch(`${ledger.url}/health`)).status).toBe(503);
    await execute(allowHeads);
    await expectHealth(200);
    expect(await checkpointOf(ledger)).toBe(before);
    expect((await ledger.add(report("start", "two"))).index).toBe(1);
  });

  thorough("as many servers as the database takes start at once and share one log, served as tiles", async () => {
    const { serve, report } = team(await create());
    const servers = await Promise.all(Array.from({ length: most }, () => serve()));
    const checkpoints = [];
    for (let round = 0; round < 6; round++) {
      await Promise.all(Array.from({ length: 50 }, (_, n) => servers[n % most].add(report("start", `r${round}-${n}`))));
      checkpoints.push(await checkpointOf(servers[round % most]));
    }
    const entries = await entriesOf(servers[0]);
    expect(checkpoints.map(sizeOf)).toEqual([50, 100, 150, 200, 250, 300]);
    expect(checkpoints.filter((checkpoint) => !covers(checkpoint, entries))).toEqual([]);

    const get = (path, headers) => fetch(`${servers.at(-1).url}/${path}`, { headers });
    for (const [path, hashes] of Object.entries({ "0/000": 256, "0/000.p/50": 50, "0/001.p/44": 44, "1/000.p/1": 1 })) {
      const response = await get(`tile/${path}`);
      expect(response.headers.get("content-type")).toBe("application/octet-stream");
      expect(response.headers.get("cache-control")).toContain("immutable");
      expect((await response.arrayBuffer()).byteLength).toBe(32 * hashes);
    }
    const absent = ["0/001", "0/001.p/45", "0/0", "0/000.p/256", "2/000.p/1", "entries/001", "entries/001.p/45"];
    for (const path of [...absent, "entries/x999/x999/x999/x999/999", "entries/x009/x007/x199/x254/x740/991"]) {
      const { status, headers } = await get(`tile/${path}`);
      expect([path, status, headers.get("cache-control")]).toEqual([path, 404, "no-store"]);
    }
    const encodingFor = async (accepted) =>
      (await get("tile/entries/000", { "Accept-Encoding": accepted })).headers.get("content-encoding");
    expect(await Promise.all(["br, gzip", "identity", "gzip;q=0"].map(encodingFor))).toEqual(["gzip", null, null]);
    expect(Object.fromEntries((await get("checkpoint")).headers)).toMatchObject({
      "content-type": "text/plain; charset=utf-8",
      "cache-control": "no-store",
    });
  });

  test("a failed write is not acknowledged and leaves nothing; time does not run backwards", async () => {
    const { ledger, report, execute } = await started();
    await ledger.add(report("start", "one"));
    await execute(refuseHeads);
    const failed = await ledger.add(report("start", "two"));
    expect([failed.status, failed.headers.get("retry-after")]).toEqual([503, "1"]);
    expect((await fetch(`${ledger.url}/tile/entries/000.p/2`)).status).toBe(404);
    await execute(allowHeads);
    const ahead = "2999-01-01T00:00:00.000Z";
    await execute(`UPDATE ledger_head SET received_at = '${ahead}'`);
    expect(await ledger.add(report("start", "three"))).toMatchObject({ index: 1, entry: { received_at: ahead } });
    expect(covers(await checkpointOf(ledger), await entriesOf(ledger))).toBe(true);
  });

  test("a running server signs nothing on a database that went back in time", async () => {
    const { ledger, report, execute } = await started();
    await ledger.add(report("start", "one"));
    const backup = await checkpointOf(ledger);
    await ledger.add(report("start", "two"));
    await execute(`DELETE FROM ledger_entries WHERE leaf = 1; UPDATE ledger_head SET note = '${backup}'`);
    expect((await ledger.add(report("start", "three"))).status).toBe(503);
    expect((await fetch(`${ledger.url}/health`)).status).toBe(503);
    await expect.poll(() => ledger.logs().at(-1).reason).toContain("was a backup restored?");
  });

  test("another key or origin, damaged tiles and a newer schema each stop a server from starting", async () => {
    const db = await create();
    const { serve, report } = team(db);
    const first = await serve();
    await first.add(report("start", "one"));
    await first.stop();
    const refusal = /exited with 2.*the same --key and --origin/;
    await expect(team(db).serve()).rejects.toThrow(refusal);
    await expect(serve("--origin", "example.com/other")).rejects.toThrow(refusal);
    await execute(db, "DELETE FROM ledger_tiles");
    await expect(serve()).rejects.toThrow("the database is damaged");
    await execute(db, "INSERT INTO ledger_migrations VALUES (1000)");
    await expect(serve()).rejects.toThrow("a newer RunProof");
  });
}
