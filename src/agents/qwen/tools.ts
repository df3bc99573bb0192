import type { Json } from "../../lib/json/json.ts";
import type { Meaning, Tools } from "../action.ts";
import { changes, delegates, fileless, filelessWith, reads, replaces, runs, searches, writes } from "../action.ts";

const edit: Meaning = (input) => replaces(input.get("file_path"), [input], "old_string", "new_string");
const readsFile: Meaning = (input) => reads(input.get("file_path"));
const delegatesPrompt: Meaning = (input) => delegates(input.get("prompt"));

const STARTS_COMMAND = /\btools\.(run_shell_command|monitor)\(/g;

/** `workflow`, the worktree tools and the media tools run code or write files that their input does not name. */
export const tools: Tools = {
  run_shell_command: (input) =>
    runs(input.get("command"), { cwd: input.get("directory"), background: input.get("is_background").is(true) }),
  monitor: (input) => runs(input.get("command"), { cwd: input.get("directory"), background: true }),
  exec(input) {
    const source = input.get("source").string();
    if (source === undefined) return undefined;
    return { kind: "script", source, commands: source.match(STARTS_COMMAND)?.length ?? 0, opaque: false };
  },
  // Calls a tool that the model was not offered directly.
  tool_call(input) {
    const name = input.get("name").string() ?? "";
    return Object.hasOwn(tools, name) ? tools[name]!(input.get("arguments")) : undefined;
  },
  write_file: (input) => writes(input.get("file_path"), input.get("content")),
  edit,
  notebook_edit: (input) => changes(input.get("notebook_path"), { change: "edit" }),
  read_file: readsFile,
  zoom_image: readsFile,
  display_image: readsFile,
  artifact: readsFile,
  glob: searches,
  grep_search: searches,
  list_directory: searches,
  lsp: (input) => (input.has("operation") ? searches(input, input.get("filePath")) : undefined),
  agent: delegatesPrompt,
  task: delegatesPrompt,
  create_sub_session: delegatesPrompt,
  ...fileless("todo_write", "save_memory", "enter_plan_mode", "exit_plan_mode", "ask_user_question"),
  ...fileless("web_fetch", "web_search", "tool_search", "read_mcp_resource", "structured_output", "report_findings"),
  skill: filelessWith("skill"),
  cron_create: filelessWith("prompt"),
  ...fileless("cron_list", "cron_delete", "loop_wakeup", "get_goal", "update_goal", "propose_goal"),
  ...fileless("task_create", "task_update", "task_list", "task_stop", "list_agents"),
  // Many a server has a tool of this name.
  send_message: (input) => (input.has("to") || input.has("task_id") ? { kind: "fileless" } : undefined),
  ...fileless("team_create", "team_delete", "team_plan_approval", "request_shutdown"),
  ...fileless("record_artifact", "record_source", "omni_recall_media_memory"),
};

/** Qwen Code's own last lines, after whatever the command printed. Notes of its own may follow. */
const TRAILER = /\nExit Code: (-?\d+|\(none\))\nSignal: (.*)\nProcess Group PGID: .*/g;

export function exitCode(tool: string | null, input: Json, text: string): number | undefined {
  if (tool === "tool_call") return exitCode(input.get("name").string() ?? null, input.get("arguments"), text);
  // A command that was cancelled or timed out has no trailer, so what looks like one is its own output.
  if (tool !== "run_shell_command" || /^(Command (was|timed)|Background shell|Foreground command)/.test(text)) return;
  const [, code, signal] = [...text.slice(-8192).matchAll(TRAILER)].at(-1) ?? /^Exit Code: (\d+)$/.exec(text) ?? [];
  if (code === undefined || code === "(none)") return undefined;
  // In a terminal, a command that a signal ended is given code 0.
  return code === "0" && signal !== undefined && !/^(0|\(none\))$/.test(signal) ? undefined : Number(code);
}
