// run.test.js has pi's ordinary runs.
import { expect, test } from "vitest";
import { containing, record } from "../support/agents/record.js";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";
import { run } from "../support/cli.js";

describeAgents("pi under runproof run", () => {
  test("the calls of a code-mode script are in the proof", async () => {
    const code = 'await tools.bash({ command: "exit " + 3 }); await tools.read({ path: "sum.js" });';
    const scene = await stage("pi", () => [
      { prompt: "Script it.", turns: [turn({ name: "codemode", args: { code } })] },
    ]);
    const proof = await record(scene, [
      ...scene.commands[0],
      "--tools",
      "bash,read,codemode",
      "--session-id",
      "a1",
    ]).sealed();
    const inner = proof.of("tool_called").filter(({ parent_call_id }) => parent_call_id === proof.calls[0].call_id);
    expect(inner.map(({ content }) => JSON.stringify(content.input))).toEqual(containing("exit 3", "sum.js"));
    expect(proof.of("tool_result").map(({ exit_code }) => exit_code)).toEqual([3, undefined, undefined]);
    expect(proof.of("unreadable")).toEqual([]);
  });
});

test("pi is not started with its log turned off", () => {
  const refused = run("runproof", ["run", "--", "/nowhere/pi-coding-agent/dist/bundle/cli.js", "--no-session"]);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("--no-session") });
});
