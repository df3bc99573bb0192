import { delegates, fileless, type Meaning, reads, replaces, runs, searches, type Tools, writes } from "../action.ts";

const search: Meaning = (input) => searches(input, input.get("dir_path").or(input.get("path")));

export const gemini: Tools = {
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
};
