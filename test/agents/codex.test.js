import { createInterface } from "node:readline";
import { describe, expect, test } from "vitest";
import { record } from "../support/agents/record.js";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";
import { importedLog } from "../support/imported.js";

async function recorded(agent, scenario) {
  const scene = await stage(agent, scenario);
  const proof = await record(scene, scene.commands[0]).sealed();
  expect(proof.of("unreadable")).toEqual([]);
  return { scene, proof };
}

describeAgents("Codex", () => {
  describe.each(["codex", "codex-direct"])("%s", (agent) => {
    test("a patch that does not apply and a command that fails are failures", async () => {
      const { proof } = await recorded(agent, (t) => [
        { prompt: "Fail.", turns: [turn(t.edit("sum.js", "a * b", "a + b")), turn(t.shell("exit 3"))] },
      ]);
      expect(proof.calls[0].result.status).toBe("error");
      expect(proof.of("tool_result").map(({ exit_code }) => exit_code)).toContain(3);
    });
  });

  test("a forked sub-agent repeats neither its parent's prompt, calls nor tokens", async () => {
    const { scene, proof } = await recorded("codex-direct", (t) => {
      const [spawn, wait] = t.delegate("Count.");
      spawn.calls[0].args.fork_turns = "all";
      const turns = [turn(t.shell("echo parent")), spawn, wait];
      return [{ prompt: "Delegate.", turns, subAgents: { "Count.": [turn(t.shell("echo child"))] } }];
    });
    expect(scene.logs()).toHaveLength(2);
    expect(proof.inputs.filter((input) => input.includes("echo parent"))).toHaveLength(1);
    expect(proof.of("message").filter(({ content }) => content.text === "Delegate.")).toHaveLength(1);
    const tokens = proof.of("message").reduce((sum, { usage }) => sum + (usage?.input_tokens ?? 0), 0);
    expect(tokens).toBe(100 * scene.mock.requests.length);
  });

  test("a command typed after ! is the person's", async () => {
    const scene = await stage("codex-direct", "basic");
    // The terminal interface sends such a command to this server.
    const server = scene.start(["codex", "app-server"], { stdio: ["pipe", "pipe", "ignore"] });
    const send = (id, method, params) => server.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    createInterface(server.stdout).on("line", (line) => {
      const { id, method, result } = JSON.parse(line);
      if (id === 1) send(2, "thread/start", {});
      if (id === 2) send(3, "thread/shellCommand", { threadId: result.thread.id, command: "echo typed; exit 4" });
      if (method === "turn/completed") server.stdin.end();
    });
    send(1, "initialize", { clientInfo: { name: "test", version: "1" } });
    await server.done;
    const read = await importedLog(scene.logs()[0]);
    expect(read).toMatchObject({ steps: ["user echo typed; exit 4 error 4"], talk: [], unread: 0 });
  });
});
