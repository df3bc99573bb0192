import { type Meaning, reads, replaces, runs, searches, type Tools, writes } from "../action.ts";

const search: Meaning = (input) => searches(input, input.get("path"));

export const pi: Tools = {
  bash: (input) => runs(input.get("command")),
  write: (input) => writes(input.get("path"), input.get("content")),
  // Earlier versions take one edit, in the input itself.
  edit: (input) => {
    const edits = [...input.get("edits").unwrap().items(), ...(input.has("newText") ? [input] : [])];
    return replaces(input.get("path"), edits, "oldText", "newText");
  },
  read: (input) => reads(input.get("path")),
  ls: search,
  find: search,
  grep: search,
};
