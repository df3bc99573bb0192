import { expect, test } from "vitest";
import { containing, expectFixCredited, record } from "../support/agents/record.js";
import { SCENARIOS } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";

describeAgents("runproof run -- qwen", () => {
  test("a basic run, and the same session resumed to fail", async () => {
    const scene = await stage("qwen", (tools) => [...SCENARIOS.basic(tools), ...SCENARIOS.failing(tools)]);
    const basic = await record(scene, scene.commands[0]).sealed();
    expect(basic).toMatchObject({ header: { runtime: "qwen-code" }, context: { capture: "receipted" } });
    expect(basic.inputs).toEqual(containing("sum.js", "a + b", "cat sum.js"));
    expect(basic.calls[2]).toMatchObject({ output: expect.stringContaining("a + b"), result: { exit_code: 0 } });

    const failing = await record(scene, scene.commands[1]).sealed();
    expect(failing.inputs).toEqual(containing("exit 3", "missing.txt", "echo fine"));
    expect(failing.calls.map(({ result }) => `${result.status} ${result.exit_code ?? "-"}`)).toEqual([
      "error 3",
      "error -",
      "ok 0",
    ]);
    expect([...basic.of("unreadable"), ...failing.of("unreadable")]).toEqual([]);
    expectFixCredited(scene, basic);
  });

  test("is refused if its log is turned off", async () => {
    const scene = await stage("qwen", "basic");
    const { status, stderr } = await record(scene, [...scene.commands[0], "--no-chat-recording"]).done;
    expect([status, stderr, scene.mock.requests]).toEqual([2, expect.stringContaining("--no-chat-recording"), []]);
  });
});
