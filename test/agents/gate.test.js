import { expect, test } from "vitest";
import { repository } from "../gate/support.js";
import { describeAgents, stage } from "../support/agents/stage.js";
import { bin, run } from "../support/cli.js";

const record = (scene, ...flags) =>
  scene.start([process.execPath, bin("runproof"), "run", "--out", ".runproof/", ...flags, "--", ...scene.commands[0]])
    .done;

const gate = (scene, ...flags) =>
  run("runproof", ["gate", "--tests", "npm test", ...flags, ".runproof/"], {
    cwd: scene.project,
    env: { HOME: scene.home },
  });

describeAgents("runproof gate", () => {
  test("passes a real run's commit, and refuses one more edit", async () => {
    const scene = await stage("claude-code", "basic");
    const { commit } = repository(scene.project);
    expect((await record(scene, "--check", "npm test")).status).toBe(0);
    commit();
    expect(gate(scene, "--tree", "HEAD", "--base", "main")).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/passed on the final tree.*no line is unrecorded/s),
    });
    commit({ "sum.js": "export const sum = () => 5;\n" });
    expect(gate(scene, "--tree", "HEAD")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("differs in 1 file: sum.js"),
    });
  });
});
