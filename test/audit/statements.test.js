import { cpSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { startRun } from "runproof";
import { expect, test } from "vitest";
import { Clone } from "../../src/git/clone.ts";
import { publishStatements } from "../../src/git/statement-refs.ts";
import { signed } from "../../src/review/statements/compose.ts";
import { PrivateKey } from "../../src/store/keys.ts";
import { ownHome, readProof } from "../support/proofs.js";
import { Team } from "../support/team.js";
import { thorough } from "../support/thorough.js";

const codesOf = ({ findings }) => findings.map(({ code }) => code);

/** Ann and bob have each pushed a commit that an agent wrote, and put their proofs in one store. */
function pushed() {
  const team = new Team();
  const [ann, bob] = [team.person("ann"), team.person("bob")];
  const store = join(team.folder, "store");
  const keyOf = (person) => /ed25519:\w+/.exec(person.sh("runproof key"))[0];
  ann.write(".runproof/trusted-keys", `${keyOf(ann)} ann\n${keyOf(bob)} bob\n`);
  const proofs = Object.entries({ ann, bob }).map(([name, person]) => {
    if (person === bob) bob.sh("git pull -q origin main");
    person.session().write(`${name}.js`, `export const ${name} = "wrote this";\n`);
    person.commit(`Add ${name}`);
    person.sh("runproof push && git push -q origin HEAD:main");
    const own = person.sh(`find ${person.home} -name '*.runproof.json'`);
    cpSync(dirname(own), store, { recursive: true });
    return join(store, own.split("/").pop());
  });
  return { team, ann, bob, store, proofs };
}

test("every run that the statements name must have a proof or an explanation, here and in a bundle", () => {
  const { team, ann, bob, store, proofs } = pushed();
  const lost = readProof(proofs[1]).header.run_id;
  expect(ann.json(`audit ${store}`)).toMatchObject({
    verdict: "verified",
    statements: 2,
    runs: [{ signerName: "ann" }, { signerName: "bob" }],
  });
  expect(ann.try("runproof audit")).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(`${lost} of bob .* has no proof here; it was put in a statement at 2`),
  });
  expect(ann.json("audit --until 2020")).toMatchObject({ verdict: "verified", statements: 0, runs: [] });

  rmSync(proofs[1]);
  bob.sh(`runproof explain ${lost} --in ${store} --reason "Deleted by mistake"`);
  ann.session("Nothing to do with this repository", team.folder).ask("Really");
  ann.sh(`runproof import --all --out ${store}/`);
  ann.sh(`runproof bundle ${store} --out ${team.folder}/bundle`);
  expect(readdirSync(join(team.folder, "bundle/bundled-proofs"))).toHaveLength(1);

  const auditor = { cwd: team.folder, env: { ...ann.env, HOME: join(team.folder, "auditor") } };
  rmSync(team.remote, { recursive: true });
  expect(ann.try(`runproof verify bundle --trust ${ann.clone}/.runproof/trusted-keys`, auditor)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      /1 with a proof, 1 explained.*cannot show that these are all the runs.*bob .*Deleted by mistake/s,
    ),
  });
  expect(ann.try("runproof verify bundle", auditor).status).toBe(3);
  expect(ann.try(`runproof audit ${store}`)).toMatchObject({ status: 2, stderr: expect.stringContaining("--offline") });
  expect(ann.try(`runproof audit ${store} --offline`).status).toBe(0);
});

thorough("a run that was stated while it was recorded is held to its chain, whoever stated it", async () => {
  ownHome();
  const team = new Team();
  const ann = team.person("ann");
  const store = join(team.folder, "store/");
  expect(codesOf(ann.json("audit"))).toEqual(["NO_STATEMENTS"]);
  expect(ann.try("runproof audit", { cwd: team.folder })).toMatchObject({ status: 2 });

  const signer = PrivateKey.generate();
  ann.sh(`runproof trust add ${signer.publicKey} cat`);
  const run = await startRun({ signer, out: store });
  run.decision("go");
  await run.snapshot();
  const { path } = await run.end();
  const clone = await Clone.open(ann.clone, ann.env);
  const publish = (bytes) => publishStatements(clone, "origin", "stranger", { add: [bytes] });
  const state = async (events, entry_hash) => {
    const counts = { events, calls: 0, commands: 0, failures: 0, unreadable: 0 };
    const signed_at = new Date().toISOString();
    const stated = {
      run_id: run.runId,
      entry_hash,
      agent: "a",
      models: [],
      grade: "logged",
      started_at: signed_at,
      counts,
      checks: [],
    };
    const statement = { signed_at, rules: [], unread_logs: 0, commits: [], sessions: [], checked: [stated] };
    await publish(await signed(statement, ["a".repeat(40)], PrivateKey.generate()));
  };
  const { trace } = readProof(path);
  await state(2, trace[1].entry_hash);
  expect(ann.json("audit")).toMatchObject({ findings: [{ code: "MISSING" }], runs: [{ state: "live" }] });
  expect(ann.json(`audit ${store}`)).toMatchObject({ verdict: "verified", runs: [{ proof: path }] });

  await state(1, trace[1].entry_hash);
  expect(codesOf(ann.json(`audit ${path}`))).toEqual(["HEAD_DIFFERS"]);
  await publish(Buffer.from("{}"));
  expect(ann.json("audit")).toMatchObject({
    verdict: "failed",
    findings: [{ code: "STATEMENT" }, { code: "MISSING" }],
  });
});
