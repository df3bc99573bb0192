// Its `grep`, `glob` and `apply_patch` have the shapes of other agents' tools.
import { delegates, fileless, polls, reads, replaces, runs, type Tools, types, writes } from "../action.ts";

export const copilot: Tools = {
  bash: (input) =>
    runs(input.get("command"), {
      background: input.get("mode").is("async") || input.get("detach").is(true),
      // pi, whose shell is new for each command, gives none of these.
      keepsFolder: ["description", "shellId", "mode"].some((name) => input.has(name)) || undefined,
    }),
  read_bash: (input) => polls(input.get("shellId")),
  write_bash: (input) => types(input.get("input"), input.get("shellId")),
  create: (input) => writes(input.get("path"), input.get("file_text")),
  edit: (input) => replaces(input.get("path"), [input], "old_str", "new_str"),
  view: (input) => reads(input.get("path")),
  task: (input) => delegates(input.get("prompt")),
  ...fileless("read_agent", "list_agents", "stop_bash", "list_bash", "report_intent", "update_todo"),
};
