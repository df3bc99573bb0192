// The Action's own steps and the manual's recipes, against local repositories and a stand-in for GitHub's API.
import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { WORKFLOW } from "../../src/team/workflow.ts";
import { root, scratch } from "../support/cli.js";
import { statementsOf } from "../support/local-runs.js";
import { describeIf } from "../support/needs.js";
import { Team } from "../support/team.js";
import { repository } from "./support.js";

const read = (path) => readFileSync(join(root, path), "utf8");
const [GATE, GITLAB, AGENT] = [...read("docs/guides/gate.md").matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);
const FILLED_IN = WORKFLOW.replace(/^( {6})# ([- ] )/gm, "$1$2").replace(/ {6}- run:.*/s, "");
const NODE_24 = join(root, ".cache/node24/bin");
const CODE = "export function price(items) {\n  return items.length * RATE;\n}\n";

const says = (status, pattern) => ({ status, stdout: expect.stringMatching(pattern) });
const keyOf = (person) => /ed25519:\w+/.exec(person.sh("runproof key"))[0];
const publish = (person, branch) =>
  person.sh(`runproof push || [ $? = 1 ]; git push -qf origin HEAD:refs/heads/${branch}`);

/** Ann has committed the team's files, and not yet pushed them. */
function started(more = "") {
  const team = new Team();
  const ann = team.person("ann");
  ann.write("README", "A shop\n");
  ann.commit("Start");
  ann.sh("git push -q origin main");
  ann.write(".runproof/policy.yml", "statements: required\ncommands: {deny: [uname]}\n");
  ann.write(".runproof/trusted-keys", `${keyOf(ann)} ann\n${more}`);
  ann.commit("Set up");
  return { team, ann };
}

/** The files that a module imports, at once or later, and the packages that those do. */
function importedBy(file, found = new Set()) {
  if (found.has(file)) return found;
  found.add(file);
  const { imports } = JSON.parse(read("package.json"));
  const pattern = /^(?:import|export) (?!type )[^;]*?from "([^"]+)"|import\("([^"]+)"\)/gm;
  for (const [, early, name = early] of file.endsWith(".ts") ? read(file).matchAll(pattern) : []) {
    const path = name.startsWith(".") ? join(dirname(file), name) : join(imports[name]?.default ?? name);
    importedBy(path, found);
  }
  return found;
}

describeIf(existsSync(NODE_24), "Node 24 in .cache/node24", "the Action", () => {
  const { inputs, runs } = parse(read("action.yml"));
  const [setup, install, judge] = runs.steps;
  const runner = { GITHUB_ACTION_PATH: root, PATH: `${NODE_24}:${process.env.PATH}` };

  const runStep = ({ run }, options) =>
    new Promise((resolve) =>
      execFile("bash", ["-eo", "pipefail", "-c", run], options, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      ),
    );

  beforeAll(async () => {
    runner.RUNNER_TEMP = mkdtempSync(join(tmpdir(), "runproof-runner-"));
    expect(await runStep(install, { env: { ...process.env, ...runner } })).toMatchObject({ status: 0 });
  }, 120_000);
  afterAll(() => rmSync(runner.RUNNER_TEMP, { recursive: true }));

  /** Checks out the default branch afresh, as the workflow does, and judges. */
  function act(remote, event, { api, ...given } = {}) {
    const [cwd, home] = [scratch(), scratch()];
    spawnSync("git", ["clone", "-q", "--no-local", "-b", "main", remote, cwd]);
    writeFileSync(join(home, "event.json"), JSON.stringify(event));
    const values = Object.entries(judge.env).map(([variable, text]) => {
      const name = /^\$\{\{ inputs\.(\w+) \}\}$/.exec(text)[1];
      return [variable, { token: "the-token", ...given }[name] ?? inputs[name].default];
    });
    const env = {
      ...runner,
      ...Object.fromEntries(values),
      HOME: home,
      GITHUB_ACTIONS: "true",
      GITHUB_API_URL: api,
      GITHUB_EVENT_PATH: join(home, "event.json"),
      GITHUB_REPOSITORY: "team/shop",
      NODE_COMPILE_CACHE: join(runner.RUNNER_TEMP, "cache"),
    };
    return runStep(judge, { cwd, env });
  }

  const pullOf = (remote, sha, { from = remote, base = "main", login = "someone", commits = 1 } = {}) => ({
    number: 7,
    commits,
    user: { login },
    base: { ref: base, repo: { clone_url: remote, default_branch: "main" } },
    head: { sha, repo: { clone_url: from } },
  });

  async function apiWith(answers) {
    const server = createServer(({ url, headers }, response) => {
      const answer = headers.authorization === "Bearer the-token" && answers[url.replace("/repos/team/shop/", "")];
      response.writeHead(answer ? 200 : 403).end(JSON.stringify(answer));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close());
    return `http://127.0.0.1:${server.address().port}`;
  }

  test("installs the packages that the gate imports and no others, and gives its shell no text of the event", () => {
    const folder = join(runner.RUNNER_TEMP, "runproof-action");
    const files = [...importedBy("src/cli/commands/gate.ts", importedBy("src/cli/program.ts"))];
    // The Action builds nothing, so it reads no bucket.
    const packages = files.filter((name) => !/^(src\/|node:|package\.json|dist\/aws-sdk\.js)/.test(name));
    expect(Object.keys(JSON.parse(readFileSync(join(folder, "package.json"))).dependencies)).toEqual(packages.sort());
    expect(readdirSync(join(folder, "node_modules")).length).toBeLessThan(20);
    expect(setup.with["node-version"]).toBe(24);
    expect(install.run + judge.run).not.toContain("${{");
  });

  test("judges the first pull request, a newcomer's, a fork's and a queued one by the base", async () => {
    const { team, ann } = started();
    const judged = (person, more) =>
      act(team.remote, { pull_request: pullOf(team.remote, person.sh("git rev-parse HEAD"), more) });
    ann.sh("git push -q origin HEAD^:refs/heads/old");
    publish(ann, "setup");
    expect(await judged(ann)).toMatchObject(says(0, /^::warning .*its own policy and keys.*PASSED/s));
    ann.sh("git push -q origin main");
    expect(await judged(ann, { base: "old" })).toMatchObject(says(2, /trusted-keys is not on the base branch/));

    const bob = team.person("bob");
    bob.sh(`echo ${keyOf(bob)} bob >>.runproof/trusted-keys; git commit -qam 'Add my key'`);
    publish(bob, "key");
    const refused = await judged(bob);
    expect(refused).toMatchObject(says(1, /::error .*which the base does not trust/));
    ann.sh(`git fetch -q; ${/`(runproof waive [^`]+)`/.exec(refused.stdout)[1]}`);
    expect(await judged(bob)).toMatchObject(says(0, /waived by ann/));
    bob.sh("git push -q origin main");

    const from = join(team.folder, "$(touch ran) fork.git");
    bob.sh(`git clone -q --bare ${team.remote} '${from}'; git remote set-url origin '${from}'`);
    bob.session().write("price.js", CODE);
    const head = bob.commit("Price");
    publish(bob, "price");
    bob.sh(`git push -q ${team.remote} HEAD:refs/pull/7/head`);
    expect(await judged(bob, { from })).toMatchObject(says(0, /claude-code +claude-test +\+3.*statement by bob/s));
    expect(await judged(bob, { from: `${from}.gone` })).toMatchObject(says(1, /no trusted.*could not be fetched/s));

    const api = await apiWith({ "pulls/7": pullOf(team.remote, head, { from }) });
    const queued = { merge_group: { head_ref: `refs/heads/gh-readonly-queue/main/pr-7-${head}` } };
    expect(await act(team.remote, queued, { api })).toMatchObject(says(0, /statement by bob/));
    expect(await act(team.remote, queued, { api, token: "" })).toMatchObject(says(2, /pull-requests: read/));
    ann.sh(`git pull -q; echo revoked ${keyOf(bob)} >>.runproof/trusted-keys; git commit -qam Revoke; git push -q`);
    expect(await act(team.remote, queued, { api })).toMatchObject(says(1, /which is revoked/));
    expect(await act(team.remote, {})).toMatchObject(says(2, /This action runs on/));
  }, 120_000);

  test("refuses a pull request that breaks the policy, and passes the one that mends it", async () => {
    const { team, ann } = started();
    const judged = (script) => {
      ann.sh(`git push -q origin main; ${script}; git commit -qam Policy`);
      publish(ann, "work");
      return act(team.remote, { pull_request: pullOf(team.remote, ann.sh("git rev-parse HEAD")) });
    };
    expect(await judged("echo 'comands: {}' >>.runproof/policy.yml")).toMatchObject(
      says(1, /::error .*comands .*did you mean commands\?/),
    );
    expect(await judged("sed -i '$d' .runproof/policy.yml")).toMatchObject(says(0, /✓ commands/));
  }, 120_000);

  test("exempts only the commits that GitHub vouches are the bot's", async () => {
    const { team, ann } = started();
    ann.sh("git push -q origin main");
    const [login, other] = ["dependabot[bot]", "someone"];
    const commits = [
      [login, "web-flow", true],
      [login, "web-flow", false],
      [login, other, true],
      [other, "web-flow", true],
    ].map(([author, committer, verified], at) => {
      ann.write("lock", `version ${at}\n`);
      const people = { author: { login: author }, committer: { login: committer } };
      return { sha: ann.commit("Bump"), ...people, commit: { verification: { verified } } };
    });
    ann.sh("git push -q origin HEAD:refs/heads/bump");
    const api = await apiWith({ "pulls/7/commits?per_page=100": commits });
    const judged = (count, opener) => {
      const pull_request = pullOf(team.remote, commits[count - 1].sha, { login: opener, commits: count });
      return act(team.remote, { pull_request }, { api, exempt: `renovate[bot], ${login}`, tests: "npm test" });
    };
    expect(await judged(1, login)).toMatchObject(says(0, /tests: not asked/));
    expect(await judged(1, other)).toMatchObject(says(1, /1 commit has no trusted statement/));
    expect(await judged(4, login)).toMatchObject(says(1, /3 commits have no trusted statement/));
  }, 120_000);

  test("judges committed proofs by the base's policy and keys, where statements are not required", async () => {
    const repo = repository();
    const key = repo.runproof(["key"]).stdout;
    repo.commit({ ".runproof/policy.yml": "changes: {deny: [sub/]}", ".runproof/trusted-keys": key });
    repo.git("branch", "-f", "main");
    function judged(command) {
      repo.git("checkout", "-B", "work", "main");
      if (command) repo.record(command);
      repo.commit();
      return act(repo.folder, { pull_request: pullOf(repo.folder, repo.git("rev-parse", "HEAD")) });
    }
    expect(await judged("echo 1 >a.txt")).toMatchObject(says(0, /PASSED/));
    expect(await judged()).toMatchObject(says(1, /has no proof/));
    expect(await judged("touch sub/c; echo status: completed >.runproof/policy.yml")).toMatchObject(
      says(1, /"sub\/c" is denied/),
    );
    repo.env.HOME = scratch();
    const stranger = repo.runproof(["key"]).stdout.trim();
    expect(await judged(`echo ${stranger} >.runproof/trusted-keys`)).toMatchObject(says(1, /signer is not checked/));
  }, 120_000);
});

test("the workflow fails until it is filled in, and is then the manual's", () => {
  const { steps } = parse(WORKFLOW).jobs.runproof;
  expect(steps.flatMap(({ uses }) => uses ?? [])).toEqual(["actions/checkout@v7"]);
  expect(spawnSync("bash", ["-ec", steps.at(-1).run], { encoding: "utf8" })).toMatchObject(says(1, /::error.*FILL IN/));
  expect(parse(FILLED_IN)).toEqual(parse(GATE));
});

test("what an agent pushes by the manual's recipe passes its job for GitLab, from a fork too", () => {
  const { team, ann } = started();
  ann.sh("(cd ~; RUNPROOF_HOME=ci-key runproof key) >>.runproof/trusted-keys; git commit -qam 'Trust CI'; git push -q");
  const fork = join(team.folder, "fork");
  ann.sh(`git clone -q --bare ${team.remote} ${fork}.git`);
  const job = team.person("job");
  const { log } = job.session().write("price.js", CODE);
  job.write("../agents/claude", `#!/bin/sh\ncp ~/log ${log}\n`);
  job.sh(`mv ${log} ~/log; chmod +x ../agents/claude`);
  const RUNPROOF_SIGNING_KEY = ann.sh("cat ~/ci-key/signing-key.pem");
  const PATH = `${join(job.clone, "../agents")}:${job.env.PATH}`;
  job.sh(`git remote set-url origin ${fork}.git`);
  for (const { run } of parse(AGENT).jobs.agent.steps.slice(-2))
    job.sh(run, { env: { ...job.env, PATH, RUNPROOF_SIGNING_KEY, TASK: "Price it", GITHUB_RUN_ID: "1" } });
  expect(statementsOf(job)).toMatchObject([{ sessions: [{ runs: [{ grade: "receipted" }] }] }]);

  const gitlab = team.person("gitlab");
  const project = team.remote.replace(/\.git$/, "");
  const pipeline = (source) =>
    gitlab.try(parse(GITLAB).runproof.script.join("\n"), {
      env: {
        ...gitlab.env,
        CI_COMMIT_SHA: gitlab.sh(`git fetch -q ${fork}.git agent/1; git rev-parse FETCH_HEAD`),
        CI_MERGE_REQUEST_SOURCE_PROJECT_URL: source,
        CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "main",
        CI_PROJECT_URL: project,
      },
    });
  expect(pipeline(project)).toMatchObject(says(1, /no trusted statement/));
  expect(pipeline(fork)).toMatchObject(says(0, /3 by agents/));
  expect(gitlab.sh("cat runproof.xml")).toContain('failures="0"');
}, 60_000);

describeIf(spawnSync("actionlint", ["-version"]).status === 0, "actionlint", "actionlint", () => {
  test("accepts the workflows, with the Action's inputs", () => {
    const { folder, commit } = repository();
    const local = FILLED_IN.replace(/OWNER\S+/, "./action");
    const workflows = Object.entries({ first: WORKFLOW, gate: local, agent: AGENT });
    commit(Object.fromEntries(workflows.map(([name, text]) => [`.github/workflows/${name}.yml`, text])));
    symlinkSync(root, join(folder, "action"));
    const lint = () => spawnSync("actionlint", { cwd: folder, encoding: "utf8" });
    expect(lint()).toMatchObject({ status: 0, stdout: "" });
    writeFileSync(join(folder, ".github/workflows/gate.yml"), local.replace("exempt:", "exempts:"));
    expect(lint().status).toBe(1);
  });
});
