import { sha256 } from "#platform";
import { delegates, fileless, type Meaning, polls, reads, replaces, runs, searches, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { after } from "../incidental-patterns.ts";
import { hasArgument } from "../launcher.ts";
import { chat, chatDocument } from "./log.ts";
import { stream } from "./stream.ts";

const search: Meaning = (input) => searches(input, input.get("dir_path").or(input.get("path")));
/** Older versions have a tool for each sub-agent, and each names its task in its own way. */
const delegatesTask: Meaning = (input) =>
  delegates(input.get("objective").or(input.get("question")).or(input.get("request")).or(input.get("task")));
const fileNameOf = (id: string): string => id.replace(/[^\w-]/g, "_");
const CHOOSES_SESSION = /^(-[a-z]*r[a-z]*(=|$)|--(resume|session-id|session-file)\b)/;

export const gemini: Agent = {
  name: "Gemini CLI",
  refusal:
    /^(\[Operation Cancelled\] (Reason: )?User (denied|did not allow)|Tool execution (blocked: |(for ".*" )?denied by policy))/,
  cutOff: /^\{"error":"Operation interrupted or cancelled\.",/,
  formats: [chatDocument, chat, stream],
  // What `--output-format json` prints counts the calls, and holds none.
  unread: (record) => record.get("stats").get("tools").has("totalCalls") && !record.has("type"),
  tools: {
    run_shell_command: (input) =>
      runs(input.get("command"), {
        cwd: input.get("dir_path").or(input.get("directory")),
        background: input.get("is_background").is(true),
      }),
    write_file: (input) => writes(input.get("file_path"), input.get("content")),
    replace: (input) => replaces(input.get("file_path"), [input], "old_string", "new_string"),
    read_file: (input) => reads(input.get("file_path").or(input.get("absolute_path"))),
    read_many_files: (input) => reads(input.get("paths"), input.get("include")),
    list_directory: search,
    glob: search,
    grep_search: search,
    search_file_content: search,
    invoke_agent: (input) => delegates(input.get("prompt")),
    delegate_to_agent: delegatesTask,
    codebase_investigator: delegatesTask,
    cli_help: delegatesTask,
    generalist: delegatesTask,
    browser_agent: delegatesTask,
    read_background_output: (input) => polls(input.get("pid")),
    ...fileless("list_background_processes", "list_mcp_resources", "read_mcp_resource", "take_snapshot", "save_memory"),
    ...fileless("tracker_create_task", "tracker_update_task", "tracker_get_task", "tracker_list_tasks"),
    ...fileless("tracker_add_dependency", "tracker_visualize"),
    ...fileless("write_todos", "update_topic", "complete_task", "ask_user", "enter_plan_mode", "exit_plan_mode"),
    ...fileless("google_web_search", "web_fetch", "get_internal_docs", "activate_skill"),
  },
  incidentals: [
    after(
      "run_shell_command",
      "Process Group PGID: ",
      "Background PIDs: ",
      "For full output see: ",
      "background \\(PID: ",
    ),
  ],
  folders: {
    format: chat,
    roots: (home, env) => [`${env.GEMINI_CLI_HOME || home}/.gemini/tmp`],
    logs: /\/chats\/(session-[^/]+\.jsonl?|[^/]+\/[^/]+\.jsonl)$/,
    sideFiles: ({ folder, id }) => [`${folder}/../tool-outputs/session-${fileNameOf(id)}`],
    project: /([^/]+)\/chats\/[^/]+$/,
    subAgents: {
      logs: /\/chats\/[^/]+\/[^/]+\.jsonl$/,
      tools: ["invoke_agent"],
      own: ({ folder, id }) => [`${folder}/${fileNameOf(id)}`],
    },
  },
  launcher: {
    command: "gemini",
    program: /(^|\/)gemini(\.js)?$|@google\/gemini-cli(@|\/dist\/index\.js$|$)/,
    sessionOptions: ["--session-id", "--resume", "-r"],
    oneSession: /^(-p|--prompt(=.*)?)$/s,
    hasOwnSandbox: (args) => hasArgument(args, /^(-s|--sandbox(=true)?)$/),
    newSession: (args, system) => (hasArgument(args, CHOOSES_SESSION) ? [] : ["--session-id", system.randomUuid()]),
    beganIn: (log, folder, system) => system.readStart(log, 256).includes(`"projectHash":"${sha256(folder)}"`),
  },
};
