import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { containing, expectFixCredited, record } from "../support/agents/record.js";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, eventually, stage } from "../support/agents/stage.js";
import { bin, scratch } from "../support/cli.js";
import { readProof } from "../support/proofs.js";

/** Each agent waits until the other has begun, so that the two sessions overlap. */
const meeting = (t) =>
  [
    ["left", "right"],
    ["right", "left"],
  ].map(([own, other]) => ({
    prompt: `Be ${own}.`,
    turns: [turn(t.shell(`touch ${own}; until [ -e ${other} ]; do sleep 0.1; done`))],
  }));

const withPrompt = (scene, prompt) => scene.commands[0].map((word) => word.replace("Be left.", prompt));

const wrapped = (command) => ["sh", "-c", '"$@"; exit', "sh", ...command];

describeAgents("runproof run", () => {
  describe.each([
    ["claude-code", "claude-code"],
    ["codex", "codex"],
    ["gemini", "gemini-cli"],
    ["pi", "pi"],
  ])("%s", (name, runtime) => {
    test("basic: the calls, the talk, the check and the trees", async () => {
      const scene = await stage(name, "basic");
      const git = (...args) =>
        execFileSync("git", args, { cwd: scene.project, env: scene.env, encoding: "utf8" }).trim();
      git("init", "-q");
      const proof = await record(scene, scene.commands[0], ["--check", "node sum.test.js"]).sealed();
      expect(proof.header).toMatchObject({ runtime, status: "completed", project: "project" });
      expect(proof.context).toEqual({ capture: "receipted", isolated: false, shielded: true });
      expect(proof.inputs).toEqual(containing("sum.js", "a + b", "cat sum.js"));
      expect(proof.calls[2].output).toContain("a + b");
      expect(proof.of("message")[0]).toMatchObject({ role: "user", content: { text: "Fix sum.js." } });
      expect(proof.of("message").some(({ model, usage }) => model && usage)).toBe(true);
      expect(proof.outputs.summary).toBe("Fixed.");
      expect(proof.stdout).toContain("Fixed.");

      git("add", "-A");
      const tree = git("write-tree");
      expect(proof.trace[0].content.git.tree).not.toBe(tree);
      expect(proof.trace.slice(-2)).toMatchObject([
        { type: "check", exit_code: 0, content: { git: { tree } } },
        { content: { git: { tree }, sources: [{ bytes: readFileSync(scene.logs()[0]).length }] } },
      ]);
      expectFixCredited(scene, proof);
    });

    test("failing, through a wrapper: the exit code is in the proof", async () => {
      const scene = await stage(name, "failing");
      const proof = await record(scene, wrapped(scene.commands[0])).sealed();
      expect(proof.inputs).toEqual(containing("exit 3", "missing.txt", "echo fine"));
      expect(proof.of("tool_result").map(({ exit_code }) => exit_code)).toContain(3);
      expect(proof.context.capture).toBe("receipted");
    });

    test("killed: the run has failed, and the last call has no result", async () => {
      const scene = await stage(name, "killed");
      const child = record(scene, scene.commands[0]);
      await scene.hanging();
      const group = execFileSync("pgrep", ["-g", `${child.pid}`], { encoding: "utf8" })
        .match(/\d+/g)
        .map(Number);
      for (const pid of group.filter((pid) => pid !== child.pid)) spawnSync("kill", ["-9", `${pid}`]);
      const proof = await child.sealed(137);
      expect(proof.header.status).toBe("failed");
      expect(proof.inputs).toEqual(containing("echo first", "sleep 20"));
      expect(proof.calls.map(({ result }) => result?.status)).toEqual(["ok", undefined]);
    });

    test("resumed: the second proof holds only what is new", async () => {
      const scene = await stage(name, "resumed");
      const first = await record(scene, scene.commands[0]).sealed();
      const second = await record(scene, scene.commands[1]).sealed();
      expect(scene.logs()).toHaveLength(1);
      expect([first.inputs, second.inputs]).toEqual([containing("echo one"), containing("echo two")]);
      expect(JSON.stringify(second.trace)).not.toContain("Say one.");
      expect(second.context).toMatchObject({ capture: "receipted", continues: first.commitments.proof_hash });
    });

    test("sub-agent: its calls are in the proof", async () => {
      const scene = await stage(name, "subagent");
      const proof = await record(scene, scene.commands[0]).sealed();
      const counting = proof.calls.find(({ input }) => input.includes("wc -l sum.js"));
      expect(counting.output).toContain("1 sum.js");
      // A pi that pi starts from the shell names no parent.
      expect(counting.parent_call_id).toBe(name === "pi" ? undefined : proof.calls[0].call_id);
      expect(proof.inputs.at(-1)).toContain("echo parent");
      expect(proof.trace.at(-1).content.sources).toHaveLength(2);
    });
  });

  test.each(["codex", "claude-code", "pi"])("two of %s in one folder each get their own calls", async (name) => {
    const scene = await stage(name, meeting);
    const children = ["Be left.", "Be right."].map((prompt) => record(scene, withPrompt(scene, prompt)));
    const proofs = await Promise.all(children.map((child) => child.sealed()));
    expect(proofs.map(({ inputs }) => inputs)).toEqual([containing("touch left"), containing("touch right")]);
  });

  test("an interactive Codex keeps its session to itself, on a real terminal", async () => {
    const scene = await stage("codex", "resumed");
    appendFileSync(join(scene.home, ".codex/config.toml"), `[projects."${scene.project}"]\ntrust_level = "trusted"\n`);
    const out = join(scratch(), "proof.json");
    const line = `stty rows 30 cols 100; node ${bin("runproof")} run --out ${out} -- codex "Say one."`;
    const terminal = scene.start(["script", "-qec", line, "/dev/null"], { stdio: "pipe", env: { TERM: "xterm" } });
    await eventually(() => scene.logs().some((log) => readFileSync(log, "utf8").includes("task_complete")));
    terminal.stdin.write("\x04");
    expect((await terminal.done).status).toBe(0);
    const proof = readProof(out);
    expect(proof.context).toEqual({ capture: "receipted", isolated: false, shielded: true });
    expect(JSON.stringify(proof.trace.find(({ type }) => type === "tool_called"))).toContain("echo one");
  });

  test("where nothing tells two agents apart, it says so and does not guess", async () => {
    const scene = await stage("pi", meeting);
    const rival = scene.start(withPrompt(scene, "Be right."));
    const proof = await record(scene, wrapped(scene.commands[0])).sealed(1);
    await rival.done;
    expect(proof.stderr).toMatch(/another agent was running.*--session/);
    expect(proof.calls).toEqual([]);
  });
});
