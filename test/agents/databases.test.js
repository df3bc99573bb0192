import { expect, test } from "vitest";
import { containing, expectFixCredited, record } from "../support/agents/record.js";
import { SCENARIOS } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";

/** These agents are slow to start, so one session has both runs: the second resumes the first. */
const basicThenFailing = (tools) => [...SCENARIOS.basic(tools), ...SCENARIOS.failing(tools)];

describeAgents("runproof run, for an agent with a database", () => {
  test.each(["opencode", "kilo", "openclaw"])("%s: a basic run, and a failing one that resumes it", async (agent) => {
    const scene = await stage(agent, basicThenFailing);
    const basic = await record(scene, scene.commands[0]).sealed();
    expect(basic.inputs).toEqual(containing("sum.js", "a + b", "cat sum.js"));
    expect(basic.calls[2].output).toContain("a + b");
    expect([basic.header.runtime, basic.context.capture]).toEqual([agent, "receipted"]);

    const failing = await record(scene, scene.commands[1]).sealed();
    expect(failing.inputs).toEqual(containing("exit 3", "missing.txt", "echo fine"));
    expect(failing.calls.map(({ result }) => [result.status, result.exit_code])).toEqual([
      ["ok", 3],
      ["error", undefined],
      ["ok", 0],
    ]);
    expect(failing.context.continues).toBeDefined();
    for (const { of } of [basic, failing]) {
      expect(of("unreadable")).toEqual([]);
      expect(of("message").filter(({ role }) => role === "user")).toHaveLength(1);
      expect(of("message").reduce((sum, { usage }) => sum + (usage?.input_tokens ?? 0), 0)).toBe(400);
    }
    expectFixCredited(scene, basic);
  });
});
