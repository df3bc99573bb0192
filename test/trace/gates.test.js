import { join } from "node:path";
import { expect, test } from "vitest";
import { lines, onBranch, statementsOf } from "../support/local-runs.js";
import { describeEachUser } from "../support/shield.js";
import { thorough } from "../support/thorough.js";
import { AGENT, describeTraced, project, RULES } from "./support.js";

const FORGED = { logs: "npm test", result: { status: "ok", exit_code: 0 } };

/** Records a stand-in agent that writes a file and takes these steps, pushes its work, and gives the gate's verdict. */
function pushed(ann, steps, flags = "--trace") {
  const [name, log] = [`f${ann.sh("git rev-list --count HEAD")}`, join(ann.home, `${performance.now()}.jsonl`)];
  const env = { ...ann.env, STEPS: JSON.stringify([`cat >${name}.js <<'END'\n${lines(name)}END`, ...steps]) };
  ann.sh(`runproof run ${flags} --session ${log} -- node ${AGENT} ${log}`, { env });
  ann.commit(name);
  const said = ann.try("runproof push 2>&1").stdout;
  const { findings } = ann.json("gate --base HEAD^ --policy .runproof/policy.yml");
  return { said, refused: findings.filter(({ outcome }) => outcome === "refused") };
}

describeTraced("the gate on statements", () => {
  thorough("refuses a log that the kernel contradicts, under a policy with no rules, until it is waived", () => {
    const ann = onBranch("statements: required\nself_waive: true\n");
    expect(pushed(ann, ["exit 1"]).refused).toEqual([]);
    expect(ann.try("runproof status --offline").stdout).toContain("1 run recorded here");
    const { said, refused } = pushed(ann, [FORGED]);
    expect(said).toMatch(/kernel: .*the command of event \d+ is in the log, but never ran/);
    expect(refused).toMatchObject([{ rule: "kernel", message: expect.stringContaining("the kernel contradicts") }]);

    ann.sh("runproof statement HEAD --out ../statement.json");
    const [recomputed] = ann.json("verify ../statement.json $RUNPROOF_HOME/proofs/*");
    expect(recomputed).toMatchObject({ errors: [], recomputed: { sessions: 1 } });
    ann.sh("runproof waive HEAD^! --reason Known");
    expect(ann.json("gate --base origin/main").passed).toBe(true);
  });

  thorough("holds the rules inside scripts, and can require a whole trace", () => {
    const ann = onBranch(JSON.stringify({ statements: "required", traced: true, ...RULES }));
    ann.write(".git/info/exclude", ".env\n.github/\n");
    ann.write(".env", "A=1\n");
    ann.write("../script.sh", "cat .env; mkdir .github; touch .github/ci.yml; git push --force nowhere; true");
    const rulesBroken = (...run) => [...new Set(pushed(ann, ...run).refused.map(({ rule }) => rule))].sort();
    expect(rulesBroken(["true"])).toEqual([]);
    expect(rulesBroken(["sh ../script.sh"])).toEqual(["changes", "commands", "reads"]);
    expect(rulesBroken(["sh ../script.sh"], "")).toEqual(["traced"]);
  });

  thorough("judges a push from inside the run by the trace so far", () => {
    const ann = onBranch(JSON.stringify({ statements: "required", traced: true, ...RULES }));
    ann.write("../.env", "A=1\n");
    ann.write("../script.sh", "cp ../.env .env; cat .env; rm .env");
    const log = join(ann.home, "log.jsonl");
    const steps = [
      `cat >a.js <<'END'\n${lines("a")}END`,
      "sh ../script.sh",
      "sleep 0.5; git add -A; git commit -qm A; runproof push",
    ];
    ann.sh(`runproof run --trace --session ${log} -- node ${AGENT} ${log}`, {
      env: { ...ann.env, STEPS: JSON.stringify(steps) },
    });
    const [{ findings }] = statementsOf(ann)[0].sessions;
    expect(findings.map(({ rule }) => rule)).toEqual(["reads"]);
  });
});

describeTraced("the gate on proofs", () => {
  describeEachUser("in the shield", (user) => {
    test("has a whole trace, which the agent cannot reach", async () => {
      const here = project({
        "peek.sh": "cat .env",
        "reach.sh": `tracer=$(awk '/TracerPid/ {print $2}' /proc/self/status)
          for fd in /proc/$tracer/fd/* /proc/$tracer/mem; do true >>$fd && exit 1; done; exit 0`,
      });
      const ran = here.runAs(user, ["sh peek.sh", "sh reach.sh", FORGED]);
      expect(ran.status, ran.stderr).toBe(0);
      const { context, saw } = here.proof();
      expect(context).toMatchObject({ shielded: true, kernel: "whole" });
      expect(saw("sh reach.sh").exit_code).toBe(0);
      expect((await here.refusals({ ...RULES, traced: true, shielded: true })).split("\n")).toEqual([
        expect.stringMatching(/^kernel: .* never ran/),
        expect.stringMatching(/^reads: the call of event 3 read ".env"/),
      ]);
    });
  });
});
