import { generateKeyPairSync } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { verifyStatement } from "runproof";
import { expect, test } from "vitest";
import { canIsolate } from "../support/agents/network.js";
import { root } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { edited, payloadOf, teamOfAnn } from "../support/statements.js";
import { thorough } from "../support/thorough.js";

const POLICY = "statements: required\ncommands: {deny: [uname]}\n";
const lines = (name, count) =>
  Array.from({ length: count }, (_, at) => `const ${name}${at} = compute(${at});\n`).join("");
const later = (person) => person.at(person.time + 60_000);
const schema = (name) =>
  new Ajv({ strictRequired: false }).compile(JSON.parse(readFileSync(join(root, "schemas", name))));

const COSIGN = join(root, ".cache/cosign/bin/cosign");

describeIf(existsSync(COSIGN) && canIsolate(), "cosign (see .ci/run), and a network namespace", "cosign", () => {
  test("verifies a statement and a waiver of a commit, and nothing else", () => {
    const { ann, key } = teamOfAnn(`${POLICY}self_waive: true\n`);
    ann.session().write("a.js", lines("a", 3)).bash("uname");
    const commit = later(ann).commit("Add");
    const other = `ed25519:${Buffer.from(generateKeyPairSync("ed25519").publicKey.export({ format: "jwk" }).x, "base64url").toString("hex")}`;
    ann.sh(`runproof waive HEAD --reason harmless; cd ..
      runproof key --pem >own.pem; runproof key --pem ${key} >ann.pem; cmp own.pem ann.pem; runproof key --pem ${other} >other.pem
      cd shop; runproof statement >../statement.json; runproof statement HEAD --waiver --out ../waiver.json`);
    const cosign = (kind, { file = `${kind}.json`, pem = "ann.pem", id = commit } = {}) =>
      ann.try(`cd ..; unshare ${process.getuid() === 0 ? "" : "--map-root-user"} --net ${COSIGN} verify-blob-attestation \
        --key ${pem} --bundle ${file} --insecure-ignore-tlog --type urn:runproof:${kind}:1 --digestAlg gitCommit --digest ${id}`);
    for (const kind of ["statement", "waiver"]) {
      const bundle = readFileSync(join(ann.clone, `../${kind}.json`), "utf8");
      expect(schema("bundle.schema.json")(JSON.parse(bundle))).toBe(true);
      expect(schema(`${kind}.schema.json`)(payloadOf(bundle))).toBe(true);
      ann.write(
        "../edited.json",
        edited(bundle, (predicate) => Object.assign(predicate, { signed_at: "2020-01-01T00:00:00.000Z" })),
      );
      expect(cosign(kind)).toMatchObject({ status: 0, stderr: expect.stringContaining("Verified OK") });
      for (const [wrong, reason] of [
        [{ file: "edited.json" }, /signature/],
        [{ pem: "other.pem" }, /signature/],
        [{ id: ann.sh("git rev-parse main") }, /digest/],
      ])
        expect(cosign(kind, wrong)).toMatchObject({ status: 1, stderr: expect.stringMatching(reason) });
    }
    expect(ann.sh("runproof verify ../waiver.json")).toMatch(
      /Reason +harmless\n.*\nAccepts +commands, at event \d+ of run_/,
    );
  });
});

/** Each is signed again with Ann's own key. */
const LIES = {
  "leaves out a finding": ({ sessions }) => sessions.map(({ findings }) => findings.splice(0)),
  "do not give its finding": ({ sessions: [{ runs, findings }] }) =>
    findings.push({ rule: "commands", run_id: runs[0].run_id, event: 2 }),
  "as models of": ({ sessions }) => sessions[0].runs[0].models.splice(0, 1, "cheap"),
  "as counts of": ({ sessions }) => sessions[0].runs[0].counts.commands++,
  "as grade of": ({ sessions }) => Object.assign(sessions[0].runs[0], { grade: "receipted" }),
  "as the time of": (statement) => Object.assign(statement, { signed_at: "2020-01-01T00:00:00.000Z" }),
  "by cheap, and the proofs do not": ({ commits }) => Object.assign(commits[0].agent[0], { model: "cheap" }),
  "its fingerprint is not": ({ commits }) => Object.assign(commits[0], { change: "0".repeat(64) }),
  "and the commit has": ({ commits }) => commits[0].added.unrecorded++,
  "is not that of its prints": ({ commits: [{ added }] }) => [added.agent++, added.unrecorded--],
  "lines added as possible": ({ commits: [{ added }] }) => [added.possible++, added.unrecorded--],
  "leaves out lines of lib/old.js": ({ commits: [{ agent, added }] }) => {
    const file = agent.flatMap(({ files }) => files).find(({ path }) => path === "lib/old.js");
    file.blocks = file.blocks.slice(0, -6);
    [added.agent, added.unrecorded] = [added.agent - 1, added.unrecorded + 1];
  },
  "may have changed lib/made.txt": ({ commits: [commit] }) => {
    commit.possible = [];
    commit.added = { ...commit.added, possible: 0, unrecorded: commit.added.unrecorded + commit.added.possible };
  },
  "it says that event": ({ commits: [{ possible }] }) => Object.assign(possible[0].files[0], { sample: "+AAAAAA" }),
  "which changed second.js": ({ sessions, commits: [commit] }) => {
    const [{ run_id }] = commit.agent.splice(
      commit.agent.findIndex(({ files }) => files[0].path === "second.js"),
      1,
    );
    sessions.splice(
      sessions.findIndex(({ runs }) => runs[0].run_id === run_id),
      1,
    );
    commit.added = { ...commit.added, agent: commit.added.agent - 4, unrecorded: commit.added.unrecorded + 4 };
  },
  "it leaves out run_": ({ sessions }) => {
    const session = sessions.find(({ runs }) => runs.length > 1);
    [session.runs, session.findings] = [session.runs.slice(0, 1), []];
  },
};

thorough("a finding on a path is not hidden, where the auditor can place that path", () => {
  const { team, ann, key, privateKey, proofs } = teamOfAnn("statements: required\nchanges: {deny: [lib/auth/]}\n");
  ann.sh("mkdir lib");
  ann.session("Do it", join(ann.clone, "lib")).write("auth/a.js", lines("a", 3));
  later(ann).commit("Work");
  const honest = ann.sh("git push -q origin work; runproof push >&2; runproof statement");
  writeFileSync(join(team.folder, "honest.json"), honest);
  writeFileSync(join(team.folder, "lie.json"), edited(honest, LIES["leaves out a finding"], privateKey));
  renameSync(ann.clone, `${ann.clone}-gone`);
  const results = team.person("auditor").json(`verify --signer ${key} ../../honest.json ../../lie.json ${proofs}`);
  expect(results.filter(({ proof }) => !proof)).toMatchObject([
    { errors: [], recomputed: { sessions: 1 } },
    { verdict: "failed", errors: [{ message: expect.stringContaining("leaves out a finding: changes") }] },
  ]);
});

test("a run that is listed in its session and among the checked counts once", () => {
  const { ann, key, privateKey, proofs } = teamOfAnn(POLICY);
  ann.session().write("a.js", lines("a", 3));
  later(ann).commit("Add");
  const honest = ann.sh("runproof push >&2; runproof statement");
  const verified = (claim) => {
    const listTwice = (statement) => {
      statement.checked.push(structuredClone(statement.sessions[0].runs[0]));
      claim(statement.sessions[0].runs[0], statement.checked[0]);
    };
    ann.write("../twice.json", edited(honest, listTwice, privateKey));
    return ann.try(`runproof verify --signer ${key} ../twice.json ${proofs}`).stdout;
  };
  expect(verified(() => {})).toContain("agree on 1 of 1 run,");
  for (const claim of [(...both) => both.map((run) => run.counts.calls++), (_, checked) => checked.counts.calls++])
    expect(verified(claim).match(/claims as counts/g)).toHaveLength(1);
});

test("a statement is recomputed anywhere, and one that lies fails", async () => {
  const { team, ann, key, privateKey, proofs } = teamOfAnn(POLICY, { "lib/old.js": lines("old", 6) });
  // Her own lines, which the agent's write of the whole file repeats, are squashed into its commit.
  ann.write("lib/mine.js", lines("mine", 3));
  ann.commit("Mine");
  const first = later(ann).session("Do it", join(ann.clone, "lib"));
  first
    .write("mine.js", lines("mine", 3) + lines("more", 2))
    .edit("old.js", "const old2 = compute(2);\n", lines("fresh", 3));
  first.bash("seq 3 >made.txt");
  ann.session().write("second.js", lines("second", 4));
  mkdirSync(join(ann.home, "other"));
  ann.session("Elsewhere", join(ann.home, "other")).bash("npx() { :; }; npx prettier --write .");
  ann.write("hand.txt", "by hand\n");
  later(ann).sh("git reset -q --soft main");
  ann.commit("Work");
  ann.sh("runproof push");
  later(ann).session("Unrelated").write("../notes.js", lines("note", 2));
  first.bash("uname");
  ann.sh(`runproof import ${ann.home}/.claude/projects/*other/*.jsonl; git push -q origin work; runproof push`);
  const honest = ann.sh("runproof statement");
  const { statement } = await verifyStatement(honest, { signers: [key], trust: [] });
  expect(statement.commits[0].added).toEqual({ agent: 9, possible: 3, unrecorded: 4 });

  const given = join(team.folder, "given");
  for (const folder of [given, join(team.folder, "lies")]) mkdirSync(folder);
  writeFileSync(join(given, "honest.sigstore.json"), honest);
  const reasons = Object.keys(LIES);
  for (const [at, reason] of reasons.entries())
    writeFileSync(join(team.folder, `lies/${10 + at}.sigstore.json`), edited(honest, LIES[reason], privateKey));
  const verify = (person, files) => person.json(`verify --signer ${key} ${files}`);
  const expectAllJudged = (person, allowedLines) => {
    const [own, ...lies] = verify(person, `${given}/honest.sigstore.json ${team.folder}/lies ${proofs}`).filter(
      ({ proof }) => !proof,
    );
    expect(own).toMatchObject({ errors: [], recomputed: { runs: 3, sessions: 2, commits: 1, allowedLines } });
    expect(lies.map(({ verdict, errors }) => `${verdict}: ${errors.map(({ message }) => message)}`)).toEqual(
      reasons.map((reason) => expect.stringMatching(`^failed: .*${reason}`)),
    );
  };
  expectAllJudged(ann, 0);

  // The auditor's clone has another path and no reflog, and Ann's is not on that machine.
  renameSync(ann.clone, `${ann.clone}-gone`);
  const auditor = team.person("auditor");
  expectAllJudged(auditor, 3);
  const stated = statement.sessions.flatMap(({ runs }) => runs.map(({ proof_hash }) => proof_hash));
  const own = readdirSync(proofs).filter(
    (name) =>
      name.endsWith(".json") && stated.includes(JSON.parse(readFileSync(join(proofs, name))).commitments.proof_hash),
  );
  for (const name of own) cpSync(join(proofs, name), join(given, name));
  expect(auditor.sh(`runproof verify --signer ${key} ${given}`)).toContain(
    "agree on 3 of 3 runs, the findings of 2 of 2 sessions, the lines of 1 of 1 commit",
  );

  const unproven = (command, reason) =>
    expect(auditor.try(command)).toMatchObject({ status: 3, stdout: expect.stringMatching(reason) });
  unproven(`runproof verify --signer ${key} ${given}/honest.sigstore.json ${given}/${own[0]}`, /no proof .* was given/);
  unproven(`cd ..; runproof verify --signer ${key} ${given}`, /Give --policy\n.*in a clone of the repository/);
  unproven(
    `cd ..; runproof verify --signer ${key} --policy shop/.runproof/policy.yml ${given}`,
    /UNPROVEN\n.*in a clone/,
  );
  unproven(
    `runproof verify - <${given}/honest.sigstore.json`,
    /lines added: 9 agent, 3 possible, 4 unrecorded[\s\S]*signer's word/,
  );
  expect(auditor.try(`runproof show ${given}/honest.sigstore.json`)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("this is a statement"),
  });

  // A run that was still being recorded is the start of its proof.
  const at = statement.sessions.findIndex(({ runs }) => runs.length === 2);
  const last = statement.sessions[at].runs[1];
  const { trace } = own
    .map((name) => JSON.parse(readFileSync(join(given, name))))
    .find(({ header }) => header.run_id === last.run_id);
  const cuts = {
    live: [trace.at(-2), last.started_at],
    over: [trace.at(-2), statement.signed_at],
    wrong: [trace.at(-3), last.started_at],
  };
  for (const [name, [{ entry_hash }, signed_at]] of Object.entries(cuts)) {
    const cut = (predicate) => {
      const run = Object.assign(predicate, { signed_at }).sessions[at].runs[1];
      Object.assign(run, { entry_hash, proof_hash: undefined, ended_at: undefined }).counts.events--;
    };
    writeFileSync(join(given, `${name}.sigstore.json`), edited(honest, cut, privateKey));
  }
  expect(verify(auditor, given).slice(-3)).toMatchObject([
    { errors: [] },
    { verdict: "failed", errors: [{ message: expect.stringContaining("which had ended") }] },
    { verdict: "failed", errors: [{ message: expect.stringContaining("does not start with") }] },
  ]);
});

thorough("a retired key's proofs and statements still verify, and pass no gate", () => {
  const { ann, key, proofs } = teamOfAnn(POLICY);
  ann.session().write("a.js", lines("a", 3));
  later(ann).commit("Add");
  const trust = "--trust .runproof/trusted-keys";
  ann.sh(
    `runproof push; runproof statement --out ../statement.json; git checkout -q main; runproof trust retire ann ${trust}`,
  );
  expect(ann.sh("cat .runproof/trusted-keys")).toBe(`retired ${key} ann`);
  ann.sh("git commit -qam Retire; git push -q origin main");
  expect(
    ann.sh(`runproof verify ${trust} ../statement.json ${proofs}`).match(/ann, .*trusted, and retired/g),
  ).toHaveLength(2);
  expect(ann.try("runproof gate --base main --tree work")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("retired"),
  });
});
