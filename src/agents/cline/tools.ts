import type { Json } from "../../lib/json/json.ts";
import type { Action, Meaning, Tools } from "../action.ts";
import { changes, delegates, fileless, filelessWith, reads, replaces, runs, writes } from "../action.ts";

export const DELEGATING = ["spawn_agent", "ux_verifier", "team_run_task"];

const listed = (json: Json): Json[] => (json.kind === "list" ? json.items() : [json]);

/** The commands of a `run_commands` call. Cline takes one or a list, bare or under a name. */
export const commandsIn = (input: Json): Json[] => listed(input.get("commands").or(input));

const quote = (word: string): string => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** A command is text for the shell, or a program with its `args`. */
function textOfCommand(command: Json): string | undefined {
  const text = command.get("command").or(command.get("cmd")).or(command).string();
  if (!command.has("args")) return text;
  const words = [text, ...listed(command.get("args")).map((arg) => arg.string())];
  return words.every((word) => word !== undefined) ? words.map(quote).join(" ") : undefined;
}

/** Several commands run at once, each with its own exit code, so the readers report each as an inner call. */
function runsCommands(input: Json): Action | undefined {
  const texts = commandsIn(input).map(textOfCommand);
  if (texts.length === 1)
    return texts[0] === undefined ? undefined : { kind: "command", command: texts[0], background: false };
  return { kind: "script", source: texts.join("\n"), commands: texts.length, opaque: false };
}

const readsFiles: Meaning = (input) => {
  const files = listed(input.get("files").or(input.get("file_paths")).or(input.get("paths")).or(input));
  const paths = files.map((file) => file.get("path").or(file.get("file_path")).or(file.get("filePath")).or(file));
  return { kind: "read", paths: paths.flatMap((path) => path.string() ?? []) };
};

const editor: Meaning = (input) => {
  const path = input.get("path");
  const changesPart = input.get("old_text").kind === "string" || input.get("insert_line").kind === "number";
  return changesPart ? replaces(path, [input], "old_text", "new_text") : writes(path, input.get("new_text"));
};

const readsPath: Meaning = (input) => reads(input.get("path").or(input.get("absolutePath")));
const writesPath: Meaning = (input) => writes(input.get("path").or(input.get("absolutePath")), input.get("content"));

/** The older extension's tools. Those with no meaning can do anything, and `apply_patch` is Codex's. */
const TASK_TOOLS: Tools = {
  execute_command: (input) => runs(input.get("command"), { keepsFolder: true }),
  read_file: readsPath,
  list_files: readsPath,
  list_code_definition_names: readsPath,
  search_files: (input) => {
    const action = readsPath(input);
    if (action?.kind !== "read") return undefined;
    const filter = input.get("file_pattern").string();
    return { ...action, pattern: input.get("regex").string(), globs: filter ? [filter] : undefined };
  },
  write_to_file: writesPath,
  new_rule: writesPath,
  replace_in_file: (input) => changes(input.get("path").or(input.get("absolutePath")), { change: "edit" }),
  use_subagents: (input) => delegates(input.get("prompt_1")),
  ...fileless("ask_followup_question", "attempt_completion", "plan_mode_respond", "plan_mode_response"),
  ...fileless("act_mode_respond", "focus_chain", "condense", "summarize_task", "report_bug", "use_skill"),
  new_task: filelessWith("context"),
  browser_action: (input) =>
    /^(launch|click|type|scroll_(up|down)|close)$/.test(input.get("action").string() ?? "")
      ? filelessWith("action")(input)
      : undefined,
  ...fileless("web_fetch", "web_search", "access_mcp_resource", "load_mcp_documentation"),
  ...fileless("generate_explanation"),
};

export const TASK_TOOL_NAMES = [...Object.keys(TASK_TOOLS), "use_mcp_tool", "apply_patch"];

export const tools: Tools = {
  ...TASK_TOOLS,
  run_commands: runsCommands,
  read_files: readsFiles,
  search_codebase: (input) => {
    const queries = listed(input.get("queries").or(input)).flatMap((query) => query.string() ?? []);
    return { kind: "read", paths: [], pattern: queries.join("|") };
  },
  editor,
  ...Object.fromEntries(DELEGATING.map((name) => [name, (input: Json) => delegates(input.get("task"))])),
  skills: filelessWith("skill"),
  ...fileless("fetch_web_content", "ask_question", "submit_and_exit", "switch_to_act_mode"),
  ...fileless("team_spawn_teammate", "team_shutdown_teammate", "team_status", "team_task", "team_cancel_run"),
  ...fileless("team_list_runs", "team_await_runs", "team_send_message", "team_broadcast", "team_read_mailbox"),
  ...fileless("team_mission_log", "team_cleanup", "team_create_outcome", "team_attach_outcome_fragment"),
  ...fileless("team_review_outcome_fragment", "team_finalize_outcome", "team_list_outcomes"),
};
