import { expect, test } from "vitest";
import { containing, expectFixCredited, record } from "../support/agents/record.js";
import { SCENARIOS } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";

describeAgents("runproof run -- cline", () => {
  test("a basic run, and a failing one beside it", async () => {
    const scene = await stage("cline", (tools) => [...SCENARIOS.basic(tools), ...SCENARIOS.failing(tools)]);
    const basic = await record(scene, scene.commands[0]).sealed();
    expect(basic).toMatchObject({ header: { runtime: "cline" }, context: { capture: "receipted" } });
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
});
