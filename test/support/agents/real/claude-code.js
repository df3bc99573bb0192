import { join } from "node:path";
import { turn } from "../scenarios.js";
import { API_KEY, finish, session, words } from "../spelling.js";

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

export default { "claude-code": claudeCode };
