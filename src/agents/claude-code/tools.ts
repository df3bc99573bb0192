import {
  changes,
  delegates,
  fileless,
  type Meaning,
  polls,
  reads,
  replaces,
  runs,
  searches,
  type Tools,
  writes,
} from "../action.ts";

const search: Meaning = (input) => searches(input, input.get("path"));
const subAgent: Meaning = (input) => delegates(input.get("prompt").or(input.get("description")));

export const claudeCode: Tools = {
  Bash: (input) =>
    runs(input.get("command"), { background: input.get("run_in_background").is(true), keepsFolder: true }),
  Monitor: (input) => runs(input.get("command"), { background: true }),
  BashOutput: (input) => polls(input.get("bash_id")),
  TaskOutput: (input) => polls(input.get("task_id")),
  Write: (input) => writes(input.get("file_path"), input.get("content")),
  Edit: (input) => replaces(input.get("file_path"), [input], "old_string", "new_string"),
  MultiEdit: (input) => replaces(input.get("file_path"), input.get("edits").items(), "old_string", "new_string"),
  NotebookEdit: (input) => changes(input.get("notebook_path"), { change: "edit", content: input.get("new_source") }),
  Read: (input) => reads(input.get("file_path")),
  NotebookRead: (input) => reads(input.get("notebook_path")),
  LS: search,
  Glob: search,
  Grep: search,
  Task: subAgent,
  Agent: subAgent,
  ...fileless("TodoWrite", "TodoRead", "TaskCreate", "TaskGet", "TaskUpdate", "TaskList"),
  ...fileless("EnterPlanMode", "ExitPlanMode", "AskUserQuestion", "SendMessage", "KillShell", "TaskStop"),
  ...fileless("WebFetch", "WebSearch", "ToolSearch", "StructuredOutput"),
};
