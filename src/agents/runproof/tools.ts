// The names that a home-made agent can give its tools to have them understood. docs/reading.md lists them.
import { reads, replaces, runs, type Tools, writes } from "../action.ts";

export const runproof: Tools = {
  run_command: (input) => runs(input.get("command"), { cwd: input.get("cwd") }),
  read_file: (input) => reads(input.get("path")),
  write_file: (input) => writes(input.get("path"), input.get("content")),
  edit_file: (input) => replaces(input.get("path"), [input], "old_text", "new_text"),
};
