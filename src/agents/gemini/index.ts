import { sha256 } from "#platform";
import { delegates, fileless, type Meaning, reads, replaces, runs, searches, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { after } from "../incidental-patterns.ts";
import { hasArgument } from "../launcher.ts";
import { chat, chatDocument } from "./log.ts";
import { stream } from "./stream.ts";

const search: Meaning = (input) => searches(input, input.get("dir_path").or(input.get("path")));
const CHOOSES_SESSION = /^(-[a-z]*r[a-z]*(=|$)|--(resume|session-id|session-file)\b)/;

export const gemini: Agent = {
  name: "Gemini CLI",
  formats: [chatDocument, chat, stream],
  tools: {
    run_shell_command: (input) =>
      runs(input.get("command"), {
        cwd: input.get("dir_path").or(input.get("directory")),
        background: input.get("is_background").is(true),
      }),
    write_file: (input) => writes(input.get("file_path"), input.get("content")),
    replace: (input) => replaces(input.get("file_path"), [input], "old_string", "new_string"),
    read_file: (input) => reads(input.get("file_path").or(input.get("absolute_path"))),
    read_many_files: (input) => reads(input.get("include").or(input.get("paths"))),
    list_directory: search,
    glob: search,
    grep_search: search,
    search_file_content: search,
    invoke_agent: (input) => delegates(input.get("prompt")),
    ...fileless("write_todos", "update_topic", "complete_task", "ask_user", "enter_plan_mode", "exit_plan_mode"),
    ...fileless("google_web_search", "web_fetch", "get_internal_docs", "activate_skill"),
  },
  stillRunning: /^Command .*background/m,
  incidentals: [
    after("run_shell_command", "Process Group PGID: ", "Background PIDs: ", "For full output see: ", "\\(PID: "),
  ],
  folders: {
    format: chat,
    roots: (home, env) => [`${env.GEMINI_CLI_HOME || home}/.gemini/tmp`],
    logs: /\/chats\/(session-[^/]+\.jsonl?|[^/]+\/[^/]+\.jsonl)$/,
    project: /([^/]+)\/chats\/[^/]+$/,
    subAgents: {
      logs: /\/chats\/[^/]+\/[^/]+\.jsonl$/,
      tools: ["invoke_agent"],
      own: ({ folder, id }) => [`${folder}/${id.replace(/[^\w-]/g, "_")}`],
    },
  },
  launcher: {
    command: "gemini",
    program: /(^|\/)gemini(\.js)?$|@google\/gemini-cli(@|\/dist\/index\.js$|$)/,
    sessionOptions: ["--session-id", "--resume", "-r"],
    newSession: (args, system) => (hasArgument(args, CHOOSES_SESSION) ? [] : ["--session-id", system.randomUuid()]),
    beganIn: (log, folder, system) => system.readStart(log, 256).includes(`"projectHash":"${sha256(folder)}"`),
  },
};
