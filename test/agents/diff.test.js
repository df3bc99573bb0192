import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENTS } from "../support/agents/agents.js";
import { describeAgents, stage } from "../support/agents/stage.js";
import { bin, run, scratch } from "../support/cli.js";
import { sampled } from "../support/thorough.js";

async function record(agent) {
  const [scene, out] = [await stage(agent, "subagent"), join(scratch(), "proof.json")];
  const command = [process.execPath, bin("runproof"), "run", "--out", out, "--", ...scene.commands[0]];
  const { status, stderr } = await scene.start(command).done;
  expect(status, stderr).toBe(0);
  return out;
}

describeAgents("runproof diff", () => {
  test.each(sampled(Object.keys(AGENTS), (name) => /^(claude-code|codex|pi)$/.test(name)))(
    "%s: the same work, done twice in two folders, is the same run",
    async (agent) => {
      const { status, stdout } = run("runproof", ["diff", "--any-signer", await record(agent), await record(agent)]);
      expect(status, stdout).toBe(0);
    },
  );
});
