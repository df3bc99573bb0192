import type { Json } from "../../lib/json/json.ts";
import type { Action, FileChange, Meaning, Tools } from "../action.ts";
import { changes, delegates, fileless, polls, processOf, reads, searches, types } from "../action.ts";
import { patches, patchInShell } from "../patch.ts";
import { commandOf, isWindowsShell, scriptIn, wordsOf } from "../shell-words.ts";
import { script } from "./script.ts";

/** `shell` is the name or the path of the shell, if the log has it. */
function runs(command: string | undefined, input: Json, shell = input.get("shell").string()): Action | undefined {
  if (command === undefined) return undefined;
  const cwd = folderOf(input);
  const process = processOf(input.get("process_id"));
  const windows = shell === undefined ? undefined : isWindowsShell(shell);
  return patchInShell(command, cwd) ?? { kind: "command", command, cwd, background: false, process, windows };
}

function folderOf(input: Json): string | undefined {
  const folder = input.get("workdir").or(input.get("cwd")).or(input.get("working_directory")).string();
  if (!folder?.startsWith("file:///")) return folder;
  try {
    return decodeURIComponent(folder.slice("file://".length));
  } catch {
    return folder;
  }
}

const runsArguments = (input: Json, member = "command"): Action | undefined => {
  const argv = input
    .get(member)
    .items()
    .map((word) => word.string());
  if (argv.length === 0 || !argv.every((word) => word !== undefined)) return undefined;
  const patch = argv.length === 2 && /^apply_?patch$/.test(argv[0]!) ? patches(argv[1], folderOf(input)) : undefined;
  return patch ?? runs(commandOf(argv), input, scriptIn(argv) === undefined ? "sh" : argv[0]);
};

/** A rollout maps each path to its change; `codex exec` prints a list, without the text. */
const changesFiles: Meaning = (input) => {
  const listed = input.get("changes");
  const all = [
    ...listed.members().map(([path, change]) => changeOf(path, change)),
    ...listed.items().map((change) => changeOf(change.get("path").string() ?? "", change)),
  ];
  return all.length > 0 && all.every(({ path }) => path) ? { kind: "edit", changes: all } : undefined;
};

function changeOf(path: string, change: Json): FileChange {
  const type = change.get("type").or(change.get("kind"));
  if (type.is("add")) return { path, change: "write", content: change.get("content") };
  if (type.is("delete")) return { path, change: "delete" };
  return { path, change: "edit", movedTo: change.get("move_path").string(), diff: change.get("unified_diff").string() };
}

const views: Meaning = (input) => reads(input.get("path"));

/** A message to a sub-agent, whose own log has what it then does. Servers have tools of these names too. */
const instructs: Meaning = (input) =>
  ["target", "id", "receiver_thread_ids"].some((name) => input.has(name)) ? { kind: "fileless" } : undefined;

export const tools: Tools = {
  exec_command: (input) => runs(input.get("cmd").string(), input),
  shell_command: (input) => runs(input.get("command").string(), input),
  shell: runsArguments,
  unified_exec: (input) => (input.has("session_id") ? undefined : runsArguments(input, "input")),
  local_shell: runsArguments,
  "container.exec": runsArguments,
  CommandExecution: runsArguments,
  exec_command_end: runsArguments,
  command_execution: (input) => {
    const line = input.get("command").string();
    const argv = wordsOf(line ?? "") ?? [];
    const script = scriptIn(argv);
    return runs(script ?? line, input, script === undefined ? "sh" : argv[0]);
  },
  write_stdin: (input) => types(input.get("chars"), input.get("session_id")),
  apply_patch: (input) => patches(input.get("input").or(input.get("patch")).or(input).string()),
  FileChange: changesFiles,
  patch_apply_end: changesFiles,
  file_change: changesFiles,
  exec: (input) => (input.kind === "string" ? script(input.string()!) : undefined),
  // One name, for waiting on a script and for waiting on sub-agents.
  wait: (input) => {
    if (input.has("cell_id")) return polls(input.get("cell_id"));
    return input.has("receiver_thread_ids") || input.has("ids") ? { kind: "fileless" } : undefined;
  },
  view_image: views,
  ImageView: views,
  view_image_tool_call: views,
  copy_file: (input) => changes(input.get("target_path"), { change: "write" }),
  list_dir: (input) => reads(input.get("dir_path")),
  grep_files: searches,
  spawn_agent: (input) => delegates(input.get("message").or(input.get("prompt"))),
  send_input: instructs,
  send_message: instructs,
  followup_task: instructs,
  assign_task: instructs,
  spawn_agents_on_csv: (input) => delegates(input.get("instruction")),
  ...fileless("wait_agent", "close_agent", "resume_agent", "interrupt_agent", "list_agents", "list_agent_models"),
  ...fileless("report_agent_job_result", "CollabAgentToolCall", "collab_agent_spawn_end", "collab_waiting_end"),
  ...fileless("collab_agent_interaction_end", "collab_close_end", "collab_resume_end"),
  ...fileless("update_plan", "get_goal", "create_goal", "update_goal", "get_context_remaining", "new_context"),
  ...fileless("request_user_input", "request_user_input_async", "send_message_to_user_async", "request_permissions"),
  ...fileless("web_search", "web.run", "web.search", "WebSearch", "web_search_end"),
  ...fileless("image_generation", "image_gen.imagegen", "image_gen.generation", "ImageGeneration"),
  ...fileless("image_generation_end", "clock.sleep", "clock.curr_time", "environment_info", "wait_for_environment"),
  ...fileless("tool_search", "tool_suggest", "list_available_plugins_to_install", "request_plugin_install"),
  ...fileless("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource", "skills.list", "skills.read"),
  // Codex keeps memories, notes and history in its own folder or on its server.
  ...fileless("memories.list", "memories.read", "memories.search", "memories.add_ad_hoc_note"),
  ...fileless("history.list_windows", "history.list_items", "history.read_item", "history.search_contents"),
  ...fileless("notes.list_files_by_prefix", "notes.read_file", "notes.search_contents"),
  ...fileless("notes.append_to_file", "notes.write_file"),
};
