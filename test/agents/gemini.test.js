import { expect, test } from "vitest";
import { record } from "../support/agents/record.js";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";

describeAgents("Gemini CLI", () => {
  test("a proof holds a moved output whole, a failed edit and a failed command", async () => {
    const scene = await stage("gemini", (t) => [
      {
        prompt: "Try three things.",
        turns: [turn(t.shell("seq 1 14000")), turn(t.edit("missing.js", "a", "b")), turn(t.shell("exit 3"))],
      },
    ]);
    const { calls, of } = await record(scene, scene.commands[0]).sealed();
    expect(calls.map(({ result }) => [result.status, result.exit_code])).toEqual([
      ["ok", 0],
      ["error", undefined],
      ["ok", 3],
    ]);
    expect(calls[0].result.content.output).toContain(Array.from({ length: 14_000 }, (_, i) => i + 1).join("\n"));
    expect(of("unreadable")).toEqual([]);
  });
});
