import type { Json } from "../../lib/json/json.ts";
import type { Action, FileChange, Meaning, Tools } from "../action.ts";
import { delegates, fileless, polls, processOf, reads, searches, types } from "../action.ts";
import { patches, patchInShell } from "./patch.ts";
import { script } from "./script.ts";
import { commandOf, unwrapShell } from "./shell.ts";

function runs(command: string | undefined, input: Json): Action | undefined {
  if (command === undefined) return undefined;
  const cwd = folderOf(input);
  const process = processOf(input.get("process_id"));
  return patchInShell(command, cwd) ?? { kind: "command", command, cwd, background: false, process };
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

const runsArguments: Meaning = (input) => {
  const argv = input
    .get("command")
    .items()
    .map((word) => word.string());
  if (argv.length === 0 || !argv.every((word) => word !== undefined)) return undefined;
  const patch = argv.length === 2 && /^apply_?patch$/.test(argv[0]!) ? patches(argv[1], folderOf(input)) : undefined;
  return patch ?? runs(commandOf(argv), input);
};

/** A rollout maps each path to its change; `codex exec` prints a list, without the text. */
const changesFiles: Meaning = (input) => {
  const listed = input.get("changes");
  const changes = [
    ...listed.members().map(([path, change]) => changeOf(path, change)),
    ...listed.items().map((change) => changeOf(change.get("path").string() ?? "", change)),
  ];
  return changes.length > 0 && changes.every(({ path }) => path) ? { kind: "edit", changes } : undefined;
};

function changeOf(path: string, change: Json): FileChange {
  const type = change.get("type").or(change.get("kind"));
  if (type.is("add")) return { path, change: "write", content: change.get("content") };
  if (type.is("delete")) return { path, change: "delete" };
  return { path, change: "edit", movedTo: change.get("move_path").string(), diff: change.get("unified_diff").string() };
}

export const tools: Tools = {
  exec_command: (input) => runs(input.get("cmd").string(), input),
  shell_command: (input) => runs(input.get("command").string(), input),
  shell: runsArguments,
  local_shell: runsArguments,
  "container.exec": runsArguments,
  CommandExecution: runsArguments,
  exec_command_end: runsArguments,
  command_execution: (input) => {
    const line = input.get("command").string();
    return runs(line && unwrapShell(line), input);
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
  view_image: (input) => reads(input.get("path")),
  list_dir: (input) => reads(input.get("dir_path")),
  grep_files: searches,
  spawn_agent: (input) => delegates(input.get("message").or(input.get("prompt"))),
  ...fileless("update_plan", "request_user_input", "wait_agent", "close_agent", "web_search", "tool_search"),
};
