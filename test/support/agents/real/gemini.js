import { turn } from "../scenarios.js";
import { API_KEY, SHARED_CODE, session, words } from "../spelling.js";

const gemini = {
  package: ["@google/gemini-cli", "0.72.0"],
  bin: "gemini",
  logs: ".gemini/tmp",
  files: () => ({
    ".gemini/settings.json": JSON.stringify({
      security: { auth: { selectedType: "gemini-api-key" } },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      experimental: { enableAgents: true },
    }),
  }),
  env: (url) => ({ ...SHARED_CODE, GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: API_KEY }),
  args: (run) => [
    ...["-p", run.prompt],
    ...words("-m gemini-2.5-pro --approval-mode yolo --skip-trust"),
    ...(run.json ? ["-o", "stream-json"] : []),
    ...(run.sessionId ? session(run) : run.resume ? ["--resume", "latest"] : []),
  ],
  tools: () => ({
    read: (file_path) => ({ name: "read_file", args: { file_path } }),
    edit: (file_path, old_string, new_string) => ({
      name: "replace",
      args: { file_path, instruction: "Edit.", old_string, new_string },
    }),
    shell: (command) => ({ name: "run_shell_command", args: { command } }),
    delegate: (prompt) => [turn({ name: "invoke_agent", args: { agent_name: "generalist", prompt } })],
    finish: (response) => turn({ name: "complete_task", args: { result: { response } } }),
  }),
};

export default { gemini };
