import type { Json } from "../../lib/json/json.ts";
import type { Action, FileChange, Meaning, Tools } from "../action.ts";
import {
  changes,
  delegates,
  fileless,
  filelessWith,
  polls,
  processOf,
  reads,
  replaces,
  searches,
  types,
  writes,
} from "../action.ts";

/** Earlier versions call a shell a session. */
const shellOf = (input: Json): Json => input.get("shellId").or(input.get("sessionId"));

const startsCommand: Meaning = (input) => {
  const command = input.get("command").string();
  if (command === undefined) return undefined;
  const mode = input.get("mode");
  const flagged = ["detach", "async", "isBackground"].some((name) => input.get(name).is(true));
  return {
    kind: "command",
    command,
    background: flagged || mode.is("async") || mode.is("detached"),
    process: processOf(shellOf(input)),
    // The CLI starts a new shell unless the call names one. VS Code, whose calls have an `explanation`, keeps its own.
    keepsFolder: shellOf(input).present || input.has("explanation") || undefined,
  };
};

const shellTools = (shell: string): Tools => ({
  [shell]: startsCommand,
  [`read_${shell}`]: (input) => polls(shellOf(input)),
  [`write_${shell}`]: (input) => types(input.get("input"), shellOf(input)),
  ...fileless(`stop_${shell}`, `list_${shell}`),
});

const view: Meaning = (input) => reads(input.get("path"));
const create: Meaning = (input) => writes(input.get("path"), input.get("file_text"));
const edit: Meaning = (input) => replaces(input.get("path"), [input], "old_str", "new_str");
const search: Meaning = (input) => searches(input, input.get("paths").or(input.get("path")));

function edits(list: Json, changeOf: (item: Json) => Omit<FileChange, "path">, member: string): Action | undefined {
  const changed = list.items().map((item) => ({ path: item.get(member).string() ?? "", ...changeOf(item) }));
  return changed.length > 0 && changed.every(({ path }) => path) ? { kind: "edit", changes: changed } : undefined;
}

/** Its `apply_patch` has the shape of Codex's. */
const CLI_TOOLS: Tools = {
  ...shellTools("bash"),
  ...shellTools("powershell"),
  view,
  show_file: view,
  create,
  edit,
  str_replace: edit,
  str_replace_editor: (input) => (input.get("command").is("view") ? view(input) : (create(input) ?? edit(input))),
  grep: search,
  rg: search,
  glob: search,
  // A rename changes files that the call does not name.
  lsp: (input) => (input.get("operation").is("rename") ? undefined : reads(input.get("file"))),
  fileEdits: (input) => {
    const change = (kind: Json) => (kind.is("create") ? "write" : kind.is("delete") ? "delete" : "edit");
    return edits(input.get("fileEdits"), (item) => ({ change: change(item.get("kind")) }), "path");
  },
  task: (input) => delegates(input.get("prompt")),
  // What a sub-agent then does is in the same log.
  ...fileless("read_agent", "list_agents"),
  write_agent: filelessWith("agent_id"),
  // `sql` has only the session's own database of to-dos.
  sql: (input) =>
    /^session(_store)?$/.test(input.get("database").string() ?? "session")
      ? filelessWith("description", "query")(input)
      : undefined,
  ...fileless("report_intent", "update_todo", "session_store_sql", "task_complete", "exit_plan_mode", "ask_user"),
  skill: filelessWith("skill"),
  ...fileless("store_memory", "vote_memory", "read_memories", "context_board", "read_inbox", "send_inbox"),
  ...fileless("web_fetch", "web_search", "fetch_copilot_cli_documentation", "manage_schedule", "tool_search_tool"),
};

const replacing = (item: Json): Omit<FileChange, "path"> => ({
  change: "edit",
  replacements: [{ before: item.get("oldString"), after: item.get("newString") }],
});

const searchesEditor: Meaning = (input) =>
  input.has("query") ? searches(input, input.get("includePattern")) : undefined;

const EDITOR_TOOLS: Tools = {
  run_in_terminal: startsCommand,
  get_terminal_output: (input) => polls(input.get("id")),
  read_file: (input) => reads(input.get("filePath")),
  list_dir: view,
  file_search: searchesEditor,
  grep_search: searchesEditor,
  semantic_search: searchesEditor,
  get_errors: (input) => searches(input, input.get("filePaths")),
  create_file: (input) => writes(input.get("filePath"), input.get("content")),
  replace_string_in_file: (input) => replaces(input.get("filePath"), [input], "oldString", "newString"),
  multi_replace_string_in_file: (input) => edits(input.get("replacements"), replacing, "filePath"),
  insert_edit_into_file: (input) => changes(input.get("filePath"), { change: "edit" }),
  edit_notebook_file: (input) => changes(input.get("filePath"), { change: "edit" }),
  runSubagent: (input) => delegates(input.get("prompt")),
  github_repo: filelessWith("repo", "query"),
  ...fileless("manage_todo_list", "fetch_webpage", "get_vscode_api"),
};

export const tools: Tools = { ...CLI_TOOLS, ...EDITOR_TOOLS };
