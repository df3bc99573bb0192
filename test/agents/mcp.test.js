import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, eventually, stage } from "../support/agents/stage.js";
import { bin, root, run } from "../support/cli.js";
import { readProof } from "../support/proofs.js";

describeAgents("runproof mcp", () => {
  test("Claude Code calls a tool through the proxy, which seals when it leaves", { timeout: 60_000 }, async () => {
    const echo = turn({ name: "mcp__demo__echo", args: { message: "through the proxy" } });
    const scene = await stage("claude-code", () => [{ prompt: "Echo.", turns: [echo, { text: "Echoed." }] }]);
    const out = join(scene.home, "mcp.json");
    const args = [bin("runproof"), "mcp", "--out", out, "--", process.execPath, join(root, "examples/mcp-server.js")];
    const config = JSON.stringify({ mcpServers: { demo: { command: process.execPath, args } } });
    const ended = await scene.start([...scene.commands[0], "--mcp-config", config, "--allowedTools", "mcp__demo"]).done;
    expect(ended.status, ended.stderr).toBe(0);

    await eventually(() => existsSync(out));
    expect(run("runproof", ["verify", out], { env: { HOME: scene.home } }).status).toBe(0);
    const { header, trace } = readProof(out);
    expect(header).toMatchObject({ runtime: "mcp", agent_id: "claude-code", status: "completed" });
    expect(trace.slice(1, -1)).toMatchObject([
      { type: "memory_op", op: "tools/list" },
      { type: "tool_called", tool: "echo", content: { input: { message: "through the proxy" } } },
      { type: "tool_result", status: "ok", content: { output: { content: [{ text: "through the proxy" }] } } },
    ]);
  });
});
