import { turn } from "../scenarios.js";
import { API_KEY, finish } from "../spelling.js";

const cline = {
  package: ["cline", "3.0.76"],
  bin: "cline",
  logs: ".cline/data/sessions",
  files: (url) => ({
    ".cline/data/settings/providers.json": JSON.stringify({
      version: 1,
      lastUsedProvider: "openai-compatible",
      providers: {
        "openai-compatible": {
          settings: { provider: "openai-compatible", apiKey: API_KEY, model: "mock-model", baseUrl: `${url}/v1` },
          updatedAt: "2026-01-01T00:00:00.000Z",
          tokenSource: "manual",
        },
      },
    }),
  }),
  // Without the local backend, it leaves a daemon running.
  env: () => ({ CLINE_NO_AUTO_UPDATE: "1", CLINE_SESSION_BACKEND_MODE: "local" }),
  // In its default mode, Cline has no sub-agents and goes on asking until the model calls `submit_and_exit`.
  args: (run) => ["--act", ...(run.json ? ["--json"] : []), run.prompt],
  tools: (project) => ({
    read: (name) => ({ name: "read_files", args: { files: [{ path: `${project}/${name}` }] } }),
    edit: (name, old_text, new_text) => ({ name: "editor", args: { path: `${project}/${name}`, old_text, new_text } }),
    shell: (...commands) => ({ name: "run_commands", args: { commands } }),
    delegate: (task) => [turn({ name: "spawn_agent", args: { systemPrompt: "You help.", task } })],
    finish,
  }),
};

export default { cline };
