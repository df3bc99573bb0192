import type { Agent } from "../agent.ts";
import { after } from "../incidental-patterns.ts";
import { hasArgument, valuesOf } from "../launcher.ts";
import { events } from "./log.ts";
import { tools } from "./tools.ts";

export const copilot: Agent = {
  name: "Copilot CLI",
  refusal: /^(The user rejected this tool call|Permission denied and could not request permission)/,
  formats: [events],
  tools,
  incidentals: [after("bash powershell read_bash read_powershell", "shellId: ", "at once \\([^)]*\\)\\. Saved to: ")],
  folders: {
    format: events,
    roots: (home, env) => [`${env.COPILOT_HOME || `${home}/.copilot`}/session-state`],
    logs: /\/session-state\/([^/]+\/events|[^/]+)\.jsonl$/,
  },
  launcher: {
    command: "copilot",
    program: /(^|\/)copilot$|@github\/copilot(@|\/(npm-loader|index)\.js$|$)/,
    sessionOptions: ["--session-id", "--resume", "-r"],
    oneSession: /^(-p|--prompt(=.*)?)$/s,
    logVariables: (args, { env }) => ({ COPILOT_HOME: valuesOf(args, ["--config-dir"])[0] ?? env.COPILOT_HOME }),
    newSession(args, { randomUuid }) {
      // A prompt is always an option's value, so any other first word is a subcommand.
      const isSubcommand = /^[^-]/.test(args[0] ?? "");
      const chooses = hasArgument(args, /^(-r|--(resume|continue|session-id|connect|acp|server|headless))(=|$)/);
      return isSubcommand || chooses ? [] : ["--session-id", randomUuid()];
    },
  },
};
