// A statement comes from whoever can push to a remote.
import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { verifyStatement } from "runproof/verify";
import { expect, test } from "vitest";
import { run, scratch } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { bundleOf, edited, publishedBy, teamOfAnn } from "../support/statements.js";
import { thorough } from "../support/thorough.js";
import { mutator } from "./mutate.js";
import { scale, seed } from "./scale.js";

const { privateKey } = generateKeyPairSync("ed25519");
const [id, hash, time] = ["a".repeat(40), `sha256:${"b".repeat(64)}`, "2027-01-01T00:00:00.000Z"];
const payloadWith = (kind, predicate) => ({
  _type: "https://in-toto.io/Statement/v1",
  subject: [{ digest: { gitCommit: id } }],
  predicateType: `urn:runproof:${kind}:1`,
  predicate: { signed_at: time, ...predicate },
});
const findings = [{ rule: "commands", run_id: "run_1", event: 4 }];
const counts = { events: 9, calls: 2, commands: 1, failures: 0, unreadable: 0 };
const stated = {
  run_id: "run_1",
  proof_hash: hash,
  agent: "pi",
  models: ["m"],
  grade: "logged",
  started_at: time,
  counts,
  checks: [],
};
const PAYLOADS = [
  payloadWith("statement", {
    rules: [{ rule: "commands", hash }],
    unread_logs: 0,
    commits: [
      {
        id,
        added: { agent: 2, possible: 1, unrecorded: 0 },
        removed: { agent: 1, possible: 0, unrecorded: 0 },
        agent: [{ run_id: "run_1", files: [{ path: "é>?.js", blocks: "3-abcdef +ghijkl??????" }] }],
        possible: [{ run_id: "run_1", event: 4, files: [{ path: "b.js" }] }],
      },
    ],
    sessions: [{ runs: [stated], findings }],
    checked: [],
  }),
  payloadWith("waiver", { reason: "harmless", commits: [{ id }], findings }),
];
const BUNDLES = PAYLOADS.map((payload) => bundleOf(payload, privateKey));
const [STATEMENT, WAIVER] = BUNDLES;
const key = JSON.parse(STATEMENT).verificationMaterial.publicKey.hint;
const check = (bytes) => verifyStatement(bytes, { signers: [key] });
const settings = { timeout: scale(240_000, 1_800_000) };

function verifyByCommand(files, ...flags) {
  const cwd = scratch();
  for (const [at, bytes] of files.entries()) writeFileSync(join(cwd, `${1e6 + at}.sigstore.json`), bytes);
  return run("runproof", ["verify", "--signer", key, ...flags, "."], { cwd });
}

test("a changed bundle verifies only with the same signed bytes, and the command agrees", settings, async () => {
  const { mutate } = mutator(seeded(seed));
  const mutants = Array.from({ length: scale(400, 20_000) }, (_, at) => mutate(Buffer.from(BUNDLES[at % 2])).bytes);
  const verdicts = [];
  for (const [at, bytes] of mutants.entries()) {
    const { verdict, statement, waiver } = await check(bytes);
    verdicts.push(verdict);
    const plain = () =>
      JSON.parse(`${bytes}`.trim().replaceAll(/"(sig|payload)":"[^"]*/g, (text) => text.replaceAll("-", "+")));
    if (verdict === "failed") continue;
    expect(isDeepStrictEqual(plain(), JSON.parse(BUNDLES[at % 2])), `RUNPROOF_SEED=${seed}: ${bytes}`).toBe(true);
    expect(statement ?? waiver).toEqual(PAYLOADS[at % 2].predicate);
  }
  expect([...new Set(verdicts)].sort()).toEqual(["failed", "verified"]);
  const { stdout, stderr } = verifyByCommand(mutants, "--json");
  // Those that no longer look like statements are taken for proofs, from which the others cannot be recomputed.
  const byCommand = JSON.parse(stdout).map(({ errors }) =>
    errors.every(({ code }) => code === "NOT_RECOMPUTED") ? "verified" : "failed",
  );
  expect([stderr, byCommand]).toEqual(["", verdicts]);
});

test("a changed payload that is signed again fails, or is read as any parser reads it", settings, async () => {
  const { mutate } = mutator(seeded(seed));
  const accepted = [];
  for (let at = 0; at < scale(600, 50_000); at++) {
    const { bytes } = mutate(Buffer.from(JSON.stringify(PAYLOADS[at % 2])));
    const bundle = bundleOf(bytes, privateKey);
    const { valid, statement, waiver, errors } = await check(bundle);
    if (!valid)
      expect(errors[0].message, `RUNPROOF_SEED=${seed}: ${bytes}`).not.toMatch(/undefined|not a function|Maximum call/);
    else expect(statement ?? waiver).toEqual(JSON.parse(bytes).predicate);
    if (valid) accepted.push(bundle);
  }
  expect(accepted.length).toBeGreaterThan(20);
  expect(verifyByCommand(accepted)).toMatchObject({ status: 0, stderr: "" });
});

test.each([
  ["subjects are not its commits", (_, { subject }) => subject.push({ digest: { gitCommit: "c".repeat(40) } })],
  ["a commit twice", ({ commits }) => commits.push(commits[0])],
  ["a run twice", ({ sessions }) => sessions.unshift({ runs: [stated], findings: [] })],
  ["in none of its sessions", ({ sessions }) => sessions.pop()],
  ["a run with no hash", ({ sessions }) => delete sessions[0].runs[0].proof_hash],
  ["malformed block", ({ commits }) => Object.assign(commits[0].agent[0].files[0], { blocks: "3+abcde" })],
  ["more than 10000 runs", ({ sessions }) => Object.assign(sessions[0], { runs: Array(10_001).fill(stated) })],
  [
    "larger than 8 MiB",
    ({ commits }) => Object.assign(commits[0].agent[0].files[0], { blocks: `3+${"abcdef".repeat(2 ** 20)}` }),
  ],
])("a signed statement fails for: %s", async (reason, edit) =>
  expect(await check(edited(STATEMENT, edit, privateKey))).toMatchObject({
    verdict: "failed",
    errors: [{ message: expect.stringContaining(reason) }],
  }),
);

test("endless input ends", async () => {
  function* endless() {
    for (;;) yield new Uint8Array(2 ** 20);
  }
  expect((await check(endless())).errors[0].message).toContain("larger than");
});

test("as people and tools save it, it verifies, and its text stays text", () => {
  const { dsseEnvelope, ...rest } = JSON.parse(STATEMENT);
  const payload = dsseEnvelope.payload.replaceAll("+", "-").replaceAll("/", "_");
  const hostile = edited(
    WAIVER,
    (waiver) => Object.assign(waiver, { reason: "\x1b[2J\n::error::x\u202e" }),
    privateKey,
  );
  const { status, stdout } = verifyByCommand([
    `\ufeff\r\n${JSON.stringify(JSON.parse(STATEMENT), null, 2).replaceAll("\n", "\r\n")}\r\n`,
    JSON.stringify({ dsseEnvelope: { ...dsseEnvelope, payload }, ...rest }),
    hostile,
  ]);
  expect([status, stdout]).toEqual([0, expect.stringContaining("\\u{1b}[2J\\n::error::x\\u{202e}")]);
  expect(verifyByCommand([Buffer.from(`\ufeff${STATEMENT}`, "utf16le")]).stdout).toContain("UTF-8");
});

test("verify's options hold for a statement", () => {
  const statusWith = (...flags) => verifyByCommand([STATEMENT], ...flags).status;
  expect([statusWith("--run-id", "run_1"), statusWith("--run-id", "run_2"), statusWith("--require-anchor")]).toEqual([
    0, 1, 1,
  ]);
});

thorough("no edit of a statement, and no flood of files, turns the gate's refusal into a pass", settings, () => {
  const { ann } = teamOfAnn("statements: required\ncommands: {deny: [uname]}\n");
  ann.session().write("a.js", "export const first = compute(1);\nexport const second = compute(2);\n").bash("uname");
  ann.commit("Add");
  ann.sh("runproof push; mv $RUNPROOF_HOME/proofs ~/.claude ..");
  const [honest] = publishedBy(ann);
  // Its lines are pushed again in another change, from a machine that knows nothing of the session.
  ann.sh("echo more >b.txt; git add -A; git commit -q --amend -m Again; runproof push");
  const clean = publishedBy(ann).find((one) => one !== honest);
  const ref = ann.sh("git ls-remote origin 'refs/runproof/*' | cut -f2");
  const blobOf = (input) => ann.sh("git hash-object -w --stdin", { input });
  const publish = (to, entries) => {
    const tree = ann.sh("git mktree", {
      input: entries.map((entry, at) => `${entry}\t${at}.sigstore.json\n`).join(""),
    });
    ann.sh(`git push -qf origin $(git commit-tree -m x ${tree}):${to}`);
    return tree;
  };
  const gateWith = (...files) => {
    publish(
      ref,
      [clean, ...files].map((file) => `100644 blob ${blobOf(file)}`),
    );
    return ann.try("runproof gate --base origin/main");
  };
  const apart = ({ commits }) => Object.assign(commits[0].agent[0].files[0], { blocks: "3+abcdef" });
  expect(gateWith(honest)).toMatchObject({ status: 1, stdout: expect.stringContaining("commands") });
  for (const file of [edited(honest, apart), edited(honest, apart, privateKey), honest.slice(0, 500)])
    expect(gateWith(file)).toMatchObject({ status: 1, stdout: expect.stringContaining("was edited or damaged") });

  // A stranger's ref, however large it unfolds, holds nobody up. A trusted key's is not taken for empty.
  const flood = Array(600).fill(`100644 blob ${blobOf("x".repeat(2 ** 20))}`);
  let tree = publish("refs/runproof/0000000000000000", flood);
  for (let depth = 0; depth < 4; depth++)
    tree = publish("refs/runproof/1111111111111111", Array(100).fill(`040000 tree ${tree}`));
  expect(gateWith().status).toBe(0);
  publish(ref, [`100644 blob ${blobOf(clean)}`, ...flood]);
  expect(ann.try("runproof gate --base origin/main")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("/*.sigstore.json"),
  });
});
