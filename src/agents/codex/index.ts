import type { Json } from "../../lib/json/json.ts";
import type { Agent, MainLog } from "../agent.ts";
import { after, member } from "../incidental-patterns.ts";
import { hasArgument } from "../launcher.ts";
import { stream } from "./exec.ts";
import { rollout } from "./log.ts";
import { tools } from "./tools.ts";

const USES_NO_DAEMON = /^(exec|e|review|--no-daemon|--remote(=.*)?)$/;

export const codex: Agent = {
  name: "Codex",
  formats: [rollout, stream],
  unread: (record) => isProtocol(record.get("msg").or(record)),
  tools,
  stillRunning: /^Process running with session ID/m,
  incidentals: [
    after(
      "exec exec_command write_stdin wait shell shell_command local_shell apply_patch",
      member("chunk_id|wall_time_seconds|duration_seconds|session_id|cell_id"),
      "Chunk ID: ",
      "Wall time:? ",
      "running with (?:session|cell) ID ",
    ),
    after("CommandExecution exec_command_end", member("process_id")),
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
