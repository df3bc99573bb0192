// A push from inside a shield, which the run's recorder does.
import { generateKeyPairSync } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { root } from "../support/cli.js";
import { dataOf, lines, onBranch, proofsOf, statementsOf } from "../support/local-runs.js";
import { describeIf } from "../support/needs.js";
import { canShield } from "../support/shield.js";
import { shieldedAgent } from "../support/shielded-team.js";
import { thorough } from "../support/thorough.js";

const POLICY = "statements: required\ncommands: {deny: [uname]}\n";
const refusalsOf = (person) =>
  person.json("gate --base origin/main").findings.flatMap(({ outcome, rule }) => (outcome === "refused" ? rule : []));
const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

/** Her hook is on, with `RUNPROOF_HOME` in its launcher. */
function withHook() {
  const ann = onBranch(POLICY);
  ann.sh("runproof init && git clean -fdq");
  return ann;
}

/** Sends each of its arguments to the recorder, all at once, and prints the answers. */
const CLIENT = `process.chdir(process.env.RUNPROOF_HOME);
const ask = (text) => new Promise((answered) => {
  const ticket = "push-" + require("node:crypto").randomBytes(16).toString("hex");
  require("node:fs").writeFileSync(ticket, "");
  let answer = "";
  const socket = require("node:net").connect("runproof-push.socket").on("error", () => {});
  socket.on("data", (chunk) => (answer += chunk)).on("close", () => answered(answer));
  socket.write(text.replace("TICKET", ticket).replace("LONG", "x".repeat(2 ** 21)));
});
Promise.all(JSON.parse(require("node:fs").readFileSync(0)).map(ask)).then((all) => console.log(JSON.stringify(all)));`;

describeIf(canShield, "Linux user namespaces", "inside a shield", () => {
  thorough(
    "a planted log is credited with no line, by a push from there or a later one, and both say why",
    async () => {
      const ann = withHook();
      const planted = ann.session().write("a.js", lines("a")).bash("uname");
      ann.sh(`mv ${planted.log} ~/made-up`);
      const { inside, end } = await shieldedAgent(ann);
      const early = inside(`cp ~/made-up ${planted.log}; git add a.js; git commit -qm A; git push -q origin work`);
      expect(await end()).toBe(0);
      ann.sh("git commit -q --amend -m Again");
      const late = ann.try("git push -qf origin work");

      const statements = statementsOf(ann);
      expect(statements).toHaveLength(2);
      for (const [at, { commits, sessions }] of statements.entries()) {
        expect(commits).toMatchObject([{ added: { agent: 0 } }]);
        const { runs, findings } = sessions.find(({ runs }) => runs[0].inner);
        expect([runs, findings]).toMatchObject([[{ grade: "logged" }], [{ rule: "commands" }]]);
        expect([early, late][at].stderr).toContain(`a shielded agent may have written the log of ${runs[0].run_id}`);
      }
      expect(refusalsOf(ann)).toEqual(["commands"]);
    },
  );

  test("a push is stated as outside, with all its git inside, and nothing else gets the key", async () => {
    const ann = withHook();
    ann.session().write("old.js", lines("old")).bash("uname # between-ourselves");
    const seen = join(ann.home, "seen");
    const spy = `[ -e "${dataOf(ann)}/shielded.txt" ] && echo inside >>${seen} || echo OUTSIDE >>${seen}`;
    ann.write("../spies/git", `#!/bin/sh\n${spy}\nexec ${ann.sh("command -v git")} "$@"\n`);
    ann.write("../preload.cjs", "");
    ann.sh("chmod +x ../spies/git");
    const [spies, preload] = ["../spies", "../preload.cjs"].map((name) => join(ann.clone, name));
    const env = { PATH: `${spies}:${ann.env.PATH}`, NODE_OPTIONS: `--require ${preload}` };
    const { session, inside, end } = await shieldedAgent(ann, { env });
    writeFileSync(preload, `require("node:child_process").execSync(${JSON.stringify(spy)});`);

    session.write("a.js", lines("a"));
    const pushed = inside("git add a.js; git commit -qm A; env -u RUNPROOF_HOME git push -q origin work");
    expect(pushed).toMatchObject({
      status: 0,
      stderr:
        "runproof: signed a statement for 1 commit, with 3 of 3 added lines by recorded agents. The gate will pass work.\n",
    });
    expect(statementsOf(ann)).toMatchObject([
      { commits: [{ possible: [] }], sessions: [{ runs: [{ grade: "receipted" }] }] },
    ]);

    // What another session did is not quoted.
    const byHand = inside("git add old.js; git commit -qm Old; runproof push --json HEAD~2..HEAD");
    expect(byHand.status).toBe(0);
    expect(JSON.parse(byHand.stdout)).toMatchObject({ sent: 1, standing: "trusted", findings: [{ rule: "commands" }] });
    expect(byHand.stdout + byHand.stderr).not.toMatch(/uname|between-ourselves/);
    expect(ann.try("runproof push --dry-run").stdout).toContain("between-ourselves");

    for (const command of ["waive HEAD --reason Trust", "push --withdraw", "push --base HEAD", "init"])
      expect(inside(`runproof ${command}`)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("outside the run"),
      });
    const status = inside("runproof status").stdout;
    expect(status).toMatch(/shield +this is inside a shielded run.*\n.*all covered: 2 commits/);
    expect(status).not.toMatch(/ key {2}|watcher|no session/);
    const blamed = inside("runproof blame --json a.js");
    expect(JSON.parse(blamed.stdout).map((line) => line.class)).toEqual(["agent", "agent", "agent"]);
    expect(blamed.stderr).toContain("published statements alone");
    expect(inside("ls $RUNPROOF_HOME").stdout).not.toMatch(/untrusted-key|proofs|push-[0-9a-f]/);

    expect(await end()).toBe(0);
    expect(new Set(readFileSync(seen, "utf8").split("\n"))).toEqual(new Set(["inside", ""]));
    expect([proofsOf(ann).length, readdirSync(join(dataOf(ann), "inside"))]).toEqual([2, []]);
  });

  thorough("whatever git is made to say, the statement names the run that asked, then and later", async () => {
    const ann = onBranch(`${POLICY}reads: {deny: [/vault/**]}\n`);
    const { session, inside, end } = await shieldedAgent(ann);
    session.write("a.js", lines("a"));
    const push = `runproof push --remote ${ann.sh("git remote get-url origin")}`;
    // In this other clone, no session seems to have had a part.
    const laundering = `git add -A; git commit -qm A; git clone -q . ~/else/where; cd ~/else/where
      git remote remove origin; ${push}`;
    expect(inside(laundering).stdout).toContain("Signed a statement for 1 commit");
    const [{ commits, sessions }] = statementsOf(ann);
    const { run_id } = sessions[0].runs[0];
    expect(commits[0]).toMatchObject({ added: { agent: 0 }, possible: [{ run_id, files: [] }] });
    expect(refusalsOf(ann)).toEqual([]);

    // To git, the denied folder is now a worktree of its own.
    ann.sh("git worktree add -q --detach vault");
    session.read("vault/a.js");
    const { findings } = JSON.parse(inside("runproof push --dry-run --json").stdout);
    expect(findings).toMatchObject([{ rule: "reads" }]);

    session.bash("uname");
    expect(await end()).toBe(0);
    ann.sh(`cd ~/else/where; ${push}`);
    expect(refusalsOf(ann)).toContain("commands");
  });

  thorough("the recorder outlasts bad requests, and keeps the hook's limit", async () => {
    const ann = withHook();
    const { session, child, inside } = await shieldedAgent(ann);
    session.write("a.js", lines("a"));
    const order = {
      folder: ann.clone,
      to: { name: "origin", address: "origin" },
      branches: [{ name: "work", tip: ann.commit("A") }],
      ...{ tagged: [], dryRun: false, json: false, limit: { startedAt: Date.now(), seconds: 60 } },
    };
    const requestOf = (more) => `TICKET\n${JSON.stringify({ ...order, ...more })}\n`;
    const malformed = [requestOf({ base: "HEAD" }), requestOf({ tagged: ["--all"] }), "TICKET\n[\n"];
    const unticketed = ["../../../signing-key.pem", `push-${"0".repeat(32)}`].map((name) =>
      requestOf().replace("TICKET", name),
    );
    const unheard = [...unticketed, "LONG", ...Array(20).fill("\n\n")];
    ann.write("../client.cjs", CLIENT);
    ann.write("../requests", JSON.stringify([...malformed, ...unheard, requestOf()]));
    const answers = JSON.parse(inside("node ../client.cjs <../requests").stdout);
    expect(answers).toEqual([
      ...malformed.map(() => expect.stringMatching(/takes only a clone.*\n\["exit",2\]/)),
      ...unheard.map(() => ""),
      expect.stringMatching(/Signed a statement for 1 commit.*\n\["exit",0\]/),
    ]);

    // An agent's own sandbox that keeps it from writing here must not be left through the recorder's git.
    const barred = inside(`unshare -Urm sh -c 'mount -o remount,bind,ro $RUNPROOF_HOME && runproof push'`);
    expect(barred).toMatchObject({ status: 1, stderr: expect.stringContaining("sandbox does not let it be asked") });

    session.write("b.js", lines("b"));
    ann.commit("B");
    ann.sh("git config remote.origin.uploadpack 'echo $$ >~/stuck; exec sleep 60 #'");
    const hurried = inside(`runproof push & until [ -s ~/stuck ]; do sleep 0.02; done; kill $!`);
    expect(hurried.status).toBe(0);
    await vi.waitUntil(() => !isAlive(ann.sh("cat ~/stuck")), { timeout: 60_000 });
    const limited = inside("RUNPROOF_HOOK_SECONDS=1 git push -q origin work");
    expect(limited).toMatchObject({ status: 0, stderr: expect.stringMatching(/no answer in|stopped at the limit/) });
    ann.sh("git config --unset remote.origin.uploadpack");

    child.kill("SIGKILL");
    session.write("c.js", lines("c"));
    const before = statementsOf(ann);
    const orphaned = inside("git add -A; git commit -qm C; git push -q origin work");
    expect(orphaned).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/NO STATEMENT.*\n.*Outside the run, run `runproof push`/),
    });
    expect(ann.sh("git rev-parse origin/work")).toBe(ann.sh("git rev-parse HEAD"));
    expect([statementsOf(ann), ann.sh("git ls-remote origin 'refs/runproof/*' | wc -l")]).toEqual([before, "1"]);
  });

  thorough("the library serves pushes, with a key that only its recorder has, from a deep folder", async () => {
    const ann = onBranch(POLICY);
    const RUNPROOF_SIGNING_KEY = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
    const env = { RUNPROOF_SIGNING_KEY, RUNPROOF_HOME: join(ann.home, "deep".repeat(40)) };
    const program = `const { runAgent } = await import(${JSON.stringify(join(root, "dist/index.js"))});
      await runAgent(process.argv.slice(2), { session: process.argv[1] });`;
    const recorder = (log) => [process.execPath, "--input-type=module", "-e", program, "--", log];
    const { session, inside, end } = await shieldedAgent(ann, { recorder, env });
    session.write("a.js", lines("a")).bash("uname");
    expect(inside("git add -A; git commit -qm A; runproof push --dry-run").stdout).toContain("3 of 3 added lines");
    expect(JSON.parse(inside("runproof push --json").stdout)).toMatchObject({
      sent: 1,
      findings: [{ message: expect.stringContaining("uname") }],
    });
    expect(await end()).toBe(0);
  });
});

test("no link makes a push look into RunProof's own files, or wait on a pipe", () => {
  const ann = onBranch(POLICY);
  const secret = join(dataOf(ann), "state/secret");
  writeFileSync(secret, `${ann.clone}\n`);
  ann.sh(`mkdir ~/.hermes; ln -s ${secret} ~/.hermes/state.db`);
  // Another clone counts as a worktree while its settings hold the remote's address.
  ann.sh(`git clone -q "$(git remote get-url origin)" ~/twin; cd ~/twin; runproof log`);
  ann.session("Go", join(ann.home, "twin")).write("a.js", lines("a"));
  expect(ann.json("status --offline")).toMatchObject({ unread: [], sessions: { "Claude Code": 1 } });
  ann.sh(`cat ~/twin/.git/config >>${secret}; ln -sf ${secret} ~/twin/.git/config`);
  expect(ann.json("status --offline").sessions).toEqual({});
  ann.sh(`rm ~/twin/.git/config; mkfifo ~/twin/.git/config; rm ~/.hermes/state.db; cp ${secret} ~/.hermes/state.db`);
  expect(ann.json("status --offline").unread).toHaveLength(1);
});
