import type { Json } from "../../lib/json/json.ts";
import {
  type Action,
  delegates,
  fileless,
  filelessWith,
  polls,
  processOf,
  reads,
  replaces,
  runs,
  searches,
  writes,
} from "../action.ts";
import type { Agent } from "../agent.ts";
import { after, within } from "../incidental-patterns.ts";
import { hasArgument, valuesOf } from "../launcher.ts";
import { patches } from "../patch.ts";
import { transcript } from "./log.ts";
import { queries } from "./queries.ts";

/** A script's calls are logged only by later versions, and only in part if they are long. */
function script(input: Json): Action | undefined {
  const source = input.get("code").string();
  return source === undefined ? undefined : { kind: "script", source, commands: 0, opaque: true };
}

/** In code mode, `exec` takes a script. */
const exec = (input: Json): Action | undefined =>
  script(input) ??
  runs(input.get("command"), { cwd: input.get("workdir"), background: input.get("background").is(true) });

function process(input: Json): Action | undefined {
  const [action, id] = [input.get("action").string() ?? "", input.get("sessionId")];
  if (/^(poll|log)$/.test(action)) return polls(id);
  if (/^(list|kill|clear|remove)$/.test(action)) return { kind: "fileless" };
  if (!/^(write|send-keys|submit|paste)$/.test(action)) return undefined;
  const typed = ["data", "text", "literal", "keys", "hex"].flatMap((name) => [
    input.get(name),
    ...input.get(name).items(),
  ]);
  return { kind: "type", text: typed.flatMap((text) => text.string() ?? []).join(" ") || "\n", process: processOf(id) };
}

/** The call that it makes is logged as an inner call. */
function callsAnother(input: Json): Action | undefined {
  const tool = input.get("id").string();
  if (tool === undefined) return undefined;
  return { kind: "script", source: tool, commands: /\b(exec|bash)$/.test(tool) ? 1 : 0, opaque: false };
}

/** It takes the names that Claude Code gives to arguments, as well as pi's. */
const pathIn = (input: Json): Json => input.get("path").or(input.get("file_path"));

const words = (text: string): string[] => text.trim().split(/\s+/);

export const openClaw: Agent = {
  name: "OpenClaw",
  formats: [transcript],
  // It has pi's tools too. These can do anything, and so stay unknown: `terminal`, `nodes`, `browser`, `canvas`,
  // `computer`, `cron`, `automations`, `gateway`, `plugins`, `skill_workshop` and `openclaw`. So do those whose name and
  // input could be any program's: `secrets`, `sessions`, `screen`, `theme`, `dashboard`, `portal` and `image`.
  tools: {
    exec,
    process,
    read: (input) => reads(pathIn(input)),
    write: (input) => writes(pathIn(input), input.get("content")),
    edit: (input) =>
      replaces(pathIn(input), [input], "oldText", "newText") ??
      replaces(pathIn(input), [input], "old_string", "new_string"),
    apply_patch: (input) => patches(input.get("input").string()),
    tool_call: callsAnother,
    tool_search_code: script,
    sessions_spawn: (input) => delegates(input.get("task")),
    sessions_send: (input) => delegates(input.get("message")),
    memory_get: (input) => reads(input.get("path")),
    view_image: searches,
    pdf: (input) => searches(input, input.get("pdfs").or(input.get("pdf"))),
    // It gives a task, in words, to a provider's sandbox.
    code_execution: filelessWith("task"),
    message: filelessWith("action"),
    tts: filelessWith("text"),
    ...fileless(
      ...words(`
        tool_search tool_describe memory_search web_search x_search web_fetch
        ask_user heartbeat_respond progress_card get_goal create_goal update_goal suggest_task dismiss_task
        sessions_list sessions_history sessions_search sessions_yield session_status subagents agents_list agents_wait
        conversations_list conversations_send conversations_turn show_widget
        image_generate music_generate video_generate`),
    ),
  },
  incidentals: [
    within(/still running \(session [^)]*/, "exec", String.raw`\(session `, ", pid "),
    after("process", '"sessionId":"'),
  ],
  folders: {
    format: transcript,
    roots: (home, env) => [`${env.OPENCLAW_STATE_DIR || `${env.OPENCLAW_HOME || home}/.openclaw`}/agents`],
    depth: 2,
    // A second dot marks a copy or a trace of a session.
    logs: /\/agent\/openclaw-agent\.sqlite$|\/sessions\/[^/.]+\.jsonl$/,
    store: "database",
    queries,
  },
  launcher: {
    command: "openclaw",
    // It renames its processes after their job, as in `openclaw-gateway`.
    program: /(^|\/)openclaw(\.mjs|-[a-z]+|@.*)?$/,
    sessionOptions: ["--session-id"],
    ownWorkspace: true,
    logVariables(args, { env }) {
      const profile = valuesOf(args, ["--profile"])[0] ?? (hasArgument(args, /^--dev$/) ? "dev" : "default");
      if (env.OPENCLAW_STATE_DIR || profile === "default") return {};
      return { OPENCLAW_STATE_DIR: `${env.OPENCLAW_HOME || env.HOME}/.openclaw-${profile}` };
    },
  },
};
