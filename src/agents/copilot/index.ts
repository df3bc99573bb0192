import { delegates, fileless, polls, reads, replaces, runs, types, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { events } from "./log.ts";

export const copilot: Agent = {
  name: "Copilot CLI",
  formats: [events],
  // Its `grep`, `glob` and `apply_patch` have the shapes of other agents' tools.
  tools: {
    bash: (input) =>
      runs(input.get("command"), {
        background: input.get("mode").is("async") || input.get("detach").is(true),
        // pi's `bash`, which starts a new shell for each command, has none of these members.
        keepsFolder: ["description", "shellId", "mode"].some((name) => input.has(name)) || undefined,
      }),
    read_bash: (input) => polls(input.get("shellId")),
    write_bash: (input) => types(input.get("input"), input.get("shellId")),
    create: (input) => writes(input.get("path"), input.get("file_text")),
    edit: (input) => replaces(input.get("path"), [input], "old_str", "new_str"),
    view: (input) => reads(input.get("path")),
    task: (input) => delegates(input.get("prompt")),
    ...fileless("read_agent", "list_agents", "stop_bash", "list_bash", "report_intent", "update_todo"),
  },
  stillRunning: /^<command .*(still running|background)/m,
  folders: {
    format: events,
    roots: (home, env) => [`${env.COPILOT_HOME || `${home}/.copilot`}/session-state`],
    logs: /\/session-state\/([^/]+\/events|[^/]+)\.jsonl$/,
  },
};
