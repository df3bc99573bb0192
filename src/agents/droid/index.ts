import { fileless, replaces, runs, searches, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { patches } from "../patch.ts";
import { format } from "./log.ts";
import { stream } from "./stream.ts";

export const droid: Agent = {
  name: "Droid",
  formats: [stream, format],
  // Its JSON-RPC output.
  unread: (record) => record.has("factoryApiVersion") || record.get("method").startsWith("droid."),
  // Those that Claude Code has too, such as `Read`, `Grep` and `Task`, mean the same.
  tools: {
    Execute: (input) => runs(input.get("command"), { background: input.get("fireAndForget").is(true) }),
    Create: (input) => writes(input.get("file_path"), input.get("content")),
    Edit: (input) => replaces(input.get("file_path"), [input], "old_str", "new_str"),
    MultiEdit: (input) => replaces(input.get("file_path"), input.get("changes").items(), "old_str", "new_str"),
    ApplyPatch: (input) => patches(input.get("input").or(input.get("patch")).string()),
    LS: (input) => (input.has("directory_path") ? searches(input, input.get("directory_path")) : undefined),
    Glob: (input) => (input.has("folder") ? searches(input, input.get("folder")) : undefined),
    ...fileless("AskUser", "FetchUrl", "ExitSpecMode", "ConnectorSearch", "UpgradeSessionModel"),
    ...fileless("RecommendMission", "ProposeMission", "ExitMissionPlanning", "DismissHandoffItems"),
  },
  folders: {
    format,
    roots: (home, env) => [`${env.FACTORY_HOME_OVERRIDE || home}/.factory/sessions`],
    logs: /\/\.factory\/sessions\/.+\.jsonl$/,
    subAgents: { logs: /\.jsonl$/, tools: ["Task"], shared: ({ folder }) => [folder] },
  },
};
