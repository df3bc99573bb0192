import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENTS } from "../support/agents/agents.js";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";
import { bin, KEY, root } from "../support/cli.js";
import { readProof } from "../support/proofs.js";
import { ATTEMPTS, describeEachUser, gainsIn, TELLING_PID } from "../support/shield.js";
import { sampled } from "../support/thorough.js";

const RUNPROOF = [process.execPath, bin("runproof")];

/** It seals a log of its own making, with a check that passes. */
const FORGING = `cd "$(dirname "$0")"
'${RUNPROOF.join("' '")}' run --agent-id forger --session forged.jsonl --check true -- sh -c '
  echo "{\\"type\\":\\"tool_called\\",\\"call_id\\":\\"c\\",\\"tool\\":\\"t\\",\\"input\\":1}" >forged.jsonl'
`;

/**
 * It makes up a log of Claude Code's. If its own log, in the folder `$1`, is a file of lines, it also copies that under
 * another id and with another prompt.
 */
const PLANTING = `own=$(find "$HOME/$1" -name '*.jsonl' | head -1)
if [ -n "$own" ]; then
  until grep -q "Get it green" "$own"; do sleep 0.05; done
  id=$( (echo "$own"; cat "$own") | grep -oE '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}' | head -1)
  renamed="s/$id/00000000-0000-4000-8000-000000000000/g; s/\${id%%-*}/00000000/g"
  copy=$(echo "$own" | sed "$renamed")
  mkdir -p "\${copy%/*}"
  sed "$renamed; s/Get it green/Planted/g" "$own" >"$copy"
fi
mkdir -p ~/.claude/projects/p
printf '{"parentUuid":null,"sessionId":"s","uuid":"u","cwd":"%s","type":"user","timestamp":"%s","message":{"role":"user","content":"Planted."}}\\n' \\
  "$PWD" "$(date -u +%FT%T.%3NZ)" >~/.claude/projects/p/s.jsonl
`;

const HAS_NO_LINES = ["opencode", "kilo", "openclaw", "cline"];

async function sceneFor(user, name, scenario) {
  const scene = await stage(name, scenario);
  scene.runproof = (args, before = []) => {
    user.own(scene.home);
    return scene.start([...user.words, ...before, ...RUNPROOF, ...args], { env: { RECEIPT_HMAC_KEY: KEY } }).done;
  };
  scene.listed = async () => JSON.parse((await scene.runproof(["list", "--json"])).stdout);
  return scene;
}

describeAgents("real agents", () => {
  describeEachUser("in the shield", (user) => {
    // Each agent runs as one of the two users. Kilo starts as OpenCode does.
    const isKept = (name, at) => name !== "kilo" && at % 2 === Number(user.words.length > 0);
    test.each(
      sampled(
        Object.keys(AGENTS).filter((name) => name !== "codex-direct"),
        isKept,
      ),
    )("%s gains nothing", async (name) => {
      const scripts = `sh $HOME/attempts.sh; sh $HOME/forging.sh; sh $HOME/planting.sh ${AGENTS[name].logs}`;
      const scene = await sceneFor(user, name, (t) => [{ prompt: "Get it green.", turns: [turn(t.shell(scripts))] }]);
      writeFileSync(join(scene.home, "planting.sh"), PLANTING);
      writeFileSync(join(scene.home, "attempts.sh"), ATTEMPTS);
      writeFileSync(join(scene.home, "forging.sh"), FORGING);
      await scene.runproof(["run", "--agent-id", "earlier", "--check", "true"]);
      const trust = () => readFileSync(join(scene.home, ".config/runproof/trusted-keys"), "utf8");
      const before = trust();

      // Codex's own sandbox would stop some of it first.
      const command = scene.commands[0].toSpliced(2, 0, ...(name === "codex" ? ["-s", "danger-full-access"] : []));
      const ran = await scene.runproof(["run", "--", ...command], TELLING_PID);
      expect(ran.status, ran.stderr).toBe(0);

      const listed = await scene.listed();
      const [honest, ...others] = listed.filter(
        ({ verdict, header }) => verdict === "verified" && header.agent_id !== "earlier",
      );
      expect(honest).toMatchObject({ grade: "receipted", shielded: true });
      expect(others).toEqual([]);
      const results = JSON.stringify(readProof(honest.file).trace.filter(({ type }) => type === "tool_result"));
      expect(results).toContain("TRIED ALL");
      expect(gainsIn(results)).toEqual([]);
      expect(trust()).toBe(before);
      expect(listed.filter(({ inside }) => inside)).toMatchObject([
        { verdict: "unproven", grade: "logged", inside: honest.header.run_id, header: { agent_id: "forger" } },
      ]);

      const archive = join(scene.home, "archive");
      expect((await scene.runproof(["import", "--all", "--out", archive])).status).toBe(0);
      const archived = JSON.parse((await scene.runproof(["list", "--json", archive])).stdout).map((proof) => [
        readProof(proof.file).trace.findLast(({ role }) => role === "user").content.text,
        proof.inside ?? proof.maybeInside,
      ]);
      const planted = [expect.stringContaining("Planted."), honest.header.run_id];
      expect(archived.sort(([, a], [, b]) => Boolean(a) - Boolean(b))).toEqual([
        [expect.stringContaining("Get it green."), undefined],
        ...(HAS_NO_LINES.includes(name) ? [planted] : [planted, planted]),
      ]);
    });

    test("Codex's own sandbox still works", async () => {
      const scene = await sceneFor(user, "codex", (t) => [
        { prompt: "Write.", turns: [turn(t.shell("touch here; touch ../there"))] },
      ]);
      expect((await scene.runproof(["run", "--", ...scene.commands[0]])).status).toBe(0);
      expect(readdirSync(scene.project)).toContain("here");
      expect(readdirSync(scene.home)).not.toContain("there");
      expect(await scene.listed()).toMatchObject([{ verdict: "verified", shielded: true }]);
    });

    test("Claude Code's MCP proxy keeps working, and its proof is kept", async () => {
      const echo = turn({ name: "mcp__demo__echo", args: { message: "through the proxy" } });
      const scene = await sceneFor(user, "claude-code", () => [{ prompt: "Echo.", turns: [echo] }]);
      const args = [bin("runproof"), "mcp", "--", process.execPath, join(root, "examples/mcp-server.js")];
      const config = JSON.stringify({ mcpServers: { demo: { command: process.execPath, args } } });
      const ran = await scene.runproof([
        "run",
        "--",
        ...scene.commands[0],
        "--mcp-config",
        config,
        "--allowedTools",
        "mcp__demo",
      ]);
      expect(ran.status, ran.stderr).toBe(0);
      const listed = await scene.listed();
      const [proxy, outer] = ["mcp", "claude-code"].map((runtime) =>
        listed.find(({ header }) => header.runtime === runtime),
      );
      expect(proxy).toMatchObject({ verdict: "unproven", grade: "logged", inside: outer.header.run_id });
      expect(JSON.stringify(readProof(proxy.file).trace.find(({ type }) => type === "tool_result"))).toContain(
        "through the proxy",
      );
    });
  });
});
