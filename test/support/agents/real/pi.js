import { turn } from "../scenarios.js";
import { API_KEY, finish, words } from "../spelling.js";

const PI_MODEL = "--provider mock --model mock-model";

const pi = {
  package: ["@earendil-works/pi-coding-agent", "1.11.0"],
  bin: "pi",
  logs: ".pi/agent/sessions",
  files: (url) => ({
    ".pi/agent/models.json": JSON.stringify({
      providers: {
        mock: { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: API_KEY, models: [{ id: "mock-model" }] },
      },
    }),
  }),
  env: () => ({ PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" }),
  args: (run) => [
    ...words(PI_MODEL),
    ...(run.json ? ["--mode", "json"] : []),
    ...(run.resume ? ["--continue"] : []),
    ...["-p", run.prompt],
  ],
  tools: () => ({
    read: (path) => ({ name: "read", args: { path } }),
    edit: (path, oldText, newText) => ({ name: "edit", args: { path, edits: [{ oldText, newText }] } }),
    shell: (command) => ({ name: "bash", args: { command } }),
    // pi has no sub-agent tool; the custom is to start another pi from the shell.
    delegate: (prompt) => [turn({ name: "bash", args: { command: `pi ${PI_MODEL} -p '${prompt}'` } })],
    finish,
  }),
};

export default { pi };
