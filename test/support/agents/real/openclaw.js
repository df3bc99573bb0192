import { turn } from "../scenarios.js";
import { API_KEY, finish, words } from "../spelling.js";

const openclaw = {
  package: ["openclaw", "2026.9.6"],
  bin: "openclaw",
  logs: ".openclaw/agents",
  files: (url, home) => ({
    ".openclaw/openclaw.json": JSON.stringify({
      agents: { defaults: { model: "mock/mock-model", workspace: `${home}/project`, skipBootstrap: true } },
      // The rest take seconds to load.
      plugins: { enabled: false },
      tools: { allow: ["read", "edit", "exec"] },
      models: {
        providers: {
          mock: {
            baseUrl: `${url}/v1`,
            api: "openai-completions",
            apiKey: API_KEY,
            models: [{ id: "mock-model", name: "Mock" }],
          },
        },
      },
    }),
  }),
  env: () => ({}),
  args: (run) => [...words("agent --local --agent main"), ...(run.json ? ["--json"] : []), "-m", run.prompt],
  tools: () => ({
    read: (path) => ({ name: "read", args: { path } }),
    edit: (path, oldText, newText) => ({ name: "edit", args: { path, edits: [{ oldText, newText }] } }),
    shell: (command) => ({ name: "exec", args: { command } }),
    // Only its gateway can start a sub-agent, so here it does the job itself.
    delegate: () => [turn({ name: "exec", args: { command: "wc -l sum.js" } })],
    finish,
  }),
};

export default { openclaw };
