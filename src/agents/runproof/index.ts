import { reads, replaces, runs, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { format } from "./log.ts";

export const homeMade: Agent = {
  name: "A home-made agent",
  formats: [format],
  // The names that it can give its tools to have them understood. docs/reading.md lists them.
  tools: {
    run_command: (input) => runs(input.get("command"), { cwd: input.get("cwd") }),
    read_file: (input) => reads(input.get("path")),
    write_file: (input) => writes(input.get("path"), input.get("content")),
    edit_file: (input) => replaces(input.get("path"), [input], "old_text", "new_text"),
  },
};
