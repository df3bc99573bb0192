import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { verifyReceipts, verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { closeAll, verdictOf } from "../support/browser.js";
import { fixture, KEY, run, scratch } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { describePage } from "../support/page.js";
import { VECTOR_SEED, VECTOR_SIGNER } from "../support/proofs.js";
import { inPieces, record } from "../support/receipts.js";
import { proofJudge, receiptsJudge } from "./judge.js";
import { mutator } from "./mutate.js";
import { scale, seed } from "./scale.js";

// Each verifier is given the same sequence from its start. The slow ones, which take a file at a time, stop sooner.
const PROOFS = { all: scale(400, 50_000), page: scale(50, 10_000) };
const RECEIPTS = { all: scale(600, 50_000), command: scale(4, 300), page: scale(6, 500) };
const BATCH = { command: 2500, page: 250 };
const settings = { timeout: scale(240_000, 1_800_000) };

const fixtures = (...names) => names.map((name) => readFileSync(fixture(name)));
const REAL_LOG = "logs/codex-exec.jsonl";

function* proofMutants(count) {
  const out = join(scratch(), "proof.json");
  const env = { RUNPROOF_SIGNING_KEY: VECTOR_SEED };
  expect(run("runproof", ["import", "--out", out, fixture(REAL_LOG)], { env }).status).toBe(0);
  const vectors = ["completed", "withheld", "indented-bom-crlf", "anchor-of-unknown-kind"];
  const originals = [readFileSync(out), ...fixtures(...vectors.map((name) => `proofs/${name}.json`))];
  const judges = originals.map((original) => proofJudge(original));
  const { mutate } = mutator(seeded(seed));
  for (let number = 0; number < count; number++) {
    const which = number % originals.length;
    yield { number, ...mutate(originals[which]), judge: judges[which] };
  }
}

async function* receiptMutants(count) {
  const real = await record(readFileSync(fixture(REAL_LOG)));
  const [receipts, close] = fixtures("receipts/closed/receipts.jsonl", "receipts/closed/receipts.close");
  const originals = [
    { receipts, close },
    { receipts },
    { receipts: Buffer.from(real.text), close: Buffer.from(real.close) },
  ];
  const judges = originals.map(receiptsJudge);
  const { mutate, below } = mutator(seeded(seed));
  for (let number = 0; number < count; number++) {
    const which = number % originals.length;
    const part = originals[which].close && below(4) === 0 ? "close" : "receipts";
    const mutant = mutate(originals[which][part]);
    yield { number, ...mutant, ...originals[which], [part]: mutant.bytes, judge: judges[which] };
  }
}

function* inBatches(mutants, size) {
  const batch = [];
  for (const mutant of mutants) if (batch.push(mutant) === size) yield batch.splice(0);
  if (batch.length > 0) yield batch;
}

const checkProof = (input) => verifyRunProof(input, { signers: [VECTOR_SIGNER], trust: [] });
const checkReceipts = ({ receipts, close }) => verifyReceipts(receipts, { key: KEY, close });
const findingsOf = ({ verdict, checks, count, errors }) => JSON.stringify({ verdict, checks, count, errors });

/** A wrong answer is shown with the mutant itself, since a fresh recording differs even under the same seed. */
function expectAmong({ number, kinds, bytes }, answer, rightAnswers) {
  if (rightAnswers.includes(answer)) return;
  expect(rightAnswers, `RUNPROOF_SEED=${seed}, mutant ${number} (${kinds}):\n${bytes}\n`).toContain(answer);
}

/** Checks answers, and counts the verdicts for the long form to print. */
function tally(title) {
  const counts = {};
  return {
    add(mutant, verdict, answer, rightAnswers) {
      expectAmong(mutant, answer, rightAnswers);
      counts[verdict] = (counts[verdict] ?? 0) + 1;
    },
    end: () => scale(() => {}, console.log)(`${title}, seed ${seed}:`, counts),
    counts,
  };
}

test(
  "a changed proof verifies exactly when its signed values are the same, and the command agrees",
  settings,
  async () => {
    const seen = tally(`${PROOFS.all} proofs in the library and the command`);
    const { below } = mutator(seeded(seed));
    const cwd = scratch();
    for (const batch of inBatches(proofMutants(PROOFS.all), BATCH.command)) {
      const names = batch.map((_, index) => `${index}.json`);
      for (const [index, name] of names.entries()) writeFileSync(join(cwd, name), batch[index].bytes);
      const args = ["verify", "--json", "--signer", VECTOR_SIGNER, ...names];
      const { status, stdout, stderr } = run("runproof", args, { cwd, timeout: 120_000 });
      expect({ status, stderr }, `RUNPROOF_SEED=${seed}`).toEqual({ status: 1, stderr: "" });
      const byCommand = JSON.parse(stdout);
      for (const [index, mutant] of batch.entries()) {
        const result = await checkProof(inPieces(mutant.bytes, () => 1 + below(8000)));
        expectAmong(mutant, result.verdict, mutant.judge(mutant.bytes));
        seen.add(mutant, result.verdict, findingsOf(byCommand[index]), [findingsOf(result)]);
      }
    }
    expect(Object.keys(seen.counts).sort()).toEqual(["failed", "unproven", "verified"]);
    seen.end();
  },
);

test("changed receipts verify exactly when their signed values are the same", settings, async () => {
  const seen = tally(`${RECEIPTS.all} receipt files in the library`);
  for await (const mutant of receiptMutants(RECEIPTS.all)) {
    const { verdict } = await checkReceipts(mutant);
    seen.add(mutant, verdict, verdict, mutant.judge(mutant));
  }
  expect(Object.keys(seen.counts)).toEqual(expect.arrayContaining(["OK", "OK-UNCLOSED", "TAMPERED"]));
  seen.end();
});

test("`din-receipt-verify` finds what the library finds", settings, async () => {
  const seen = tally(`${RECEIPTS.command} receipt files in the command`);
  for await (const mutant of receiptMutants(RECEIPTS.command)) {
    const cwd = scratch();
    writeFileSync(join(cwd, "receipts.jsonl"), mutant.receipts);
    if (mutant.close) writeFileSync(join(cwd, "receipts.close"), mutant.close);
    const { status, stdout } = run("din-receipt-verify", ["--json", "receipts.jsonl"], { cwd, timeout: 60_000 });
    const expected = await checkReceipts(mutant);
    const exit = { OK: 0, "OK-UNCLOSED": 3 }[expected.verdict] ?? 1;
    seen.add(mutant, expected.verdict, status + findingsOf(JSON.parse(stdout)), [exit + findingsOf(expected)]);
  }
  seen.end();
});

describePage("the page", ({ open }) => {
  const drop = (page, files) =>
    page.evaluate(
      (encoded) => {
        const dataTransfer = new DataTransfer();
        for (const [name, base64] of encoded) dataTransfer.items.add(new File([Uint8Array.fromBase64(base64)], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
      },
      files.map(([name, bytes]) => [name, bytes.toString("base64")]),
    );
  const until = async (page, find, name) =>
    (await page.waitForFunction(find, name, { polling: 5, timeout: 60_000 })).jsonValue();
  const viewport = { width: 480, height: 320 };

  test("gives the library's verdicts on proofs", settings, async () => {
    const seen = tally(`${PROOFS.page} proofs in the page`);
    const page = await open({ viewport });
    await drop(page, [["team.trust", Buffer.from(VECTOR_SIGNER)]]);
    await page.getByText("team.trust").first().waitFor();
    const verdictsShown = () => {
      if (!document.querySelector("[aria-busy=false] > .stack")) return false;
      const rows = [...document.querySelectorAll(".forest .row")];
      const badges = rows.map((row) => [row.querySelector(".name").textContent, row.firstChild.textContent.trim()]);
      return Object.fromEntries(badges.map(([name, badge]) => [name, badge.toLowerCase()]));
    };
    const nameOf = ({ number }) => `${number}.json`;
    for (const all of inBatches(proofMutants(PROOFS.page), BATCH.page)) {
      // What can no longer be told for a proof gets no verdict, and would keep the others from having one.
      const results = await Promise.all(all.map(({ bytes }) => checkProof(bytes)));
      const batch = all.filter((_, at) => !results[at].wrongFile);
      await closeAll(page);
      await drop(
        page,
        batch.map((mutant) => [nameOf(mutant), mutant.bytes]),
      );
      const shown = await until(page, verdictsShown);
      for (const mutant of batch) {
        const { verdict } = await checkProof(mutant.bytes);
        seen.add(mutant, verdict, shown[nameOf(mutant)], [verdict]);
      }
    }
    seen.end();
  });

  test("gives the library's verdicts on receipts", settings, async () => {
    const seen = tally(`${RECEIPTS.page} receipt files in the page`);
    const page = await open({ viewport });
    for await (const mutant of receiptMutants(RECEIPTS.page)) {
      const { verdict, errors } = await checkReceipts(mutant);
      if (errors[0]?.code === "WRONG_FILE") continue;
      const name = `receipts-${mutant.number}.jsonl`;
      await closeAll(page);
      await drop(
        page,
        [
          [name, mutant.receipts],
          ["receipts.close", mutant.close],
        ].filter(([, bytes]) => bytes),
      );
      await page.fill("#secret", KEY);
      await page.keyboard.press("Enter");
      const [shown] = (await verdictOf(page)).split(" ");
      seen.add(mutant, verdict, shown, [verdict]);
    }
    seen.end();
  });
});

test("a proof that has lost its profile gets the same findings whole and in pieces", async () => {
  const text = readFileSync(fixture("proofs/profile-removed.json"), "utf8").replace("found it", "lost it");
  const bytes = Buffer.from(text);
  expect(findingsOf(await checkProof(inPieces(bytes, () => 100)))).toBe(findingsOf(await checkProof(bytes)));
});
