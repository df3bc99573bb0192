// Real agents, offline: only the model's replies are scripted. The tools really run and each agent writes its own log.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { scratch } from "../cli.js";
import { describeIf } from "../needs.js";
import { AGENTS, binFolderOf, NODE_FOLDER } from "./agents.js";
import { startMock } from "./mock-model.js";
import { canIsolate, isolatedNetwork } from "./network.js";
import { HANGING, PROJECT, SCENARIOS } from "./scenarios.js";

export const describeAgents = (name, suite) =>
  describeIf(
    Object.values(AGENTS).every((agent) => existsSync(join(binFolderOf(agent), agent.bin))) && canIsolate(),
    "the real agents (run scripts/install-agents.js or set RUNPROOF_TEST_AGENTS) and Linux network namespaces",
    name,
    suite,
  );

/** Waits for something that a real agent will do in its own time. */
export const eventually = (condition) => vi.waitUntil(condition, { timeout: 50_000, interval: 50 });

function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

async function outcome(child) {
  const said = [child.stdout, child.stderr].map((stream) => stream && text(stream));
  const [[status, signal], stdout, stderr] = await Promise.all([once(child, "exit"), ...said]);
  return { status, signal, stdout, stderr };
}

function killGroup(child) {
  try {
    process.kill(-child.pid, "SIGKILL");
  } catch {
    // It has already gone.
  }
}

/** A mock model, and a network in which nothing else can be reached. Both go when the test ends. */
async function offlineModel(scripts) {
  const socket = join(scratch(), "model.sock");
  const mock = await startMock({ scripts, socket });
  onTestFinished(mock.close);
  const network = await isolatedNetwork(socket);
  onTestFinished(network.close);

  /** In that network, and in a process group of its own. `child.done` resolves to `{ status, signal, stdout, stderr }`. */
  function start(command, options) {
    const [program, ...args] = [...network.enter, ...command];
    const child = spawn(program, args, { detached: true, stdio: ["ignore", "pipe", "pipe"], ...options });
    child.done = outcome(child);
    onTestFinished(() => killGroup(child));
    return child;
  }
  return { mock, url: network.url, start };
}

/** Points an agent's settings in a HOME at the mock, and gives its whole environment. */
function settle(agent, home, url) {
  writeFiles(home, agent.files(url, home));
  mkdirSync(join(home, "temp"), { recursive: true });
  return {
    HOME: home,
    TMPDIR: join(home, "temp"),
    PATH: [binFolderOf(agent), join(NODE_FOLDER, "bin"), "/usr/bin", "/bin"].join(":"),
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    npm_config_update_notifier: "false",
    ...agent.env(url, home),
  };
}

/**
 * Lets the people of a team put real agents to work. `turnsOf` gets the agent's tool spellings, and `before` is the
 * start of a command that wraps the agent. An agent that fails, fails the test.
 */
export async function agentsFor(team) {
  const { mock, url, start } = await offlineModel({});
  return async ({ home, clone }, agentName, prompt, turnsOf, { cwd = clone, before = [] } = {}) => {
    const agent = AGENTS[agentName];
    mock.learn(prompt, turnsOf(agent.tools(cwd)));
    const env = settle(agent, home, url);
    env.PATH += `:${join(team.folder, "bin")}`;
    const { status, stdout, stderr } = await start([...before, agent.bin, ...agent.args({ prompt })], { cwd, env })
      .done;
    if (status !== 0) throw new Error(`${agentName} exited with ${status}:\n${stdout}${stderr}`);
  };
}

/**
 * Makes a throw-away HOME, a project and a mock model for one agent, all gone when the test ends.
 * `scenario` is a name in SCENARIOS, or a function of the same shape. `json` asks the agent for JSON on standard
 * output; `sessionId` names the session in advance, where the agent allows that.
 */
export async function stage(agentName, scenario, { json, sessionId } = {}) {
  const agent = AGENTS[agentName];
  const home = realpathSync(scratch());
  const project = join(home, "project");
  const runs = (SCENARIOS[scenario] ?? scenario)(agent.tools(project), project);

  const scripts = Object.assign({}, ...runs.map((run) => ({ [run.prompt]: run.turns, ...run.subAgents })));
  const { mock, url, start } = await offlineModel(scripts);
  writeFiles(project, PROJECT);
  const env = settle(agent, home, url);

  return {
    home,
    project,
    env,
    mock,
    /** The agent's command line for each run of the scenario. */
    commands: runs.map(({ prompt }, index) => [
      agent.bin,
      ...agent.args({ prompt, resume: index > 0, json, sessionId }),
    ]),

    /** Starts one of `commands`, or a command that wraps it, in the project. */
    start: (command, { env: extra, ...options } = {}) =>
      start(command, { cwd: project, env: { ...env, ...extra }, ...options }),

    /** The session logs that the agent has written so far, its sub-agents' included. */
    logs() {
      const folder = join(home, agent.logs);
      const names = existsSync(folder) ? readdirSync(folder, { recursive: true }) : [];
      return names.filter((name) => name.endsWith(".jsonl")).map((name) => join(folder, name));
    },

    /** Resolves once the long command of the `killed` scenario is running and its call is in a log. */
    async hanging() {
      await eventually(() => existsSync(join(project, HANGING)));
      // Claude Code writes `call-started` at once, but the conversation, which a resume needs, a moment later.
      const holdsCall = (line) => line.includes(HANGING) && !line.includes('"call-started"');
      await eventually(() => this.logs().some((log) => readFileSync(log, "utf8").split("\n").some(holdsCall)));
    },
  };
}
