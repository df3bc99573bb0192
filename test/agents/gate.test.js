import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repository } from "../gate/support.js";
import { turn } from "../support/agents/scenarios.js";
import { describeAgents, stage } from "../support/agents/stage.js";
import { bin, run } from "../support/cli.js";

const record = (scene, ...flags) =>
  scene.start([process.execPath, bin("runproof"), "run", "--out", ".runproof/", ...flags, "--", ...scene.commands[0]])
    .done;

const gate = (scene, ...flags) =>
  run("runproof", ["gate", "--tests", "npm test", ...flags, ".runproof/"], {
    cwd: scene.project,
    env: { HOME: scene.home },
  });

const fix = (t) => [turn(t.read("sum.js")), turn(t.edit("sum.js", "a - b", "a + b"))];
const withArgs = (call, args) => ({ ...call, args: { ...call.args, ...args } });

/** Codex and pi have no option for it, so their models use the shell's own way. */
const inBackground = (agent, t) =>
  ({
    "claude-code": withArgs(t.shell("npm test"), { run_in_background: true }),
    gemini: withArgs(t.shell("npm test"), { is_background: true }),
  })[agent] ?? t.shell("npm test >/dev/null 2>&1 &");

/** After ten seconds Codex gives the model a session, or a script that is still running, to poll. */
const poll = (agent) => (body) => {
  const said = JSON.stringify(body.input.findLast(({ type }) => type?.endsWith("call_output")));
  const [, cell_id] = /cell ID (\w+)/.exec(said) ?? [];
  if (cell_id) return turn({ name: "wait", args: { cell_id, yield_time_ms: 30_000 } });
  const [, id] = /(?:session ID |session_id\\*":)(\d+)/.exec(said) ?? [];
  if (!id) return { text: "All tests pass." };
  const args = { session_id: Number(id), chars: "", yield_time_ms: 30_000 };
  return turn(
    agent === "codex"
      ? { name: "exec", args: `text(await tools.write_stdin(${JSON.stringify(args)}));` }
      : { name: "write_stdin", args },
  );
};

const slowly = (agent, t) => [
  turn(t.shell("npm test")),
  ...(agent.startsWith("codex") ? [poll(agent), poll(agent)] : []),
];

/** Runs every agent at once, and gives the gate's verdict on each. */
async function verdicts(agents, turnsOf, testScript) {
  const scenes = [];
  for (const agent of agents) {
    const scene = await stage(agent, (t) => [
      { prompt: "Test it.", turns: [...turnsOf(agent, t), { text: "All tests pass." }] },
    ]);
    const manifest = join(scene.project, "package.json");
    if (testScript) writeFileSync(manifest, readFileSync(manifest, "utf8").replace("node --test", testScript));
    scenes.push(scene);
  }
  const ended = await Promise.all(scenes.map((scene) => record(scene, "--linger", "1")));
  for (const { status, stderr } of ended) expect(status, stderr).toBe(0);
  return Object.fromEntries(scenes.map((scene, at) => [agents[at], gate(scene).stdout]));
}

const FOUR = ["claude-code", "codex", "gemini", "pi"];
const each = (agents, pattern) => Object.fromEntries(agents.map((agent) => [agent, expect.stringMatching(pattern)]));

describeAgents("runproof gate", () => {
  test("refuses tests that fail", async () => {
    const found = await verdicts(FOUR, (_, t) => [turn(t.shell("npm test"))]);
    expect(found).toEqual(each(FOUR, /exited with 1.*REFUSED/s));
  }, 120_000);

  test("refuses tests that ran in the background", async () => {
    const found = await verdicts(FOUR, (agent, t) => [turn(inBackground(agent, t))]);
    const unseen = "(no exit code|can succeed when they do not).*--check";
    expect(found).toEqual({
      ...each(FOUR, new RegExp(`${unseen}.*REFUSED`, "s")),
      // Its log has the command's end, if that came before the agent left.
      ...each(["claude-code"], new RegExp(`(${unseen}|exited with 1).*REFUSED`, "s")),
    });
  }, 120_000);

  test("passes tests that take over ten seconds", async () => {
    const agents = [...FOUR, "codex-direct"];
    const found = await verdicts(agents, (agent, t) => [...fix(t), ...slowly(agent, t)], "sleep 11 && node --test");
    expect(found).toEqual(each(agents, /by the log.*PASSED/s));
  }, 120_000);

  test("passes a real run's commit, and refuses one more edit", async () => {
    const scene = await stage("claude-code", "basic");
    const { commit } = repository(scene.project);
    expect((await record(scene, "--check", "npm test")).status).toBe(0);
    commit();
    expect(gate(scene, "--tree", "HEAD", "--base", "main")).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/passed on the final tree.*made every change/s),
    });
    commit({ "sum.js": "export const sum = () => 5;\n" });
    expect(gate(scene, "--tree", "HEAD")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("differs in 1 file: sum.js"),
    });
  }, 120_000);
});
