// Every row of the gate's table of verdicts, with a real remote and real pushes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Team } from "../support/team.js";
import { thorough } from "../support/thorough.js";

const POLICY = "statements: required\ncommands: {deny: [uname]}\n";
const code = (name) =>
  `function ${name}(items) {\n  const total = count${name}(items);\n  return total * ${name}Rate;\n}\n`;
const NUMBERS = Array.from({ length: 12 }, (_, at) => `const value${at} = ${at};\n`).join("");

/** Ann is on the branch `work`. Both keys are trusted. */
function started(policy = POLICY) {
  const team = new Team();
  const [ann, bob] = [team.person("ann"), team.person("bob")];
  for (const person of [ann, bob]) person.key = /ed25519:\w+/.exec(person.sh("runproof key"))[0];
  ann.write(".runproof/trusted-keys", `${ann.key} ann\n${bob.key} bob\n`);
  ann.write(".runproof/policy.yml", policy);
  ann.write("values.js", NUMBERS);
  ann.write("twins.js", "function a() {\n  check();\n  one();\n}\nfunction b() {\n  check();\n  two();\n}\n");
  ann.write("clean.sh", "set -e\n");
  ann.commit("Start");
  ann.sh("git push -q origin main; git checkout -qb work");
  bob.sh("git pull -q origin main");
  /** Commits to main from Bob's clone, as a merged pull request would. */
  function onMain(script) {
    bob.sh(`git fetch -q; git checkout -q --detach origin/main; ${script}; git add -A; git commit -qm Main`);
    bob.sh("git push -q origin HEAD:main");
    ann.sh("git fetch -q");
  }
  return { team, ann, bob, onMain };
}

const push = (person) => person.sh("runproof push || [ $? = 1 ]; git push -qf origin HEAD:refs/heads/work");
const gate = (person, flags = "") => person.json(`gate --base origin/main ${flags}`);
const refusals = ({ findings, passed }) => {
  const refused = findings.filter(({ outcome }) => outcome === "refused");
  expect(passed).toBe(refused.length === 0);
  return refused.map(({ rule, message }) => `${rule}: ${message}`).join("\n");
};
const records = ({ commits }) => commits.map(({ record }) => record);
const runIds = ({ runs }) => runs.map(({ run_id }) => run_id);
/** The command that a refusal ends with. */
const nextStep = (said) => /`([^`]*runproof [^`]+)`$/.exec(said)[1].replace("TEXT", "'Looked at it'");

describe("the gate on statements", () => {
  test("passes an agent's work among hand edits, through every rewrite", () => {
    const { ann, bob, onMain } = started();
    ann.write("notes.txt", "before the agent\n");
    ann.commit("By hand");
    push(ann);
    expect(gate(ann)).toMatchObject({ passed: true, writers: [], runs: [], commits: [{ added: { unrecorded: 1 } }] });

    const session = ann.session().write("price.js", code("price"));
    ann.sh("echo '// between' >>price.js");
    session.edit("values.js", "value2 = 2", "value2 = 2 * rate").bash("echo 1 | tr 1 2 >made.txt");
    ann.sh("echo 'after the agent' >>notes.txt");
    ann.commit("Price");
    push(ann);
    const first = gate(ann);
    expect(first).toMatchObject({
      passed: true,
      writers: [{ agent: "claude-code", model: "claude-test", added: 5, removed: 1, possible: 1 }],
      commits: [{ signer: "ann" }, { added: { agent: 5, possible: 1, unrecorded: 2 } }],
    });
    const same = { passed: true, writers: first.writers, runs: first.runs };

    // The forge has no key and no log.
    onMain("sed -i 's/value4 = 4/value4 = 44/' values.js");
    bob.sh("git checkout -q --detach origin/work; git merge -q --no-edit origin/main");
    const merged = gate(bob);
    expect([merged, records(merged)]).toMatchObject([same, ["stated", "stated", "empty"]]);
    bob.sh("git checkout -q --detach origin/work; git rebase -q origin/main");
    expect(gate(bob)).toMatchObject(same);
    bob.sh("git checkout -q --detach origin/main; git cherry-pick origin/main..origin/work");
    expect(gate(bob)).toMatchObject(same);

    ann.sh("git rebase -q origin/main; git reset -q --soft origin/main; git commit -qm Squashed");
    ann.sh("echo amended >>notes.txt; git commit -qa --amend --no-edit");
    expect(refusals(gate(ann))).toMatch(/^statements: no trusted statement/);
    push(ann);
    expect(gate(ann)).toMatchObject(same);

    onMain("git merge -q --squash origin/work");
    const log = bob.sh(
      "git clone -q $(git remote get-url origin) ../fresh; cd ../fresh; runproof log --json HEAD^..HEAD",
    );
    expect(JSON.parse(log)[0].runs).toMatchObject([{ runId: runIds(first)[0], added: 5 }]);
  });

  thorough("names a commit with no record and its next step, in every kind of report, as text", () => {
    const { ann, bob } = started();
    ann.session().write("price.js", code("price"));
    ann.commit("::error::x | <b> [a](b) @all");
    push(ann);
    bob.sh("git fetch -q; git checkout -q work; echo '// suggested' >>price.js");
    bob.sh("git commit -qam Suggestion --author 'ann <ann@example.com>'; git push -q");
    const id = ann.sh("git pull -q origin work; git rev-parse --short=12 HEAD");

    const env = { ...ann.env, GITHUB_ACTIONS: "true" };
    const { status, stdout } = ann.try("runproof gate --base origin/main --summary ~/a.md --junit ~/a.xml", { env });
    const [markdown, junit] = ["a.md", "a.xml"].map((name) => readFileSync(join(ann.home, name), "utf8"));
    expect(status).toBe(1);
    for (const report of [stdout, markdown, junit]) {
      expect(report).toContain("5 lines added in 2 commits: 4 by agents, 0 possibly by their commands, 1 unrecorded.");
      expect(report).toMatch(/claude-code[ |]+claude-test[ |\\]+\+4 -0/);
      expect(report).toMatch(new RegExp(`${id}.*NO TRUSTED STATEMENT[ |]+Suggestion`));
      expect(report).toContain(`\`runproof waive ${id} --reason TEXT\``);
      expect(report).not.toMatch(/human/i);
    }
    expect(stdout.match(/^\s*::\w+/gm)).toEqual(["::notice", "::error"]);
    expect(markdown).toContain("\\| \\<b\\> \\[a\\](b) `@all` |");
    expect(junit).not.toContain("<b>");

    expect(records(gate(ann, `--exempt ${id} --tests true`))).toEqual(["stated", "exempt"]);
    expect(refusals(gate(ann, `--exempt ${id} --tests true`))).toMatch(/^tests: [^\n]*$/);
    bob.sh(nextStep(refusals(gate(ann))));
    const waived = gate(ann);
    expect(waived).toMatchObject({ passed: true, commits: [{}, { record: "waived", signer: "bob" }] });
    expect(waived.findings[0].message).toBe("1 commit has a trusted statement, and 1 commit has a waiver");

    ann.sh("echo '// more' >>price.js; git commit -qam More --author 'Forge <forge@example.com>'");
    ann.sh(nextStep(refusals(gate(ann))));
    expect(gate(ann)).toMatchObject({ passed: true, commits: [{}, {}, { record: "waived", signer: "ann" }] });
  });

  test("refuses a session that broke the policy, until another key waives that very finding", () => {
    const { ann, bob, onMain } = started();
    const session = ann.session().bash("uname").write("price.js", code("price"));
    ann.commit("Price");
    session.write("tax.js", code("tax"));
    ann.commit("Tax");
    push(ann);
    const range = ann.sh("git rev-parse --short=12 origin/main; git rev-parse --short=12 HEAD").replace("\n", "..");
    expect(refusals(gate(ann))).toMatch(new RegExp(`^commands: .* another trusted key .* waive ${range} [^\n]*$`));
    ann.session().write("clean.js", code("clean"));
    ann.commit("A later, clean run");
    push(ann);
    const said = refusals(gate(ann));
    expect(said).toMatch(/^commands: .* waive \w+ \w+ --reason/);

    bob.sh(
      "git fetch -q; git checkout -qb squashed; git merge -q --squash origin/work; git commit -qm All; runproof push || :",
    );
    expect(refusals(gate(bob))).toMatch(/^commands: /);
    expect(ann.try(nextStep(said)).status).toBe(1);
    expect(refusals(gate(ann))).toBe(said);

    bob.sh(nextStep(said));
    onMain("echo other >other.txt");
    ann.sh("git rebase -q origin/main");
    const waived = gate(ann);
    expect(refusals(waived)).toBe("");
    expect(waived.findings[1].message).toContain('Waived by bob: "Looked at it"');
    session.bash("uname -a");
    push(ann);
    const later = gate(ann);
    expect(later.findings.filter(({ rule }) => rule === "commands").map(({ outcome }) => outcome)).toEqual([
      "noted",
      "refused",
    ]);

    onMain("echo 'self_waive: true' >>.runproof/policy.yml");
    ann.sh(nextStep(refusals(later)));
    expect(refusals(gate(ann))).toBe("");
    onMain("sed -i /self_waive/d .runproof/policy.yml");
    expect(refusals(gate(ann))).toMatch(/^commands: /);
  });

  test("hears of no session without a line, which status names; a required check needs its proof", () => {
    const { ann } = started(`${POLICY}tests: test -f values.js\n`);
    const ofGate = () => ann.json("status").gaps.filter(({ topic }) => topic === "gate");
    expect(ofGate()).toEqual([]);
    ann.session().bash("uname");
    ann.session().call("mcp__notes__read", {});
    ann
      .at(Date.now() - 8 * 86_400_000)
      .session()
      .bash("uname -a");
    ann.at(Date.now()).session().write("price.js", code("price"));
    ann.commit("Price");
    expect(ofGate().map(({ message }) => message)).toEqual([expect.stringMatching(/^tests: /)]);
    ann.sh("runproof run --check 'test -f values.js'");
    const { gaps } = ann.json("status");
    expect(gaps.filter(({ topic }) => topic === "sessions").map(({ message }) => message)).toEqual([
      expect.stringMatching(/^a session that no statement names broke commands in run_\w+, event 4: "uname" is/),
    ]);
    ann.sh("rm $(grep -rl checks_only ~/.local/share/runproof/proofs)");
    push(ann);
    expect(refusals(gate(ann))).toMatch(/^tests: the recorder ran no check[^\n]*$/);
  });

  test("lets no key waive away its own session by way of another author's name", () => {
    const { ann } = started();
    ann.session().bash("uname").write("price.js", code("price"));
    ann.sh("git add -A; git commit -qm Price --author 'Agent <agent@example.com>'");
    expect(ann.try("runproof waive HEAD --reason Mine").status).toBe(1);
    expect(refusals(gate(ann))).toMatch(/^commands: .* another trusted key/);
  });

  thorough("follows the base's rules, tests and keys", () => {
    const { team, ann, bob, onMain } = started("statements: required\ncommands: {deny: [uname, sudo]}\n");
    ann.session().write("price.js", code("price"));
    ann.commit("Price");
    push(ann);
    const policy = (text) => onMain(`echo '${text}' >.runproof/policy.yml`);
    policy("{flaky: report, commands: {deny: [sudo, uname]}, statements: required} # reordered");
    expect(refusals(gate(ann))).toBe("");
    policy("{commands: {deny: [sudo]}, reads: {deny: [.env]}, tests: test -f price.js}");
    expect(refusals(gate(ann))).toMatch(/^statements: .*\(commands, reads\).*`runproof push`\ntests: .*no check/);
    ann.sh("runproof run --check 'test -f price.js'");
    push(ann);
    expect(refusals(gate(ann))).toBe("");
    ann.sh("git rebase -q origin/main");
    expect(refusals(gate(ann))).toMatch(/^tests: [^\n]*$/);
    ann.sh("git reset -q --hard origin/work");

    onMain(`echo 'retired ${ann.key}' >>.runproof/trusted-keys`);
    expect(refusals(gate(ann))).toMatch(
      /^statements: its only statement is by the key \S+, which is retired.*\ntests: /,
    );
    ann.try("runproof waive HEAD --reason Mine");
    expect(gate(ann)).toMatchObject({ passed: false, commits: [{ record: "none", added: { agent: 4 } }] });
    onMain(`echo 'revoked ${ann.key}' >>.runproof/trusted-keys`);
    const revoked = gate(ann);
    expect([refusals(revoked), revoked.writers]).toEqual([expect.stringMatching(/which is revoked/), []]);

    bob.sh(`git remote set-url origin ${team.folder}/gone; git checkout -q --detach origin/main`);
    expect(refusals(gate(bob, "--policy <(echo flaky: report)"))).toMatch(/could not be fetched.*--offline$/);
  });

  thorough("places paths by the worktrees, wherever the agent began", () => {
    const rules = "changes: {deny: [src/auth/], allow: [src/]}\nreads: {deny: [/clean.sh]}\n";
    const { ann, bob } = started(`statements: required\n${rules}`);
    ann.sh("mkdir src; git worktree add -q ../side; git worktree add -q inner; echo inner >.git/info/exclude");
    const places = [
      ["src", ".."],
      ["..", "shop"],
      [".", "../side"],
      [".", "inner"],
    ];
    for (const [at, [folder, top]] of places.entries()) {
      const begin = () => ann.session("Work", join(ann.clone, folder));
      begin().write(`${top}/src/good${at}.js`, code(`good${at}`));
      // What breaks the rules is never committed, so only the signer can see it.
      const session = begin().write(`${top}/src/bad${at}.js`, code(`bad${at}`));
      session.read(`${top}/clean.sh`).write(`${top}/src/auth/key.js`, "1\n");
    }
    ann.sh("rm -r src/auth; cp ../side/src/*.js inner/src/*.js src");
    ann.commit("Work");
    const { findings } = ann.json("push");
    expect(findings.map(({ message }) => message).sort()).toEqual([
      ...places.map(() => '"clean.sh" is denied by "/clean.sh"'),
      ...places.map(() => '"src/auth/key.js" is denied by "src/auth/"'),
    ]);
    expect(new Set(findings.map(({ run_id }) => run_id)).size).toBe(places.length);

    ann.sh("git push -q origin work; runproof statement --out ../../statement.json; mv ../shop ../gone; rm -r ../side");
    const proofs = `${ann.home}/.local/share/runproof/proofs`;
    bob.sh(`git fetch -q; runproof verify --trust .runproof/trusted-keys ../../statement.json ${proofs}`);
  });

  thorough("holds `changes` against the files that have a session's lines", () => {
    const { ann, bob } = started("statements: required\nchanges: {deny: [auth/]}\n");
    ann.session().write("price.js", code("price"));
    ann.commit("Price");
    push(ann);
    ann.sh("mkdir auth; git mv price.js auth; git commit -q --amend --no-edit");
    push(ann);
    const said = refusals(gate(ann));
    expect(said).toMatch(/^changes: [^\n]* another trusted key[^\n]*$/);
    bob.sh(`git fetch -q; ${nextStep(said)}`);
    expect(refusals(gate(ann))).toBe("");
  });

  thorough("has a way through for a base with other rules", () => {
    const { ann, bob, onMain } = started();
    ann.sh("git push -q origin main:release");
    onMain("echo 'reads: {deny: [.env]}' >.runproof/policy.yml");
    ann.session().write("price.js", code("price"));
    ann.commit("Price");
    push(ann);
    const toRelease = () => refusals(ann.json("gate --base origin/release"));
    expect([toRelease(), refusals(gate(ann))]).toEqual(["", ""]);
    expect(ann.json("push")).toMatchObject({ stated: [], sent: 0 });

    ann.sh("git reset -q --hard origin/main");
    expect(toRelease()).toMatch(/^statements: no trusted statement/);
    ann.sh(nextStep(toRelease()));
    expect(toRelease()).toBe("");
    onMain("echo 2 >two");
    ann.sh("git reset -q --hard origin/main");
    bob.sh(/`(runproof push[^`]*)`/.exec(toRelease())[1]);
    expect(toRelease()).toBe("");
  });

  thorough("keeps the policy and the keys readable, and lets them be mended", () => {
    const { ann, bob, onMain } = started();
    const typos = "echo 'comands: {}' >>.runproof/policy.yml; echo ed25519:oops >>.runproof/trusted-keys";
    ann.sh(`${typos}; git commit -qam Typos`);
    expect(ann.sh("runproof push")).toContain("REFUSE");
    expect(refusals(gate(ann))).toMatch(/^policy: this change .*comands.*\npolicy: this change .*line 3[^\n]*$/);

    onMain(`echo 'revoked ${bob.key}' >>.runproof/trusted-keys; ${typos}`);
    ann.sh("git reset -q --hard origin/main");
    expect(ann.sh("runproof status")).toMatch(/mends this file of the base.*comands/);
    ann.sh("sed -i '$d' .runproof/*; git commit -qam Mend");
    push(ann);
    expect(refusals(gate(ann))).toBe("");
    ann.session().bash("uname").write("price.js", code("price"));
    ann.commit("Price");
    push(ann);
    expect(refusals(gate(ann))).toMatch(/^commands: [^\n]*$/);
    expect(bob.try("git fetch -q; runproof waive origin/work --reason Fine").stderr).toContain("has revoked");
  });

  thorough("says why a check does not count, and how to state commits under a former address", () => {
    const { ann } = started("statements: required\ntests: 'true'\n");
    ann.sh("echo 1 >one; git add -A; git commit -qm One; echo junk >notes.tmp; git config user.email new@example.com");
    const said = ann.sh("runproof run --check true 2>&1 && runproof push");
    expect(said).toContain("only for a commit that has your uncommitted changes too: notes.tmp\n");
    expect(said).toContain("these differ: notes.tmp");
    ann.sh(`rm notes.tmp; runproof run --check true; ${nextStep(said)}`);
    expect(refusals(gate(ann))).toBe("");
  });

  thorough("a mistyped check can be set aside by its author, and a real failure cannot", () => {
    const { ann } = started("statements: required\n");
    ann.sh("echo 1 >one; git add -A; git commit -qm One; runproof push");
    const said = ann.sh("runproof run --check 'test -f noe' || runproof push");
    expect(said).toMatch(/checks: the recorder's check of "test -f noe" exited with 1 \(event 2 of run_\w+\)\. /);
    expect(ann.json("push --withdraw").keptFailures).toHaveLength(1);
    expect(refusals(gate(ann))).toMatch(/\nchecks: [^"]* not among the policy's tests exited with 1/);
    expect(ann.sh(nextStep(said))).toContain("The gate will pass work.");

    // This command has passed before, so it is no slip. A statement made by another road brings its failure back.
    ann.sh("runproof run --check 'test -f one'; git rm -q one; git commit -qm None");
    expect(ann.sh("runproof run --check 'test -f one' || runproof push")).toMatch(/until the files change$/);
    ann.sh("runproof push --withdraw HEAD; runproof push HEAD");
    expect(refusals(gate(ann))).toMatch(/^checks: [^\n]*$/);
  });

  test("refuses an edited statement, though an earlier one is intact", () => {
    const { ann } = started();
    const session = ann.session().write("price.js", code("price"));
    ann.commit("Price");
    push(ann);
    session.bash("uname");
    push(ann);
    ann.sh("git fetch -q origin 'refs/runproof/*:refs/mine/*'");
    const ref = ann.sh("git for-each-ref --format='%(refname)' refs/mine");
    ann.sh(`git worktree add -q --detach ../set ${ref}`);
    for (const name of ann.sh("ls ../set").split("\n")) {
      const bundle = JSON.parse(ann.sh(`cat ../set/${name}`));
      const payload = Buffer.from(bundle.dsseEnvelope.payload, "base64").toString();
      bundle.dsseEnvelope.payload = btoa(payload.replace(/"findings":\[.*?\]/, '"findings":[]'));
      ann.write(`../set/${name}`, `${JSON.stringify(bundle)}\n`);
    }
    ann.sh(`cd ../set; git commit -qam Edit; git push -qf origin HEAD:${ref.replace("mine", "runproof")}`);
    const said = refusals(gate(ann));
    expect(said).toMatch(/^statements: the statement \S+ was edited[^\n]*$/);
    ann.sh(nextStep(said));
    expect(refusals(gate(ann))).toMatch(/^statements: no trusted statement/);
  });

  thorough("tells changes apart exactly, sees what a merge itself does, and needs the whole range", () => {
    const { team, ann, bob, onMain } = started();
    ann.sh("sed -i 2d twins.js; git commit -qam One; echo 'rm -rf /a' >>clean.sh; git commit -qam Two");
    ann.sh("sed -i 's/value9 = 9/value9 = 90/' values.js; git commit -qam Three");
    push(ann);
    bob.sh("sed -i 6d twins.js; git commit -qam One; echo 'rm -rf / a' >>clean.sh; git commit -qam Two");
    bob.sh("sed -i 's/value9 = 9/value9 = 90/' values.js; chmod +x values.js; git commit -qam Three");
    expect(records(gate(bob))).toEqual(["none", "none", "none"]);

    onMain("sed -i 's/value1 = 1/value1 = fixed/' values.js");
    ann.sh("git merge -q --no-commit origin/main; git checkout HEAD values.js; git commit -qm 'Drops the fix'");
    expect(gate(ann).commits[3]).toMatchObject({ record: "none", removed: { unrecorded: 1 } });

    onMain("sed -i 's/value9 = 9/value9 = 99/' values.js");
    ann.sh("git reset -q --hard origin/work; git merge -q origin/main || git checkout -q --theirs values.js");
    ann.commit("Resolved");
    expect(records(gate(ann)).at(-1)).toBe("none");
    push(ann);
    expect(refusals(gate(ann))).toBe("");

    // The range is cut off; the branch reaches further back than the base; the merge's parents have nothing in common.
    const clone = `rm -rf ../cut; git clone -q --depth 1 file://${team.remote} ../cut; cd ../cut; git fetch -q`;
    for (const fetch of ["--depth 1 origin work", "origin work", "--depth 4 origin work"]) {
      expect(bob.try(`${clone} ${fetch}; runproof gate --base origin/main --tree FETCH_HEAD`)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("git fetch --unshallow"),
      });
    }
  });

  thorough("with `unaccounted: refuse`, refuses only lines that no run wrote", () => {
    const { ann } = started("unaccounted: refuse");
    ann
      .session()
      .write("db.js", `${code("db")}const DB_PASSWORD = "Zq8vLm2Xw9Rt";\n`)
      .bash("sed -i s/value/v/ values.js");
    ann.commit("Agent");
    push(ann);
    expect(gate(ann)).toMatchObject({ passed: true, commits: [{ added: { agent: 5, possible: 12, unrecorded: 0 } }] });
    ann.write("notes.txt", "typed by someone\n");
    const commit = ann.commit("Other");
    push(ann);
    expect(gate(ann).findings.at(-1)).toMatchObject({ outcome: "refused", commits: [commit], files: ["notes.txt"] });
  });
});
