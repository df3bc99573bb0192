import { once } from "node:events";
import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, eventually, stage } from "../support/agents/stage.js";
import { bin, root, run, scratch } from "../support/cli.js";
import { startMcpServer } from "../support/mcp-server.js";
import { readProof } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";

/** How each agent calls the server's tool, and the arguments that give it the server. */
const CLIENTS = {
  "claude-code": {
    tool: { name: "mcp__demo__echo" },
    configure: (demo) => ["--mcp-config", JSON.stringify({ mcpServers: { demo } }), "--allowedTools", "mcp__demo"],
  },
  "codex-direct": {
    tool: { namespace: "mcp__demo", name: "echo" },
    configure({ command, args, env }, home) {
      const settings = { command, args, required: true, startup_timeout_sec: 50 };
      const lines = (table) => Object.entries(table).map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
      const text = ["[mcp_servers.demo]\n", ...lines(settings), "[mcp_servers.demo.env]\n", ...lines(env)].join("");
      appendFileSync(join(home, ".codex/config.toml"), text);
      return [];
    },
  },
};

describeAgents("runproof mcp", () => {
  test("Claude Code calls a tool through the proxy, which seals when it leaves", async () => {
    const echo = turn({ name: "mcp__demo__echo", args: { message: "through the proxy" } });
    const scene = await stage("claude-code", () => [{ prompt: "Echo.", turns: [echo, { text: "Echoed." }] }]);
    const out = join(scene.home, "mcp.json");
    const args = [bin("runproof"), "mcp", "--out", out, "--", process.execPath, join(root, "examples/mcp-server.js")];
    const flags = CLIENTS["claude-code"].configure({ command: process.execPath, args });
    const ended = await scene.start([...scene.commands[0], ...flags]).done;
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

  for (const [agent, { tool, configure }] of Object.entries(CLIENTS)) {
    thorough(`${agent} loses no call when its HTTPS session expires, twice`, async () => {
      const address = join(scratch(), "mcp.sock");
      const mcp = await startMcpServer({ address });
      const echo = (...messages) => turn(...messages.map((message) => ({ ...tool, args: { message } })));
      const afterExpiry = (next) => () => {
        mcp.forget();
        return next;
      };
      let told;
      const finish = (request) => {
        told = JSON.stringify(request);
        return { text: "Echoed." };
      };
      const turns = [echo("one"), afterExpiry(echo("two", "three")), afterExpiry(echo("four")), finish];
      const scene = await stage(agent, () => [{ prompt: "Echo.", turns }]);
      // The agent's network has only its own loopback.
      const bridge = scene.start([process.execPath, join(root, "test/support/agents/bridge.js"), address], {
        stdio: "pipe",
      });
      const [port] = await once(createInterface(bridge.stdout), "line");
      const out = join(scene.home, "mcp.json");
      const args = [bin("runproof"), "mcp", "--out", out, "--url", `https://127.0.0.1:${port}/mcp`];
      const server = { command: process.execPath, args, env: { NODE_EXTRA_CA_CERTS: mcp.certificate } };
      const ended = await scene.start([...scene.commands[0], ...configure(server, scene.home)]).done;
      expect(ended.status, ended.stderr).toBe(0);

      const messages = ["four", "one", "three", "two"];
      expect(mcp.ran.toSorted(), ended.stderr).toEqual(messages);
      expect(mcp.sessions).toHaveLength(3);
      for (const message of messages) expect(told).toContain(`heard ${message}`);
      await eventually(() => existsSync(out));
      expect(run("runproof", ["verify", out], { env: { HOME: scene.home } }).status).toBe(0);
      const { header, trace } = readProof(out);
      expect(header.status).toBe("completed");
      const ofType = (wanted) => trace.filter(({ type }) => type === wanted);
      const called = ofType("tool_called").map(({ content }) => content.input.message);
      expect(called.sort()).toEqual(messages);
      expect(ofType("tool_result").map(({ status }) => status)).toEqual(Array(4).fill("ok"));
    });
  }
});
