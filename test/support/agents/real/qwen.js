import { turn } from "../scenarios.js";
import { API_KEY, finish, SHARED_CODE, session } from "../spelling.js";

const qwen = {
  package: ["@qwen-code/qwen-code", "0.24.4"],
  bin: "qwen",
  logs: ".qwen/projects",
  files: () => ({
    ".qwen/settings.json": JSON.stringify({
      security: { auth: { selectedType: "openai" } },
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
    }),
  }),
  env: (url) => ({ ...SHARED_CODE, OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: API_KEY, OPENAI_MODEL: "mock-model" }),
  args: (run) => [
    ...["-p", run.prompt, "--yolo"],
    ...(run.json ? ["-o", "stream-json"] : []),
    ...(run.sessionId ? session(run) : run.resume ? ["--continue"] : []),
  ],
  tools: (project) => ({
    read: (name) => ({ name: "read_file", args: { file_path: `${project}/${name}` } }),
    edit: (name, old_string, new_string) => ({
      name: "edit",
      args: { file_path: `${project}/${name}`, old_string, new_string },
    }),
    // On a busy machine, it loses the output of a command that ends at once.
    shell: (command) => ({ name: "run_shell_command", args: { command: `trap 'sleep 0.3' EXIT; ${command}` } }),
    delegate: (prompt) => [
      turn({
        name: "agent",
        args: { description: "Help", prompt, subagent_type: "general-purpose", run_in_background: false },
      }),
    ],
    finish,
  }),
};

export default { qwen };
