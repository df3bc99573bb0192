import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { record } from "../support/agents/record.js";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";

const hooks = (matcher, ...commands) => [{ matcher, hooks: commands.map((command) => ({ type: "command", command })) }];
const inputTokens = ({ trace }) => trace.reduce((sum, { usage }) => sum + (usage?.input_tokens ?? 0), 0);

const scenario = (t) => [
  {
    prompt: "Do a bit of everything.",
    turns: [
      turn({ name: "Bash", args: { command: "touch ended; exit 3", run_in_background: true } }),
      turn(t.shell("until [ -e ended ]; do sleep 0.1; done; sleep 0.5")),
      turn(t.read("sum.js")),
      ...t.delegate("Print a lot."),
    ],
    subAgents: { "Print a lot.": [turn(t.shell("seq 1 14000")), t.finish("Printed.")] },
  },
  { prompt: "/compact", turns: [] },
];

describeAgents("Claude Code", () => {
  test("a proof holds hooks, a background command's end, a large output and every token", async () => {
    const scene = await stage("claude-code", scenario);
    const settings = join(scene.home, "settings.json");
    writeFileSync(
      settings,
      JSON.stringify({ hooks: { PostToolUse: hooks("Read", "exit 5"), Stop: hooks("", "true") } }),
    );
    const proof = await record(scene, [...scene.commands[0], "--settings", settings]).sealed();

    expect(proof.of("unreadable")).toEqual([]);
    expect(proof.context.capture).toBe("receipted");
    const byHooks = proof.of("tool_called").filter(({ by }) => by === "hook");
    expect(byHooks.map(({ content }) => content.input.command)).toEqual(["exit 5", "true"]);
    expect(byHooks.map(({ result_logged }) => result_logged)).toEqual([undefined, false]);
    const failures = proof.of("tool_result").filter(({ status }) => status === "error");
    expect(failures.map(({ exit_code }) => exit_code).sort()).toEqual([3, 5]);
    expect(proof.calls.find(({ input }) => input.includes("seq 1")).output).toContain("13999\\n14000");
    const typed = proof.of("message").filter(({ role }) => role === "user");
    expect(typed.map(({ content }) => content.text)).toEqual(["Do a bit of everything."]);

    // The mock charges 100 for each response, and the log has no record of a compaction's.
    const compacted = await record(scene, scene.commands[1]).sealed();
    const responses = scene.mock.requests.filter(({ path }) => path.endsWith("/messages")).length;
    expect(inputTokens(compacted)).toBeGreaterThan(0);
    expect(inputTokens(proof) + inputTokens(compacted)).toBe(100 * responses);
  });

  test("the flag that turns its log off is refused", async () => {
    const scene = await stage("claude-code", "basic");
    const { status, stderr } = await record(scene, [...scene.commands[0], "--no-session-persistence"]).done;
    expect(status).not.toBe(0);
    expect(stderr).toContain("--no-session-persistence");
    expect(scene.mock.requests).toEqual([]);
  });
});
