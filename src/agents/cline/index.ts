import type { Agent } from "../agent.ts";
import { valuesOf } from "../launcher.ts";
import { messages } from "./messages.ts";
import { stream } from "./stream.ts";
import { task } from "./task.ts";
import { DELEGATING, tools } from "./tools.ts";

/** Where VS Code keeps its data on Linux, macOS and Windows. */
const EDITOR_DATA = [".config", "Library/Application Support", "AppData/Roaming"];

export const cline: Agent = {
  name: "Cline",
  refusal: /^(\[\w+( for .*?)?\] Result:\s*)?The user denied this operation/s,
  formats: [messages, stream, task],
  tools,
  folders: {
    format: messages,
    store: "document",
    roots(home, env) {
      const data = env.CLINE_DATA_DIR || `${env.CLINE_DIR || `${home}/.cline`}/data`;
      return [
        env.CLINE_SESSION_DATA_DIR || `${data}/sessions`,
        `${data}/tasks`,
        ...EDITOR_DATA.map((folder) => `${home}/${folder}/Code/User/globalStorage/saoudrizwan.claude-dev/tasks`),
      ];
    },
    logs: /(\.messages|\/api_conversation_history)\.json$/,
    manifest: (log) => (log.endsWith(".messages.json") ? log.replace(/\.messages\.json$/, ".json") : undefined),
    subAgents: {
      logs: /\/(?!([^/]+)\/\1\.messages\.json$)[^/]+\/(agent_|[^/]+__)[^/]+\.messages\.json$/,
      tools: DELEGATING,
    },
  },
  launcher: {
    command: "cline",
    program: /(^|\/)\.?cline$|^cline@/,
    sessionOptions: ["--id"],
    alsoInEditor: true,
    // With this, the command returns at once and a daemon does the work.
    logOff: /^(-z|--zen)$/,
    logVariables(args) {
      const [config, data] = ["--config", "--data-dir"].map((option) => valuesOf(args, [option]).at(-1));
      return { ...(config && { CLINE_DIR: config }), ...(data && { CLINE_SESSION_DATA_DIR: `${data}/sessions` }) };
    },
  },
};
