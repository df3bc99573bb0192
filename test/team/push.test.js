import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bin } from "../support/cli.js";
import { Team } from "../support/team.js";
import { thorough, variants } from "../support/thorough.js";

/** Ann has turned it on, and is on a branch. */
function started(rules = "") {
  const team = new Team();
  const ann = team.person("ann");
  ann.sh(`runproof init && echo '${rules}' >> .runproof/policy.yml`);
  const start = ann.commit("Start");
  ann.sh("git push -q --no-verify origin main && git checkout -qb fix");
  return { team, ann, start };
}

const work = (person, name) => {
  person.session().write(`${name}.js`, `exports.${name} = (first, second) => first + second;\n`);
  return person.commit(name);
};

/** The commits that a bare repository's statements and waivers name. */
function statedIn(person, remote) {
  const files = person.sh(
    `cd ${remote}; for ref in $(git for-each-ref --format='%(refname)' refs/runproof); do git archive $ref | tar -xO; done`,
  );
  const predicates = files
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(Buffer.from(JSON.parse(line).dsseEnvelope.payload, "base64")).predicate);
  return [...new Set(predicates.flatMap(({ commits }) => commits.map(({ id }) => id)))].sort();
}

const pushing = (person, args) => person.sh(`git push -q ${args} 2>&1`);

thorough("each kind of push states its own commits, at the place where they go", () => {
  const { team, ann, start } = started();
  const [second, third] = ["second.git", "third.git"].map((name) => join(team.folder, name));
  ann.sh(`git init -q --bare ${second} && git init -q --bare ${third} && git remote add second ${second}`);
  const settings = ann.sh("git config --local -l");

  const one = work(ann, "one");
  expect(pushing(ann, "-n origin fix")).toMatch(/^runproof: would sign a statement for 1 commit/);
  expect(pushing(ann, "origin main")).toBe("");
  expect(statedIn(ann, team.remote)).toEqual([]);

  // From a subfolder of a worktree, where git sets GIT_DIR: a branch and a tag at once.
  const tree = join(team.folder, "ann/tree");
  ann.sh(`git worktree add -q -b side ${tree} main`);
  ann.session("Do it", tree).write("lib/two.js", "exports.two = (first, second) => first * second;\n");
  const inTree = { cwd: join(tree, "lib") };
  const two = ann.sh("git add -A && git commit -qm two && git tag -am Two v2 && git rev-parse HEAD", inTree);
  expect(ann.sh("git push -q origin fix v2 2>&1", inTree)).toBe(
    "runproof: signed a statement for 2 commits, with 2 of 2 added lines by recorded agents. The gate will pass fix.",
  );
  const amended = ann.sh("git commit -q --amend -m Again && git rev-parse HEAD");
  expect(pushing(ann, "-f origin fix :v2")).toMatch(/signed a statement for 1 commit, with 1 of 1/);
  expect(pushing(ann, "origin :fix")).toBe("");
  expect(statedIn(ann, team.remote)).toEqual([one, two, amended].sort());

  pushing(ann, "second side");
  expect(statedIn(ann, second)).toEqual([start, two].sort());
  pushing(ann, `${third} main`);
  expect(statedIn(ann, third)).toEqual([start]);
  // No refspec was added, and the hook's own pushes left no branch.
  expect(ann.sh("git config --local -l")).toBe(settings);
  ann.sh(`git config remote.second.pushurl ${third}`);
  pushing(ann, "second fix");
  expect([statedIn(ann, second), statedIn(ann, third)]).toEqual([[start, two].sort(), [start, amended].sort()]);

  // A mirror deletes the refs that this clone lacks.
  expect(pushing(ann, "--mirror origin")).toMatch(/DELETES the remote's statements/);
  expect(statedIn(ann, team.remote)).toEqual([]);
  ann.sh("git config remote.origin.mirror true && runproof push");
  expect(statedIn(ann, team.remote)).toEqual([one, two, amended].sort());
});

thorough("a statement that is rejected, lost, edited or withdrawn", () => {
  const { team, ann } = started();
  const guard = join(team.remote, "hooks/update");
  writeFileSync(guard, "#!/bin/sh\ncase $1 in refs/runproof/*) exit 1; esac\n", { mode: 0o755 });
  const one = work(ann, "one");
  expect(pushing(ann, "origin fix")).toMatch(/once that is sent[\s\S]*NOT SENT: 1 statement[\s\S]*refs\/runproof/);
  ann.sh("git fetch -q --prune && git pull -q origin main");
  expect(ann.json("status")).toMatchObject({ unsent: [{ remote: "origin", waiting: 1 }], gaps: [{ topic: "unsent" }] });
  rmSync(guard);
  expect(pushing(ann, "origin fix")).toBe("runproof: sent 1 statement that had been waiting");

  const [first, ref] = ann.sh("git ls-remote origin 'refs/runproof/*'").split("\t");
  const two = work(ann, "two");
  pushing(ann, "origin fix");
  expect(ann.sh(`git -C ${team.remote} rev-list --count ${ref}`)).toBe("1");
  ann.sh(`git -C ${team.remote} update-ref ${ref} ${first}`);
  expect(ann.json("status").unstated).toMatchObject([{ commit: two, own: true, pushed: true }]);
  expect(ann.json("push")).toMatchObject({ stated: [{ commit: two }], sent: 1, gate: { passed: true } });

  const files = join(team.folder, "files");
  const name = ann.sh(`git -C ${team.remote} ls-tree --name-only ${first}`);
  ann.sh(`git init -q ${files} && cd ${files} && git pull -q ${team.remote} ${ref}`);
  const bundle = JSON.parse(readFileSync(join(files, name), "utf8"));
  const payload = atob(bundle.dsseEnvelope.payload).replace('"agent":1', '"agent":0');
  bundle.dsseEnvelope.payload = btoa(payload);
  writeFileSync(join(files, name), `${JSON.stringify(bundle)}\n`);
  ann.sh(`cd ${files} && git commit -qa --amend -m Edited && git push -qf ${team.remote} HEAD:${ref}`);
  expect(ann.json(`waive ${one} --reason Why`).edited).toEqual([`${ref.split("/")[2]}/${name}`]);
  ann.sh(`runproof push --withdraw ${one}`);
  expect(statedIn(ann, team.remote)).toEqual([two]);

  ann.sh("git rebase -q --onto main HEAD~1");
  expect(ann.json("push --withdraw").files).toHaveLength(1);
  expect(statedIn(ann, team.remote)).toEqual([]);
});

thorough("two clones with one key lose nothing to a race, and only new statements travel", async () => {
  const { team, ann } = started();
  const twin = team.person("twin");
  twin.sh(`mkdir ~/.config && cp -r ${ann.home}/.config/runproof ~/.config && git checkout -qb other`);
  const [one, two] = [work(ann, "one"), work(twin, "two")];

  // Each has fetched the set before either push is let in.
  const waiting = `touch ${team.folder}/in.$$; until [ $(ls ${team.folder}/in.* | wc -l) -ge 2 ]; do sleep 0.05; done`;
  const racing = [ann, twin].map((person) => {
    person.sh(`git config remote.origin.receivepack '${waiting}; git-receive-pack'`);
    return once(spawn(bin("runproof"), ["push"], { cwd: person.clone, env: person.env }), "close");
  });
  expect((await Promise.all(racing)).map(([status]) => status)).toEqual([0, 0]);
  expect(statedIn(ann, team.remote)).toEqual([one, two].sort());

  const [, ref] = ann.sh("git ls-remote origin 'refs/runproof/*'").split("\t");
  const files = join(team.folder, "files");
  mkdirSync(files);
  for (let at = 0; at < 1000; at++) writeFileSync(join(files, `${at}.sigstore.json`), randomBytes(500));
  ann.sh(`cd ${files} && git init -q && git add -A && git commit -qm Many && git push -qf ${team.remote} HEAD:${ref}`);
  const fetchAs = (person) => person.sh("runproof push --dry-run");
  fetchAs(twin);
  ann.sh(`runproof push --dry-run && git -C ${team.remote} config receive.maxInputSize 50000 && runproof push`);
  twin.env.GIT_TRACE_PACKFILE = join(team.folder, "received.pack");
  fetchAs(twin);
  expect(readFileSync(twin.env.GIT_TRACE_PACKFILE).readUInt32BE(8)).toBe(3);
  expect(twin.sh("git rev-parse --is-shallow-repository; ls -A .git | grep -c tmp || true")).toBe("false\n0");
  expect(ann.sh(`cd ${team.remote} && git rev-list --count ${ref} && git ls-tree ${ref} | wc -l`)).toMatch(
    /^1\s+1001$/,
  );
});

thorough("a first week's advice works as pasted, whatever the remote and its default branch are called", () => {
  const team = new Team();
  const ann = team.person("ann");
  ann.sh(
    `git -C ${team.remote} symbolic-ref HEAD refs/heads/master; git remote rename origin hub; git switch -qc master`,
  );
  expect(ann.try("runproof log")).toMatchObject({ status: 2, stderr: "runproof: this branch has no commit yet\n" });
  ann.sh("runproof init; echo 'tests: test -d .git' >>.runproof/policy.yml; git add -A; git commit -qm Start");
  expect(pushing(ann, "hub master")).toMatch(/this push takes \S+ to master, which turns the gate on$/);
  for (const words of ["gate", "gate hub/master", "gate --base origin/main", "waive origin/main..HEAD --reason Why"])
    expect(ann.try(`runproof ${words}`)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/(`runproof gate --base|default branch here is) hub\/master/),
    });

  const bob = team.person("bob");
  bob.sh("git remote rename origin hub; git switch -qc join; runproof init");
  bob.sh("echo 'commands: {deny: [uname]}' >>.runproof/policy.yml; runproof run --out mine.json --check true");
  bob.session().write("db.js", 'const DB_PASSWORD = "Zq8vLm2Xw9Rt";\nexports.connect = (address) => open(address);\n');
  bob.commit("Join");
  const said = pushing(bob, "hub join");
  const commandIn = (text, start) => new RegExp(`\`(${start}[^\`]*)\``).exec(text)[1];
  expect(said).toContain("this push PUBLISHES the whole transcript in mine.json.");
  expect(said).toMatch(/there may be a secret in db\.js\b.*`runproof push --remote hub`/);
  expect(said).toMatch(/tests: .* a teammate whose key is trusted runs: .* && runproof push --remote hub\n/);

  const waived = ann.sh(commandIn(said, "git fetch"));
  expect(ann.sh(commandIn(waived, "git switch"))).toContain("The gate will pass");
  expect(ann.sh(commandIn(said, "git fetch"))).not.toContain("tests");
  expect(ann.sh(commandIn(said, "runproof gate"))).not.toContain("apply only once it is merged");
  const [{ run_id }] = JSON.parse(bob.try(`${commandIn(said, "runproof gate")} --any-signer --json`).stdout).runs;
  expect(ann.try(`runproof show ${run_id}`).stderr).toMatch(/not on this machine\. .* ask \w+, who signed/);
});

thorough("a newcomer's way in from a fork, and what a waiver can and cannot do", () => {
  const { team, ann } = started("commands: {deny: [uname]}");
  const bob = team.person("bob");
  const fork = join(team.folder, "fork.git");
  bob.sh(`git clone -q --bare ${team.remote} ${fork} && git remote set-url origin ${fork} && git checkout -qb me`);
  expect(bob.sh("runproof init")).toMatch(/Added the key[\s\S]*a trusted teammate must waive it/);
  expect(bob.sh("git status --porcelain")).toBe(" M .runproof/trusted-keys");
  const joining = bob.commit("Add my key");
  expect(pushing(bob, "origin me")).toMatch(/will REFUSE me[\s\S]*does not trust this machine's key/);
  const pretended = bob.try("runproof waive HEAD --reason Mine");
  expect([pretended.status, pretended.stdout]).toEqual([1, ""]);
  expect(pretended.stderr).toMatch(/nothing is waived/);

  ann.sh(`git fetch -q ${fork} me:me`);
  expect(pushing(ann, "origin me")).toContain(`no statement covers ${joining.slice(0, 12)} by bob@example.com`);
  expect(ann.json(`waive main..me --fork ${fork} --reason 'New teammate'`)).toMatchObject({
    commits: [{ id: joining, uncovered: true }],
    sent: 1,
  });
  expect(pushing(ann, "origin me:main")).toMatch(/The gate will pass main/);

  // Bob's fork is behind, so the keys and the policy are those of upstream.
  bob.sh(`git remote add upstream ${team.remote} && git fetch -q upstream`);
  bob.session().write("one.js", "exports.one = (first, second) => first + second;\n").bash("uname");
  const broken = bob.commit("One");
  expect(pushing(bob, "origin me")).toMatch(/REFUSE me:\n.*commands: \w+: "uname" is denied/);
  const own = bob.try("runproof waive HEAD --reason Mine --remote origin");
  expect([own.status, own.stdout]).toEqual([1, expect.stringMatching(/^NOT waived: the finding under commands/)]);
  ann.sh(`git fetch -q ${fork} me:me`);
  expect(ann.sh(`runproof waive me --fork ${fork} --reason Harmless`)).toMatch(
    new RegExp(
      `^Waived for ${broken.slice(0, 12)} \\(One\\):\\n  the finding under commands in run_\\w+, event \\d+\\n`,
    ),
  );
  expect(ann.json(`gate --base origin/main --tree me --remote ${fork}`).passed).toBe(true);
});

test("status and the hook name what is not recorded", async () => {
  const { ann } = started();
  const session = ann.session().write("one.js", "exports.one = (first, second) => first + second;\n");
  ann.commit("One");
  const clean = ann.json("status");
  expect(clean).toMatchObject({ gaps: [], hook: true, watcher: null, standing: "trusted" });
  expect(Object.values(clean.sessions)).toEqual([1]);

  const proof = ann.sh("find ~/.local/share/runproof/proofs -name '*.json'");
  writeFileSync(join(proof, "../edited.runproof.json"), readFileSync(proof, "utf8").replace("On it.", "On It."));
  writeFileSync(join(session.log, "../odd.jsonl"), '{"nothing":"known"}\n');
  mkdirSync(join(ann.home, ".openhands/conversations"), { recursive: true });
  expect(pushing(ann, "origin fix")).toMatch(/1 log could not be read[\s\S]*1 stored proof failed verification/);

  ann.sh("rm .git/hooks/pre-push");
  const watcher = spawn(bin("runproof"), ["watch"], { env: ann.env });
  await once(watcher.stderr, "data");
  const status = ann.json("status --offline");
  watcher.kill();
  await once(watcher, "close");
  expect(status).toMatchObject({ watcher: watcher.pid, unreadAgents: [{ agent: "OpenHands" }] });
  expect(status.gaps.map(({ topic }) => topic)).toEqual(["hook", "agents", "logs", "proofs"]);
});

const NO_SUDO = "commands: {deny: [sudo]}";
const breaking = (session) => session.call("Bash", { command: "sudo true" });
const gapsOf = (person, topic) => person.json("status").gaps.filter((gap) => gap.topic === topic);
const passes = (person, branch) => person.json(`gate --base origin/main --tree origin/${branch}`).passed;

thorough("a call with no arguments is undecided in a statement, though its tool is allowed by name", () => {
  const { ann } = started(`${NO_SUDO}\ntools: {allow: [Bash, Write]}`);
  const session = ann.session().write("one.js", "exports.one = (first, second) => first + second;\n");
  ann.commit("One");
  pushing(ann, "origin fix");
  expect(passes(ann, "fix")).toBe(true);
  session.call("Bash", null).write("two.js", "exports.two = (first, second) => first - second;\n");
  ann.commit("Two");
  expect(pushing(ann, "origin fix")).toContain("were not recorded");
  expect(passes(ann, "fix")).toBe(false);
});

test.each(
  variants([
    ["nothing to push", "origin fix"],
    ["another branch", "origin main:other"],
  ]),
)("a finding that comes after the push is named, and stated by a hook with %s", (_, next) => {
  const { ann } = started(NO_SUDO);
  const session = ann.session().write("one.js", "exports.one = (first, second) => first + second;\n");
  const one = ann.commit("One").slice(0, 12);
  pushing(ann, "origin fix");
  session.bash("true");
  expect(pushing(ann, "origin fix")).toBe("");
  breaking(session);
  expect(gapsOf(ann, "sessions")).toMatchObject([{ message: expect.stringContaining(`${one} broke commands`) }]);
  expect(pushing(ann, next)).toContain(`signed a new statement for ${one}, as its session has since broken commands`);
  expect(passes(ann, "fix")).toBe(false);
  expect(gapsOf(ann, "sessions")).toEqual([]);
});

thorough(
  "a session follows its commits into another clone, but not from a folder that another project has taken",
  () => {
    const { team, ann } = started(NO_SUDO);
    const cwd = join(team.folder, "elsewhere/again");
    ann.sh(`git clone -q file://${team.remote}/ ${cwd} && cd ${cwd} && runproof init`);
    breaking(ann.session()).write("one.js", "exports.one = (first, second) => first + second;\n");
    ann.commit("One");
    const said = ann.sh(`git fetch -q ${ann.clone} fix:fix && git push -q origin fix 2>&1`, { cwd });
    expect(said).toMatch(/1 of 1 added line by recorded agents.*REFUSE fix/s);
    ann.sh("rm -rf .git && git init -q");
    expect(JSON.parse(ann.sh("runproof status --json", { cwd })).sessions).toEqual({});
  },
);

thorough("a command's lines keep their session in a squash that changes the file further", () => {
  const { team, ann } = started(NO_SUDO);
  // Git's times are to the second, so a command in a commit's own second may have come before it.
  const later = () => ann.at(ann.time + 10_000);
  ann.at(Date.now() - 60_000).sh("seq -f 'const original%g = 1;' 30 >app.js && git add -A && git commit -qm App");
  ann.sh("git push -q --no-verify origin fix:main");
  breaking(later().session()).bash("sed -i s/original1/renamed1/ app.js");
  ann.commit("Rename");
  pushing(ann, "origin fix");
  later().session().bash("sed -i s/original2/cleaned2/ app.js");
  ann.commit("Clean");
  pushing(ann, "origin fix");
  const bob = team.person("bob");
  const rulesBroken = (work) => {
    bob.sh(`git checkout -q --detach origin/main && ${work} && git commit -qam Mine`);
    return bob
      .json("gate --base origin/main")
      .findings.filter(({ rule, outcome }) => rule === "commands" && outcome === "refused");
  };
  expect(rulesBroken("git merge -q --squash origin/fix && echo '// A note' >>app.js")).toHaveLength(1);
  expect(rulesBroken("sed -i 's/original1 /renamed1 /; s/original1/other1/' app.js")).toEqual([]);
});

thorough(
  "the statement of a rejected push is withdrawn, unless it is tried again, has findings, or was squashed",
  () => {
    const { team, ann } = started(NO_SUDO);
    const squashed = work(ann, "squashed");
    pushing(ann, "origin fix");
    ann.sh(`git -C ${team.remote} branch -qD fix && git fetch -qp && git checkout -qb secret main`);
    const guard = join(team.remote, "hooks/pre-receive");
    writeFileSync(guard, "#!/bin/sh\n! grep -q refs/heads/\n", { mode: 0o755 });
    const secret = work(ann, "secret");
    for (const _ of ["first", "again"]) {
      expect(ann.try("git push -q origin secret").stderr).not.toContain("withdrew");
      expect(statedIn(ann, team.remote)).toEqual([squashed, secret].sort());
    }
    expect(gapsOf(ann, "rejected")).toMatchObject([
      { remedy: expect.stringContaining(`--withdraw ${secret.slice(0, 12)}`) },
    ]);

    ann.sh("git checkout -qb broken main");
    breaking(ann.session()).write("broken.js", "exports.broken = (first, second) => first - second;\n");
    const broken = ann.commit("Broken");
    expect(ann.try("git push -q origin broken").stderr).toContain(`withdrew the statement of ${secret.slice(0, 12)}`);
    expect(pushing(ann, "origin main")).toBe("");
    expect(statedIn(ann, team.remote)).toEqual([squashed, broken].sort());
    expect(gapsOf(ann, "rejected")).toMatchObject([{ remedy: expect.stringContaining("findings too") }]);
  },
);

thorough("a squashed branch keeps its statement, even once the remote has forgotten its commits", () => {
  const { team, ann } = started();
  const one = work(ann, "one");
  pushing(ann, "origin fix");
  ann.sh(
    "git checkout -q main && git merge -q --squash fix && git commit -qm Squash && git push -q --no-verify origin main",
  );
  ann.sh(`git -C ${team.remote} branch -qD fix && git -C ${team.remote} gc -q --prune=now && git fetch -qp`);
  expect(pushing(ann, "origin main")).toBe("");
  expect(statedIn(ann, team.remote)).toEqual([one]);
  expect(gapsOf(ann, "rejected")).toEqual([]);
});
