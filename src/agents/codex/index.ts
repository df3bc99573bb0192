import type { Json } from "../../lib/json/json.ts";
import type { Agent, MainLog } from "../agent.ts";
import { after, INPUT, member, within } from "../incidental-patterns.ts";
import { hasArgument } from "../launcher.ts";
import { stream } from "./exec.ts";
import { rollout } from "./log.ts";
import { REFUSAL } from "./outcome.ts";
import { tools } from "./tools.ts";

const USES_NO_DAEMON = /^(exec|e|review|--no-daemon|--remote(=.*)?)$/;

const SHELLS = "exec exec_command write_stdin wait shell shell_command local_shell apply_patch";
/** What Codex puts before a command's output, at the start of a text; and the same as JSON, beside the output. */
const HEADER = /(?<!\\)"(?:Exit code: |Chunk ID: |Wall time|Command: |Script ).{0,8000}?\\n(?:Output:|aborted)/;
const FIELDS = /\{\\?"chunk_id\\?":.*?(?:"output\\?"|\})|"metadata\\?":\{\\?"(?:exit_code|duration_seconds)[^}]*/;

export const codex: Agent = {
  name: "Codex",
  refusal: REFUSAL,
  formats: [rollout, stream],
  unread: (record) => isProtocol(record.get("msg").or(record)),
  tools,
  incidentals: [
    within(HEADER, SHELLS, "Chunk ID: ", "Wall time:? ", "running with (?:session|cell) ID "),
    within(FIELDS, SHELLS, member("chunk_id|wall_time_seconds|duration_seconds|session_id")),
    within(INPUT, "exec write_stdin wait", member("session_id|cell_id")),
    after("CommandExecution exec_command_end", '"process_id":"?'),
    after("spawn_agent", member("agent_id|nickname")),
  ],
  folders: {
    format: rollout,
    roots: (home, env) =>
      ["sessions", "archived_sessions"].map((name) => `${env.CODEX_HOME || `${home}/.codex`}/${name}`),
    logs: /\/rollout-[^/]+\.jsonl(\.zst)?$/,
    moves: true,
    subAgents: { logs: /\/rollout-[^/]+\.jsonl(\.zst)?$/, tools: ["spawn_agent"], shared: foldersWhileActive },
  },
  launcher: {
    command: "codex",
    program: /(^|\/)codex(\.js|-\w+-[\w-]+)?$|@openai\/codex(@|$)/,
    logOff: /^--ephemeral$/,
    hasOwnSandbox: (args) =>
      !hasArgument(args, /^--(yolo|dangerously-bypass-approvals-and-sandbox)$|danger-full-access/),
    // An interactive Codex hands its session to a server that every Codex shares. Older ones have no server or option.
    extraArguments: (args, help) =>
      !hasArgument(args, USES_NO_DAEMON) && help().includes("--no-daemon") ? ["--no-daemon"] : [],
    // That server also writes other sessions, so its open files show nothing.
    writtenBy: ({ pid, command }, system) => (command().includes("app-server") ? [] : system.filesWrittenBy(pid)),
  },
};

/** What `codex app-server` speaks, and the raw events that `codex proto` and the first `exec --json` printed. */
function isProtocol(message: Json): boolean {
  return (
    /^(thread|turn|item|codex\/event)\/\w/.test(message.get("method").string() ?? "") ||
    message.get("params").get("capabilities").has("experimentalApi") ||
    message.get("result").has("codexHome") ||
    /^(session_configured|task_started|exec_command_begin)$/.test(message.get("type").string() ?? "")
  );
}

const DAY_MS = 86_400_000;

/** A rollout is filed under the local day on which it began, so a sub-agent's can be in a later folder. */
function foldersWhileActive({ folder, modified }: MainLog): string[] {
  const [, root, first] = /^(.*)\/(2\d{3}\/\d\d\/\d\d)$/.exec(folder) ?? [];
  const folders = [folder];
  for (let day = Date.parse(first?.replaceAll("/", "-") ?? "") + DAY_MS; day < modified + DAY_MS; day += DAY_MS) {
    folders.push(`${root}/${new Date(day).toISOString().slice(0, 10).replaceAll("-", "/")}`);
  }
  return folders;
}
