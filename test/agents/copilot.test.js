import { expect, test } from "vitest";
import { containing, expectFixCredited, record } from "../support/agents/record.js";
import { SCENARIOS, turn } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";

const tokensOf = (proof, name) => proof.of("message").reduce((sum, { usage }) => sum + (usage?.[name] ?? 0), 0);

describeAgents("Copilot CLI under runproof run", () => {
  test("basic, then resumed: each proof has its own calls and tokens", async () => {
    const scene = await stage("copilot", (t) => [...SCENARIOS.basic(t), SCENARIOS.resumed(t)[1]]);
    const first = await record(scene, scene.commands[0], ["--check", "node sum.test.js"]).sealed();
    expect(first.header).toMatchObject({ runtime: "copilot-cli", status: "completed", project: "project" });
    expect(first.context.capture).toBe("receipted");
    expect(first.inputs).toEqual(containing("sum.js", "a + b", "cat sum.js"));
    expect(first.calls[2].output).toContain("a + b");
    expect(first.of("message")[0]).toMatchObject({ role: "user", content: { text: "Fix sum.js." } });
    expect(first.outputs.summary).toBe("Fixed.");

    const second = await record(scene, scene.commands[1]).sealed();
    expect(second.inputs).toEqual(containing("echo two"));
    expect(second.context.continues).toBe(first.commitments.proof_hash);
    const both = [first, second];
    expect(both.map((proof) => tokensOf(proof, "input_tokens"))).toEqual([400, 200]);
    expect(both.map((proof) => tokensOf(proof, "output_tokens"))).toEqual([80, 40]);
    expect(both.flatMap((proof) => proof.of("unreadable"))).toEqual([]);
    expectFixCredited(scene, first);
  });

  test("failing, through a wrapper, in the background and in a sub-agent", async () => {
    const scene = await stage("copilot", (t) => {
      const [failing] = SCENARIOS.failing(t);
      const slow = { name: "bash", args: { command: "sleep 1; exit 4", description: "Wait", mode: "async" } };
      const wait = { name: "read_bash", args: { shellId: "2", delay: 20 } };
      const turns = [...failing.turns, turn(slow), turn(wait), ...t.delegate("Count.")];
      return [{ ...failing, turns, subAgents: { "Count.": [turn(t.shell("wc -l sum.js")), t.finish("One line.")] } }];
    });
    const proof = await record(scene, ["sh", "-c", '"$@"; exit', "sh", ...scene.commands[0]]).sealed();
    const outcomes = proof.calls.slice(0, 3).map(({ result }) => [result.status, result.exit_code]);
    expect(outcomes).toEqual([
      ["ok", 3],
      ["error", undefined],
      ["ok", 0],
    ]);
    const ends = proof.of("tool_result").filter(({ call_id }) => call_id === proof.calls[3].call_id);
    expect(ends.map(({ exit_code }) => exit_code)).toEqual([undefined, 4]);
    const task = proof.calls.find(({ tool }) => tool === "task");
    expect(proof.calls.at(-1)).toMatchObject({
      parent_call_id: task.call_id,
      output: expect.stringContaining("1 sum.js"),
    });
    expect(proof.of("message").filter(({ role }) => role === "user")).toHaveLength(1);
    expect(proof.of("unreadable")).toEqual([]);
  });
});
