// A team's week: two people's clones, a bare remote, the real hook and real agents. The forge's clone has no hook. It
// presses the buttons, and runs the gate as CI does.
import { appendFileSync, chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PROJECT, turn } from "../support/agents/scenarios.js";
import { agentsFor, describeAgents, eventually } from "../support/agents/stage.js";
import { start } from "../support/cli.js";
import { Team } from "../support/team.js";

/** Each is in the proofs, and must never reach the remote. The output is one that its command does not spell. */
const PRIVATE = {
  prompt: "between-ourselves",
  reply: "said-in-confidence",
  command: "quiet-errand",
  output: "dnarre-teiuq",
};
const asked = (task) => `${task} (${PRIVATE.prompt})`;
const errand = (t) => ({ text: PRIVATE.reply, calls: [t.shell(`echo ${PRIVATE.command} | rev`)] });
const hereDocument = (t, path, ...lines) => turn(t.shell(`cat > ${path} <<'EOF'\n${lines.join("\n")}\nEOF`));

const POLICY = "statements: required\ncommands: { deny: [uname] }\n";

function script(path, text) {
  writeFileSync(path, `#!/bin/sh\n${text}\n`);
  chmodSync(path, 0o755);
}

class Week {
  team = new Team();
  ann = this.team.person("ann");
  bob = this.team.person("bob");
  forge = this.team.person("forge");

  /** What CI says of a branch. `refused` names the rules that refuse it. */
  gate(branch) {
    const command = `git fetch -qp && runproof gate --json --base origin/main --tree origin/${branch}`;
    const { status, stdout, stderr } = this.forge.try(command);
    if (stdout === "") throw new Error(stderr);
    const result = JSON.parse(stdout);
    expect(status).toBe(result.passed ? 0 : 1);
    const refusals = result.findings.filter(({ outcome }) => outcome === "refused");
    const sum = (kind) => result.commits.reduce((total, { added }) => total + added[kind], 0);
    return {
      refused: [...new Set(refusals.map(({ rule }) => rule))],
      refusals,
      added: { agent: sum("agent"), possible: sum("possible"), unrecorded: sum("unrecorded") },
      runs: result.runs.map(({ run_id }) => run_id).sort(),
      result,
    };
  }

  /** The forge changes a branch. */
  press(branch, command) {
    this.forge.sh(`git fetch -q && git checkout -qB work origin/${branch} && ${command}`);
    this.forge.sh(`git push -qf origin HEAD:${branch}`);
    return this.forge.sh("git rev-parse HEAD");
  }

  setPolicy(text) {
    this.press("main", `cat > .runproof/policy.yml <<'EOF'\n${text}EOF\ngit commit -qam 'Change the policy'`);
  }
}

/** Ann turns it on beside a hook that she has, and Bob follows. */
function setUp({ ann, bob }) {
  for (const [name, text] of Object.entries(PROJECT)) ann.write(join("src", name), text);
  script(join(ann.clone, ".git/hooks/pre-push"), "cat >> ../pushed-refs");
  ann.sh("runproof init");
  appendFileSync(join(ann.clone, ".runproof/trusted-keys"), `${/ed25519:\w+/.exec(bob.sh("runproof key"))[0]} bob\n`);
  ann.write(".runproof/policy.yml", POLICY);
  const first = ann.commit("Start");
  ann.sh("git push -q origin main");
  expect(ann.sh("cat ../pushed-refs")).toContain(`refs/heads/main ${first}`);
  expect(bob.sh("git pull -q origin main && runproof init >/dev/null && git status --porcelain")).toBe("");
}

/** An agent's work, in a subfolder, with hand edits before, between and after. Then only a person's work. */
async function ordinaryWork(week) {
  const { ann, bob, work } = week;
  const byHand = (line) => appendFileSync(join(ann.clone, "src/sum.js"), `// ${line}\n`);
  const between = (next) => () => {
    byHand("Written while the agent thinks.");
    return next;
  };
  ann.sh("git checkout -qb sum");
  byHand("Written before the agent starts.");
  const turns = (t) => [
    turn(t.read("sum.js")),
    turn(t.edit("sum.js", "a - b", "a + b")),
    between(errand(t)),
    hereDocument(t, "mean.js", 'import { sum } from "./sum.js";', "export const mean = (a, b) => sum(a, b) / 2;"),
  ];
  await work(ann, "claude-code", asked("Fix the sum"), turns, { cwd: join(ann.clone, "src") });
  ann.commit("Fix the sum");
  byHand("Written after the agent has gone.");
  ann.commit("Explain the sum");
  ann.sh("cd src && git push -q origin sum");
  const verdict = week.gate("sum");
  expect(verdict).toMatchObject({ refused: [], added: { agent: 3, possible: 0, unrecorded: 3 } });
  expect(verdict.result.writers).toMatchObject([{ agent: "claude-code", added: 3, removed: 1 }]);
  expect(ann.json("blame src/sum.js")[0]).toMatchObject({ runId: verdict.runs[0], prompt: asked("Fix the sum") });

  bob.write("README.md", "A shop that adds up.\n");
  bob.commit("Say what it is");
  bob.sh("git push -q origin HEAD:readme");
  expect(week.gate("readme")).toMatchObject({ refused: [], added: { agent: 0, unrecorded: 1 }, runs: [] });
  week.press("main", "git merge -q origin/readme");
  return verdict;
}

/** The same lines pass with the same runs, whoever rewrites their commits. */
function rewrites(week, { added, runs }) {
  const { ann, team } = week;
  const same = { refused: [], added, runs };
  for (const [branch, command] of [
    ["sum", "git commit -q --amend -m 'Explain it better'"],
    ["rebased", "git fetch -q && git checkout -qb rebased && git rebase -q origin/main"],
    ["picked", "git checkout -qb picked origin/main && git cherry-pick -x sum~1 sum"],
    ["squashed", "git reset -q --soft origin/main && git commit -qm 'All at once'"],
  ]) {
    ann.sh(`${command} && git push -qf origin HEAD:${branch}`);
    expect(week.gate(branch), branch).toMatchObject(same);
  }
  week.press("sum", "git rebase -q origin/main");
  expect(week.gate("sum")).toMatchObject(same);
  week.press("main", "echo Thanks. >> README.md && git commit -qam Thanks");
  week.press("sum", "git merge -q --no-edit origin/main");
  expect(week.gate("sum")).toMatchObject(same);

  // A suggestion is accepted on the forge. The author's own key can waive that.
  const suggested = week.press("sum", "echo '// A suggestion.' >> src/mean.js && git commit -qam Suggestion");
  expect(week.gate("sum").refusals).toMatchObject([
    { rule: "statements", commits: [suggested], message: expect.stringContaining("runproof waive") },
  ]);
  ann.sh(`git fetch -q && runproof waive ${suggested} --reason 'Taken from the review'`);
  expect(week.gate("sum").refused).toEqual([]);

  // The squash button, after which the branches are deleted.
  week.press("main", "git merge -q --squash origin/sum && git commit -qm 'Fix the sum (squashed)'");
  week.forge.sh("git push -q origin :sum :rebased :picked :squashed");
  const newcomer = team.person("cy");
  expect(newcomer.json("log -n 1")[0].runs).toMatchObject([{ runId: runs[0], added: 3 }]);
  expect(newcomer.json("blame src/mean.js").map(({ runId }) => runId)).toEqual([runs[0], runs[0], undefined]);
}

/** Bob's watcher runs while Codex, in a second worktree, breaks the policy. */
async function brokenPolicy(week) {
  const { ann, bob, work } = week;
  const cwd = join(bob.clone, "../second");
  bob.sh(`git fetch -q && git worktree add -q -b product ${cwd} origin/main`);
  const watcher = start("runproof", ["watch"], { env: { HOME: bob.home } });
  onTestFinished(() => watcher.kill("SIGKILL"));
  await eventually(() => watcher.said.stderr.includes("watching"));
  const breaking = (t) => [
    turn(t.shell("uname")),
    errand(t),
    turn(t.edit("src/sum.js", "a + b", "Number(a) + Number(b)")),
  ];
  await work(bob, "codex", asked("Take numbers as text"), breaking, { cwd });
  bob.sh("git commit -qam 'Take numbers as text' && git push -q origin product", { cwd });
  expect(week.gate("product")).toMatchObject({ refused: ["commands"], added: { agent: 1, unrecorded: 0 } });
  const [, step] = /To see a step: (.*)/.exec(bob.sh("runproof blame src/sum.js", { cwd }));
  expect(bob.sh(step)).toContain("+export const sum = (a, b) => Number(a) + Number(b);");
  watcher.kill("SIGTERM");
  expect(await watcher.done).toMatchObject({ status: 0 });

  const clean = (t) => [hereDocument(t, "src/product.js", "export const product = (a, b) => a * b;")];
  await work(bob, "codex", asked("Add a product"), clean, { cwd });
  bob.sh("git add -A && git commit -qm 'Add a product' && git push -q origin product", { cwd });
  const verdict = week.gate("product");
  expect(verdict).toMatchObject({ refused: ["commands"], added: { agent: 2, unrecorded: 0 } });
  // The session that the watcher held was not sealed twice.
  expect(
    bob
      .json("list")
      .map(({ header }) => header.run_id)
      .sort(),
  ).toEqual(verdict.runs);

  ann.sh("git fetch -q && git checkout -qb laundered origin/main && git merge -q --squash origin/product");
  ann.sh("git commit -qm 'Numbers and products' && git push -q origin laundered");
  expect(week.gate("laundered").refused).toEqual(["commands"]);

  bob.try("runproof waive origin/main..product --reason 'It only named the system'");
  expect(week.gate("product").refused).toEqual(["commands"]);
  ann.sh("runproof waive laundered --reason 'I have read the session'");
  expect(week.gate("laundered").refused).toEqual([]);
  week.setPolicy(`${POLICY}self_waive: true\n`);
  bob.sh("git fetch -q && runproof waive origin/main..product --reason 'I am alone this week'");
  expect(week.gate("product").refused).toEqual([]);
}

/** Under `runproof run`, the agent commits and pushes by itself. Meanwhile an agent with another home commits too. */
async function pushInSession(week) {
  const { ann, team, work } = week;
  const unrecorded = { home: team.person("ann-elsewhere").home, clone: ann.clone };
  writeFileSync(join(unrecorded.home, ".gitconfig"), readFileSync(join(ann.home, ".gitconfig")));
  const commitOf = (t, path) => turn(t.shell(`git add ${path} && git commit -qm 'Add ${path}'`));
  const aside = (t) => [
    hereDocument(t, "src/twice.js", "export const twice = (a) => a + a;"),
    commitOf(t, "src/twice.js"),
  ];
  let midSession;
  const turns = (t) => [
    errand(t),
    async () => {
      await work(unrecorded, "claude-code", "Slip a file in", aside);
      return hereDocument(t, "src/half.js", "export const half = (a) => a / 2;");
    },
    commitOf(t, "src/half.js"),
    turn(t.shell("git push -q origin halves")),
    () => {
      midSession = week.gate("halves");
      return { text: "Pushed." };
    },
  ];
  ann.sh("git fetch -q && git checkout -qb halves origin/main");
  await work(ann, "claude-code", asked("Add halving"), turns, { before: ["runproof", "run", "--"] });
  expect(midSession.refused).toEqual([]);
  expect(midSession.result.commits).toMatchObject([
    { subject: "Add src/twice.js", added: { agent: 0, possible: 0, unrecorded: 1 } },
    { subject: "Add src/half.js", added: { agent: 1, possible: 0, unrecorded: 0 } },
  ]);
  expect(ann.json("log -n 2").map(({ runs }) => runs.map(({ runId }) => runId))).toEqual([midSession.runs, []]);
  expect(ann.json("list")).toHaveLength(2);
}

function changingPolicy(week) {
  const { ann } = week;
  week.setPolicy(`# Agreed on Thursday.\n${POLICY}flaky: refuse\n`);
  expect(week.gate("halves").refused).toEqual([]);
  const stricter = POLICY.replace("uname", "uname, curl");
  week.setPolicy(stricter);
  expect(week.gate("halves").refusals).toMatchObject([{ message: expect.stringContaining("runproof push") }]);
  ann.sh("runproof push");
  expect(week.gate("halves").refused).toEqual([]);

  const check = "runproof run --check 'node src/sum.test.js' && runproof push";
  week.setPolicy(`${stricter}tests: node src/sum.test.js\n`);
  expect(week.gate("halves").refused).toEqual(["tests"]);
  ann.sh(check);
  expect(week.gate("halves").refused).toEqual([]);
  ann.sh("echo '// After the check.' >> src/half.js && git commit -qam Later && git push -q origin halves");
  expect(week.gate("halves").refused).toEqual(["tests"]);
  week.setPolicy(stricter);
}

/** The remote takes the branch and turns the statement away. Once that has been sent, someone edits it. */
function troubleOnTheRemote(week) {
  const { bob, forge, team } = week;
  const refuser = join(team.remote, "hooks/update");
  script(refuser, 'case "$1" in refs/runproof/*) exit 1;; esac');
  bob.sh("git fetch -q && git checkout -qb notes origin/main && echo 'By hand.' >> README.md && git commit -qam Notes");
  expect(bob.try("git push -q origin notes")).toMatchObject({ status: 0, stderr: expect.stringContaining("runproof") });
  expect(week.gate("notes").refused).toEqual(["statements"]);
  rmSync(refuser);
  bob.sh("git push -q origin HEAD~1:refs/heads/other");
  expect(week.gate("notes").refused).toEqual([]);

  const [commit, refs] = [
    bob.sh("git rev-parse HEAD"),
    `git -C ${team.remote} for-each-ref --format='%(refname)' refs/runproof`,
  ];
  for (const ref of forge.sh(refs).split("\n")) {
    forge.sh(`git fetch -q origin ${ref} && git checkout -q FETCH_HEAD`);
    for (const name of forge.sh("git ls-files").split("\n")) {
      const bundle = JSON.parse(readFileSync(join(forge.clone, name), "utf8"));
      const payload = atob(bundle.dsseEnvelope.payload);
      if (!payload.includes(commit)) continue;
      bundle.dsseEnvelope.payload = btoa(payload.replace('"unrecorded":1', '"unrecorded":0'));
      forge.write(name, JSON.stringify(bundle));
      forge.sh(`git commit -qam Edit --amend && git push -qf origin HEAD:${ref}`);
    }
  }
  expect(week.gate("notes").refusals).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining("edited") }),
  );
}

/** Every object counts, even one that no ref reaches any more, and so does whatever base64 in it decodes to. */
function nothingPrivateLeft({ ann, bob, forge, team }) {
  const objects = forge.sh(`git -C ${team.remote} cat-file --batch-all-objects --batch`, { maxBuffer: 2 ** 26 });
  const decoded = objects
    .match(/[\w+/]{40,}/g)
    .map((text) => Buffer.from(text, "base64").toString())
    .join("\n");
  expect(decoded).toContain("urn:runproof:statement");
  expect(objects + decoded).not.toContain(team.folder);
  for (const { home } of [ann, bob]) {
    const folder = join(home, ".local/share/runproof/proofs");
    const proofs = readdirSync(folder)
      .map((name) => readFileSync(join(folder, name), "utf8"))
      .join("\n");
    for (const text of Object.values(PRIVATE)) {
      expect(proofs).toContain(text);
      expect(objects + decoded).not.toContain(text);
    }
  }
}

describeAgents("a team's week", () => {
  test("every verdict is right, and no transcript reaches the remote", async () => {
    const week = new Week();
    week.work = await agentsFor(week.team);
    setUp(week);
    rewrites(week, await ordinaryWork(week));
    await brokenPolicy(week);
    await pushInSession(week);
    changingPolicy(week);
    troubleOnTheRemote(week);
    nothingPrivateLeft(week);
  }, 300_000);
});
