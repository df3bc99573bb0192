import type { Json } from "../../lib/json/json.ts";
import { type Action, delegates, fileless, reads, replaces, runs, searches, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { after } from "../incidental-patterns.ts";
import { patches } from "../patch.ts";
import { foldersOf } from "./folders.ts";
import { session, stream } from "./log.ts";

const patch = (input: Json): Action | undefined => patches(input.get("patchText").string());

function edit(input: Json): Action | undefined {
  const [path, text] = [input.get("filePath"), input.get("newString")];
  // To replace nothing is to make the file.
  return input.get("oldString").is("") ? writes(path, text) : replaces(path, [input], "oldString", "newString");
}

export const openCode: Agent = {
  name: "OpenCode",
  refusal: /^(Error: )?The user (rejected permission to use|has specified a rule which prevents you)/,
  formats: [session, stream],
  // Before it had a database, it kept a file for each part, message and project. Joined, they are many sessions in no order.
  unread: (record) =>
    (record.get("id").startsWith("prt_") && record.has("messageID")) ||
    (record.has("worktree") && record.has("sandboxes")),
  tools: {
    bash: (input) => runs(input.get("command"), { cwd: input.get("workdir") }),
    write: (input) => writes(input.get("filePath"), input.get("content")),
    edit,
    multiedit: (input) => replaces(input.get("filePath"), input.get("edits").items(), "oldString", "newString"),
    apply_patch: patch,
    patch,
    read: (input) => reads(input.get("filePath")),
    lsp: (input) => reads(input.get("filePath")),
    list: searches,
    glob: searches,
    grep: searches,
    task: (input) => (input.has("subagent_type") ? delegates(input.get("prompt")) : undefined),
    // Each of its calls has a part of its own.
    batch: (input) => (input.get("tool_calls").kind === "list" ? { kind: "fileless" } : undefined),
    // Its script can call only MCP tools, but another agent's tool of this name can do anything.
    execute(input) {
      const source = input.get("code").string();
      return source === undefined ? undefined : { kind: "script", source, commands: 0, opaque: true };
    },
    ...fileless("todowrite", "todoread", "question", "skill", "plan_enter", "plan_exit", "invalid", "StructuredOutput"),
    ...fileless("webfetch", "websearch", "codesearch"),
    ...fileless("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
  },
  incidentals: [after("task", String.raw`\bses_`), after("bash", "Full output saved to: ")],
  folders: foldersOf(session),
  launcher: {
    command: "opencode",
    program: /(^|\/)\.?opencode(\.exe|-ai(@.*)?)?$/,
    oneSession: /^run$/,
    sessionOptions: ["--session", "-s"],
  },
};
