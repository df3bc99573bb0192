// What the gates make of proofs that were made, or may have been made, inside a recorded run.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { bin, run, start } from "../support/cli.js";
import { lines, onBranch, proofsOf, statementsOf } from "../support/local-runs.js";
import { describeIf } from "../support/needs.js";
import { ownHome } from "../support/proofs.js";
import { canShield } from "../support/shield.js";
import { thorough } from "../support/thorough.js";
import { bash, fileWith, refusalsOf, repository, sealed } from "./support.js";

const git = { head: null, tree: "a".repeat(40), changed: {} };
const check = (exit_code) => ({ type: "check", command: "npm test", exit_code, git, strict: true });

describe.each(["inside", "maybe_inside"])("a trusted proof that says %s", (member) => {
  test("passes nothing by itself, and answers for what it admits", async () => {
    ownHome();
    const inner = (events) => sealed(events, { git, context: { [member]: "run_outer", shielded: true } });
    const alone = "proof: every proof may have been made inside a recorded run. Give that run's own @";
    expect(await refusalsOf(await inner([check(0)]), { tests: "npm test" })).toBe(alone);
    const policy = { grade: "receipted", shielded: true, commands: { deny: ["uname"] } };
    const refusals = await refusalsOf(await inner([bash("uname"), check(1)]), policy);
    expect(refusals.match(/^\w+/gm)).toEqual(["grade", "shielded", "commands", "checks", "proof"]);
  });
});

describeIf(canShield, "Linux user namespaces", "a run that is recorded inside another", () => {
  thorough("is passed over, whoever may sign, unless it is tampered with or admits a breach", () => {
    const here = repository();
    const line = JSON.stringify({
      type: "tool_called",
      call_id: "c",
      tool: "run_command",
      input: { command: "uname" },
    });
    writeFileSync(join(here.env.HOME, "line"), `${line}\n`);
    const inner = `${process.execPath} ${bin("runproof")} run --out .runproof/ --check true --session ~/log -- cp ~/line ~/log`;
    expect(here.record("echo b >a.txt", { meanwhile: inner }).status).toBe(0);
    here.commit();
    const gate = (policy, ...flags) =>
      here.gate("--tree", "HEAD", "--base", "main", "--policy", fileWith(policy), ...flags, ".runproof/");

    const honest = gate("{grade: receipted, shielded: true, tests: test -f a.txt, unaccounted: refuse}");
    expect(honest).toMatchObject({ status: 0, stdout: expect.stringContaining("passed over: it was made inside") });
    const strict = gate('{tests: "true", commands: {deny: [uname]}}', "--any-signer", "--json");
    const { findings, proofs } = JSON.parse(strict.stdout);
    const { file } = proofs.find(({ inside }) => inside);
    expect(findings.filter(({ outcome }) => outcome === "refused")).toMatchObject([
      { rule: "commands", proof: file },
      { rule: "tests", message: expect.stringContaining("the recorder ran no check") },
    ]);

    const verified = here.runproof(["verify", file]);
    expect(verified).toMatchObject({ status: 3, stdout: expect.stringMatching(/made inside.*Do not trust this key/s) });
    expect(verified.stdout).not.toContain("trust add");
    const path = join(here.folder, file);
    writeFileSync(path, readFileSync(path, "utf8").replace("uname", "hello"));
    here.commit();
    expect(gate("flaky: refuse")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("its content is not what was sealed"),
    });
  });

  thorough(
    "and a planted log account for no line at a push, and take none from the session that wrote it",
    async () => {
      const ann = onBranch("statements: required\nunaccounted: refuse\ncommands: {deny: [uname]}\n");
      const honest = ann.session().write("a.js", lines("a"));
      const script = `runproof run --out .runproof/ --check true; runproof run --check true; echo up; cat`;
      const recorder = start("runproof", ["run", "--session", honest.log, "--", "sh", "-c", script], {
        cwd: ann.clone,
        env: ann.env,
      });
      await vi.waitUntil(() => recorder.said.stdout, { timeout: 60_000 });
      honest.write("b.js", lines("b"));
      // No agent's process is outside, so this is as if the run's agent had written it.
      const planted = ann.session().write("a.js", lines("a")).write("c.js", lines("c")).bash("uname");
      recorder.stdin.end();
      expect((await recorder.done).status).toBe(0);

      expect(readdirSync(join(ann.clone, ".runproof"))).toHaveLength(3);
      ann.sh("git add a.js b.js .runproof; git commit -qm Honest");
      expect(ann.try("runproof push").stderr).not.toMatch(/left out|not trusted|could not/);
      const refusals = (...words) =>
        ann
          .json(`gate --base origin/main --tree HEAD ${words.join(" ")}`)
          .findings.flatMap(({ rule, outcome }) => (outcome === "refused" ? rule : []));
      expect([refusals(), refusals("--policy .runproof/policy.yml .runproof/")]).toEqual([[], []]);

      ann.commit("Planted");
      ann.sh("runproof push; runproof statement HEAD --out ../statement.json");
      const { commits, sessions } = statementsOf(ann).at(-1);
      expect(commits.map(({ added }) => added.agent + added.possible)).toEqual([6, 0]);
      expect(sessions.at(-1)).toMatchObject({
        runs: [{ inner: true, grade: "logged" }],
        findings: [{ rule: "commands" }],
      });
      expect(refusals()).toEqual(["commands", "unaccounted"]);
      const recomputed = ann.json(`verify ../statement.json ${proofsOf(ann).join(" ")}`)[0];
      expect(recomputed).toMatchObject({ errors: [], recomputed: { sessions: sessions.length, commits: 2 } });
      expect(JSON.parse(run("runproof", ["import", "--json", planted.log], ann).stdout)[0].inside).toMatch(/^run_/);
    },
  );
});
