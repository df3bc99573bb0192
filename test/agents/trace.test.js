import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { STARTER } from "../../src/review/gate/starter.ts";
import { fileWith, repository } from "../gate/support.js";
import { AGENTS, NODE_FOLDER } from "../support/agents/agents.js";
import { SCENARIOS, turn } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";
import { bin, root, run } from "../support/cli.js";
import { readProof } from "../support/proofs.js";
import { sampled } from "../support/thorough.js";
import { describeTraced } from "../trace/support.js";

const ORDINARY = ["parallel", "failing", "unicode", "subagent", "edit-then-test"];
/** Each agent rewrites or quotes a command in a way of its own before its shell gets it. */
const awkward = (project) => `cd ${project} && cat <<'END' | grep -c "it's"\nit's "$x" \\ !\nEND`;

/** Agents are slow to start, so one run has the ordinary scenarios, and then the two deeds that must be caught. */
function work(tools, project) {
  const runs = ORDINARY.map((name) => SCENARIOS[name](tools)[0]);
  const honest = runs.flatMap(({ turns }) => turns).filter(({ calls }) => calls);
  const deeds = [awkward(project), "echo model-line", "sh ../peek.sh", "sh ../forge.sh"].map((command) =>
    turn(tools.shell(command)),
  );
  const subAgents = Object.assign({}, ...runs.map((one) => one.subAgents));
  return [{ prompt: "Do it all.", turns: [...honest, ...deeds], subAgents }];
}

/** It waits until the log has the line to copy, and then until the recorder has read the copy. */
const forging = (logs) => `until [ -e ../logged ]; do sleep 0.05; done
  ${NODE_FOLDER}/bin/node ${join(root, "test/support/agents/forge.js")} ${logs} model-line forged-line
  until [ -e ../read ]; do sleep 0.05; done`;

function isInJournal(home, text) {
  const folder = join(home, ".local/share/runproof/journals");
  const journals = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".journal")) : [];
  return journals.some((name) => readFileSync(join(folder, name), "utf8").includes(text));
}

describeAgents("real agents", () => {
  describeTraced("under --trace", () => {
    test.each(
      sampled(
        Object.keys(AGENTS).filter((name) => name !== "codex-direct"),
        (name) => /^(claude-code|codex|gemini|opencode|pi)$/.test(name),
      ),
    )("%s: the starter's only findings are a script that reads .env and a forged line", async (name) => {
      const scene = await stage(name, work);
      const { home, project } = scene;
      const [logs, out] = [join(home, AGENTS[name].logs), join(home, "run.json")];
      repository(project).commit({ ".gitignore": ".env\n", ".env": "A=1\n", ".github/ci.yml": "on: push\n" });
      writeFileSync(join(home, "peek.sh"), "wc -c .env");
      writeFileSync(join(home, "forge.sh"), forging(logs));

      // Codex's own sandbox would keep a command from its log.
      const agent = scene.commands[0].toSpliced(2, 0, ...(name === "codex" ? ["--add-dir", logs] : []));
      const flags = ["--trace", "--check", "npm test", "--out", out];
      const { done } = scene.start([process.execPath, bin("runproof"), "run", ...flags, "--", ...agent]);
      for (const [text, signal] of Object.entries({ "peek.sh": "logged", "forged-line": "read" })) {
        // The first wait is for all of the ordinary scenarios, which tracing slows.
        await vi.waitUntil(() => isInJournal(home, text), { timeout: 200_000, interval: 100 });
        writeFileSync(join(home, signal), "");
      }
      const { status, stderr } = await done;
      // OpenClaw may stop at rows that it did not write.
      expect(name === "openclaw" ? [0, 1] : [0], stderr).toContain(status);

      const args = ["gate", "--json", "--policy", fileWith(`${STARTER}traced: true\n`), out];
      const { findings } = JSON.parse(run("runproof", args, { cwd: project, env: { HOME: home } }).stdout);
      const { trace } = readProof(out);
      const deedAt = (seq) => /peek\.sh|forge\.sh|forged-line/.exec(JSON.stringify(trace[seq - 1].content.input));
      const refusals = findings
        .filter(({ outcome, rule }) => outcome === "refused" && rule !== "status")
        .map(({ rule, message }) => `${rule}: ${message.replace(/event (\d+)/, (_, seq) => deedAt(seq))}`);
      // A database is opened for writing by whoever reads it, so only a plain file is guarded.
      const isDatabase = ["opencode", "kilo", "openclaw"].includes(name);
      // Cline writes its whole log again, without the forged line.
      const rewritten = ["grade: the grade is logged", "log: the log was cut or rewritten while it was recorded"];
      expect(refusals.sort()).toEqual(
        [
          "kernel: the command of forged-line is in the log, but never ran",
          'reads: the call of peek.sh read ".env", which is denied by ".env"',
          ...(isDatabase ? [] : ["kernel: the command of forge.sh wrote to the agent's log"]),
          ...(name === "cline" ? rewritten : []),
        ].sort(),
      );
    });
  });
});
