import { turn } from "../scenarios.js";
import { API_KEY, finish } from "../spelling.js";

/** In code mode the model has one tool, `exec`, whose JavaScript calls the real tools. */
function codex({ model, codeMode }) {
  const call = (name, args) =>
    codeMode ? { name: "exec", args: `text(await tools.${name}(${JSON.stringify(args)}));` } : { name, args };
  const shell = (cmd) => call("exec_command", { cmd, login: false });
  const collaboration = (name, args) => turn({ namespace: "collaboration", name, args });
  // A patch replaces whole lines, so `edit` suits only files shaped like the project's sum.js.
  const line = (expression) => `export const sum = (a, b) => ${expression};`;
  return {
    package: ["@openai/codex", "0.177.4"],
    bin: "codex",
    logs: ".codex/sessions",
    files: (url) => ({
      ".codex/config.toml": `model = "${model}"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
sandbox_workspace_write = { exclude_slash_tmp = true } # or two sandboxes at once race on a mount point
features = { plugins = false, apps = false, multi_agent_v2 = true }
model_providers.mock = { name = "mock", base_url = "${url}/v1", wire_api = "responses", env_key = "MOCK_API_KEY" }
`,
    }),
    env: () => ({ MOCK_API_KEY: API_KEY }),
    args: (run) => [
      "exec",
      ...(run.resume ? ["resume", "--last"] : []),
      ...(run.json ? ["--json"] : []),
      "--skip-git-repo-check",
      run.prompt,
    ],
    tools: () => ({
      read: (file) => shell(`cat ${file}`),
      edit: (file, from, to) =>
        call(
          "apply_patch",
          `*** Begin Patch\n*** Update File: ${file}\n@@\n-${line(from)}\n+${line(to)}\n*** End Patch\n`,
        ),
      shell,
      delegate: (message) => [
        collaboration("spawn_agent", { task_name: "side_job", fork_turns: "none", message }),
        collaboration("wait_agent", { timeout_ms: 30_000 }),
      ],
      finish,
    }),
  };
}

export default {
  codex: codex({ model: "gpt-6.3-astra", codeMode: true }),
  "codex-direct": codex({ model: "gpt-5.5", codeMode: false }),
};
