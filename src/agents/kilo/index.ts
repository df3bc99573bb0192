import { fileless, polls, runs } from "../action.ts";
import type { Agent } from "../agent.ts";
import type { LogFormat } from "../format.ts";
import { foldersOf } from "../opencode/folders.ts";
import { reader } from "../opencode/log.ts";

/** No record tells it from OpenCode's: only its database's name does, or `--format`. */
const format: LogFormat = { name: "kilo", runtime: "kilo", owns: () => false, reader };

/** A fork of OpenCode, with its formats and tools, and some more tools of its own. */
export const kilo: Agent = {
  name: "Kilo",
  formats: [format],
  tools: {
    background_process(input) {
      const action = input.get("action");
      if (action.is("start")) return runs(input.get("command"), { cwd: input.get("workdir"), background: true });
      if (action.is("status") || action.is("logs")) return polls(input.get("id"));
      return action.is("list") || action.is("stop") ? { kind: "fileless" } : undefined;
    },
    ...fileless("board_post", "board_read", "schedule_wakeup", "cancel_wakeup", "kilo_local_recall", "suggest"),
  },
  folders: foldersOf(format),
  launcher: {
    command: "kilo",
    program: /(^|\/)\.?kilo(code)?$|^@kilocode\/cli(@.*)?$/,
    oneSession: /^run$/,
    sessionOptions: ["--session", "-s"],
  },
};
