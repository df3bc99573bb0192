import { join } from "node:path";
import { expect, test } from "vitest";
import { describeAgents, eventually, stage } from "../support/agents/stage.js";
import { start } from "../support/cli.js";
import { stretchesIn } from "../support/sessions.js";

describeAgents("watch beside a real agent", () => {
  test.each(["claude-code", "codex", "gemini"])("records %s and its sub-agent as one live proof", async (name) => {
    const scene = await stage(name, "subagent");
    const out = join(scene.home, "proofs");
    const watcher = start("runproof", ["watch", "--out", out], { env: { HOME: scene.home } });
    await eventually(() => watcher.said.stderr.includes("watching"));
    expect(await scene.start(scene.commands[0]).done).toMatchObject({ status: 0 });
    watcher.kill("SIGTERM");
    expect(await watcher.done).toMatchObject({ status: 0 });

    const proofs = await stretchesIn(out);
    expect(proofs).toMatchObject([{ context: { capture: "receipted" }, header: { project: "project" } }]);
    const ofType = (wanted) => proofs[0].trace.filter(({ type }) => type === wanted);
    const calls = ofType("tool_called");
    expect(calls.filter((call) => call.parent_call_id === calls[0].call_id).length).toBeGreaterThanOrEqual(2);
    expect(ofType("tool_result").map(({ status }) => status)).toEqual(calls.map(() => "ok"));
  });
});
