import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { verifyRunProof } from "runproof";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { openRepository } from "../../src/git/commits.ts";
import { workingState } from "../../src/git/working-state.ts";
import { gate } from "../../src/review/gate/gate.ts";
import { asLines } from "../../src/review/gate/reports.ts";
import { run, scratch } from "../support/cli.js";
import { ownHome } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";
import { bash, edit, refusals, repository, sealed } from "./support.js";

beforeEach(() => void ownHome());

const check = (exit_code, git, command = "npm test", more = { strict: true }) => ({
  type: "check",
  command,
  exit_code,
  output: "",
  git,
  ...more,
});

describe("the recorder's check", () => {
  const [final, earlier] = ["final", "earlier"].map((tree) => ({ head: null, tree, changed: {} }));
  const judged = (events, policy, more) => refusals(events, policy, { git: final, ...more });

  test("alone shows that the tests passed, and the refusal says how to run one", async () => {
    expect(await judged([bash("npm test", 1), edit(), check(0, final)])).toBe("");
    expect(await judged([bash("npm test")], { tests: "npm test -- 'a b'" })).toContain(
      `Run: runproof run --out .runproof/ --check 'npm test -- '\\''a b'\\'''`,
    );
  });

  test.each([
    [
      [check(1, final)],
      /^tests: .*"npm test" exited with 1. Fix what failed, and run the check again. The failure counts until the files change @2$/,
    ],
    [
      [check(1, final, "npm run test"), check(0, final)],
      /^checks: .*"npm run test" exited with 1. Fix what failed, and run the check again. The failure counts until the files change @2$/,
    ],
    [
      [check(1, earlier, "lint --fix"), check(0, final)],
      /^checks: .*exited with 1. Fix what failed, and run the check again. The failure counts until the files change @2$/,
    ],
    [[check(127, final, "nmp test"), check(0, final)], /not found.*mistyped, remove this proof and run the right one/],
    [[check(1, final), check(0, final)], /later passed.*flaky: report/],
    [[check(0, earlier)], /not known to be of the final tree/],
    [[check(0)], /not known to be of the final tree/],
    [[check(0, { ...final, folder: "sub/" })], /not in the project's folder/],
    [[check(0, final, "npm test || true")], /ran no check/],
  ])("is refused in case %#", async (events, reason) => expect(await judged(events)).toMatch(reason));

  test("that failed is refused whatever the policy, and though it is withheld", async () => {
    expect(await judged([check(1, final)], {})).toMatch(/^checks: /);
    expect(await judged([check(1, final), check(0, final)], undefined, { withhold: [2] })).toMatch(/a withheld/);
  });

  test("that is flaky may be mended, but only by a later pass of itself", async () => {
    const policy = { tests: "npm test", flaky: "report" };
    expect(await judged([check(1, final), check(0, final)], policy)).toBe("");
    expect(await judged([check(0, final), check(1, final)], policy)).toMatch(/exited with 1/);
    expect(await judged([check(1, final, "lint"), check(0, final)], policy)).toMatch(/exited with 1/);
  });

  test.each([
    ["make && npm test", /^$/, /^$/],
    ["npm test | tail", /^$/, /not marked `strict`, so it ran in a shell in which a pipe/],
    ["npm test; echo done", /^$/, /not marked `strict`/],
    ["npm test &", /can count/, /can count/],
    ["npm test || true", /can count/, /can count/],
    ["sh -c 'npm test | tail'", /can count/, /can count/],
    ["bash -eo pipefail -c 'npm test | tail'", /^$/, /^$/],
  ])("of %j counts only if a failure would show", async (tests, now, released) => {
    expect(await judged([check(0, final, tests)], { tests })).toMatch(now);
    expect(await judged([check(0, final, tests, {})], { tests })).toMatch(released);
  });

  test("that leaves a file is told to ignore it", async () => {
    const left = { ...final, changed: { "report.xml": "1" } };
    expect(await judged([check(0, earlier)], undefined, { finalGit: left })).toMatch(/changed "report.xml".*gitignore/);
  });

  test("is not one that a program recorded of itself", async () =>
    expect(await judged([check(0, final)], undefined, { context: { capture: "logged" } })).toMatch(/ran no check/));

  test("must come last outside a repository", async () => {
    expect(await refusals([check(0)])).toBe("");
    expect(await refusals([check(0), check(0, undefined, "make")])).toMatch(/final tree/);
  });
});

describe("with a commit", () => {
  const verify = (file, listen) => verifyRunProof(readFileSync(file), {}, listen);

  /** Seals and judges in this process. `change` is what the agent does, and `sh` what the person does. */
  function project() {
    const repo = repository();
    const cwd = process.cwd();
    process.chdir(repo.folder);
    onTestFinished(() => process.chdir(cwd));
    const sh = (script) => expect(spawnSync("sh", ["-ec", script], { env: repo.env }).status).toBe(0);
    const state = () => workingState({ account: { env: repo.env } });
    return {
      ...repo,
      sh,
      async record(out, change, exitCode = 0) {
        const git = await state();
        sh(change);
        const finalGit = await state();
        await sealed([bash(change), check(exitCode, finalGit)], { git, finalGit, out });
      },
      async judged(files, policy) {
        repo.commit();
        const code = { repository: await openRepository(), revision: "HEAD", base: "main" };
        const rules = { tests: "npm test", unaccounted: "refuse", changes: { allow: ["*.txt"] }, ...policy };
        return asLines(await gate(files, rules, verify, code)).join("\n");
      },
    };
  }

  thorough("proofs may lie anywhere, and a failure in one is not lost behind another", async () => {
    const { record, judged, git, sh } = project();
    await record("runproof.json", "echo 1 >a.txt");
    expect(await judged(["runproof.json"])).toMatch(/PASSED/);
    git("branch", "-f", "main");
    sh("rm runproof.json");
    await record("runproof.json", "echo 2 >a.txt");
    await record("sub/second.json", "echo 3 >a.txt", 1);
    await record("third.json", "true");
    sh("mv runproof.json sub/first.json; mv third.json runproof.json");
    const files = ["sub/first.json", "sub/second.json", "runproof.json"];
    expect(await judged(files)).toMatch(/later passed.*REFUSED/s);
    expect(await judged(files, { flaky: "report" })).toMatch(/PASSED/);
  });

  test.each([
    ["code that is given as a proof", "echo 1 >code.json", ["code.json"], /differs in 1 file: code.json/],
    ["a proof under a program's name", "cp runproof.json a.js", [], /differs in 1 file: a.js/],
    ["a proof in place of a file that was checked", "cp runproof.json data.json", [], /differs in 1 file: data.json/],
    ["code under a proof's name", "mkdir .runproof; echo 1 >.runproof/a.runproof.json", [], /not an intact one/],
  ])("refuses %s", async (_, change, more, reason) => {
    const { record, judged, sh } = project();
    await record("runproof.json", "echo 1 >data.json");
    sh(change);
    const said = await judged(["runproof.json", ...more], { changes: undefined });
    expect([said, said]).toEqual([expect.stringMatching(reason), expect.stringMatching(/REFUSED/)]);
  });

  test("a check that leaves a file is told to ignore it", () => {
    const repo = repository();
    const command = "date >report.xml";
    repo.record("touch doc", { check: command });
    repo.git("add", "doc", ".runproof");
    repo.git("commit", "-m", "Work");
    expect(repo.gate("--tests", command, "--tree", "HEAD", ".runproof").stdout).toMatch(/"report.xml".*gitignore/);
  }, 60_000);

  test("a rule on a folder covers a submodule of that name, but not a file", async () => {
    const { record, judged, git, commit } = project();
    git("-c", "protocol.file.allow=always", "submodule", "add", repository().folder, "lib");
    commit();
    await record(
      "runproof.json",
      "touch doc $(echo s)rc; git -C lib -c user.name=a -c user.email=a@b commit --allow-empty -m a",
    );
    const said = await judged(["runproof.json"], { changes: { deny: ["doc/", "src/", "lib/"] } });
    expect(said.match(/"\w+" is denied/g)).toEqual(['"lib" is denied']);
  });

  test("an edit in a submodule is a change, and is not in the commit", async () => {
    const { record, judged, git, commit } = project();
    git("-c", "protocol.file.allow=always", "submodule", "add", repository().folder, "lib");
    commit();
    await record("runproof.json", "echo 1 >lib/a.txt");
    const said = await judged(["runproof.json"], { changes: { deny: ["lib/a.txt"] } });
    expect(said).toMatch(/"lib\/a.txt" is denied.*differs in .*lib\/a.txt.*REFUSED/s);
  });
});

describe("runproof run", () => {
  test("seals checks alone, and no pipe or later command hides a failure", () => {
    const checks = ["sh -c 'exit 3' | cat", "sh -c 'exit 4'; true", "yes | head -1", "false &"];
    const options = { cwd: scratch(), env: ownHome() };
    const ran = run("runproof", ["run", ...checks.flatMap((one) => ["--check", one])], options);
    expect(ran.status).toBe(3);
    expect(ran.stderr).toMatch(/will not count the check "false &".*with 3\n.*with 4\n.*cut short/s);
    expect(run("runproof", ["show"], options).stdout).toMatch(/no agent in .*none ran.*Did +1 check passed, 3 checks/s);
  });

  thorough(
    "a killed run does not block its rerun, though its conduct counts; ignored files are named",
    () => {
      const repo = repository();
      repo.commit({ ".gitignore": "lib/" });
      const log = join(scratch(), "log.jsonl");
      const agent = `echo 1 >sub/b.txt; kill -9 $PPID`;
      repo.runproof(["run", "--out", "proofs/", "--session", log, "--", "sh", "-c", agent]);
      expect(repo.record("mkdir lib; touch lib/add.js", { out: "proofs/" }).stderr).toMatch(
        /as running.*git ignores: lib\/add.js/s,
      );
      repo.commit();
      const policy = join(scratch(), "policy.yml");
      const gate = (denied, ...flags) => {
        writeFileSync(policy, `{tests: test -f a.txt, status: completed, changes: {deny: [${denied}, proofs/]}}`);
        return repo.gate("--policy", policy, ...flags, "proofs").stdout;
      };
      expect(gate("a.txt", "--tree", "HEAD", "--base", "main")).toMatch(/was killed.*ignores: lib\/add.js.*PASSED/s);
      expect(gate("sub/")).toMatch(/was killed.*✗ changes: "sub\/b.txt" is denied[^✗]*REFUSED/s);
    },
    60_000,
  );
});
