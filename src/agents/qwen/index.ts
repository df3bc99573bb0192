import type { Agent } from "../agent.ts";
import { after, within } from "../incidental-patterns.ts";
import { hasArgument } from "../launcher.ts";
import { chat } from "./log.ts";
import { stream } from "./stream.ts";
import { tools } from "./tools.ts";

const CHOOSES_SESSION = /^(-[a-z]*[cr][a-z]*(=|$)|--(resume|continue|session-id|acp)\b)/;
/** These refuse `--session-id`. */
const SUBCOMMAND = /^(auth|board|channel|extensions|hooks|mcp|review|sandbox|serve|sessions|update)$/;

export const qwen: Agent = {
  name: "Qwen Code",
  refusal: /^(\[Operation Cancelled\] Reason: User did not allow|Qwen Code requires permission to use )/,
  formats: [chat, stream],
  // Its first versions kept Gemini CLI's chat document, with another name for the model's messages.
  unread: (record) =>
    record.has("projectHash") &&
    record
      .get("messages")
      .items()
      .some((message) => message.get("type").is("qwen")),
  tools,
  incidentals: [
    after("run_shell_command", "Process Group PGID: ", "output (?:has been )?saved to: "),
    within(/"Background shell started\..*/, "run_shell_command", "\\\\nid: ", "\\\\npid: ", "(?:output|status) file: "),
  ],
  folders: {
    format: chat,
    roots: (home, env) => [
      `${(env.QWEN_RUNTIME_DIR || env.QWEN_HOME || "~/.qwen").replace(/^~/, () => home)}/projects`,
    ],
    logs: /\/(chats\/(archive\/)?(?!session-)[^/.]+|subagents\/[^/]+\/agent-[^/]+)\.jsonl$/,
    moves: true,
    subAgents: {
      logs: /\/subagents\/[^/]+\/agent-[^/]+\.jsonl$/,
      tools: ["agent", "task"],
      own: ({ folder, id }) => [`${folder.replace(/\/archive$/, "")}/../subagents/${id.replace(/[^\w-]/g, "_")}`],
      link: { suffix: ".meta.json", member: "toolUseId", early: true },
    },
  },
  launcher: {
    command: "qwen",
    program: /(^|\/)qwen$|@qwen-code\/qwen-code(@|\/cli(-entry)?\.js$|$)/,
    sessionOptions: ["--session-id", "--resume", "-r"],
    oneSession: /^(-p|--prompt(=.*)?)$/s,
    logOff: /^--(no-chat-?[rR]ecording|chat-?[rR]ecording=(false|0|no))$/,
    newSession: (args, system) =>
      hasArgument(args, CHOOSES_SESSION) || SUBCOMMAND.test(args[0] ?? "") ? [] : ["--session-id", system.randomUuid()],
  },
};
