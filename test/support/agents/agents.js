// The real agents: the pinned package, how to point each at the mock model, and how it spells each tool call.
import { join } from "node:path";
import { turn } from "./scenarios.js";

const API_KEY = "dummy-key";
const finish = (text) => ({ text });
const session = ({ resume, sessionId }) => [resume ? "--resume" : "--session-id", sessionId];
const words = (text) => text.split(" ");

const claudeCode = {
  package: ["@anthropic-ai/claude-code", "2.1.358"],
  bin: "claude",
  logs: ".claude/projects",
  files: () => ({}),
  env: (url) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: API_KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_AUTOUPDATER: "1",
  }),
  args: (run) => [
    ...["-p", run.prompt],
    ...words("--allowedTools Bash,Read,Edit,Write,Agent --permission-mode acceptEdits"),
    ...(run.json ? words("--output-format stream-json --verbose") : []),
    ...(run.sessionId ? session(run) : run.resume ? ["--continue"] : []),
  ],
  tools: (project) => ({
    read: (file) => ({ name: "Read", args: { file_path: join(project, file) } }),
    edit: (file, old_string, new_string) => ({
      name: "Edit",
      args: { file_path: join(project, file), old_string, new_string },
    }),
    shell: (command) => ({ name: "Bash", args: { command } }),
    delegate: (prompt) => [
      turn({
        name: "Agent",
        args: { description: "Side job", subagent_type: "general-purpose", prompt, run_in_background: false },
      }),
    ],
    finish,
  }),
};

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
  env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: API_KEY }),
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

const PI_MODEL = "--provider mock --model mock-model";

const pi = {
  package: ["@mariozechner/pi-coding-agent", "0.73.1"],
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

export const AGENTS = {
  "claude-code": claudeCode,
  codex: codex({ model: "gpt-6.3-astra", codeMode: true }),
  "codex-direct": codex({ model: "gpt-5.5", codeMode: false }),
  gemini,
  pi,
};
