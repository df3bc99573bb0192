import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Team } from "../support/team.js";
import { thorough } from "../support/thorough.js";

const AUTH = "export function check(user) {\n  if (!user.token) throw new Error('no token');\n  return user.name;\n}\n";
const MINUTE = 60_000;

/** Ann's key is trusted on main. On a branch, two of her sessions and her own hand have made one commit. */
function featureBranch() {
  const team = new Team();
  const start = Date.now() - 60 * MINUTE;
  const ann = team.person("ann").at(start);
  ann.write(".runproof/trusted-keys", `${/ed25519:\w+/.exec(ann.sh("runproof key"))[0]} ann\n`);
  ann.write("src/limits.js", "export const most = 10;\nexport const least = 1;\n");
  ann.commit("Start");
  ann.sh("git push -q origin main && git checkout -qb auth");
  ann
    .at(start + MINUTE)
    .session("Add the token check")
    .write("src/auth.js", AUTH);
  ann.session("Raise the limit").bash("sed -i s/10/20/ src/limits.js");
  ann.write("src/auth.js", `${AUTH}export const typed = "by hand";\n`);
  return { team, ann, start, commit: ann.at(start + 2 * MINUTE).commit("Check tokens") };
}

const classesOf = (lines) => lines.map((line) => line.class[0]).join("");

test("a plan is the prompt of the session that began from it, and a later notice is not", () => {
  const ann = new Team().person("ann").at(Date.now() - 60 * MINUTE);
  ann.write("README.md", "Shop\n");
  ann.commit("Start");
  const plan = "Implement the following plan:\n\n# Check tokens";
  const session = ann.at(ann.time + MINUTE).session("[Request interrupted by user for tool use]");
  session.fields = { planContent: "# Check tokens" };
  session.ask(plan).fields = undefined;
  session.write("auth.js", AUTH);
  const prompts = (path) => [...new Set(ann.json(`blame ${path}`).map(({ prompt }) => prompt))];
  expect(prompts("auth.js")).toEqual([plan]);

  // That sealed the session, so its next run starts from this notice.
  ann.at(ann.time + MINUTE);
  session.ask("<task-notification>done</task-notification>").write("limits.js", "export const most = 10;\n");
  session.ask("Now the rate").write("rate.js", "export const rate = 0.19;\n");
  expect([prompts("limits.js"), prompts("rate.js")]).toEqual([[plan], ["Now the rate"]]);
});

test("log, blame, show and view tell the same runs, from the proofs", () => {
  const { ann, start, commit } = featureBranch();
  const [entry, first] = ann.json("log");
  expect(first).toMatchObject({ subject: "Start", added: 3, runs: [] });
  expect(entry).toMatchObject({
    commit,
    added: 6,
    classes: { agent: 4, possible: 1, unrecorded: 1 },
    runs: [
      { agent: "claude-code", models: ["claude-test"], added: 4, prompts: ["Add the token check"] },
      { added: 0, possible: 2, prompts: ["Raise the limit"] },
    ],
  });
  const [{ runId, events }, other] = entry.runs;
  expect(ann.sh("cd src && runproof log -n 1 limits.js")).toMatch(
    /^\w{8} {2}Check tokens {2}ann.*\n +\+1 possible {2}-1 possible {2}no statement\n.*2 possible\n +"Raise the limit"$/,
  );

  const blamed = ann.sh("cd src && runproof blame auth.js");
  expect(blamed).toMatch(
    `${commit.slice(0, 8)} agent      claude-code claude-test ${runId.slice(0, 12)} #${events} 1 │ export`,
  );
  expect(blamed).toMatch(
    /unrecorded +5 │ export const typed.*"Add the token check"\n\n5 lines: 4 agent, 1 unrecorded/s,
  );
  expect(ann.sh(/To see a step: (.*)/.exec(blamed)[1])).toContain("+  return user.name;");

  const shown = ann.sh("runproof show HEAD");
  expect(shown).toMatch(/user +Add the token check\n.*Write +src\/auth.js.*Raise the limit\n.*sed -i/s);
  expect(ann.json("show auth --tool edit").runs).toMatchObject([
    { verdict: "verified", steps: [{ label: "user" }, { seq: events[0] }] },
    { steps: [] },
  ]);
  const several = ann.try("runproof view --no-open HEAD");
  expect(several).toMatchObject({ status: 2, stderr: expect.stringContaining(`view ${other.runId.slice(0, 12)}`) });
  expect(ann.try("runproof view --no-open main")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no recorded run"),
  });

  // A name that is both a branch and the start of a run's id.
  const both = runId.slice(4, 12);
  ann.sh(`git branch ${both} main`);
  expect(ann.try(`runproof show ${both}`)).toMatchObject({ status: 2, stderr: expect.stringContaining("fits both") });
  expect(ann.json(`show ${both}^0`).subject).toBe("Start");

  // Renamed and indented anew by hand, and then changed by an agent and by hand without a commit.
  ann.at(start + 3 * MINUTE).sh("git mv src/auth.js 'src/né \"w\".js' && git commit -qm Move");
  ann.sh("sed -i 's/^  /\\t/' src/n*.js && git commit -qam Indent && git mv src/n*.js last.js");
  ann
    .at(start + 4 * MINUTE)
    .session("Trim it")
    .edit("last.js", "return user.name;", "return user.name.trim();");
  ann.sh("echo '// \x1b[31mnot yet' >> last.js");
  const objects = ann.sh("git count-objects; git for-each-ref");
  const lines = ann.json(`blame ${ann.clone}/last.js`);
  expect(classesOf(lines)).toBe("aaaauu");
  expect(lines.map((line) => line.commit)).toEqual([commit, commit, null, commit, commit, null]);
  expect(lines.slice(1, 3)).toMatchObject([{ runId, event: events[0], model: "claude-test" }, { prompt: "Trim it" }]);
  expect(ann.sh("git count-objects; git for-each-ref")).toBe(objects);
  expect(ann.sh("runproof blame -L 6,6 last.js")).toMatch(/^\(new\) unrecorded 6 │ \/\/ \\u\{1b\}\[31mnot yet\n/);
  expect(ann.json(`blame -L 2,3 ${commit} src/auth.js`).map(({ line }) => line)).toEqual([2, 3]);
  ann.at(start + 5 * MINUTE).commit("Trim");
  expect(ann.json("view --no-open HEAD").verdict).toBe("verified");

  ann.write("logo.png", "\0\x01");
  for (const [words, reason] of [
    ["logo.png", "is binary"],
    ["gone.js", "there is no file gone.js"],
    ["src", "is a folder"],
    ["../x", "outside this repository"],
    ["-L 99,100 last.js", "has only 6 lines"],
    ["nowhere last.js", "not a commit"],
  ])
    expect(ann.try(`runproof blame ${words}`)).toMatchObject({ status: 2, stderr: expect.stringContaining(reason) });

  const proofs = join(ann.home, ".local/share/runproof/proofs");
  const proof = join(
    proofs,
    readdirSync(proofs).find((name) => name.includes(runId.slice(-8))),
  );
  writeFileSync(proof, readFileSync(proof, "utf8").replace("token check", "taken check"));
  expect(ann.try("runproof blame last.js")).toMatchObject({
    stdout: expect.stringContaining("1 agent, 5 unrecorded"),
    stderr: expect.stringContaining("left out 1 proof that failed verification"),
  });
});

thorough("after the forge's squash, a fresh clone names the runs from statements alone", () => {
  const { team, ann, start } = featureBranch();
  ann
    .at(start + 3 * MINUTE)
    .session("Trim it")
    .edit("src/auth.js", "no token", "no token was given");
  ann.at(start + 4 * MINUTE).commit("Trim");
  ann.sh("runproof push && git push -q origin auth");
  const credits = (lines) => lines.map(({ class: kind, runId, event, model }) => [kind, runId, event, model]);
  const expected = credits(ann.json("blame src/auth.js"));
  team
    .person("forge")
    .sh("git merge -q --squash origin/auth && git commit -qm Squashed && git push -q origin main :auth");

  const bob = team.person("bob");
  const lines = bob.json("blame src/auth.js");
  expect(classesOf(lines)).toBe("aaaau");
  expect(credits(lines)).toEqual(expected);
  expect(lines[0]).toMatchObject({ proofAtHand: false });
  expect(bob.json("log -n 1")[0].runs.map(({ added }) => added)).toEqual([3, 1, 0]);
  expect(bob.sh("runproof show HEAD")).toMatch(
    /claude-code, claude-test {2}\+3\n.*1 call\n.*not on this machine.*ask ann/s,
  );
  expect(bob.try("runproof view HEAD")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("ann signed its statement"),
  });

  // A waiver moves no branch, so it is seen after the next fetch. Until then the remote is not needed.
  ann.sh("git fetch -q && runproof waive origin/main --reason 'The button made it'");
  renameSync(team.remote, `${team.remote}.away`);
  expect(bob.try("runproof log -n 1")).toMatchObject({ stdout: expect.stringContaining("no statement"), stderr: "" });
  expect(bob.try("runproof blame --fetch src/auth.js")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("4 agent"),
    stderr: expect.stringContaining("the statements of origin were not fetched"),
  });
  renameSync(`${team.remote}.away`, team.remote);
  expect(bob.sh("git fetch -q && runproof log -n 1")).toContain("waived by ann: The button made it");

  // Bob's key is not on main.
  bob.session("Greet").write("hello.js", "console.log('hello there');\n");
  bob.commit("Greet");
  bob.sh("runproof push; git push -q origin HEAD:greet");
  expect(ann.try("git fetch -q && runproof blame origin/greet hello.js")).toMatchObject({
    stdout: expect.stringContaining("1 line: 1 unrecorded"),
    stderr: expect.stringMatching(/left out 1 statement by the key \S+, which is not trusted/),
  });

  bob.sh(`git clone -q --depth 1 file://${team.remote} ../shallow`);
  const shallow = bob.try("cd ../shallow && runproof log && runproof blame src/auth.js");
  expect(shallow.stdout).toMatch(/lacks its parent.*5 lines: 5 unknown/s);
  expect(shallow.stderr).toContain("git fetch --unshallow");
});

thorough("a remote that wants a password is not answered, and log stops when its reader has gone", async () => {
  const ann = new Team().person("ann");
  const commits = Array.from(
    { length: 5000 },
    (_, at) => `commit refs/heads/main\ncommitter a <a> ${at} +0000\ndata 1\nx\n`,
  );
  ann.sh("git fast-import --quiet", { input: commits.join("") });
  const all = ann.sh("runproof log --offline --json", { maxBuffer: 2 ** 24 });
  expect(JSON.parse(all).map(({ commit }) => commit)).toEqual(ann.sh("git rev-list main").split("\n"));

  const server = createServer((_, response) => response.writeHead(401, { "www-authenticate": "Basic" }).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  ann.write("../ask", `#!/bin/sh\ntouch ${ann.clone}/asked\n`);
  ann.sh(`chmod +x ../ask && git config core.askPass ../ask`);
  ann.sh(`git remote set-url origin http://127.0.0.1:${server.address().port}/shop`);
  const child = spawn("bash", ["-o", "pipefail", "-c", "runproof log | head -1"], { cwd: ann.clone, env: ann.env });
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  expect({ status, lines: stdout.split("\n").length }).toEqual({ status: 0, lines: 2 });
  expect(stderr).toMatch(/^runproof: warning: the statements of origin were not fetched.*\n$/);
  expect(readdirSync(ann.clone)).toEqual([".git"]);
});

test("search sees a session that no push has sealed, once RunProof is turned on", () => {
  const { ann } = featureBranch();
  expect(ann.sh("runproof search --command sed 2>&1")).toMatch(
    /in 0 runs\.\nNot searched: any session that is not sealed/,
  );
  ann.sh("runproof init");
  ann.session("Look around").bash("ls src");
  expect(ann.json("search --command ls").runs).toMatchObject([
    { steps: [{ text: expect.stringContaining("ls src") }] },
  ]);
});

thorough("waive says so when the author's missing statement was all that a commit needed", () => {
  const { ann } = featureBranch();
  ann.sh("git push -q origin auth");
  expect(ann.sh("runproof waive HEAD --reason Late")).toMatch(/^Sent this machine's statement/);
  expect(ann.sh("runproof waive HEAD --reason Late")).toMatch(/^Nothing to waive/);
});
