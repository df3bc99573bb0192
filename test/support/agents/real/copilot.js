import { turn } from "../scenarios.js";
import { API_KEY, finish } from "../spelling.js";

const copilot = {
  package: ["@github/copilot", "1.0.102"],
  bin: "copilot",
  logs: ".copilot/session-state",
  files: () => ({}),
  env: (url) => ({
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
    COPILOT_PROVIDER_API_KEY: API_KEY,
    COPILOT_MODEL: "mock-model",
  }),
  args: (run) => [
    "--yolo",
    ...(run.json ? ["--output-format", "json"] : []),
    ...(run.resume ? ["--continue"] : []),
    ...["-p", run.prompt],
  ],
  tools: (project) => ({
    read: (path) => ({ name: "view", args: { path: `${project}/${path}` } }),
    edit: (path, old_str, new_str) => ({ name: "edit", args: { path: `${project}/${path}`, old_str, new_str } }),
    shell: (command) => ({ name: "bash", args: { command, description: "Run it" } }),
    delegate: (prompt) => [
      turn({ name: "task", args: { name: "helper", description: "Help", agent_type: "task", mode: "sync", prompt } }),
    ],
    finish,
  }),
};

export default { copilot };
