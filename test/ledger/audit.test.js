import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startRun } from "runproof";
import { describe, expect, test } from "vitest";
import { sealReportOf, signReport } from "../../src/format/ledger-entry.ts";
import { leafHash, rootOf } from "../../src/format/tlog/merkle.ts";
import { formatCheckpoint, formatNote, openNote, parseCheckpoint, parseNoteKey } from "../../src/format/tlog/note.ts";
import { encodeBundle, encodeTile } from "../../src/format/tlog/tiles.ts";
import { canonical } from "../../src/lib/json/canonical.ts";
import { BatchRecorder } from "../../src/seal/batch-recorder.ts";
import { readKeyFile } from "../../src/store/own-key.ts";
import { scratch } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { eventually, inFrontOf, kindsAt, runproof, serve, startEndlessRun } from "../support/reporting.js";
import { thorough } from "../support/thorough.js";

/** A ledger, and an auditor with a home of their own who trusts its key and the recorder's. */
async function setUp() {
  const ledger = await startLedger({ home: ownHome().RUNPROOF_HOME });
  const auditor = scratch();
  const trust = join(ledger.home, "trusted-keys");
  const auditAt = async (url, ...more) => {
    const { status, stdout } = await runproof(
      auditor,
      "ledger",
      "audit",
      "--ledger",
      url,
      "--trust",
      trust,
      "--json",
      ...more,
    );
    const result = stdout ? JSON.parse(stdout) : {};
    return { status, ...result, codes: result.findings?.map(({ code }) => code) };
  };
  const key = await readKeyFile(join(ledger.home, "signing-key.pem"));
  const say = async (statement) => ledger.add(await signReport({ at: new Date().toISOString(), ...statement }, key));
  return { ledger, auditor, auditAt, audit: (...more) => auditAt(ledger.url, ...more), say };
}

/** What the ledger's operator can do: serve any entries under its key. Resolves to the address. */
async function signedByOperator(ledger, entries) {
  const leaves = entries.map((entry) => canonical(entry).bytes);
  const noteKey = parseNoteKey(ledger.key);
  const text = formatCheckpoint({ origin: noteKey.name, size: leaves.length, root: rootOf(leaves.map(leafHash)) });
  const signature = await (await readKeyFile(join(ledger.home, "ledger-key.pem"))).sign(Buffer.from(text));
  const files = {
    "/checkpoint": formatNote(text, noteKey, signature),
    [`/tile/0/000.p/${leaves.length}`]: encodeTile(leaves.map(leafHash)),
    [`/tile/entries/000.p/${leaves.length}`]: encodeBundle(leaves),
  };
  return serve((request, response) => response.end(files[request.url]));
}

const copyIn = (auditor) =>
  join(
    auditor,
    readdirSync(auditor, { recursive: true }).find((name) => name.endsWith("entries.jsonl")),
  );

const sealRun = (ledger) => proofOf((run) => run.decision("go"), { ledger: ledger.url });

/** What the key's holder can do: tell the run again as they would like it, and sign that. */
async function retold(runId, ledger) {
  const out = join(scratch(), "nicer.json");
  const recorder = await BatchRecorder.start(
    { out, ledger, onWarning() {} },
    { runId, context: { capture: "logged" } },
  );
  recorder.record({ type: "tool_called", tool: "ls", call_id: "call_1", input: "/home/user/backups" });
  recorder.record({ type: "tool_result", tool: "ls", call_id: "call_1", status: "ok", output: "all there" });
  return (await recorder.seal({ status: "completed" })).path;
}

describe("the key's holder", () => {
  thorough("is exposed by a run that was edited and sealed again, but not by a snapshot", async () => {
    const { ledger, audit, say } = await setUp();
    const run = await startRun({ ledger: ledger.url });
    run.tool("rm", () => "gone")("/home/user/backups");
    await eventually(async () => expect(await kindsAt(ledger.url)).toContain("head"));
    const snapshot = await run.snapshot();
    const { path } = await run.end();
    expect(await say(sealReportOf(snapshot.document))).toMatchObject({ status: 200 });
    expect(await audit(path)).toMatchObject({ status: 0, runs: [{ state: "sealed" }], proofs: [{ heads: 1 }] });
    expect(await audit("--allow-running", snapshot.path)).toMatchObject({ status: 3, codes: ["PARTIAL"] });

    const nicer = await retold(run.runId);
    expect(await runproof(ledger.home, "verify", nicer)).toMatchObject({ status: 0 });
    expect(await audit(path, nicer)).toMatchObject({
      status: 1,
      codes: ["HEAD_DIFFERS", "SEAL_DIFFERS"],
      proofs: [{ verdict: "verified" }, { verdict: "failed" }],
    });

    await retold(run.runId, ledger.url);
    expect(await audit()).toMatchObject({ status: 1, codes: ["TWO_HISTORIES"], runs: [{ state: "two histories" }] });
  });

  thorough("is exposed by a hidden run, and by a nicer ending for it", async () => {
    const { ledger, audit } = await setUp();
    const hidden = startEndlessRun(ledger.home, ledger.url);
    await eventually(async () => expect(await kindsAt(ledger.url)).toContain("head"));
    await hidden.kill();
    rmSync(join(ledger.home, "journals"), { recursive: true });

    const { runs, ...early } = await audit();
    expect([early.status, runs]).toMatchObject([0, [{ state: "running", events: 3 }]]);
    const late = await runproof(ledger.home, "ledger", "audit", "--ledger", ledger.url, "--recent", "0");
    expect(late).toMatchObject({ status: 3, stdout: expect.stringMatching(`${runs[0].runId} .* was never sealed`) });
    expect(await audit(await retold(runs[0].runId, ledger.url))).toMatchObject({ status: 1, codes: ["HEAD_DIFFERS"] });
  });

  test("gains nothing by keeping a sealed run back, or by showing one that nobody witnessed", async () => {
    const { ledger } = await setUp();
    const [kept, unheard] = [await sealRun(ledger), await proofOf(() => {})];
    const { status, stdout } = await runproof(ledger.home, "ledger", "audit", "--ledger", ledger.url, unheard.path);
    expect(status).toBe(3);
    expect(stdout).toContain(`but not among these proofs:\n  ${kept.runId}`);
    expect(stdout).toContain("has never heard of this run");
  });

  test("cannot report two chains, two starts, or more events than the seal has", async () => {
    const { audit, say } = await setUp();
    const head = (run_id, event_count, digit) =>
      say({ kind: "head", run_id, event_count, entry_hash: `sha256:${digit.repeat(64)}` });
    const { document } = await proofOf(() => {});
    const { proof_hash, signature } = document.commitments;
    for (const [count, digit] of [
      [2, "a"],
      [5, "b"],
      [2, "c"],
    ])
      await head("chains", count, digit);
    for (const at of ["2026-01-01T00:00:00.000Z", "2026-01-02T00:00:00.000Z"])
      await say({ kind: "start", run_id: "starts", at });
    await head("short", 9, "a");
    await say({
      kind: "seal",
      run_id: "short",
      event_count: 2,
      status: "completed",
      proof_hash,
      proof_signature: signature.value,
    });
    expect((await audit()).findings.map(({ message }) => message.split(": ")[1])).toEqual([
      "its event 2 was reported with two different hashes",
      "it was started twice",
      "it was seen with 9 events, but sealed with 2",
    ]);
  });
});

describe("a ledger", () => {
  test("that is restored from an old copy is exposed, whether it is smaller, as large or larger", async () => {
    const { ledger, audit } = await setUp();
    const [database, backup] = [join(ledger.home, "ledger"), scratch()];
    await sealRun(ledger);
    await ledger.stop();
    cpSync(database, backup, { recursive: true });
    const going = await startLedger(ledger);
    const lost = await sealRun(ledger);
    expect(await audit()).toMatchObject({ status: 0, log: { size: 4 } });
    await going.stop();
    rmSync(database, { recursive: true });
    cpSync(backup, database, { recursive: true });
    await startLedger(ledger);

    for (const size of [2, 4, 6]) {
      const { status, findings } = await audit();
      const message = expect.stringContaining(size === 2 ? "has shrunk" : "rewritten its history");
      expect([status, findings]).toMatchObject([1, [{ code: "FORK", message }]]);
      const notes = ["earlier", "later"].map((name) =>
        readFileSync(join(findings[0].evidence, `${name}.checkpoint`), "utf8"),
      );
      const opened = await Promise.all(notes.map((note) => openNote(note, [parseNoteKey(ledger.key)])));
      const sizes = opened.map(({ text }) => parseCheckpoint(text).size);
      expect(sizes).toEqual([4, size]);
      await sealRun(ledger);
    }
    const first = await runproof(ledger.home, "ledger", "audit", "--ledger", ledger.url, lost.path);
    expect(first).toMatchObject({ status: 1, stdout: expect.stringContaining(`that it signed for ${lost.path}`) });
  });

  test("fails if its tiles, entries or signature disagree with its checkpoint, and the audit does not advance", async () => {
    const { ledger, audit, auditAt } = await setUp();
    await sealRun(ledger);
    const changes = [
      ["/tile/0", (body) => body.fill(7, 0, 1).fill(7, 1, 8), "TILES"],
      [
        "/tile/entries",
        (body) => body.fill("1", body.indexOf("received_at") + 14, body.indexOf("received_at") + 15),
        "TILES",
      ],
      ["/checkpoint", (body) => body.toString().replace("\n2\n", "\n1\n"), "CHECKPOINT"],
    ];
    for (const [prefix, change, code] of changes) {
      const url = await inFrontOf(ledger.url, (path, body) => (path.startsWith(prefix) ? change(body) : undefined));
      expect(await auditAt(url)).toMatchObject({ status: 1, codes: [code] });
    }
    expect(await audit()).toMatchObject({ status: 0, log: { lastSize: null, entriesRead: 2 } });
  });

  test("cannot put words in a recorder's mouth", async () => {
    const { ledger, auditAt, say } = await setUp();
    const { entry } = await say({ kind: "start", run_id: "real" });
    const identity = Buffer.from("01".padEnd(64, "0"), "hex");
    const needsNoSecret = {
      signer: `ed25519:${identity.toString("hex")}`,
      sig: Buffer.concat([identity], 64).toString("base64"),
    };
    for (const change of [{ run_id: "made" }, needsNoSecret]) {
      const url = await signedByOperator(ledger, [{ ...entry, report: { ...entry.report, ...change } }]);
      expect(await auditAt(url)).toMatchObject({ status: 1, codes: ["ENTRY"] });
    }
  });

  test.each([
    ["backdates a seal", { received_at: "2020-01-01T00:00:00.000Z" }, "entry 1 is backdated"],
    ["leaves out what it heard", { heard: undefined }, "entry 1 misstates"],
    ["hides how late it was", { heard: { longest_delay_ms: -1 } }, "entry 1 misstates"],
    ["says that it heard sooner", { heard: { first_at: "2020-01-01T00:00:00.000Z" } }, "entry 1 misstates"],
  ])("that %s fails every audit from then on", async (_, change, message) => {
    const { ledger, auditAt, say } = await setUp();
    const { document } = await proofOf(() => {});
    const { entry: first } = await say({ kind: "start", run_id: document.header.run_id });
    const { entry: seal } = await say(sealReportOf(document));
    const heard = change.heard && { heard: { ...seal.heard, ...change.heard } };
    const url = await signedByOperator(ledger, [first, { ...seal, ...change, ...heard }]);
    const failed = { status: 1, findings: [{ code: "TIMES", message: expect.stringContaining(message) }] };
    expect([await auditAt(url), await auditAt(url)]).toMatchObject([failed, failed]);
  });

  thorough("is not accused of a fork for a tile that was damaged on the way", async () => {
    const { ledger, audit, auditAt, say } = await setUp();
    await sealRun(ledger);
    await audit();
    await Promise.all(Array.from({ length: 260 }, (_, n) => say({ kind: "start", run_id: `r${n}` })));
    const url = await inFrontOf(ledger.url, (path, body) => (path === "/tile/0/000" ? body.fill(7) : undefined));
    expect(await auditAt(url)).toMatchObject({ status: 1, codes: ["TILES"] });
    expect(await audit()).toMatchObject({ status: 0 });
  });

  thorough("cannot make a full audit destroy the auditor's copy", async () => {
    const { ledger, auditor, audit, auditAt, say } = await setUp();
    await Promise.all(Array.from({ length: 260 }, (_, n) => say({ kind: "start", run_id: `r${n}` })));
    await audit();
    const before = readFileSync(copyIn(auditor), "utf8");
    const url = await inFrontOf(ledger.url, (path) => (path.includes("entries/001") ? [503, ""] : undefined));
    expect(await auditAt(url, "--full")).toEqual({ status: 2 });
    expect(readFileSync(copyIn(auditor), "utf8")).toBe(before);
    await say({ kind: "start", run_id: "new" });
    expect((await audit("--full")).runs).toHaveLength(261);
    expect(await audit()).toMatchObject({ status: 0, log: { entriesRead: 0 } });
  });

  test("is not blamed for any odd report that it accepts", async () => {
    const { ledger, audit } = await setUp();
    const key = await readKeyFile(join(ledger.home, "signing-key.pem"));
    const { document } = await proofOf(() => {});
    const times = ["0000-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z", "2026-02-31T00:00:00.000Z"];
    const statuses = new Set();
    for (const [n, event_count] of [0, 2 ** 53 - 1, 2 ** 53, 1e20, 1e300].entries()) {
      for (const [m, at] of times.entries()) {
        const common = { run_id: `r${n}${m}`, at, event_count };
        const head = { kind: "head", entry_hash: document.commitments.proof_hash, ...common };
        for (const statement of [head, { ...sealReportOf(document), ...common }]) {
          const text = JSON.stringify(await signReport(statement, key)).replace("100000000000000000000", "1e20");
          statuses.add((await ledger.add(text)).status);
        }
      }
    }
    expect([...statuses].filter((status) => status !== 400)).toEqual([200]);
    expect(await audit()).toMatchObject({ status: 0, findings: [] });
  });

  test("is not believed on its own word, and one that is away gets no verdict", async () => {
    const { ledger, audit } = await setUp();
    const stranger = await runproof(scratch(), "ledger", "audit", "--ledger", ledger.url);
    expect(stranger).toMatchObject({ status: 3, stdout: expect.stringContaining("nothing was checked") });
    expect(await audit()).toMatchObject({ status: 0, log: { size: 0 } });
    appendFileSync(join(ledger.home, "trusted-keys"), `revoked ${ledger.key}\n`);
    expect(await audit()).toMatchObject({ status: 3, codes: ["LEDGER_UNTRUSTED"] });
    await ledger.stop();
    expect(await audit()).toEqual({ status: 2 });
  });

  thorough("is read only where it is new, unless the auditor's copy was changed", async () => {
    const { ledger, auditor, auditAt, say } = await setUp();
    let bundles = [];
    const url = await inFrontOf(ledger.url, (path) => void (path.includes("entries") && bundles.push(path.slice(14))));
    const grow = (from, length) =>
      Promise.all(Array.from({ length }, (_, n) => say({ kind: "start", run_id: `r${from + n}` })));
    await grow(0, 260);
    expect(await auditAt(url)).toMatchObject({ status: 0, log: { entriesRead: 260 } });
    await grow(260, 5);
    bundles = [];
    const again = await auditAt(url);
    expect([again.log.lastSize, again.log.entriesRead, again.runs.length, bundles]).toEqual([260, 5, 265, ["001.p/9"]]);

    const copy = copyIn(auditor);
    writeFileSync(copy, readFileSync(copy, "utf8").replace('"r7"', '"r8"'));
    const mended = await auditAt(url);
    expect([mended.status, mended.log.entriesRead, mended.runs.length]).toEqual([0, 265, 265]);
    expect(await auditAt(url, "--full")).toMatchObject({ status: 0, log: { entriesRead: 265 } });
  });
});
