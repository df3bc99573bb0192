// What a call means, in terms that hold for every agent.
import type { Json } from "../lib/json/json.ts";

/** Long texts stay `Json`, so that only a view which shows them pays to decode them. */
export interface FileChange {
  path: string;
  /** `write` creates the file or replaces all of it. */
  change: "write" | "edit" | "delete";
  movedTo?: string;
  content?: Json;
  replacements?: { before: Json; after: Json }[];
  /** Lines that start with `+`, `-`, a space or `@@`. A hunk may have no line numbers. */
  diff?: string;
}

/** What was asked for. Whether it happened is for the call's result to say. Paths are as the log has them. */
export type Action =
  /** `command` is the text that the shell got. Polls name it by `process`. With `keepsFolder`, a `cd` lasts. */
  | {
      kind: "command";
      command: string;
      cwd?: string;
      background: boolean;
      process?: string;
      keepsFolder?: boolean;
      /** Whether the shell is PowerShell or cmd, if the input says which it is. */
      windows?: boolean;
    }
  | { kind: "edit"; changes: FileChange[]; cwd?: string }
  /** Reads, lists or searches. No path means the working folder. `globs` choose the files that are searched. */
  | { kind: "read"; paths: string[]; pattern?: string; globs?: string[] }
  /** Waits for more output of a running command or script. */
  | { kind: "poll"; process?: string }
  /** Types into a running command, which can do anything. */
  | { kind: "type"; text: string; process?: string }
  /**
   * Code that makes other calls, each logged as an `inner` call once it ends. `commands` counts the places in its
   * source that start one. An `opaque` one also does what is not logged, such as typing into a command.
   */
  | { kind: "script"; source: string; commands: number; opaque: boolean }
  | { kind: "agent"; task: string }
  /** Touches no file of the project: plans, to-do lists, questions, the web. */
  | { kind: "fileless"; about?: string }
  /** Another tool, or an input that is withheld or of an unexpected shape. It may have done anything. */
  | { kind: "unknown" };

/** Undefined if the input does not have this tool's shape: another agent may have a tool of the same name. */
export type Meaning = (input: Json) => Action | undefined;

export type Tools = Record<string, Meaning>;

export function runs(
  command: Json,
  { cwd, background = false, keepsFolder }: { cwd?: Json; background?: boolean; keepsFolder?: boolean } = {},
): Action | undefined {
  const text = command.string();
  return text === undefined
    ? undefined
    : { kind: "command", command: text, cwd: cwd?.string(), background, keepsFolder };
}

export function changes(path: Json, how: Omit<FileChange, "path">): Action | undefined {
  const text = path.string();
  return text === undefined ? undefined : { kind: "edit", changes: [{ path: text, ...how }] };
}

export const writes = (path: Json, content: Json): Action | undefined =>
  content.kind === "string" ? changes(path, { change: "write", content }) : undefined;

/** Each of `edits` has the old text and the new, under those names. */
export function replaces(path: Json, edits: Json[], before: string, after: string): Action | undefined {
  const replacements = edits.map((edit) => ({ before: edit.get(before), after: edit.get(after) }));
  const fits = replacements.length > 0 && replacements.every((edit) => edit.after.kind === "string");
  return fits ? changes(path, { change: "edit", replacements }) : undefined;
}

/** Each of `paths` is one path or a list. */
export function reads(...paths: Json[]): Action | undefined {
  const named: string[] = [];
  for (const path of paths) for (const text of stringsIn(path)) named.push(text);
  return named.length > 0 ? { kind: "read", paths: named } : undefined;
}

/** The whole meaning of a tool that lists or searches, unless its path is under another name. */
export function searches(input: Json, paths = input.get("path")): Action | undefined {
  if (input.kind !== "object") return undefined;
  const pattern = input.get("pattern").string();
  const filter = pattern === undefined ? undefined : FILTERS.find((name) => input.has(name));
  return { kind: "read", paths: stringsIn(paths), pattern, globs: filter ? stringsIn(input.get(filter)) : undefined };
}

const FILTERS = ["glob", "include", "include_pattern", "glob_pattern"];

export const polls = (process: Json): Action => ({ kind: "poll", process: processOf(process) });

/** Typing nothing is how some agents poll. */
export function types(text: Json, process: Json): Action | undefined {
  if (!process.present) return undefined;
  if (!text.present || text.is("")) return polls(process);
  return text.kind === "string" ? { kind: "type", text: text.string()!, process: processOf(process) } : undefined;
}

export const delegates = (task: Json): Action | undefined =>
  task.kind === "string" ? { kind: "agent", task: task.string()! } : undefined;

const SUBJECTS = ["query", "url", "title", "subject", "prompt"];

/** A call that is given something to run, or a file to write, is not harmless, whatever its tool is called. */
const ACTS = ["command", "cmd", "code", "script", "output_path"];

function touchesNoFile(input: Json): Action | undefined {
  if (ACTS.some((member) => input.get(member).present && !input.get(member).is(""))) return undefined;
  return { kind: "fileless", about: SUBJECTS.map((member) => input.get(member).string()).find(Boolean) };
}

export const fileless = (...names: string[]): Tools => Object.fromEntries(names.map((name) => [name, touchesNoFile]));

/** For a name that another program may give to a tool that acts: the input must have all of these members. */
export const filelessWith =
  (...members: string[]): Meaning =>
  (input) =>
    members.every((member) => input.has(member)) ? touchesNoFile(input) : undefined;

export const processOf = (id: Json): string | undefined => id.string() ?? id.number()?.toString();

function stringsIn(json: Json): string[] {
  const text = json.string();
  if (text !== undefined) return [text];
  return json.kind === "list" ? json.items().flatMap((item) => item.string() ?? []) : [];
}
