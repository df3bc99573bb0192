import type { Json } from "../../lib/json/json.ts";
import type { Meaning, Tools } from "../action.ts";
import { changes, delegates, fileless, polls, reads, replaces, runs, searches, types, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { patches } from "../patch.ts";
import { stream } from "./stream.ts";
import { transcript } from "./transcript.ts";

const read: Meaning = (input) => reads(input.get("path"));
const remove: Meaning = (input) => changes(input.get("path"), { change: "delete" });
const inFolders =
  (name: string): Meaning =>
  (input) =>
    searches(input, input.get(name));
const awaits: Meaning = (input) => polls(input.get("task_id").or(input.get("shell_id")).or(input.get("taskId")));
const shell = (input: Json, cwd: Json, background: boolean) =>
  runs(input.get("command"), { cwd: cwd.is("") ? undefined : cwd, background, keepsFolder: true });

/** A transcript has the names that the model used. Those that Claude Code has too, such as `Task`, mean the same. */
const inTranscripts: Tools = {
  Shell: (input) =>
    shell(
      input,
      input.get("working_directory"),
      input.get("is_background").is(true) || input.get("block_until_ms").number() === 0,
    ),
  Await: awaits,
  AwaitShell: awaits,
  Write: (input) => writes(input.get("path"), input.get("contents")),
  StrReplace: (input) => replaces(input.get("path"), [input], "old_string", "new_string"),
  ApplyPatch: (input) => patches(input.string() ?? input.get("patch").string()),
  EditNotebook: (input) => replaces(input.get("target_notebook"), [input], "old_string", "new_string"),
  Delete: remove,
  Read: read,
  ReadFile: read,
  ReadLints: inFolders("paths"),
  Glob: (input) => (input.has("target_directory") ? searches(input, input.get("target_directory")) : undefined),
  LS: (input) => (input.has("target_directory") ? searches(input, input.get("target_directory")) : undefined),
  rg: searches,
  SemanticSearch: inFolders("target_directories"),
  Subagent: (input) => delegates(input.get("prompt")),
  ...fileless("AskQuestion", "CreatePlan", "SwitchMode", "UpdateCurrentStep", "ListMcpResources", "GetMcpTools"),
};

const inStreams: Tools = {
  shellToolCall: (input) => shell(input, input.get("workingDirectory"), input.get("isBackground").is(true)),
  writeShellStdinToolCall: (input) => types(input.get("chars"), input.get("shellId")),
  awaitToolCall: awaits,
  writeToolCall: (input) => writes(input.get("path"), input.get("fileText")),
  editToolCall: (input) =>
    replaces(input.get("path"), [input.get("strReplace")], "oldText", "newText") ??
    changes(input.get("path"), { change: "edit", content: input.get("streamContent") }),
  deleteToolCall: remove,
  readToolCall: read,
  lsToolCall: searches,
  grepToolCall: searches,
  globToolCall: inFolders("targetDirectory"),
  semSearchToolCall: inFolders("targetDirectories"),
  readLintsToolCall: inFolders("paths"),
  taskToolCall: (input) => delegates(input.get("prompt")),
  ...fileless("updateTodosToolCall", "readTodosToolCall", "createPlanToolCall", "askQuestionToolCall"),
  ...fileless("switchModeToolCall", "reflectToolCall", "communicateUpdateToolCall", "sendFinalSummaryToolCall"),
  ...fileless("webSearchToolCall", "webFetchToolCall", "fetchToolCall"),
  ...fileless("getMcpToolsToolCall", "listMcpResourcesToolCall"),
};

export const cursor: Agent = {
  name: "Cursor",
  refusal: /^\{"rejected":/,
  formats: [stream, transcript],
  // The editor's own database, as other tools dump it.
  unread: (record) => record.has("composerId") || record.get("head").has("composerId") || record.has("bubbleId"),
  tools: { ...inTranscripts, ...inStreams },
  folders: {
    format: transcript,
    roots: (home) => [`${home}/.cursor/projects`],
    logs: /\/agent-transcripts\/.+\.jsonl$/,
    project: /\/projects\/([^/]+)\/agent-transcripts\//,
    subAgents: {
      logs: /\/subagents\/[^/]+\.jsonl$/,
      tools: ["Task", "Subagent"],
      own: ({ folder }) => [`${folder}/subagents`],
    },
  },
};
